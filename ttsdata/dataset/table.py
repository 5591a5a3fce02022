"""ClipTable: the clips of any source, as columns to plan with and arrays to read."""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from ttsdata.audio.mel import LogMel
from ttsdata.batch.example import ExampleColumns
from ttsdata.common.arrays import (
    Cells,
    Ints,
    concat_columns,
    gather_column,
    gather_lists,
    split_positions,
)
from ttsdata.common.hashing import digest
from ttsdata.corpus import Problem
from ttsdata.dataset.piece import EXTRA, NUMBER_TYPES, Piece, as_floats
from ttsdata.dataset.shares import WeightedSources
from ttsdata.errors import DataError, UsageError, warn
from ttsdata.extract import ExtraLayout
from ttsdata.extract.vectors import SpeakerVectors
from ttsdata.sampling.parts import PARTS_AT_ONCE
from ttsdata.store.part import KEPT, StorePart
from ttsdata.store.store import Store


class PartSummary(NamedTuple):
    """Consecutive clips that are opened together. `counts[i]` of them have `frames[i]` frames."""

    frames: Ints
    counts: Ints
    samples: int
    shards: int

    @property
    def clips(self) -> int:
        return int(self.counts.sum())

    def without(self, frames: Ints, samples: Ints) -> "PartSummary":
        gone = np.bincount(self.frames.searchsorted(frames), minlength=len(self.frames))
        return self._replace(counts=self.counts - gone, samples=self.samples - int(samples.sum()))


