"""Manifests as people save them, with bad rows, and past the limits."""

import csv
import gzip
import json
import re
import tempfile
from pathlib import Path
from unicodedata import normalize

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.corpus import writers
from tests.corpus.writers import ids, kinds, put, synthetic
from ttsdata.corpus import read_corpus
from ttsdata.errors import CorpusError

WITH_HEADER = [writers.coqui, writers.audiofolder, writers.spreadsheet, writers.commonvoice]
WITHOUT_HEADER = [writers.ljspeech, writers.vits, writers.piper, writers.styletts, writers.jsonl]
MANIFESTS = [*WITH_HEADER, *WITHOUT_HEADER, writers.kaldi]
TREES = [writers.libritts, writers.librispeech, writers.vctk, writers.arctic, writers.pairs]

FORMS = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n \t\n"),
    "no final newline": lambda text: text.rstrip("\n"),
    "spaces around fields": lambda text: re.sub(r"[|\t]|(?=\n)", r" \g<0> ", text),
    "backslashes": lambda text: text.replace("wavs/", "wavs\\\\" if text[0] == "{" else "wavs\\"),
    "decomposed accents": lambda text: normalize("NFD", text),
    "names in another case": lambda text: re.sub(
        "audio_filepath|audio_file|file_name|text|transcription|speaker|path|sentence|client_id",
        lambda name: name[0].upper(),
        text,
    ),
}


def each(layouts):
    return pytest.mark.parametrize("write", layouts, ids=lambda write: write.__name__)


def rewrite(path, change):
    put(path, change(path.read_bytes().decode()))


def contents(corpus):
    return [(u.id, u.text, u.speaker, u.audio) for u in corpus]


@each(MANIFESTS + TREES)
def test_each_way_of_saving_gives_the_result_of_the_clean_file(tmp_path, write):
    write(tmp_path, synthetic())
    clean = contents(read_corpus(tmp_path))
    files = {
        path: path.read_bytes().decode()
        for path in tmp_path.rglob("[!.]*")
        if path.is_file() and path.suffix not in (".wav", ".flac")
    }
    for name, form in FORMS.items():
        for path, text in files.items():
            put(path, form(text))
        corpus = read_corpus(tmp_path)
        assert (contents(corpus), corpus.problems) == (clean, []), name


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@each([*WITHOUT_HEADER[:4], writers.coqui, writers.commonvoice, writers.libritts])
def test_the_quoting_that_a_spreadsheet_adds_is_undone(tmp_path, write, quoting):
    write(tmp_path, synthetic())
    clean = contents(read_corpus(tmp_path))
    for path in [path for path in tmp_path.rglob("*") if path.suffix[1:] in ("csv", "tsv", "txt")]:
        if not path.name.endswith("normalized.txt"):
            separator = "\t" if path.suffix == ".tsv" else "|"
            rows = [line.split(separator) for line in path.read_text("utf-8").split("\n")[:-1]]
            with open(path, "w", encoding="utf-8", newline="") as file:
                csv.writer(file, delimiter=separator, quoting=quoting).writerows(rows)
    corpus = read_corpus(tmp_path)
    assert (contents(corpus), corpus.problems) == (clean, [])


def test_every_transcript_of_ljspeech_is_read_as_it_is_written(reference):
    manifest = reference / "ljspeech-text/metadata.csv"
    rows = [line.split("|") for line in manifest.read_text("utf-8").splitlines()]
    corpus = read_corpus(manifest, require_audio=False)
    assert [(u.id, u.text) for u in corpus] == [(id, text.strip()) for id, _, text in rows]


@each([writers.librispeech, writers.arctic])
def test_an_empty_manifest_among_many_is_reported(tmp_path, write):
    write(tmp_path, synthetic())
    empty = put(min([*tmp_path.rglob("*.trans.txt"), *tmp_path.rglob("*.data")]), "")
    corpus = read_corpus(tmp_path)
    assert len(corpus) == 3
    assert [p.where for p in corpus.problems] == [str(empty.relative_to(tmp_path))]


