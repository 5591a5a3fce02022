"""A second `prepare`, and a repair, forget none of the first one's options."""

import json
import os
import shutil
import sys

import pyarrow as pa
import pytest
import soundfile
import torch

from tests.clips import edit_row, read_rows, voice, write_rows
from ttsdata import (
    Cleaning,
    Corpus,
    Extractor,
    LogMel,
    Store,
    TextFrontend,
    TTSDataError,
    TTSDataset,
    prepare,
    read_corpus,
)
from ttsdata.cli.main import main
from ttsdata.common.hashing import digest

SELECTED = ["c000", "c006", "c009"]


class TokenIds(Extractor):
    axis, version = "tokens", 1

    def extract(self, clips):
        return [clip.ids for clip in clips]


@pytest.fixture
def run(corpus_folder, tmp_path, monkeypatch):
    """The command, on a corpus with another column, after a first run with many options."""
    monkeypatch.chdir(tmp_path)
    write_rows(
        corpus_folder, [row | {"mood": "calm", "take": 7} for row in read_rows(corpus_folder)]
    )
    (tmp_path / "bad.txt").write_text("c003\n")

    def command(flags=""):
        return main(["prepare", str(corpus_folder), "store", "--num-workers", "0", *flags.split()])

    assert command("--keep mood --exclude-ids bad.txt --speakers s0 --language de") == 0
    return command


def contents():
    return {e.id: (e.language, e.extras.get("mood")) for e in TTSDataset("store")}


def unrecord(folder):
    """Make the header one of a release that recorded no options."""
    facts = json.loads((folder / "store.json").read_text())
    del facts["checksum"]
    facts["origin"] = facts["origin"].partition(" read with ")[0]
    (folder / "store.json").write_text(json.dumps(facts | {"checksum": digest(facts)}))


@pytest.mark.parametrize("verify", [False, True])
def test_the_selection_the_reading_and_the_columns_stay(run, corpus_folder, verify):
    assert run("--verify" if verify else "--waveforms") == 0
    assert contents() == dict.fromkeys(SELECTED, ("de", "calm"))
    assert prepare(corpus_folder, "store", verify=verify).computed == 0
    assert contents() == dict.fromkeys(SELECTED, ("de", "calm"))


def test_a_repair_adds_a_column_to_those_that_are_kept(run):
    assert run("--verify --keep take") == 0
    assert TTSDataset("store")[0].extras == {"mood": "calm", "take": 7}


def test_an_option_that_is_given_wins_and_reset_drops_all(run):
    assert run("--speakers s1 --language fr") == 0
    assert contents() == dict.fromkeys(["c001", "c004", "c007", "c010"], ("fr", "calm"))
    assert run("--reset") == run() == 0
    assert list(contents().values()) == [(None, None)] * 12


@pytest.mark.parametrize("lost", [None, "tables/edition-*", "shards/features-*"])
def test_a_repair_keeps_the_clips_of_a_store_that_recorded_nothing(run, tmp_path, lost):
    unrecord(tmp_path / "store")
    for path in (tmp_path / "store").glob(lost) if lost else ():
        path.unlink()
    for _ in range(2):
        assert run("--verify") == 0
        assert contents() == dict.fromkeys(SELECTED, ("de", "calm"))


def test_what_such_a_store_cannot_tell_is_refused(run, corpus_folder, tmp_path, capsys):
    unrecord(tmp_path / "store")
    assert run() == 2
    assert "'c001', which may have been left out" in capsys.readouterr().err
    edit_row(corpus_folder, 6, text="another")
    assert run("--verify") == 2
    assert "another text, speaker, language or slice, first 'c006'" in capsys.readouterr().err
    next(tmp_path.glob("store/tables/part-*")).unlink()
    assert run("--verify") == 2
    assert "index of 3 clips is damaged" in capsys.readouterr().err
    assert run("--verify --speakers s0 --exclude-ids bad.txt") == 0
    assert list(contents()) == SELECTED


def test_such_a_store_takes_clips_that_are_newer(corpus_folder, tmp_path):
    unrecord(prepare(corpus_folder, tmp_path / "store").path)
    soundfile.write(corpus_folder / "new.wav", voice(0.5, seed=51), 16_000)
    write_rows(
        corpus_folder, [*read_rows(corpus_folder), {"audio_filepath": "new.wav", "text": "a"}]
    )
    store = prepare(corpus_folder, tmp_path / "store")
    assert (store.computed, store.reused) == (1, 12)


def test_a_repair_keeps_what_was_selected_in_python(corpus_folder, tmp_path):
    prepare(
        read_corpus(corpus_folder).select(exclude_ids="c003", speakers="s0"), tmp_path / "store"
    )
    moved = shutil.move(corpus_folder, tmp_path / "moved")
    for source in (moved, read_corpus(moved)):
        assert prepare(source, tmp_path / "store", verify=True).index["id"].to_pylist() == SELECTED


