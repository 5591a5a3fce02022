"""What a store's folder holds before it is updated: which clips are in which sound shards."""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.audio.identity import KEY, fingerprint
from ttsdata.audio.source import AudioSource, sources
from ttsdata.common.executors import open_executor
from ttsdata.common.hashing import digest
from ttsdata.common.progress import progress_step
from ttsdata.errors import AudioError, StoreError
from ttsdata.extract.array_spec import LENGTH, ArraySpec
from ttsdata.store.files import SHARDS, TABLES, DamageError, StoreFiles
from ttsdata.store.header import Header, files_below, parse_header
from ttsdata.store.part import StorePart
from ttsdata.store.shards import MOST_CLIPS, ROW_SCHEMA, ArrayType, ShardSummary, summarize
from ttsdata.store.write.worker import WorkOptions

# A key is 16 bytes, held as two numbers.
Keys = NDArray[np.uint64]

_SCHEMA = pa.schema([*ROW_SCHEMA, ("shard", pa.int32()), ("row", pa.int32())])
_STAT_KEYS = pa.schema([("stamp", KEY), ("fingerprint", KEY)])
_SHARDS_AT_ONCE = 256
_CLIPS_A_SUMMARY = 8  # that can be hashed in the time that it takes to read one
Halves = NDArray[np.uint64]

_HALVES_SCHEMA = pa.schema({"shard": pa.string(), "halves": pa.large_list(pa.uint64())})
_MOST_UNLISTED = 16  # shards that each job reads for itself, until one lists them for all


def as_keys(column: pa.Array | pa.ChunkedArray) -> Keys:
    """Return a column of keys as uint64 [clips, 2], with zeros for null."""
    joined = pa.chunked_array(getattr(column, "chunks", [column]), KEY).fill_null(bytes(16))
    whole = joined.combine_chunks()
    if not len(whole):
        return np.zeros((0, 2), np.uint64)
    keys = np.frombuffer(whole.buffers()[1], "<u8", 2 * len(whole), 16 * whole.offset)
    return keys.reshape(-1, 2).copy()


def as_column(keys: Keys) -> pa.Array:
    return pa.Array.from_buffers(KEY, len(keys), [None, pa.py_buffer(keys.tobytes())])


class ShardCatalog:
    """The rows of one array's shards. Where several hold a clip, the first added counts."""

    def __init__(self, shards: Iterable[ShardSummary] = ()) -> None:
        self.shards: list[ShardSummary] = []
        self.rows = _SCHEMA.empty_table()
        self.add(shards)

    def add(self, shards: Iterable[ShardSummary]) -> None:
        tables = [self.rows]
        for shard in shards:
            numbers = np.arange(len(shard.rows), dtype=np.int32)
            columns = [*shard.rows.columns, np.full_like(numbers, len(self.shards)), numbers]
            tables.append(pa.table(columns, schema=_SCHEMA))
            self.shards.append(shard)
        self.rows = pa.concat_tables(tables).combine_chunks()

    def only(self, is_wanted: Callable[[ShardSummary], bool]) -> "ShardCatalog":
        return ShardCatalog(filter(is_wanted, self.shards))

    def holds(self, keys: Keys) -> NDArray[np.bool_]:
        return np.asarray(pc.is_in(as_column(keys), self.rows["fingerprint"]))

    def known(self) -> NDArray[np.uint64]:
        """The first half of every key, sorted."""
        return np.sort(as_keys(self.rows["fingerprint"])[:, 0])

    def forget_older_unlike(self, lengths: "ShardCatalog") -> bool:
        """Drop rows of format 1 whose clip now decodes otherwise. Returns whether any did."""
        if not self.rows["seconds"].null_count:
            return False
        now = lengths.rows.take(pc.index_in(self.rows["fingerprint"], lengths.rows["fingerprint"]))
        differs = pc.or_(
            pc.not_equal(self.rows["samples"], now["samples"]),
            pc.xor(self.rows["note"].is_null(), now["note"].is_null()),
        )
        is_stale = pc.and_(self.rows["seconds"].is_null(), differs).fill_null(False)
        self.rows = self.rows.filter(pc.invert(is_stale))
        return bool(pc.any(is_stale).as_py())

    def places(self, keys: Keys) -> tuple[pa.Table, list[ShardSummary]]:
        """Each key's row, whose `shard` is the file's name, and the shards in their order there."""
        rows = self.rows.take(pc.index_in(as_column(keys), self.rows["fingerprint"]))
        if rows["shard"].null_count:
            raise StoreError("Some clips changed while they were prepared. Run again.")
        numbers = rows["shard"].combine_chunks().dictionary_encode()
        used = [self.shards[number] for number in numbers.dictionary.to_pylist()]
        names = pa.array([shard.name.partition("/")[2] for shard in used], pa.string())
        column = pa.DictionaryArray.from_arrays(numbers.indices, names)
        return rows.drop_columns("shard").append_column("shard", column).combine_chunks(), used


