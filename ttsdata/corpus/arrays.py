"""The Arrow type of a corpus's texts, and quick ways from a column to Python and NumPy."""

from typing import Any

import numpy as np
import pyarrow as pa

from ttsdata.common.arrays import Mask

STRING = pa.large_string()


def as_list(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """The column's cells, several times as fast as by `to_pylist`."""
    return list(column.to_numpy(zero_copy_only=False).tolist())


def as_mask(column: pa.Array) -> Mask:
    return np.array(column.to_numpy(zero_copy_only=False))
