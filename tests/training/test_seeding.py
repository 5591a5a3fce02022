import torch

from ttsdata.training.seeding import seeded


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
