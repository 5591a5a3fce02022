"""A whole corpus through a TextConverter, a slice at a time, so no row stays a Python object."""

import json
import sys
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.common.arrays import ceil_div
from ttsdata.common.executors import available_cores, check_executor, open_executor
from ttsdata.common.hashing import digest
from ttsdata.common.progress import progress_step
from ttsdata.frontend.converter import TextColumns, TextConverter, TextSlice
from ttsdata.frontend.report import Remark, TextReport
from ttsdata.frontend.scripts import is_in_capitals
from ttsdata.frontend.settings import AssumedLanguage, TextSettings

# Small enough for a slice's arrays to stay in the processor's cache.
_ROWS = 1024
# A process is worth starting for this many rows: few if each is slow, and many if not.
_SLOW_ROWS_A_WORKER = 1024
_ROWS_A_WORKER = 50_000


@dataclass(frozen=True)
class SpokenTexts:
    """A corpus as a tokenizer gets it. The columns are Arrow large strings, one entry a row."""

    #: The spoken text, or its phonemes.
    texts: pa.Array
    #: int32 lengths in tokens, without sampling.
    tokens: NDArray[np.int32]
    #: Whether nothing but white space or the special tokens is left.
    is_blank: NDArray[np.bool_]
    #: The distinct characters that still become the unknown token; "" if none does.
    unknown: pa.Array
    #: The distinct letters that were folded; "" if none was.
    folded: pa.Array
    #: The stretches whose reading is a guess, a line for each; "" if there is none.
    doubts: pa.Array
    #: Why the row cannot be read, which makes the report refuse the corpus; "" if it can.
    faults: pa.Array
    report: TextReport

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        """Take what `read_all` gave. A mapped table's texts are not copied."""
        report = TextReport.from_dict(json.loads(table.schema.metadata[b"report"]))
        columns = {
            name: column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
            for name, column in zip(table.column_names, table.columns, strict=True)
        }
        for name in ("tokens", "is_blank"):
            columns[name] = columns[name].to_numpy(zero_copy_only=False, writable=True)
        return cls(**columns, report=report)


def languages_by_count(languages: pa.Array | pa.ChunkedArray, default: str) -> list[str]:
    """The distinct tags of a column, the commonest first. Rows without one count as `default`."""
    counts = pc.value_counts(languages.fill_null(default)).to_pylist()
    return [row["values"] for row in sorted(counts, key=lambda row: -row["counts"])]


def corpus_key(converter: TextConverter, columns: TextColumns) -> str:
    """The key of cached texts. No hash sees every edit, so users' code also reads two of them."""
    settings = converter.settings
    arrays = [
        column
        if column is None or isinstance(column, pa.Array | pa.ChunkedArray)
        else pa.array([value and str(value) for value in column], pa.large_string())
        for column in (columns.texts, columns.languages, columns.ids)
    ]
    rules = getattr(settings.normalizer, "language", None)
    assumed = [isinstance(language, AssumedLanguage) for language in (settings.language, rules)]
    parts: list[Any] = [*arrays, assumed, settings.fingerprint()]
    if settings.has_user_code and len(columns.texts):
        lengths = pc.binary_length(arrays[0]).fill_null(0).to_numpy()
        for row in sorted({int(np.argmin(lengths)), int(np.argmax(lengths))}):
            written = TextSlice(columns, range(row, row + 1), settings.language)
            texts, _, _ = converter.convert(written, converter.new_report())
            parts += [texts, settings.tokenizer.encode_rows(texts, sample=False).ids]
    return digest(*parts)


def read_all(converter: TextConverter, columns: TextColumns, num_workers: int | None) -> pa.Table:
    """The columns of `SpokenTexts`, with the report in the schema's metadata."""
    size = len(columns.texts)
    starts = range(0, max(size, 1), _ROWS)
    workers = _worker_count(converter.settings, size, num_workers)
    read = partial(_read_slice, converter, columns)
    with progress_step("Reading the texts", size) as advance:
        # The first slice loads the rules and fills the converter's tables, for all to inherit.
        first = read(0)
        slices = {}
        with open_executor("local", workers, clips=size) as executor:
            for start, table, slice_report in chain([first], executor.map(read, starts[1:])):
                slices[start] = (table, slice_report)
                advance(len(table))
    tables, reports = zip(*(slices[start] for start in starts), strict=True)
    report = converter.new_report()
    for slice_report in reports:
        report.merge(slice_report)
    whole = pa.concat_tables(tables).combine_chunks()
    return whole.replace_schema_metadata({"report": json.dumps(report.to_dict())})


def _worker_count(settings: TextSettings, size: int, asked: int | None) -> int:
    """The processes in which to read `size` rows. Only a forked one inherits the converter."""
    check_executor("local", asked)
    if asked is None:
        is_slow = callable(settings.normalizer) or settings.g2p
        worth = size // (_SLOW_ROWS_A_WORKER if is_slow else _ROWS_A_WORKER)
        asked = min(available_cores(), worth)
    workers = min(asked, ceil_div(size, _ROWS))
    return workers if workers > 1 and sys.platform == "linux" else 0


def _read_slice(
    converter: TextConverter, columns: TextColumns, start: int
) -> tuple[int, pa.Table, TextReport]:
    """Return the slice's first row, its columns of `SpokenTexts`, and its report."""
    settings = converter.settings
    report = converter.new_report()
    stop = min(start + _ROWS, len(columns.texts))
    written = TextSlice(columns, range(start, stop), settings.language)
    texts, tokens, rows = converter.convert(written, report)
    if settings.lowercase is None and settings.reads_words:
        # A user's function may have changed the case. Our own rules add words in lower case.
        cased = texts if settings.function and not settings.g2p else written.texts
        for number, text in enumerate(cased):
            if text.isupper() and is_in_capitals(text):
                examples = [[written.ids[number], written.texts[number]]]
                report.add_remark(Remark("capitals", language="", count=1, examples=examples))
    notes = {name: [""] * len(texts) for name in ("unknown", "folded", "doubts", "faults")}
    for number, row in rows.items():
        notes["unknown"][number] = row.unknown
        notes["folded"][number] = row.folded
        notes["doubts"][number] = "\n".join(row.doubts)
        notes["faults"][number] = row.fault
    spoken = pa.array(texts, pa.large_string())
    is_empty = tokens <= len(settings.tokenizer.encode(""))
    is_blank = is_empty | np.asarray(pc.utf8_is_space(spoken), bool)
    arrays = {name: pa.array(values, pa.large_string()) for name, values in notes.items()}
    table = pa.table(
        {"texts": spoken, "tokens": tokens.astype(np.int32), "is_blank": is_blank, **arrays}
    )
    return start, table, report
