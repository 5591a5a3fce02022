"""Bring a store of one part up to date with a corpus."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ttsdata.audio.identity import forget_hashes
from ttsdata.corpus import Corpus
from ttsdata.corpus.skipped import enforce_share
from ttsdata.errors import StoreError
from ttsdata.extract.array_spec import Job
from ttsdata.store.compaction import compact
from ttsdata.store.drafting import PartDraft
from ttsdata.store.files import TABLES, StoreFiles
from ttsdata.store.header import VERSION, Header, files_of, parse_header
from ttsdata.store.indexing import commit, write_part
from ttsdata.store.inventory import Inventory
from ttsdata.store.options import PrepareOptions
from ttsdata.store.reclaiming import reclaim
from ttsdata.store.store import Store


def update_store(
    files: StoreFiles, corpus: Corpus, job: Job, options: PrepareOptions, speakers: Any = None
) -> Store:
    """Write a new edition, unless the current one was made from just this, and open it."""
    enforce_share(corpus.problems, kept=len(corpus), max_skipped=options.max_skipped)
    if options.verify:
        forget_hashes()
    draft = PartDraft(corpus, job, options, speakers)

    # An unchanged store is opened without the lock, so it may be read-only.
    store = _current(files, draft.header, options) if draft.may_be_reused else None
    if store is not None and not _has_old_editions(files):
        return store
    with files.writing() as may_delete, job.running():
        store = _current(files, draft.header, options) if draft.may_be_reused else None
        if store is None:
            inventory = Inventory.whole(files, verify=options.verify)
            outcome = draft.compute(files, inventory)
            enforce_share(outcome.problems, kept=outcome.kept, max_skipped=options.max_skipped)
            index = draft.index(files, outcome)
            if may_delete:
                (index,) = compact(files, [index])
            part = write_part(files, index, inventory.sizes)
            if files.is_remote:  # a server that crashed may have lost what it had taken
                files.check_present(files_of(index))
            header = draft.header if outcome.is_final else replace(draft.header, made_from=None)
            store = Store.at_snapshot(files, commit(files, header, [part]))
            store.computed, store.reused = outcome.computed, len(store) - outcome.computed
            for name in files.suspects() & files_of(index).keys():
                files.acquit(name)  # it was written again
        if may_delete:
            reclaim(files, [store.header])
    return store


def _current(files: StoreFiles, wanted: Header, options: PrepareOptions) -> Store | None:
    """The edition that was checked here, even if another run replaces the header meanwhile."""
    header = parse_header(files)
    if header is None or (header.version, header.made_from) != (VERSION, wanted.made_from):
        return None
    if "reading" in (header.recorded or {}) and header.recorded != wanted.recorded:
        return None
    with suppress(StoreError):
        store = Store.at_snapshot(files, header)
        store.check_sizes()
        if files.is_remote:
            files.check_present(store.part(0).sizes)
        if not any(files.suspects() & part.sizes.keys() for part in store.parts()):
            enforce_share(store.problems, kept=len(store), max_skipped=options.max_skipped)
            return store
    return None


def _has_old_editions(files: StoreFiles) -> bool:
    if files.is_remote or files.is_in_cache or not os.access(files.root, os.W_OK):
        return False
    return len(files.sizes(TABLES, "edition-")) + len(files.sizes(TABLES, "index-")) > 1
