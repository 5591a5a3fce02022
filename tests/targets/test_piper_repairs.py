"""The alignment search that Piper's release lacks. tests/trainers trains with it."""

import itertools

import pytest
import torch

from ttsdata.targets.piper_repairs import maximum_path


def best_of_all_paths(scores):
    frames, tokens = scores.shape
    paths = [
        torch.eye(tokens)[[sum(start <= frame for start in starts) for frame in range(frames)]]
        for starts in itertools.combinations(range(1, frames), tokens - 1)
    ]
    return max(paths, key=lambda path: (path * scores).sum())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("seed", range(5))
def test_each_clip_of_a_padded_batch_gets_the_best_of_all_its_paths(seed, dtype):
    sizes = [(9, 5), (9, 1), (5, 5), (7, 3), (1, 1), (3, 2)]
    scores = torch.randn(len(sizes), 9, 5, generator=torch.manual_seed(seed)).to(dtype)
    mask = torch.zeros_like(scores)
    expected = torch.zeros_like(scores)
    for clip, (frames, tokens) in enumerate(sizes):
        mask[clip, :frames, :tokens] = 1
        expected[clip, :frames, :tokens] = best_of_all_paths(scores[clip, :frames, :tokens].float())
    torch.testing.assert_close(maximum_path(scores, mask), expected, atol=0, rtol=0)
