"""Load a transformers audio codec, and encode clips with it."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor

from ttsdata.common.arrays import ceil_div
from ttsdata.errors import UsageError
from ttsdata.models.load import config_of, load_network, loading

_ADVICE = "Give the hub id or the folder of a transformers audio codec, such as kyutai/mimi."


class CodecModel:
    """A loaded codec. It gives the first `codebooks` codes, or with `latents`, floats."""

    def __init__(
        self, name: str, *, codebooks: int | None, latents: bool, device: str | None
    ) -> None:
        self._name = name
        self._codebooks = codebooks
        self._latents = latents
        self._device = device
        with loading(name, role="codec", advice=_ADVICE) as transformers:
            model, lacking = load_network(transformers.AutoModel, name)
            self._parameters = inspect.signature(model.encode).parameters
            self._preprocess = None
            if "input_features" in self._parameters:
                self._preprocess = transformers.AutoFeatureExtractor.from_pretrained(name)
        if absent := [key for key in lacking if "decoder" not in key]:
            raise UsageError(f"The codec {name!r} lacks weights, such as {absent[0]}.")
        self._model = model.to(device)
        self._rate = model.config.sampling_rate
        self._options = self._encode_options()
        self._time_axis = self._find_time_axis()

    def encode(self, clips: Sequence[Tensor]) -> list[Tensor]:
        """Return [T, codebooks] or [T, D] for each clip's samples, as if it were alone."""
        if len(clips) > 1 and takes_batches(self._model.config):
            rows = self._encode_together(clips)
        else:
            rows = [self._time_first(self._encode(clip[None])[0]) for clip in clips]
        return [row[:, : self._codebooks] for row in rows]

    def _encode_together(self, clips: Sequence[Tensor]) -> list[Tensor]:
        frame = round(self._rate / self._model.config.frame_rate)
        lengths = list(map(len, clips))
        samples = torch.zeros(len(clips), ceil_div(max(lengths), frame) * frame)
        for row, clip in zip(samples, clips, strict=True):
            row[: len(clip)] = clip
        with _padding_as_if_alone(self._model, lengths, samples.shape[1]):
            rows = self._encode(samples)
        pairs = zip(rows, lengths, strict=True)
        return [self._time_first(row)[: ceil_div(length, frame)] for row, length in pairs]

    def _encode(self, samples: Tensor) -> Tensor:
        """[B, N] to codes or latents [B, ., .], in the model's own order of axes."""
        inputs = {"input_values": samples[:, None]}
        if self._preprocess is not None:
            inputs = self._preprocess(
                samples[0].numpy(), sampling_rate=self._rate, return_tensors="pt"
            )
        inputs = {k: v.to(self._device) for k, v in inputs.items() if k in self._parameters}
        with torch.no_grad(), _quantiser_inputs(self._model) as latents:
            output = self._model.encode(**inputs, **self._options)
        if self._latents:
            result = latents[0] if latents else output["latents"]
        elif "audio_codes" in output:
            result = output["audio_codes"]
        else:
            raise UsageError(f"The codec {self._name!r} has no codes. Pass latents=True.")
        return result.reshape(len(samples), *result.shape[-2:]).cpu()  # EnCodec counts chunks first

    def _time_first(self, row: Tensor) -> Tensor:
        return row.T if self._time_axis else row

    def _encode_options(self) -> dict[str, Any]:
        """Ask for enough codebooks. A residual quantiser's first ones do not depend on the rest."""
        config = self._model.config
        options: dict[str, Any] = {"sample": False}
        if bandwidths := getattr(config, "target_bandwidths", None):
            options["bandwidth"] = max(bandwidths)
        if config.model_type == "mimi" and self._codebooks:
            least = config.num_semantic_quantizers
            options["num_quantizers"] = min(max(self._codebooks, least), config.num_quantizers)
        return {name: value for name, value in options.items() if name in self._parameters}

    def _find_time_axis(self) -> int:
        """Codecs differ in their order of axes. Time is the one that grows with the clip."""
        short = self._encode(torch.zeros(1, self._rate // 4))[0]
        long = self._encode(torch.zeros(1, self._rate // 2))[0]
        axis = int(short.shape[0] == long.shape[0])
        held = long.shape[1 - axis]
        if (self._codebooks or 0) > held:
            raise UsageError(
                f"The codec {self._name!r} has {held} codebook(s), not {self._codebooks}. "
                f"Pass codebooks={held}."
            )
        return axis


def codec_config(name: str) -> Any:
    """Return the configuration of a codec for whole mono clips, and refuse any other model."""
    config = config_of(name, role="codec", advice=_ADVICE)
    from transformers import MODEL_MAPPING  # only now, as `config_of` names the extra

    kind = MODEL_MAPPING.get(type(config), None)
    if not (hasattr(kind, "encode") and hasattr(config, "sampling_rate")):
        raise UsageError(f"{name!r} is a {config.model_type} model, and no audio codec. {_ADVICE}")
    if getattr(config, "audio_channels", 1) != 1 or getattr(config, "chunk_length_s", None):
        raise UsageError(
            f"The codec {name!r} takes stereo or cuts a clip into chunks, and clips here are "
            f"mono and whole. Take a mono one, such as facebook/encodec_24khz."
        )
    if getattr(config, "normalize", False):
        raise UsageError(f"The codes of {name!r} need a scale beside them. {_ADVICE}")
    return config


def takes_batches(config: Any) -> bool:
    """Whether a batch's padding can be kept from the codes, as in a causal Mimi."""
    is_causal_mimi = config.model_type == "mimi" and bool(config.use_causal_conv)
    return is_causal_mimi and config.pad_mode in ("constant", "replicate")


@contextmanager
def _padding_as_if_alone(model: Any, lengths: list[int], width: int) -> Iterator[None]:
    """Put after each row's end what each of Mimi's convolutions would pad that clip with.

    Nothing else in Mimi looks ahead. Padding the samples alone changes a clip's last frame.
    """

    def pad(convolution: Any, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        states = arguments[0]
        stride = int(convolution.stride)
        for row, length in zip(states, lengths, strict=True) if stride > 1 else ():
            end = ceil_div(length, width // states.shape[-1])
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
