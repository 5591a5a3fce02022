"""What a second `prepare` takes over from the store that is there."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.common.arrays import Mask, with_column
from ttsdata.common.hashing import hash_each
from ttsdata.corpus import Corpus
from ttsdata.corpus.rows.kept import kept_names
from ttsdata.corpus.transcripts import MAY_HAVE_MARKUP
from ttsdata.errors import (
    StoreError,
    TTSDataError,
    UsageError,
    warn,
    without_secrets,
)
from ttsdata.extract.array_spec import ArraySpec
from ttsdata.extract.texts import texts_of
from ttsdata.frontend import TextFrontend
from ttsdata.store.files import HEADER, TABLES, StoreFiles
from ttsdata.store.header import Header
from ttsdata.store.write.corpus_parts import Source
from ttsdata.store.write.part_draft import describe_tokenizer

_RESET = "With reset=True (--reset), it gets just the corpus and the options that you give."
Hashes = NDArray[np.uint64]
_NAMED_TOKENIZERS = ("speecht5", "byte", "phonemes", "ipa")
_COMPARED_TEXTS = 4096
_COMPARED_FILES = 100


class PreviousStore:
    """The store that `prepare` finds at its output. It may be damaged."""

    def __init__(self, files: StoreFiles, header: Header, *, is_repair: bool) -> None:
        self._files = files
        self._header = header
        self._is_repair = is_repair
        self._recorded = header.recorded

    def is_replaced_by(self, source: Source, spec: ArraySpec) -> bool:
        """Whether the source is records in memory, which are a new corpus each time."""
        if self._is_repair or not source.is_read or source.data.origin is not None:
            return False
        given = [*source.data.kept_columns, *(spec.extract or {})]
        lost = [name for name in [*self._header.kept, *self._header.extracted] if name not in given]
        if self._header.speaker_vectors and spec.speaker_embeddings is None:
            lost.append("the speaker vectors")
        if lost:
            warn(f"These records replace {self._files.location}, without {', '.join(lost)}.")
        return bool(lost)

    @property
    def target(self) -> str | None:
        return self._recorded.get("target")

    def settings(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the settings of the audio, with the store's own for those that are left out."""
        header = self._header
        if header.mel_subclass and "mel" not in given:
            raise self._lacking("features from a subclass of LogMel", "mel= or target=")
        own = {
            "mel": LogMel(**header.mel),
            "cleaning": Cleaning(**header.cleaning),
            "dtype": header.dtype,
            "waveforms": "waveform" in header.arrays,
        }
        if self._is_repair:  # any other run is the way to add them
            own["features"] = "features" in header.arrays
        return own | dict(given)

    def check_code_is_given(self, spec: ArraySpec) -> None:
        """Refuse to drop what only the caller's code or files can make."""
        if self._header.speaker_vectors and spec.speaker_embeddings is None:
            option = "speaker_embeddings= (--speaker-embeddings or --xvectors)"
            raise self._lacking("speaker vectors", option)
        absent = [name for name in self._header.extracted if name not in (spec.extract or {})]
        if absent and (spec.extract is None or self._is_repair):
            raise self._lacking(f"the extras {', '.join(absent)}", "extract= (--extract)")

    def _lacking(self, what: str, option: str) -> UsageError:
        return UsageError(
            f"The store at {self._files.location} has {what}. To keep that, give {option} as when "
            f"it was made. {_RESET}"
        )

    def completed(self, source: Source) -> Source:
        """Return the source with the store's own reading and selection, where it has none."""
        reading = dict(self._recorded.get("reading", {}))
        if reading.get("decisions") is False:  # which holds for one run
            del reading["decisions"]
        if self._header.kept:
            reading.setdefault("keep", self._header.kept)
        if source.is_read:
            own = source.data.kept_columns
            absent = [name for name in self._header.kept if name not in own]
            reading = {"keep": [*own, *absent]} if absent else {}
        if self._is_repair and (asked := kept_names(source.reading.get("keep"))):
            keep = list(dict.fromkeys([*self._header.kept, *asked]))  # a repair drops none
            source = replace(source, reading={**source.reading, "keep": keep})
        select = self._recorded.get("select", {})
        taken = (reading.keys() - source.reading.keys()) | (select.keys() - source.select.keys())
        if taken and not self._is_repair:
            names = ", ".join(sorted(taken))
            warn(
                f"The store at {self._files.location} keeps the options that it was made with "
                f"({names}). {_RESET}"
            )
        if self._recorded.get("was_read") and not (source.is_read or self._is_repair):
            warn(
                f"The store at {self._files.location} was made from a Corpus, and now gets all "
                f"that this source holds. Give that Corpus, or verify=True, to keep its clips."
            )
        return replace(
            source, reading={**reading, **source.reading}, select={**select, **source.select}
        )

    def must_check(self, source: Source) -> bool:
        """Whether only the store's clips can tell how its corpus was read and selected.

        Outside a repair, a Corpus in either call is the caller's own choice of clips.
        """
        if "reading" in self._recorded:
            return False
        return self._is_repair or not (source.is_read or self._recorded.get("was_read"))

    def with_language(self, source: Source) -> Source:
        """Return the source with the language of all the store's clips, if they share one."""
        if source.is_read:
            return source
        tags = {tag for index in self._indexes() for tag in index["language"].unique().to_pylist()}
        if len(tags) != 1 or None in tags:
            return source
        return replace(source, reading={"language": tags.pop(), **source.reading})

    def pieces_of(self, source: Source) -> Iterator[Corpus]:
        """Yield the source's pieces. A repair is refused if they have none of the store's clips."""
        ids = _hashes_of(self._indexes())[0] if self._is_repair else np.empty(0, np.uint64)
        is_foreign = len(ids) >= self._header.clips
        for piece in source.pieces():
            if is_foreign:
                rows = hash_each(piece.table["id"]), hash_each(piece.problem_table["id"])
                is_foreign = not _is_among(np.concatenate(rows), ids).any()
            yield piece
        if is_foreign:
            raise UsageError(
                f"This corpus has none of the {self._header.clips:,} clips of the store at "
                f"{self._files.location}. Repair it from the corpus that it was made from, or "
                f"leave out verify=True (--verify) to replace its clips."
            )

    def checked_pieces(self, source: Source) -> Iterator[Corpus]:
        """Yield the source's pieces, or refuse them where an option seems to be forgotten.

        This is for a store that recorded no options, so only its clips tell, at 16 bytes for each.
        A repair gets the store's rows and no others. Any other run may add clips whose audio is
        newer than the store.
        """
        ids, labels = _hashes_of(self._indexes())
        has_all_ids = len(ids) >= self._header.clips
        skipped = _skipped_ids(self._files)
        clips = 0
        for piece in self.pieces_of(source):
            own = hash_each(piece.table["id"])
            is_stored = _is_among(own, ids)
            was_skipped = _is_among(own, skipped)
            if not source.is_read:  # the labels of a Corpus are as its caller means them
                before = labels[ids.searchsorted(own[is_stored])]
                table = self._checked_labels(piece.table, is_stored, before)
                piece = Corpus(table, piece.problem_table, piece.origin)
            clips += len(piece) - int(was_skipped.sum())
            if not has_all_ids:
                if self._is_repair and clips > self._header.clips:
                    raise self._forgotten(f"its index of {self._header.clips:,} clips is damaged")
            elif self._is_repair:
                problems = piece.problem_table
                failed = hash_each(problems["id"])
                was_row = _is_among(failed, ids) | _is_among(failed, skipped)
                problems = problems.filter(was_row | np.asarray(problems["id"].is_null()))
                piece = Corpus(piece.table.filter(is_stored | was_skipped), problems, piece.origin)
            elif is_stored.any():
                lacking = piece.table.filter(~is_stored & ~was_skipped)
                self._check_is_newer(lacking, piece.table.filter(is_stored))
            yield piece

    def _checked_labels(self, clips: pa.Table, is_stored: Mask, before: Hashes) -> pa.Table:
        """Return the clips, unless the stored ones' labels differ from the hashes `before`.

        Outside a repair, a change to under half of them is an edit. Markup that is now left out
        counts as no change, and a repair keeps it.
        """
        stored = clips.filter(is_stored)
        changed = stored["id"].filter(_label_hashes(stored) != before)
        if not len(changed):
            return clips
        marked_up = self._with_stored_markup(clips, changed)
        changed = stored["id"].filter(_label_hashes(marked_up.filter(is_stored)) != before)
        if len(changed) > (0 if self._is_repair else max(len(stored) // 2, 1)):
            raise self._forgotten(
                f"{len(changed):,} clip(s) now read with another text, speaker, language or slice, "
                f"first {changed[0].as_py()!r}"
            )
        return marked_up if self._is_repair else clips

    def _with_stored_markup(self, clips: pa.Table, ids: pa.ChunkedArray) -> pa.Table:
        """Return the clips, with the store's text and speaker for those `ids` that lost markup."""
        labels = (index.select(["id", "text", "speaker"]) for index in self._indexes())
        stored = pa.concat_tables(one.filter(pc.is_in(one["id"], ids)) for one in labels)
        if not pc.any(pc.match_substring_regex(stored["text"], MAY_HAVE_MARKUP)).as_py():
            return clips
        stored = stored.take(pc.index_in(clips["id"], stored["id"]))
        pairs = zip(clips["text"].to_pylist(), stored["text"].to_pylist(), strict=True)
        lost_markup = pa.array([old is not None and _is_left_of(new, old) for new, old in pairs])
        for name in ("text", "speaker"):
            clips = with_column(clips, name, pc.if_else(lost_markup, stored[name], clips[name]))
        return clips

    def _check_is_newer(self, clips: pa.Table, stored: pa.Table) -> None:
        """Refuse a clip that the store lacks although its audio was there: it was left out."""
        written = np.inf  # in a bucket nothing tells
        if not self._files.is_remote and self._files.has(HEADER):
            written = os.path.getmtime(self._files.home / HEADER)
        if np.median(list(_change_times(stored.slice(0, _COMPARED_FILES)))) >= written:
            written = np.inf  # nor does it in a copy of the corpus, where every file is new
        for id, changed in zip(clips["id"].to_pylist(), _change_times(clips), strict=True):
            if changed < written:
                raise self._forgotten(f"it lacks {id!r}, which may have been left out on purpose")

    def _forgotten(self, sign: str) -> UsageError:
        return UsageError(
            f"The store at {self._files.location} does not say how its corpus was read and "
            f"selected, and {sign}. Read and select as when it was made. {_RESET}"
        )

    def _indexes(self) -> Iterator[pa.Table]:
        """Yield the indexes that are sound. Without the snapshot's table, all that are there."""
        names = [f"{TABLES}/{self._header.snapshot}"]
        if self._header.version > 1:
            try:
                names = self._files.table(names[0])["index"].to_pylist()
            except StoreError:
                names = list(self._files.sizes(TABLES, "part-"))
        for name in names:
            with suppress(StoreError):
                index = self._files.table(name)
                if "position" not in index.column_names:  # which only the sample has
                    yield index

    def tokenizer(self, source: Source, spec: ArraySpec) -> tuple[Any, TextFrontend | None]:
        """Return the name and the frontend that the store's extras were made with, if any."""
        if self._header.tokenizer is None:
            return None, None
        names = [self._recorded["tokenizer"]] if "tokenizer" in self._recorded else []
        languages = dict.fromkeys([source.reading.get("language"), None])
        stored = {array.prefix for array in self._header.arrays.values()}
        alike = []
        for name, language in itertools.product(names or _NAMED_TOKENIZERS, languages):
            try:
                frontend = source.frontend_for(name, language=language)
            except TTSDataError:  # then it cannot be used here, whether or not it was the store's
                continue
            if describe_tokenizer(frontend) == self._header.tokenizer:
                tried = replace(spec, frontend=frontend)
                if any(one.frontend and one.prefix in stored for one in tried.recipes.values()):
                    return name, frontend
                alike.append((name, tried))
        # The extractors or the reading rules have changed, so only the ids can tell.
        for index in itertools.islice(self._indexes(), 1):
            clips = index.slice(0, _COMPARED_TEXTS)
            for name, tried in alike:
                texts = texts_of(clips, tried)
                if texts is not None and texts["ids_hash"].equals(clips["ids_hash"]):
                    return name, tried.frontend
        raise self._lacking(
            f"extras for a {self._header.tokenizer}", "tokenizer= (--tokenizer and its options)"
        )


def record_of(source: Source, tokenizer: Any, *, is_held: bool) -> dict[str, Any]:
    """Return the options to record. `is_held` says that the store's clips narrowed the source."""
    record: dict[str, Any] = {"select": dict(source.select)}
    if not is_held and source.is_read:
        record["was_read"] = True
    elif not is_held:
        record["reading"] = dict(source.reading)
        for name in ("audio_root", "decisions"):
            if isinstance(path := source.reading.get(name), str | os.PathLike):
                record["reading"][name] = _from_anywhere(path)
    if isinstance(tokenizer, str | os.PathLike):
        is_named = tokenizer in _NAMED_TOKENIZERS
        record["tokenizer"] = tokenizer if is_named else _from_anywhere(tokenizer)
    return record


def _from_anywhere(path: str | os.PathLike[str]) -> str:
    """Return a path as it holds in any folder, and a URL or a name without secrets."""
    path = os.path.expanduser(path)
    return os.path.abspath(path) if os.path.exists(path) else without_secrets(path)


def _hashes_of(indexes: Iterable[pa.Table]) -> tuple[Hashes, Hashes]:
    """Return the hashes of the ids, sorted, and those of the same clips' labels."""
    ids = [np.empty(0, np.uint64)]
    labels = [np.empty(0, np.uint64)]
    for index in indexes:
        ids.append(hash_each(index["id"]))
        labels.append(_label_hashes(index))
    unique, firsts = np.unique(np.concatenate(ids), return_index=True)
    return unique, np.concatenate(labels)[firsts]


def _label_hashes(clips: pa.Table) -> Hashes:
    """Return a hash of all that the options of reading decide about each clip."""
    columns = [clips[name] for name in ("text", "speaker", "language")]
    columns += [pc.struct_field(clips["audio"], name) for name in ("start", "duration")]
    hashes = np.zeros(len(clips), np.uint64)
    for column in columns:
        hashes = hashes * np.uint64(3) + hash_each(column.cast(pa.large_string()))
    return hashes


def _skipped_ids(files: StoreFiles) -> Hashes:
    """Return the sorted hashes of the rows that were asked for, and could not be used."""
    hashes = [np.empty(0, np.uint64)]
    for name in files.sizes(TABLES, "problems-"):
        with suppress(StoreError):
            hashes.append(hash_each(files.table(name).filter(pc.field("skipped"))["id"]))
    return np.unique(np.concatenate(hashes))


def _is_among(hashes: Hashes, known: Hashes) -> Mask:
    return np.asarray(known.searchsorted(hashes, "right") > known.searchsorted(hashes))


def _is_left_of(text: str, marked_up: str) -> bool:
    """Whether the letters of `text` are those of `marked_up`, with some left out."""
    letters = iter(marked_up)
    return all(letter in letters for letter in text if letter.isalnum())


def _change_times(clips: pa.Table) -> Iterator[float]:
    """Yield when each clip's file was made or changed, or 0 if it is not on this machine."""
    for path in pc.struct_field(clips["audio"], "path").to_pylist():
        yield os.path.getctime(path) if path and os.path.exists(path) else 0
