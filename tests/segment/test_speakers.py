import itertools
import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from ttsdata import check_corpus, load_audio, read_corpus, segment_recordings
from ttsdata.corpus.finding.recordings import CutRecording
from ttsdata.errors import UsageError
from ttsdata.models.voices import VoiceEncoder
from ttsdata.segment.channels import Channel, find_channels
from ttsdata.segment.folder import Record, open_folder
from ttsdata.segment.results import Clip
from ttsdata.segment.speakers import MIXED, Voice, find_turns, name_voices
from ttsdata.segment.voice_activity import Speech

pytestmark = pytest.mark.filterwarnings("ignore:Not everything is in a clip")

RATE = 16_000
SHOP, BEST = "1688-142285-0003", "1688-142285-0004"
STILL, COME = "3005-163389-0002", "3005-163389-0007"
LADY, NEWS = "3080-5032-0000", "3080-5032-0003"


@pytest.fixture(scope="module")
def clips(reference):
    return {clip.id: clip for clip in read_corpus(reference / "librispeech")}


def join(clips, ids, path):
    """Write the clips one after another, and return each one's start and end."""
    parts = [load_audio(clips[id].audio) for id in ids]
    soundfile.write(path, np.concatenate(parts), RATE)
    edges = np.cumsum([0, *map(len, parts)]) / RATE
    return list(itertools.pairwise(edges))


def turns_in(path):
    channel = Channel(path)
    return find_turns(channel, Speech(channel.blocks, 16, is_exact=True), VoiceEncoder())


def test_three_voices_are_told_apart_and_known_again(clips, tmp_path):
    spans = join(clips, [SHOP, STILL, LADY, BEST, COME], tmp_path / "a.wav")
    turns = turns_in(tmp_path / "a.wav")
    assert [turns.speaker(*span) for span in spans] == [0, 1, 2, 0, 1]
    assert turns.speaker(spans[0][0], spans[1][1]) == MIXED

    names = name_voices(turns.voices, {}, "a")
    known = {name: [voice] for name, voice in zip(names, turns.voices, strict=True)}
    join(clips, [NEWS, "367-130732-0008"], tmp_path / "b.wav")
    later = turns_in(tmp_path / "b.wav")
    assert name_voices(later.voices, known, "b") == ["a/voice_3", "b/voice_1"]


def test_a_reader_who_repeats_short_phrases_is_one_voice(clips, tmp_path):
    join(clips, ["2414-128291-0001", *["2414-128291-0008"] * 6], tmp_path / "a.wav")
    assert len(turns_in(tmp_path / "a.wav").voices) == 1


def bursts(*seconds):
    """Six seconds, with noise in the given ones."""
    noise = np.random.default_rng(seconds).normal(0, 0.1, (6, RATE))
    return (noise * np.isin(range(6), seconds)[:, None]).ravel()


@pytest.mark.parametrize(
    ("mix", "numbers"),
    [
        ([[1, 0], [0, 1]], [0, 1]),
        ([[1, 0.1], [0.1, 1]], [0, 1]),
        ([[1, 1], [1, 1]], [None]),
        ([[1, 0.6], [0.6, 1]], [None]),
        ([[1, 0], [1, 0]], [None]),
        ([[1, -1], [1, -1]], [None]),
        ([[0, 0], [0, 0]], [None]),
    ],
)
def test_only_channels_with_a_sound_of_their_own_are_taken_apart(mix, numbers, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.stack([bursts(0, 1), bursts(3, 4)], 1) @ mix, RATE)
    assert [channel.number for channel in find_channels(tmp_path / "a.wav")] == numbers


