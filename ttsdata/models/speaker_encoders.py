"""Speaker encoders, and how to tell one from another."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ttsdata.common.code_keys import keeping_key
from ttsdata.errors import UsageError, require
from ttsdata.models.load import device_named, files_key

_QUIRKS_OFF = "SB_DISABLE_QUIRKS"


class SpeakerEncoder:
    """Any function from a float32 tensor [N] at 16 kHz to a vector, with options.

    Args:
        encode: the function, or a torch module.
        per_speaker: give every clip the mean of its speaker's vectors, not its own.
        name: what the stored vectors are filed under. None is a hash of the function's code
            and of the weights, numbers and strings that it holds.
    """

    def __init__(
        self, encode: Callable[[Tensor], Any], *, per_speaker: bool = False, name: str | None = None
    ) -> None:
        self._encode = encode
        self.per_speaker = per_speaker
        self.name = name

    @property
    def unversioned_code(self) -> Any:
        """Internal: the function that the key is only a hash of. None if it has a name."""
        return self._encode if self.name is None else None

    @contextmanager
    def in_use(self) -> Iterator[str]:
        """Yield the key of its vectors. What calls change in it, such as a count, keeps the key."""
        with keeping_key(self._encode if self.name is None else self.name) as key:
            yield key

    def __call__(self, waveform: Tensor | NDArray[np.float32]) -> Any:
        with torch.no_grad():
            return self._encode(torch.as_tensor(waveform))


class XVectorEncoder(SpeakerEncoder):
    """SpeechBrain's x-vectors, L2-normalised: what the released SpeechT5 was trained on.

    The model is loaded when the first vector is needed.

    Args:
        source: a hub id, or a folder with SpeechBrain's `hyperparams.yaml` and weights.
        per_speaker: give every clip the mean of its speaker's vectors, not its own.
        device: where to run. None is all GPUs, if there is one, or in a distributed job its own.
    """

    def __init__(
        self,
        source: str = "speechbrain/spkrec-xvect-voxceleb",
        *,
        per_speaker: bool = False,
        device: str | None = None,
    ) -> None:
        source = os.path.expanduser(source)
        files = sorted(path for path in Path(source).glob("*") if path.is_file())
        version = files_key(files) if files else source
        super().__init__(self._x_vector, per_speaker=per_speaker, name=f"x-vector {version}")
        self.source = source
        self.device = device

    def loaded_on(self, device: str) -> "XVectorEncoder":
        """Internal: return this encoder with its model loaded, or a copy for another GPU."""
        if device != device_named(self.device):
            return XVectorEncoder(self.source, device=device).loaded_on(device)
        _ = self._model
        return self

    @functools.cached_property
    def _model(self) -> Any:
        classifiers = _import_speechbrain("speechbrain.inference.classifiers")
        # The released YAML names the hub as the place of its weights, wherever the YAML lies.
        is_folder = os.path.isdir(self.source)
        overrides = {"pretrained_path": os.path.abspath(self.source)} if is_folder else {}
        try:
            # Told of a GPU, SpeechBrain makes it the whole process's. Its first weights are random.
            with torch.random.fork_rng(devices=[]):
                model = classifiers.EncoderClassifier.from_hparams(
                    source=self.source,
                    overrides=overrides,
                    overrides_must_match=False,
                    run_opts={"device": "cpu"},
                )
        except Exception as error:  # the hub, HyperPyYAML and torch each have their own kinds
            raise UsageError(
                f"Cannot load the x-vector model {self.source!r}: {error}\nDownload it and pass "
                f"its folder, or pass speaker_embeddings= a folder of .npy files."
            ) from error
        model.device = device_named(self.device)
        if model.device == "cuda":
            model.device = f"cuda:{torch.cuda.current_device()}"
        return model.to(model.device)

    def _x_vector(self, waveform: Tensor) -> Tensor:
        vector = self._model.encode_batch(waveform[None]).reshape(-1)
        return torch.nn.functional.normalize(vector, dim=0)


def _import_speechbrain(module: str) -> ModuleType:
    """Import a module of SpeechBrain, and keep it from turning TF32 on for the whole process."""
    before = os.environ.get(_QUIRKS_OFF)
    os.environ[_QUIRKS_OFF] = f"{before or ''},allow_tf32"
    try:
        return require(module, extra="speechbrain", purpose="XVectorEncoder")
    finally:
        if before is None:
            del os.environ[_QUIRKS_OFF]
        else:
            os.environ[_QUIRKS_OFF] = before
