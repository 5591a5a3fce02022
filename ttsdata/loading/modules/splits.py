"""A data module's sources, opened once, as training, validation and test clips."""

import os
import warnings
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

from ttsdata.corpus import Corpus, Problem, as_corpus, read_corpus
from ttsdata.errors import DataError, TTSDataWarning, UsageError
from ttsdata.loading.cache import cache_root
from ttsdata.loading.dataset import TTSDataset, sort_speakers
from ttsdata.loading.modules.holdout import check_val_size, held_out, warn_of_leaks
from ttsdata.loading.modules.usable import Part
from ttsdata.store.skipped import enforce_share, report
from ttsdata.store.store import is_stored

Sift = Callable[[TTSDataset], tuple[Part, list[Problem]]]

_CONDITIONS = ("min_duration", "max_duration", "speakers", "languages", "exclude_ids")


class Splits:
    """`sources` has "train" first. `subsets` and `select` are for that one alone."""

    def __init__(
        self,
        sources: Mapping[str, Any],
        *,
        val_size: float,
        read_options: Mapping[str, Any],
        subsets: Any,
        select: Mapping[str, Any] | None,
        dataset_options: Mapping[str, Any],
        cache_dir: str | os.PathLike[str] | None,
    ) -> None:
        check_val_size(val_size)
        self._sources = {k: v for k, v in sources.items() if k == "train" or v is not None}
        self._val_size = 0 if "validation" in self._sources else val_size
        self._read = {name: value for name, value in read_options.items() if value is not None}
        self._subsets, self._select = subsets, dict(select or {})
        self._options, self._cache_dir = dict(dataset_options), cache_dir
        self._whole: dict[str, Part] = {}
        self._by_ranks: dict[int, dict[str, Part]] = {}
        self.problems: list[Problem] = []
        if unknown := sorted(self._select.keys() - set(_CONDITIONS)):
            raise UsageError(f"select= has {unknown[0]!r}, and takes {', '.join(_CONDITIONS)}.")
        for name in ("min_duration", "max_duration"):
            if not isinstance(seconds := self._select.get(name) or 0, int | float):
                raise UsageError(f"select= takes seconds for {name}, not {seconds!r}.")
        given = [*self._read, *(["subsets"] if subsets else [])]
        if given and _is_read(sources["train"]):
            raise UsageError(f"{given[0]}= is for a corpus that is yet to be read: give a path.")
        if select and is_stored(sources["train"]):
            raise UsageError("select= is for a corpus. Select before you prepare the store.")

    def parts(self, sift: Sift, *, ranks: int, quiet: bool) -> dict[str, Part]:
        """Every rank comes to the same result, so one speaks and the rest are `quiet`."""
        if ranks not in self._by_ranks:
            silence = warnings.catch_warnings(action="ignore", category=TTSDataWarning)
            with silence if quiet else nullcontext():
                self._whole = self._whole or self._open(sift)
                self._by_ranks[ranks] = self._split(ranks)
        return self._by_ranks[ranks]

    def _open(self, sift: Sift) -> dict[str, Part]:
        root, options, parts, problems = cache_root(self._cache_dir), dict(self._options), {}, []
        for name, source in self._sources.items():
            # Selections from one corpus would otherwise take turns in one cached store.
            cache = root if name == "train" else root / name
            dataset = TTSDataset(self._corpus(name, source), cache_dir=cache, **options)
            options.update(mel=dataset.mel, cleaning=dataset.store.cleaning)
            parts[name], unfit = sift(dataset)
            kept, skipped = len(parts[name].dataset), [*dataset.problems, *unfit]
            # What a store lacks was accepted when it was prepared.
            counted = unfit if is_stored(source) else skipped
            enforce_share(counted, kept=kept, max_skipped=options["max_skipped"])
            report(unfit, [], kept=kept)
            problems += skipped
        datasets = {name: part.dataset for name, part in parts.items()}
        if len({dataset.vectors is None for dataset in datasets.values()}) > 1:
            lacking = next(name for name, dataset in datasets.items() if dataset.vectors is None)
            raise DataError(
                f"The {lacking} clips have no speaker vectors, and the others have. "
                f"Pass speaker_embeddings= for all of them."
            )
        speakers = sort_speakers(name for d in datasets.values() for name in d.speakers)
        for dataset in datasets.values():
            dataset.number_speakers(speakers)
        self.problems = problems
        return parts

    def _corpus(self, name: str, source: Any) -> Any:
        is_train = name == "train"
        options = (
            {**self._read, "subsets": self._subsets} if is_train and self._subsets else self._read
        )
        vectors = {"speaker_embedding", "speaker_embeddings"} & set(
            getattr(source, "column_names", ())
        )
        if vectors and self._options["speaker_embeddings"] is None:
            message = (
                f"The column {vectors.pop()!r} is not read. Pass speaker_embeddings= a mapping."
            )
            warnings.warn(message, TTSDataWarning, stacklevel=2)
        if options and not _is_read(source):
            source = read_corpus(source, **options)
        return as_corpus(source).select(**self._select) if is_train and self._select else source

    def _split(self, ranks: int) -> dict[str, Part]:
        parts = dict(self._whole)
        if self._val_size:
            whole = parts["train"]
            chosen = held_out(whole.dataset.column("id"), self._val_size, ranks=ranks)
            parts.update(train=whole.where(~chosen), validation=whole.where(chosen))
        for name, part in parts.items():
            if name != "train":
                warn_of_leaks(parts["train"].dataset, part.dataset, name)
        return parts


def _is_read(source: Any) -> bool:
    return isinstance(source, Corpus) or is_stored(source)
