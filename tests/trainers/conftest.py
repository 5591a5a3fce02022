"""Comparisons with other projects' trainers, which scripts/test_trainers.sh installs.

Import a trainer inside a test or a fixture, since without them these tests skip.
"""

import os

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
