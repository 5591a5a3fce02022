"""A duration that a manifest declares, against the audio that is there."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# Manifests round, and MP3 decoders differ by their padding.
_TOLERANCE_SECONDS = 0.25
_TOLERANCE_SHARE = 0.02


class DurationFault(NamedTuple):
    """`is_loss` says that audio is missing, so that the clip must not be trained on."""

    row: int
    message: str
    is_loss: bool = False


def duration_faults(declared: NDArray[Any], found: NDArray[Any]) -> list[DurationFault]:
    """Compare seconds, before any trimming. NaN and 0 declare nothing."""
    tolerance = np.maximum(_TOLERANCE_SECONDS, _TOLERANCE_SHARE * found)
    tolerance = np.where(declared % 1 == 0, np.maximum(tolerance, 1.0), tolerance)  # whole seconds
    rows = np.flatnonzero((declared > 0) & (np.abs(declared - found) > tolerance)).tolist()
    return [_fault(row, float(declared[row]), float(found[row])) for row in rows]


def _fault(row: int, declared: float, found: float) -> DurationFault:
    facts = f"the manifest declares {declared:g} s, and the audio has {found:.2f} s"
    if abs(declared / 1000 - found) <= max(_TOLERANCE_SECONDS, _TOLERANCE_SHARE * found):
        return DurationFault(row, f"{facts}; the duration seems to be in milliseconds")
    if found < declared:
        advice = "Copy the file again, or correct the duration"
        return DurationFault(row, f"{facts}. {advice}", is_loss=True)
    return DurationFault(row, f"{facts}; all of it is used. For a slice, give an offset")
