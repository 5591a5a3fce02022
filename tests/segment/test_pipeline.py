import json
import os
import re
import signal
import subprocess
import sys

import pytest
import soundfile

from tests.models.hub import downloaded, save_tiny_recognizer
from ttsdata import TTSDataModule, load_audio, read_corpus, segment_recordings
from ttsdata.cli.main import main
from ttsdata.corpus.finding.recordings import CutRecording
from ttsdata.errors import CorpusError, PathError, TTSDataWarning, UsageError
from ttsdata.models.recognizers import load_recognizer
from ttsdata.segment.folder import open_folder
from ttsdata.segment.listener import Scratch


@pytest.fixture
def cut(short_reading, wav2vec2, tmp_path):
    """Cut copies of one recording into tmp_path / "out"."""
    (tmp_path / "book.txt").write_text(short_reading.text)

    def cut(*names, **options):
        paths = [tmp_path / name for name in names]
        for path in paths:
            if not path.exists():
                short_reading.save(path)
        return segment_recordings(
            paths, tmp_path / "out", text=tmp_path / "book.txt", model=wav2vec2, **options
        )

    return cut


@pytest.mark.slow
def test_the_output_is_a_corpus_of_slices_with_distinct_ids(cut, tmp_path):
    corpus = cut("one/a.wav", "two/a.wav")
    opened = read_corpus(tmp_path / "out", keep=["confidence"])
    assert list(opened) == list(corpus)
    assert [clip.id.rpartition("-")[0] for clip in opened] == ["a", "two-a"]
    assert opened[1].audio.path == str(tmp_path / "two" / "a.wav")
    assert len(load_audio(opened[0].audio)) == pytest.approx(16_000 * opened[0].duration, abs=2)


@pytest.mark.slow
def test_edits_outlive_a_later_run_and_a_changed_option(cut, short_reading, tmp_path):
    cut("a.wav")
    manifest = tmp_path / "out" / "manifest.jsonl"
    manifest.write_text(manifest.read_text().replace("ugly", "<b>UGLY</b>").rstrip())
    texts = [clip.text for clip in cut("a.wav", "b.wav")]
    assert texts == [short_reading.text.replace("ugly", "<b>UGLY</b>"), short_reading.text]

    assert [clip.text for clip in cut("a.wav", max_seconds=9)] == texts


@pytest.mark.slow
@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_moved_recording_takes_its_rows_along(cut, tmp_path, is_replaced):
    [before] = cut("a.wav")
    manifest = tmp_path / "out" / "manifest.jsonl"
    manifest.write_text(manifest.read_text().replace("ugly", "UGLY"))
    (tmp_path / "a.wav").rename(tmp_path / "b.wav")
    if is_replaced:
        soundfile.write(tmp_path / "a.wav", [0.0] * 160_000, 16_000)
    [after] = corpus = cut("b.wav")
    assert (after.id, after.text) == (before.id, before.text.replace("ugly", "UGLY"))
    assert (after.audio.path, corpus.problems) == (str(tmp_path / "b.wav"), [])

    (tmp_path / "b.wav").rename(tmp_path / "c.wav")
    [again] = corpus = cut("c.wav", max_seconds=9)
    assert (again.text, corpus.problems) == (after.text, [])


@pytest.mark.slow
def test_a_wrong_text_by_mistake_leaves_the_earlier_cut(cut, short_reading, tmp_path):
    before = list(cut("a.wav"))
    (tmp_path / "book.txt").write_text("The keeper of the prison was paid by fees.")
    with pytest.raises(CorpusError, match="does not match the text"):
        cut("a.wav")
    assert list(read_corpus(tmp_path / "out", keep=["confidence"])) == before
    (tmp_path / "book.txt").write_text(short_reading.text)
    assert cut("a.wav").problems == []


@pytest.mark.slow
def test_a_clip_added_by_hand_is_trained_on(cut, short_reading, tmp_path):
    cut("a.wav")
    short_reading.save(tmp_path / "out" / "mine.wav")
    with open(tmp_path / "out" / "manifest.jsonl", "a") as manifest:
        manifest.write(json.dumps({"audio_filepath": "mine.wav", "text": short_reading.text}))
    corpus = cut("a.wav", max_seconds=9)
    batches = TTSDataModule(corpus, val_size=0, num_workers=0).train_dataloader()
    assert {id for batch in batches for id in batch.utterance_ids} == {corpus[0].id, "mine"}


