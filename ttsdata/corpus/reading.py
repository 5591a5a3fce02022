"""Open a corpus, whatever its layout."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from ttsdata.corpus.columns import ROLES, Columns, add_file_row
from ttsdata.corpus.corpus import Corpus
from ttsdata.corpus.finder import AudioFinder
from ttsdata.corpus.lines import numbered_lines
from ttsdata.corpus.rows import Rows
from ttsdata.errors import CorpusError, PathError


def read_corpus(
    path: Any,
    *,
    format: str | None = None,
    columns: str | Sequence[str] | Mapping[str, str] | None = None,
    audio_root: str | os.PathLike[str] | None = None,
    subsets: str | Sequence[str] | None = None,
    language: str | None = None,
    encoding: str = "utf-8-sig",
    require_audio: bool = True,
) -> Corpus:
    """Read a corpus folder or its manifest, or a list of them."""
    paths = [os.path.realpath(p) for p in (path if isinstance(path, list | tuple) else [path])]
    rows = Rows(language=language, require_audio=require_audio)
    for file in paths:
        if os.path.isdir(file):
            names = [os.path.join(file, name) for name in ("metadata.csv", "manifest.jsonl")]
            file = next(filter(os.path.exists, names), names[0])
        if not os.path.exists(file):
            raise PathError(f"There is no corpus at {file}. Give its folder or its manifest.")
        folder, name = os.path.split(file)
        finder = AudioFinder(folder, os.path.abspath(audio_root) if audio_root else None)
        for number, line in numbered_lines(file, encoding, lambda n, m: rows.malformed(str(n), m)):
            where = f"{name}, line {number}"
            try:
                if name.endswith(".csv"):
                    id, text, *rest = line.split("|")
                    row = {"id": id, "text": text, "normalized_text": "".join(rest)}
                else:
                    row = json.loads(line)
            except ValueError as error:
                rows.malformed(where, error)
                continue
            keys = Columns.parse(columns).match(row)
            add_file_row(rows, finder, where, [row.get(keys.get(role, "")) for role in ROLES])
    options = (format, columns, audio_root, subsets, language, encoding, require_audio)
    corpus = Corpus(*rows.tables(), repr((paths, options)))
    if not len(corpus) and not corpus.problems:
        raise CorpusError(f"{paths[0]} has no rows. A manifest has one clip a line.")
    return corpus


def as_corpus(data: Any) -> Corpus:
    """A Corpus as it is, and anything else through `read_corpus`."""
    return data if isinstance(data, Corpus) else read_corpus(data)
