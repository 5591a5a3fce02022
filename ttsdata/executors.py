"""Run tasks here, on all cores, or on a Ray cluster, with only a few in flight."""

import multiprocessing
import os
import signal
import site
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ttsdata.errors import StoreError, TTSDataError, UsageError, require

Task = TypeVar("Task")
Result = TypeVar("Result")

_WORKER_DIED = (
    "A worker process died, perhaps out of memory. Run again, with fewer workers if so. "
    "A store keeps its finished shards."
)


@dataclass(frozen=True)
class Executor:
    workers: int
    submit: Callable[[Callable[[Any], Any], Any], Future[Any]]

    def map(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Yield results as they finish."""
        running: set[Future[Result]] = set()
        for task in tasks:
            running.add(self.submit(function, task))
            is_full = len(running) >= 2 * self.workers
            done, running = wait(running, None if is_full else 0, FIRST_COMPLETED)
            yield from (future.result() for future in done)
        while running:
            done, running = wait(running, None, FIRST_COMPLETED)
            yield from (future.result() for future in done)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def check_executor(name: str, num_workers: int | None) -> None:
    if name not in ("local", "ray"):
        raise UsageError(f"executor is 'local' or 'ray', not {name!r}.")
    if num_workers is not None and (not isinstance(num_workers, int) or num_workers < 0):
        raise UsageError(f"num_workers is a count, or None for all cores, not {num_workers!r}.")


@contextmanager
def open_executor(name: str, num_workers: int | None, *, clips: int) -> Iterator[Executor]:
    """`num_workers=0` works in this process with all of torch's threads, and 1 with one."""
    # A process is not worth starting for fewer than eight clips.
    workers = min(available_cores(), clips // 8) or 1 if num_workers is None else num_workers
    if name == "ray":
        with _on_ray(num_workers) as executor:
            yield executor
    elif workers > 1 and not multiprocessing.current_process().daemon:
        with _in_pool(workers) as executor:
            yield executor
    else:
        with _here(one_thread=workers > 0) as executor:
            yield executor


@contextmanager
def _here(*, one_thread: bool) -> Iterator[Executor]:
    import torch

    def submit(function: Callable[[Any], Any], task: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(task))
        return future

    threads = torch.get_num_threads()
    torch.set_num_threads(1 if one_thread else threads)
    try:
        yield Executor(1, submit)
    finally:
        torch.set_num_threads(threads)


@contextmanager
def _in_pool(workers: int) -> Iterator[Executor]:
    # Forked workers start at once, and the user's script needs no `__main__` guard.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    pool = ProcessPoolExecutor(workers, context, initializer=_start_worker)
    try:
        yield Executor(workers, pool.submit)
    except BrokenProcessPool:
        raise StoreError(_WORKER_DIED) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    import torch

    def die_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    torch.set_num_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, finish the shard in hand
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # not the handler of a Trainer above us
    threading.Thread(target=die_with_parent, daemon=True).start()


@contextmanager
def _on_ray(num_workers: int | None) -> Iterator[Executor]:
    address = os.environ.get("RAY_ADDRESS", "local")
    with ExitStack() as stack:
        if address == "local":
            stack.enter_context(_private_ray())
        ray = require("ray", extra="ray", purpose="executor='ray'")
        if not ray.is_initialized():
            local = {"num_cpus": num_workers or None, "include_dashboard": False}
            try:
                ray.init(address, **(local if address == "local" else {}))
            except (ConnectionError, ValueError) as error:
                raise UsageError(f"Cannot join Ray at RAY_ADDRESS={address}: {error}") from None
            stack.callback(ray.shutdown)
        call = ray.remote(lambda function, task: function(task))
        references = []

        def submit(function: Callable[[Any], Any], task: Any) -> Any:
            references.append(call.remote(function, task))
            return references[-1].future()

        try:
            yield Executor(num_workers or int(ray.cluster_resources().get("CPU", 1)), submit)
        except ray.exceptions.RayTaskError as error:
            raise error.cause if isinstance(error.cause, TTSDataError) else error from None
        except ray.exceptions.WorkerCrashedError:
            raise StoreError(_WORKER_DIED) from None
        finally:
            for reference in references:
                ray.cancel(reference)


@contextmanager
def _private_ray() -> Iterator[None]:
    """The environment in which a new Ray cluster keeps to this machine."""
    with tempfile.TemporaryDirectory() as home:
        # Without this file Ray asks the cloud providers' metadata servers where it is running,
        # even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        changes = {
            "HOME": home,
            "PYTHONUSERBASE": site.getuserbase(),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only, on Linux too
        }
        before = {name: os.environ[name] for name in changes if name in os.environ}
        os.environ.update(changes)
        try:
            yield
        finally:
            for name in changes:
                del os.environ[name]
            os.environ.update(before)
