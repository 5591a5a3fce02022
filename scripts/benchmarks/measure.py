"""The clips that everyone gets, and how contenders are timed."""

import functools
import gc
import itertools
import multiprocessing
import os
import platform
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import soundfile

from ttsdata import read_corpus
from ttsdata.audio.decode import decode
from ttsdata.cli.demo import SAMPLE


@dataclass
class Row:
    """One measurement of some contenders. `ratios` say how many times better the first is."""

    work: str
    unit: str
    values: dict[str, float]
    ratios: dict[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = [f"  {self.work}, in {self.unit}"]
        for name, value in self.values.items():
            number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
            ratio = f"{self.ratios[name]:8.2f} x" if name in self.ratios else ""
            lines.append(f"    {name:<44}{number:>10}{ratio}")
        return "\n".join(lines)


@dataclass(frozen=True)
class Clip:
    id: str
    path: Path
    text: str
    seconds: float
    original: int


@dataclass
class Bench:
    source: str | None
    text_source: str | None
    scratch: Path
    hours: float
    rounds: int
    most_clips: int
    size: float = 1.0

    @functools.cached_property
    def clips(self) -> list[Clip]:
        """16-bit WAVs in the LJSpeech layout. Copies differ in a sample, so none can be skipped."""
        corpus, clips, total = read_corpus(self.source or SAMPLE), [], 0.0
        (self.folder / "wavs").mkdir(parents=True)
        for number in itertools.count():
            if total >= self.hours * 3600:
                break
            copy, original = divmod(number, len(corpus))
            recording, name = decode(corpus[original].audio), f"clip-{number:06}"
            recording.samples[0] = copy % 2**14 / 2**15
            path, text = self.folder / f"wavs/{name}.wav", corpus[original].text
            soundfile.write(path, recording.samples, recording.rate, "PCM_16")
            seconds = len(recording.samples) / recording.rate
            clips.append(
                Clip(name, path, " ".join(text.replace("|", " ").split()), seconds, original)
            )
            total += seconds
        write_metadata(self.folder, clips)
        return clips

    @property
    def folder(self) -> Path:
        return self.scratch / "corpus"

    @property
    def seconds(self) -> float:
        return sum(clip.seconds for clip in self.clips)

    def texts(self, **options: Any) -> list[str]:
        source = self.text_source or self.source or SAMPLE
        return read_corpus(source, require_audio=False, **options).table["text"].to_pylist()

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def race(
        self,
        work: str,
        unit: str,
        amount: float | Mapping[str, float],
        contenders: Mapping[str, Callable[[], Any]],
        *,
        times: int = 1,
        at_least: float = 1.0,
        clock: Callable[[], float] = time.perf_counter,
    ) -> Row:
        """The median rate of each, and the median of the ratios within a round.

        `amount` is the work of one call, for all contenders or for each.
        """
        amounts = amount if isinstance(amount, Mapping) else dict.fromkeys(contenders, amount)
        print(f"Timing: {work}", file=sys.stderr)
        timed = functools.partial(seconds_of, at_least=at_least, clock=clock)
        rounds = [
            {name: timed(one) / amounts[name] for name, one in contenders.items()}
            for _ in range(times * self.rounds)
        ]
        ours, *others = contenders
        rates = {name: 1 / statistics.median(r[name] for r in rounds) for name in contenders}
        ratios = {name: statistics.median(r[name] / r[ours] for r in rounds) for name in others}
        return Row(work, unit, rates, ratios)


def write_metadata(folder: Path, clips: list[Clip]) -> None:
    lines = "".join(f"{clip.id}|{clip.text}|{clip.text}\n" for clip in clips)
    (folder / "metadata.csv").write_text(lines, encoding="utf-8")


def seconds_of(
    function: Callable[[], Any],
    *,
    at_least: float = 0.0,
    clock: Callable[[], float] = time.perf_counter,
) -> float:
    """The time of one call. Short work is repeated until it has taken `at_least` seconds."""
    gc.collect()
    start, calls = clock(), 0
    while not calls or clock() - start < at_least:
        function()
        calls += 1
    return (clock() - start) / calls


@contextmanager
def cores(count: int) -> Iterator[None]:
    """Keep this process, its threads and its children to so many cores."""
    import threadpoolctl
    import torch

    def pin(allowed: set[int]) -> None:
        for thread in os.listdir("/proc/self/task"):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), allowed)
        torch.set_num_threads(len(allowed))
        threadpoolctl.threadpool_limits(len(allowed), "blas")  # or its threads spin on one core

    before = os.sched_getaffinity(0)
    pin(set(sorted(before)[:count]))
    try:
        yield
    finally:
        pin(before)


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def megabytes(key: str, pid: int | str = "self", file: str = "status") -> float:
    """One of the kernel's figures for a process's memory, such as VmHWM for its peak."""
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{key}:")) / 1024


def hardware() -> dict[str, Any]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return {"cpu": (names or [platform.machine()])[0], "cores": len(os.sched_getaffinity(0))}
