"""What every decoder offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

from numpy.typing import NDArray

Block = NDArray[Any]

BLOCK_SAMPLES = 1 << 20  # of all channels together


class UnknownFormatError(Exception):
    """This decoder cannot open the file, and another may."""


class SoundReader(ABC):
    """An open recording. A frame is one sample of each channel.

    Attributes:
        frames: how many there are before any damage. None if only decoding tells.
        loss: what shows that a part of the recording is missing.
        mending: what was wrong with a recording that can be read whole all the same.
        end: the byte at which its own data is known to end, or 0.
        is_integer: the samples are stored as integers, so they are finite and within range.
        is_raw_float: they are stored as plain floats, on whatever scale the writer chose.
    """

    format: str
    rate: int
    channels: int
    frames: int | None = None
    loss: str | None = None
    mending: str | None = None
    end = 0
    is_integer = False
    is_raw_float = False

    @abstractmethod
    def blocks(self, start: int, stop: int | None) -> Iterator[Block]:
        """Frames `start` to `stop` as [N, channels] of float32 or int16. No block is empty.

        A frame has the same value whatever `start` is.
        """

    def count_frames(self) -> int:
        return sum(map(len, self.blocks(0, None))) if self.frames is None else self.frames

    def close(self) -> None:  # noqa: B027 (not every reader holds something)
        pass


def cut(blocks: Iterable[Block], position: int, start: int, stop: int | None) -> Iterator[Block]:
    """Frames `start` to `stop` of blocks that begin at `position`. Later ones are not asked for."""
    for block in blocks:
        part = block[max(start - position, 0) : None if stop is None else max(stop - position, 0)]
        if len(part):
            yield part
        position += len(block)
        if stop is not None and position >= stop:
            return
