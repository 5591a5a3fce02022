"""A neural codec's codes, or its continuous latents."""

import os
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from ttsdata.common.type_checks import check_type
from ttsdata.errors import UsageError
from ttsdata.extract.extractor import ExtractorInput, NetworkExtractor
from ttsdata.models.codec import codec_config, load_codec
from ttsdata.models.load import device_named, full_precision, model_named, weights_key
from ttsdata.models.mimi import is_causal_mimi
from ttsdata.models.run import Network

_CODEBOOKS = 8
_GPU_BATCH = 16


class Codec(NetworkExtractor):
    """Codes, int [T, codebooks], from a transformers audio codec such as Mimi, EnCodec or DAC.

    A clip gets what the model's `encode` gives it alone. The codes have a length of their own.
    Another device rounds differently, which changes a code now and then. Results are filed under
    the model's files, or its hub id and commit.

    Args:
        model: a hub id or a folder.
        codebooks: how many to keep, from the first. None is all of them.
        latents: give what goes into the quantiser, float [T, D], instead of codes.
        device: where to run. None and "cuda" are all GPUs, if there is one, and "cuda:0" is one.
        batch_size: clips that Mimi encodes at once. None is 16 on a GPU and 1 on the CPU.
            Other codecs look ahead into a batch's padding, so they get one clip at a time.
        pad_value: fills the batch beyond each clip's end.
    """

    _batch_seconds = 320.0

    def __init__(
        self,
        model: str | os.PathLike[str] = "kyutai/mimi",
        codebooks: int | None = _CODEBOOKS,
        *,
        latents: bool = False,
        device: str | None = None,
        batch_size: int | None = None,
        pad_value: float | None = None,
    ) -> None:
        check_type("latents", latents, bool)
        for name, count in (("codebooks", codebooks), ("batch_size", batch_size)):
            check_type(name, count, int | None)
            if count is not None and count < 1:
                raise UsageError(f"{name} must be at least 1, or None, not {count!r}.")
        if latents and codebooks not in (None, _CODEBOOKS):
            raise UsageError("latents=True gives no codes, so codebooks= has no effect. Drop one.")
        self.model = model_named(model)
        self.device = device_named(device)
        config = codec_config(self.model)
        super().__init__(sample_rate=config.sampling_rate, pad_value=pad_value, version=1)
        self.latents = bool(latents)
        self.codebooks = None if latents or codebooks is None else int(codebooks)
        usual = 1 if self.device == "cpu" else _GPU_BATCH
        self.batch_size = int(batch_size or usual) if is_causal_mimi(config) else 1
        self._weights = weights_key(self.model)

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"model": self._weights}

    def network(self, device: str) -> Network[ExtractorInput, Tensor]:
        encode = load_codec(
            self.model, codebooks=self.codebooks, latents=self.latents, device=device
        )
        return lambda clips: encode([clip.samples for clip in clips])

    def extract(self, clips: Sequence[ExtractorInput]) -> Sequence[Tensor]:
        with full_precision():
            return super().extract(clips)

    def __repr__(self) -> str:
        what = "latents=True" if self.latents else f"codebooks={self.codebooks}"
        return f"Codec({self.model!r}, {what})"
