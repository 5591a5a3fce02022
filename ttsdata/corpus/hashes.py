"""Remember millions of names at eight bytes each. The hashes hold within one process only."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable

import numpy as np

from ttsdata.common.arrays import Ints

_LEAST_RECENT = 100_000


class NameHashes:
    """Names, with their repeats. Add many before asking, since the next question sorts them."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._hashes = array("q")
        self._is_sorted = True
        self.update(names)

    def update(self, names: Iterable[str]) -> None:
        self._hashes.frombytes(np.fromiter(map(hash, names), np.int64).tobytes())
        self._is_sorted = False

    def __len__(self) -> int:
        return len(self._hashes)

    def __contains__(self, name: object) -> bool:
        if not self._is_sorted:
            self._sort()
        hashes = self._hashes
        key = hash(name)
        return hashes[bisect_right(hashes, key) - 1] == key if hashes else False

    def count(self, name: str) -> int:
        if name not in self:
            return 0
        return bisect_right(self._hashes, hash(name)) - bisect_left(self._hashes, hash(name))

    def repeated(self) -> Ints:
        """The hashes that were added more than once."""
        hashes = self._sort()
        return np.unique(hashes[1:][hashes[1:] == hashes[:-1]])

    def _sort(self) -> Ints:
        hashes = np.frombuffer(self._hashes, np.int64)
        hashes.sort()
        self._is_sorted = True
        return hashes


class NameCounter:
    """Counts names one at a time. Only the latest are kept as text."""

    def __init__(self) -> None:
        self._recent: dict[str, int] = {}
        self._earlier = NameHashes()
        self._limit = _LEAST_RECENT

    def add(self, name: str) -> int:
        """How often the name has come, this time included."""
        if len(self._recent) >= self._limit:
            self._earlier.update(Counter(self._recent).elements())
            self._recent = {}
            self._limit = max(_LEAST_RECENT, len(self._earlier) // 50)
        count = self._recent[name] = self._recent.get(name, 0) + 1
        return count + self._earlier.count(name) if self._earlier else count
