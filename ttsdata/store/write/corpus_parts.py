"""Read a corpus in pieces, and deal its clips into parts and shards that are fair draws.

Neighbours in a corpus share a speaker or a language, and training opens only a few shards and
parts at a time. So a clip's place follows from a hash. A part is a range of the hash that shards
are sorted by, so when a corpus grows and its parts are halved, most shards stay whole.
"""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.common.hashing import hash_each
from ttsdata.common.progress import progress_step
from ttsdata.corpus import Corpus, read_in_parts
from ttsdata.corpus.rows.schema import PROBLEM_SCHEMA, in_file, stacked
from ttsdata.errors import UsageError
from ttsdata.frontend import TextFrontend, as_frontend
from ttsdata.store import store

PART_CLIPS = 1 << 17
# A speaker who would have fewer clips in each part stays in one, where a reference is looked for,
_FEWEST_CLIPS_OF_A_SPEAKER = 8
# unless a part would then have room for fewer such speakers than this.
_FEWEST_SPEAKERS = 32


@dataclass(frozen=True)
class Source:
    """A corpus and how to read it. The mappings hold only the options that were given.

    Attributes:
        data: a Corpus, or what `read_corpus` takes.
        reading: the options of `read_corpus`.
        select: those of `Corpus.select`.
        frontend_for: makes the frontend, as `frontend_for(tokenizer, language=)`.
    """

    data: Any
    reading: Mapping[str, Any] = field(default_factory=dict)
    select: Mapping[str, Any] = field(default_factory=dict)
    frontend_for: Callable[..., TextFrontend] = as_frontend

    @property
    def is_read(self) -> bool:
        """Whether it is a Corpus, which does not tell how it was read and selected."""
        return isinstance(self.data, Corpus)

    def pieces(self) -> Iterator[Corpus]:
        """Yield the corpus in its order, up to PART_CLIPS clips at a time."""
        for piece in read_in_parts(self.data, clips=PART_CLIPS, select=self.select, **self.reading):
            if self.select and not len(piece):
                problem = f" The first problem: {piece.problems[0]}" if piece.problems else ""
                raise UsageError(f"The selection leaves none of the clips. Widen it.{problem}")
            yield piece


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


def into_parts(pieces: Iterable[Corpus]) -> Iterator[Corpus]:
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
        if speakers.total() > store.MOST_CLIPS_HELD:
            tables = _by_hash(tables, speakers, file)
        with progress_step("All clips", speakers.total()) as advance:
            for table in tables:
                skipped = problems.pop(0)() if problems else PROBLEM_SCHEMA.empty_table()
                yield Corpus(table, skipped, origin)
                advance(len(table))
        for load in problems:
            yield Corpus(table.slice(0, 0), load(), origin)


def _by_hash(
    tables: Iterable[pa.Table], speakers: Counter[str | None], file: BinaryIO
) -> Iterator[pa.Table]:
    """Yield the clips in a power of two of parts, each in the corpus's order."""
    bits = ((speakers.total() - 1) // PART_CLIPS).bit_length()
    parts = 1 << bits
    fewest = min(_FEWEST_CLIPS_OF_A_SPEAKER * parts, PART_CLIPS // _FEWEST_SPEAKERS)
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
        for start in range(0, len(table), 2 * PART_CLIPS):
            yield table.slice(start, 2 * PART_CLIPS)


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
