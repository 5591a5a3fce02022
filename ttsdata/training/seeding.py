"""Random numbers that depend on a name alone. SpeechT5's prenet drops out even in evaluation."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
import xxhash


@contextmanager
def seeded(name: str, device: torch.device) -> Iterator[None]:
    """Afterwards the generators of the CPU and of the device go on as if nothing had been drawn."""
    with torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type):
        torch.manual_seed(xxhash.xxh32_intdigest(name.encode()))
        yield
