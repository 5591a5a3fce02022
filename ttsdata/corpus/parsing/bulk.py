"""The plain rows of a large manifest, thousands at a time.

`RowCollector.add` says what a row means. This is its short cut, with Arrow's kernels, for the rows
to which none of its special cases and messages apply. It leaves every other row to it.
"""

import operator
from collections.abc import Callable, Mapping
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.common.arrays import Ints
from ttsdata.corpus import arrays
from ttsdata.corpus.arrays import STRING, as_list, as_mask, joined
from ttsdata.corpus.finding.audio import ELSEWHERE, AudioFinder
from ttsdata.corpus.finding.names import AUDIO_EXTENSIONS
from ttsdata.corpus.parsing.lines import NumberedLines, numbered
from ttsdata.corpus.parsing.scan import Scan
from ttsdata.corpus.row import MAX_LABEL, MAX_SECONDS, BadRow, language_tag, offset_suffix
from ttsdata.corpus.rows.collector import RowCollector
from ttsdata.corpus.rows.schema import audio_column

# Takes numbered lines with their line ends, and returns the numbers of those that it added.
AddMany = Callable[[Ints, pa.Array], Ints]
_LONGEST_PLAIN = 100_000  # bytes
_TIMES = ("duration", "offset")


def read_lines(
    path: str, scan: Scan, add_each: Callable[[NumberedLines], None], add_many: AddMany
) -> None:
    """Read a file of one row a line. Its first block, most often its only one, goes row by row."""
    for first, block in scan.blocks(path):
        with scan.rows.in_line_order():
            rest = numbered(first, block) if first == 1 else left_by(add_many, first, block)
            add_each(scan.usable(path, rest))


def left_by(add_many: AddMany, first: int, block: str) -> NumberedLines:
    """Offer a block's lines to `add_many`, and return those that it did not take."""
    lines = arrays.split_lines(block)
    usual = as_mask(pc.less_equal(pc.binary_length(lines), _LONGEST_PLAIN))
    usual &= ~as_mask(pc.starts_with(lines, "\ufeff"))
    numbers = np.arange(first, first + len(lines))
    left = ~np.isin(numbers, add_many(numbers[usual], arrays.masked(lines, usual)))
    texts = (line[:-1] for line in as_list(lines.filter(left)))
    return zip(numbers[left].tolist(), texts, strict=True)


def add_plain_rows(
    rows: RowCollector,
    finder: AudioFinder,
    place: str,
    numbers: Ints,
    cells: Mapping[str, pa.Array],
) -> Ints:
    """Add the rows that are plain, given a column for each role. Return their line numbers."""
    if cells.keys() & {"channel", "end", "split"} or not len(numbers) or finder.is_remote:
        return numbers[:0]
    table = pa.table({"line": numbers} | _cleaned(cells)).drop_null()
    if not len(table):
        return numbers[:0]
    plain = {name: table[name].combine_chunks() for name in table.column_names}
    try:
        rows.add_columns(*_corpus_columns(plain, finder, place))
    except UnicodeEncodeError:  # a folder's name is not Unicode
        return numbers[:0]
    return np.asarray(plain["line"])


