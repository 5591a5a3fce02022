"""From what was computed to a part's index, and from indexes to a new edition."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from ttsdata.corpus import PROBLEM_SCHEMA, Problem
from ttsdata.errors import SECRETS, DataError
from ttsdata.extract.array_spec import LENGTH, Job
from ttsdata.store.catalog import usual_type
from ttsdata.store.computing import Computation
from ttsdata.store.files import TABLES, StoreFiles
from ttsdata.store.header import Header, files_of
from ttsdata.store.part import KEPT, array_types, main_product, with_places
from ttsdata.store.shards import ArrayType, ShardSummary

LABELS = ["id", "text", "speaker", "language", "where"]
_EDITION_SCHEMA = pa.schema(
    {
        "index": pa.string(),
        **dict.fromkeys(["index_bytes", "clips", "samples", "bytes", "shards"], pa.int64()),
        "speakers": pa.list_(pa.string()),
        **dict.fromkeys(["frames", "clips_by_frames"], pa.list_(pa.int32())),
    }
)


def make_index(clips: pa.Table, kept: Sequence[str], job: Job, work: Computation) -> pa.Table:
    """A row for each clip that was kept, in the corpus's order."""
    fields = clips["audio"].flatten()
    fields[1] = pa.nulls(len(clips), pa.large_binary())  # where the audio is, never its bytes
    fields[0] = pc.replace_substring_regex(fields[0], SECRETS, r"\1\2")
    columns = {name: clips[name] for name in [*LABELS, "stamp"]}
    columns["audio"] = pc.make_struct(*fields, field_names=clips["audio"].type.names)
    columns |= {KEPT + name: clips[KEPT + name] for name in kept}
    if _has_slices_in_memory(clips["audio"]):  # no path tells which are of one recording
        cells = pc.struct_field(clips["audio"], "data")
        hashes = [xxhash.xxh3_64_intdigest(c.as_buffer()) if c.is_valid else 0 for c in cells]
        columns["data.checksum"] = pa.array(hashes, pa.uint64())
    if work.texts is not None:
        columns |= {name: work.texts[name] for name in ("spoken", "ids_hash")}
    index = pa.table(columns).filter(work.is_kept).append_column("fingerprint", work.fingerprints)
    sizes: dict[str, int] = {}
    types = {}
    for name in job.products:
        places, shards = work.places(name)
        if name == LENGTH:
            frames = job.mel.count_frames(places["samples"].to_numpy())
            index = index.append_column("samples", places["samples"])
            index = index.append_column("frames", pa.array(frames, pa.int32()))
        index = with_places(index, name, places)
        types[name] = _one_type(name, index["id"], places, shards)
        sizes |= {shard.name: shard.size for shard in shards}
    return index.replace_schema_metadata({"files": json.dumps(sizes), "types": json.dumps(types)})


def _has_slices_in_memory(audio: pa.ChunkedArray) -> bool:
    is_given = {n: pc.struct_field(audio, n).is_valid() for n in ("data", "start", "duration")}
    is_slice = pc.or_(is_given["start"], is_given["duration"])
    return bool(pc.any(pc.and_(is_given["data"], is_slice)).as_py())


def _one_type(
    name: str, ids: pa.ChunkedArray, places: pa.Table, shards: list[ShardSummary]
) -> ArrayType:
    numbers = places["shard"].chunk(0).indices.to_numpy()
    usual = usual_type(places, shards)
    if any(shard.array_type != usual for shard in shards):
        is_odd = np.array([shard.array_type != usual for shard in shards])[numbers]
        odd, other = int(is_odd.argmax()), int(is_odd.argmin())
        kind = shards[numbers[odd]].array_type
        subject = "The speaker encoder" if name.startswith(":") else f"The extractor {name!r}"
        raise DataError(
            f"{subject} gave clip {ids[odd].as_py()!r} {kind.dtype} of shape {list(kind.shape)}, "
            f"and clip {ids[other].as_py()!r} {usual.dtype} of shape {list(usual.shape)}, not "
            f"counting the axis. Only the first dimension may differ between clips."
        )
    return usual


def findings_table(problems: Sequence[Problem], notes: Sequence[Problem]) -> pa.Table:
    rows = [{**asdict(problem), "skipped": True} for problem in problems]
    rows += [{**asdict(note), "skipped": False} for note in notes]
    return pa.Table.from_pylist(rows, PROBLEM_SCHEMA.append(pa.field("skipped", pa.bool_())))


def with_files(index: pa.Table, sizes: Mapping[str, int]) -> pa.Table:
    """The index, saying that it needs just these files."""
    listed = json.dumps(dict(sorted(sizes.items())))
    return index.replace_schema_metadata({**index.schema.metadata, b"files": listed})


def write_part(
    files: StoreFiles, index: pa.Table, already_synced: Mapping[str, int], prefix: str = "part"
) -> dict[str, Any]:
    """Make all that an index needs durable, write it, and return its row of the edition table."""
    files.sync([needed for needed in files_of(index) if needed not in already_synced])
    name, size = files.write(index, TABLES, prefix)
    files.sync([name])
    return summary_of(index, name, size)


def summary_of(index: pa.Table, name: str, size: int) -> dict[str, Any]:
    """What training has to know of a part before it opens it."""
    sizes = files_of(index)
    frames, counts = np.unique(index["frames"].to_numpy(), return_counts=True)
    product = main_product(array_types(index))
    return {
        "index": name,
        "index_bytes": size,
        "clips": len(index),
        "samples": pc.sum(index["samples"]).as_py(),
        "bytes": sum(sizes.values()),
        "shards": len(index[f"{product}.shard"].chunk(0).dictionary),
        "speakers": index["speaker"].unique().to_pylist(),
        "frames": frames,
        "clips_by_frames": counts,
        "problems": {n: own for n, own in sizes.items() if n.startswith(f"{TABLES}/problems-")},
    }


def commit(
    files: StoreFiles,
    header: Header,
    parts: Sequence[Mapping[str, Any]],
    sample: Mapping[str, Any] | None = None,
) -> Header:
    """Make these parts the current edition. The header is written last.

    A part without clips has only its `problems`.
    """
    indexed = [part for part in parts if part["clips"]]
    sizes = {name: size for part in parts for name, size in part["problems"].items()}
    sizes |= {one["index"]: one["index_bytes"] for one in [*indexed, *filter(None, [sample])]}
    header = replace(header, clips=sum(part["clips"] for part in parts))
    # The copy of the header serves a repair, and so need not name the table that it is in.
    spare = replace(header, edition=f"edition-{'0' * 32}.arrow").to_bytes()
    metadata = {"files": json.dumps(sizes), "header": spare}
    if sample is not None:
        numbers = ("index", "clips", "samples", "bytes", "shards")
        metadata["sample"] = json.dumps({name: sample[name] for name in numbers})
    table = pa.Table.from_pylist(indexed, _EDITION_SCHEMA.with_metadata(metadata))
    name, _ = files.write(table, TABLES, "edition")
    files.sync([name])
    header = replace(header, edition=name.partition("/")[2])
    files.write_header(header.to_bytes())
    return header
