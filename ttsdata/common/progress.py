"""Say on stderr what is being waited for, and for how much longer.

A terminal and a notebook get one line that is redrawn. A log gets a new line now and then.
"""

import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta

from ttsdata.errors import printable

Advance = Callable[[int], None]

# Seconds before the first line, and between lines.
_REDRAWN_SECONDS = (1.0, 0.25)
_LOGGED_SECONDS = (10.0, 30.0)
_BAR_WIDTH = 10

_this_thread = threading.local()  # its `display`, while it has work open
_writing = threading.RLock()
if sys.platform != "win32":  # a worker must not be forked while stderr's own lock is taken
    os.register_at_fork(
        before=_writing.acquire, after_in_parent=_writing.release, after_in_child=_writing.release
    )


@dataclass(eq=False)
class _Work:
    label: str
    total: int | None
    done: int = 0
    is_drawn: bool = False
    started: float = field(default_factory=time.monotonic)

    def advance(self, count: int) -> None:
        self.done += count

    def describe(self, *, is_over: bool = False) -> str:
        seconds = time.monotonic() - self.started
        clock = f"took {_clock(seconds)}" if is_over else f"{_clock(seconds)} so far"
        if not self.total:
            return f"{self.label}: {clock}"
        if 0 < self.done < self.total and not is_over:
            clock = f"{_clock(seconds * (self.total - self.done) / self.done)} left"
        share = min(self.done / self.total, 1)
        bar = ("#" * int(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, ".")
        return f"{self.label} [{bar}] {int(share * 100)}% {self.done:,}/{self.total:,}, {clock}"


class _Display:
    """Draws the open work from a thread, so that its clock runs while nothing advances."""

    def __init__(self, shown: bool | None) -> None:
        self._shown = shown
        self._open: list[_Work] = []
        self._width = 0  # of the line that is to be drawn over
        self._closed = threading.Event()
        is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        self._is_terminal = not is_notebook and sys.stderr.isatty()
        self._redraws = is_notebook or self._is_terminal

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._draw_until_closed, daemon=True)
        if self._shown is not False:
            thread.start()
        _this_thread.display = self
        try:
            yield
        finally:
            del _this_thread.display

    @contextmanager
    def showing(self, label: str, total: int | None) -> Iterator[Advance]:
        work = _Work(printable(label), total, is_drawn=bool(self._shown))
        self._open.append(work)
        is_whole = len(self._open) == 1
        try:
            yield work.advance
        finally:
            with _writing:
                self._open.remove(work)
                if is_whole:
                    self._closed.set()
                if work.is_drawn and (work.total or is_whole):
                    self._write(work.describe(is_over=True), stays=True)

    def _draw_until_closed(self) -> None:
        first, later = _REDRAWN_SECONDS if self._redraws else _LOGGED_SECONDS
        pause = 0 if self._shown else first
        while not self._closed.wait(pause):
            pause = later
            with _writing:
                # The innermost work, after any around it that knows its own time left.
                works = [work for work in self._open[:-1] if work.total] + self._open[-1:]
                if works and not self._closed.is_set():
                    for work in [self._open[0], *works]:
                        work.is_drawn = True
                    self._write(" | ".join(work.describe() for work in works), stays=False)

    def _write(self, line: str, *, stays: bool) -> None:
        if self._is_terminal:  # a line that wraps cannot be drawn over
            line = line[: shutil.get_terminal_size().columns - 1]
        if self._redraws:
            text = "\r" + line.ljust(self._width) + ("\n" if stays else "")
            self._width = 0 if stays else len(line)
        else:
            text = line + "\n"
        with suppress(OSError, ValueError):  # the work goes on when its reader has left
            print(text, end="", file=sys.stderr, flush=True)


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


@contextmanager
def progress_bar(
    label: str, total: int | None = None, *, shown: bool | None = None
) -> Iterator[Advance]:
    """Yield a function that counts towards `total`. Without one, the time so far is shown.

    With `shown=None` the bar appears once the work has taken a while. Within another bar, that
    one decides.
    """
    display = getattr(_this_thread, "display", None)
    if display is not None:
        with display.showing(label, total) as advance:
            yield advance
    elif sys.stderr is None:
        yield lambda count: None
    else:
        display = _Display(shown)
        with display.running(), display.showing(label, total) as advance:
            yield advance


def progress_step(label: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """A bar for one step of longer work. It is shown only within a `progress_bar` that is."""
    return progress_bar(label, total, shown=False)
