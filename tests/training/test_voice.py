import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ttsdata.training.voice import passages, seeded


def test_a_passage_is_a_sentence():
    text = "Mr. Lee paid $3.50\nfor it. Did he?\n\nChapter 2\n\nYes."
    expected = ["Mr. Lee paid $3.50 for it.", "Did he?", "Chapter 2", "Yes."]
    assert list(passages(text, lambda passage: True)) == expected


@pytest.mark.parametrize("mark", [",", ";"])
def test_a_long_sentence_is_cut_at_its_punctuation(mark):
    first, second = "so " * 30 + "far" + mark, "on " * 60 + "again."
    assert list(passages(f"{first} {second}", lambda passage: True)) == [first, second]


@given(st.lists(st.sampled_from(["a", "Word", "end.", "so,", "“Why?”", "12", "—"]), min_size=1))
def test_every_passage_fits_and_no_word_is_lost(words):
    text = " ".join(f"{word} x" for word in words)
    found = list(passages(text, lambda passage: len(passage) <= 15))
    assert " ".join(found) == text
    assert max(map(len, found)) <= 15


def test_the_name_decides_and_the_generator_goes_on_afterwards(device):
    def draw(name):
        with seeded(name, torch.device(device)):
            return torch.rand(1, device=device).item()

    torch.manual_seed(0)
    expected = torch.rand(1, device=device)
    torch.manual_seed(0)
    assert draw("a") == draw("a") != draw("b")
    assert torch.rand(1, device=device) == expected


def test_apples_generator_is_restored_too(monkeypatch):
    """Imitated: a generator of the CPU stands in for the one of MPS."""
    generator = torch.Generator().manual_seed(1)
    before = generator.get_state()
    monkeypatch.setattr(torch.mps, "manual_seed", generator.manual_seed)
    monkeypatch.setattr(torch.mps, "get_rng_state", lambda device: generator.get_state())
    monkeypatch.setattr(torch.mps, "set_rng_state", lambda state, _: generator.set_state(state))
    with seeded("a", torch.device("mps")):
        assert not torch.equal(generator.get_state(), before)
    assert torch.equal(generator.get_state(), before)


def test_a_device_that_is_not_in_use_keeps_its_generator(monkeypatch):
    """Imitated as above, so that it runs without a second device."""
    generator = torch.Generator().manual_seed(1)
    monkeypatch.setattr(torch.mps, "manual_seed", generator.manual_seed)
    monkeypatch.setattr(torch.cuda, "manual_seed_all", generator.manual_seed)
    with seeded("a", torch.device("cpu")):
        pass
    assert generator.initial_seed() == 1


def test_seeding_the_cpu_leaves_the_devices_draws_alone(device):
    torch.manual_seed(0)
    expected = torch.rand(1, device=device)
    torch.manual_seed(0)
    with seeded("a", torch.device("cpu")):
        torch.rand(1)
    assert torch.rand(1, device=device) == expected
