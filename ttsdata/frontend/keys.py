"""The keys under which spoken texts are cached."""

import unicodedata
from functools import cache
from importlib import metadata
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from ttsdata.common.code_keys import code_key
from ttsdata.common.hashing import digest
from ttsdata.frontend.converter import TextConverter
from ttsdata.frontend.saving import as_json, is_ours
from ttsdata.frontend.settings import AssumedLanguage, TextSettings
from ttsdata.frontend.spoken_texts import TextColumns
from ttsdata.tokenizers import Tokenizer


def fingerprint(settings: TextSettings, **fixed: Any) -> str:
    """Return a hash of all that decides the ids. `fixed` replaces entries of the saved settings."""
    tokenizer, function = settings.tokenizer, settings.function
    if is_ours(tokenizer):
        options, files = tokenizer._identity()
        vocabulary: Any = {name: xxhash.xxh3_128_hexdigest(data) for name, data in files.items()}
    else:
        options, vocabulary = {}, _user_tokenizer_key(tokenizer)
    code = None if function is None else code_key(function)
    return digest(as_json(settings, options) | fixed, vocabulary, code, _libraries(settings.g2p))


def corpus_key(converter: TextConverter, columns: TextColumns, *, has_user_code: bool) -> str:
    """No hash of code sees every change, so users' code is also run on two of the texts."""
    settings = converter.settings
    arrays = [
        column
        if column is None or isinstance(column, pa.Array | pa.ChunkedArray)
        else pa.array([value and str(value) for value in column], pa.large_string())
        for column in (columns.texts, columns.languages, columns.ids)
    ]
    rules = getattr(settings.normalizer, "language", None)
    assumed = [isinstance(language, AssumedLanguage) for language in (settings.language, rules)]
    parts: list[Any] = [*arrays, assumed, fingerprint(settings)]
    if has_user_code and len(columns.texts):
        lengths = pc.binary_length(arrays[0]).fill_null(0).to_numpy()
        for row in sorted({int(np.argmin(lengths)), int(np.argmax(lengths))}):
            taken = columns.take(range(row, row + 1), settings.language)
            texts = converter.convert(*taken, converter.new_report()).texts
            parts += [texts, settings.tokenizer.encode_rows(texts, sample=False).ids]
    return digest(*parts)


def _user_tokenizer_key(tokenizer: Tokenizer) -> list[Any]:
    methods = [
        member
        for kind in type(tokenizer).__mro__
        if not kind.__module__.startswith(("ttsdata.", "abc", "builtins"))
        for member in vars(kind).values()
        if callable(member)
    ]
    tables = [repr(value) for value in vars(tokenizer).values() if isinstance(value, dict | list)]
    return [len(tokenizer), code_key(tokenizer), code_key(tuple(methods)), tables]


@cache
def _libraries(g2p: str | None) -> list[str]:
    """The versions of the libraries whose tables decide what a text becomes."""
    names = ["anyascii", "babel", "sentencepiece", "unicode-rbnf"]
    names += ["espeakng-loader", "phonemizer"] if g2p else []
    return [unicodedata.unidata_version, *map(metadata.version, names)]
