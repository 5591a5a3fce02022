"""The clips of a store in parts whose ids hash lowest, in an index of their own.

They are spread over the whole corpus, so validation and the checks before training can use them
without opening any part.
"""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.common.hashing import hash_each
from ttsdata.store.files import SHARDS, TABLES, StoreFiles
from ttsdata.store.part import StorePart

SAMPLE_CLIPS = 16_384


class SampleIndex:
    """Takes the parts one after another. Its rows also have each clip's `position`."""

    def __init__(self) -> None:
        self._rows: pa.Table | None = None
        self._clips, self._types = 0, b""
        self._sizes: dict[str, int] = {}

    def add(self, part: StorePart) -> None:
        hashes = hash_each(part.index["id"])
        chosen = np.sort(np.argsort(hashes)[:SAMPLE_CLIPS])
        rows = part.index.take(chosen).replace_schema_metadata()
        for name in _shard_columns(rows):
            rows = _with(rows, name, rows[name].cast(pa.string()))
        rows = rows.append_column("position", pa.array(self._clips + chosen))
        rows = rows.append_column("hash", pa.array(hashes[chosen]))
        if (speakers := part.side_table("speakers")) is not None:
            vectors = speakers.take(rows["speaker_row"])
            rows = rows.append_column("name", vectors["name"].cast(pa.string()))
            rows = rows.append_column("vector", vectors["vector"])
        if self._rows is not None:
            rows = pa.concat_tables([self._rows, rows], promote_options="permissive")
        self._rows = rows.take(np.sort(np.argsort(rows["hash"].to_numpy())[:SAMPLE_CLIPS]))
        self._clips += len(part.index)
        self._types, known = part.index.schema.metadata[b"types"], self._sizes | part.sizes
        used = (pc.unique(self._rows[name]).to_pylist() for name in _shard_columns(self._rows))
        self._sizes = {f"{SHARDS}/{n}": known[f"{SHARDS}/{n}"] for names in used for n in names}

    def finish(self, files: StoreFiles) -> pa.Table:
        """An index like a part's. Its speakers' table is written."""
        assert self._rows is not None
        rows, sizes = self._rows.drop_columns("hash").combine_chunks(), dict(self._sizes)
        for name in _shard_columns(rows):
            rows = _with(rows, name, rows[name].dictionary_encode())
        if "vector" in rows.column_names:
            sizes.update([files.write(rows.select(["name", "vector"]), TABLES, "speakers")])
            rows = rows.drop_columns(["name", "vector"])
            rows = _with(rows, "speaker_row", pa.array(np.arange(len(rows), dtype=np.int32)))
        listed = json.dumps(dict(sorted(sizes.items())))
        return rows.replace_schema_metadata({"files": listed, "types": self._types})


def _shard_columns(index: pa.Table) -> list[str]:
    names = index.column_names
    return [name for name in names if name.endswith(".shard") and f"{name[:-6]}.checksum" in names]


def _with(table: pa.Table, name: str, column: pa.Array | pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, column)
