"""wav2vec 2.0 and its relatives, arranged for a CPU. In floats, the results are the same.

As transformers has them, the first convolutions take half of the model's time for a third of its
arithmetic, and 6 MB for each second of speech. Here they are matrix products over [time, channels],
on pieces that fit the processor's cache.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ttsdata.common.arrays import ceil_div
from ttsdata.models.int8 import Int8Linear

# A piece gives so many of the model's frames.
_FRAMES_IN_PIECE = 48
_FRAMES_FED_FORWARD = 200
# Each Fourier transform gives so many frames. More would be faster, with larger weights.
_FRAMES_TRANSFORMED = 33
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


def arrange_for_cpu(model: Any, *, in_int8: bool) -> None:
    """Replace the layers of a transformers model, if it has those of wav2vec 2.0."""
    if model.config.model_type not in _MODEL_TYPES:
        return
    base = model.base_model
    if in_int8:
        for name, module in list(base.encoder.named_modules()):
            if isinstance(module, nn.Linear):
                base.encoder.set_submodule(name, Int8Linear(module.weight, module.bias))
        for weight in model.parameters():
            weight.data = weight.data.clone()  # so that the file of floats leaves the memory
    base.feature_extractor = _FeatureEncoder(base.feature_extractor, in_int8=in_int8)
    for name, module in list(model.named_modules()):
        if name.endswith(".feed_forward"):
            model.set_submodule(name, _FeedForward(module))
        elif name.endswith(".pos_conv_embed.conv"):
            model.set_submodule(name, _FourierConvolution(module))


class _FeedForward(nn.Module):
    """Works in pieces, to spare memory."""

    def __init__(self, original: nn.Module) -> None:
        super().__init__()
        self._original = original

    def forward(self, frames: Tensor) -> Tensor:
        pieces = frames.chunk(ceil_div(frames.shape[1], _FRAMES_FED_FORWARD), dim=1)
        return torch.cat(list(map(self._original, pieces)), dim=1)


class _FourierConvolution(nn.Module):
    """A grouped convolution with a long kernel, as products of spectra (overlap-save)."""

    def __init__(self, original: Any) -> None:
        super().__init__()
        self._kernel = original.kernel_size[0]
        self._stride = original.stride[0]
        self._padding = original.padding[0]
        self._size = self._kernel - 1 + _FRAMES_TRANSFORMED
        self._bias: Tensor = original.bias.detach()[:, None]
        self._spectra = [  # of each group: [bins, outputs, inputs]
            torch.fft.rfft(weight, self._size).conj_physical().permute(2, 0, 1).contiguous()
            for weight in original.weight.detach().chunk(original.groups)
        ]

    def forward(self, values: Tensor) -> Tensor:
        """From [1, channels, frames] to the same."""
        length = values.shape[2] + 2 * self._padding - self._kernel + 1
        after = self._padding + -length % _FRAMES_TRANSFORMED
        padded = functional.pad(values[0], (self._padding, after))
        blocks = padded.unfold(1, self._size, _FRAMES_TRANSFORMED)
        results = []
        for group, spectra in zip(blocks.chunk(len(self._spectra)), self._spectra, strict=True):
            product = spectra @ torch.fft.rfft(group).permute(2, 0, 1).contiguous()
            result = torch.fft.irfft(product.permute(1, 2, 0), self._size)
            results.append(result[..., :_FRAMES_TRANSFORMED].flatten(1))
        return (torch.cat(results)[:, : length : self._stride] + self._bias)[None]


class _FeatureEncoder(nn.Module):
    """Stands in for `Wav2Vec2FeatureEncoder`: from samples [1, N] to [1, channels, frames]."""

    def __init__(self, original: Any, *, in_int8: bool) -> None:
        super().__init__()
        self._layers = original.conv_layers
        # How many samples a frame depends on, and how many lie between two frames.
        self._reach = 1
        self._hop = 1
        for layer in self._layers:
            conv = layer.conv
            self._reach += (conv.kernel_size[0] - 1) * self._hop
            self._hop *= conv.stride[0]
        self._later = [_convolution(layer.conv, in_int8=in_int8) for layer in self._layers[1:]]

    def forward(self, samples: Tensor) -> Tensor:
        signal = samples.reshape(-1, 1)
        first = self._layers[0]
        weight = first.conv.weight.flatten(1)
        bias = first.conv.bias
        if isinstance(getattr(first, "layer_norm", None), nn.GroupNorm):
            weight, bias = _with_group_norm(first, signal)
        convolutions = [lambda values: _convolve(first.conv, weight, bias, values), *self._later]
        pieces = []
        for start in range(0, len(signal) - self._reach + 1, _FRAMES_IN_PIECE * self._hop):
            values = signal[start : start + (_FRAMES_IN_PIECE - 1) * self._hop + self._reach]
            for layer, convolve in zip(self._layers, convolutions, strict=True):
                values = convolve(values)
                if isinstance(getattr(layer, "layer_norm", None), nn.LayerNorm):
                    values = layer.layer_norm(values)
                values = layer.activation(values)
            pieces.append(values)
        return torch.cat(pieces).T[None]


def _convolution(conv: nn.Conv1d, *, in_int8: bool) -> Callable[[Tensor], Tensor]:
    """Return a function from [time, inputs] to [steps, outputs]."""
    # With the channels last in memory, the matrix is the same values and no copy.
    conv.weight.data = conv.weight.data.mT.contiguous().mT
    weight = conv.weight.mT.flatten(1)
    if not in_int8:
        return functools.partial(_convolve, conv, weight, conv.bias)
    linear = Int8Linear(weight, conv.bias)
    return lambda values: linear(_patches(values, conv))


def _convolve(conv: nn.Conv1d, weight: Tensor, bias: Tensor | None, values: Tensor) -> Tensor:
    """From [time, inputs] to [steps, outputs], with a weight of [outputs, kernel * inputs]."""
    if conv.kernel_size != (3,) or conv.stride != (2,):
        return functional.linear(_patches(values, conv), weight, bias)
    # Two neighbouring steps share an input, so five products do for six (Winograd's F(2, 2)).
    first, middle, last = weight.chunk(3, dim=1)
    steps = (len(values) - 1) // 2
    pairs = steps // 2
    shared = values[2::4]
    both = functional.linear(shared, first + last, bias)
    result = values[1 : 2 * steps : 2] @ middle.T
    result[0::2].add_(both).addmm_(values[0 : 2 * steps : 4] - shared, first.T)
    result[1::2].add_(both[:pairs]).addmm_(values[4::4] - shared[:pairs], last.T)
    return result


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
