import gc
import shutil

import datasets
import numpy as np
import pytest
import soundfile
import torch
from lightning.pytorch import LightningModule

from tests.clips import edit_row, read_rows, voice, write_corpus, write_rows
from tests.tiny_models import quiet_trainer
from ttsdata import (
    ASRDataModule,
    BatchSpec,
    ByteTokenizer,
    TTSDataError,
    TTSDataModule,
    TTSDataWarning,
    prepare,
    read_corpus,
)


def ids_of(loader):
    return sorted(name for batch in loader for name in batch.utterance_ids)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [TTSDataModule, ASRDataModule])
@pytest.mark.parametrize("options", [{}, {"precompute": False, "num_workers": 2}])
def test_every_clip_comes_once_within_the_budget(corpus_folder, kind, options):
    before = sorted(corpus_folder.iterdir())
    data = kind(corpus_folder, max_batch_seconds=2, val_size=2, **options)
    train, validation = ids_of(data.train_dataloader()), ids_of(data.val_dataloader())
    assert (len(validation), sorted(train + validation)) == (2, [f"c{n:03}" for n in range(12)])
    key, rate = ("labels", 62.5) if kind is TTSDataModule else ("input_values", 16_000)
    assert max(np.prod(batch[key].shape[:2]) for batch in data.train_dataloader()) <= 2 * rate
    assert sorted(corpus_folder.iterdir()) == before


def test_every_kind_of_source_gives_the_same_batch(corpus_folder, tmp_path):
    rows = read_rows(corpus_folder)
    table = {
        "id": [row["audio_filepath"][:4] for row in rows],
        "text": [row["text"] for row in rows],
        "audio": [str(corpus_folder / row["audio_filepath"]) for row in rows],
    }
    store = prepare(corpus_folder, tmp_path / "store")
    others = [[corpus_folder], read_corpus(corpus_folder), datasets.Dataset.from_dict(table)]
    (expected,) = TTSDataModule(str(corpus_folder)).train_dataloader()
    for source in [*others, store, store.path]:
        (batch,) = TTSDataModule(source).train_dataloader()
        assert batch.utterance_ids == expected.utterance_ids
        assert torch.equal(batch["labels"], expected["labels"])


@pytest.mark.slow
def test_no_clip_changes_sides_with_the_seed_the_order_or_growth(tmp_path):
    corpus = read_corpus(write_corpus(tmp_path, 60, seconds=(0.05, 0.1)))
    whole = ids_of(TTSDataModule(corpus, val_size=0.3).val_dataloader())
    part = TTSDataModule(corpus.take(range(39, -1, -1)), val_size=0.3, seed=9)
    assert 9 <= len(whole) <= 27
    assert ids_of(part.val_dataloader()) == [name for name in whole if name < "c040"]


def test_a_small_share_is_one_clip_and_zero_is_none(corpus_folder):
    assert len(TTSDataModule(corpus_folder, val_size=1e-6).val_dataset) == 1
    data = TTSDataModule(corpus_folder, val_size=0)
    assert (len(data.train_dataset), list(data.val_dataloader())) == (12, [])


def test_three_sources_number_their_speakers_alike(corpus_folder):
    corpus = read_corpus(corpus_folder)
    train, validation, test = (corpus.select(speakers=name) for name in ("s1", "s2", "s0"))
    data = TTSDataModule(train, val_data=validation, test_data=test)
    loaders = data.train_dataloader(), data.val_dataloader(), data.test_dataloader()
    assert [next(iter(loader)).speaker_ids.tolist() for loader in loaders] == [
        [number] * 4 for number in (1, 2, 0)
    ]
    again = TTSDataModule(train, val_data=validation, test_data=test)
    assert (
        again.train_dataset.table.stores[0].computed
        == again.val_dataset.table.stores[0].computed
        == 0
    )


