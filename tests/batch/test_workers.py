import copy
import functools
import multiprocessing
import operator
from pathlib import Path

import pytest
import torch
from torch.utils.data import DataLoader

from tests.processes import start
from tests.tokenizers.kinds import KINDS, SAMPLING, build, for_tokenizer, trained
from ttsdata import Example, SPieceTokenizer, TTSCollator, TTSDataModule


@pytest.mark.slow
def test_all_tokenizers_collate_in_a_spawned_worker(tmp_path):
    jobs = []
    for kind in KINDS:
        (tmp_path / kind).mkdir()
        tokenizer = build(kind, tmp_path / kind)
        example = Example(text=for_tokenizer(tokenizer, "the 3 dogs"), features=torch.ones(4, 80))
        jobs.append(functools.partial(TTSCollator(tokenizer), [example]))
    loader = DataLoader(
        jobs, None, collate_fn=operator.call, num_workers=1, multiprocessing_context="spawn"
    )
    found = [batch["input_ids"].tolist() for batch in loader]
    assert found == [job()["input_ids"].tolist() for job in jobs]
    assert len(found) == 7


def test_training_samples_subwords_afresh_and_validation_never(corpus_folder):
    tokenizer = SPieceTokenizer(trained(), sp_model_kwargs=SAMPLING)
    data = TTSDataModule(corpus_folder, tokenizer=tokenizer, val_size=4, num_workers=1)

    def segmentations(loader):
        return {str(batch["input_ids"].tolist()) for _ in range(3) for batch in loader}

    assert len(segmentations(data.train_dataloader())) == 3
    assert len(segmentations(data.val_dataloader())) == 1


def _filled(number):
    """A batch too large for a pickle, whose labels all say which one it is."""
    rows = [Example(text="a", features=torch.full((600 + 50 * number, 80), float(number)))]
    return TTSCollator()(rows)


def _is_whole(batch, number):
    return torch.equal(batch["labels"], torch.full((1, 600 + 50 * number, 80), float(number)))


def test_a_workers_memory_is_used_again_but_never_while_any_of_a_batch_is_held():
    batches, views, files = {}, {}, set()
    for number, batch in enumerate(DataLoader(range(60), None, collate_fn=_filled, num_workers=1)):
        assert _is_whole(batch, number)
        if number < 25:
            maps = Path("/proc/self/maps").read_text().splitlines()
            files |= {line.split()[4] for line in maps if "ttsdata-batch" in line}
        elif number % 3 == 0:
            batches[number] = batch
        elif number % 3 == 1:
            views[number] = batch["labels"][0, 5:].numpy()
    assert 0 < len(files) < 10
    assert all(_is_whole(batch, number) for number, batch in batches.items())
    assert all((view == number).all() for number, view in views.items())


def test_a_forked_process_keeps_a_batch_that_its_parent_has_dropped():
    loader = iter(DataLoader(range(20), None, collate_fn=_filled, num_workers=1))
    held, dropped = [next(loader)], multiprocessing.get_context("fork").Event()
    _, answer = start(lambda: dropped.wait() and bool((held[0]["labels"].numpy() == 0).all()))
    held.clear()
    assert all(_is_whole(batch, number) for number, batch in enumerate(loader, 1))
    dropped.set()
    assert answer.recv() is True


def test_a_batch_may_be_copied_unpacked_or_sent_twice_in_a_worker():
    def collate(number):
        batch = _filled(number)
        return batch, batch.to("cpu"), copy.deepcopy(batch), dict(_filled(number))

    loader = DataLoader(range(12), None, collate_fn=collate, num_workers=1)
    for number, batches in enumerate(list(loader)):
        assert all(_is_whole(batch, number) for batch in batches)
