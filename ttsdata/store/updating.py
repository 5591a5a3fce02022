"""Bring a store up to date with a corpus."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from ttsdata.audio.declared import duration_faults
from ttsdata.audio.identity import forget_hashes, stamps
from ttsdata.corpus import Corpus, Problem
from ttsdata.errors import DataError, StoreError, UsageError
from ttsdata.extract.basic import subclass_key
from ttsdata.frontend import TextFrontend
from ttsdata.hashing import digest
from ttsdata.store.compaction import compact
from ttsdata.store.computing import Computation
from ttsdata.store.files import TABLES, StoreFiles
from ttsdata.store.header import VERSION, Header, files_of, parse_header
from ttsdata.store.indexing import (
    LABELS,
    commit,
    findings_table,
    make_index,
    with_files,
    write_part,
)
from ttsdata.store.inventory import Inventory
from ttsdata.store.job import LENGTH, SPEAKER, Job
from ttsdata.store.options import PrepareOptions
from ttsdata.store.part import KEPT
from ttsdata.store.reclaiming import reclaim
from ttsdata.store.skipped import describe, enforce_share
from ttsdata.store.speakers import speaker_vectors
from ttsdata.store.store import Store
from ttsdata.urls import without_secrets


def update_store(
    files: StoreFiles, corpus: Corpus, job: Job, options: PrepareOptions, speakers: Any = None
) -> Store:
    """Write a new edition, unless the current one was made from just this, and open it.

    `speakers` is a `speaker_embeddings=` whose vectors the store is to hold.
    """
    enforce_share(corpus.problems, kept=len(corpus), max_skipped=options.max_skipped)
    kept = list(corpus.kept_columns)
    if taken := [name for name in kept if name in job.products]:
        raise UsageError(f"{taken[0]!r} names a kept column and something computed. Rename one.")
    if options.verify:
        forget_hashes()
    clips = corpus.table.rename_columns({name: KEPT + name for name in kept})
    clips = clips.append_column("stamp", stamps(clips["audio"]))
    header = _header_for(corpus, clips, job, has_speakers=speakers is not None)
    # Nothing short of computing tells whether a user's code, or their vectors, have changed.
    is_known = all(product.is_trusted for product in job.products.values())
    may_skip = is_known and speakers is None and not options.verify

    # An unchanged store is opened without the lock, so it may be read-only.
    store = _current(files, header, options) if may_skip else None
    if store is not None and not _has_old_editions(files):
        return store
    with files.writing() as may_delete, job.running():
        store = _current(files, header, options) if may_skip else None
        if store is None:
            inventory = Inventory(files, verify=options.verify)
            work = Computation(files, job, clips, inventory)
            work.run(options)
            index, is_final = _finish(files, corpus, clips, job, work, options, speakers)
            if may_delete:
                (index,) = compact(files, [index])
            part = write_part(files, index, inventory.sizes)
            header = header if is_final else replace(header, made_from=None)
            store = Store._of(files, commit(files, header, [part]))
            counted = ["features"] if "features" in job.products else list(job.products)
            computed = np.any([work.computed[name] for name in counted], axis=0) & work.is_kept
            store.computed, store.reused = int(computed.sum()), len(store) - int(computed.sum())
            for name in files.suspects() & store._part(0).sizes.keys():
                files.acquit(name)  # it was written again
        if may_delete:
            reclaim(files, [store._header])
    return store


def _header_for(corpus: Corpus, clips: pa.Table, job: Job, *, has_speakers: bool) -> Header:
    products = {name: product.stored for name, product in job.products.items()}
    kept = list(corpus.kept_columns)
    made_from = digest(
        *clips.select(["stamp", "duration", *LABELS, *(KEPT + name for name in kept)]).columns,
        *corpus.problem_table.columns,
        {name: vars(product) for name, product in products.items()},
        [kept, has_speakers, job.frontend and job.language],
    )
    return Header(
        mel=job.mel.settings,
        mel_subclass=subclass_key(job.mel) if "features" in products else None,
        cleaning=job.cleaning.settings,
        dtype=job.dtype,
        products=products,
        kept=kept,
        tokenizer=_described(job.frontend) if job.frontend else None,
        speaker_vectors=has_speakers,
        made_from=made_from,
        origin=corpus.origin and without_secrets(corpus.origin.partition(" read with ")[0]),
    )


def _described(frontend: TextFrontend) -> str:
    return f"{type(frontend.tokenizer).__name__} of {len(frontend.tokenizer)} ids"


def _current(files: StoreFiles, wanted: Header, options: PrepareOptions) -> Store | None:
    """The edition that was checked here, even if another run replaces the header meanwhile."""
    header = parse_header(files)
    if header is None or (header.version, header.made_from) != (VERSION, wanted.made_from):
        return None
    with suppress(StoreError):
        store = Store._of(files, header)
        store._check()
        if not any(files.suspects() & part.sizes.keys() for part in store._all_parts()):
            enforce_share(store.problems, kept=len(store), max_skipped=options.max_skipped)
            return store
    return None


def _has_old_editions(files: StoreFiles) -> bool:
    if files.is_remote or files.home != files.root or not os.access(files.root, os.W_OK):
        return False
    return len(files.sizes(TABLES, "edition-")) + len(files.sizes(TABLES, "index-")) > 1


def _finish(
    files: StoreFiles,
    corpus: Corpus,
    clips: pa.Table,
    job: Job,
    work: Computation,
    options: PrepareOptions,
    speakers: Any,
) -> tuple[pa.Table, bool]:
    """The index with its side tables, and whether another run would come to the same."""
    problems, notes = _findings(clips, work)
    if failed := [problem for problem in problems if problem.kind == "speaker_vector"]:
        raise DataError(
            f"The speaker encoder gave no vector for {len(failed)} clip(s), first "
            f"{describe(failed[0])}. Mend them, or leave them out with exclude_ids."
        )
    problems = [*corpus.problems, *problems]
    enforce_share(problems, kept=int(work.is_kept.sum()), max_skipped=options.max_skipped)
    index = make_index(clips, corpus.kept_columns, job, work)
    sizes = files_of(index)
    if problems or notes:
        sizes.update([files.write(findings_table(problems, notes), TABLES, "problems")])
    if speakers is not None:
        positions = np.flatnonzero(work.is_kept)
        vectors = speaker_vectors(speakers, index, lambda: work.read(SPEAKER, positions))
        index = index.append_column("speaker_row", pa.array(vectors.rows))
        sizes.update([files.write(vectors.to_table(), TABLES, "speakers")])
    return with_files(index, sizes), not any(f.is_transient for f in work.failures.values())


def _findings(clips: pa.Table, work: Computation) -> tuple[list[Problem], list[Problem]]:
    """The problems and the notes. A clip that is shorter than declared is taken out of `work`."""
    skipped = {at: (failure.kind, failure.message) for at, failure in work.failures.items()}
    positions, (lengths, _) = np.flatnonzero(work.is_kept), work.places(LENGTH)
    noted = np.flatnonzero(lengths["note"].is_valid())
    messages = lengths["note"].take(noted).to_pylist()
    notes = {
        at: ("unreadable_audio", note) for at, note in zip(positions[noted], messages, strict=True)
    }
    declared = clips["duration"].to_numpy()[positions]
    for fault in duration_faults(declared, lengths["seconds"].to_numpy()):
        at = int(positions[fault.row])
        (skipped if fault.is_loss else notes).setdefault(at, ("wrong_duration", fault.message))
        work.is_kept[at] = not fault.is_loss

    def listed(found: dict[Any, tuple[str, str]]) -> list[Problem]:
        rows = clips.select(["id", "where"]).take(np.array(sorted(found), np.int64)).to_pylist()
        pairs = zip(rows, sorted(found.items()), strict=True)
        return [Problem(row["id"], kind, row["where"], text) for row, (_, (kind, text)) in pairs]

    return listed(skipped), listed({at: note for at, note in notes.items() if at not in skipped})