@pytest.mark.parametrize("is_recorded", [True, False])
def test_extras_keep_their_tokenizer(corpus_folder, tmp_path, is_recorded):
    folder, extractor = tmp_path / "store", TokenIds()
    prepare(corpus_folder, folder, extract={"ids": extractor}, tokenizer="byte", num_workers=0)
    if not is_recorded:
        unrecord(folder)
    for extractor.version in (1, 2):
        example = TTSDataset(prepare(corpus_folder, folder, extract={"ids": extractor}))[0]
        assert torch.equal(example.extras["ids"], TextFrontend("byte").encode(example.text))


def test_extras_and_a_tokenizer_that_cannot_be_made_again_are_asked_for(corpus_folder, tmp_path):
    folder, extract = tmp_path / "store", {"ids": TokenIds()}
    shouting = TextFrontend("byte", normalizer=str.upper)
    prepare(corpus_folder, folder, extract=extract, tokenizer=shouting, num_workers=0)
    with pytest.raises(TTSDataError, match="give tokenizer="):
        prepare(corpus_folder, folder, extract=extract)
    for options in ({}, {"verify": True, "extract": {"other": torch.abs}}):
        with pytest.raises(TTSDataError, match=r"the extras ids.*extract="):
            prepare(corpus_folder, folder, **options)
    assert Store(folder).extras == ["ids"]
    assert prepare(corpus_folder, folder, extract={}).extras == []


def test_the_settings_of_the_audio_stay_until_a_reset(corpus_folder, tmp_path):
    def settings(store):
        return store.mel, store.cleaning, store.dtype, store.holds("waveform")

    given = {"mel": LogMel.hifigan(), "cleaning": Cleaning(trim=True), "dtype": "float16"}
    prepare(corpus_folder, tmp_path / "store", **given, waveforms=True)
    store = prepare(corpus_folder, tmp_path / "store")
    assert (*settings(store), store.computed) == (*given.values(), True, 0)
    store = prepare(corpus_folder, tmp_path / "store", reset=True)
    assert settings(store) == (LogMel(), Cleaning(), "float32", False)


@pytest.mark.parametrize(
    "options", [{"tokenizer": "byte"}, {"dtype": "float16", "features": False}, {"reset": "no"}]
)
def test_an_option_without_effect_is_refused(corpus_folder, tmp_path, options):
    with pytest.raises(TTSDataError, match=next(iter(options))):
        prepare(corpus_folder, tmp_path / "store", **options)


@pytest.mark.parametrize("verify", [True, False])
def test_markup_in_such_a_store_is_no_forgotten_option(corpus_folder, tmp_path, verify):
    said = read_corpus(corpus_folder)
    texts = said.table["text"].to_pylist()
    marked_up = [f"{('HOST', 'GUEST')[row % 2]}: {text}" for row, text in enumerate(texts)]
    column = pa.array(marked_up, said.table["text"].type)
    table = said.table.set_column(said.table.column_names.index("text"), "text", column)
    store = prepare(Corpus(table, said.problem_table, said.origin), tmp_path / "store")
    unrecord(store.path)
    rows = zip(read_rows(corpus_folder), marked_up, strict=True)
    write_rows(corpus_folder, [row | {"text": text} for row, text in rows])
    store = prepare(corpus_folder, store.path, verify=verify)
    assert store.index["text"].to_pylist() == (marked_up if verify else texts)
    assert store.computed == 0


def test_a_copy_of_the_corpus_does_not_bring_excluded_clips_back(run, corpus_folder, tmp_path):
    unrecord(tmp_path / "store")
    os.utime(tmp_path / "store/store.json", (1, 1))
    with pytest.raises(TTSDataError, match="'c001', which may have been left out"):
        prepare(shutil.copytree(corpus_folder, tmp_path / "copy"), "store")


def test_a_repair_from_another_corpus_is_refused(corpus_folder, tmp_path):
    corpus = read_corpus(corpus_folder)
    prepare(corpus.select(speakers="s0"), tmp_path / "store")
    write_rows(corpus_folder, read_rows(corpus_folder)[1:3])
    with pytest.raises(TTSDataError, match="none of the 4 clips"):
        prepare(corpus_folder, tmp_path / "store", verify=True)
    assert len(Store(tmp_path / "store")) == 4


def test_a_repair_keeps_each_flag_of_the_cleaning_that_is_left_out(run):
    assert run("--trim --margin 0.2 --loudness -23") == run("--verify --trim") == 0
    assert Store("store").cleaning == Cleaning(trim=True, margin=0.2, loudness=-23)


def test_new_reading_rules_compute_no_extra_whose_ids_stay(corpus_folder, tmp_path, monkeypatch):
    options = {"extract": {"ids": TokenIds()}, "features": False, "num_workers": 0}
    first = prepare(corpus_folder, tmp_path / "store", **options)
    for module in list(sys.modules.values()):
        if module.__name__.startswith("ttsdata.") and "RULES_VERSION" in vars(module):
            monkeypatch.setattr(module, "RULES_VERSION", module.RULES_VERSION + 1)
    again = prepare(corpus_folder, tmp_path / "store", **options)
    assert again.header.made_from != first.header.made_from  # the texts were read again
    assert (first.computed, again.computed) == (12, 0)
