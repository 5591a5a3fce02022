"""Run a network on many clips: batched by length, on all of this process's cores or GPUs.

An executor spreads larger tasks, such as shards, over processes and Ray's machines. Each of its
workers has one core or one GPU, and a Runner there keeps to that.
"""

import functools
import itertools
import math
import os
import queue
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import Any, Generic, TypeVar

import torch

from ttsdata.common.arrays import ceil_div

Item = TypeVar("Item")
Result = TypeVar("Result")
Network = Callable[[list[Item]], Sequence[Result]]

# More threads than this only wait for Python's lock, and each holds a batch in memory.
_MOST_THREADS = 8
# Clips are sorted by length within a window, which has this many batches for each lane.
_BATCHES_IN_WINDOW = 4


class Runner(Generic[Item, Result]):
    """Feeds a network in lanes: threads that each have a GPU, or a share of torch's cores.

    Args:
        load: from a device's name to the network, a function from a list of items to their
            results, none of which may depend on the other items. It is called once for each
            device, so the CPU's lanes share one network.
        device: "cuda" is every GPU, and "cuda:1" is that one.
        batch_size: the most items in a batch.
        batch_seconds: the most audio in a batch of several items, padding included.
        is_thread_safe: if not, the network runs in the calling thread alone.
    """

    def __init__(
        self,
        load: Callable[[str], Network[Item, Result]],
        *,
        device: str = "cpu",
        batch_size: int = 1,
        batch_seconds: float = math.inf,
        is_thread_safe: bool = True,
    ) -> None:
        self._load = functools.cache(load)
        self._lanes = lanes_of(device) if is_thread_safe else [device]
        self._load(self._lanes[0])  # now, so that a failure is not blamed on a clip
        self._batch_size = batch_size
        self._batch_seconds = batch_seconds
        self._window = window_size(len(self._lanes), batch_size)

    def map(self, items: Iterable[Item], seconds: Callable[[Item], float]) -> Iterator[Result]:
        """Yield the results in the items' order. The next items are read while the lanes work."""
        items = iter(items)
        window = list(itertools.islice(items, self._window))
        lanes = self._lanes[: len(window)]
        free: queue.SimpleQueue[str] = queue.SimpleQueue()
        for device in lanes:
            self._load(device)
            free.put(device)

        def run(batch: list[Item]) -> Sequence[Result]:
            device = free.get()
            try:
                with (
                    torch.cuda.device(device) if device.startswith("cuda:") else nullcontext(),
                    torch.no_grad(),
                    # A caller's autocast would hold in its own thread alone, and change results.
                    torch.autocast(torch.device(device).type, enabled=False),
                ):
                    return self._halving(self._load(device), batch)
            finally:
                free.put(device)

        with _in_lanes(len(lanes)) as map_in_lanes:
            earlier: Iterable[Result] = ()
            while window:
                batches = list(self._batches(list(map(seconds, window))))
                results = map_in_lanes(run, [[window[n] for n in places] for places in batches])
                yield from earlier
                earlier = _in_order(batches, results)
                window = list(itertools.islice(items, self._window))
            yield from earlier

    def _batches(self, lengths: list[float]) -> Iterator[list[int]]:
        """Yield each batch's places in a window. The last are the least work, to even the lanes."""
        order = sorted(range(len(lengths)), key=lambda n: -lengths[n])
        lanes = len(self._lanes)
        smallest = min(ceil_div(len(order), lanes), self._batch_size // 2)
        while order:
            share = max(ceil_div(len(order), lanes), smallest)
            fitting = self._batch_seconds / max(lengths[order[0]], 1e-3)
            size = max(int(min(self._batch_size, share, fitting)), 1)
            yield order[:size]
            del order[:size]

    def _halving(self, network: Network[Item, Result], batch: list[Item]) -> Sequence[Result]:
        """Run a batch, or its halves if memory runs out. Later batches are no larger than those."""
        if len(batch) <= self._batch_size:
            try:
                return network(batch)
            except Exception as error:
                if len(batch) == 1 or not _is_out_of_memory(error):
                    raise
            # Only outside the handler is the memory free, which the error's traceback held.
            self._batch_size = ceil_div(len(batch), 2)
        half = ceil_div(len(batch), 2)
        return [*self._halving(network, batch[:half]), *self._halving(network, batch[half:])]


def lanes_of(device: str) -> list[str]:
    """Return each lane's device. A rank of a distributed job keeps to its own GPU."""
    if device == "cpu":
        cores = torch.get_num_threads()
        return [device] * (cores // ceil_div(cores, _MOST_THREADS))
    is_in_group = torch.distributed.is_available() and torch.distributed.is_initialized()
    is_rank = is_in_group or "LOCAL_RANK" in os.environ  # which SLURM and `spawn` do not set
    if device == "cuda" and not is_rank and torch.cuda.device_count() > 1:
        return [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    return [device]


def window_size(lanes: int, batch_size: int) -> int:
    """Return how many clips it takes to keep the lanes busy."""
    return 1 if lanes == batch_size == 1 else _BATCHES_IN_WINDOW * lanes * batch_size


def _is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    return isinstance(error, RuntimeError) and "DefaultCPUAllocator" in str(error)


def ahead(
    function: Callable[[Item], Result], items: Iterable[Item], *, count: int
) -> Iterator[Result]:
    """As `map`, while threads work on the next `count` items. With one core it is just `map`."""
    threads = min(torch.get_num_threads(), _MOST_THREADS, count)
    if threads <= 1:
        yield from map(function, items)
        return
    with _thread_pool(threads, cores_each=1) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _in_order(batches: list[list[int]], results: Iterable[Sequence[Result]]) -> Iterator[Result]:
    """Wait for the results of a window's batches, and yield them by their places in it."""
    by_place: dict[int, Result] = {}
    for places, own in zip(batches, results, strict=True):
        by_place.update(zip(places, own, strict=True))
    yield from map(by_place.pop, range(len(by_place)))


@contextmanager
def _in_lanes(count: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """Yield a `map` that works in so many threads. A single lane is the calling thread."""
    if count <= 1:
        yield map
        return
    with _thread_pool(count, cores_each=max(torch.get_num_threads() // count, 1)) as pool:
        yield pool.map


@contextmanager
def _thread_pool(threads: int, *, cores_each: int) -> Iterator[ThreadPoolExecutor]:
    def start() -> None:
        torch.get_num_threads()  # a thread's first use of torch would undo the next line
        torch.set_num_threads(cores_each)

    cores = torch.get_num_threads()
    pool = ThreadPoolExecutor(threads, initializer=start)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)  # which threads that start later take for theirs