@pytest.mark.slow
def test_a_selection_reuses_the_stored_features(corpus_folder):
    TTSDataModule(corpus_folder).setup()
    data = TTSDataModule(corpus_folder, val_size=0, select={"speakers": ["s1"]})
    assert ids_of(data.train_dataloader()) == ["c001", "c004", "c007", "c010"]
    assert data.train_dataset.table.stores[0].computed == 0
    for select in ({"exclude_ids": [f"c{n:03}" for n in range(10)]}, None):
        gc.collect()
        data = TTSDataModule(corpus_folder, val_size=0, select=select)
        assert data.train_dataset.table.stores[0].computed == 0


def test_rows_that_a_store_was_allowed_to_skip_are_not_held_against_it(corpus_folder, tmp_path):
    (corpus_folder / "c000.wav").unlink()
    with pytest.warns(TTSDataWarning, match="Skipped 1"):
        store = prepare(corpus_folder, tmp_path / "store", max_skipped=0.1)
    assert [problem.id for problem in TTSDataModule(store).problems] == ["c000"]


def test_a_recording_on_both_sides_is_reported(corpus_folder):
    shutil.copy(corpus_folder / "c000.wav", corpus_folder / "c011.wav")
    corpus = read_corpus(corpus_folder)
    with pytest.warns(TTSDataWarning, match="'c000' and 'c011'"):
        TTSDataModule(corpus.take(range(10)), val_data=corpus.take([10, 11])).setup()


def test_clips_beyond_a_limit_are_skipped_by_name_before_training(corpus_folder):
    edit_row(corpus_folder, 1, text="1234567 " * 9)  # too long only once it is spelled out
    edit_row(corpus_folder, 4, text="\u200b")
    soundfile.write(corpus_folder / "c002.wav", voice(5), 16_000)
    soundfile.write(corpus_folder / "c003.wav", voice(3), 16_000)
    options = {"spec": BatchSpec(max_frames=250), "max_batch_seconds": 2, "val_size": 0}
    with pytest.raises(TTSDataError, match="4 of 12 rows"):
        TTSDataModule(corpus_folder, **options).setup()
    data = TTSDataModule(corpus_folder, max_skipped=0.5, **options)
    with pytest.warns(TTSDataWarning, match="Skipped"):
        assert len(ids_of(data.train_dataloader())) == 8
    assert sorted((problem.id, problem.kind) for problem in data.problems) == [
        ("c001", "too_many_tokens"),
        ("c002", "too_long"),
        ("c003", "too_long"),
        ("c004", "empty_text"),
    ]
    assert all("manifest.jsonl" in problem.where for problem in data.problems)


def test_each_clip_is_read_in_its_own_language_unless_one_is_given(corpus_folder):
    edit_row(corpus_folder, 0, text="3 Hunde", language="de")
    edit_row(corpus_folder, 1, text="3 dogs")

    def spoken(**options):
        dataset = TTSDataModule(corpus_folder, val_size=0, **options).train_dataset
        return [example.spoken for example in dataset[:2]]

    assert spoken() == ["drei Hunde", "three dogs"]
    assert spoken(language="fr") == ["trois Hunde", "trois dogs"]
    assert spoken(tokenizer=ByteTokenizer()) == ["3 Hunde", "3 dogs"]


