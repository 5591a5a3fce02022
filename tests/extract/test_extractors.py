"""Users' extractors: what they get, what is computed, and how their faults are told."""

import os
import shutil
import threading

import numpy as np
import pytest
import soundfile
import torch

import ttsdata
from tests.clips import edit_row, write_corpus
from ttsdata import (
    ByteTokenizer,
    Extractor,
    TTSDataError,
    TTSDataModule,
    TTSDataset,
    TTSDataWarning,
    prepare,
)


def samples_of(folder, id):
    return soundfile.read(folder / f"{id}.wav", dtype="float32")[0]


def shard_times(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("shards/*")}


def counted(calls, function, **options):
    return Extractor(lambda samples: calls.append(1) or function(samples), **options)


def test_adding_or_changing_one_computes_nothing_else(corpus_folder, tmp_path):
    peaks, heads, folder = [], [], tmp_path / "store"
    peak = counted(peaks, torch.max, axis="clip", version=1)
    prepare(corpus_folder, folder, extract={"peak": peak}, num_workers=0)
    before = shard_times(folder)
    for size in (3, 5):
        head = counted(heads, lambda samples, size=size: samples[:size], version=size)
        store = prepare(corpus_folder, folder, extract={"peak": peak, "head": head}, num_workers=0)
        assert (store.computed, len(peaks), len(heads)) == (0, 12, 12)
        assert shard_times(folder).items() > before.items()
        for example in TTSDataset(folder)[:]:
            samples = samples_of(corpus_folder, example.id)
            assert example.extras["head"].tolist() == samples[:size].tolist()
            assert example.extras["peak"] == samples.max()
        heads.clear()


def test_an_extractor_that_works_in_place_harms_no_other(corpus_folder):
    extract = {"zeros": Extractor(torch.Tensor.zero_), "same": Extractor(lambda x: x)}
    example = TTSDataset(corpus_folder, extract=extract, waveforms=True, precompute=True)[0]
    samples = samples_of(corpus_folder, example.id).tolist()
    assert example.extras["same"].tolist() == example.waveform.tolist() == samples


def test_it_gets_the_rate_that_it_asks_for(corpus_folder):
    example = TTSDataset(
        corpus_folder, extract={"n": Extractor(len, axis="clip", sample_rate=8000)}
    )[0]
    assert abs(example.extras["n"] - len(samples_of(corpus_folder, example.id)) / 2) <= 1


class Batched(Extractor):
    axis, batch_size, version = "clip", 4, 1

    def __init__(self, log):
        super().__init__()
        self._log = log

    def load(self):
        self._model = threading.Lock()  # it cannot be pickled
        with self._log.open("a") as file:
            file.write(f"{os.getpid()}\n")

    def extract(self, clips):
        with self._model:
            return [[len(clip.samples), len(clips)] for clip in clips]


def test_a_subclass_gets_batches_and_each_worker_loads_once(tmp_path):
    corpus, log = write_corpus(tmp_path / "corpus", 64, seconds=(0.1, 0.2)), tmp_path / "log"
    store = prepare(corpus, tmp_path / "store", extract={"b": Batched(log)}, num_workers=2)
    for example in TTSDataset(store)[:]:
        assert example.extras["b"].tolist() == [len(samples_of(corpus, example.id)), 4]
    loaders = log.read_text().split()
    assert len(loaders) == len(set(loaders)) <= 2
    assert str(os.getpid()) not in loaders
    prepare(corpus, tmp_path / "store", extract={"b": Batched(log)})
    assert log.read_text().split() == loaders


@pytest.mark.parametrize("calls_super", [True, False])
def test_options_may_be_attributes_of_the_class(corpus_folder, calls_super):
    for number in (1, 2):

        class Constant(Extractor):
            axis, pad_value, version = "frames", -1, number

            def __init__(self):
                if calls_super:
                    super().__init__()

            def extract(self, clips, number=number):
                return [np.full(clip.frames, number) for clip in clips]

        data = TTSDataModule(corpus_folder, extract={"c": Constant()}, val_size=0)
        (batch,) = data.train_dataloader()
        assert torch.equal(
            batch.extras["c"], torch.where(batch["decoder_attention_mask"], number, -1)
        )


def test_the_device_the_batch_size_and_the_padding_are_not_in_the_key(corpus_folder):
    calls = []

    class Head(Extractor):
        def extract(self, clips):
            calls.extend(clips)
            return [clip.samples[:2] for clip in clips]

    TTSDataset(corpus_folder, extract={"h": Head()})
    calls.clear()
    other = Head(pad_value=1)
    other.batch_size, other.device = 3, "cpu"
    TTSDataset(corpus_folder, extract={"h": other})
    assert len(calls) == 2  # the shortest and the longest


class Ids(Extractor):
    axis, version = "tokens", 1

    def __init__(self):
        super().__init__()
        self._seen = []

    def extract(self, clips):
        self._seen += [clip.text for clip in clips]
        return [clip.ids for clip in clips]


