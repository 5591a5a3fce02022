from pathlib import Path

import pytest

import ttsdata
from tests.check.planting import Copy

SAMPLE = Path(ttsdata.__file__).parent / "sample"


@pytest.fixture
def ljspeech(reference, tmp_path):
    """The 32 real clips of one speaker."""
    return Copy(reference / "ljspeech", tmp_path / "ljspeech")


@pytest.fixture
def arctic(reference, tmp_path):
    """Seven real clips of three speakers."""
    return Copy(reference / "arctic", tmp_path / "arctic")


@pytest.fixture
def sample(tmp_path):
    """Eight clips of synthetic speech, which need no reference data."""
    return Copy(SAMPLE, tmp_path / "sample", slice(8))
