"""`ttsdata curate` on the sample's synthetic speech, with faults planted in it."""

import json
import shutil

import numpy as np
import pytest
import soundfile

from tests.clips import edit_row, read_rows, write_decisions, write_rows
from tests.models.hub import WAV2VEC2, downloaded
from ttsdata import curate_corpus, read_corpus
from ttsdata.cli.demo import SAMPLE
from ttsdata.cli.main import main
from ttsdata.corpus.decisions_file import FILE_NAME

pytestmark = pytest.mark.filterwarnings("ignore:Obeying")


@pytest.fixture
def folder(tmp_path):
    """Six clips of one voice, from `synthetic-01` on in steps of three."""
    folder = shutil.copytree(SAMPLE, tmp_path / "corpus")
    write_rows(folder, read_rows(folder)[:18:3])
    return folder


def silence(folder, number):
    soundfile.write(folder / read_rows(folder)[number]["audio_filepath"], np.zeros(32_000), 16_000)


def curate(folder, capsys, *flags):
    assert main(["curate", str(folder), "--num-workers=0", *flags]) == 0
    return capsys.readouterr().out


def lines(folder):
    return list(map(json.loads, (folder / FILE_NAME).read_text().splitlines()))


@pytest.mark.slow
def test_it_drops_what_is_certain_overrules_no_person_and_does_nothing_twice(folder, capsys):
    silence(folder, 1)
    silence(folder, 2)
    write_decisions(folder, ("synthetic-07", "keep"), ("nobody", "drop"))
    edit_row(folder, 0, text="Чайник выключился, как только пошёл дождь.")
    printed = curate(folder, capsys, "--no-asr")
    assert "dropped synthetic-04 (silent)" in printed
    assert "'nobody' (line 2)" in printed
    assert [(one["id"], one["action"], one["by"]) for one in lines(folder)[2:]] == [
        ("synthetic-04", "drop", "curate")
    ]
    curate(folder, capsys, "--no-asr", "--drop-worst=0.5")
    written = lines(folder)
    assert [one["reason"] for one in written[3:]] == ["worst"]
    for flags in (["--drop-worst=0.5"], []):
        assert "Nothing new" in curate(folder, capsys, "--no-asr", *flags)
        assert lines(folder) == written
    assert "synthetic-07" in read_corpus(folder)


@pytest.mark.slow
def test_it_names_the_rows_that_training_would_stop_on(folder, capsys):
    for row in read_rows(folder)[:2]:
        (folder / row["audio_filepath"]).unlink()
    write_decisions(folder, ("synthetic-01", "drop"))
    assert "count towards max_skipped: 1." in curate(folder, capsys, "--no-asr")


@pytest.mark.slow
def test_a_reading_is_written_as_spoken_until_a_person_changes_the_text(folder):
    rows = read_rows(SAMPLE)
    write_rows(
        folder, [rows[1] | {"text": "She counted 12/ boats in the harbour before breakfast."}]
    )
    options = {"asr": downloaded(WAV2VEC2), "num_workers": 0}
    (added,) = curate_corpus(folder, **options).added
    spoken = "She counted twelve boats in the harbour before breakfast."
    assert added.text == read_corpus(folder)[0].text == spoken
    assert curate_corpus(folder, **options).added == []
    edit_row(folder, 0, text="She counted twelve boats.")
    assert read_corpus(folder)[0].text == "She counted twelve boats."


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--drop-worst=15"], "a share from 0"),
        (["--no-decisions"], "--decisions FILE"),
        (["--decisions=absent/mine.jsonl"], "--decisions"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(folder, capsys, flags, message):
    assert main(["curate", str(folder), *flags]) == 2
    assert message in capsys.readouterr().err
    assert not (folder / FILE_NAME).exists()
