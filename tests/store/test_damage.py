"""Stored data is what was written. TTSDATA_DAMAGE_TRIALS=1000 runs the long form."""

import os
import random
import re
import shutil
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from torch.utils.data import DataLoader

from tests.clips import assert_matches_audio, read_rows, voice, write_corpus, write_rows
from ttsdata import (
    BatchSpec,
    Extractor,
    LogMel,
    Store,
    TTSCollator,
    TTSDataError,
    TTSDataModule,
    TTSDataset,
    prepare,
)
from ttsdata.cli.main import main
from ttsdata.store import part as part_module

TRIALS = int(os.environ.get("TTSDATA_DAMAGE_TRIALS", "24"))
CONTENTS = {
    "mel": LogMel(n_mels=8),
    "keep": ["mood"],
    "extract": {"head": Extractor(lambda samples: samples[:40], version=1)},
    "speaker_embeddings": lambda samples: samples[:2],
    "waveforms": True,
    "max_skipped": 0.5,
}
OPTIONS = {"val_size": 0, "fold_letters": True, "spec": BatchSpec(speaker_width=2)}

pytestmark = pytest.mark.filterwarnings("ignore::ttsdata.TTSDataWarning")


@pytest.fixture
def corpus(tmp_path):
    folder = write_corpus(tmp_path / "corpus", 5, seconds=(0.05, 0.1))
    write_rows(folder, [{**row, "mood": f"m{n}"} for n, row in enumerate(read_rows(folder))])
    (folder / "c004.wav").write_bytes(b"broken")
    return folder


def everything(source, **options):
    """All that a user can get of it, as plain values."""
    data = TTSDataModule(source, **OPTIONS | {"waveforms": True} | options)
    (batch,) = data.train_dataloader()
    values = {**vars(batch), **batch, **batch.extras, "tensors": None, "extras": None}
    values = {name: v.tolist() if torch.is_tensor(v) else v for name, v in values.items()}
    store = data.train_dataset.table.stores[0]
    return values, data.problems, data.mel.settings, store.cleaning, len(store)


def trials(folder, count, seed):
    """Put one fault into the folder at a time, going round the kinds of file."""
    rng, kinds = random.Random(seed), defaultdict(list)
    sound = {path: path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}
    for path in (path for path in sound if path.suffix in (".arrow", ".json")):
        kinds[re.match("[a-z]+", path.name)[0]].append(path)
    for trial in range(count):
        path = rng.choice(kinds[sorted(kinds)[trial % len(kinds)]])
        data = bytearray(sound[path])
        # A shard's bookkeeping is a small part of it, at both ends.
        near = rng.randrange(min(len(data), 2000))
        at = rng.choice([rng.randrange(len(data)), near, len(data) - 1 - near])
        if rng.random() < 0.7:
            data[at] ^= 1 << rng.randrange(8)
        else:
            size = min(rng.choice([8, 512, 4096]), len(data) - at)
            data[at : at + size] = bytes(size)
        shutil.rmtree(folder)
        for other, contents in (sound | {path: data}).items():
            other.parent.mkdir(parents=True, exist_ok=True)
            other.write_bytes(contents)
        yield f"trial {trial}: byte {at} of {path.name}"


def right_or_refused(folder, expected, trial):
    try:
        found = everything(folder)
    except TTSDataError as error:
        message = str(error)
    else:
        assert found == expected, trial
        return "right"
    assert "prepare" in message, (trial, message)
    return "refused"


@pytest.mark.slow
def test_a_damaged_store_is_right_or_refused_and_can_be_repaired(corpus, tmp_path):
    folder, outcomes = prepare(corpus, tmp_path / "store", **CONTENTS).path, Counter()
    expected = everything(folder)
    for trial in trials(folder, TRIALS, seed=1):
        outcomes[right_or_refused(folder, expected, trial)] += 1
        prepare(corpus, folder, verify=True, **CONTENTS)
        assert everything(folder) == expected, trial
    print(outcomes)
    assert outcomes["refused"] > TRIALS / 3


def test_a_damaged_store_of_format_1_is_right_or_refused(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "formats/store_1", tmp_path / "store")
    expected = everything(folder)
    outcomes = Counter(right_or_refused(folder, expected, t) for t in trials(folder, TRIALS, 2))
    print(outcomes)
    assert outcomes["refused"] > TRIALS / 3


