"""Bring a store's folder up to date with a corpus."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.corpus import PROBLEM_SCHEMA, Corpus, Problem
from ttsdata.errors import PathError, StoreError
from ttsdata.executors import check_executor
from ttsdata.hashing import digest
from ttsdata.store.files import write_table
from ttsdata.store.fill import Effort, Filled, fill
from ttsdata.store.folder import SHARDS, TABLES, claim, commit, read_header, reclaim
from ttsdata.store.keys import stamps
from ttsdata.store.skipped import enforce_share
from ttsdata.store.store import PLACE_COLUMNS, Store
from ttsdata.store.tasks import Job
from ttsdata.store.vectors import SpeakerVectors

_LABELS = ["id", "text", "speaker", "language", "where"]


def build(
    corpus: Corpus,
    folder: Path,
    job: Job,
    effort: Effort,
    *,
    dtype: str = "float32",
    max_skipped: float = 1.0,
    speakers: Callable[[pa.Table], SpeakerVectors] | None = None,
) -> Store:
    """Write a new edition, unless the current one was made from just this.

    `speakers` gives the vectors for a table of the clips that were kept.
    """
    check_executor(effort.executor, effort.num_workers)
    enforce_share(corpus.problems, kept=len(corpus), max_skipped=max_skipped)
    clip_stamps = stamps(corpus.table["audio"])
    made_from = digest(
        clip_stamps,
        *corpus.table.select(_LABELS).columns,
        *corpus.problem_table.columns,
        [product.prefix for product in job.products],
        speakers is None,
    )

    def current() -> Store | None:
        with suppress(StoreError, PathError):
            if not (effort.verify or speakers) and read_header(folder)["made_from"] == made_from:
                store = Store(folder)
                enforce_share(store.problems, kept=len(store), max_skipped=max_skipped)
                return store
        return None

    # An unchanged store is opened without the lock, so it may be read-only.
    if (store := current()) is not None and not _has_old_editions(folder):
        return store
    with claim(folder):
        if (store := current()) is None:
            filled = fill(folder, job, corpus.table["audio"], clip_stamps, effort)
            problems = [*corpus.problems, *_failures(corpus, filled)]
            enforce_share(problems, kept=int(filled.kept.sum()), max_skipped=max_skipped)
            index, files = _index(corpus, clip_stamps, job, filled, folder)
            if findings := _findings(problems, index, filled):
                files.append(write_table(findings, folder / TABLES, "problems"))
            if speakers is not None:
                vectors = speakers(corpus.table.filter(filled.kept))
                index = index.append_column("speaker_row", pa.array(vectors.rows))
                files.append(write_table(vectors.to_table(), folder / TABLES, "speakers"))
            facts = {
                "clips": len(index),
                "mel": job.mel.settings,
                "cleaning": job.cleaning.settings,
                "dtype": dtype,
                "waveforms": any(product.name == "waveform" for product in job.products),
                "speaker_vectors": speakers is not None,
                "made_from": None if any(f.may_pass for f in filled.failures) else made_from,
            }
            commit(folder, index, files, facts)
            store = Store(folder)
            store.computed, store.reused = filled.computed, len(store) - filled.computed
        reclaim(folder, shards=not effort.keep_shards)
    return store


def _has_old_editions(folder: Path) -> bool:
    indexes = list((folder / TABLES).glob("index-*.arrow"))
    return len(indexes) > 1 and os.access(folder, os.W_OK)


def _failures(corpus: Corpus, filled: Filled) -> list[Problem]:
    positions = np.array([outcome.position for outcome in filled.failures], np.int64)
    rows = corpus.table.select(["id", "where"]).take(positions).to_pylist()
    return [
        Problem(row["id"], outcome.kind, row["where"], outcome.message)
        for row, outcome in zip(rows, filled.failures, strict=True)
    ]


def _index(
    corpus: Corpus, clip_stamps: pa.Array, job: Job, filled: Filled, folder: Path
) -> tuple[pa.Table, list[Path]]:
    """The index, and the shards that it points into."""
    fields = corpus.table["audio"].flatten()
    fields[1] = pa.nulls(len(corpus), pa.large_binary())  # where the audio is, never its bytes
    audio = pc.make_struct(*fields, field_names=corpus.table["audio"].type.names)
    index = corpus.table.select(_LABELS).append_column("audio", audio)
    index = index.append_column("stamp", clip_stamps).filter(filled.kept)
    first = filled.places[0]
    frames = job.mel.count_frames(first["samples"].to_numpy())
    index = index.append_column("fingerprint", first["fingerprint"])
    index = index.append_column("samples", first["samples"])
    index = index.append_column("frames", pa.array(frames, pa.int32()))
    files = []
    for product, places in zip(job.products, filled.places, strict=True):
        files += [folder / SHARDS / name for name in places["shard"].chunk(0).dictionary.tolist()]
        if product.name in PLACE_COLUMNS:
            shard, row = PLACE_COLUMNS[product.name]
            index = index.append_column(shard, places["shard"]).append_column(row, places["row"])
    return index, files


def _findings(problems: list[Problem], index: pa.Table, filled: Filled) -> pa.Table:
    noted = index.select(["id", "where"]).append_column("message", filled.places[0]["note"])
    rows = [{**asdict(problem), "skipped": True} for problem in problems] + [
        {**row, "kind": "unreadable_audio", "skipped": False}
        for row in noted.filter(pc.field("message").is_valid()).to_pylist()
    ]
    return pa.Table.from_pylist(rows, PROBLEM_SCHEMA.append(pa.field("skipped", pa.bool_())))
