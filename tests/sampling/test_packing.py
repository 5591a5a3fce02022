"""The packing planner, on lengths alone."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ttsdata import BucketSampler, TTSDataError, TTSDataWarning
from ttsdata.sampling.windows import ClipSet


def samplers(clips, pack, ranks=1, **options):
    clips = clips if isinstance(clips, ClipSet) else ClipSet(np.array(clips))
    schedule = replace(clips.schedule(), pack=pack)
    return [BucketSampler(schedule, rank=n, world_size=ranks, **options) for n in range(ranks)]


def rows_in(lengths, pack):
    """The rows that these lengths take in this order."""
    rows = []
    for length in lengths:
        if not rows or rows[-1] + length > pack:
            rows.append(0)
        rows[-1] += length
    return len(rows)


def padding(lengths, batches, pack):
    rows = sum(rows_in(lengths[batch].tolist(), pack) for batch in batches)
    return 1 - sum(lengths[batch].sum() for batch in batches) / (rows * pack)


def epoch_of(ranks):
    batches = [list(sampler) for sampler in ranks]
    assert {len(own) for own in batches} == {len(ranks[0])}
    return list(itertools.chain(*batches))


def as_mimi_tokens(characters):
    """LJSpeech's reader says 15.2 characters a second, and a token has about 4.5."""
    pace = np.random.default_rng(0).normal(1, 0.09, len(characters))
    seconds = np.clip(characters / 15.2 * pace, 1.1, 10.1)
    return (8 * np.ceil(seconds * 12.5) + characters // 4.5 + 2).astype(np.int64)


@pytest.fixture(scope="module")
def lengths():
    return as_mimi_tokens(np.random.default_rng(1).triangular(12, 125, 165, 6000))


@given(
    st.lists(st.integers(1, 40), min_size=12, max_size=80),
    st.integers(1, 3),
    st.integers(1, 4),
    st.booleans(),
)
def test_every_clip_comes_once_within_the_budget(lengths, ranks, rows, shuffle):
    made = samplers(lengths, 80, ranks, max_batch_frames=80 * rows + 79, shuffle=shuffle)
    for _ in range(2):
        batches = epoch_of(made)
        assert sorted(itertools.chain(*batches)) == list(range(len(lengths)))
        assert all(1 <= rows_in(np.take(lengths, batch), 80) <= rows for batch in batches)


@pytest.mark.parametrize("pack", [1536, 2048, 4096, 32_768])
def test_under_two_percent_of_ljspeech_is_padding(reference, pack):
    lines = (reference / "ljspeech-text/metadata.csv").read_text().splitlines()
    lengths = as_mimi_tokens(np.array([len(line.split("|")[-1]) for line in lines]))
    assert padding(lengths, epoch_of(samplers(lengths, pack, ranks=2)), pack) < 0.02


def test_an_epoch_has_new_row_mates_unless_it_is_not_shuffled(lengths):
    (sampler,) = samplers(lengths, 2048, batch_size=1)
    first, second = ({frozenset(batch) for batch in sampler} for _ in range(2))
    assert len(first & second) < 0.1 * len(first)
    (fixed,) = samplers(lengths, 2048, batch_size=1, shuffle=False)
    assert list(fixed) == list(fixed)


def test_the_largest_batch_can_come_first():
    for seed in range(5):
        (sampler,) = samplers([10] * 13, 10, batch_size=3, largest_first=True, seed=seed)
        assert len(next(iter(sampler))) == 3


@pytest.mark.parametrize("rows", [1, 8])
def test_windows_keep_to_their_shards_and_lose_no_clip(lengths, rows):
    clips = ClipSet(lengths, shards=np.arange(6000) // 250, window_clips=1000)
    made = samplers(clips, 2048, ranks=2, batch_size=rows)
    for _ in range(4):
        batches = epoch_of(made)
        assert sorted(itertools.chain(*batches)) == list(range(6000))
        # A window has four shards' worth of clips, and may begin within one.
        assert max(len({index // 250 for index in batch}) for batch in batches) <= 5
        assert padding(lengths, batches, 2048) < 0.02


@pytest.mark.parametrize("rows", [1, 8])
def test_a_mix_keeps_its_draws_and_its_steps(lengths, rows):
    sources = (np.arange(6000) >= 5500).astype(np.int64)
    clips = ClipSet(lengths, sources=sources, draws=np.array([2000, 1200]))
    made = samplers(clips, 2048, ranks=2, batch_size=rows)
    for _ in range(5):
        batches = epoch_of(made)
        assert Counter(sources[list(itertools.chain(*batches))].tolist()) == {0: 2000, 1: 1200}
        spare_steps = 0.01 if rows == 1 else 0  # a mix has them, and each needs a row
        assert padding(lengths, batches, 2048) < 0.02 + spare_steps


@pytest.mark.parametrize("window", [None, 1000])
def test_a_position_resumes_exactly_and_another_pack_is_named(lengths, window):
    clips = ClipSet(lengths, shards=window and np.arange(6000) // 250, window_clips=window)
    whole = samplers(clips, 2048, ranks=2)[1]
    whole.set_epoch(3)
    batches = list(whole)
    resumed = samplers(clips, 2048, ranks=2)[1]
    resumed.load_state_dict(whole.state_dict(batches_done=70))
    assert list(resumed) == batches[70:]
    with pytest.warns(TTSDataWarning, match=r"pack \(2048 to 4096\)"):
        samplers(clips, 4096, ranks=2)[1].load_state_dict(whole.state_dict())


def test_what_cannot_be_packed_is_named():
    with pytest.raises(TTSDataError, match="pack=100 tokens is more than a whole batch"):
        samplers([5, 6], 100, max_batch_frames=99)
    with pytest.raises(TTSDataError, match="Clip 1 takes 101 tokens, and a row has 100"):
        samplers([5, 101], 100)
    with pytest.raises(TTSDataError, match="drop_last= cannot be used with pack="):
        samplers([5, 6], 100, batch_size=1, drop_last=True)
    with pytest.raises(TTSDataError, match="3 clips cannot give each of 2 ranks"):
        samplers([90, 90, 90], 100, ranks=2, batch_size=1)
