"""Comparisons with other projects' trainers, which scripts/test_trainers.sh installs.

Import a trainer inside a test or a fixture, since without them these tests skip.
"""

import os
import sys
from types import SimpleNamespace

import pytest

from scripts.benchmarks.trainer_imports import make_importable


@pytest.fixture(scope="session", autouse=True)
def trainers():
    """The folder that the trainers are installed in."""
    folder = os.environ.get("TTSDATA_TRAINERS")
    if not folder:
        pytest.skip("TTSDATA_TRAINERS is not set; scripts/test_trainers.sh runs these tests")
    make_importable(folder)
    return folder


@pytest.fixture
def vits_model(monkeypatch):
    """Piper's wheel lacks its compiled alignment search, so Matcha's build of it stands in."""
    from matcha.utils.monotonic_align import maximum_path
    from piper.train.vits.lightning import VitsModel

    def transposed(scores, mask):
        return maximum_path(scores.mT.contiguous(), mask.mT.contiguous()).mT

    search = SimpleNamespace(maximum_path=transposed)
    monkeypatch.setitem(sys.modules, "piper.train.vits.monotonic_align", search)
    return VitsModel
