import copy
import pickle

import numpy as np
import pytest
import soundfile
import soxr
import torch
import transformers
from torch.utils.data import DataLoader

from tests.clips import voice
from tests.tiny_models import tiny_model
from ttsdata import (
    ASRCollator,
    BatchSpec,
    Example,
    LogMel,
    TTSCollator,
    TTSDataError,
    TTSDataset,
    prepare,
    read_corpus,
)


def example(frames, text="a stone", **fields):
    return Example(text=text, features=torch.full((frames, 80), -1.0), **fields)


def loss_of(model, batch):
    torch.manual_seed(1)
    np.random.seed(1)  # SpecAugment's
    return model(**batch).loss.item()


@pytest.fixture(scope="module")
def real(reference, tmp_path_factory):
    """Four real clips: our examples, and the texts and samples for transformers."""
    corpus = read_corpus(reference / "ljspeech").take([1, 7, 12, 19])
    store = prepare(corpus, tmp_path_factory.mktemp("store"), waveforms=True)
    audio = [soxr.resample(*soundfile.read(c.audio.path, dtype="float32"), 16_000) for c in corpus]
    processor = transformers.SpeechT5Processor(
        transformers.SpeechT5FeatureExtractor(),
        transformers.SpeechT5Tokenizer.from_pretrained(reference / "speecht5_tts"),
    )
    return TTSDataset(store)[:], [clip.text for clip in corpus], audio, processor


def test_the_loss_is_that_of_the_processors_batch(real):
    examples, texts, audio, processor = real
    theirs = dict(processor(text=texts, padding=True, return_tensors="pt"))
    mels = [
        processor(audio_target=a, sampling_rate=16_000, return_tensors="pt")["input_values"][0]
        for a in audio
    ]
    mels = [mel[: len(mel) // 2 * 2] for mel in mels]
    theirs["labels"] = torch.nn.utils.rnn.pad_sequence(mels, True, -100.0)
    theirs["decoder_attention_mask"] = (theirs["labels"][..., 0] != -100).long()
    ours, model = TTSCollator()(examples), tiny_model()
    assert ours.keys() == theirs.keys()
    assert torch.equal(ours["input_ids"], theirs["input_ids"])
    torch.testing.assert_close(ours["labels"], theirs["labels"], atol=1e-3, rtol=0)
    assert loss_of(model, ours) == pytest.approx(loss_of(model, theirs), abs=1e-5)


def test_the_recognition_loss_is_that_of_the_processors_batch(real):
    examples, texts, audio, processor = real
    theirs = dict(processor(audio=audio, sampling_rate=16_000, padding=True, return_tensors="pt"))
    labels = processor.tokenizer(texts, padding=True, return_tensors="pt")
    theirs["labels"] = labels["input_ids"].masked_fill(labels["attention_mask"] == 0, -100)
    ours, model = ASRCollator()(examples), tiny_model("SpeechT5ForSpeechToText")
    assert ours.keys() == theirs.keys()
    assert loss_of(model, ours) == pytest.approx(loss_of(model, theirs), abs=1e-5)


def test_the_model_uses_every_key():
    vectors = torch.eye(512)
    batch = TTSCollator()(
        [
            example(20, "a quiet morning", speaker_embedding=vectors[0]),
            example(9, speaker_embedding=vectors[1]),
        ]
    )
    model = tiny_model(initializer_range=0.5)

    def spectrogram(**changes):
        torch.manual_seed(0)
        return model(**{**batch, **changes}).spectrogram

    assert len(batch) == 5
    for key, value in batch.items():
        changed = torch.ones_like(value) if value.dtype == torch.bool else value.flip(0)
        assert not torch.equal(spectrogram(**{key: changed}), spectrogram()), key


def test_each_item_is_cut_to_the_reduction_factor_and_padded():
    batch = TTSCollator()([example(5, "ab", id="x"), example(3, "a", id="y")])
    assert batch["input_ids"].tolist() == [[4, 7, 25, 2], [4, 7, 2, 1]]
    assert batch["attention_mask"].tolist() == [[True] * 4, [True] * 3 + [False]]
    assert batch["labels"][..., 0].tolist() == [[-1, -1, -1, -1], [-1, -1, -100, -100]]
    assert batch["decoder_attention_mask"].tolist() == [[True] * 4, [True, True, False, False]]
    assert (batch.utterance_ids, batch.frame_lengths.tolist()) == (["x", "y"], [4, 2])
    assert batch.text_lengths.tolist() == [4, 3]


def test_a_spec_sets_multiples_and_padding():
    spec = BatchSpec(reduction_factor=1, token_multiple=8, frame_multiple=16, pad_value=0.0)
    batch = TTSCollator(spec=spec)([example(17, "ab")])
    assert batch["input_ids"].tolist() == [[4, 7, 25, 2, 1, 1, 1, 1]]
    assert batch["labels"][0, :, 0].tolist() == [-1] * 17 + [0] * 15


def test_digits_are_spelled_out():
    assert TTSCollator()([example(4, "£5 in 1850")]).texts == ["five pounds in eighteen fifty"]


def test_every_form_of_audio_gives_the_same_features(tmp_path):
    samples, path = voice(0.5, rate=22_050), tmp_path / "a.wav"
    soundfile.write(path, samples, 22_050, subtype="FLOAT")
    forms = [
        path,
        str(path),
        path.read_bytes(),
        (samples, 22_050),
        (torch.from_numpy(samples)[None], 22_050),
        {"array": samples, "sampling_rate": 22_050},
        {"bytes": path.read_bytes(), "path": "elsewhere.wav"},
    ]
    collator = TTSCollator(columns={"text": "sentence"})
    items = [{"sentence": "a", "audio": form} for form in forms]
    (batch,) = DataLoader(items, batch_size=len(items), collate_fn=collator)
    expected = LogMel()(soxr.resample(samples, 22_050, 16_000))
    for row in batch["labels"]:
        torch.testing.assert_close(row, expected)


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"text": "a", "audio": voice(1)}, "sample rate"),
        ({"sentence": "a", "audio": (voice(1), 16_000)}, "columns="),
        ({"text": "a"}, "no features or audio"),
        ({"id": "x", "text": "a", "audio": (voice(0.01), 16_000)}, "'x'.*160 samples"),
        ({"id": "x", "text": "a", "audio": "nowhere.wav"}, "'x'.*no audio"),
        (example(4, "a" * 700, id="x"), "'x' has 702 tokens"),
        (example(4000, id="x"), "'x' has 4000 frames"),
        (Example(id="x", text="a", features=torch.full((4, 80), torch.nan)), "'x'.*NaN"),
        (Example(id="x", text="a", features=torch.zeros(80, 30)), "'x'.*Transpose"),
        (Example(id="x", text="a", features=torch.zeros(4, 30)), "'x' has 30 bins"),
        (Example(id="x", text="a", waveform=voice(1), sample_rate=8000), "'x' is at 8000 Hz"),
        (example(4, id="x", speaker_embedding=torch.ones(512)), "no speaker_embedding"),
        (example(4, "öldü", id="x", language="tr"), "vocab extend"),
    ],
)
def test_a_bad_item_is_named(item, message):
    with pytest.raises(TTSDataError, match=message):
        TTSCollator()([example(4), item])


