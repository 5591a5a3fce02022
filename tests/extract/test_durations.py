import re
import shutil

import numpy as np
import pytest
import soundfile

import ttsdata
from tests.clips import voice, write_rows
from tests.models.hub import WAV2VEC2, aligned_words, downloaded
from tests.tiny_models import tiny_model
from tests.tokenizers.kinds import build
from ttsdata import Durations, TextFrontend, TTSDataModule, TTSDataset
from ttsdata.extract.durations import times_of_places, token_places


def pieces_with_starts(tokenizer, text):
    ids = tokenizer.encode(text).tolist()
    return list(zip(tokenizer.pieces(ids), token_places(tokenizer, ids)[1].tolist(), strict=True))


def test_a_character_starts_at_its_own_place():
    assert pieces_with_starts(ttsdata.SpeechT5Tokenizer(), "Oh, no") == [
        *[("▁", 0), ("O", 0), ("h", 1), (",", 2), ("▁", 3), ("n", 4), ("o", 5), ("</s>", 6)]
    ]
    found = pieces_with_starts(ttsdata.PhonemeTokenizer(interleave=True), "a b")
    assert [start for _, start in found] == [0, 0, 0, 1, 1, 2, 2, 3, 3]


@pytest.mark.parametrize("kind", ["pretrained", "spiece", "speecht5", "byte", "phoneme"])
def test_a_token_starts_where_each_word_does(tmp_path, kind):
    tokenizer, text = build(kind, tmp_path), "the river a stone"
    held, starts = token_places(tokenizer, tokenizer.encode(text).tolist())
    assert held == text
    assert {0, 4, 10, 12} <= set(starts.tolist())
    assert (np.diff(starts) >= 0).all()


def test_digits_share_the_time_of_their_words():
    text, said = "in 1455, it was", "in fourteen fifty-five, it was"
    times = times_of_places(text, said, np.arange(len(said) + 1.0), is_phonemes=False)
    expected = [0, 1, 2, 3, 7.75, 12.5, 17.25, 22, 22, 24, 25, 26, 27, 28, 29, 30]
    np.testing.assert_allclose(times, expected, atol=1e-3)


def test_phonemes_start_with_their_words_and_marks_take_no_time():
    text, said = "wˈʌn ʌvðə nˈaɪts", "One of the knights"
    times = times_of_places(text, said, np.arange(len(said) + 1.0), is_phonemes=True)
    assert times[[0, 5, 7, 10, 16]].tolist() == [0, 4, 7, 11, 18]
    assert times[2] - times[1] < 1e-3
    assert (np.diff(times) >= 0).all()


def word_starts(corpus, tokenizer):
    """In seconds, by clip."""
    data = TTSDataModule(corpus, tokenizer=tokenizer, extract={"d": Durations()}, val_size=0)
    (batch,), starts = data.train_dataloader(), {}
    assert batch.extras["d"].sum(1).tolist() == batch.frame_lengths.tolist()
    rows = batch.utterance_ids, batch["input_ids"], batch.extras["d"].numpy()
    for id, ids, frames in zip(*rows, strict=True):
        written = "".join(p if len(p) == 1 else "_" for p in data.tokenizer.pieces(ids))
        starts[id] = [frames[: w.start()].sum() / 62.5 for w in re.finditer(r"[^\W_]+", written)]
    return starts


@pytest.mark.slow
def test_words_start_where_the_montreal_aligner_has_them_in_letters_and_phonemes(reference):
    downloaded(WAV2VEC2)
    corpus = ttsdata.read_corpus(reference / "ljspeech").select(max_duration=5.4)
    others = [one.id for one in corpus if not aligned_words(reference, one.id)]
    corpus = corpus.select(exclude_ids=others)
    letters, phonemes = (word_starts(corpus, name) for name in ("speecht5", "phonemes"))
    errors = []
    for id, starts in letters.items():
        theirs = np.array([start for _, start, _ in aligned_words(reference, id)])
        errors += [np.abs(theirs - start).min() for start in starts]
        # eSpeak writes some pairs, such as "of the", as one word.
        assert len(phonemes[id]) >= len(starts) - 2
        # The first phoneme has the silence before it, which among letters a space has.
        assert np.abs(np.subtract.outer(phonemes[id][1:], starts)).min(1).max() < 0.02
    assert len(errors) > 20
    assert np.median(errors) <= 0.03


@pytest.mark.slow
def test_clips_that_cannot_be_aligned_are_named_once_and_for_all(reference, tmp_path):
    downloaded(WAV2VEC2)
    folder = tmp_path / "corpus"
    folder.mkdir()
    for name in "right", "wrong", "crowded":
        shutil.copy(reference / "ljspeech/wavs/LJ001-0002.wav", folder / f"{name}.wav")
    soundfile.write(folder / "hum.wav", voice(1), 16_000)
    texts = {"right": "in being comparatively modern.", "wrong": "Quiet walks by the river."}
    texts |= {"crowded": "far too many words " * 10, "hum": "Quiet walks."}
    write_rows(folder, [{"audio_filepath": f"{k}.wav", "text": v} for k, v in texts.items()])
    extract = {"durations": Durations()}
    with pytest.raises(ValueError, match=r"'wrong' \[unaligned\].*does not hear 'Quiet walks by"):
        TTSDataset(folder, extract=extract)
    with pytest.warns(ttsdata.TTSDataWarning, match="Skipped 3 of 4"):
        store = ttsdata.prepare(folder, tmp_path / "store", extract=extract, max_skipped=1)
    assert [(p.id, p.kind) for p in store.problems] == [(id, "unaligned") for id in list(texts)[1:]]
    assert store.header.made_from is not None
    write_rows(folder, [{"audio_filepath": "right.wav", "text": "ɪn bˈiːɪŋ"}])
    with pytest.raises(ValueError, match="The texts are phonemes"):
        TTSDataset(folder, extract=extract, tokenizer=TextFrontend("ipa"))


@pytest.mark.slow
def test_digits_that_no_rule_spells_out_cannot_be_aligned(reference, tmp_path):
    downloaded(WAV2VEC2)
    folder = tmp_path / "corpus"
    folder.mkdir()
    shutil.copy(reference / "ljspeech/wavs/LJ001-0002.wav", folder / "a.wav")
    row = {"audio_filepath": "a.wav", "text": "in being 23 modern.", "language": "la"}
    write_rows(folder, [row])
    with pytest.raises(ValueError, match=r"\[unaligned\].*no letters for '23'"):
        TTSDataset(folder, extract={"durations": Durations()}, tokenizer="byte")


@pytest.mark.slow
def test_a_model_that_cannot_align_is_named(corpus_folder, tmp_path):
    with pytest.raises(ValueError, match=r"Cannot load the aligner '.*absent'"):
        Durations(tmp_path / "absent")
    tiny_model().save_pretrained(tmp_path / "voice")
    with pytest.raises(ValueError, match=r"Cannot load the recogniser '.*voice'"):
        TTSDataset(corpus_folder, extract={"durations": Durations(tmp_path / "voice")})
