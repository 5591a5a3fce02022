"""Keep what took long to learn about the last few files."""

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
        value = self.take(key)
        if value is None:
            value = make()
        self.put(key, value)
        return value

    def take(self, key: Hashable) -> Value | None:
        """Remove the value, so that no other thread gets it until it is put back."""
        return self._values.pop(key, None)

    def put(self, key: Hashable, value: Value) -> None:
        self._values[key] = value
        with suppress(KeyError):
            while len(self._values) > self._most:
                self._values.popitem(last=False)
