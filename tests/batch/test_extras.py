"""Extras on their way to a batch, and lists of sources."""

import pickle

import numpy as np
import pytest
import soundfile
import torch

from tests.clips import read_rows, write_corpus, write_rows
from ttsdata import (
    ASRDataModule,
    BatchSpec,
    Extractor,
    LogMel,
    TTSCollator,
    TTSDataError,
    TTSDataModule,
    TTSDataset,
    TTSDataWarning,
    prepare,
    read_corpus,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*clip.s. of")


class Ids(Extractor):
    axis, pad_value = "tokens", -3

    def extract(self, clips):
        return [clip.ids.to(torch.int16) for clip in clips]


EXTRACT = {
    "frame": Extractor(lambda x: np.arange(len(x) // 256 + 1.0), axis="frames", pad_value=-1),
    "ids": Ids(),
    "pairs": Extractor(lambda x: np.ones((len(x) // 1000, 2), np.uint8), pad_value=-2),
    "head": Extractor(lambda x: x[:3].double(), axis="clip"),
}


@pytest.fixture
def labelled(corpus_folder):
    rows = enumerate(read_rows(corpus_folder))
    more = [{**row, "mood": f"m{n}", "take": n, "score": n / 4} for n, row in rows]
    write_rows(corpus_folder, more)
    return corpus_folder


def whole_batch(source, kind=TTSDataModule, **options):
    (batch,) = kind(source, val_size=0, **options).train_dataloader()
    return batch


def padded(values, width, fill):
    return [*values, *[fill] * (width - len(values))]


@pytest.mark.slow
@pytest.mark.parametrize("way", ["cache", "on the fly", "store", "on the device", "no features"])
def test_each_axis_is_cut_and_padded_like_its_tensor(labelled, tmp_path, way):
    asked = {"keep": "all", "extract": EXTRACT}
    source, options = (
        labelled,
        {
            "on the fly": asked | {"precompute": False, "num_workers": 1},
            "on the device": asked | {"features_on_device": True},
            "no features": asked | {"features": False},
            "store": {},
        }.get(way, asked),
    )
    if way == "store":
        source = prepare(labelled, tmp_path / "store", waveforms=True, **asked).path
    spec = BatchSpec(reduction_factor=4, token_multiple=8)
    batch = whole_batch(source, spec=spec, waveforms=True, **options).with_features()
    extras, width = batch.extras, batch["decoder_attention_mask"].shape[1]
    assert ("labels" in batch) == (way != "no features")
    assert not extras.keys() & batch.keys()
    assert {n: getattr(v, "dtype", list) for n, v in extras.items() if "mask" not in n} == {
        **dict.fromkeys(["frame", "head", "score", "waveform"], torch.float32),
        **dict.fromkeys(["ids", "pairs", "take"], torch.int64),
        "mood": list,
    }
    assert torch.equal(extras["ids"], batch["input_ids"].masked_fill(~batch["attention_mask"], -3))
    for row, id in enumerate(batch.utterance_ids):
        samples, n = soundfile.read(labelled / f"{id}.wav", dtype="float32")[0], int(id[1:])
        frames, pairs = (len(samples) // 256 + 1) // 4 * 4, len(samples) // 1000
        own = {name: value[row] for name, value in extras.items()}
        assert (own["mood"], own["take"], own["score"]) == (f"m{n}", n, n / 4)
        assert own["head"].tolist() == samples[:3].tolist()
        assert own["frame"].tolist() == padded(range(frames), width, -1)
        assert own["pairs"].tolist() == padded([[1, 1]] * pairs, len(own["pairs"]), [-2, -2])
        assert own["pairs_mask"].tolist() == padded([True] * pairs, len(own["pairs"]), False)
        assert own["waveform"].tolist() == padded(samples[: frames * 256], width * 256, 0)
        assert own["waveform_mask"].tolist() == padded([True] * frames * 256, width * 256, False)


def test_extras_move_with_their_batch(labelled, device):
    batch = whole_batch(labelled, ASRDataModule, keep="mood", extract=EXTRACT)
    moved = pickle.loads(pickle.dumps(batch)).to(device, torch.float16)
    assert moved.extras["mood"] == batch.extras["mood"]
    assert torch.equal(moved.extras["ids"].cpu(), batch.extras["ids"])
    assert (moved.extras["head"].device.type, moved.extras["head"].dtype) == (device, torch.float16)


def test_a_column_that_was_not_kept_is_named(labelled, tmp_path):
    with pytest.raises(TTSDataError, match="'emotion'"):
        TTSDataset(labelled, keep=["emotion"])
    with pytest.raises(TTSDataError, match=r"'mood'.*--keep mood"):
        TTSDataset(prepare(labelled, tmp_path / "store"), keep=["mood"])
    assert prepare(labelled, tmp_path / "store", keep=["mood"]).computed == 0
    assert TTSDataset(tmp_path / "store")[2].extras == {"mood": "m2"}


def test_a_transform_that_puts_an_extra_out_of_step_is_named(corpus_folder):
    def shorten(example, rng):
        example.features = example.features[:10]
        return example

    dataset = TTSDataset(corpus_folder, extract=EXTRACT, transforms=[shorten])
    with pytest.raises(TTSDataError, match=r"'c003' has 10 frames.*'frame'"):
        TTSCollator()(dataset[[3]])


@pytest.mark.slow
@pytest.mark.parametrize("precompute", [True, False])
def test_a_list_holds_paths_corpora_and_stores(tmp_path, precompute):
    folders = [write_corpus(tmp_path / f"c{n}", 3, seconds=(0.3 + n / 10,) * 2) for n in range(4)]
    mel, extract = (
        LogMel(n_mels=20),
        {"head": EXTRACT["head"], "length": Extractor(len, axis="clip")},
    )
    stores = [prepare(folders[n], tmp_path / f"s{n}", mel=mel, waveforms=n == 0) for n in (0, 1)]
    sources = [stores[0], str(stores[1].path), read_corpus(folders[2]), folders[3]]
    dataset = TTSDataset(sources, extract=extract, precompute=precompute)
    assert len({example.id for example in dataset[:]}) == 12
    for position, example in zip(range(11, -1, -1), dataset[::-1], strict=True):
        path = folders[position // 3] / f"c00{position % 3}.wav"
        samples = soundfile.read(path, dtype="float32")[0]
        assert example.extras["length"] == len(samples)
        torch.testing.assert_close(example.features, mel(samples))
    batch = whole_batch(sources, extract=extract, precompute=precompute)
    assert sorted(batch.utterance_ids) == sorted(dataset.column("id").to_pylist())


def test_sources_that_differ_are_named(labelled, tmp_path):
    kept = prepare(labelled, tmp_path / "kept", keep="mood")
    write_rows(labelled, [{**row, "id": f"new{n}"} for n, row in enumerate(read_rows(labelled))])
    with pytest.warns(TTSDataWarning, match="'mood' is left out"):
        assert whole_batch([kept, labelled]).extras == {}
    with pytest.raises(TTSDataError, match=r"small has the spectrogram.*and kept has"):
        TTSDataset([kept, prepare(labelled, tmp_path / "small", mel=LogMel(n_mels=20))])
