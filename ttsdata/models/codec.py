"""Load a transformers audio codec, and encode clips with it."""

import inspect
import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ttsdata.errors import UsageError
from ttsdata.models.load import config_of, load_network, loading
from ttsdata.models.mimi import MimiEncoder, is_causal_mimi

_ADVICE = "Give the hub id or the folder of a transformers audio codec, such as kyutai/mimi."

Encoder = Callable[[Sequence[Tensor]], list[Tensor]]


def load_codec(name: str, *, codebooks: int | None, latents: bool, device: str) -> Encoder:
    """Return a function that gives each clip's [T, codebooks] or [T, D], as if it were alone."""
    with loading(name, role="codec", advice=_ADVICE) as transformers:
        model, lacking = load_network(transformers.AutoModel, name)
        preprocess = None
        if "input_features" in inspect.signature(model.encode).parameters:
            preprocess = transformers.AutoFeatureExtractor.from_pretrained(name)
    if absent := [key for key in lacking if "decoder" not in key]:
        raise UsageError(f"The codec {name!r} lacks weights, such as {absent[0]}.")
    model.to(device).requires_grad_(False)
    if is_causal_mimi(model.config):
        encode: Encoder = MimiEncoder(model, codebooks=codebooks, latents=latents)
    else:
        encode = _ClipEncoder(name, model, preprocess, latents=latents)
    held = encode([torch.zeros(model.config.sampling_rate // 4)])[0].shape[1]
    if (codebooks or 0) > held:
        raise UsageError(
            f"The codec {name!r} has {held} codebook(s), not {codebooks}. Pass codebooks={held}."
        )
    return lambda clips: [row[:, :codebooks] for row in encode(clips)]


class _ClipEncoder:
    """Any codec's own `encode`, a clip at a time, since it may look ahead into padding."""

    def __init__(self, name: str, model: Any, preprocess: Any, *, latents: bool) -> None:
        self._name = name
        self._model = model
        self._preprocess = preprocess
        self._latents = latents
        self._rate = model.config.sampling_rate
        self._parameters = inspect.signature(model.encode).parameters
        self._quantised = _record_quantiser_input(model)
        # Codecs differ in their order of axes. Time is the one that grows with the clip.
        short = self._encode(torch.zeros(self._rate // 4))
        long = self._encode(torch.zeros(self._rate // 2))
        self._is_time_last = short.shape[0] == long.shape[0]

    def __call__(self, clips: Sequence[Tensor]) -> list[Tensor]:
        return [row.T if self._is_time_last else row for row in map(self._encode, clips)]

    def _encode(self, samples: Tensor) -> Tensor:
        """[N] to codes or latents, in the model's own order of axes."""
        inputs = {"input_values": samples[None, None]}
        if self._preprocess is not None:
            inputs = self._preprocess(
                samples.numpy(), sampling_rate=self._rate, return_tensors="pt"
            )
        arguments: dict[str, Any] = {k: v.to(self._model.device) for k, v in inputs.items()}
        arguments["sample"] = False
        # A residual quantiser's first codebooks do not depend on the rest, so ask for all.
        if bandwidths := getattr(self._model.config, "target_bandwidths", None):
            arguments["bandwidth"] = max(bandwidths)
        self._quantised.inputs = []
        output = self._model.encode(**{k: v for k, v in arguments.items() if k in self._parameters})
        if self._latents:
            result = self._quantised.inputs[0] if self._quantised.inputs else output["latents"]
        elif "audio_codes" in output:
            result = output["audio_codes"]
        else:
            raise UsageError(f"The codec {self._name!r} has no codes. Pass latents=True.")
        return torch.reshape(result, result.shape[-2:]).cpu()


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


def _record_quantiser_input(model: Any) -> threading.local:
    """Have what the quantiser is given, which few codecs return, added to a thread's `inputs`."""
    seen = threading.local()

    def recording(method: Any) -> Any:
        def call(latents: Tensor, *arguments: Any, **options: Any) -> Any:
            seen.inputs.append(latents)
            return method(latents, *arguments, **options)

        return call

    found = (part for name, part in model.named_modules() if name.endswith("quantizer"))
    quantiser = next(found, None)
    for name in ("encode", "forward"):
        if hasattr(quantiser, name):
            setattr(quantiser, name, recording(getattr(quantiser, name)))
    return seen
