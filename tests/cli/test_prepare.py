import json

import pytest

from ttsdata import Cleaning, LogMel, Store
from ttsdata.cli.main import main


def test_it_prints_what_was_computed_reused_and_skipped(corpus_folder, tmp_path, capsys):
    def run(*flags):
        assert main(["prepare", str(corpus_folder), str(tmp_path / "out"), "--json", *flags]) == 0
        printed = capsys.readouterr()
        result = json.loads(printed.out)
        return result["computed"], result["reused"], result["skipped"], printed.err

    assert run() == (12, 0, 0, "")
    (corpus_folder / "c003.wav").write_bytes(b"broken")
    *counts, warning = run("--max-skipped", "0.1", "--verify")
    assert counts == [0, 11, 1]
    assert "line 4: 'c003' [unreadable_audio]" in warning


@pytest.mark.parametrize(
    ("choice", "mel"), [("hifigan", LogMel.hifigan()), ('{"n_mels": 40}', LogMel(n_mels=40))]
)
def test_flags_reach_the_store(corpus_folder, tmp_path, choice, mel):
    flags = [
        "--trim",
        "--margin",
        "0.2",
        "--loudness",
        "-23",
        "--waveforms",
        "--dtype",
        "float16",
        "--speakers",
        "s0",
    ]
    assert (
        main(["prepare", str(corpus_folder), str(tmp_path / "out"), "--mel", choice, *flags]) == 0
    )
    store = Store(tmp_path / "out")
    assert (len(store), store.mel, store.dtype, store.holds("waveform")) == (
        4,
        mel,
        "float16",
        True,
    )
    assert store.cleaning == Cleaning(trim=True, margin=0.2, loudness=-23)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("nowhere out", 2, "no corpus at"),
        ("corpus out --mel wavenet", 2, "speecht5, hifigan"),
        ("corpus out --margin 1", 2, "Add --trim"),
        ("corpus corpus", 1, "not a store's"),
        ("corpus out --speaker-embeddings corpus", 1, "speaker 's0'"),
    ],
)
def test_a_mistake_gets_a_message(corpus_folder, monkeypatch, capsys, arguments, status, message):
    monkeypatch.chdir(corpus_folder.parent)
    assert main(["prepare", *arguments.split()]) == status
    assert message in capsys.readouterr().err


def test_a_tokenizer_that_the_store_would_not_keep_is_named(corpus_folder, tmp_path, capsys):
    command = ["prepare", str(corpus_folder), str(tmp_path / "store")]
    assert main([*command, "--tokenizer", "byte"]) == 2
    assert "give --tokenizer to training" in capsys.readouterr().err
    assert main([*command, "--lowercase", "--extract", "energy"]) == 2
    assert "give --lowercase to training" in capsys.readouterr().err
    assert not (tmp_path / "store").exists()