@pytest.mark.slow
def test_a_numbered_speaker_is_another_in_each_recording(cut, short_reading, tmp_path):
    (tmp_path / "book.txt").write_text(f"[SPEAKER_00]: {short_reading.text}")
    assert [clip.speaker for clip in cut("a.wav")] == ["SPEAKER_00"]
    assert [clip.speaker for clip in cut("a.wav", "b.wav")] == ["SPEAKER_00", "b/SPEAKER_00"]


@pytest.mark.slow
def test_a_text_of_the_recordings_name_is_used(short_reading, wav2vec2, tmp_path):
    (tmp_path / "a.txt").write_text(short_reading.text.upper())
    [clip] = segment_recordings(short_reading.save(tmp_path / "a.wav"), model=wav2vec2)
    assert clip.text == short_reading.text.upper()


@pytest.mark.slow
def test_a_model_folder_counts_by_its_weights(cut, wav2vec2, tmp_path):
    def cut_with(model):
        text = tmp_path / "book.txt"
        return segment_recordings(tmp_path / "a.wav", tmp_path / "out", text=text, model=model)

    cut("a.wav")
    (link := tmp_path / "model").symlink_to(downloaded(wav2vec2))
    cut_with(link)
    assert not (tmp_path / "out" / "manifest.old").exists()
    link.unlink()
    with pytest.raises(CorpusError, match="does not match the text"):
        cut_with(save_tiny_recognizer(link, "A"))


@pytest.mark.slow
def test_a_bad_recording_is_named_and_the_others_are_cut(cut, short_reading, tmp_path):
    (tmp_path / "bad.wav").write_bytes(b"not audio")
    with pytest.warns(TTSDataWarning, match="bad gave no clip"):
        corpus = cut("bad.wav", "a.wav")
    assert (len(corpus), [p.kind for p in corpus.problems]) == (1, ["unreadable_audio"])
    assert "bad.wav" in (tmp_path / "out" / "problems.log").read_text()
    short_reading.save(tmp_path / "bad.wav")
    assert cut("bad.wav").problems == []


@pytest.mark.slow
def test_a_killed_run_keeps_the_recordings_that_it_finished(cut, short_reading, wav2vec2, tmp_path):
    first, second = short_reading.save(tmp_path / "a.wav"), tmp_path / "b.wav"
    os.mkfifo(second)  # which never gives a byte
    options = ["--output", tmp_path / "out", "--text", tmp_path / "book.txt", "--model", wav2vec2]
    run = subprocess.Popen([sys.executable, "-m", "ttsdata", "segment", first, second, *options])
    with open(second, "wb"):  # this returns when the run turns to the second recording
        run.kill()
        assert run.wait() == -signal.SIGKILL
    [finished] = read_corpus(tmp_path / "out")
    second.unlink()
    assert [clip.id for clip in cut("a.wav", "b.wav")] == [finished.id, "b" + finished.id[1:]]
    assert not (tmp_path / "out" / "manifest.old").exists()


@pytest.mark.slow
def test_a_killed_run_hears_no_window_again(reading, wav2vec2, tmp_path, monkeypatch):
    recording = reading.save(tmp_path / "a.wav")
    (tmp_path / "a.txt").write_text(reading.text)
    program = """
import os, signal, sys
from ttsdata import segment_recordings
from ttsdata.segment import listener

def write_and_die(*arguments, write=listener.write_whole):
    write(*arguments)
    os.kill(os.getpid(), signal.SIGKILL)

listener.write_whole = write_and_die
segment_recordings(sys.argv[1], sys.argv[2], model=sys.argv[3])
"""
    run = subprocess.run([sys.executable, "-c", program, recording, tmp_path / "out", wav2vec2])
    assert run.returncode == -signal.SIGKILL

    recognizer = load_recognizer(wav2vec2, may_round=True)
    emissions = recognizer.emissions
    heard = []
    monkeypatch.setattr(recognizer, "emissions", lambda one: heard.append(one) or emissions(one))
    resumed = segment_recordings(recording, tmp_path / "out", model=wav2vec2)
    fewer = len(heard)
    heard.clear()
    whole = segment_recordings(recording, tmp_path / "whole", model=wav2vec2)
    assert fewer == len(heard) - 1
    reading.assert_right(resumed)
    assert [(c.id, c.text) for c in resumed] == [(c.id, c.text) for c in whole]
    assert not [path for path in (tmp_path / "out").iterdir() if path.is_dir()]


