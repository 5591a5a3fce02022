"""Prepare a large corpus a piece at a time, so that memory does not grow with it."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ttsdata.audio.identity import forget_hashes
from ttsdata.corpus import Corpus, Problem
from ttsdata.corpus.skipped import enforce_share
from ttsdata.errors import DataError, StoreError
from ttsdata.extract.array_spec import Job
from ttsdata.store.compaction import compact
from ttsdata.store.dealing import dealt
from ttsdata.store.drafting import PartDraft, write_findings
from ttsdata.store.files import SHARDS, TABLES, StoreFiles
from ttsdata.store.header import Header
from ttsdata.store.indexing import commit, summary_of, write_part
from ttsdata.store.leftovers import Leftovers
from ttsdata.store.options import PrepareOptions
from ttsdata.store.part import StorePart
from ttsdata.store.reclaiming import reclaim
from ttsdata.store.sample import SampleIndex
from ttsdata.store.store import Store, as_problems
from ttsdata.store.updating import update_store

PART_CLIPS = 1 << 17


def update_in_parts(
    files: StoreFiles, pieces: Iterator[Corpus], job: Job, options: PrepareOptions, speakers: Any
) -> Store:
    """`pieces` have up to PART_CLIPS clips. An interrupted run finds the parts that it finished."""
    first = list(itertools.islice(pieces, 2))
    if len(first) == 1:
        return update_store(files, first.pop(), job, options, speakers)
    if options.verify:
        forget_hashes()
    with files.writing() as may_delete, job.running():
        edition = _EditionDraft(files, job, options, may_delete=may_delete)
        pieces = itertools.chain((first.pop(0) for _ in range(2)), pieces)
        for part in dealt(pieces, PART_CLIPS):
            edition.add(PartDraft(part, job, options, speakers))
        store = edition.commit()
        if may_delete:
            reclaim(files, [store.header])
    return store


class _EditionDraft:
    def __init__(
        self, files: StoreFiles, job: Job, options: PrepareOptions, *, may_delete: bool
    ) -> None:
        self._files, self._options, self._may_delete = files, options, may_delete
        self._found = files.sizes(SHARDS) | files.sizes(TABLES)
        self._leftovers = Leftovers(files, self._found, job, options)
        self._sample, self._header = (
            SampleIndex(),
            Header(mel={}, cleaning={}, dtype="", products={}),
        )
        self._parts: list[dict[str, Any]] = []
        self._problems: list[Problem] = []
        self._needed: dict[str, int] = {}
        self._kinds: Any = None
        self._computed = 0

    def add(self, draft: PartDraft) -> None:
        if not self._parts:
            self._header = replace(draft.header, made_from=None)
        name = self._finished(draft) or self._compute(draft)
        if name is None:
            return
        part = StorePart(self._files, self._header, name)
        kinds = draft.header.kept, part.index.schema.metadata[b"types"].decode()
        if self._kinds not in (None, kinds):
            raise DataError(
                f"From clip {part.index['id'][0].as_py()!r} on, the kept columns and the arrays' "
                f"types are {kinds}, and before it they are {self._kinds}. Make them the same."
            )
        self._kinds = kinds
        self._parts.append(summary_of(part.index, name, self._files.buffer(name).size))
        self._problems += as_problems(part.side_table("problems"), skipped=True)
        self._needed |= part.sizes
        self._sample.add(part)

    def _finished(self, draft: PartDraft) -> str | None:
        """The name of an index that was made from just this piece, and is whole."""
        prefix = f"{TABLES}/part-{draft.header.made_from}-"
        for name in self._found if draft.may_be_reused else ():
            with suppress(StoreError):
                if name.startswith(prefix):
                    part = StorePart(self._files, self._header, name)
                    part.side_table("problems")
                    if part.sizes.items() <= self._found.items():
                        return name
        return None

    def _compute(self, draft: PartDraft) -> str | None:
        files, inventory = self._files, self._leftovers.inventory_for(draft.clips)
        outcome = draft.compute(files, inventory)
        self._computed += outcome.computed
        if not outcome.kept:
            if outcome.problems and not self._parts:  # more likely a wrong option than bad clips
                enforce_share(outcome.problems, kept=0, max_skipped=1)
            findings = write_findings(files, outcome)
            files.sync(list(findings))
            self._parts += [{"clips": 0, "problems": findings}] if findings else []
            self._problems += outcome.problems
            return None
        index = draft.index(files, outcome)
        if self._may_delete:
            (index,) = compact(files, [index])
        prefix = f"part-{draft.header.made_from}" if outcome.is_final else "part"
        return str(write_part(files, index, {}, prefix)["index"])

    def commit(self) -> Store:
        files, clips = self._files, sum(part["clips"] for part in self._parts)
        enforce_share(self._problems, kept=clips, max_skipped=self._options.max_skipped)
        files.check_present(self._needed)
        sample = write_part(files, self._sample.finish(files), self._needed)
        store = Store.at_snapshot(files, commit(files, self._header, self._parts, sample))
        store.computed, store.reused = self._computed, clips - self._computed
        return store
