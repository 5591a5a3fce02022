"""Encode batches with the parts of transformers' Mimi, giving each clip what it gets alone."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ttsdata.common.arrays import ceil_div

# The first layers make 6 MB of each second. In pieces, that stays in the processor's cache.
_PIECE_FRAMES = 200
_STRIDES_IN_PIECES = 3
_LARGEST_REUSED_BYTES = 31 << 20


def is_causal_mimi(config: Any) -> bool:
    """Whether a codec is a Mimi in which nothing looks ahead but the padding of its strides."""
    is_causal = config.model_type == "mimi" and bool(config.use_causal_conv)
    return is_causal and config.pad_mode in ("constant", "replicate")


class MimiEncoder:
    """Gives at least the first `codebooks` codes, or with `latents`, floats."""

    def __init__(self, model: Any, *, codebooks: int | None, latents: bool) -> None:
        config = model.config
        self._model = model
        self._latents = latents
        wanted = max(codebooks or config.num_quantizers, config.num_semantic_quantizers)
        self._codebooks = min(wanted, config.num_quantizers)
        # Where the parts hang differs between versions of transformers.
        parts = {name.rpartition(".")[2]: part for name, part in model.named_modules()}
        self._transformer = parts["encoder_transformer"]
        self._downsample = parts["downsample"]
        kinds = {type(part).__name__: part for part in model.modules()}
        layers = list(kinds["MimiEncoder"].layers)
        strided = [n for n, layer in enumerate(layers) if _stride(layer) > 1]
        cut = strided[:_STRIDES_IN_PIECES][-1] + 1
        self._front = layers[:cut]
        self._back = layers[cut:]
        self._hop = 1  # samples to a frame of the front's output
        self._reach = 0  # how many samples before its own such a frame depends on
        for part in torch.nn.ModuleList(self._front).modules():
            if isinstance(part, torch.nn.Conv1d):
                self._reach += (part.kernel_size[0] - 1) * part.dilation[0] * self._hop
                self._hop *= part.stride[0]
        # A residual block still needs what its first activation reads. The others can overwrite.
        inner = [part for layer in layers for part in getattr(layer, "block", [])[1:]]
        for part in layers + inner:
            if isinstance(part, torch.nn.ELU):
                part.inplace = True
        # Once it has freed a block this large, glibc keeps smaller ones in its heap. Otherwise
        # the system clears new pages for every piece.
        torch.empty(_LARGEST_REUSED_BYTES, dtype=torch.uint8)

    def __call__(self, clips: Sequence[Tensor]) -> list[Tensor]:
        """Return [T, codebooks] or [T, D] for each clip's samples."""
        samples = torch.nn.utils.rnn.pad_sequence(list(clips), batch_first=True)
        lengths = list(map(len, clips))
        states = self._run_front(samples[:, None].to(self._model.device), lengths)
        lengths = [ceil_div(length, self._hop) for length in lengths]
        states, lengths = _convolve(self._back, states, lengths)
        states = self._transformer(states.transpose(1, 2), use_cache=False)[0].transpose(1, 2)
        states, lengths = _convolve([self._downsample], states, lengths)
        if not self._latents:
            states = self._model.quantizer.encode(states, self._codebooks).transpose(0, 1)
        return [row.T[:length] for row, length in zip(states.cpu(), lengths, strict=True)]

    def _run_front(self, samples: Tensor, lengths: list[int]) -> Tensor:
        """Run the first layers on [B, 1, N] in pieces, each with enough of what lies before it."""
        context = ceil_div(self._reach, self._hop)
        pieces = []
        for frame in range(0, ceil_div(samples.shape[-1], self._hop), _PIECE_FRAMES):
            first = max(frame - context, 0)
            piece = samples[..., first * self._hop : (frame + _PIECE_FRAMES) * self._hop]
            left = [length - first * self._hop for length in lengths]
            states, _ = _convolve(self._front, piece, left)
            pieces.append(states[..., frame - first :])
        return torch.cat(pieces, dim=-1)


def _convolve(layers: list[Any], states: Tensor, lengths: list[int]) -> tuple[Tensor, list[int]]:
    """Run layers on [B, C, T], and return the result with its rows' lengths.

    After a row's end comes what each stride would pad that clip with. Padding the samples alone
    changes a clip's last frame.
    """
    for layer in layers:
        stride = _stride(layer)
        if stride > 1:
            for row, end in zip(states, lengths, strict=True):
                if 0 < end < states.shape[-1]:
                    repeats = layer.pad_mode == "replicate"
                    row[:, end : end + stride] = row[:, end - 1 : end].clone() if repeats else 0
            lengths = [ceil_div(length, stride) for length in lengths]
        states = layer(states)
    return states, lengths


def _stride(layer: Any) -> int:
    return int(layer.conv.stride[0]) if hasattr(layer, "conv") else 1
