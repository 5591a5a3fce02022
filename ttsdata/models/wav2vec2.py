"""The convolutions with which wav2vec 2.0 and its relatives begin, arranged for a CPU.

As transformers has them, they take half of the model's time for a third of its arithmetic, and
6 MB for each second of speech in every layer. Here they are matrix products over [time, channels],
on pieces that fit the processor's cache. The results differ only by rounding.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize

# A piece gives so many of the model's frames.
_FRAMES_IN_PIECE = 24
_MODEL_TYPES = (
    "data2vec-audio",
    "hubert",
    "sew",
    "unispeech",
    "unispeech-sat",
    "wav2vec2",
    "wav2vec2-conformer",
    "wavlm",
)


def arrange_for_cpu(model: Any) -> None:
    """Replace a transformers model's convolutions, if it has those of wav2vec 2.0."""
    if model.config.model_type in _MODEL_TYPES:
        model.base_model.feature_extractor = _FeatureEncoder(model.base_model.feature_extractor)
    for module in list(model.modules()):
        if parametrize.is_parametrized(module, "weight"):  # or each call would compute it again
            parametrize.remove_parametrizations(module, "weight")


class _FeatureEncoder(nn.Module):
    """Stands in for `Wav2Vec2FeatureEncoder`: from samples [1, N] to [1, channels, frames]."""

    def __init__(self, original: Any) -> None:
        super().__init__()
        self._layers = original.conv_layers
        # How many samples a frame depends on, and how many lie between two frames.
        self._reach = 1
        self._hop = 1
        for layer in self._layers:
            conv = layer.conv
            self._reach += (conv.kernel_size[0] - 1) * self._hop
            self._hop *= conv.stride[0]
            # With the channels last in memory, `forward` gets its matrices without a copy.
            conv.weight.data = conv.weight.data.mT.contiguous().mT

    def forward(self, samples: Tensor) -> Tensor:
        signal = samples.reshape(-1, 1)
        weights = [(layer.conv.weight.mT.flatten(1), layer.conv.bias) for layer in self._layers]
        if isinstance(getattr(self._layers[0], "layer_norm", None), nn.GroupNorm):
            weights[0] = _with_group_norm(self._layers[0], signal)
        pieces = []
        for start in range(0, len(signal) - self._reach + 1, _FRAMES_IN_PIECE * self._hop):
            values = signal[start : start + (_FRAMES_IN_PIECE - 1) * self._hop + self._reach]
            for layer, (weight, bias) in zip(self._layers, weights, strict=True):
                values = functional.linear(_patches(values, layer.conv), weight, bias)
                if isinstance(getattr(layer, "layer_norm", None), nn.LayerNorm):
                    values = layer.layer_norm(values)
                values = layer.activation(values)
            pieces.append(values)
        return torch.cat(pieces).T[None]


def _patches(values: Tensor, conv: nn.Conv1d) -> Tensor:
    """Return what a convolution sees at each of its steps, [steps, kernel * channels]."""
    return values.unfold(0, conv.kernel_size[0], conv.stride[0]).mT.flatten(1)


def _with_group_norm(layer: Any, signal: Tensor) -> tuple[Tensor, Tensor]:
    """Return the weight and bias of the first convolution, with its norm over the whole clip.

    A convolution is linear, so its channels' means and variances follow from its input's.
    """
    patches = _patches(signal, layer.conv).double()
    weight = layer.conv.weight.flatten(1).double()
    norm = layer.layer_norm
    variances = (weight @ patches.T.cov(correction=0) * weight).sum(1)
    weight = weight * (norm.weight / (variances + norm.eps).sqrt())[:, None]
    return weight.float(), (norm.bias - weight @ patches.mean(0)).float()
