"""Our batches beside Matcha-TTS's own loader, and under its own model."""

import functools

import numpy as np
import pytest
import torch
from lightning.pytorch import Trainer, seed_everything
from lightning.pytorch.callbacks import LambdaCallback
from lightning.pytorch.loggers import TensorBoardLogger

from tests.trainers.speech import write_speech, written_texts
from ttsdata import Matcha, TTSDataError, TTSDataModule, TTSDataset

LJSPEECH = {"mel_mean": -5.536622, "mel_std": 2.116101}
QUIET = {"enable_checkpointing": False, "enable_progress_bar": False, "enable_model_summary": False}


@pytest.fixture(scope="module")
def speech(reference, tmp_path_factory):
    return write_speech(reference, tmp_path_factory.mktemp("speech"), sample_rate=22_050)


def test_a_batch_and_its_statistics_are_those_of_matchas_own_loader(speech, tmp_path):
    from matcha.data.text_mel_datamodule import TextMelBatchCollate, TextMelDataset

    manifest, rows = speech
    dataset = TTSDataset(manifest, target="matcha")
    lines = [[r["audio"], dataset.speakers.index(r["speaker"]), r["text"]] for r in rows]
    (tmp_path / "empty.txt").touch()
    theirs = TextMelDataset(tmp_path / "empty.txt", 3, ["english_cleaners2"])
    values = torch.cat([theirs.get_mel(row["audio"]) for row in rows], dim=1)
    theirs.data_parameters = {"mel_mean": values.mean().item(), "mel_std": values.std().item()}
    assert Matcha.statistics_of(dataset) == pytest.approx(theirs.data_parameters, abs=1e-4)
    expected = TextMelBatchCollate(3)(list(map(theirs.get_datapoint, lines)))
    for examples in (dataset[:], dataset.__getitems__(range(len(rows)))):
        batch = dataset.collator()(examples)
        for key in ("x", "x_lengths", "y_lengths", "spks"):
            assert batch[key].tolist() == expected[key].tolist()
        # Scaling divides by about 2.
        torch.testing.assert_close(batch["y"], expected["y"], atol=4e-4, rtol=0)


def test_ljspeechs_ids_are_matchas(reference):
    from matcha.text import text_to_sequence
    from matcha.utils.utils import intersperse

    frontend = Matcha().frontend
    texts = written_texts(reference, every=5)
    texts += ["“Café” — he said… (twice)", "One; two: three?!", "Fine 😀"]
    for text in texts:
        expected = intersperse(text_to_sequence(text, ["english_cleaners2"])[0], 0)
        assert frontend.encode(text).tolist() == expected, text


def tiny_model(*, n_spks, statistics=None, n_vocab=178):
    from matcha.models.matcha_tts import MatchaTTS
    from omegaconf import OmegaConf

    shared = {"kernel_size": 3, "p_dropout": 0.0}
    sizes = {"n_feats": 80, "n_channels": 16, "filter_channels": 16, "n_heads": 1, "n_layers": 1}
    encoder = {
        "encoder_type": "RoPE Encoder",
        "encoder_params": {**sizes, **shared, "prenet": False},
        "duration_predictor_params": {"filter_channels_dp": 16, **shared},
    }
    decoder = {"channels": [16, 16], "attention_head_dim": 8, "num_heads": 1, "num_mid_blocks": 1}
    return MatchaTTS(
        n_vocab=n_vocab,
        n_spks=n_spks,
        spk_emb_dim=8,
        n_feats=80,
        encoder=OmegaConf.create(encoder),
        decoder={**decoder, "act_fn": "snakebeta"},
        cfm=OmegaConf.create({"solver": "euler", "sigma_min": 1e-4}),
        data_statistics=statistics,
        out_size=None,
        optimizer=functools.partial(torch.optim.Adam, lr=3e-3),
    )


def test_matchas_model_trains_and_keeps_the_statistics(speech, tmp_path, monkeypatch):
    # Its pictures need a matplotlib from before 3.10.
    picture = np.zeros((1, 1, 3), np.uint8)
    monkeypatch.setattr("matcha.models.baselightningmodule.plot_tensor", lambda _: picture)
    seed_everything(0)
    data = TTSDataModule(speech[0], target="matcha", batch_size=4, val_size=2)
    model = tiny_model(n_spks=len(data.speakers))
    losses = []
    record = LambdaCallback(
        on_train_batch_end=lambda run, _, result, *rest: losses.append(float(result["loss"]))
    )
    logger = TensorBoardLogger(tmp_path)
    trainer = Trainer(
        max_epochs=4, check_val_every_n_epoch=4, logger=logger, callbacks=[record], **QUIET
    )
    trainer.fit(model, datamodule=data)
    by_epoch = np.reshape(losses, (4, -1)).mean(axis=1)
    assert by_epoch[-1] < 0.9 * by_epoch[0]
    trainer.save_checkpoint(tmp_path / "last.ckpt")
    saved = torch.load(tmp_path / "last.ckpt", weights_only=False)
    statistics = Matcha.statistics_of(data)
    assert {k: float(saved["state_dict"][k]) for k in statistics} == pytest.approx(statistics)

    fewer = TTSDataModule(speech[0], target="matcha", val_size=0, select={"max_duration": 6})
    trainer = Trainer(max_epochs=5, logger=False, limit_val_batches=0, **QUIET)
    trainer.fit(model, datamodule=fewer, ckpt_path=tmp_path / "last.ckpt", weights_only=False)
    assert Matcha.statistics_of(fewer) == pytest.approx(statistics)


def test_a_pretrained_models_statistics_are_taken_for_one_speaker(speech):
    data = TTSDataModule(speech[0], target="matcha", val_size=0, select={"speakers": ["axb"]})
    model = tiny_model(n_spks=1, statistics=LJSPEECH)
    Trainer(max_steps=1, logger=False, **QUIET).fit(model, datamodule=data)
    assert Matcha.statistics_of(data) == pytest.approx(LJSPEECH)


@pytest.mark.parametrize(
    ("model", "val_size", "message"),
    [
        ({"n_spks": 9, "n_vocab": 100}, 2, "178 ids, and the model has 100"),
        ({"n_spks": 1}, 2, r"speaker\(s\), and the model has 1"),
        ({"n_spks": 9, "statistics": {"mel_mean": -3.0, "mel_std": 1.0}}, 2, "data_statistics"),
        ({"n_spks": 9}, 1, "plots 2 clips"),
    ],
)
def test_a_model_that_does_not_fit_is_named_before_the_first_step(speech, model, val_size, message):
    data = TTSDataModule(speech[0], target=Matcha(LJSPEECH), val_size=val_size)
    trainer = Trainer(max_steps=1, logger=False, **QUIET)
    with pytest.raises(TTSDataError, match=message):
        trainer.fit(tiny_model(**model), datamodule=data)
    assert trainer.global_step == 0
