"""Deal clips into shards, and a large corpus into parts, so that each is a fair draw.

Neighbours in a corpus share a speaker or a language, and training opens only a few shards and
parts at a time. So a clip's place follows from a hash. A part is a range of the hash that shards
are sorted by, so when a corpus grows and its parts are halved, most shards stay whole.
"""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.common.hashing import hash_each
from ttsdata.corpus import Corpus
from ttsdata.corpus.rows.schema import PROBLEM_SCHEMA, stacked
from ttsdata.corpus.rows.spool import in_file
from ttsdata.store import store

# A speaker who would have fewer clips in each part stays in one, where a reference is looked for,
_FEWEST_CLIPS_OF_A_SPEAKER = 8
# unless a part would then have room for fewer such speakers than this.
_FEWEST_SPEAKERS = 32


def dealing_keys(clips: pa.Table) -> NDArray[np.uint64]:
    """Return a hash for each clip.

    The cells of one Parquet row group, and the slices of one recording, share theirs, since they
    are read together.
    """
    field = {name: pc.struct_field(clips["audio"], name) for name in ("path", "row_group", "start")}
    is_shared = pc.and_(
        field["path"].is_valid(), pc.or_(field["row_group"].is_valid(), field["start"].is_valid())
    )
    keys = hash_each(pc.if_else(is_shared, field["path"], clips["id"]))
    groups = field["row_group"].fill_null(0).to_numpy().astype(np.uint64)
    return np.asarray(keys + groups * np.uint64(0x9E3779B97F4A7C15))


def dealt(pieces: Iterable[Corpus], part_clips: int) -> Iterator[Corpus]:
    """Yield the parts of a corpus, which waits in a temporary file meanwhile.

    A corpus that training shuffles as a whole keeps its order.
    """
    with tempfile.TemporaryFile() as file:
        spooled = []
        problems = []
        speakers: Counter[str | None] = Counter()
        for piece in pieces:
            spooled.append(in_file(file, piece.table))
            problems.append(in_file(file, piece.problem_table))
            values, counts = piece.table["speaker"].value_counts().flatten()
            speakers.update(dict(zip(values.to_pylist(), counts.to_pylist(), strict=True)))
            origin = piece.origin
        tables: Iterator[pa.Table] = (load() for load in spooled)
        if speakers.total() > store._MOST_CLIPS_HELD:
            tables = _by_hash(tables, speakers, part_clips, file)
        for table in tables:
            yield Corpus(table, problems.pop(0)() if problems else _no_problems(), origin)
        for load in problems:
            yield Corpus(table.slice(0, 0), load(), origin)


def _no_problems() -> pa.Table:
    return PROBLEM_SCHEMA.empty_table()


def _by_hash(
    tables: Iterable[pa.Table], speakers: Counter[str | None], part_clips: int, file: BinaryIO
) -> Iterator[pa.Table]:
    """Yield the clips in a power of two of parts, each in the corpus's order."""
    bits = ((speakers.total() - 1) // part_clips).bit_length()
    parts = 1 << bits
    fewest = min(_FEWEST_CLIPS_OF_A_SPEAKER * parts, part_clips // _FEWEST_SPEAKERS)
    spread = pa.array([name for name, n in speakers.items() if n > fewest], pa.large_string())
    shares = []
    for table in tables:
        speaker = table["speaker"]
        is_spread = np.asarray(pc.or_(pc.is_in(speaker, spread), speaker.is_null()))
        keys = np.where(is_spread, dealing_keys(table), hash_each(speaker))
        shares.append(_Shares(file, table, (keys >> np.uint64(64 - bits)).astype(np.int64), parts))
    for part in range(parts):
        table = stacked([one.read(part) for one in shares])
        # Clips that stay together can make a part of any size.
        for start in range(0, len(table), 2 * part_clips):
            yield table.slice(start, 2 * part_clips)


class _Shares:
    """One piece's clips for each part, at the end of a file. It holds 8 bytes for each part."""

    def __init__(
        self, file: BinaryIO, clips: pa.Table, numbers: NDArray[np.int64], parts: int
    ) -> None:
        self._file = file
        self._schema = clips.schema
        order = np.argsort(numbers, kind="stable")
        borders = numbers[order].searchsorted(np.arange(1, parts))
        clips = clips.combine_chunks()
        offsets = [file.seek(0, 2)]
        for rows in np.split(order, borders):
            for batch in clips.take(rows).to_batches():
                file.write(batch.serialize())
            offsets.append(file.tell())
        self._offsets = np.array(offsets)

    def read(self, part: int) -> pa.Table:
        start, end = self._offsets[part : part + 2].tolist()
        self._file.seek(start)
        messages = pa.ipc.MessageReader.open_stream(self._file.read(end - start))
        batches = [pa.ipc.read_record_batch(message, self._schema) for message in messages]
        return pa.Table.from_batches(batches, self._schema)
