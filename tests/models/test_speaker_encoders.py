import pytest
import torch

from tests.processes import result_of
from ttsdata import XVectorEncoder


@pytest.mark.slow
@pytest.mark.parametrize(
    ("device", "used"), [(None, "cuda:2"), ("cuda", "cuda:2"), ("cuda:1",) * 2]
)
def test_x_vectors_leave_the_process_on_its_gpu(tmp_path, monkeypatch, device, used):
    """Few machines have three GPUs, so CUDA is imitated, around a model without weights."""
    (tmp_path / "hyperparams.yaml").write_text(
        "modules: {}\npretrainer: !new:speechbrain.utils.parameter_transfer.Pretrainer {}\n"
    )

    def run():
        from speechbrain.inference.classifiers import EncoderClassifier

        moves, devices = [], []

        def encode(model, samples):
            devices.append(model.device)
            return torch.ones(512)

        monkeypatch.setattr(EncoderClassifier, "MODULES_NEEDED", [])
        monkeypatch.setattr(EncoderClassifier, "encode_batch", encode)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "current_device", lambda: 2)
        monkeypatch.setattr(torch.cuda, "set_device", moves.append)
        XVectorEncoder(str(tmp_path), device=device)(torch.zeros(160))
        return moves, devices

    assert result_of(run) == ([], [used])  # keeps SpeechBrain out of this process