def test_text_is_normalised_once_and_its_losses_are_reported_every_time(corpus_folder, tmp_path):
    write_rows(corpus_folder, [{**row, "text": "stone " * 9} for row in read_rows(corpus_folder)])
    edit_row(corpus_folder, 0, text="a naïve 3")

    def start():
        with pytest.warns(TTSDataWarning, match="ï"):
            TTSDataModule(corpus_folder, cache_dir=tmp_path / "cache").setup()
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/texts/*")}

    first = start()
    assert len(first) == 1
    assert start() == first
    edit_row(corpus_folder, 1, text="4")
    assert len(start()) == 2


def test_a_function_normalises_each_text_once_a_start(corpus_folder):
    calls = []

    def shout(text):
        calls.append(text)
        return text.upper()

    loader = TTSDataModule(corpus_folder, normalizer=shout).train_dataloader()
    before = len(calls)
    assert all(text.isupper() for _ in range(2) for batch in loader for text in batch.texts)
    assert len(calls) == before <= 12 + 2  # two show whether the function has changed


def test_lost_letters_are_refused_with_the_way_out(corpus_folder):
    edit_row(corpus_folder, 0, text="açık göz", language="tr")
    with pytest.raises(TTSDataError, match="vocab extend"):
        TTSDataModule(corpus_folder).setup()


def test_workers_start_only_where_they_help(corpus_folder):
    assert TTSDataModule(corpus_folder).train_dataloader().num_workers == 0
    loader = TTSDataModule(corpus_folder, precompute=False).train_dataloader()
    assert (loader.num_workers > 0, loader.persistent_workers) == (True, True)
    assert loader.pin_memory == torch.cuda.is_available()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"val_size": 1.5}, "val_size"),
        ({"val_size": -1}, "val_size"),
        ({"val_size": 12}, "none to train on"),
        ({"max_batch_seconds": 0}, "max_batch_seconds"),
        ({"max_batch_seconds": "20"}, "max_batch_seconds"),
        ({"spec": {"max_tokens": 9}}, "BatchSpec"),
        ({"select": {"max_duration": "x"}}, "seconds"),
        ({"batch_size": 0}, "batch_size"),
        ({"select": {"speaker": "s0"}}, "takes min_duration"),
        ({"data": "nowhere"}, "no corpus at 'nowhere'"),
        ({}, "test_data="),
    ],
)
def test_a_wrong_call_says_what_to_do(corpus_folder, options, message):
    with pytest.raises(TTSDataError, match=message):
        TTSDataModule(**{"data": corpus_folder} | options).test_dataloader()


class Labels(LightningModule):
    def __init__(self):
        super().__init__()
        self.seen = {}

    def validation_step(self, batch, batch_idx):
        for name, row, length in zip(
            batch.utterance_ids, batch["labels"], batch.frame_lengths, strict=True
        ):
            assert (row[length:] == -100).all()
            self.seen[name] = row[:length].cpu()


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed", "bf16-true"])
def test_features_on_the_device_are_the_stored_ones(reference, device, precision):
    source, module = read_corpus(reference / "ljspeech"), Labels()
    options = {"val_data": source.take(range(1, 32)), "max_batch_seconds": 70}
    data = TTSDataModule(source.take([0]), features_on_device=True, **options)
    assert "labels" not in next(iter(data.val_dataloader()))
    quiet_trainer(accelerator=device, precision=precision).validate(module, data, verbose=False)
    for example in TTSDataModule(source.take([0]), **options).val_dataset[:]:
        found = module.seen[example.id]
        stored = example.features[: len(example.features) // 2 * 2]
        assert found.dtype == (torch.bfloat16 if precision == "bf16-true" else torch.float32)
        step = 2**-7 if precision == "bf16-true" else 0
        torch.testing.assert_close(found.float(), stored, atol=1e-3, rtol=step)


def test_recognition_delivers_waveforms_and_vectors_only_when_asked(corpus_folder):
    vectors = {f"s{n}": np.full(512, n) for n in range(3)}
    data = ASRDataModule(corpus_folder, waveforms=True, speaker_embeddings=vectors)
    batch = next(iter(data.train_dataloader()))
    samples, _ = soundfile.read(corpus_folder / f"{batch.utterance_ids[0]}.wav", dtype="float32")
    np.testing.assert_array_equal(
        batch.extras["waveform"][0][batch.extras["waveform_mask"][0]], samples
    )
    assert batch.extras["speaker_embeddings"][:, 0].tolist() == [int(s[1]) for s in batch.speakers]
    assert not next(iter(ASRDataModule(corpus_folder).train_dataloader())).extras