@pytest.mark.slow
def test_a_finished_run_leaves_only_the_heard_windows_that_are_still_of_use(cut, tmp_path):
    out = tmp_path / "out"

    def left_by_a_kill(name, key="unfinished"):
        if not (tmp_path / name).exists():
            (tmp_path / name).write_text(name)
        scratch = Scratch(out, CutRecording.of(tmp_path / name), key)
        scratch.make()
        (scratch.path / "0123456789abcdef.npz").touch()
        (scratch.path / ".fedcba9876543210.npz.partial").touch()
        return scratch.path

    cut("a.wav")
    with open_folder(out) as folder:
        [saved] = folder.records.values()
    left_by_a_kill("a.wav")
    left_by_a_kill("saved.wav", saved.key)
    left_by_a_kill("changed.wav")
    (tmp_path / "changed.wav").write_text("another take")
    left_by_a_kill("deleted.wav")
    (tmp_path / "deleted.wav").unlink()
    (left_by_a_kill("no note.wav") / "recording.json").write_text("")
    waiting = left_by_a_kill("waiting.wav")
    shared = left_by_a_kill("shared.wav", saved.key)
    (shared / "mine.npz").touch()
    for folder in (out / ".heard-by-me", tmp_path / "elsewhere"):
        folder.mkdir()
        (folder / "0123456789abcdef.npz").touch()
    link = out / f".heard-{'0' * 32}"
    link.symlink_to(tmp_path / "elsewhere")

    cut("a.wav")
    left = {path: len(os.listdir(path)) for path in out.glob(".heard-*")}
    assert left == {waiting: 3, shared: 1, out / ".heard-by-me": 1, link: 1}


@pytest.mark.slow
def test_the_command_prints_the_problems(short_reading, wav2vec2, tmp_path, capsys):
    (tmp_path / "a.txt").write_text(f"CHAPTER II\n\n{short_reading.text}")
    command = ["segment", short_reading.save(tmp_path / "a.wav"), "--output", tmp_path / "out"]
    command = [*map(str, command), "--text", str(tmp_path / "a.txt"), "--model", wav2vec2]
    assert main(command) == 0
    assert re.search(
        r'unread_text: a.wav, 0:02.\d: nobody read "CHAPTER II"', capsys.readouterr().out
    )
    assert main([*command, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["clips"], len(result["problems"])) == (1, 1)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"recordings": "absent.mp3"}, PathError, "no recording at 'absent.mp3'"),
        ({"recordings": []}, UsageError, "empty"),
        ({"recordings": "texts"}, PathError, "no audio or video file"),
        ({"text": "It was the best of times."}, PathError, "no text at"),
        ({"text": "texts"}, PathError, "looked for a.txt"),
        ({"text": "texts/empty.txt"}, CorpusError, "has no words"),
        ({"text": "texts/latin.txt"}, CorpusError, "line 2.*encoding="),
        ({"text": "texts/book.epub"}, UsageError, "not plain text"),
        ({"encoding": "ansi"}, UsageError, "no encoding 'ansi'"),
        ({"min_seconds": 12}, UsageError, "min_seconds"),
        ({"max_seconds": "9"}, UsageError, "max_seconds must be a number"),
        ({"output": "a.wav"}, UsageError, "is a file"),
        ({"output": "texts"}, UsageError, "not written by"),
        ({"output": "busy"}, UsageError, "Another run"),
    ],
)
def test_a_wrong_call_is_refused_before_any_listening(options, error, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "texts").mkdir()
    for name in ("a.wav", "texts/empty.txt", "texts/book.epub", "texts/manifest.jsonl"):
        (tmp_path / name).touch()
    (tmp_path / "texts" / "latin.txt").write_bytes("Le\ncafé".encode("cp1252"))
    with open_folder(tmp_path / "busy"), pytest.raises(error, match=cause):
        segment_recordings(**{"recordings": "a.wav", "model": "absent"} | options)


@pytest.mark.slow
def test_on_ray_the_workers_listen_and_the_clips_are_the_same(reading, wav2vec2, tmp_path):
    (tmp_path / "a.txt").write_text(reading.text)
    recording = reading.save(tmp_path / "a.wav")
    program = """
import sys
from ttsdata.cli.main import main
from ttsdata.models.recognizers import load_recognizer

load_recognizer(may_round=True)._model.register_forward_hook(lambda *_: sys.exit("heard here"))
sys.exit(main(["segment", sys.argv[1], "--output", sys.argv[2], "--executor", "ray"]))
"""
    private = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
    command = [sys.executable, "-c", program, recording, tmp_path / "ray"]
    subprocess.run(command, env=private, check=True)
    here = segment_recordings(recording, tmp_path / "here", model=wav2vec2)
    assert [(c.id, c.text, c.audio) for c in read_corpus(tmp_path / "ray")] == [
        (c.id, c.text, c.audio) for c in here
    ]
