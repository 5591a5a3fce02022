"""PyPI's torchaudio is built for CUDA, and does not load beside a CPU build of torch."""

import subprocess
import sys

import pytest

BROKEN = 'raise OSError("Could not load this library: _torchaudio.so")'


@pytest.mark.slow
def test_every_public_name_can_be_imported(tmp_path):
    (tmp_path / "torchaudio.py").write_text(BROKEN)
    program = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); from ttsdata import *"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
