"""Whatever happens to a corpus's files, reading ends in a corpus or in one of our errors."""

import json
import os
import random
import warnings
from contextlib import suppress

import pytest

from tests.corpus import writers
from tests.corpus.writers import put, synthetic
from ttsdata.corpus import read_corpus
from ttsdata.errors import TTSDataError

TRIALS = int(os.environ.get("TTSDATA_TRIALS", 25))
ESCAPE = "\x1b]0;title\x07"
PIECES = [*(c.encode() for c in '|\t,;:"\n\r\0\\/[{ '), b"\xff", b"1e999", b"9" * 5000, b"-1"]
PIECES += [ESCAPE.encode(), "²".encode(), b"x" * 5000, b"\\ud800", b"nan", b"..", b"~", b"a://"]
VALUES = [None, True, -1, 1e308, 10**400, float("nan"), "", ESCAPE, "\ud800", "\0", [], [[]], {}]
BY_DATASETS_OR_LHOTSE = (writers.parquet, writers.lhotse, writers.lhotse_json)


def damaged(data, choose):
    for _ in range(choose.randint(1, 3)):
        at = choose.randrange(len(data) + 1)
        if (kind := choose.random()) < 0.7:
            data = data[:at] + choose.choice(PIECES) + data[at + choose.choice([0, 0, 1, 5, 40]) :]
        else:
            data = data[:at] + (choose.randbytes(1) + data[at + 1 :] if kind < 0.95 else b"")
    return data


def with_odd_value(value, choose):
    if not value or not isinstance(value, dict | list) or choose.random() < 0.15:
        return choose.choice(VALUES)
    value = value.copy()
    key = choose.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = with_odd_value(value[key], choose)
    return value


def assert_reads_or_refuses(path, **options):
    with warnings.catch_warnings(record=True, action="always") as heard:
        try:
            corpus = read_corpus(path, **options)
            corpus.table.validate(full=True)
            said = [*corpus.problems, repr(corpus), *map(repr, corpus)]
        except TTSDataError as error:
            said = [error]
    assert "\x1b" not in "".join(map(str, [*said, *(warning.message for warning in heard)]))


@pytest.mark.parametrize(
    "write",
    [
        pytest.param(write, marks=[pytest.mark.slow] * (write in BY_DATASETS_OR_LHOTSE))
        for write in writers.FORMATS
    ],
)
def test_damaged_files_raise_only_our_errors_and_pass_on_no_escape(tmp_path, write):
    write(tmp_path, synthetic())
    files = [p for p in sorted(tmp_path.rglob("*.*")) if p.suffix not in (".wav", ".flac")]
    files += [*tmp_path.rglob("text"), *tmp_path.rglob("segments")]
    choose = random.Random(write.__name__)
    for _ in range(TRIALS):
        data = (file := choose.choice(files)).read_bytes()
        changed = damaged(data, choose)
        if "json" in file.suffix and choose.random() < 0.7:
            with suppress(ValueError):
                rows = json.loads(data) if data[:1] == b"[" else map(json.loads, data.splitlines())
                changed = [json.dumps(with_odd_value(row, choose)) for row in rows]
        put(file, changed)
        assert_reads_or_refuses(tmp_path, keep=choose.choice([None, "all"]))
        put(file, data)


@pytest.mark.parametrize("mark", "|\t,;:")
def test_any_cells_in_a_list_without_a_header(tmp_path, mark):
    put(tmp_path / "a.wav", b"")
    choose = random.Random(mark)
    cells = ["a.wav", "a", "ann", "EN", "It is, I see.", "it is", "2.5", "7", "²", "", '"', ESCAPE]
    for _ in range(TRIALS):
        usual = choose.choices(cells, k=choose.randint(1, 7))
        rows = [
            [choose.choice([c] * 5 + cells[:: choose.choice([1, 99])]) for c in usual]
            for _ in range(choose.randint(1, 6))
        ]
        path = put(tmp_path / "list.txt", [mark.join(row) for row in rows])
        assert_reads_or_refuses(choose.choice([path, tmp_path]), keep="all")
