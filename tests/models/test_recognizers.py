import numpy as np
import pytest
import torch
import transformers

from tests.clips import voice
from tests.models.hub import (
    WAV2VEC2,
    WHISPER,
    aligned_words,
    downloaded,
    save_tiny_recognizer,
    save_tiny_whisper,
)
from ttsdata.audio.decode import Recording, load_audio
from ttsdata.errors import AudioError, UsageError
from ttsdata.models.recognizers import listen_to, load_aligner, load_recognizer, transcribe_all

pytestmark = pytest.mark.slow

CLIP = "LJ001-0011"
TEXT = "“It is of the first importance -- that the letter used should be fine in form;”"


@pytest.fixture
def clip(reference):
    [path] = (reference / "ljspeech" / "wavs").glob(f"{CLIP}.*")
    return Recording(load_audio(path, 22_050), 22_050)


def test_a_model_is_loaded_once_and_draws_no_random_numbers(clip):
    state = torch.get_rng_state()
    recognizer = load_recognizer(downloaded(WAV2VEC2))
    assert recognizer.transcribe(clip).startswith("IT IS OF THE FIRST IMPORTANCE THAT")
    assert recognizer is load_aligner(downloaded(WAV2VEC2))
    assert torch.equal(state, torch.get_rng_state())


def test_a_folder_that_was_trained_further_is_loaded_again(tmp_path):
    silence = Recording(np.zeros(8000, np.float32), 16_000)
    for letter in "AB":
        model = save_tiny_recognizer(tmp_path / "model", letter)
        assert load_recognizer(model).transcribe(silence) == letter


def test_aligned_words_agree_with_the_montreal_forced_aligner(clip, reference):
    alignment = load_aligner(downloaded(WAV2VEC2)).align(clip, TEXT)
    assert [word.text for word in alignment.words] == TEXT.split()
    ours = np.array([word[1:3] for word in alignment.words if word.text != "--"])
    errors = ours - [word[1:] for word in aligned_words(reference, CLIP)]
    assert np.abs(np.median(errors, axis=0)).max() < 0.025
    assert np.abs(errors).max() < 0.2

    lengths = np.diff(alignment.edges)
    assert lengths.min() >= 0
    assert all((n > 0) == c.isalpha() for c, n in zip(TEXT, lengths, strict=True) if c != " ")


@pytest.mark.parametrize(("text", "cause"), [(TEXT, "too short"), ("?!", "none of the letters")])
def test_a_text_that_cannot_be_aligned_is_refused(text, cause):
    blip = Recording(np.zeros(100, np.float32), 16_000)
    with pytest.raises(AudioError, match=cause):
        load_aligner(downloaded(WAV2VEC2)).align(blip, text)


@pytest.mark.parametrize("model", [WAV2VEC2, WHISPER])
def test_heard_words_lie_where_they_are_said(clip, reference, model):
    words = load_recognizer(downloaded(model)).listen_batch([clip], "en")[0].words
    expected = aligned_words(reference, CLIP)
    for word, (_, start, end) in zip(words, expected, strict=True):
        assert start - 0.1 < word.start < word.end < end + 0.1


def test_whisper_names_the_language_that_it_hears_and_refuses_what_it_cannot_do(clip):
    whisper = load_recognizer(downloaded(WHISPER))
    assert whisper.listen_batch([clip], "de")[0].language == "en"
    with pytest.raises(UsageError, match="does not know the language 'tlh'"):
        whisper.transcribe(clip, "tlh")
    with pytest.raises(UsageError, match="cannot align"):
        load_aligner(downloaded(WHISPER))


@pytest.mark.parametrize("cores", [1, 2], indirect=True)
def test_whisper_hears_each_clip_of_a_batch_as_transformers_does_alone(tmp_path, device, cores):
    folder = str(save_tiny_whisper(tmp_path))
    model = transformers.WhisperForConditionalGeneration.from_pretrained(folder).to(device)
    processor = transformers.WhisperProcessor.from_pretrained(folder)
    clips = []
    expected = []
    for seed, seconds in enumerate([0.5, 2, 1, 3, 0.25]):
        samples = voice(seconds, seed=seed).astype(np.float32)
        clips.append(Recording(samples, 16_000))
        inputs = processor(samples, sampling_rate=16_000, return_tensors="pt").to(device)
        ids = model.generate(**inputs, language="de", max_new_tokens=int(20 + 20 * seconds))
        expected.append(processor.decode(ids[0], skip_special_tokens=True).strip())
    assert len(set(expected)) > 2
    assert list(transcribe_all(folder, clips, "de", device=device)) == expected

    whisper = load_recognizer(folder, device=device)
    together = listen_to(folder, clips, "de", device=device)
    for clip, heard, text in zip(clips, together, expected, strict=True):
        assert [word.text.strip() for word in heard.words] == text.split()
        alone = [word[1:] for word in whisper.listen_batch([clip], "de")[0].words]
        np.testing.assert_allclose([word[1:] for word in heard.words], alone, atol=1e-3)


def test_whisper_does_not_take_a_batchs_padding_for_text(tmp_path):
    """Some checkpoints pad with an ordinary token, and not with their end of text."""
    model = transformers.WhisperForConditionalGeneration.from_pretrained(
        save_tiny_whisper(tmp_path)
    )
    model.generation_config.pad_token_id = 0
    embeddings = model.get_input_embeddings().weight.data
    embeddings[model.config.eos_token_id] = 1.01 * embeddings[0]  # so that some texts end early
    model.save_pretrained(tmp_path)
    whisper = load_recognizer(tmp_path)
    clips = [Recording(voice(n + 1, seed=n).astype(np.float32), 16_000) for n in range(4)]
    alone = [whisper.transcribe(clip) for clip in clips]
    assert len(alone[0]) < 40  # its limit
    assert whisper.transcribe_batch(clips, "en") == alone


def test_whisper_hears_all_of_a_clip_of_over_30_seconds_beside_a_short_one(clip):
    silence = np.zeros(30 * clip.rate, np.float32)
    late = Recording(np.concatenate([clip.samples, silence, clip.samples]), clip.rate)
    long, short = transcribe_all(downloaded("openai/whisper-tiny"), [late, clip], "en")
    assert long.count("first importance") == 2
    assert short.count("first importance") == 1