def test_spaces_around_commas_and_empty_spreadsheet_rows_are_ignored(tmp_path):
    lines = ["file_name , text ,", ' a.wav , "One, two." ,', ",,", " b.wav , Three. ,"]
    corpus = read_corpus(put(tmp_path / "metadata.csv", lines), require_audio=False)
    assert [(u.id, u.text) for u in corpus] == [("a", "One, two."), ("b", "Three.")]
    assert corpus.problems == []


@each(WITH_HEADER)
def test_a_title_above_the_header_is_passed_over(tmp_path, write):
    rewrite(write(tmp_path, synthetic()), lambda text: "My corpus, version 2\n\n" + text)
    corpus = read_corpus(tmp_path)
    assert ([u.text for u in corpus], corpus.problems) == (writers.TEXTS, [])


@each(WITHOUT_HEADER)
def test_a_title_without_a_header_is_reported_since_it_may_be_a_broken_row(tmp_path, write):
    manifest = write(tmp_path, synthetic())
    rewrite(manifest, lambda text: "My corpus\n" + text)
    corpus = read_corpus(tmp_path)
    assert [u.text for u in corpus] == writers.TEXTS
    assert [p.where for p in corpus.problems] == [f"{manifest.relative_to(tmp_path)}, line 1"]


@pytest.mark.parametrize(
    "header", ["id|raw|normalised", "ID|Transcription|Normalized Transcription"]
)
def test_ljspeech_may_have_a_header(tmp_path, header):
    rewrite(writers.ljspeech(tmp_path, synthetic()), lambda text: f"{header}\n{text}")
    corpus = read_corpus(tmp_path)
    assert ([u.text for u in corpus], corpus.problems) == (writers.TEXTS, [])


@each([writers.ljspeech, writers.jsonl, writers.audiofolder, writers.vctk, writers.pairs])
def test_file_names_may_differ_in_case_and_in_how_accents_are_composed(tmp_path, write):
    clips = synthetic()
    clips[0].id = "café"
    write(tmp_path, clips)
    clean = ids(read_corpus(tmp_path))
    for path in [*tmp_path.rglob("*.wav"), *tmp_path.rglob("*.flac")]:
        path.rename(path.with_name(normalize("NFD", path.stem) + path.suffix.upper()))
    corpus = read_corpus(tmp_path)
    assert (ids(corpus), corpus.problems) == (clean, [])
    assert all(Path(u.audio).exists() for u in corpus)


@each(MANIFESTS)
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_gets_a_message_that_names_the_option(tmp_path, write, encoding):
    texts = ["Plain words come first.", "Café au lait for two."]
    manifest = write(tmp_path, synthetic(texts))
    for path in manifest.parent.iterdir():
        if path.is_file():
            put(path, path.read_text("utf-8").encode(encoding))
    with pytest.raises(CorpusError, match=r", line \d: .* encoding="):
        read_corpus(tmp_path)
    assert [u.text for u in read_corpus(tmp_path, encoding=encoding)] == texts


def test_the_line_of_a_bad_byte_is_exact_deep_in_a_file(tmp_path):
    manifest = put(tmp_path / "metadata.csv", b"a|Some words.\n" * 50_000 + b"b|caf\xe9\n")
    with pytest.raises(CorpusError, match="line 50001:"):
        read_corpus(manifest)


@pytest.mark.slow
@each([*WITH_HEADER, *WITHOUT_HEADER])
def test_one_bad_line_never_stops_the_reading_or_shifts_its_neighbours(write):
    with tempfile.TemporaryDirectory() as root:
        manifest = write(Path(root), synthetic())
        lines, clean = manifest.read_bytes().decode().split("\n"), contents(read_corpus(root))

        @given(st.text('ab"|,;\t{}[]:\\/ \0é', max_size=12), st.integers(1, 6))
        def check(junk, at):
            # This would close the first text's quotation mark, as a cell of two lines does.
            assume(at > 1 or not re.match(r'[^|\t]+" *([|\t]|$)', junk))
            put(manifest, "\n".join([*lines[:at], junk, *lines[at:]]))
            assert contents(read_corpus(root)) == clean

        check()


