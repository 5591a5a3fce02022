"""Three of transformers' models learn from the data modules that the manual gives for them."""

from pathlib import Path

import pytest
import torch
import transformers

from tests.manual import ROOT, examples, write_sample
from tests.models.hub import WAV2VEC2, downloaded
from ttsdata import TTSDataModule

pytestmark = pytest.mark.slow


@pytest.fixture
def data_with(tmp_path, monkeypatch):
    """Run the manual's example that has this text in it."""
    monkeypatch.chdir(tmp_path)
    write_sample(Path("my-corpus"))
    torch.manual_seed(0)

    def run(text):
        (code,) = [code for code in examples(ROOT / "docs/extending.md") if text in code]
        assert len(code.splitlines()) <= 5
        names = {"TTSDataModule": TTSDataModule}
        exec(code, names)
        return names["data"]

    return run


def assert_learns(model, data, loss_of):
    optimizer = torch.optim.AdamW(model.parameters(), 2e-3)
    loader = data.train_dataloader()
    means = []
    for _ in range(6):
        losses = []
        for batch in loader:
            optimizer.zero_grad()
            loss = loss_of(batch)
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        means.append(sum(losses) / len(losses))
    assert means[-1] < 0.97 * means[0]


def test_fastspeech_learns_from_durations_pitch_and_energy(data_with):
    downloaded(WAV2VEC2)
    data = data_with("Pitch(")
    small = {"encoder_layers": 1, "decoder_layers": 1, "speech_decoder_postnet_units": 32}
    small |= {f"{part}_linear_units": 64 for part in ("encoder", "decoder")}
    small |= {f"{part}_predictor_channels": 32 for part in ("duration", "pitch", "energy")}
    config = transformers.FastSpeech2ConformerConfig(
        vocab_size=len(data.tokenizer), hidden_size=32, **small
    )
    model = transformers.FastSpeech2ConformerModel(config)

    def loss_of(batch):
        return model(
            batch["input_ids"],
            batch["attention_mask"],
            spectrogram_labels=batch["labels"],
            duration_labels=batch.extras["durations"],
            pitch_labels=batch.extras["pitch"][..., None],
            energy_labels=batch.extras["energy"][..., None],
        ).loss

    assert_learns(model, data, loss_of)


def test_a_vocoder_learns_from_crops(data_with):
    data = data_with("Crop(")
    config = transformers.SpeechT5HifiGanConfig(upsample_initial_channel=32, initializer_range=0.05)
    model = transformers.SpeechT5HifiGan(config)

    def loss_of(batch):
        return (data.mel(model(batch["labels"])) - data.mel(batch.extras["waveform"])).abs().mean()

    assert_learns(model, data, loss_of)


def test_a_language_model_learns_from_codes_and_a_reference(data_with):
    downloaded("kyutai/mimi")
    data = data_with("Codec(")
    first_code = len(data.tokenizer)
    small = {"n_embd": 32, "n_layer": 1, "n_head": 2, "bos_token_id": None, "eos_token_id": None}
    config = transformers.GPT2Config(vocab_size=first_code + 2048, **small)
    model = transformers.GPT2LMHeadModel(config)

    def loss_of(batch):
        extras = batch.extras
        reference, codes = (extras[name][..., 0] + first_code for name in ("reference", "codes"))
        ids = torch.cat([batch["input_ids"], reference, codes], 1)
        masks = [batch["attention_mask"], extras["reference_mask"], extras["codes_mask"]]
        mask = torch.cat(masks, 1)
        labels = ids.masked_fill(~mask, -100)
        labels[:, : -codes.shape[1]] = -100
        positions = (mask.cumsum(1) - 1).clamp(0)
        return model(ids, attention_mask=mask, position_ids=positions, labels=labels).loss

    assert_learns(model, data, loss_of)
