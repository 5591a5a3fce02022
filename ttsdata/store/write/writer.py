"""StoreWriter: bring a store up to date with a corpus, one part at a time."""

import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ttsdata.audio.identity import forget_hashes
from ttsdata.common.progress import progress_bar, progress_step
from ttsdata.corpus import Corpus
from ttsdata.corpus.skipped import enforce_share
from ttsdata.errors import StoreError
from ttsdata.extract.array_spec import ArraySpec
from ttsdata.store.files import TABLES, StoreFiles
from ttsdata.store.header import VERSION, parse_header
from ttsdata.store.store import Store
from ttsdata.store.write.catalog import Inventory
from ttsdata.store.write.cleanup import compact, reclaim
from ttsdata.store.write.computation import Computation
from ttsdata.store.write.corpus_parts import into_parts
from ttsdata.store.write.part_draft import PartDraft
from ttsdata.store.write.snapshot import SnapshotDraft, write_findings, write_index
from ttsdata.store.write.worker import WorkOptions
from ttsdata.store.write.write_lock import write_lock


class StoreWriter(WorkOptions):
    """Computes what a store lacks, and commits it. None of its options bears on a clip's values."""

    def update(
        self,
        files: StoreFiles,
        pieces: Iterable[Corpus],
        spec: ArraySpec,
        *,
        speaker_embeddings: Any = None,
        recorded: Mapping[str, Any] | None = None,
    ) -> Store:
        """Write a new snapshot, unless the current one was made from just this, and open it.

        Memory holds one part at a time. An interrupted run finds the shards and the parts that it
        finished.

        Args:
            pieces: the corpus in its order.
            speaker_embeddings: the vectors that the store is to hold.
            recorded: options to keep in the header, for the next `prepare`.
        """
        draft_of = functools.partial(
            PartDraft, spec=spec, speaker_embeddings=speaker_embeddings, recorded=recorded
        )
        with progress_bar("Preparing", shown=self.progress):
            return self._update(files, iter(pieces), spec, draft_of)

    def _update(
        self,
        files: StoreFiles,
        pieces: Iterator[Corpus],
        spec: ArraySpec,
        draft_of: Callable[[Corpus], PartDraft],
    ) -> Store:
        if self.verify:
            forget_hashes()
        with progress_step("Reading the corpus"):
            first = list(itertools.islice(pieces, 2))
        whole = None
        if len(first) == 1:
            corpus = first.pop()
            enforce_share(corpus.problems, kept=len(corpus), max_skipped=self.max_skipped)
            whole = draft_of(corpus)
            drafts: Iterable[PartDraft] = [whole]
        else:
            taken = (first.pop(0) for _ in range(2))  # so that memory does not keep them
            drafts = map(draft_of, into_parts(itertools.chain(taken, pieces)))

        # An unchanged store is opened without the lock, so it may be read-only.
        store = self._unchanged(files, whole)
        if store is not None and not _has_old_snapshots(files):
            return store
        with spec.running(), write_lock(files) as may_delete:
            store = self._unchanged(files, whole)
            if store is None:
                snapshot = SnapshotDraft(files, has_one_part=whole is not None)
                store = self._write(snapshot, drafts, spec, may_delete=may_delete)
            if may_delete:
                reclaim(files, [store.header])
        return store

    def _unchanged(self, files: StoreFiles, whole: PartDraft | None) -> Store | None:
        """Open the snapshot that was made from just this draft of a whole corpus, if it is sound.

        It is the one that was checked here, even if another run replaces the header meanwhile.
        """
        if whole is None or not whole.may_be_reused or self.verify:
            return None
        header = parse_header(files)
        if not header or (header.version, header.made_from) != (VERSION, whole.header.made_from):
            return None
        recorded = header.recorded
        if recorded.keys() & {"reading", "obeyed"} and recorded != whole.header.recorded:
            return None
        with suppress(StoreError):
            store = Store.at_snapshot(files, header)
            store.check_sizes()
            needed = store.part(0).sizes
            if files.is_remote:
                files.check_present(needed)
            if not files.suspects() & needed.keys():
                enforce_share(store.problems, kept=len(store), max_skipped=self.max_skipped)
                return store
        return None

    def _write(
        self,
        snapshot: SnapshotDraft,
        drafts: Iterable[PartDraft],
        spec: ArraySpec,
        *,
        may_delete: bool,
    ) -> Store:
        files = snapshot.files
        inventory = Inventory(files, spec, self)
        computed = 0
        for draft in drafts:
            if snapshot.has_one_part:  # memory has room for the rows of all its shards
                stock = inventory.whole_stock(draft.clips)
            elif draft.may_be_reused and (finished := inventory.finished_part(draft.header)):
                snapshot.add(finished, draft.header)
                continue
            else:
                stock = inventory.narrow_stock(draft.clips)
            has_old_shards = any(catalog.shards for catalog in stock.catalogs.values())
            work = Computation(files, spec, draft.clips, stock, self)
            work.run()
            problems, notes = draft.findings(work)
            computed += work.count_computed()
            if not work.is_kept.any():
                snapshot.add_unusable(problems)
                continue
            index = draft.index(files, work, write_findings(files, problems, notes))
            if may_delete and has_old_shards:
                (index,) = compact(files, [index])
            header = draft.header if work.is_final else replace(draft.header, made_from=None)
            # The header says what a lone part was made from. Any other part's name does.
            made_from = None if snapshot.has_one_part else header.made_from
            synced = inventory.synced | work.synced
            snapshot.add(write_index(files, index, synced, made_from=made_from), header)
        enforce_share(snapshot.problems, kept=snapshot.clips, max_skipped=self.max_skipped)
        store = Store.at_snapshot(files, snapshot.commit())
        store.computed = computed
        store.reused = len(store) - computed
        return store


def _has_old_snapshots(files: StoreFiles) -> bool:
    if files.is_remote or files.is_in_cache or not os.access(files.root, os.W_OK):
        return False
    return len(files.sizes(TABLES, "edition-")) + len(files.sizes(TABLES, "index-")) > 1
