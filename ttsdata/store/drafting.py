"""From a corpus, or a piece of a large one, to a part's index."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from ttsdata.audio.declared import duration_faults
from ttsdata.audio.identity import stamps
from ttsdata.common.hashing import digest
from ttsdata.corpus import Corpus, Problem
from ttsdata.corpus.skipped import describe
from ttsdata.errors import DataError, UsageError, without_secrets
from ttsdata.extract.array_spec import LENGTH, SPEAKER, Job
from ttsdata.extract.basic import subclass_key
from ttsdata.extract.speakers import speaker_vectors
from ttsdata.frontend import TextFrontend
from ttsdata.store.computing import Computation
from ttsdata.store.files import TABLES, StoreFiles
from ttsdata.store.header import RECORD_MARK, Header, files_of
from ttsdata.store.indexing import LABELS, findings_table, make_index, with_files
from ttsdata.store.inventory import Inventory
from ttsdata.store.options import PrepareOptions
from ttsdata.store.part import KEPT


@dataclass(frozen=True)
class Outcome:
    """`is_final` says that another run would come to the same."""

    kept: int
    computed: int
    problems: list[Problem]
    notes: list[Problem]
    is_final: bool


class PartDraft:
    """`speakers` is a `speaker_embeddings=` whose vectors the store is to hold.

    Attributes:
        clips: the corpus's columns, and each clip's `stamp`.
        header: of a store of just these clips.
        may_be_reused: whether an index with the same `made_from` is sure to be right.
    """

    def __init__(self, corpus: Corpus, job: Job, options: PrepareOptions, speakers: Any) -> None:
        self._corpus, self._job, self._options, self._speakers = corpus, job, options, speakers
        if taken := [name for name in corpus.kept_columns if name in job.products]:
            raise UsageError(
                f"{taken[0]!r} names a kept column and something computed. Rename one."
            )
        clips = corpus.table.rename_columns({name: KEPT + name for name in corpus.kept_columns})
        self.clips = clips.append_column("stamp", stamps(clips["audio"]))
        self.header = _header_for(corpus, self.clips, job, has_speakers=speakers is not None)
        if options.recorded is not None:
            origin = f"{self.header.origin}{RECORD_MARK}{json.dumps(options.recorded)}"
            self.header = replace(self.header, origin=origin)
        # Nothing short of computing tells whether a user's code, or their vectors, have changed.
        is_known = all(product.is_trusted for product in job.products.values())
        self.may_be_reused = is_known and speakers is None and not options.verify

    def compute(self, files: StoreFiles, inventory: Inventory) -> Outcome:
        work = self._work = Computation(files, self._job, self.clips, inventory)
        work.run(self._options)
        problems, notes = _findings(self.clips, work)
        if failed := [problem for problem in problems if problem.kind == "speaker_vector"]:
            raise DataError(
                f"The speaker encoder gave no vector for {len(failed)} clip(s), first "
                f"{describe(failed[0])}. Mend them, or leave them out with exclude_ids."
            )
        counted = ["features"] if "features" in work.computed else list(work.computed)
        computed = np.any([work.computed[name] for name in counted], axis=0) & work.is_kept
        return Outcome(
            kept=int(work.is_kept.sum()),
            computed=int(computed.sum()),
            problems=[*self._corpus.problems, *problems],
            notes=notes,
            is_final=not any(failure.is_transient for failure in work.failures.values()),
        )

    def index(self, files: StoreFiles, outcome: Outcome) -> pa.Table:
        """After `compute`. Its side tables are written."""
        work = self._work
        index = make_index(self.clips, self._corpus.kept_columns, self._job, work)
        sizes = files_of(index) | write_findings(files, outcome)
        if self._speakers is not None:
            positions = np.flatnonzero(work.is_kept)
            vectors = speaker_vectors(self._speakers, index, lambda: work.read(SPEAKER, positions))
            index = index.append_column("speaker_row", pa.array(vectors.rows))
            sizes.update([files.write(vectors.to_table(), TABLES, "speakers")])
        return with_files(index, sizes)


def write_findings(files: StoreFiles, outcome: Outcome) -> dict[str, int]:
    if not (outcome.problems or outcome.notes):
        return {}
    return dict([files.write(findings_table(outcome.problems, outcome.notes), TABLES, "problems")])


def _header_for(corpus: Corpus, clips: pa.Table, job: Job, *, has_speakers: bool) -> Header:
    products = {name: product.stored for name, product in job.products.items()}
    kept = list(corpus.kept_columns)
    made_from = digest(
        *clips.select(["stamp", "duration", *LABELS, *(KEPT + name for name in kept)]).columns,
        *corpus.problem_table.columns,
        {name: vars(product) for name, product in products.items()},
        [kept, has_speakers, job.frontend and job.language],
        *([job.frontend.fingerprint] if job.frontend else []),  # which follows the rules
    )
    return Header(
        mel=job.mel.settings,
        mel_subclass=subclass_key(job.mel) if "features" in products else None,
        cleaning=job.cleaning.settings,
        dtype=job.dtype,
        products=products,
        kept=kept,
        tokenizer=described(job.frontend) if job.frontend else None,
        speaker_vectors=has_speakers,
        made_from=made_from,
        origin=corpus.origin and without_secrets(corpus.origin.partition(" read with ")[0]),
    )


def described(frontend: TextFrontend) -> str:
    """Return the header's words for a tokenizer."""
    return f"{type(frontend.tokenizer).__name__} of {len(frontend.tokenizer)} ids"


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
