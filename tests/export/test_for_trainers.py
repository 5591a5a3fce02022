import csv
import json
import shlex

import numpy as np
import pytest
import soundfile

from tests.clips import voice, write_corpus
from tests.corpus.writers import ids, kinds
from tests.export.awkward import SPEAKERS, TEXTS, awkward
from ttsdata import Corpus, export_corpus, read_corpus
from ttsdata.audio.source import AudioSource
from ttsdata.cli.main import main
from ttsdata.errors import CorpusError, UsageError

RATES = {"piper": 22_050, "matcha": 22_050, "f5": 24_000, "styletts2": 24_000, "voxcpm": 16_000}


def corpus_of(*rows):
    return Corpus.from_records(
        {"id": f"c{n}", "audio": (voice(0.5, seed=n), 16_000), "text": "Hi."} | row
        for n, row in enumerate(rows)
    )


def csv_rows(folder):
    with open(folder / "metadata.csv", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="|"))


@pytest.mark.parametrize("to", RATES)
def test_an_export_reads_back_with_its_texts_and_speakers_after_a_move(tmp_path, to):
    export = export_corpus(awkward(), tmp_path / "out", to=to)
    lost = ["bar", "lines"] if to == "matcha" else []
    assert kinds(export) == [(id, "malformed_row") for id in lost]
    back = read_corpus((tmp_path / "out").rename(tmp_path / "moved"))
    expected = [(id, TEXTS[id], SPEAKERS[id]) for id in TEXTS if id not in lost]
    assert [(one.id, one.text, one.speaker) for one in back] == expected
    for one in back:
        info = soundfile.info(one.audio.path)
        assert (info.samplerate, info.channels, info.subtype) == (RATES[to], 1, "PCM_16")
        assert info.duration == pytest.approx(0.5 + list(TEXTS).index(one.id) / 20, abs=1e-3)
    assert export.utterances == len(back)


def test_a_list_that_was_edited_is_not_passed_over(tmp_path):
    export_corpus(awkward(), tmp_path, to="piper")
    listed = tmp_path / "metadata.csv"
    listed.write_bytes(listed.read_bytes().replace(b"quiet", b"loud"))
    with pytest.raises(CorpusError, match=r"metadata\.csv has changed"):
        read_corpus(tmp_path)
    texts = {one.id: one.text for one in read_corpus(listed)}
    assert texts == TEXTS | {"plain": "A loud morning."}
    (tmp_path / "ttsdata-export.json").write_text("[]")
    with pytest.raises(CorpusError, match="not a record"):
        read_corpus(tmp_path)


@pytest.mark.parametrize("to", ["matcha", "voxcpm"])
def test_copies_and_overlapping_slices_stay_on_one_side(tmp_path, to):
    soundfile.write(tmp_path / "long.wav", voice(4), 16_000)
    slices = [AudioSource(str(tmp_path / "long.wav"), start=n / 3, duration=0.5) for n in range(9)]
    copies = [(voice(0.5, seed=1 + n % 6), 16_000) for n in range(12)]
    corpus = corpus_of(*({"audio": audio} for audio in slices + copies))
    export = export_corpus(corpus, tmp_path / "out", to=to, val_size=7)
    train, val = (
        {int(id[1:]) for id in ids(read_corpus(tmp_path / "out", subsets=side))}
        for side in ("train", "val")
    )
    assert min(val) < 9 <= max(val)
    assert not [(a, b) for a in train for b in val if max(a, b) < 9 and abs(a - b) == 1]
    assert not [(a, b) for a in train for b in val if min(a, b) >= 9 and abs(a - b) == 6]
    assert {problem.kind for problem in export.problems} == {"overlaps_validation"}
    assert len(train | val) == export.utterances == 21 - len(export.problems)
    assert len(list((tmp_path / "out/wavs").iterdir())) == export.utterances
    (listed,) = (tmp_path / "out").glob("val.*")
    assert {int(id[1:]) for id in ids(read_corpus(listed))} == val


def test_one_recording_gives_no_validation_clips_and_says_so(tmp_path):
    export = export_corpus(corpus_of({}), tmp_path, to="matcha")
    assert (tmp_path / "val.txt").read_text() == ""
    assert any("no validation clips" in note for note in export.notes)


