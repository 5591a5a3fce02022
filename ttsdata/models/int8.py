"""A linear layer in 8-bit integers, which ONNX Runtime multiplies twice as fast as floats."""

import functools
from typing import Any

import torch
from torch import Tensor, nn

from ttsdata.common.arrays import ceil_div
from ttsdata.errors import require
from ttsdata.models.load import onnx_session

# Without VNNI, a processor adds two products in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT = 63
# A few channels are far larger than the rest, and would leave those few steps. So each group of
# this many is mixed first, in the input and the weights alike, which keeps their product.
_MIXED_CHANNELS = 16
# More rows at once need memory that the allocator gives back, and must then ask for again.
_ROWS_AT_ONCE = 200

# Each row of the input has a step of its own.
_GRAPH = f"""
<ir_version: 9, opset_import: ["": 20, "com.microsoft": 1]>
linear (float[rows, inputs] values, float[?, ?] mixing, int8[inputs, outputs] weight,
        float[outputs] weight_steps, float[outputs] bias) => (float[rows, outputs] result)
<int64[2] in_groups = {{-1, {_MIXED_CHANNELS}}}, int64[1] channels = {{1}},
 float largest = {{127}}, float least_peak = {{1e-20}}, float one = {{1}}, uint8 zero = {{128}}>
{{
    shape = Shape(values)
    groups = Reshape(values, in_groups)
    mixed_groups = MatMul(groups, mixing)
    mixed = Reshape(mixed_groups, shape)
    sizes = Abs(mixed)
    peaks = ReduceMax(sizes, channels)
    safe_peaks = Max(peaks, least_peak)
    steps = Div(safe_peaks, largest)
    scaled = Div(mixed, steps)
    integers = QuantizeLinear(scaled, one, zero)
    products = com.microsoft.MatMulIntegerToFloat(integers, weight, one, weight_steps, zero)
    unscaled = Mul(products, steps)
    result = Add(unscaled, bias)
}}
"""


class Int8Linear(nn.Module):
    """Stands in for `functional.linear` on the CPU, with an error of about 2% of the result.

    `weight` is [outputs, inputs], where the inputs are a multiple of 16. No row's result depends
    on another row, and several threads may call it at once.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        mixing = _hadamard(_MIXED_CHANNELS)
        integers = torch.empty(weight.T.shape, dtype=torch.int8)
        steps = torch.empty(len(weight), dtype=torch.float32)
        for first in range(0, len(weight), _ROWS_AT_ONCE):
            some = slice(first, first + _ROWS_AT_ONCE)
            mixed = (weight[some].detach().unflatten(1, (-1, _MIXED_CHANNELS)) @ mixing).flatten(1)
            steps[some] = mixed.abs().amax(dim=1).clamp(min=1e-20) / _LARGEST_WEIGHT
            integers[:, some] = (mixed.T / steps[some]).round()
        self._inputs = {
            "mixing": mixing.numpy(),
            "weight": integers.numpy(),
            "weight_steps": steps.numpy(),
            "bias": (torch.zeros_like(steps) if bias is None else bias.detach().clone()).numpy(),
        }

    def forward(self, values: Tensor) -> Tensor:
        rows = values.flatten(end_dim=-2)
        results = [
            torch.from_numpy(_session().run(None, {"values": piece.numpy(), **self._inputs})[0])
            for piece in rows.chunk(ceil_div(len(rows), _ROWS_AT_ONCE))
        ]
        result = results[0] if len(results) == 1 else torch.cat(results)
        return result.reshape(*values.shape[:-1], -1)


@functools.cache
def _session() -> Any:
    onnx = require("onnx", extra="segment", purpose="Recognising speech")
    require("onnxruntime", extra="segment", purpose="Recognising speech")
    graph = onnx.parser.parse_model(_GRAPH).SerializeToString()
    return onnx_session(graph, intra_op_num_threads=1)  # the Runner's lanes share out the cores


def _hadamard(size: int) -> Tensor:
    """Return the orthogonal matrix whose entries are all equally large. `size` is a power of 2."""
    pair = torch.tensor([[1, 1], [1, -1]], dtype=torch.float32) / 2**0.5
    return functools.reduce(torch.kron, [pair] * (size.bit_length() - 1))
