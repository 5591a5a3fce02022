"""Accelerate, Fabric and a Trainer, each on two real gloo processes."""

import os
import socket

import pytest
from lightning.fabric import Fabric
from torch.utils.data import DataLoader

from tests.clips import write_corpus
from tests.dataset.test_draws import draw
from tests.processes import start
from tests.tiny_models import quiet_trainer
from tests.training.test_resume import Recorder
from ttsdata import BucketSampler, TTSCollator, TTSDataError, TTSDataModule, TTSDataset
from ttsdata.dataset import corpus_reader

IDS = [f"c{number:03}" for number in range(23)]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"), len(IDS), seconds=(0.25, 0.6))


def on_two_ranks(function):
    """Each one's result, with the environment that torchrun gives."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]

    def as_rank(rank):
        os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port), OMP_NUM_THREADS="1")
        os.environ.update(RANK=rank, LOCAL_RANK=rank, WORLD_SIZE="2", LOCAL_WORLD_SIZE="2")
        os.environ.update(GROUP_RANK="0", TORCHELASTIC_RUN_ID="test")
        return function()

    ranks = [start(lambda rank=rank: as_rank(rank)) for rank in "01"]
    try:
        results = [receiver.poll(120) and receiver.recv() for _, receiver in ranks]
    finally:
        for process, _ in ranks:
            process.kill()
    assert all(isinstance(result, dict) for result in results), results
    return results


def loaders(corpus):
    dataset = TTSDataset(corpus, precompute=True, transforms=[draw])
    options = {"val_size": 0, "transforms": [draw], "num_workers": 0}

    def plain(**limits):
        sampler = BucketSampler(dataset.frames, **limits)
        return DataLoader(dataset, batch_sampler=sampler, collate_fn=TTSCollator())

    return {
        "by count": plain(batch_size=4),
        "by frames": plain(max_batch_frames=120),
        "module by count": TTSDataModule(corpus, batch_size=4, **options).train_dataloader(),
        "module by seconds": TTSDataModule(
            corpus, max_batch_seconds=2, **options
        ).train_dataloader(),
    }


def two_epochs(loader):
    epochs = [[(b.utterance_ids, b.extras["draw"].tolist()) for b in loader] for _ in range(2)]
    assert len(epochs[0]) == len(epochs[1]) == len(loader)
    return epochs


def assert_every_clip_comes_once(first, second):
    for name in first:
        numbers = set()
        for ours, theirs in zip(first[name], second[name], strict=True):
            assert len(ours) == len(theirs), name
            assert sorted(id for ids, _ in ours + theirs for id in ids) == IDS, name
            numbers |= {number for _, drawn in ours + theirs for number in drawn}
        assert len(numbers) == 2 * len(IDS), name


def test_accelerate_gives_every_clip_once_or_says_what_to_pass(corpus):
    from accelerate import Accelerator, skip_first_batches
    from accelerate.data_loader import prepare_data_loader
    from accelerate.state import AcceleratorState

    def run():
        AcceleratorState._reset_state(True)  # an earlier test may have left that of one process
        accelerator, seen = Accelerator(cpu=True), {}
        assert accelerator.num_processes == 2
        for name, loader in loaders(corpus).items():
            prepared = accelerator.prepare(loader)
            seen[name] = two_epochs(prepared)
            prepared.set_epoch(1)
            rest = [batch.utterance_ids for batch in skip_first_batches(prepared, 1)]
            assert rest == [ids for ids, _ in seen[name][1][1:]], name
        with pytest.raises(TTSDataError, match="split_batches=False"):
            list(prepare_data_loader(loaders(corpus)["by count"], split_batches=True))
        rows = [
            row
            for batch in accelerator.prepare(loaders(corpus)["by count"])
            for row in accelerator.gather_for_metrics(batch.utterance_ids)
        ]
        assert sorted(rows) == IDS
        accelerator.wait_for_everyone()
        return seen

    assert_every_clip_comes_once(*on_two_ranks(run))


def test_fabric_gives_every_clip_once_or_says_what_to_pass(corpus):
    def run():
        fabric, seen = Fabric(accelerator="cpu", devices=2, strategy="ddp"), {}
        fabric.launch()
        for name, loader in loaders(corpus).items():
            if not name.startswith("module"):
                with pytest.raises(TypeError, match="use_distributed_sampler=False"):
                    fabric.setup_dataloaders(loader)
            options = {} if name.startswith("module") else {"use_distributed_sampler": False}
            seen[name] = two_epochs(fabric.setup_dataloaders(loader, **options))
        fabric.barrier()
        return seen

    assert_every_clip_comes_once(*on_two_ranks(run))


@pytest.mark.parametrize("precompute", [True, False])
def test_only_one_rank_reads_the_corpus(corpus, monkeypatch, precompute):
    reads, real = [], corpus_reader.as_corpus
    monkeypatch.setattr(
        corpus_reader, "as_corpus", lambda *a, **k: reads.append(1) or real(*a, **k)
    )

    def run():
        data = TTSDataModule(corpus, val_size=0, batch_size=4, precompute=precompute, num_workers=0)
        quiet_trainer(devices=2, strategy="ddp", max_epochs=1).fit(module := Recorder(), data)
        return {"reads": len(reads), "ids": module.epochs[0]}

    first, second = on_two_ranks(run)
    assert (first["reads"], second["reads"]) == (1, 0)
    assert sorted(first["ids"] + second["ids"]) == IDS