@dataclass(frozen=True, eq=False)
class ClipTable:
    """Clips from one store or several. It never changes: each verb returns a new table.

    A clip has three numbers. Its *index* counts the table's clips. Its *position* counts the rows
    of all pieces, those that were left out too. Its *row* counts those of its own piece. In an
    answer for several clips, its *place* is where it was asked for.

    A large table holds nothing for each clip: `sample` stands in for it, and whole columns are
    read only if a user asks for them.

    Attributes:
        extras: the name of each, with its layout if it was extracted.
        skipped: the rows that were left out on opening, beside those that the stores lack.
        mix, sources: the Mix that these clips are of, and the values of the column "source".
        language: of every clip, whatever it names.
        left_out: the positions that are not in the table, in rising order.
        chosen: after `take`, the positions that are in it, in any order. `left_out` is then unused.
    """

    pieces: tuple[Piece, ...]
    extras: Mapping[str, ExtraLayout | None]
    skipped: tuple[Problem, ...] = ()
    mix: WeightedSources | None = None
    sources: tuple[str, ...] = ()
    language: str | None = None
    left_out: Ints = field(default_factory=lambda: np.arange(0))
    chosen: Ints | None = None

    @classmethod
    def of(cls, piece: Piece) -> Self:
        return cls((piece,), piece.extras)

    @classmethod
    def concat(cls, tables: Mapping[str, Self]) -> Self:
        """Return the clips of all in a row. Messages call each table by its key."""
        check_vectors(tables)
        _check_one_mel(tables)
        left_out = []
        start = 0
        for table in tables.values():
            assert table.chosen is None
            left_out.append(start + table.left_out)
            start += sum(map(len, table.pieces))
        whole = cls(
            pieces=tuple(piece for table in tables.values() for piece in table.pieces),
            extras=_common_extras(tables),
            skipped=tuple(problem for table in tables.values() for problem in table.skipped),
            left_out=np.concatenate(left_out),
        )
        whole.sample().vectors()  # refuses vectors of different widths now
        return whole

    def take(self, indices: ArrayLike) -> Self:
        """Return the clips at these indices, or where this mask is true."""
        return replace(self, chosen=self.positions(indices))

    def without(self, indices: ArrayLike) -> Self:
        """Return all clips but these. Unlike `take`, it leaves a large table large."""
        if self.chosen is not None:
            return replace(self, chosen=np.delete(self.chosen, np.asarray(indices, np.int64)))
        return replace(self, left_out=np.union1d(self.left_out, self.positions(indices)))

    def with_pieces(self, **changes: str) -> Self:
        """Return the same clips under a `source` or with an `unnamed_speaker`."""
        pieces = tuple(replace(piece, **changes) for piece in self.pieces)  # type: ignore[arg-type]
        return replace(self, pieces=pieces)

    def with_columns(self, **columns: pa.Array | pa.ChunkedArray) -> Self:
        """Return the same clips with these columns, which have a value for each."""
        pieces = list(self.pieces)
        for number, rows, places in split_positions(self._starts, self.positions()):
            piece = pieces[number]
            by_row = np.full(len(piece), places[0] if len(places) else 0)
            by_row[rows] = places
            is_whole = np.array_equal(by_row, np.arange(len(self)))  # so that none is copied
            own = {name: Cells(c if is_whole else c.take(by_row)) for name, c in columns.items()}
            pieces[number] = replace(piece, columns={**piece.columns, **own})
        return replace(self, pieces=tuple(pieces))

    @functools.cached_property
    def _starts(self) -> Ints:
        return np.cumsum([0, *map(len, self.pieces)])

    @functools.cached_property
    def _length(self) -> int:
        return (
            int(self._starts[-1]) - len(self.left_out) if self.chosen is None else len(self.chosen)
        )

    def __len__(self) -> int:
        return self._length

    def positions(self, indices: ArrayLike | None = None) -> Ints:
        """Return the positions of these indices or this mask, or with None of all clips."""
        # A copy, since the caller may go on to shuffle their array.
        given = np.arange(len(self)) if indices is None else np.array(indices, ndmin=1)
        if not given.size:
            return np.arange(0)
        if self.chosen is not None:
            return np.asarray(self.chosen[given])
        # For a batch's few indices, argmin and argmax take a fraction of the time of min and max.
        lowest = given.item(given.argmin())
        highest = given.item(given.argmax())
        if given.dtype.kind != "i" or lowest < 0 or highest >= len(self):
            np.broadcast_to(False, len(self))[given]  # fails as an array of all would
            is_mask = given.dtype == bool
            given = np.flatnonzero(given) if is_mask else given.astype(np.int64) % len(self)
        if not len(self.left_out):
            return given
        return given + self._kept_before.searchsorted(given, "right")

    @functools.cached_property
    def _kept_before(self) -> Ints:
        """For each position that is left out, how many clips come before it."""
        return self.left_out - np.arange(len(self.left_out))

    def _by_piece(self, indices: ArrayLike | None) -> list[tuple[Piece, Ints, Ints]]:
        """Return each piece that has some of these clips, their rows, and their places."""
        found = split_positions(self._starts, self.positions(indices))
        return [(self.pieces[number], rows, places) for number, rows, places in found]

    @property
    def mel(self) -> LogMel:
        return self.pieces[0].mel

    @property
    def stores(self) -> list[Store]:
        """Where the clips are kept or measured, and their added extras."""
        pieces = (one for piece in self.pieces for one in (piece, piece.added) if one is not None)
        return [piece.store for piece in pieces]

    @functools.cached_property
    def is_remote(self) -> bool:
        return any(piece.store.files.is_remote for piece in self.pieces)

    @property
    def can_travel(self) -> bool:
        """Whether a pickle of it is small, which it is not if it holds the audio itself."""
        return all(one.recordings is None or one.recordings.can_travel for one in self.pieces)

    @property
    def problems(self) -> list[Problem]:
        return [*(problem for store in self.stores for problem in store.problems), *self.skipped]

    def full_name(self, name: str) -> str:
        """Return the column that a user means: one that they kept wins over one of ours."""
        is_kept = name in self.extras and self.extras[name] is None
        return KEPT + name if is_kept else name

    def has_column(self, name: str) -> bool:
        return all(piece.has_column(name) for piece in self.pieces)

    def column(self, name: str, indices: ArrayLike | None = None) -> pa.ChunkedArray:
        """Return a column of the index, or a kept one as `KEPT + name`. None is all clips."""
        if name == "language" and self.language:
            count = len(self.positions(indices))
            return pa.chunked_array([pa.repeat(pa.scalar(self.language, pa.large_string()), count)])
        if indices is None and self.chosen is None and not len(self.left_out):
            return concat_columns([piece.column(name) for piece in self.pieces])
        found = [(piece.column(name, rows), at) for piece, rows, at in self._by_piece(indices)]
        if name.startswith(KEPT):  # it has the type of all pieces, whichever of them are asked
            found += [(piece.column(name, np.arange(0)), np.arange(0)) for piece in self.pieces]
        return gather_column(found)

    def numbers(self, name: str, indices: ArrayLike | None = None) -> Ints:
        """Return a column of whole numbers, such as "frames" or "samples"."""
        return np.asarray(self.column(name, indices).to_numpy(), np.int64)

    def lengths(self, extra: str) -> Ints:
        """Return how long each clip's extracted extra is, without reading one."""
        lengths = np.zeros(len(self), np.int64)
        for piece, rows, places in self._by_piece(None):
            lengths[places] = piece.lengths(extra, rows)
        return lengths

    def checksums(self, array: str) -> NDArray[np.uint64]:
        """Return the checksum of each clip's stored array, and 0 where its store has none."""
        name = f"{array}.checksum"
        checksums = np.zeros(len(self), np.uint64)
        for piece, rows, places in self._by_piece(None):
            if piece.has_column(name):
                checksums[places] = piece.column(name, rows).fill_null(0).to_numpy()
        return checksums

    def source_numbers(self, indices: ArrayLike | None = None) -> Ints:
        """Return each clip's place in `sources`."""
        names = pa.array(self.sources, pa.large_string())
        return np.asarray(pc.index_in(self.column("source", indices), names), np.int64)

    def speakers(self) -> list[str | None]:
        """Return the names of the speakers. None stands for no name."""
        if self.chosen is not None:
            return list(self.column("speaker").unique().to_pylist())
        names = []
        for piece, start, end in zip(self.pieces, self._starts, self._starts[1:], strict=False):
            gone = self.left_out[(start <= self.left_out) & (self.left_out < end)] - start
            names += piece.speakers(np.delete(np.arange(len(piece)), gone) if len(gone) else None)
        return list(dict.fromkeys(names))

    def stored_speakers(self) -> set[str | None]:
        """Return the speakers of all pieces, those of the clips that were left out too."""
        return {name for piece in self.pieces for name in piece.speakers(None)}

    def vectors(self) -> SpeakerVectors | None:
        found = [vectors for piece in self.pieces if (vectors := piece.vectors) is not None]
        return SpeakerVectors.join(found).take(self.positions()) if found else None

    def read(
        self, indices: ArrayLike, *, audio: Collection[str], extras: Collection[str]
    ) -> ExampleColumns:
        """Read these clips. `audio` has "features", "waveform", both or neither."""
        found = [
            (piece.read(rows, audio=audio, extras=extras), places)
            for piece, rows, places in self._by_piece(indices)
        ]
        fields = gather_lists(found)
        if self.language:
            fields["language"] = [self.language] * len(fields["id"])
        values = {name: fields.pop(EXTRA + name) for name in extras}
        for name in self._float_columns.intersection(extras):
            values[name] = as_floats(values[name])
        return ExampleColumns(fields, values, self.layouts, self.mel)

    @functools.cached_property
    def _float_columns(self) -> set[str]:
        """The kept numbers with a gap or a fraction in any piece, so all batches have one type."""
        names = set()
        for name in self.extras.keys() - self.layouts.keys():
            columns = [piece.store.sample.index[KEPT + name] for piece in self.pieces]
            types = {str(column.type) for column in columns if column.null_count < len(column)}
            has_gaps = any(column.null_count for column in columns)
            if types and types.issubset(NUMBER_TYPES) and (has_gaps or "double" in types):
                names.add(name)
        return names

    @functools.cached_property
    def layouts(self) -> dict[str, ExtraLayout]:
        """The layout of each extracted extra."""
        return {name: layout for name, layout in self.extras.items() if layout is not None}

    def locate(self, indices: ArrayLike) -> Iterator[tuple[Store, StorePart, Ints, Ints]]:
        """Yield each part that holds some of these clips, their rows in it, and their places."""
        for piece, rows, places in self._by_piece(indices):
            for part, part_rows, part_places in piece.store.locate(rows):
                yield piece.store, part, part_rows, places[part_places]

    def shard_numbers(self, indices: ArrayLike | None = None) -> Ints:
        """Return a number for each clip's shard, which is the same on every machine."""
        numbers = np.empty_like(self.positions(indices))
        count = 0
        for piece, rows, places in self._by_piece(indices):
            own = piece.shard_numbers(rows)
            numbers[places] = count + own
            count += int(own.max(initial=0)) + 1
        return numbers

    @property
    def is_large(self) -> bool:
        """Whether the clips are too many to look at each before training."""
        return self.chosen is None and any(piece.is_large for piece in self.pieces)

    def sample(self) -> Self:
        """Return the clips that stand for all. A small table is its own sample."""
        return self._sampled[0] if self.is_large else self

    @functools.cached_property
    def _sampled(self) -> tuple[Self, Ints]:
        """A large table's sample, and for each of the sample's positions its position here."""
        pieces = []
        positions = []
        for piece, start in zip(self.pieces, self._starts, strict=False):
            sample, rows = piece.sample()
            pieces.append(sample)
            positions.append(start + rows)
        sampled = np.concatenate(positions)
        left_out = np.flatnonzero(np.isin(sampled, self.left_out))
        return replace(self, pieces=tuple(pieces), left_out=left_out), sampled

    def unsampled(self, indices: Sequence[int]) -> Ints:
        """Return those of the indices that are not in the sample, and so were never examined."""
        if not self.is_large:
            return np.arange(0)
        return np.array(indices)[~np.isin(self.positions(indices), self._sampled[1])]

    def check_all_at_hand(self, who: str, advice: str) -> None:
        """Refuse work that must look at every clip at once, if they are too many."""
        if self.is_large:
            raise UsageError(f"{who} looks among all clips, and this store is too large. {advice}")

    def narrowed_to(self, kept: Self) -> Self:
        """Return this table without the clips of its sample that are not in `kept`."""
        if not self.is_large:
            return kept
        gone = np.delete(self._sampled[1], kept.positions())
        return replace(self, left_out=np.union1d(self.left_out, gone))

    def source_sizes(self) -> list[int]:
        """Return how many clips each named source of a Mix has. Any other table is one source."""
        assert self.chosen is None
        sizes = np.diff(self._starts) - np.diff(self.left_out.searchsorted(self._starts))
        by_source: Counter[str | None] = Counter()
        for piece, size in zip(self.pieces, sizes.tolist(), strict=True):
            by_source[piece.source] += size
        return list(by_source.values())

    @functools.cached_property
    def parts(self) -> list[PartSummary]:
        """The runs of clips that are opened together, some of which may be empty.

        A small table is one. A large one's are known without opening any.
        """
        if not self.is_large:
            return [self._summary()]
        parts = []
        for piece in self.pieces:
            parts += _summaries(piece.store) if piece.is_large else self.of(piece).parts
        # The clips that were left out of the sample are looked up there.
        sample, sampled = self._sampled
        is_sampled = np.isin(self.left_out, sampled)
        lengths = np.empty((2, len(self.left_out)), np.int64)
        for row, name in zip(lengths, ("frames", "samples"), strict=True):
            row[is_sampled] = replace(sample, chosen=sample.left_out).numbers(name)
            row[~is_sampled] = replace(self, chosen=self.left_out[~is_sampled]).numbers(name)
        cuts = self.left_out.searchsorted(np.cumsum([part.clips for part in parts]))
        gone = np.split(lengths, cuts, axis=1)
        return [part.without(*own) for part, own in zip(parts, gone, strict=False)]

    def _summary(self) -> PartSummary:
        frames, counts = np.unique(self.numbers("frames"), return_counts=True)
        shards = len(np.unique(self.shard_numbers()))
        return PartSummary(frames, counts, int(self.numbers("samples").sum()), shards)

    @functools.cached_property
    def part_starts(self) -> Ints:
        """The index of each of `parts`' first clip, and last the table's length."""
        sizes = [part.clips for part in self.parts] if self.is_large else [len(self)]
        return np.cumsum([0, *sizes])

    def most_frames(self) -> int:
        """Return the length of the longest clip."""
        if not self.is_large:
            return int(self.numbers("frames").max(initial=0))
        return max(int(part.frames[part.counts > 0].max(initial=0)) for part in self.parts)

    def remote_index_bytes(self) -> int:
        """Return the size of the remote indexes that training has open at one time."""
        total = 0
        for piece in self.pieces:
            if piece.store.files.is_remote:
                sizes = sorted(piece.store.snapshot["index_bytes"].to_pylist())
                total += sum(sizes[-PARTS_AT_ONCE:] if self.is_large and piece.is_large else sizes)
        return total

    def __str__(self) -> str:
        sample = self.sample()
        hours = sample.numbers("samples").sum() / self.mel.sample_rate / 3600
        hours *= len(self) / max(len(sample), 1)
        speakers = self.stored_speakers() if self.is_large else self.speakers()
        return f"{len(self)} clips, {hours:.2f} hours, {len(speakers)} speaker(s)"

    def lengths_key(self, bounded: Callable[[Ints], Ints]) -> str:
        """Return a hash of what an order follows from. `bounded` gives transformed lengths."""
        if not self.is_large:
            return digest(bounded(self.numbers("frames")))
        snapshots = [store.header.snapshot for store in self.stores if store.is_large]
        histograms = [(bounded(part.frames), part.counts) for part in self.parts if part.clips]
        return digest(snapshots, *itertools.chain(*histograms))


