"""Write the indexes of a store's parts, and commit them as a new snapshot."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.common.arrays import with_column
from ttsdata.common.hashing import hash_each
from ttsdata.corpus import PROBLEM_SCHEMA, Problem
from ttsdata.corpus.skipped import enforce_share
from ttsdata.errors import DataError
from ttsdata.store.files import SHARDS, TABLES, StoreFiles
from ttsdata.store.header import Header, files_of, with_files
from ttsdata.store.part import StorePart, array_types, main_array
from ttsdata.store.store import as_problems

SAMPLE_CLIPS = 16_384
_SNAPSHOT_SCHEMA = pa.schema(
    {
        "index": pa.string(),
        **dict.fromkeys(["index_bytes", "clips", "samples", "bytes", "shards"], pa.int64()),
        "speakers": pa.list_(pa.string()),
        **dict.fromkeys(["frames", "clips_by_frames"], pa.list_(pa.int32())),
    }
)


class SnapshotDraft:
    """The parts of a snapshot so far. Nothing reads them until `commit`.

    Attributes:
        has_one_part: whether the corpus came whole. It then needs no sample.
        problems: the rows that were skipped.
        clips: how many were kept.
    """

    def __init__(self, files: StoreFiles, *, has_one_part: bool) -> None:
        self.files = files
        self.has_one_part = has_one_part
        self.problems: list[Problem] = []
        self.clips = 0
        self._header: Header | None = None
        self._types = ""
        self._summaries: list[dict[str, Any]] = []
        self._findings: dict[str, int] = {}
        self._needed: dict[str, int] = {}
        self._sample = _Sample()

    def add(self, index_name: str, header: Header) -> None:
        """Take the next part. `header` is that of a store of just this part."""
        part = StorePart(self.files, header, index_name)
        types = part.index.schema.metadata[b"types"].decode()
        if self._header is None:
            self._header = header if self.has_one_part else replace(header, made_from=None)
            self._types = types
        if header.kept != self._header.kept or types != self._types:
            raise DataError(
                f"From clip {part.index['id'][0].as_py()!r} on, the kept columns and the arrays' "
                f"types are {header.kept, types}, and before it they are "
                f"{self._header.kept, self._types}. Make them the same."
            )
        self._summaries.append(_summary_of(self.files, index_name, part.index))
        self._needed |= part.sizes
        for name, size in part.sizes.items():
            if name.startswith(f"{TABLES}/problems-"):
                self._findings[name] = size
        self.problems += as_problems(part.side_table("problems"), skipped=True)
        if not self.has_one_part:
            self._sample.add(part, first_position=self.clips)
        self.clips += len(part.index)

    def add_unusable(self, problems: Sequence[Problem]) -> None:
        """Take a part that has problems and no clips."""
        if problems and not self.clips:  # more likely a wrong option than bad clips
            enforce_share(problems, kept=0, max_skipped=1)
        findings = write_findings(self.files, problems, notes=[])
        self.files.sync(list(findings))
        self._findings |= findings
        self.problems += problems

    def commit(self) -> Header:
        """Make this the store's current snapshot."""
        assert self._header is not None
        files = self.files
        files.check_present(self._needed)  # a server that crashed may have lost what it had taken
        sample = None
        if not self.has_one_part:
            index = self._sample.finish(files, self._types, self._needed)
            sample = _summary_of(files, write_index(files, index, self._needed), index)
        header = self._write_snapshot(replace(self._header, clips=self.clips), sample)
        for name in files.suspects() & self._needed.keys():
            files.acquit(name)  # it was written again
        return header

    def _write_snapshot(self, header: Header, sample: Mapping[str, Any] | None) -> Header:
        """Write the table that names all parts, and last the header that names that table."""
        indexes = [*self._summaries, sample] if sample else self._summaries
        sizes = self._findings | {one["index"]: one["index_bytes"] for one in indexes}
        # The copy of the header serves a repair, and so need not name the table that it is in.
        spare = replace(header, snapshot=f"edition-{'0' * 32}.arrow").to_bytes()
        metadata = {"files": json.dumps(sizes), "header": spare}
        if sample:
            numbers = ("index", "clips", "samples", "bytes", "shards")
            metadata["sample"] = json.dumps({name: sample[name] for name in numbers})
        table = pa.Table.from_pylist(self._summaries, _SNAPSHOT_SCHEMA.with_metadata(metadata))
        name, _ = self.files.write(table, TABLES, "edition")
        self.files.sync([name])
        header = replace(header, snapshot=name.partition("/")[2])
        self.files.write_header(header.to_bytes())
        return header


