import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import DataLoader

from ttsdata import BucketSampler, TTSDataError, TTSDataWarning

FRAMES = np.random.default_rng(0).integers(70, 630, 500)


def epoch_of(sampler, epoch):
    sampler.set_epoch(epoch)
    return list(sampler)


def padding(lengths, batches):
    return 1 - lengths.sum() / sum(len(rows) * lengths[rows].max() for rows in batches)


def pairs(batches):
    return {pair for rows in batches for pair in itertools.combinations(sorted(rows), 2)}


@pytest.mark.slow
@given(
    frames=st.lists(st.integers(1, 100), min_size=1, max_size=120),
    budget=st.none() | st.integers(100, 900),
    rows=st.none() | st.integers(1, 12),
    ranks=st.integers(1, 4),
    seed=st.integers(-5, 5),
    largest_first=st.booleans(),
)
def test_ranks_share_every_clip_once_within_the_budget(
    frames, budget, rows, ranks, seed, largest_first
):
    options = {"max_batch_frames": budget, "batch_size": rows, "largest_first": largest_first}
    try:
        samplers = [
            BucketSampler(frames, frames[::-1], seed=seed, rank=rank, world_size=ranks, **options)
            for rank in range(ranks)
        ]
    except TTSDataError:
        # Only where even the fewest possible batches cannot be split to a multiple of the ranks.
        left, fewest = sorted(frames), 0
        while left:
            del left[-min(rows or 999, (budget or 12_500 + 10**6 * bool(rows)) // left[-1]) :]
            fewest += 1
        assert fewest > len(frames) // ranks * ranks
        return
    for epoch in range(6):
        plans = [epoch_of(sampler, epoch) for sampler in samplers]
        assert {len(plan) for plan in plans} == {len(samplers[0])}
        batches = [batch for plan in plans for batch in plan]
        assert sorted(itertools.chain(*batches)) == list(range(len(frames)))
        for batch in batches:
            assert 1 <= len(batch) <= (rows or 999)
            assert len(batch) * max(frames[i] for i in batch) <= (budget or 10**6)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_padding_is_small_and_batch_mates_change_on_ljspeechs_lengths(reference, seed):
    lines = (reference / "ljspeech-text/metadata.csv").read_text("utf-8").splitlines()
    tokens = np.array([len(line.split("|")[-1]) for line in lines])
    noise = np.random.default_rng(seed).normal(1, 0.09, len(tokens))
    frames = 1 + (np.clip(tokens / 15.2 * noise, 1.1, 10.1) * 62.5).astype(int)
    sampler = BucketSampler(frames, tokens + 2, max_batch_frames=12_500, seed=seed)
    epochs = [epoch_of(sampler, epoch) for epoch in range(6)]
    for batches, following in itertools.pairwise(epochs):
        assert padding(frames, batches) <= 0.025
        assert padding(tokens + 2, batches) <= 0.07
        assert len(pairs(batches) & pairs(following)) <= len(pairs(batches)) / 3


def test_order_follows_from_seed_and_epoch_alone():
    first, second = (BucketSampler(FRAMES, seed=3) for _ in range(2))
    epoch_of(first, 0)
    assert epoch_of(first, 7) == epoch_of(second, 7) != epoch_of(second, 8)
    assert epoch_of(first, 7) != epoch_of(BucketSampler(FRAMES, seed=4), 7)


def test_without_shuffling_every_epoch_is_the_same():
    sampler = BucketSampler(FRAMES, shuffle=False)
    assert epoch_of(sampler, 0) == epoch_of(sampler, 1)


def test_a_steps_batches_cost_about_the_same_on_every_rank():
    frames = np.random.default_rng(0).integers(70, 630, 5000)
    plans = [BucketSampler(frames, rank=rank, world_size=4) for rank in range(4)]
    costs = np.array([[len(rows) * frames[rows].max() for rows in plan] for plan in plans])
    assert costs.sum() / (4 * costs.max(axis=0).sum()) > 0.95


def test_the_largest_batch_can_come_first():
    batches = list(BucketSampler(FRAMES, batch_size=16, largest_first=True))
    costs = [len(rows) * FRAMES[rows].max() for rows in batches]
    assert costs[0] == max(costs)
    assert sorted(batches) == sorted(BucketSampler(FRAMES, batch_size=16))


@pytest.mark.slow
@pytest.mark.parametrize("workers", [0, 2])
def test_a_plain_loop_carries_on_at_the_next_batch(workers):
    def loader(sampler):
        return DataLoader(range(500), batch_sampler=sampler, collate_fn=list, num_workers=workers)

    sampler = BucketSampler(FRAMES)
    unbroken = epoch_of(sampler, 2) + epoch_of(sampler, 3)
    sampler.set_epoch(2)
    seen = list(itertools.islice(loader(sampler), 5))
    if workers:
        with pytest.raises(TTSDataError, match="batches_done="):
            sampler.state_dict()
    saved = json.dumps(sampler.state_dict(batches_done=5) if workers else sampler.state_dict())
    resumed = BucketSampler(FRAMES)
    resumed.load_state_dict(json.loads(saved))
    for epoch in range(resumed.epoch, 4):
        resumed.set_epoch(epoch)
        seen += loader(resumed)
    assert seen == unbroken
    assert resumed.state_dict()["batch"] == len(resumed)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"seed": 1}, "seed"),
        ({"max_batch_frames": 9000}, "budget"),
        ({"rank": 0, "world_size": 2}, "world size"),
        ({"frames": FRAMES[1:]}, "corpus"),
    ],
)
def test_a_changed_plan_is_named_on_loading(change, name):
    with pytest.warns(TTSDataWarning, match=name):
        BucketSampler(**{"frames": FRAMES} | change).load_state_dict(
            BucketSampler(FRAMES).state_dict()
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frames": [10, 600], "max_batch_frames": 500}, "Clip 1 has 600 frames"),
        ({"frames": [10], "rank": 0, "world_size": 2}, "2 ranks"),
        ({"frames": [10, 10], "rank": 2, "world_size": 2}, "rank must be"),
        ({"frames": [1.5]}, "whole number"),
        ({"frames": [10], "tokens": [1, 2]}, "2 tokens"),
        ({"frames": [10], "batch_size": 0}, "batch_size"),
    ],
)
def test_what_cannot_be_planned_is_refused(options, message):
    with pytest.raises(TTSDataError, match=message):
        BucketSampler(**options)


@pytest.mark.parametrize("batches_a_pass", [None, 30])
def test_each_pass_is_the_next_epoch_and_a_look_is_no_pass(batches_a_pass):
    frames = np.random.default_rng(0).integers(50, 500, 200)
    sampler, told = (BucketSampler(frames, batch_size=4) for _ in range(2))
    for epoch in range(3):
        next(iter(sampler))
        told.set_epoch(epoch)
        assert list(itertools.islice(sampler, batches_a_pass)) == list(told)[:batches_a_pass]
