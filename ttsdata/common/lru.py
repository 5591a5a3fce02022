"""The package's one least-recently-used cache, for values that `functools` cannot key."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Generic, TypeVar

Value = TypeVar("Value")


class RecentValues(Generic[Value]):
    """The `most` values that were used last. It has no lock, which a fork could leave held."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._values: OrderedDict[Hashable, Value] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Return the value under `key`, which `make` gives if there is none."""
        value = self.take(key)
        if value is None:
            value = make()
        self.put(key, value)
        return value

    def take(self, key: Hashable) -> Value | None:
        """Remove the value, so that no other thread gets it until it is put back."""
        return self._values.pop(key, None)

    def put(self, key: Hashable, value: Value) -> None:
        """Keep the value, and drop the oldest if there are too many."""
        self._values[key] = value
        with suppress(KeyError):  # another thread has emptied it
            while len(self._values) > self._most:
                self._values.popitem(last=False)
