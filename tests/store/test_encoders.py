import os
import subprocess
import sys

import pytest

from tests.processes import result_of
from tests.store.test_speakers import HYPERPARAMS, save_x_vector_model

# As in the released model. The test's process may not go to the hub.
PATHS = """    paths: {embedding_model: !ref <pretrained_path>/embedding_model.ckpt}
pretrained_path: speechbrain/spkrec-xvect-voxceleb
"""
PROGRAM = """
import os, torch, ttsdata
vector = ttsdata.XVectorEncoder("my x-vectors", device="cpu")(torch.rand(8000))
print(len(vector), torch.backends.cuda.matmul.allow_tf32, os.environ.get("SB_DISABLE_QUIRKS"))
"""


@pytest.mark.slow
def test_a_downloaded_folder_needs_no_hub_and_tf32_stays_off(tmp_path):
    folder = tmp_path / "my x-vectors"
    assert result_of(lambda: bool(save_x_vector_model(folder))) is True
    (folder / "hyperparams.yaml").write_text(HYPERPARAMS + PATHS)
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], cwd=tmp_path, env=offline, capture_output=True, text=True
    )
    assert done.stdout.split() == ["512", "False", "None"], done.stderr