def _summaries(store: Store) -> list[PartSummary]:
    rows = store.snapshot.select(["frames", "clips_by_frames", "samples", "shards"]).to_pylist()
    return [
        PartSummary(
            frames=np.array(row["frames"], np.int64),
            counts=np.array(row["clips_by_frames"], np.int64),
            samples=row["samples"],
            shards=row["shards"],
        )
        for row in rows
    ]


def check_vectors(tables: Mapping[str, ClipTable]) -> None:
    """Refuse tables of which only some have speaker vectors."""
    lacking = [name for name, table in tables.items() if table.sample().vectors() is None]
    if 0 < len(lacking) < len(tables):
        raise DataError(
            f"The {lacking[0]} clips have no speaker vectors, and the others have. "
            f"Pass speaker_embeddings= for all of them."
        )


def _check_one_mel(tables: Mapping[str, ClipTable]) -> None:
    (first_name, first), *others = tables.items()
    for name, table in others:
        if table.mel != first.mel:
            raise UsageError(
                f"{name} has the spectrogram {table.mel!r}, and {first_name} has {first.mel!r}. "
                f"Prepare them with the same mel=."
            )


def _common_extras(tables: Mapping[str, ClipTable]) -> dict[str, ExtraLayout | None]:
    extras = {name: layout for table in tables.values() for name, layout in table.extras.items()}
    for name, layout in list(extras.items()):
        lacking = [
            key for key, table in tables.items() if (name, layout) not in table.extras.items()
        ]
        if lacking:
            warn(f"The extra {name!r} is left out, since {lacking[0]} lacks it or differs.")
            del extras[name]
    return extras
