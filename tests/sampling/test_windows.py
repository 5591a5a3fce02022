"""The order of mixes and of windows, on lengths alone."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ttsdata.errors import DataError
from ttsdata.sampling.buckets import BucketPlanner
from ttsdata.sampling.plan import BatchLimits
from ttsdata.sampling.windows import ClipSet, WindowPlanner

LIMITS = BatchLimits(12_500, None, 1, True)


def lengths(count, seed=0, scale=1.0):
    """Frames with LJSpeech's spread: from 1 to 10 seconds, 6.6 on average."""
    return (scale * (70 + 560 * np.random.default_rng(seed).beta(2.1, 1.35, count))).astype(
        np.int64
    )


def mixed(sources, shares, **more):
    widths = np.concatenate(sources)
    draws = [
        round(share * widths.sum() / own.mean()) for own, share in zip(sources, shares, strict=True)
    ]
    numbers = np.repeat(np.arange(len(sources)), list(map(len, sources)))
    return ClipSet(widths, sources=numbers, draws=np.maximum(draws, 1), **more)


def batches(planner, epoch=0, start=0):
    windows = planner.windows(7, epoch, start=start, largest_first=False)
    return [w.batch(step, rank) for w in windows for step, rank in np.ndindex(w.steps.shape[:2])]


def padding(widths, epoch):
    return 1 - sum(widths[b].sum() for b in epoch) / sum(widths[b].max() * len(b) for b in epoch)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sizes", "scales", "shares"),
    [
        ((13_100, 2000), (1, 1), (0.5, 0.5)),
        ((6000, 1500, 700), (1, 0.4, 1.5), (0.5, 0.3, 0.2)),
        ((7000, 7000), (0.2, 1), (0.7, 0.3)),
    ],
)
def test_shares_hold_over_the_epoch_and_over_any_tenth_at_little_padding(sizes, scales, shares):
    clips = mixed([lengths(*own) for own in zip(sizes, range(3), scales, strict=False)], shares)
    planner, widths = WindowPlanner(clips, LIMITS), clips.widths
    unmixed = padding(widths, batches(BucketPlanner(widths, None, LIMITS).fitted()))
    for epoch in (batches(planner, number) for number in range(3)):
        audio = np.array([np.bincount(clips.sources[b], widths[b], len(shares)) for b in epoch])
        np.testing.assert_allclose(audio.sum(0) / audio.sum(), shares, atol=0.01)
        tenths = np.lib.stride_tricks.sliding_window_view(audio, len(epoch) // 10, axis=0).sum(-1)
        assert np.abs(tenths / tenths.sum(1, keepdims=True) - shares).max() < 0.05
        assert padding(widths, epoch) < unmixed + 0.01
        assert audio.sum() / len(epoch) > 0.8 * LIMITS.max_frames


def test_windows_keep_to_their_shards_and_pad_little():
    widths, shards = lengths(13_100), np.arange(13_100) % 52
    planner = WindowPlanner(ClipSet(widths, shards=shards, window_clips=4 * 252), LIMITS)
    for window in planner.windows(0, 1, start=0, largest_first=False):
        assert len(set(shards[window.clips])) <= 4 + 2
    assert padding(widths, batches(planner)) < 0.04


@pytest.mark.slow
@given(
    sizes=st.lists(st.integers(1, 150), min_size=1, max_size=4),
    weights=st.lists(st.integers(1, 9), min_size=4, max_size=4),
    limits=st.sampled_from([(2000, None), (2000, 3), (None, 4), (12_500, None)]),
    ranks=st.integers(1, 3),
    window=st.sampled_from([None, 10, 60]),
)
def test_any_mix_goes_through_each_source_before_it_repeats(sizes, weights, limits, ranks, window):
    shares = np.array(weights[: len(sizes)]) / sum(weights[: len(sizes)])
    shards = window and np.arange(sum(sizes)) // 8
    sources = [lengths(size, seed) for seed, size in enumerate(sizes)]
    clips = mixed(sources, shares, shards=shards, window_clips=window)
    try:
        planner = WindowPlanner(clips, BatchLimits(*limits, ranks, True))
        epochs = [batches(planner, epoch) for epoch in range(5)]
    except DataError:  # too few for the ranks
        assert (
            clips.draws.sum() < 4 * ranks
            or max(clips.draws / sizes) > clips.draws.sum() / ranks / 2
        )
        return
    counts = np.zeros(sum(sizes), int)
    for epoch in epochs:
        assert len(epoch) == planner.steps * ranks
        for batch in epoch:
            assert 0 < len(set(batch)) == len(batch) <= (limits[1] or np.inf)
            assert len(batch) * clips.widths[batch].max() <= (limits[0] or np.inf)
            counts[batch] += 1
        draws = Counter(
            one for b in epoch for one in zip(b, b.repeats or [0] * len(b), strict=True)
        )
        assert set(draws.values()) <= {1}
        assert all(np.ptp(counts[own]) <= 1 for own in clips.members)
    start = planner.steps // 2
    assert batches(planner, 3, start) == epochs[3][start * ranks :]


def test_drop_last_fills_every_batch_of_a_mix_with_different_clips():
    clips = mixed([lengths(900), lengths(110, 1)], (0.5, 0.5))
    epoch = batches(WindowPlanner(clips, BatchLimits(None, 16, 2, True, drop_last=True)))
    assert {len(set(batch)) for batch in epoch} == {16}
    assert len(epoch) == clips.draws.sum() // 32 * 2
