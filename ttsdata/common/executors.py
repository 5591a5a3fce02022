"""Run tasks here, on all cores, or on a Ray cluster, with only a few in flight."""

import functools
import multiprocessing
import os
import pickle
import signal
import site
import sys
import tempfile
import threading
import types
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import cloudpickle

from ttsdata.common.type_checks import check_type
from ttsdata.errors import StoreError, TTSDataError, UsageError, require

Task = TypeVar("Task")
Result = TypeVar("Result")

_WORKER_DIED = (
    "A worker process died, perhaps out of memory. Run again, with fewer workers if so. "
    "A store keeps its finished shards."
)
_REAL_HOME = "TTSDATA_REAL_HOME"

Submit = Callable[[Any], Future[Any]]

# In a worker: the function that it runs, which may hold a loaded model, under a token.
_functions: dict[str, Callable[[Any], Any]] = {}


@dataclass(frozen=True)
class Executor:
    """So many workers, which `open_executor` has found."""

    workers: int
    _start: Callable[[Callable[[Any], Any], bool], AbstractContextManager[Submit]]

    def map(
        self, function: Callable[[Task], Result], tasks: Iterable[Task], *, on_gpu: bool = False
    ) -> Iterator[Result]:
        """Yield results as they finish. Each worker gets the function once, and keeps it."""
        running: set[Future[Result]] = set()
        with self._start(function, on_gpu) as submit:
            for task in tasks:
                running.add(submit(task))
                timeout = None if len(running) >= 2 * self.workers else 0
                done, running = wait(running, timeout=timeout, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
            while running:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def check_executor(name: str, num_workers: int | None) -> None:
    check_type("executor", name, Literal["local", "ray"])
    check_type("num_workers", num_workers, int | None)
    if num_workers is not None and num_workers < 0:
        raise UsageError(f"num_workers is a count, or None for all cores, not {num_workers!r}.")


@contextmanager
def open_executor(name: str, num_workers: int | None, *, clips: int) -> Iterator[Executor]:
    """`num_workers=0` works in this process with all of torch's threads, and 1 with one."""
    # A fork is not worth its cost for fewer than eight clips, nor a new interpreter for 200.
    worthwhile = clips // (8 if sys.platform == "linux" else 200)
    default = max(min(available_cores(), worthwhile), 1)
    workers = default if num_workers is None else int(num_workers)
    if name == "ray":
        with _on_ray(num_workers) as executor:
            yield executor
    elif workers > 1 and not multiprocessing.current_process().daemon:
        yield Executor(workers, lambda function, on_gpu: _in_pool(function, workers))
    else:
        yield Executor(1, lambda function, on_gpu: _here(function, one_thread=workers > 0))


@contextmanager
def _here(function: Callable[[Any], Any], *, one_thread: bool) -> Iterator[Submit]:
    import torch

    def submit(task: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(task))
        return future

    threads = torch.get_num_threads()
    torch.set_num_threads(1 if one_thread else threads)
    try:
        yield submit
    finally:
        torch.set_num_threads(threads)


@contextmanager
def _in_pool(function: Callable[[Any], Any], workers: int) -> Iterator[Submit]:
    """The user's script needs no `__main__` guard: a worker is forked, or never imports it."""
    forks = sys.platform == "linux"
    context = multiprocessing.get_context("fork" if forks else "spawn")
    handed = function if forks else _by_value(function)
    pool = ProcessPoolExecutor(workers, context, initializer=_start_worker, initargs=(handed,))

    def submit(task: Any) -> Future[Any]:
        script = sys.modules["__main__"]
        sys.modules["__main__"] = script if forks else types.ModuleType("__main__")
        try:
            return pool.submit(_run, "pool", None, task)
        finally:
            sys.modules["__main__"] = script

    try:
        yield submit
    except BrokenProcessPool:
        raise StoreError(_WORKER_DIED) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _by_value(function: Callable[[Any], Any]) -> bytes:
    """A pickle that holds the code of lambdas, and of whatever the user's script defines."""
    try:
        return bytes(cloudpickle.dumps(function))
    except (TypeError, pickle.PicklingError) as error:
        raise UsageError(
            f"Your code cannot be sent to a worker: {error}. Open files and models in "
            f"Extractor.load, or pass num_workers=0."
        ) from None


def _run(token: str, pickled: bytes | None, task: Any) -> Any:
    """Run a task in a worker, which unpickles the function for its first task alone."""
    if token not in _functions and pickled is not None:
        _functions.clear()
        _functions[token] = pickle.loads(pickled)
    return _functions[token](task)


def _start_worker(function: Callable[[Any], Any] | bytes) -> None:
    import torch

    def die_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    torch.set_num_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, finish the shard in hand
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # not the handler of a Trainer above us
    threading.Thread(target=die_with_parent, daemon=True).start()
    _functions["pool"] = pickle.loads(function) if isinstance(function, bytes) else function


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
        workers = num_workers or int(ray.cluster_resources().get("CPU", 1))
        _restore_home()
        yield Executor(workers, functools.partial(_as_ray_tasks, ray))


def _restore_home() -> None:
    """Only Ray's own processes keep the private home: models and credentials are not there."""
    if home := os.environ.get(_REAL_HOME):
        os.environ["HOME"] = home


@contextmanager
def _as_ray_tasks(ray: Any, function: Callable[[Any], Any], on_gpu: bool) -> Iterator[Submit]:
    def run(*arguments: Any) -> Any:
        _restore_home()
        return _run(*arguments)

    if on_gpu and not ray.cluster_resources().get("GPU"):
        raise UsageError("An extractor asks for a GPU, and the Ray cluster has none.")
    # Ray ends a worker after each task that had a GPU, unless `max_calls` is 0.
    call = ray.remote(num_gpus=int(on_gpu), max_calls=0)(run)
    token = uuid.uuid4().hex
    pickled = ray.put(_by_value(function))
    references = []

    def submit(task: Any) -> Any:
        references.append(call.remote(token, pickled, task))
        return references[-1].future()

    try:
        yield submit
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
            _REAL_HOME: os.path.expanduser("~"),
            "PYTHONUSERBASE": site.getuserbase(),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only, on Linux too
        }
        before = {name: os.environ[name] for name in changes if name in os.environ}
        os.environ.update(changes)
        # Ray reads that switch when it is imported, which the user may have done already.
        constants = sys.modules.get("ray._private.ray_constants")
        was_open = getattr(constants, "ENABLE_RAY_CLUSTER", None)
        if was_open:
            vars(constants)["ENABLE_RAY_CLUSTER"] = False
        try:
            yield
        finally:
            if was_open:
                vars(constants)["ENABLE_RAY_CLUSTER"] = was_open
            for name in changes:
                del os.environ[name]
            os.environ.update(before)
