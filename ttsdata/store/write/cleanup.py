"""Free a store's space: compact shards that are mostly dead, and delete what nothing needs."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.common.arrays import with_column
from ttsdata.errors import StoreError
from ttsdata.store import locks
from ttsdata.store.files import SHARDS, TABLES, DamageError, StoreFiles
from ttsdata.store.header import Header, files_below, files_of, with_files
from ttsdata.store.part import PLACE_COLUMNS, array_types, places_in, with_places
from ttsdata.store.shards import (
    MOST_CLIPS,
    ClipFacts,
    ShardSummary,
    ShardWriter,
    read_array,
    summarize,
)
from ttsdata.store.write.catalog import ShardCatalog, as_keys

_LEAST_LIVE_SHARE = 0.5
# A reader holds its snapshot's table. In format 1 that is the index.
_SNAPSHOT_TABLES = (f"{TABLES}/edition-", f"{TABLES}/index-")


def reclaim(files: StoreFiles, current: Sequence[Header]) -> None:
    """Delete all files but those of these snapshots, and of the ones that are being read."""
    wanted = {f"{TABLES}/{header.snapshot}" for header in current}
    found = files.sizes(TABLES) | files.sizes(SHARDS)
    needed: dict[str, int] = {}
    for name in found:
        is_snapshot = name.startswith(_SNAPSHOT_TABLES)
        if is_snapshot and (name in wanted or not locks.retire(files.root / name)):
            try:
                needed |= files_below(files, name)
            except StoreError:  # then any file may be needed
                return
    for name in found.keys() - needed.keys():
        with suppress(OSError):  # Windows refuses while it is mapped
            (files.root / name).unlink(missing_ok=True)
            files.acquit(name)


def compact(files: StoreFiles, indexes: Sequence[pa.Table]) -> list[pa.Table]:
    """Return the indexes, with their clips moved out of shards that are less than half in use."""
    sizes = {name: size for index in indexes for name, size in files_of(index).items()}
    live: dict[str, int] = defaultdict(int)  # a bit for each row
    for index in indexes:
        for array in array_types(index):
            places = places_in(index, array).select(["shard", "row"])
            rows = places.cast(pa.schema({"shard": pa.string(), "row": pa.int32()}))
            grouped = rows.group_by("shard", use_threads=False).aggregate([("row", "list")])
            for name, own in zip(*grouped.to_pydict().values(), strict=True):
                live[f"{SHARDS}/{name}"] |= sum(1 << row for row in set(own))
    moved = _move_out(files, live, sizes)
    return [_repointed(index, moved) for index in indexes]


def _move_out(
    files: StoreFiles, live: dict[str, int], sizes: dict[str, int]
) -> dict[str, tuple[ShardSummary, ShardCatalog]]:
    """Copy the live clips of sparse shards. Returns each of those, with where its clips went."""
    writers: dict[tuple[str, str], ShardWriter] = {}
    sparse: dict[str, tuple[ShardSummary, ShardWriter]] = {}
    for name, bits in sorted(live.items()):
        if bits.bit_count() >= _LEAST_LIVE_SHARE * MOST_CLIPS:
            continue
        rows = [row for row in range(bits.bit_length()) if bits >> row & 1]
        try:
            shard = summarize(files, name, sizes[name])
            if len(rows) >= _LEAST_LIVE_SHARE * len(shard.rows):
                continue
            facts = shard.rows.take(rows).to_pylist()
            arrays = [
                read_array(files, shard, row.pop("offset"), row.pop("length"), row.pop("checksum"))
                for row in facts
            ]
        except DamageError:  # reading it will say so
            continue
        prefix = name.partition("/")[2].rpartition("-")[0]
        kind = (prefix, shard.generation)
        writer = writers.setdefault(kind, ShardWriter(files, *kind))
        for row, array in zip(facts, arrays, strict=True):
            writer.add(ClipFacts(**row), array)
        sparse[name] = shard, writer
    catalogs = {}
    for writer in writers.values():
        writer.flush()
        catalogs[writer] = ShardCatalog(writer.written)
    return {name: (shard, catalogs[writer]) for name, (shard, writer) in sparse.items()}


def _repointed(index: pa.Table, moved: dict[str, tuple[ShardSummary, ShardCatalog]]) -> pa.Table:
    sizes = files_of(index)
    if not sizes.keys() & moved.keys():
        return index
    # A new shard may have the very bytes, and so the name, of one that was sparse.
    sizes = {name: size for name, size in sizes.items() if name not in moved}
    for array in array_types(index):
        places = places_in(index, array)
        pieces = [_plain(places)]
        order = np.arange(len(index))
        for name in places["shard"].chunk(0).dictionary.to_pylist():
            if f"{SHARDS}/{name}" in moved:
                old, catalog = moved[f"{SHARDS}/{name}"]
                rows = np.flatnonzero(pc.equal(pieces[0]["shard"], name))
                keys = as_keys(old.rows["fingerprint"].take(places["row"].take(rows)))
                new, shards = catalog.places(keys)
                order[rows] = sum(map(len, pieces)) + np.arange(len(rows))
                pieces.append(_plain(new))
                sizes |= {shard.name: shard.size for shard in shards}
        joined = pa.concat_tables(pieces).take(order).combine_chunks()
        encoded = with_column(joined, "shard", joined["shard"].dictionary_encode())
        index = with_places(index, array, encoded)
    return with_files(index, sizes)


def _plain(places: pa.Table) -> pa.Table:
    places = places.select(PLACE_COLUMNS).replace_schema_metadata()
    return with_column(places, "shard", places["shard"].cast(pa.string()))