def test_a_batch_keeps_its_attributes_when_it_is_moved_cast_or_pickled(device):
    batch = TTSCollator()([example(4, id="x", speaker_id=3)])
    pinned = batch.pin_memory() if device == "cuda" else copy.copy(batch)
    for moved in (pinned.to(device, torch.half), pickle.loads(pickle.dumps(batch)).to(torch.half)):
        assert (moved["labels"].dtype, moved["input_ids"].dtype) == (torch.half, torch.int64)
        assert (moved.utterance_ids, moved.speaker_ids.tolist()) == (["x"], [3])
    assert batch["labels"].dtype == torch.float32


@pytest.mark.slow
def test_it_serves_transformers_trainer(tmp_path):
    items = [{"text": f"{n} stones", "audio": (voice(0.3, seed=n), 16_000)} for n in range(4)]
    arguments = transformers.TrainingArguments(
        tmp_path,
        max_steps=2,
        remove_unused_columns=False,
        label_names=["labels"],
        use_cpu=True,
        save_strategy="no",
    )
    trainer = transformers.Trainer(tiny_model(), arguments, TTSCollator(), items, items)
    assert 1 < trainer.train().training_loss < 20
    assert 1 < trainer.evaluate()["eval_loss"] < 20


def test_a_very_short_clip_trains_the_recogniser():
    batch = ASRCollator()([{"text": "no", "audio": (voice(0.1), 16_000)}])
    assert (batch["input_values"].shape, batch["attention_mask"].sum()) == ((1, 3280), 1600)
    assert loss_of(tiny_model("SpeechT5ForSpeechToText"), batch) > 1


def test_a_speaker_vector_is_never_left_out_in_silence():
    item = {"text": "a", "features": torch.ones(4, 80), "speaker_embeddings": [1.0, 2.0]}
    assert TTSCollator()([item])["speaker_embeddings"].tolist() == [[1, 2]]
    with pytest.raises(TTSDataError, match="'xvec'"):
        TTSCollator(columns={"speaker_embedding": "xvec"})([item])
