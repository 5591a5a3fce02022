"""The text of each clip, for the extractors that use it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from numpy.typing import NDArray
from torch import Tensor

from ttsdata.common.hashing import hash_each
from ttsdata.extract.array_spec import ArraySpec
from ttsdata.extract.textgrids import check_tokenizer

_BLOCK = 1024


def words_of(texts: pa.Table) -> pa.Table:
    """Return the columns of `texts_of`, or of an index, that a ClipOrder takes."""
    names = ("text", "language", "spoken", "phone_ends")
    return texts.select([name for name in names if name in texts.column_names])


def texts_of(clips: pa.Table, spec: ArraySpec) -> pa.Table | None:
    """Return `text`, `language`, `spoken`, `ids_hash`, and `salt`, which changes with any of them.

    It is None if no extractor uses the text. With TextGrids, it has their columns too.
    """
    frontend = spec.used_frontend
    if frontend is None:
        return None
    languages = clips["language"] if spec.language is None else pa.repeat(spec.language, len(clips))
    aligned = {}
    if spec.textgrids is None:
        spoken = frontend.read(clips["text"], languages, ids=clips["id"], num_workers=None).texts
    else:
        check_tokenizer(frontend.tokenizer)
        found = spec.textgrids.read(clips)
        aligned = dict(zip(found.column_names, found.columns, strict=True))
        spoken = aligned["phones"]
    blocks = (spoken.slice(start, _BLOCK).to_pylist() for start in range(0, len(spoken), _BLOCK))
    ids = np.concatenate([ids_hashes(*frontend.batch_encode(b, sample=False)) for b in blocks])
    columns = {"text": clips["text"], "language": languages, "spoken": spoken}
    salt = ids.copy()
    for column in columns.values():
        salt = salt * np.uint64(3) + hash_each(column)
    if aligned:
        salt += hash_each(pc.binary_join(aligned["phone_ends"].cast(pa.list_(pa.string())), " "))
    return pa.table({**columns, **aligned, "ids_hash": ids, "salt": salt})


def ids_hashes(ids: Tensor, mask: Tensor) -> NDArray[np.uint64]:
    """Return a hash of each row's ids without its padding."""
    rows = zip(ids.numpy(), mask.numpy(), strict=True)
    return np.array([xxhash.xxh3_64_intdigest(row[real].data) for row, real in rows], np.uint64)