def _cleaned(cells: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    """Each cell as it is used, or null if its row needs a closer look."""
    clean = {
        role: _seconds(column) if role in _TIMES else pc.utf8_trim_whitespace(column.cast(STRING))
        for role, column in cells.items()
    }
    if "normalized_text" in clean:
        spoken = clean.pop("normalized_text")
        clean["text"] = pc.if_else(pc.equal(spoken, ""), clean.get("text", spoken), spoken)
    for role in clean.keys() & {"id", "audio", "text"}:
        clean[role] = _null_if_empty(clean[role])
    for role in clean.keys() & {"id", "audio", "speaker", "text"}:
        column = clean[role]
        if role == "text":
            column = _only(column, pc.invert(pc.starts_with(column, "[")))
        else:
            column = _only(column, pc.less(pc.binary_length(column), MAX_LABEL // 4))
        for mark in ("\0", "://") if role in ("id", "audio") else ("\0",):
            if arrays.may_hold(column, mark):
                column = _only(column, pc.invert(pc.match_substring(column, mark)))
        clean[role] = column
    if "language" in clean:
        written = clean["language"].dictionary_encode()
        tags = pa.array(map(_language_or_none, as_list(written.dictionary)), STRING)
        clean["language"] = tags.take(written.indices)
    return clean


def _language_or_none(written: str) -> str | None:
    try:
        return language_tag(written)
    except BadRow:
        return None


def _corpus_columns(
    cells: dict[str, pa.Array], finder: AudioFinder, place: str
) -> tuple[dict[str, pa.Array], pa.Array]:
    count = len(cells["line"])
    paths, ids, missing = _find(cells["audio" if "audio" in cells else "id"], finder)
    duration = cells.get("duration", pa.nulls(count, pa.float64()))
    audio = {"path": paths}
    if "offset" in cells:
        audio |= {"start": cells["offset"], "duration": _only(duration, pc.greater(duration, 0))}
        if "id" not in cells:
            ids = joined(ids, pa.array(map(offset_suffix, as_list(cells["offset"])), STRING))
    unnamed = pa.nulls(count, STRING)
    return {
        "id": _composed(cells["id"] if {"id", "audio"} <= cells.keys() else ids),
        "text": _composed(cells["text"]),
        "speaker": _null_if_empty(_composed(cells["speaker"])) if "speaker" in cells else unnamed,
        "language": _null_if_empty(cells.get("language", unnamed)),
        "duration": duration,
        "where": joined(f"{place}, line ", cells["line"]),
        "audio": audio_column(audio),
    }, missing


def _find(written: pa.Array, finder: AudioFinder) -> list[pa.Array]:
    """`finder.find` as three columns. It is asked about what is not in the first place to look."""
    if arrays.may_hold(written, "\\"):
        written = pc.replace_substring(written, "\\", "/")
    folders, names = arrays.cut(written, arrays.last_mark("/", written) + 1)
    stems, extensions = arrays.cut(names, arrays.last_mark(".", names))
    has_extension = pc.and_(
        pc.is_in(pc.ascii_lower(extensions), pa.array([f".{e}" for e in AUDIO_EXTENSIONS], STRING)),
        pc.not_equal(stems, ""),
    )
    files = names
    if has_extension.true_count < len(names):
        stems = pc.if_else(has_extension, stems, names)
        files = pc.if_else(has_extension, names, joined(names, ".wav"))
    folders = folders.dictionary_encode()
    codes = folders.indices.to_numpy()
    distinct = as_list(folders.dictionary)
    places, prefixes = zip(*map(finder.places, distinct), strict=True)
    paths = joined(pa.array([first.prefix for first, *_ in places], STRING).take(codes), files)
    ids = joined(pa.array(prefixes, STRING).take(codes), stems) if any(prefixes) else stems
    found = [paths, ids]
    if not any(listing.names for place in places for listing in place):
        return [*found, joined("(looked for ", paths, f"). {ELSEWHERE}")]
    found.append(pa.nulls(len(written), STRING))
    listed = np.array([first.names for first, *_ in places], object)[codes].tolist()
    lost = ~np.fromiter(map(operator.contains, listed, as_list(files)), bool)
    if not lost.any():
        return found
    answers = zip(*map(finder.find, as_list(written.filter(lost))), strict=True)
    return [
        pc.replace_with_mask(column, lost, pa.array(answer, STRING))
        for column, answer in zip(found, answers, strict=False)
    ]


def _seconds(column: pa.Array) -> pa.Array:
    if column.type != pa.float64():
        is_number = pc.match_substring_regex(column, r"^[0-9]+(\.[0-9]+)?$")
        column = _only(column, is_number).cast(pa.float64())
    return _only(column, pc.and_(pc.less_equal(column, MAX_SECONDS), pc.greater_equal(column, 0)))


def _composed(column: pa.Array) -> pa.Array:
    """In NFC. Arrow's own `utf8_normalize` leaves accents decomposed in some releases."""
    accented = pc.invert(pc.string_is_ascii(column))
    texts = as_list(column.filter(accented))
    composed = [normalize("NFC", text) for text in texts]
    if composed == texts:
        return column
    return pc.replace_with_mask(column, accented, pa.array(composed, STRING))


def _null_if_empty(column: pa.Array) -> pa.Array:
    return _only(column, pc.not_equal(column, ""))


def _only(column: pa.Array, wanted: pa.Array) -> pa.Array:
    if wanted.true_count == len(column):
        return column
    return pc.if_else(wanted, column, pa.scalar(None, column.type))
