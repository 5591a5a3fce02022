"""A neural codec's codes, or its continuous latents."""

import inspect
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor

from ttsdata.common.type_checks import check_type
from ttsdata.errors import UsageError
from ttsdata.extract.extractor import Extractor, ExtractorInput
from ttsdata.models.load import (
    config_of,
    device_named,
    model_named,
    quiet_transformers,
    weights_key,
)

_ADVICE = "Give the hub id or the folder of a transformers audio codec, such as kyutai/mimi."
_CODEBOOKS = 8
_GPU_BATCH = 16


class Codec(Extractor):
    """Codes, int [T, codebooks], from a transformers audio codec such as Mimi, EnCodec or DAC.

    A clip gets what the model's `encode` gives it alone. The codes have a length of their own.

    Args:
        model: a hub id or a folder.
        codebooks: how many to keep, from the first. None is all of them.
        latents: give what goes into the quantiser, float [T, D], instead of codes.
        device: where to run. None is the GPU if there is one.
        batch_size: clips that Mimi encodes at once. None is 16 on a GPU and 1 on the CPU.
            Other codecs look ahead into a batch's padding, so they get one clip at a time.
        pad_value: fills the batch beyond each clip's end.
    """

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
        self.model, self.device = model_named(model), device_named(device)
        config = config_of(self.model, role="codec", advice=_ADVICE)
        _check_is_codec(self.model, config)
        super().__init__(sample_rate=config.sampling_rate, pad_value=pad_value, version=1)
        self.latents = bool(latents)
        self.codebooks = None if latents or codebooks is None else int(codebooks)
        self._is_causal_mimi = config.model_type == "mimi" and _pads_plainly(config)
        usual = 1 if self.device == "cpu" else _GPU_BATCH
        self.batch_size = int(batch_size or usual) if self._is_causal_mimi else 1
        self._weights = weights_key(self.model)

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"model": self._weights}

    def load(self) -> None:
        import transformers

        # Building a model draws random numbers, which must not change a training run.
        with quiet_transformers(), torch.random.fork_rng(devices=[]):
            model, loading = transformers.AutoModel.from_pretrained(
                self.model, dtype=torch.float32, output_loading_info=True
            )
            if absent := sorted(key for key in loading["missing_keys"] if "decoder" not in key):
                raise UsageError(f"The codec {self.model!r} lacks weights, such as {absent[0]}.")
            self._model = model.to(self.device).eval()
            self._parameters = inspect.signature(model.encode).parameters
            self._preprocess = None
            if "input_features" in self._parameters:
                self._preprocess = transformers.AutoFeatureExtractor.from_pretrained(self.model)
        self._options = self._encode_options()
        self._time_axis = self._find_time_axis()

    def extract(self, clips: Sequence[ExtractorInput]) -> Sequence[Tensor]:
        if len(clips) == 1 or not self._is_causal_mimi:
            rows = [self._time_first(self._encode(clip.samples[None])[0]) for clip in clips]
        else:
            rows = self._encode_together([clip.samples for clip in clips])
        return [row[:, : self.codebooks] for row in rows]

    def _encode_together(self, clips: list[Tensor]) -> list[Tensor]:
        config = self._model.config
        frame, lengths = round(config.sampling_rate / config.frame_rate), list(map(len, clips))
        samples = torch.zeros(len(clips), math.ceil(max(lengths) / frame) * frame)
        for row, clip in zip(samples, clips, strict=True):
            row[: len(clip)] = clip
        with _padding_as_if_alone(self._model, lengths, samples.shape[1]):
            rows = self._encode(samples)
        pairs = zip(rows, lengths, strict=True)
        return [self._time_first(row)[: math.ceil(length / frame)] for row, length in pairs]

    def _encode(self, samples: Tensor) -> Tensor:
        """[B, N] to codes or latents [B, ., .], in the model's own order of axes."""
        inputs = {"input_values": samples[:, None]}
        if self._preprocess is not None:
            inputs = self._preprocess(
                samples[0].numpy(), sampling_rate=self.sample_rate, return_tensors="pt"
            )
        inputs = {k: v.to(self.device) for k, v in inputs.items() if k in self._parameters}
        with torch.no_grad(), _quantiser_inputs(self._model) as latents:
            output = self._model.encode(**inputs, **self._options)
        if self.latents:
            result = latents[0] if latents else output["latents"]
        elif "audio_codes" in output:
            result = output["audio_codes"]
        else:
            raise UsageError(f"The codec {self.model!r} has no codes. Pass latents=True.")
        return result.reshape(len(samples), *result.shape[-2:]).cpu()  # EnCodec counts chunks first

    def _time_first(self, row: Tensor) -> Tensor:
        return row.T if self._time_axis else row

    def _encode_options(self) -> dict[str, Any]:
        """Ask for enough codebooks. A residual quantiser's first ones do not depend on the rest."""
        config = self._model.config
        options: dict[str, Any] = {"sample": False}
        if bandwidths := getattr(config, "target_bandwidths", None):
            options["bandwidth"] = max(bandwidths)
        if config.model_type == "mimi" and self.codebooks:
            least = config.num_semantic_quantizers
            options["num_quantizers"] = min(max(self.codebooks, least), config.num_quantizers)
        return {name: value for name, value in options.items() if name in self._parameters}

    def _find_time_axis(self) -> int:
        """Codecs differ in their order of axes. Time is the one that grows with the clip."""
        assert self.sample_rate is not None
        short, long = (self._encode(torch.zeros(1, self.sample_rate // n))[0] for n in (4, 2))
        axis = int(short.shape[0] == long.shape[0])
        if (self.codebooks or 0) > (held := long.shape[1 - axis]):
            raise UsageError(
                f"The codec {self.model!r} has {held} codebook(s), not {self.codebooks}. "
                f"Pass codebooks={held}."
            )
        return axis

    def __repr__(self) -> str:
        what = "latents=True" if self.latents else f"codebooks={self.codebooks}"
        return f"Codec({self.model!r}, {what})"


def _check_is_codec(name: str, config: Any) -> None:
    from transformers import MODEL_MAPPING

    kind = MODEL_MAPPING.get(type(config), None)
    if not all(hasattr(*pair) for pair in [(kind, "encode"), (config, "sampling_rate")]):
        raise UsageError(f"{name!r} is a {config.model_type} model, and no audio codec. {_ADVICE}")
    if getattr(config, "audio_channels", 1) != 1 or getattr(config, "chunk_length_s", None):
        raise UsageError(
            f"The codec {name!r} takes stereo or cuts a clip into chunks, and clips here are "
            f"mono and whole. Take a mono one, such as facebook/encodec_24khz."
        )
    if getattr(config, "normalize", False):
        raise UsageError(f"The codes of {name!r} need a scale beside them. {_ADVICE}")


def _pads_plainly(config: Any) -> bool:
    return bool(config.use_causal_conv) and config.pad_mode in ("constant", "replicate")


@contextmanager
def _padding_as_if_alone(model: Any, lengths: list[int], width: int) -> Iterator[None]:
    """Put after each row's end what each of Mimi's convolutions would pad that clip with.

    Nothing else in Mimi looks ahead. Padding the samples alone changes a clip's last frame.
    """

    def pad(convolution: Any, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        states, stride = arguments[0], int(convolution.stride)
        for row, length in zip(states, lengths, strict=True) if stride > 1 else ():
            end = math.ceil(length / (width // states.shape[-1]))
            repeats = convolution.pad_mode == "replicate"
            row[:, end : end + stride] = row[:, end - 1 : end].clone() if repeats else 0
        return arguments

    with ExitStack() as stack:
        for module in model.modules():
            if hasattr(module, "pad_mode") and hasattr(module, "stride"):
                stack.enter_context(module.register_forward_pre_hook(pad))
        yield


@contextmanager
def _quantiser_inputs(model: Any) -> Iterator[list[Tensor]]:
    """Record what the quantiser is given, which few codecs return."""
    seen: list[Tensor] = []
    found = (part for name, part in model.named_modules() if name.endswith("quantizer"))
    if (quantiser := next(found, None)) is None:
        yield seen
        return

    def recording(method: Any) -> Any:
        def call(latents: Tensor, *arguments: Any, **options: Any) -> Any:
            seen.append(latents)
            return method(latents, *arguments, **options)

        return call

    methods = [name for name in ("encode", "forward") if hasattr(quantiser, name)]
    vars(quantiser).update({name: recording(getattr(quantiser, name)) for name in methods})
    try:
        yield seen
    finally:
        for name in methods:
            delattr(quantiser, name)
