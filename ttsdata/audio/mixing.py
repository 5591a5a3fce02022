"""Several channels to one, a block at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Unrelated channels keep 1/channels of their power when they are mixed. These keep far less.
_CANCELLED_SHARE = 0.25
_STRIDE = 7  # power is estimated from one sample in so many


class Mixer:
    """Takes `channel`, or the mean of all, and notices channels that cancel each other."""

    def __init__(self, channel: int | None) -> None:
        self._channel = channel
        self._powers: Any = 0.0
        self._mixed_power = 0.0

    def mono(self, block: NDArray[Any]) -> NDArray[np.float32]:
        """[N, channels], of floats or int16, to [N] on the scale of -1 to 1."""
        channels = block.shape[1]
        samples = np.ascontiguousarray(block[:, self._channel or 0], np.float32)
        if self._channel is None and channels > 1:
            with np.errstate(all="ignore"):  # samples that are not finite are refused later
                samples = samples + block[:, 1]
                for channel in range(2, channels):  # faster than a mean over so short an axis
                    samples += block[:, channel]
                samples /= np.float32(channels)
                some = block[::_STRIDE].astype(np.float64)
                self._powers += np.einsum("nc,nc->c", some, some)
                self._mixed_power += np.square(samples[::_STRIDE], dtype=np.float64).sum()
        if block.dtype == np.int16:
            samples *= np.float32(2**-15)
        return samples

    def better_channel(self) -> int | None:
        """The first loud channel, if the mix so far has lost most of the sound."""
        if self._mixed_power < _CANCELLED_SHARE * np.mean(self._powers) / np.size(self._powers):
            return int(np.argmax(self._powers >= self._powers.max() / 2))
        return None