def write_findings(
    files: StoreFiles, problems: Sequence[Problem], notes: Sequence[Problem]
) -> dict[str, int]:
    """Write a part's table of skipped rows and notes, if it has any. Returns its size by name."""
    rows = [{**asdict(problem), "skipped": True} for problem in problems]
    rows += [{**asdict(note), "skipped": False} for note in notes]
    if not rows:
        return {}
    table = pa.Table.from_pylist(rows, PROBLEM_SCHEMA.append(pa.field("skipped", pa.bool_())))
    return dict([files.write(table, TABLES, "problems")])


def write_index(
    files: StoreFiles, index: pa.Table, synced: Mapping[str, int], *, made_from: str | None = None
) -> str:
    """Make all that an index needs durable, unless it is `synced`. Write it and return its name."""
    files.sync([needed for needed in files_of(index) if needed not in synced])
    name, _ = files.write(index, TABLES, f"part-{made_from}" if made_from else "part")
    files.sync([name])
    return name


def _summary_of(files: StoreFiles, name: str, index: pa.Table) -> dict[str, Any]:
    """Return a part's row of the snapshot table: what training knows before it opens the part."""
    frames, counts = np.unique(index["frames"].to_numpy(), return_counts=True)
    main = main_array(array_types(index))
    return {
        "index": name,
        "index_bytes": files.buffer(name).size,
        "clips": len(index),
        "samples": pc.sum(index["samples"]).as_py(),
        "bytes": sum(files_of(index).values()),
        "shards": len(index[f"{main}.shard"].chunk(0).dictionary),
        "speakers": index["speaker"].unique().to_pylist(),
        "frames": frames,
        "clips_by_frames": counts,
    }


class _Sample:
    """The clips whose ids hash lowest, in an index of their own that also has their `position`.

    They are spread over the whole corpus, so validation and the checks before training can use them
    without opening any part.
    """

    def __init__(self) -> None:
        self._rows: pa.Table | None = None

    def add(self, part: StorePart, *, first_position: int) -> None:
        hashes = hash_each(part.index["id"])
        chosen = np.sort(np.argsort(hashes)[:SAMPLE_CLIPS])
        rows = part.index.take(chosen).replace_schema_metadata()
        for array in array_types(part.index):
            rows = with_column(rows, f"{array}.shard", rows[f"{array}.shard"].cast(pa.string()))
        rows = rows.append_column("position", pa.array(first_position + chosen))
        rows = rows.append_column("hash", pa.array(hashes[chosen]))
        speakers = part.side_table("speakers")
        if speakers is not None:
            vectors = speakers.take(rows["speaker_row"])
            rows = rows.append_column("name", vectors["name"].cast(pa.string()))
            rows = rows.append_column("vector", vectors["vector"])
        if self._rows is not None:
            rows = pa.concat_tables([self._rows, rows], promote_options="permissive")
        self._rows = rows.take(np.sort(np.argsort(rows["hash"].to_numpy())[:SAMPLE_CLIPS]))

    def finish(self, files: StoreFiles, types: str, shard_sizes: Mapping[str, int]) -> pa.Table:
        """Write the speakers' table, and return an index like a part's, with these `types`."""
        assert self._rows is not None
        rows = self._rows.drop_columns("hash").combine_chunks()
        sizes = {}
        for array in json.loads(types):
            shards = rows[f"{array}.shard"]
            for name in shards.unique().to_pylist():
                sizes[f"{SHARDS}/{name}"] = shard_sizes[f"{SHARDS}/{name}"]
            rows = with_column(rows, f"{array}.shard", shards.dictionary_encode())
        if "vector" in rows.column_names:
            sizes.update([files.write(rows.select(["name", "vector"]), TABLES, "speakers")])
            rows = rows.drop_columns(["name", "vector"])
            rows = with_column(rows, "speaker_row", pa.array(np.arange(len(rows), dtype=np.int32)))
        return with_files(rows.replace_schema_metadata({"files": "", "types": types}), sizes)