def test_what_leaks_into_a_microphone_is_silenced_or_counts_as_crosstalk(tmp_path):
    both = np.stack([0.7 * bursts(0, 1, 5), bursts(3, 4, 5)], 1) @ [[1, 0.1], [0.1, 1]]
    soundfile.write(tmp_path / "a.wav", both, RATE)
    for channel, other in zip(find_channels(tmp_path / "a.wav"), [3.5, 0.5], strict=True):
        samples = np.concatenate(list(channel.blocks()))
        assert not samples[int(other * RATE) :][:RATE].any()
        assert samples[-RATE // 2 :].std() > 0.06
        assert {int(start + 0.2) for start, _ in channel.crosstalk} <= {5, 6}
        assert any(start < 5.5 < end for start, end in channel.crosstalk)


def test_rows_are_named_once_there_are_two_voices_and_a_persons_names_win(tmp_path):
    def put(name, voice):
        recording = tmp_path / f"{name}.wav"
        recording.write_text(name)
        voices = {voice: Voice(np.ones(4, np.float32) / 2, 9.0)}
        record = Record(name, file=CutRecording.of(recording), clips=2, voices=voices)
        own = [Clip(0, 2, "One.", 1, voice), Clip(3, 5, "Two.", 1, voice)]
        with open_folder(tmp_path) as folder:
            folder.put(recording, record, own, "en")
        return [json.loads(line).get("speaker") for line in manifest.read_text().splitlines()]

    manifest = tmp_path / "manifest.jsonl"
    assert put("a", "first") == [None, None]
    manifest.write_text(manifest.read_text().replace('"text"', '"speaker": "Eve", "text"', 1))
    assert put("b", "second") == ["Eve", "first", "second", "second"]
    manifest.write_text(manifest.read_text().replace("second", "Bob"))
    assert put("c", "second")[2:] == ["Bob"] * 4
    assert put("a", "first") == ["Eve", "first", *["Bob"] * 4]


@pytest.mark.slow
def test_one_sentence_of_two_voices_is_two_clips_and_given_names_win(clips, wav2vec2, tmp_path):
    join(clips, [STILL, SHOP], tmp_path / "a.wav")
    texts = [clips[STILL].text.rstrip("."), clips[SHOP].text]

    def cut(text, **options):
        (tmp_path / "a.txt").write_text(text)
        corpus = segment_recordings(tmp_path / "a.wav", model=wav2vec2, **options)
        return [(clip.speaker, clip.text) for clip in corpus]

    assert cut(" ".join(texts)) == [("a/voice_1", texts[0]), ("a/voice_2", texts[1])]
    assert cut(f"HOST: {texts[0]}\nGUEST: {texts[1]}") == [("HOST", texts[0]), ("GUEST", texts[1])]
    assert {speaker for speaker, _ in cut(" ".join(texts), speaker="Ann")} == {"Ann"}


@pytest.mark.slow
def test_two_who_speak_at_once_on_their_own_channels_are_both_kept(clips, wav2vec2, tmp_path):
    sound = np.zeros((7 * RATE, 2))
    for channel, id in enumerate([STILL, SHOP]):
        samples = load_audio(clips[id].audio)
        sound[channel * RATE :][: len(samples), channel] = samples
    soundfile.write(tmp_path / "a.wav", sound, RATE)
    (tmp_path / "a.txt").write_text(f"{clips[STILL].text} {clips[SHOP].text}")
    corpus = segment_recordings(tmp_path / "a.wav", tmp_path / "out", model=wav2vec2)
    assert [(clip.audio.channel, clip.speaker, clip.text) for clip in corpus] == [
        (0, "a/voice_1", clips[STILL].text),
        (1, "a/voice_2", clips[SHOP].text),
    ]
    assert corpus.problems == []


@pytest.mark.slow
def test_a_second_opinion_saves_what_was_said_and_nothing_else(clips, wav2vec2, whisper, tmp_path):
    join(clips, [NEWS, COME], tmp_path / "a.wav")

    def cut(text, second_model):
        (tmp_path / "a.txt").write_text(f"{text} {clips[COME].text}")
        corpus = segment_recordings(tmp_path / "a.wav", model=wav2vec2, second_model=second_model)
        return " ".join(clip.text for clip in corpus)

    said = clips[NEWS].text
    assert said not in cut(said, None)
    assert said in cut(said, whisper)
    with pytest.raises(UsageError, match="second_model=None"):
        cut(said, tmp_path / "absent")
    for word, wrong in [("news", "note"), ("send", "lend"), ("that", "that good")]:
        assert wrong not in cut(said.replace(word, wrong), whisper)


@pytest.mark.slow
def test_a_long_recording_gets_a_second_opinion_too(clips, wav2vec2, whisper, tmp_path):
    """It unloads the models, so it has a process of its own."""
    parts = [load_audio(clips[id].audio) for id in (NEWS, COME)]
    soundfile.write(tmp_path / "a.wav", np.concatenate([*parts, np.zeros(300 * RATE)]), RATE)
    (tmp_path / "a.txt").write_text(f"{clips[NEWS].text} {clips[COME].text}")
    options = ["--output", tmp_path / "out", "--model", wav2vec2, "--second-model", whisper]
    command = [sys.executable, "-m", "ttsdata", "segment", tmp_path / "a.wav", *options]
    subprocess.run(command, check=True)
    assert clips[NEWS].text in " ".join(clip.text for clip in read_corpus(tmp_path / "out"))


@pytest.mark.slow
def test_check_does_not_doubt_a_reading_that_was_heard(reading, wav2vec2, tmp_path):
    def doubts():
        findings = check_corpus(tmp_path / "out", num_workers=0).findings
        return [finding for finding in findings if finding.kind == "uncertain_reading"]

    (tmp_path / "a.txt").write_text(reading.text.replace("fourteen fifty-five", "1455"))
    segment_recordings(reading.save(tmp_path / "a.wav"), tmp_path / "out", model=wav2vec2)
    assert not doubts()
    manifest = tmp_path / "out" / "manifest.jsonl"
    manifest.write_text(manifest.read_text().replace("1455", "1456"))
    assert len(doubts()) == 1