def test_a_changed_text_or_tokenizer_is_computed_again(corpus_folder, tmp_path):
    options = {"extract": {"ids": (ids := Ids())}, "num_workers": 0}
    prepare(corpus_folder, tmp_path / "store", **options)
    edit_row(corpus_folder, 3, text="2 cats")
    store = prepare(corpus_folder, tmp_path / "store", **options)
    assert ids._seen[12:] == ["2 cats"]
    (batch,) = TTSDataModule(store, extract={"ids": ids}, val_size=0).train_dataloader()
    assert torch.equal(batch.extras["ids"], batch["input_ids"] * batch["attention_mask"])
    assert len(ids._seen) == 13
    with pytest.raises(TTSDataError, match=r"'ids'.*other ids"):
        TTSDataModule(store, tokenizer=ByteTokenizer()).setup()
    with pytest.raises(TTSDataError, match=r"'ids'.*other ids"):
        TTSDataModule(store, tokenizer=ByteTokenizer(), extract={"more": Ids()}).setup()
    store = prepare(corpus_folder, tmp_path / "store", tokenizer=ByteTokenizer(), **options)
    TTSDataModule(store, tokenizer=ByteTokenizer()).setup()


def test_one_may_use_the_results_of_another(corpus_folder):
    class Doubled(Extractor):
        axis, version = "clip", 1

        def needs(self, extractors):
            return ["first"]

        def extract(self, clips):
            return [2 * clip.extras["first"] for clip in clips]

    for at in (5, 6):
        first = Extractor(lambda samples, at=at: samples[at], axis="clip")
        example = TTSDataset(corpus_folder, extract={"doubled": Doubled(), "first": first})[0]
        assert example.extras["doubled"] == 2 * samples_of(corpus_folder, example.id)[at]


def test_a_store_gets_new_extras_through_the_cache_while_its_audio_is_there(
    corpus_folder, tmp_path
):
    store = prepare(corpus_folder, tmp_path / "store", extract={"n": Extractor(len, axis="clip")})
    before, extract = shard_times(store.path), {"peak": Extractor(torch.max, axis="clip")}
    example = TTSDataset(store, extract=extract)[4]
    samples = samples_of(corpus_folder, example.id)
    assert example.extras == {"n": len(samples), "peak": samples.max()}
    assert shard_times(store.path) == before
    shutil.copy(corpus_folder / "c000.wav", corpus_folder / "c004.wav")
    with pytest.raises(TTSDataError, match=r"'c004' has changed"):
        TTSDataset(store, extract=extract)
    shutil.rmtree(corpus_folder)
    with pytest.raises(TTSDataError, match=r"lacks 'peak'.*prepare"):
        TTSDataset(store, extract=extract)
    with pytest.warns(TTSDataWarning, match=r"'n'.*cannot be checked"):
        assert TTSDataset(store, extract={"n": Extractor(len, axis="clip")})[4].extras["n"]


FAULTS = {
    "raises": (lambda frames: 1 / 0, "ZeroDivisionError"),
    "NaN": (lambda frames: np.full(frames, np.nan), "NaN"),
    "too large for float32": (lambda frames: np.full(frames, 1e300), "infinity"),
    "wrong length": (lambda frames: np.zeros(frames + 1), "frames"),
    "None": (lambda frames: None, "None"),
    "a string": (lambda frames: "loud", "loud"),
    "a number": (lambda frames: 1.0, 'axis="clip"'),
    "another width": (lambda frames: np.zeros((frames, 2)), r"\[2\]"),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_names_the_clip_and_the_extractor_and_work_is_kept(corpus_folder, tmp_path, fault):
    result, message = FAULTS[fault]
    victim, calls = len(samples_of(corpus_folder, "c007")), []
    mended = tmp_path / "mended"  # no key sees whether it exists

    def mine(samples):
        frames = len(samples) // 256 + 1
        if not mended.exists() and len(samples) == victim:
            return result(frames)
        calls.append(1)
        return np.zeros(frames)

    options = {"extract": {"mine": Extractor(mine, axis="frames", version=1)}, "num_workers": 0}
    with pytest.raises(TTSDataError, match=message) as caught:
        prepare(corpus_folder, tmp_path / "store", **options)
    assert "'c007'" in str(caught.value)
    assert "'mine'" in str(caught.value)
    mended.touch()
    assert len(prepare(corpus_folder, tmp_path / "store", **options)) == 12
    assert len(calls) == 12


def test_a_few_failures_are_skipped_and_tried_again(corpus_folder, tmp_path):
    failing = [len(samples_of(corpus_folder, "c007"))]
    extract = {"mine": Extractor(lambda x: 1 / (len(x) not in failing), axis="clip", version=1)}
    with pytest.warns(TTSDataWarning, match=r"'c007'.*'mine'.*test_extractors.py, line \d+"):
        store = prepare(corpus_folder, tmp_path / "store", extract=extract, max_skipped=0.1)
    assert [(problem.id, problem.kind) for problem in store.problems] == [("c007", "extractor")]
    failing.clear()
    assert len(prepare(corpus_folder, tmp_path / "store", extract=extract)) == 12


def test_code_that_always_raises_is_not_tried_on_the_whole_corpus(tmp_path):
    corpus, calls = write_corpus(tmp_path / "corpus", 60, seconds=(0.1, 0.2)), []
    extract = {"mine": counted(calls, lambda samples: samples.misspelt)}
    with pytest.raises(TTSDataError, match=r"(?s)'c0\d\d'.*'mine'.*misspelt"):
        prepare(corpus, tmp_path / "store", extract=extract, num_workers=0)
    assert len(calls) < 30


def test_an_argument_beats_the_class_and_the_class_beats_the_default():
    class Level(Extractor):
        axis, pad_value = "frames", -1

    class Quiet(ttsdata.Energy):
        pad_value = -1

    assert (Level(abs).axis, Level(abs).pad_value, Quiet().pad_value) == ("frames", -1, -1)
    given = Level(abs, axis="own", pad_value=0)
    assert (given.axis, given.pad_value, Quiet(pad_value=0).pad_value) == ("own", 0, 0)