def usual_type(places: pa.Table, shards: list[ShardSummary]) -> ArrayType:
    """Return the type of most clips, from what `ShardCatalog.places` gives."""
    counts: Counter[ArrayType] = Counter()
    for shard, count in zip(shards, np.bincount(places["shard"].chunk(0).indices), strict=True):
        counts[shard.array_type] += int(count)
    return counts.most_common(1)[0][0]


class ShardKeys:
    """The second half of each key in some shards. No salt changes that half.

    The cache keeps them in a table for later jobs. That table only saves work: a shard never
    changes, one that is not listed is read, and one that is found is read before it is used.

    Args:
        subject: tells these keys from others, such as those of another array.
        shards: the names of those that are there now.
        read: yields the name and the halves of each sound one among these shards.
    """

    def __init__(
        self,
        files: StoreFiles,
        subject: str,
        shards: list[str],
        read: Callable[[list[str]], Iterable[tuple[str, Halves]]],
    ) -> None:
        prefix = f"keys-{digest(subject)}"
        saved = list(files.sizes(TABLES, prefix)) if files.is_in_cache else []
        listed = _HALVES_SCHEMA.empty_table()
        for name in saved[:1]:
            with suppress(StoreError):
                listed = files.table(name).filter(pc.field("shard").isin(pa.array(shards, "str")))
        new = dict(read(sorted(set(shards).difference(listed["shard"].to_pylist()))))
        added = pa.table([list(new), list(new.values())], schema=_HALVES_SCHEMA)
        self._table = pa.concat_tables([listed, added])
        if files.is_in_cache and len(new) > _MOST_UNLISTED:
            current, _ = files.write(self._table, TABLES, prefix)
            for name in set(saved) - {current}:
                with suppress(OSError):  # another job was first, or has it open
                    (files.root / name).unlink()

    def __len__(self) -> int:
        return len(self._table)

    def holding(self, halves: Halves) -> list[str]:
        """Return the shards that have any of these, in the order of their names."""
        held = self._table["halves"]
        matches = pc.is_in(pc.list_flatten(held), pa.array(halves))
        rows = pc.list_parent_indices(held).filter(matches).unique()
        return sorted(self._table["shard"].take(rows).to_pylist())


@dataclass(frozen=True)
class Stock:
    """What need not be done again for some clips.

    Attributes:
        catalogs: the sound shards that may hold them, by the arrays' names.
        stat_keys: the `stamp` and `fingerprint` of those that need not be hashed again.
    """

    catalogs: dict[str, ShardCatalog]
    stat_keys: pa.Table


