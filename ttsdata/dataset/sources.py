"""From whatever a user gives as data to Clips: a corpus, a store, or a list of them."""

import dataclasses
import os
import warnings
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.corpus import Corpus, as_corpus
from ttsdata.dataset.given_store import open_store
from ttsdata.dataset.joined_clips import JoinedClips
from ttsdata.dataset.options import SourceOptions
from ttsdata.dataset.piece import clips_in_cache
from ttsdata.dataset.table import Clips, RelabelledClips
from ttsdata.errors import TTSDataWarning, UsageError
from ttsdata.store.location import files_at
from ttsdata.store.remote import RemoteFiles
from ttsdata.store.store import Store, is_stored


def open_clips(source: Any, options: SourceOptions) -> Clips:
    if hasattr(source, "_open_clips"):  # a Mix
        return source._open_clips(options)  # type: ignore[no-any-return]
    if is_stored(source):
        _refuse_reading_options(options)
        if options.select:
            raise UsageError("select= is for a corpus. Select before you prepare the store.")
        return open_store(_as_store(source, options), options)
    is_list = isinstance(source, list | tuple)
    if is_list and any(hasattr(one, "_open_clips") for one in source):
        raise UsageError("A list cannot hold a Mix. Make all of them sources of one Mix.")
    if is_list and any(map(is_read, source)):
        clips = _open_list(source, options)
    else:
        clips = clips_in_cache(_read(source, options), options)
    if is_list and len(source) > 1 and (count := clips.column("speaker").null_count):
        warnings.warn(
            f"{count} clips of these {len(source)} corpora name no speaker, so they count as one "
            f"voice. If they are several, pass Mix({{name: corpus}}), which names each speaker "
            f"after its corpus.",
            TTSDataWarning,
            stacklevel=3,
        )
    return clips


def _as_store(source: Any, options: SourceOptions) -> Store:
    if not isinstance(source, Store):
        return Store(source, cache_dir=options.cache_dir, cache_limit=options.cache_limit)
    files = source.files
    if not isinstance(files, RemoteFiles) or not (options.cache_dir or options.cache_limit):
        return source
    cache_dir = options.cache_dir or files.copies.folder.parent
    files = files_at(files.url, cache_dir, options.cache_limit or files.copies.limit)
    return Store.at_snapshot(files, source.header)


def is_read(source: Any) -> bool:
    return isinstance(source, Corpus) or is_stored(source)


def with_settings_of_stores(sources: Sequence[Any], options: SourceOptions) -> SourceOptions:
    """Corpora beside a store take its spectrogram, unless one was asked for."""
    if options.content.mel is not None:
        return options
    stores = [_as_store(source, options) for source in sources if is_stored(source)]
    if len({store.mel for store in stores}) != 1:  # stores that differ are refused when joined
        return options
    store = stores[0]
    return options if store.header.mel_subclass else options.with_content(mel=store.mel)


def for_one_of_several(source: Any, options: SourceOptions) -> SourceOptions:
    """Options for reading pass by the sources that are read already."""
    return dataclasses.replace(options, reading={}) if is_read(source) else options


def _read(source: Any, options: SourceOptions) -> Corpus:
    if isinstance(source, Corpus):
        _refuse_reading_options(options)
    columns = {"speaker_embedding", "speaker_embeddings"} & set(getattr(source, "column_names", ()))
    if columns and options.content.speaker_embeddings is None and not options.keep:
        message = f"The column {columns.pop()!r} is not read. Pass speaker_embeddings= a mapping."
        warnings.warn(message, TTSDataWarning, stacklevel=4)
    corpus = as_corpus(source, keep=options.keep, **options.reading)
    return corpus.select(**options.select) if options.select else corpus


def _refuse_reading_options(options: SourceOptions) -> None:
    if options.reading:
        name = next(iter(options.reading))
        raise UsageError(f"{name}= is for a corpus that is yet to be read: give a path.")


def _open_list(sources: Sequence[Any], options: SourceOptions) -> Clips:
    """As in `read_corpus`, an id that is taken gets its source's name before it."""
    options = with_settings_of_stores(sources, options)
    pieces: dict[str, Clips] = {}
    for number, source in enumerate(sources, 1):
        clips = open_clips(source, for_one_of_several(source, options))
        name = _name_of(source) or str(number)
        name = f"{number}" if name in pieces else name
        if pieces:
            clips = _set_apart(clips, name, list(pieces.values()))
        pieces[name] = clips
    return JoinedClips(pieces) if len(pieces) > 1 else clips


def _name_of(source: Any) -> str:
    path = source.path if isinstance(source, Store) else source
    return os.path.basename(str(path).rstrip("/")) if isinstance(path, str | os.PathLike) else ""


def _set_apart(clips: Clips, name: str, earlier: list[Clips]) -> Clips:
    def joined(column: str) -> pa.ChunkedArray:
        return pa.chunked_array([chunk for one in earlier for chunk in one.column(column).chunks])

    ids = clips.column("id")
    twins = pc.index_in(ids, joined("id"))
    is_same = pc.equal(clips.column("fingerprint"), joined("fingerprint").take(twins))
    if count := pc.sum(is_same).as_py():
        first = ids.filter(is_same)[0].as_py()
        message = (
            f"{count} clip(s) of {name} are in the list twice, and train twice, first {first!r}."
        )
        warnings.warn(message, TTSDataWarning, stacklevel=5)
    if twins.null_count == len(ids):
        return clips
    return RelabelledClips(clips, id=pc.if_else(twins.is_valid(), prefixed(name, ids), ids))


def prefixed(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """`name/value`, and null for null."""
    start, nothing = (pa.scalar(text, pa.large_string()) for text in (f"{name}/", ""))
    return pc.binary_join_element_wise(start, column, nothing)
