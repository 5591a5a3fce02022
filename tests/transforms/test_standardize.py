import lightning
import pytest
import soundfile
import torch
from xxhash import xxh3_64_intdigest

import ttsdata
from tests.clips import voice, write_corpus
from tests.store.test_parts import scale_down
from ttsdata import Crop, Energy, LogMel, Reference, Standardize, TTSDataModule, TTSDataset

QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}


def features_of(folder, ids):
    return torch.cat([LogMel()(ttsdata.load_audio(folder / f"{id}.wav")) for id in ids])


class Watcher(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.ones(())), {}

    def training_step(self, batch, _):
        self.seen |= dict(zip(batch.utterance_ids, batch["labels"][:, 0], strict=True))
        return self.weight**2

    validation_step = training_step

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def test_every_split_gets_the_training_sets_statistics_before_padding(corpus_folder):
    standardize = Standardize()
    data = TTSDataModule(corpus_folder, val_size=4, transforms=[standardize])
    trained = features_of(corpus_folder, data.train_dataset.column("id").to_pylist())
    mean, std = trained.mean(0), trained.std(0, correction=0)
    for batch in [*data.train_dataloader(), *data.val_dataloader()]:
        assert (batch["labels"][~batch["decoder_attention_mask"]] == -100).all()
        for id, row, size in zip(
            batch.utterance_ids, batch["labels"], batch.frame_lengths, strict=True
        ):
            plain = features_of(corpus_folder, [id])[:size]
            torch.testing.assert_close(row[:size], (plain - mean) / std, atol=1e-4, rtol=0)
            torch.testing.assert_close(standardize.undo(row[:size]), plain)


@pytest.mark.slow
def test_a_large_stores_statistics_leave_out_its_validation_clips(tmp_path, monkeypatch):
    scale_down(monkeypatch)
    corpus = write_corpus(tmp_path / "corpus", 210, seconds=(0.1, 0.2))
    store, standardize = ttsdata.prepare(corpus, tmp_path / "store", num_workers=0), Standardize()
    held = TTSDataModule(store, val_size=15, transforms=[standardize]).val_dataset.column("id")
    ids = sorted(store.index["id"].to_pylist(), key=lambda id: xxh3_64_intdigest(id.encode()))
    assert set(held.to_pylist()) == set(ids[:15])
    torch.testing.assert_close(standardize.mean, features_of(corpus, ids[15:40]).mean(0))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("of", ["features", "energy"])
def test_a_reference_is_standardised_once_in_either_order(corpus_folder, order, of):
    steps = [Standardize(of), Reference(of, columns=["id"])][::order]
    data = TTSDataModule(corpus_folder, val_size=6, extract={"energy": Energy()}, transforms=steps)
    for dataset in data.val_dataset, data.train_dataset:
        dataset.set_epoch(0)
        values = {e.id: e.extras.get(of, e.features) for e in dataset[:]}
        referring = [e.extras for e in dataset[:] if e.extras["reference_id"]]
        assert referring
        assert all(torch.equal(e["reference"], values[e["reference_id"]]) for e in referring)
    joined = torch.cat(list(values.values()))
    assert joined.mean(0).abs().max() < 1e-4
    assert (joined.std(0, correction=0) - 1).abs().max() < 1e-4


def test_a_bin_that_never_varies_stays_finite(corpus_folder):
    dataset = TTSDataset(corpus_folder, mel=LogMel(floor=1000), transforms=[Standardize()])
    assert dataset[0].features.abs().max() < 1e-5