class Inventory:
    """The earlier files of a store. With `verify`, each shard is read whole before it is used.

    Attributes:
        synced: the sizes of the current snapshot's files, which have reached the disk.
    """

    def __init__(self, files: StoreFiles, spec: ArraySpec, options: WorkOptions) -> None:
        self._prefixes = {name: recipe.prefix for name, recipe in spec.recipes.items()}
        self._options = options
        self.synced: dict[str, int] = {}
        self._files = files
        self._shards = files.sizes(SHARDS)
        self._suspects = files.suspects()
        self._shard_keys: dict[str, ShardKeys] = {}
        with suppress(StoreError):
            if header := parse_header(files):
                self.synced = files_below(files, f"{TABLES}/{header.snapshot}")

    @functools.cached_property
    def _tables(self) -> dict[str, int]:
        return self._files.sizes(TABLES)

    def finished_part(self, header: Header) -> str | None:
        """Return the name of an index with this header's `made_from`, if all its files are here."""
        if self._options.verify:
            return None
        for name in self._tables:
            with suppress(StoreError):
                if name.startswith(f"{TABLES}/part-{header.made_from}-"):
                    part = StorePart(self._files, header, name)
                    part.side_table("problems")
                    lacking = part.sizes.items() - self._shards.items() - self._tables.items()
                    if not lacking and not self._suspects & part.sizes.keys():
                        return name
        return None

    def whole_stock(self, clips: pa.Table) -> Stock:
        """Return all shards, and what they or the snapshot know of these clips' fingerprints.

        Of a cache that is much larger than the job, return just the shards that it needs.
        """
        if self._files.is_in_cache and len(clips) < _CLIPS_A_SUMMARY * len(self._shards):
            return self.narrow_stock(clips)
        catalogs = self._catalogs(self._shards)
        if self._options.verify:
            return Stock(catalogs, _STAT_KEYS.empty_table())
        stat_keys = []
        for name in self.synced:  # an index knows the stat keys of files that were moved
            if name.startswith((f"{TABLES}/part-", f"{TABLES}/index-")):
                rows = self._files.table(name).select(_STAT_KEYS.names)
                stat_keys.append(rows.filter(pc.is_in(rows["stamp"], clips["stamp"])))
        stat_keys.append(catalogs[LENGTH].rows.select(_STAT_KEYS.names))
        return Stock(catalogs, pa.concat_tables(stat_keys))

    def narrow_stock(self, clips: pa.Table) -> Stock:
        """Return just the shards that hold any of these clips, which are fingerprinted for that.

        Meanwhile memory holds 8 bytes for each stored array, and 8 more for each stored clip.
        """
        prefixes = self._prefixes.values()
        if not len(clips) or not any(self._keys(prefix, "fingerprint") for prefix in prefixes):
            return Stock(self._catalogs([]), _STAT_KEYS.empty_table())
        lengths = self._prefixes[LENGTH]
        unchanged = [] if self._options.verify else self._holding(lengths, "stamp", clips["stamp"])
        seen = ShardCatalog(self._summaries(unchanged, lengths, check=False)).rows
        known = seen["fingerprint"].take(pc.index_in(clips["stamp"], seen["stamp"]))
        fingerprints = _completed(known, clips["audio"], self._options)
        stat_keys = pa.table([clips["stamp"], fingerprints], schema=_STAT_KEYS)
        shards = []
        for prefix in prefixes:
            shards += self._holding(prefix, "fingerprint", stat_keys["fingerprint"])
        return Stock(self._catalogs(shards), stat_keys)

    def _catalogs(self, shards: Collection[str]) -> dict[str, ShardCatalog]:
        return {
            name: ShardCatalog(self._summaries(shards, prefix, check=True))
            for name, prefix in self._prefixes.items()
        }

    def _keys(self, prefix: str, column: str) -> ShardKeys:
        """Return the keys in one column of an array's shards."""

        def read(names: list[str]) -> Iterator[tuple[str, Halves]]:
            for shard in self._summaries(names, prefix, check=False):
                yield shard.name, as_keys(shard.rows[column])[:, 1].copy()

        subject = f"{prefix} {column}"
        if subject not in self._shard_keys:
            names = [name for name in self._shards if name.startswith(f"{SHARDS}/{prefix}-")]
            self._shard_keys[subject] = ShardKeys(self._files, subject, names, read)
        return self._shard_keys[subject]

    def _holding(self, prefix: str, column: str, keys: pa.ChunkedArray) -> list[str]:
        """Return the shards that have any of these keys in a column."""
        return self._keys(prefix, column).holding(as_keys(keys)[:, 1])

    def _summaries(
        self, shards: Iterable[str], prefix: str, *, check: bool
    ) -> Iterator[ShardSummary]:
        """Yield the current snapshot's shards first, so that an index stays as it is."""
        names = [name for name in shards if name.startswith(f"{SHARDS}/{prefix}-")]
        names.sort(key=lambda name: name not in self.synced)
        summarized = functools.partial(self._summary_if_sound, check=check)
        with (
            ThreadPoolExecutor(16 if self._files.is_remote else 1) as threads,
            progress_step("Reading the stored shards", len(names)) as advance,
        ):
            for start in range(0, len(names), _SHARDS_AT_ONCE):
                batch = names[start : start + _SHARDS_AT_ONCE]
                for summary in threads.map(summarized, batch):
                    advance(1)
                    if summary:
                        yield summary

    def _summary_if_sound(self, name: str, *, check: bool) -> ShardSummary | None:
        """With `check`, a shard whose values are in doubt is read whole."""
        files = self._files
        size = self._shards[name]
        # An interrupted run's shard may never have reached the disk. The cache can afford to find
        # that out when a clip is read, and a bucket takes a file whole or not at all.
        is_stray = name not in self.synced and not (files.is_in_cache or files.is_remote)
        with suppress(DamageError):
            files.check_size(name, self.synced.get(name, size), size)
            if check and (self._options.verify or is_stray or name in self._suspects):
                files.verify(name)
                if name in self._suspects:
                    files.acquit(name)
            return summarize(files, name, size)
        return None


def _completed(
    known: pa.ChunkedArray, audio: pa.ChunkedArray, options: WorkOptions
) -> list[bytes | None]:
    """Return each clip's fingerprint. Only the audio of those that are not `known` is read."""
    fingerprints: list[bytes | None] = known.to_pylist()
    due = np.flatnonzero(known.is_null()).tolist()
    if not due:
        return fingerprints
    rows = zip(due, sources(audio.filter(known.is_null())), strict=True)
    tasks = (list(itertools.islice(rows, MOST_CLIPS)) for _ in range(0, len(due), MOST_CLIPS))
    with (
        open_executor(options.executor, options.num_workers, clips=len(due)) as workers,
        progress_step("Fingerprinting", len(due)) as advance,
    ):
        for found in workers.map(_fingerprints, tasks):
            for row, one in found.items():
                fingerprints[row] = one
            advance(len(found))
    return fingerprints


def _fingerprints(task: Sequence[tuple[int, AudioSource]]) -> dict[int, bytes | None]:
    found: dict[int, bytes | None] = {}
    for row, source in task:
        found[row] = None
        with suppress(AudioError):  # computing it will say why
            found[row] = fingerprint(source)[0]
    return found
