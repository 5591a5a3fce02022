"""Runs of plain rows take a short cut, which changes nothing."""

import csv
import io
import json
import random

import pytest

from tests.corpus.writers import put
from ttsdata.corpus import read_corpus
from ttsdata.corpus.parsing import delimited as tables
from ttsdata.corpus.parsing import lines
from ttsdata.corpus.rows import plain
from ttsdata.corpus.rows.collector import RowCollector

# A row is usual but for one of these, which takes the place of a cell or of the whole line.
NAMES = ["", " ", "wavs\\{}.wav", "WAVS/{}.WAV", "{}", "{}.flac", "wavs/{}", "gone/{}.wav", "n1"]
NAMES += [" wavs/{}.wav ", "wavs/", ".wav", "ann/cafe\u0301.wav", "ann/x.y", "file://a/{}.wav"]
CELLS = [
    "",
    " ",
    " Cafe\u0301\u2028au lait\u00a0",
    'Say "no"',
    '"Open',
    '"A ""b"""',
    "a|b",
    "a,b",
    "\x1f7\x85",
]
CELLS += ["[EN]Hi.[EN]", "x" * 2001, "0", "-1", "1e3", "nan", " 2.5", "\0", "2020-01-01"]
VALUES = [None, True, 0, -1, 1.0, 2**70, float("nan"), float("inf"), [], {"a": 1}, "\udc00"]
LINES = [
    "",
    " ",
    "|",
    "||",
    "\t\t",
    ",,",
    "{}",
    "{",
    "{} {}",
    "[]",
    "a|b|c|d",
    "\ufeff",
    '{"a": [}',
]


def delimited(separator, *keys):
    return lambda row: separator.join(str(row[key]) for key in keys)


def as_csv(row):
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(row[k] for k in ("audio", "text", "duration"))
    return text.getvalue()


def as_json(*keys):
    return lambda row: json.dumps({key: row[key] for key in keys if row[key] != " "})


MANIFESTS = {
    "metadata.csv": ("", delimited("|", "id", "text", "normalized_text")),
    "two.txt": ("", delimited("|", "audio", "text")),
    "vits.txt": ("", delimited("|", "audio", "speaker", "text")),
    "coqui.csv": ("id|path|text|lang", delimited("|", "id", "audio", "text", "language")),
    "train.tsv": ("client_id\tpath\tsentence", delimited("\t", "speaker", "audio", "text")),
    "folder.csv": ("file_name,text,duration", as_csv),
    "nemo.json": ("", as_json("audio", "text", "normalized_text", "speaker", "duration", "more")),
    "slices.jsonl": ("", as_json("audio", "text", "offset", "duration", "language")),
    "cuts.csv": ("id,path,text,offset", delimited(",", "id", "audio", "text", "offset")),
    "ids.jsonl": ("", as_json("id", "audio", "normalized_text", "language")),
}


def write(folder, name, count, oddness):
    header, as_line = MANIFESTS[name]
    choose, written = random.Random(name), [header] if header else []
    for file in ("ann/café.wav", "ann/x.y.wav", *(f"wavs/n{n}.wav" for n in range(count))):
        put(folder / file, b"")
    put(folder / "clip_durations.tsv", [f"wavs/n{n}.wav\t{n}" for n in range(count) if n % 9])
    for n in range(count):
        row = {"id": f"n{n}", "audio": f"wavs/n{n}.wav", "speaker": n % 3, "language": "en"}
        row |= {"text": f"It is {n}.", "normalized_text": "It is so.", "more": {"a": [1]}}
        row |= {"duration": n % 5 / 2, "offset": n % 4}
        if (is_odd := choose.random() < oddness) and choose.random() < 0.1:
            written.append(choose.choice([*LINES, header, "\ufeff" + as_line(row)]))
            continue
        if is_odd:
            key = choose.choice([*row, "audio", "audio", "text"])
            odd = NAMES if key in ("id", "audio") else CELLS + VALUES * (".json" in name)
            value = choose.choice(odd)
            row[key] = value.format(f"n{n}") if isinstance(value, str) else value
        written.append(as_line(row))
    return put(folder / name, written)


@pytest.fixture
def one_by_one(monkeypatch):
    """The rows that do not take the short cut, in runs and blocks of a few."""
    monkeypatch.setattr(lines, "_BLOCK", 300)
    monkeypatch.setattr(tables, "_RUN", 3)
    rows, add = [], RowCollector.add
    monkeypatch.setattr(RowCollector, "add", lambda *args: rows.append(args[1]) or add(*args))
    return rows


@pytest.mark.slow
@pytest.mark.parametrize("name", MANIFESTS)
def test_rows_in_runs_are_what_they_are_one_by_one(tmp_path, monkeypatch, one_by_one, name):
    manifest = write(tmp_path, name, 500, oddness=0.3)
    (tmp_path / "empty").mkdir()
    settings = [{}, {"require_audio": False, "language": "de"}, {"audio_root": tmp_path / "empty"}]
    found = [read_corpus(manifest, **options) for options in settings]
    assert len(one_by_one) < 1300
    monkeypatch.setattr(plain, "_ROLES", set())
    for options, corpus in zip(settings, found, strict=True):
        expected = read_corpus(manifest, **options)
        assert corpus.table.to_pylist() == expected.table.to_pylist()
        assert corpus.problems == expected.problems
    assert len(found[0]) > 380
    assert len(found[0].problems) > 10


@pytest.mark.parametrize("name", MANIFESTS)
def test_a_clean_manifest_takes_the_short_cut(tmp_path, one_by_one, name):
    corpus = read_corpus(write(tmp_path, name, 50, oddness=0))
    assert (len(corpus), corpus.problems, one_by_one) == (50, [], [])


@pytest.mark.parametrize("depth", [900, 200_000])
def test_deep_json_far_down_a_manifest_is_one_row(tmp_path, one_by_one, depth):
    rows = [json.dumps({"path": f"{n}.wav", "text": "Hi."}) for n in range(200)]
    rows[150] = '{"path": "b.wav", "text": ' + "[" * depth + "]" * depth + "}"
    corpus = read_corpus(put(tmp_path / "m.jsonl", rows), require_audio=False)
    assert (len(corpus), [p.where for p in corpus.problems]) == (199, ["m.jsonl, line 151"])


def test_lines_inside_a_csv_cell_are_not_rows_wherever_a_block_ends(tmp_path, one_by_one):
    texts = [f"Number {n}." if n % 149 else "A list:" + "\nof, items" * 9 for n in range(3000)]
    rows = ["id,text", *(f'{n},"{text}"' for n, text in enumerate(texts))]
    corpus = read_corpus(put(tmp_path / "t.csv", rows), require_audio=False)
    assert (corpus.table["text"].to_pylist(), corpus.problems) == (texts, [])