def test_saved_statistics_are_used_in_place_of_new_ones(corpus_folder, tmp_path):
    standardize, path = Standardize(max_clips=3), tmp_path / "run" / "statistics.json"
    with pytest.raises(ValueError, match="no statistics yet"):
        standardize.save(path)
    first = TTSDataset(corpus_folder, transforms=[standardize])[0].features
    standardize.save(path)
    assert not torch.equal(TTSDataset(corpus_folder, transforms=[Standardize()])[0].features, first)
    for again in Standardize.load(path), Standardize(statistics=path), standardize:
        assert torch.equal(TTSDataset(corpus_folder, transforms=[again])[0].features, first)
    with pytest.raises(ValueError, match="another sample_rate"):
        TTSDataset(corpus_folder, mel=LogMel.hifigan(), transforms=[Standardize.load(path)])
    mel = type("Other", (LogMel,), {"version": 1})()
    with pytest.raises(ValueError, match="another class"):
        TTSDataset(corpus_folder, mel=mel, transforms=[Standardize.load(path)])
    path.write_text(path.read_text()[:100])
    with pytest.raises(ValueError, match=r"statistics\.json is not a file that"):
        Standardize.load(path)


def test_a_checkpoints_statistics_win_over_a_changed_corpus(corpus_folder, tmp_path):
    def run(action, epochs=1, steps=(Standardize,), **options):
        transforms = [kind() for kind in steps]
        data, model = TTSDataModule(corpus_folder, val_size=4, transforms=transforms), Watcher()
        trainer = lightning.Trainer(max_epochs=epochs, enable_checkpointing=False, **QUIET)
        getattr(trainer, action)(model, datamodule=data, **options)
        return trainer, data, model.seen

    trainer, data, before = run("fit")
    trainer.save_checkpoint(path := tmp_path / "one.ckpt")
    changed = data.train_dataset.column("id")[0].as_py()
    soundfile.write(corpus_folder / f"{changed}.wav", voice(0.6) / 1000, 16_000)
    assert not any(torch.equal(row, before[id]) for id, row in run("fit")[2].items())
    for action, count in ("fit", 12), ("validate", 4):
        _, resumed, after = run(action, 2, ckpt_path=path, weights_only=True)
        assert len(after) == count
        assert all(torch.equal(row, before[id]) for id, row in after.items() if id != changed)
        assert torch.equal(resumed.transforms[0].mean, data.transforms[0].mean)
    with pytest.raises(ttsdata.TTSDataError, match="Standardize was taken out"):
        run("validate", steps=(), ckpt_path=path)


def test_what_cannot_be_standardised_is_named_at_the_start(corpus_folder):
    for options, words in [
        ({"features_on_device": True}, "features_on_device=True"),
        ({"transforms": [Standardize(), Standardize()]}, "twice"),
        ({"transforms": [Standardize("pitch")]}, "of='pitch'"),
        ({"transforms": [Standardize("n")], "extract": {"n": lambda x: x.long()}}, "takes floats"),
    ]:
        with pytest.raises(ValueError, match=words):
            TTSDataModule(corpus_folder, **{"transforms": [Standardize()]} | options).setup()
    with pytest.raises(ValueError, match="from the training set"):
        TTSDataset(corpus_folder, transforms=[Standardize()], train=False)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"transforms": [Standardize()]}, "Take Standardize out"),
        ({"transforms": [Crop(16)]}, "Take Crop out"),
        ({"features": False}, "features=False"),
    ],
)
def test_speecht5_refuses_what_it_cannot_learn_from(corpus_folder, options, words):
    trainer = lightning.Trainer(fast_dev_run=True, **QUIET)
    with pytest.raises(ValueError, match=words):
        trainer.fit(ttsdata.SpeechT5TTS(), TTSDataModule(corpus_folder, **options))


def test_recognition_refuses_a_crop(corpus_folder):
    with pytest.raises(ValueError, match="Take Crop out"):
        ttsdata.ASRDataModule(corpus_folder, transforms=[Crop(16)])


def test_a_repr_names_every_option_that_is_not_at_its_default(tmp_path):
    assert repr(Standardize()) == "Standardize('features')"
    assert repr(Standardize("pitch", max_clips=None)) == "Standardize('pitch', max_clips=None)"
    path = tmp_path / "statistics.json"
    path.write_text('{"version": 1, "of": "pitch", "mel": {}, "mean": 0, "std": 1}')
    assert repr(Standardize.load(path)) == f"Standardize('pitch', statistics={str(path)!r})"
