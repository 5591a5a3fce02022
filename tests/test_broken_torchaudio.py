"""PyPI's torchaudio is built for CUDA, and does not load beside a CPU build of torch."""

import subprocess
import sys

import numpy as np
import pytest

from ttsdata.errors import UsageError
from ttsdata.models.ctc import best_path

BROKEN = 'raise OSError("Could not load this library: _torchaudio.so")'


@pytest.mark.slow
def test_every_public_name_can_be_imported(tmp_path):
    (tmp_path / "torchaudio.py").write_text(BROKEN)
    program = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); from ttsdata import *"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "use",
    [
        lambda: best_path(np.zeros((4, 3), np.float32), [1], blank=0),
    ],
)
def test_what_needs_it_says_how_to_mend_the_install(use, tmp_path, monkeypatch):
    (tmp_path / "torchaudio.py").write_text(BROKEN)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "torchaudio", raising=False)
    with pytest.raises(UsageError, match=r"_torchaudio\.so.* from the same index"):
        use()
