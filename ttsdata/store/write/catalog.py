"""Which clips of one array the shards already hold, and where."""

from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.audio.identity import KEY
from ttsdata.errors import StoreError
from ttsdata.store.shards import ROW_SCHEMA, ArrayType, ShardSummary

# A key is 16 bytes, held as two numbers.
Keys = NDArray[np.uint64]

_SCHEMA = pa.schema([*ROW_SCHEMA, ("shard", pa.int32()), ("row", pa.int32())])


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