def test_f5_gets_spoken_text_and_only_clips_that_it_would_use(tmp_path):
    rows = [
        {"text": "It costs $5."},
        {"text": "Es sind 3.", "language": "de"},
        {"text": "Ni 3.", "language": "tlh"},
        {"audio": (voice(0.2), 16_000)},
        {"audio": (np.zeros(8000, np.float32), 16_000)},
    ]
    export = export_corpus(corpus_of(*rows), tmp_path, to="f5")
    texts = [text for _, text in csv_rows(tmp_path)]
    assert texts == ["text", "It costs five dollars.", "Es sind drei."]
    assert kinds(export) == [("c2", "malformed_row"), ("c3", "too_short"), ("c4", "silent")]


def test_styletts2_gets_phonemes_and_keeps_those_that_it_is_given(tmp_path):
    export_corpus(corpus_of({"text": "2 cats."}), tmp_path / "words", to="styletts2")
    assert (tmp_path / "words/train_list.txt").read_text() == "c0.wav|tˈuː kˈæts.|0\n"
    rows = [{"text": '"tˈuː"'}, {"text": "tˈuː 2"}, {"text": "tˈuː" * 200}]
    export = export_corpus(corpus_of(*rows), tmp_path / "ipa", to="styletts2")
    assert (tmp_path / "ipa/train_list.txt").read_text() == 'c0.wav|"tˈuː"|0\n'
    assert [problem.id for problem in export.problems] == ["c1", "c2"]


def test_piper_gets_one_language_and_its_voice(tmp_path):
    rows = [{"language": "pt-BR"}, {"language": "de"}, {"language": "pt-BR"}]
    export = export_corpus(corpus_of(*rows), tmp_path, to="piper")
    assert csv_rows(tmp_path) == [["c0.wav", "Hi."], ["c2.wav", "Hi."]]
    assert kinds(export) == [("c1", "malformed_row")]
    assert {"--data.espeak_voice=pt-br", "--model.num_speakers=1"} <= {*export.commands[0].split()}


def test_a_peak_that_resampling_raises_is_not_clipped(tmp_path):
    square = np.sign(np.sin(np.arange(8000) / 20 + 0.01)).astype(np.float32)
    export_corpus(corpus_of({"audio": (square, 16_000)}), tmp_path, to="piper")
    samples, _ = soundfile.read(tmp_path / "wavs/c0.wav")
    assert 0.99 < np.abs(samples).max() <= 1
    assert np.median(np.abs(samples)) < 0.9


def test_ljspeech_is_the_same_to_a_csv_reader_and_to_one_that_splits(tmp_path):
    export_corpus(awkward(), tmp_path, to="ljspeech")
    texts = {id: text for id, text in TEXTS.items() if id not in ("bar", "lines")}
    split = [line.split("|") for line in (tmp_path / "metadata.csv").read_text().splitlines()]
    assert csv_rows(tmp_path) == split
    assert {id: text.strip() for id, _, text in split} == texts
    assert {one.id: one.text for one in read_corpus(tmp_path)} == texts


def test_the_command_prints_the_next_one_ready_for_a_shell(tmp_path, capsys):
    out = tmp_path / "it's $HOME"
    corpus = str(write_corpus(tmp_path / "corpus"))
    assert main(["export", corpus, str(out), "--to", "piper"]) == 0
    words = shlex.split(capsys.readouterr().out.partition("Next:\n")[2])
    assert {f"--data.csv_path={out}/metadata.csv", "--model.num_speakers=3"} <= {*words}
    flags = ["--to", "voxcpm", "--val-size", "3", "--json"]
    assert main(["export", corpus, str(tmp_path / "vox"), *flags]) == 0
    assert json.loads(capsys.readouterr().out)["commands"][0].startswith("voxcpm validate")
    assert len(read_corpus(tmp_path / "vox", subsets="val")) == 3


def test_what_a_trainer_cannot_use_is_refused(tmp_path):
    with pytest.raises(UsageError, match="no list for validation"):
        export_corpus(corpus_of({}), tmp_path, to="piper", val_size=0.1)
    with pytest.raises(UsageError, match="cannot hold the path"):
        export_corpus(corpus_of({}), tmp_path / "a|b", to="matcha")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("names", [["9", "10", "2"], ["bob", None, "ann"]])
def test_speakers_get_the_numbers_that_the_target_gives_them(tmp_path, names):
    export_corpus(corpus_of(*({"speaker": name} for name in names)), tmp_path, to="matcha")
    numbers = json.loads((tmp_path / "speakers.json").read_text())
    assert list(numbers) in (["2", "9", "10"], ["unnamed", "ann", "bob"])
    assert list(numbers.values()) == [0, 1, 2]
