"""The text of each clip, for the extractors that use it."""

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray
from torch import Tensor

from ttsdata.common.hashing import hash_each
from ttsdata.extract.array_spec import ArraySpec

_BLOCK = 1024


def texts_of(clips: pa.Table, spec: ArraySpec) -> pa.Table | None:
    """Return `text`, `language`, `spoken`, `ids_hash`, and `salt`, which changes with any of them.

    It is None if no extractor uses the text.
    """
    frontend = spec.used_frontend
    if frontend is None:
        return None
    languages = clips["language"] if spec.language is None else pa.repeat(spec.language, len(clips))
    spoken = frontend.read(clips["text"], languages, ids=clips["id"], num_workers=None).texts
    blocks = (spoken.slice(start, _BLOCK).to_pylist() for start in range(0, len(spoken), _BLOCK))
    ids = np.concatenate([ids_hashes(*frontend.batch_encode(b, sample=False)) for b in blocks])
    columns = {"text": clips["text"], "language": languages, "spoken": spoken}
    salt = ids.copy()
    for column in columns.values():
        salt = salt * np.uint64(3) + hash_each(column)
    return pa.table({**columns, "ids_hash": ids, "salt": salt})


def ids_hashes(ids: Tensor, mask: Tensor) -> NDArray[np.uint64]:
    """Return a hash of each row's ids without its padding."""
    rows = zip(ids.numpy(), mask.numpy(), strict=True)
    return np.array([xxhash.xxh3_64_intdigest(row[real].data) for row, real in rows], np.uint64)
