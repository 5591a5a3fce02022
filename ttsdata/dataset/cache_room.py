"""How much of the local cache a bucket's indexes and a window of its shards take."""

import math
from collections.abc import Mapping, Sequence

from ttsdata.dataset.table import Clips
from ttsdata.errors import UsageError
from ttsdata.sampling.parts import PARTS_AT_ONCE
from ttsdata.store.copies import shown_size
from ttsdata.store.files import SHARDS
from ttsdata.store.remote import RemoteFiles
from ttsdata.store.store import Store


def read_products(store: Store, products: Sequence[str]) -> list[str]:
    """What is read of this store to give these, and its extras."""
    audio = {name if store.holds(name) else "waveform" for name in products}
    return [name for name in [*sorted(audio), *store.extras] if store.holds(name)]


class CacheRoom:
    """`rates` say how many times as often as the average a clip of a Mix's store is drawn."""

    def __init__(
        self, clips: Clips, products: Sequence[str], rates: Mapping[Store, float] | None = None
    ) -> None:
        self._clips, self._indexes = len(clips), 0
        self._stores: list[tuple[float, float]] = []  # each one's bytes that are read, and rate
        limits = []
        for store in clips.stores:
            if not isinstance(store.files, RemoteFiles):
                continue
            limits.append(store.files.copies.limit)
            part = (store.only(None) if store.is_large else store).part(0)
            held = (store.header.products[name] for name in read_products(store, products))
            prefixes = tuple(f"{SHARDS}/{product.prefix}-" for product in held)
            read = sum(size for name, size in part.sizes.items() if name.startswith(prefixes))
            share = read / sum(part.sizes.values())
            self._stores.append((store.nbytes * share, (rates or {}).get(store, 1.0)))
            sizes = store.snapshot["index_bytes"].to_pylist()
            is_in_turns = store.is_large and clips.is_large
            self._indexes += sum(sorted(sizes)[-PARTS_AT_ONCE:] if is_in_turns else sizes)
        self._limit = min(limits)

    @property
    def for_shards(self) -> int:
        """What the open indexes leave."""
        return self._limit - self._indexes

    @property
    def holds_all(self) -> bool:
        return sum(size for size, _ in self._stores) <= self.for_shards

    def _window_bytes(self, clips: float) -> float:
        return sum(size * min(clips * rate / self._clips, 1) for size, rate in self._stores)

    def check(self, shard_clips: float, window: int | None) -> None:
        """Refuse a cache that cannot hold one window of shards, which hold `shard_clips` each."""
        needed = self._window_bytes(shard_clips * window if window else math.inf)
        if needed <= self.for_shards:
            return
        fitting = int(self.for_shards // max(self._window_bytes(shard_clips), 1))
        what = f"shuffle_window={window}" if window else "this store, shuffled as a whole"
        smaller = f", or pass shuffle_window={max(fitting // 2, 1)}" if fitting > 0 else ""
        raise UsageError(
            f"cache_limit={shown_size(self._limit)} is too small for {what}, which takes about "
            f"{shown_size(self._indexes + needed)} with the indexes, and up to twice that to fetch "
            f"ahead. Raise it{smaller}."
        )