@pytest.mark.slow
def test_a_damaged_cache_heals(corpus):
    expected = everything(corpus, **CONTENTS)
    for trial in trials(Path(os.environ["TTSDATA_CACHE"]), TRIALS, seed=3):
        assert everything(corpus, **CONTENTS) == expected, trial
        with warnings.catch_warnings():
            warnings.filterwarnings("error", ".*is damaged")
            assert everything(corpus, **CONTENTS) == expected, trial


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["store", "cache"])
def test_every_flipped_bit_of_the_version_is_damage(corpus, tmp_path, kind):
    source, options = corpus, CONTENTS
    if kind == "store":
        source, options = prepare(corpus, tmp_path / "store", **CONTENTS).path, {}
    expected = everything(source, **options)
    (header,) = (source if kind == "store" else Path(os.environ["TTSDATA_CACHE"])).rglob(
        "store.json"
    )
    for version in (0, 3, 6):
        header.write_text(header.read_text().replace('"version": 2', f'"version": {version}'))
        if kind == "store":
            assert right_or_refused(source, expected, version) == "refused"
            header.unlink()  # as the message says, where it might be a newer version's
            prepare(corpus, source, verify=True, **CONTENTS)
        assert everything(source, **options) == expected


@pytest.mark.slow
@pytest.mark.parametrize("workers", [0, 1])
def test_a_clip_is_checked_when_it_is_first_read_and_never_again(
    corpus_folder, tmp_path, monkeypatch, workers
):
    prepare(corpus_folder, tmp_path / "store")
    log, real = tmp_path / "log", part_module.array_checksum
    log.touch()

    def logged(array):
        with log.open("a") as file:
            file.write("x")
        return real(array)

    monkeypatch.setattr(part_module, "array_checksum", logged)
    dataset = TTSDataset(tmp_path / "store")
    assert log.read_text() == ""
    for _ in range(2):
        list(DataLoader(dataset, 4, collate_fn=TTSCollator(), num_workers=workers))
        assert log.read_text() == "x" * 12


def replace_unseen(path, seed):
    """Other audio in the same file, with the same size and time."""
    before = path.stat()
    soundfile.write(path, voice(soundfile.info(path).duration, seed=seed), 16_000)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def test_audio_replaced_under_the_same_size_and_time_is_noticed(corpus_folder, tmp_path):
    prepare(corpus_folder, tmp_path / "store")
    replace_unseen(corpus_folder / "c002.wav", seed=100)
    assert prepare(corpus_folder, tmp_path / "store").computed == 1
    assert_matches_audio(Store(tmp_path / "store"), corpus_folder)


def test_verify_hashes_the_audio_and_honours_its_options(corpus_folder, tmp_path, monkeypatch):
    """On a file system that tells of no change at all."""
    monkeypatch.setattr("ttsdata.io.files.local_state", lambda path, status: str(path))
    folder = prepare(corpus_folder, tmp_path / "store", mel=LogMel(n_mels=20)).path
    replace_unseen(corpus_folder / "c002.wav", seed=100)
    assert prepare(corpus_folder, folder, mel=LogMel(n_mels=20)).computed == 0
    assert main(["prepare", str(corpus_folder), str(folder), "--verify", "--waveforms"]) == 0
    assert (Store(folder).mel.n_mels, Store(folder).holds("waveform")) == (20, True)
    assert_matches_audio(Store(folder), corpus_folder)
    rows = read_rows(corpus_folder)
    write_rows(corpus_folder, rows[1:])
    assert_matches_audio(prepare(corpus_folder, folder, mel=LogMel(n_mels=20)), corpus_folder)


@pytest.mark.parametrize("is_slice", [False, True])
def test_a_clip_that_changes_after_setup_is_named(corpus_folder, is_slice):
    if is_slice:
        rows = read_rows(corpus_folder)
        write_rows(corpus_folder, [{**row, "offset": 0.1, "duration": 0.15} for row in rows])
    data = TTSDataModule(corpus_folder, precompute=False, val_size=0, num_workers=0)
    (before,) = data.train_dataloader()
    (corpus_folder / "c001.wav").touch()
    (after,) = data.train_dataloader()
    np.testing.assert_array_equal(*(b["labels"].flatten().sort().values for b in (before, after)))
    replace_unseen(corpus_folder / "c002.wav", seed=100)
    with pytest.raises(TTSDataError, match=r"'c002.*' has changed"):
        list(data.train_dataloader())