def test_a_csv_cell_may_span_lines_but_an_open_quote_swallows_no_row(tmp_path):
    lines = ["file_name,text", 'a.wav,"One', "", 'two."', 'b.wav,"Open', "c.wav,Plain", 'd.wav,5"']
    lines += ["e.wav,One, two", 'f.wav,"Open again']
    corpus = read_corpus(put(tmp_path / "metadata.csv", lines), require_audio=False)
    assert [u.text for u in corpus] == ["One\n\ntwo.", "Plain", '5"']
    assert [p.where[-6:] for p in corpus.problems] == ["line 5", "line 8", "line 9"]


@pytest.mark.parametrize(
    "bad",
    [
        *("{", "[1, 2]", "null", "[" * 9999, '{"audio_filepath": "b.wav"}', '{"text": "No file."}'),
        '{"audio_filepath": "b.wav", "text": "x"} {"audio_filepath": "d.wav", "text": "x"}',
        *(
            json.dumps({"audio_filepath": "b.wav", "text": "x"} | change)
            for change in (
                *({"text": ["x"]}, {"text": "\ud800"}, {"audio_filepath": 7}, {"speaker": {}}),
                *({"duration": "long"}, {"duration": -1}, {"offset": 1e999}, {"duration": 10**400}),
            )
        ),
    ],
    ids=lambda bad: bad[-30:],
)
def test_a_bad_json_row_is_reported_at_its_line(tmp_path, bad):
    a, c = (json.dumps({"audio_filepath": f"{id}.wav", "text": "Hi."}) for id in "ac")
    corpus = read_corpus(put(tmp_path / "m.jsonl", [a, bad, c]), require_audio=False)
    assert ids(corpus) == ["a", "c"]
    assert [(p.kind, p.where) for p in corpus.problems] == [("malformed_row", "m.jsonl, line 2")]


def test_a_json_list_reads_as_json_lines_do(tmp_path):
    manifest = writers.jsonl(tmp_path, synthetic())
    clean = contents(read_corpus(tmp_path))
    rewrite(
        manifest, lambda text: json.dumps(list(map(json.loads, text.split("\n")[:-1])), indent=1)
    )
    assert contents(read_corpus(tmp_path)) == clean


def test_a_url_is_reported_and_not_fetched(tmp_path):
    url = put(tmp_path / "a.wav", b"").as_uri()
    corpus = read_corpus(put(tmp_path / "list.txt", [f"{url}|Hello."]))
    assert ["is a URL" in p.message for p in corpus.problems] == [True]


def test_a_line_past_the_limit_is_skipped(tmp_path):
    lines = ["a|One.", "b|" + "x" * 1_000_000, "c|Three."]
    corpus = read_corpus(put(tmp_path / "metadata.csv", lines), require_audio=False)
    assert (ids(corpus), kinds(corpus)) == (["a", "c"], [("", "malformed_row")])
    assert "limit of 1,000,000" in corpus.problems[0].message


def test_a_file_without_line_ends_is_refused_before_its_end(tmp_path):
    with open(put(tmp_path / "metadata.csv", "a|One"), "r+b") as file:
        file.truncate(1 << 36)
    with pytest.raises(CorpusError, match="limit of 64,000,000"):
        read_corpus(tmp_path)


def test_a_gzip_bomb_is_refused_before_its_end(tmp_path):
    bomb = put(tmp_path / "cuts.jsonl.gz", gzip.compress((b" " * 9999 + b"\n") * 1000) * 100)
    with pytest.raises(CorpusError, match="200 times its size"):
        read_corpus(bomb)
