import numpy as np
import pytest
from torchaudio.functional import edit_distance

from tests.segment.recordings import letters
from ttsdata import segment_recordings
from ttsdata.errors import CorpusError
from ttsdata.models.recognizer import Heard, Word
from ttsdata.segment.transcript import Transcript, believed_words
from ttsdata.segment.voice_activity import FRAME, RATE, Pauses, Window


@pytest.mark.slow
@pytest.mark.parametrize("model", ["whisper", "wav2vec2"])
def test_speech_is_transcribed_and_cut_between_words(reading, model, request, tmp_path):
    corpus = segment_recordings(
        reading.save(tmp_path / "a.wav"), model=request.getfixturevalue(model)
    )
    said = [reading.said_in(clip) for clip in corpus]
    assert "".join(said) == letters(reading.text)
    for clip, expected in zip(corpus, said, strict=True):
        assert edit_distance(letters(clip.text.replace("42", "forty two")), expected) <= 2


@pytest.mark.slow
def test_speech_in_another_language_is_not_translated(short_reading, whisper, tmp_path):
    with pytest.raises(CorpusError, match="the speech is in 'en' and not in 'de'"):
        segment_recordings(short_reading.save(tmp_path / "a.wav"), language="de", model=whisper)


@pytest.mark.parametrize(
    ("heard", "kind", "kept"),
    [
        ("We met. [Soft music] She left.", "invented", "We met. She left."),
        ("We met. >> She left.", "invented", "We met. She left."),
        ("We met. Thank you. Thank you. Thank you. Thank you.", "invented", "We met."),
        ("No, no, no, we met at ten. Thanks", "invented", "No, no, no, we met at ten."),
        ("We met in Basle? at ten.", "unsure", "We met in at ten."),
    ],
)
def test_what_is_invented_or_unsure_is_left_out(heard, kind, kept):
    """There is speech for 5 s. "Thanks" is heard after it, and a word with "?" is unsure."""
    words = [
        Word(
            f"{text} ", start := 8.0 if text == "Thanks" else n / 3, start + 0.2, 1 - ("?" in text)
        )
        for n, text in enumerate(heard.split())
    ]
    sound = np.sin(np.arange(5 * RATE) * 0.3) * (np.arange(5 * RATE) % 4000 < 3000)
    pauses = Pauses(is_exact=False)
    pauses.add(Window(0.0, sound.astype(np.float32), np.ones(5 * RATE // FRAME, np.float32)))
    pauses.close(10.0)
    transcript = Transcript(None, {(0, 10): Heard(words)}, "en", pauses)
    stretches, [omission] = believed_words(transcript, "en")
    assert "".join(piece.text for stretch in stretches for piece in stretch).strip() == kept
    assert omission.kind == kind
