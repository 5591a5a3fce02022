import textwrap

import av
import numpy as np
import pytest
import soundfile

from tests.segment.recordings import RATE, chords
from ttsdata import segment_recordings
from ttsdata.errors import CorpusError, TTSDataWarning
from ttsdata.segment import mismatches
from ttsdata.segment.mismatches import _likeness

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Not everything is in a clip")]

OTHER = "The keeper of the prison was paid by fees, and he took them from every debtor who came in."


@pytest.fixture
def cut(reading, wav2vec2, tmp_path):
    def cut(text, *, name="book.txt", **options):
        (tmp_path / name).write_bytes(text.encode("utf-8-sig"))
        recording = reading.save(tmp_path / "book.wav")
        corpus = segment_recordings(
            recording, text=tmp_path / name, **{"model": wav2vec2} | options
        )
        reading.assert_right(corpus)
        return corpus

    return cut


def joined(corpus):
    return " ".join(clip.text for clip in corpus)


def subtitles(cues):
    def time(seconds):
        return f"00:00:{seconds:06.3f}".replace(".", ",")

    return "\n".join(
        f"{n}\n{time(start)} --> {time(end)}\n{text}\n" for n, (text, start, end) in enumerate(cues)
    )


def test_a_reading_is_cut_at_its_sentences_and_keeps_its_spelling(cut, reading):
    text = reading.text.replace("the earliest", "The earliest").replace("it is", "“It is") + "”"
    corpus = cut(text)
    assert [clip.text for clip in corpus] == text.replace(". ", ".\n").split("\n")
    assert corpus.problems == []
    assert all(0.9 < clip.extras["confidence"] <= 1 for clip in corpus)
    assert corpus[0].audio.start > 2.2  # after the music


@pytest.mark.parametrize(("shortest", "longest"), [(1, 8), (7, 20)])
def test_clips_stay_within_their_limits(cut, reading, shortest, longest):
    corpus = cut(reading.text, min_seconds=shortest, max_seconds=longest)
    assert joined(corpus) == reading.text
    assert all(shortest <= clip.duration <= longest for clip in corpus)


def test_what_cannot_be_cut_short_enough_is_reported(cut, reading):
    assert "too_long" in {problem.kind for problem in cut(reading.text, max_seconds=3).problems}


def test_wrapped_lines_and_hyphens_at_their_ends_change_nothing(cut, reading):
    wrapped = textwrap.fill(reading.text, 40, break_on_hyphens=False)
    wrapped = wrapped.replace("importance", "impor-\ntance").replace("\n", "\r\n")
    corpus = cut(f"* * *\r\n\r\n{wrapped}\r\n")
    assert (joined(corpus), corpus.problems) == (reading.text, [])


@pytest.mark.parametrize("added", [OTHER, "It is not.", "The earliest was lost."])
def test_a_sentence_that_nobody_read_is_reported_with_its_time(cut, reading, added):
    with pytest.warns(TTSDataWarning, match="1 unread_text"):
        corpus = cut(reading.text.replace("surpassed. ", f"surpassed.\n{added} "))
    assert joined(corpus) == reading.text
    [problem] = corpus.problems
    assert f'"{added}"' in problem.message
    assert "book.txt, line 2" in problem.message
    assert float(problem.where.removeprefix("book.wav, 0:")) == pytest.approx(
        reading.spans[2][2], abs=0.4
    )


def test_speech_that_the_text_lacks_is_reported_with_its_time(cut, reading):
    text = f"{reading.spans[0][0]} {reading.spans[3][0]}"
    corpus = cut(text)
    assert joined(corpus) == text
    [problem] = corpus.problems
    assert (problem.kind, "earliest book" in problem.message) == ("extra_speech", True)
    times = [float(time[-4:]) for time in problem.where.split(" to ")]
    assert times == pytest.approx([reading.spans[1][1], reading.spans[2][2]], abs=0.4)


@pytest.mark.parametrize(
    ("said", "written"),
    [("making", "binding"), ("never been", "been"), ("be fine", "not be fine"), ("1455", "1456")],
)
def test_one_word_that_differs_keeps_its_phrase_out(cut, reading, said, written):
    corpus = cut(reading.text.replace(said, written))
    assert {"text_mismatch", "extra_speech", "unread_text"} & {p.kind for p in corpus.problems}
    assert len(joined(corpus)) > 0.6 * len(reading.text)


@pytest.mark.parametrize(("added", "language"), [("23", "la"), ("&", "en")])
def test_a_number_or_a_sign_that_nobody_read_is_in_no_clip(cut, reading, added, language):
    """Latin has no rules for numbers, so the digits stay, and the model has no letters for them."""
    corpus = cut(reading.text.replace("never been", f"never {added} been"), language=language)
    assert added not in joined(corpus)
    assert any(added in problem.message for problem in corpus.problems)


@pytest.mark.parametrize("numbers", [("1990", "1900"), ("1000", "100"), ("250000", "350000")])
def test_two_numbers_are_never_spellings_of_one_sound(numbers):
    assert _likeness([numbers[0]], [numbers[1]], is_name=False) is None


def test_the_recording_is_found_in_a_much_longer_text(cut, reading, reference):
    lines = next((reference / "ljspeech-text").glob("*.csv")).read_text().splitlines()
    book = [line.split("|")[1] for line in lines if not line.startswith("LJ001")][:600]
    corpus = cut("\n".join([*book[:300], "", reading.text, "", *book[300:]]))
    assert joined(corpus) == reading.text
    assert [problem.kind for problem in corpus.problems] == ["unread_text"] * 2


