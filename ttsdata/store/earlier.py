"""What a second `prepare` takes over from the store that is there."""

import itertools
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.corpus import Corpus
from ttsdata.corpus.rows.kept import kept_names
from ttsdata.errors import StoreError, TTSDataError, TTSDataWarning, UsageError, without_secrets
from ttsdata.extract.array_spec import ContentOptions, make_job
from ttsdata.extract.texts import texts_of
from ttsdata.frontend import TextFrontend
from ttsdata.store.drafting import described
from ttsdata.store.files import TABLES, StoreFiles
from ttsdata.store.header import Header
from ttsdata.store.source import Source
from ttsdata.store.unrecorded import RESET, held_to_store, sole_language

_NAMED_TOKENIZERS = ("speecht5", "byte", "phonemes", "ipa")
_COMPARED_TEXTS = 4096


class EarlierStore:
    """The store that `prepare` finds at its output. It may be damaged."""

    def __init__(self, files: StoreFiles, header: Header, *, is_repair: bool) -> None:
        self._files = files
        self._header = header
        self._is_repair = is_repair
        self._recorded = header.recorded or {}

    def is_replaced_by(self, source: Source, content: ContentOptions) -> bool:
        """Whether the source is records in memory, which are a new corpus each time."""
        if self._is_repair or not source.is_read or source.data.origin is not None:
            return False
        given = [*source.data.kept_columns, *(content.extract or {})]
        lost = [name for name in [*self._header.kept, *self._header.extracted] if name not in given]
        if self._header.speaker_vectors and content.speaker_embeddings is None:
            lost.append("the speaker vectors")
        if lost:
            _warn(f"These records replace {self._files.location}, without {', '.join(lost)}.")
        return bool(lost)

    def settings(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the settings of the audio. Only a repair takes the store's for those left out."""
        header = self._header
        own = {
            "mel": LogMel(**header.mel),
            "cleaning": Cleaning(**header.cleaning),
            "dtype": header.dtype,
            "features": "features" in header.products,
            "waveforms": "waveform" in header.products,
        }
        if self._is_repair:
            if header.mel_subclass and "mel" not in given:
                raise self._lacking("features from a subclass of LogMel", "mel=")
            return own | dict(given)
        usual = vars(ContentOptions(mel=LogMel(), cleaning=Cleaning()))
        if lost := [name for name in own if name not in given and own[name] != usual[name]]:
            _warn(
                f"The store at {self._files.location} was prepared with other {', '.join(lost)}, "
                f"and now gets the default. Give that again, or verify=True (--verify), to keep it."
            )
        return dict(given)

    def check_code_is_given(self, content: ContentOptions) -> None:
        """Refuse to drop what only the caller's code or files can make."""
        if self._header.speaker_vectors and content.speaker_embeddings is None:
            option = "speaker_embeddings= (--speaker-embeddings or --xvectors)"
            raise self._lacking("speaker vectors", option)
        absent = [name for name in self._header.extracted if name not in (content.extract or {})]
        if absent and (content.extract is None or self._is_repair):
            raise self._lacking(f"the extras {', '.join(absent)}", "extract= (--extract)")

    def _lacking(self, what: str, option: str) -> UsageError:
        return UsageError(
            f"The store at {self._files.location} has {what}. To keep that, give {option} as when "
            f"it was made. {RESET}"
        )

    def completed(self, source: Source) -> Source:
        """Return the source with the store's own reading and selection, where it has none."""
        reading = dict(self._recorded.get("reading", {}))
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
            _warn(f"The store at {self._files.location} keeps its own {names}. {RESET}")
        if self._recorded.get("was_read") and not (source.is_read or self._is_repair):
            _warn(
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
        language = None if source.is_read else sole_language(self._indexes())
        if language is None:
            return source
        return replace(source, reading={"language": language, **source.reading})

    def held(self, source: Source, pieces: Iterator[Corpus]) -> Iterator[Corpus]:
        """Hold the pieces of a corpus against the clips of a store that recorded no options."""
        return held_to_store(
            pieces,
            self._files,
            self._header,
            self._indexes(),
            is_repair=self._is_repair,
            is_read=source.is_read,
        )

    def _indexes(self) -> Iterator[pa.Table]:
        """Yield the indexes that are sound. Without the edition's table, all that are there."""
        names = [f"{TABLES}/{self._header.edition}"]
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

    def tokenizer(self, source: Source, content: ContentOptions) -> tuple[Any, TextFrontend | None]:
        """Return the name and the frontend that the store's extras were made with, if any."""
        if self._header.tokenizer is None:
            return None, None
        names = [self._recorded["tokenizer"]] if "tokenizer" in self._recorded else []
        languages = dict.fromkeys([source.reading.get("language"), None])
        stored = {product.prefix for product in self._header.products.values()}
        alike = []
        for name, language in itertools.product(names or _NAMED_TOKENIZERS, languages):
            try:
                frontend = source.frontend_for(name, language=language)
            except TTSDataError:  # then it cannot be used here, whether or not it was the store's
                continue
            if described(frontend) == self._header.tokenizer:
                job = make_job(replace(content, frontend=frontend))
                if any(one.uses_text and one.prefix in stored for one in job.products.values()):
                    return name, frontend
                alike.append((name, job))
        # The extractors or the reading rules have changed, so only the ids can tell.
        for index in itertools.islice(self._indexes(), 1):
            clips = index.slice(0, _COMPARED_TEXTS)
            for name, job in alike:
                texts = texts_of(clips, job)
                if texts is not None and texts["ids_hash"].equals(clips["ids_hash"]):
                    return name, job.frontend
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
        if root := source.reading.get("audio_root"):
            record["reading"]["audio_root"] = _from_anywhere(root)
    if isinstance(tokenizer, str | os.PathLike):
        is_named = tokenizer in _NAMED_TOKENIZERS
        record["tokenizer"] = tokenizer if is_named else _from_anywhere(tokenizer)
    return record


def _from_anywhere(path: str | os.PathLike[str]) -> str:
    """Return a path as it holds in any folder, and a URL or a name without secrets."""
    path = os.path.expanduser(path)
    return os.path.abspath(path) if os.path.exists(path) else without_secrets(path)


def _warn(message: str) -> None:
    warnings.warn(message, TTSDataWarning, stacklevel=4)