def test_passages_may_be_read_in_another_order(cut, reading):
    texts = [text for text, _, _ in reading.spans]
    corpus = cut(" ".join([*texts[1:], texts[0]]))
    assert (joined(corpus), corpus.problems) == (reading.text, [])


def test_what_one_recording_skips_another_may_read(reading, short_reading, wav2vec2, tmp_path):
    (tmp_path / "book.txt").write_text(f"{short_reading.text} {OTHER} {reading.text}")
    reading.save(tmp_path / "audio" / "a.wav")
    short_reading.save(tmp_path / "audio" / "b.wav")
    corpus = segment_recordings(tmp_path / "audio", text=tmp_path / "book.txt", model=wav2vec2)
    assert joined(corpus) == f"{reading.text} {short_reading.text}"
    [problem] = corpus.problems
    assert problem.where.startswith("b.wav")
    assert OTHER in problem.message


def test_an_m4a_is_cut_as_its_wav_is(short_reading, wav2vec2, tmp_path):
    with av.open(tmp_path / "a.m4a", "w") as file:
        track = file.add_stream("aac", rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(short_reading.samples[None], "fltp", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        file.mux([*track.encode(frame), *track.encode(None)])
    (tmp_path / "a.txt").write_text(short_reading.text)
    corpus = segment_recordings(tmp_path / "a.m4a", text=tmp_path, model=wav2vec2)
    short_reading.assert_right(corpus)


def test_whisper_can_follow_a_text_too(cut, reading, whisper):
    corpus = cut(reading.text.replace("making", "binding"), model=whisper)
    assert len(joined(corpus)) > 0.6 * len(reading.text)


def test_cues_are_joined_into_sentences_and_cut_in_pauses(reading, wav2vec2, tmp_path):
    words = reading.text.split()
    cues = [(" ".join(words[n : n + 5]), 3 + n / 2.5, 5 + n / 2.5) for n in range(0, len(words), 5)]
    (tmp_path / "talk.en.srt").write_text(subtitles([("[Music]", 0, 2), *cues]))
    (tmp_path / "talk.de.srt").write_text(subtitles([("Guten Tag", 0, 2)]))
    corpus = segment_recordings(reading.save(tmp_path / "talk.wav"), model=wav2vec2)
    reading.assert_right(corpus)
    assert (joined(corpus), corpus.problems) == (reading.text, [])
    assert corpus[0].text == reading.spans[0][0]


def test_cues_that_overlap_or_run_past_the_end_are_named(cut, reading):
    cues = [(text, start, end + 2) for text, start, end in reading.spans]
    corpus = cut(subtitles([*cues, (OTHER, 50, 55)]), name="book.srt")
    assert joined(corpus) == reading.text
    messages = [p.message for p in corpus.problems if p.kind == "subtitle_times"]
    assert "overlap in 3 place(s), first at lines 2 and 6" in messages[0]
    assert "past the end" in messages[1]


def test_each_voice_of_the_subtitles_has_its_own_clips(cut, reading):
    cues = [
        (f"<v {name}>{text}", *times)
        for name, (text, *times) in zip("AABB", reading.spans, strict=True)
    ]
    corpus = cut("WEBVTT\n\n" + subtitles(cues).replace(",", "."), name="book.vtt")
    said = {name: " ".join(c.text for c in corpus if c.speaker == name) for name in "AB"}
    assert said["A"].endswith("1455.")
    assert said["B"].startswith("has never")


def test_a_clip_stays_within_one_turn_however_long_it_may_be(cut, reading):
    texts = [text for text, _, _ in reading.spans]
    transcript = "HOST: {}\n[00:10] ANNA: (laughs) {} {}\n\n{}\n".format(*texts)
    corpus = cut(transcript, min_seconds=4, max_seconds=30)
    assert [(clip.speaker, clip.text) for clip in corpus] == [
        ("HOST", texts[0]),
        ("ANNA", f"{texts[1]} {texts[2]}"),
        ("ANNA", texts[3]),
    ]


def test_the_text_of_another_book_is_refused(cut, tmp_path):
    with pytest.raises(CorpusError, match=r"does not match the text book.txt.*another book"):
        cut(OTHER * 5, output=tmp_path / "out")
    assert not (tmp_path / "out" / "manifest.jsonl").exists()


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.zeros(3 * RATE), "is silent for all of its 3.0 s"),
        (np.zeros(0), "is silent"),
        (np.random.default_rng(0).normal(0, 0.05, 3 * RATE), "no speech"),
        (chords(5), "no speech"),
    ],
)
def test_a_recording_without_speech_is_refused(samples, cause, wav2vec2, tmp_path):
    soundfile.write(tmp_path / "a.wav", samples, RATE)
    with pytest.raises(CorpusError, match=cause):
        segment_recordings(tmp_path / "a.wav", model=wav2vec2)


def test_a_word_that_the_text_lacks_is_no_slip_however_faintly_it_is_heard(
    cut, reading, monkeypatch
):
    monkeypatch.setitem(mismatches._NATS, None, float("inf"))
    assert "the first importance" in reading.text
    with pytest.warns(TTSDataWarning, match="extra_speech"):
        corpus = cut(reading.text.replace("the first importance", "the importance"))
    assert len(corpus)
    assert not any("the importance" in clip.text for clip in corpus)
