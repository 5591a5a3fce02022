"""Run a recogniser on a recording's windows, and keep what it heard for a run that is killed."""

import io
import itertools
import json
import os
import re
from collections import deque
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ttsdata.audio.decode import Recording, Samples
from ttsdata.common.executors import Executor
from ttsdata.common.hashing import digest
from ttsdata.common.progress import progress_step
from ttsdata.corpus.finding.recordings import CutRecording
from ttsdata.io.files import write_whole
from ttsdata.models.ctc import CTCRecognizer, best_path
from ttsdata.models.load import device_named, weights_key
from ttsdata.models.recognizer import Heard, Word
from ttsdata.models.recognizers import listen_to, load_recognizer
from ttsdata.segment.voice_activity import RATE

# A window's start and end, in seconds of its recording.
Span = tuple[float, float]
PathLike = str | os.PathLike[str]

_WINDOWS_IN_TASK = 8
_NOTE = "recording.json"
_SCRATCH_FOLDER = re.compile(r"\.heard-[0-9a-f]{32}")
_SCRATCH_FILE = re.compile(rf"\.?[0-9a-f]{{16}}\.npz(\.partial)?|{re.escape(_NOTE)}")


@dataclass(frozen=True)
class Scratch:
    """A folder in `output` for what is heard of a recording, until the cut `key` is saved."""

    output: Path
    recording: CutRecording
    key: str

    @property
    def path(self) -> Path:
        return self.output / f".heard-{self.recording.checksum}"

    def make(self) -> None:
        """Make the folder, with a note from which `remove_stale_scratch` knows its use."""
        self.path.mkdir(exist_ok=True)
        (self.path / _NOTE).write_text(json.dumps([self.key, self.recording]))


def remove_stale_scratch(output: Path, finished_keys: Container[str]) -> None:
    """Remove what killed runs have heard, unless its recording is unchanged and still to be cut."""
    for path in output.iterdir():
        if _SCRATCH_FOLDER.fullmatch(path.name):
            with suppress(OSError, ValueError, TypeError):  # a kill may have come before the note
                key, fields = json.loads((path / _NOTE).read_bytes())
                recording = CutRecording(*fields)
                if key not in finished_keys and recording.is_at(recording.path):
                    continue
            remove_scratch(path)


def remove_scratch(path: Path) -> None:
    """Remove a Scratch's own files, and its folder unless somebody has put others there."""
    with suppress(OSError):
        for file in () if path.is_symlink() else path.iterdir():
            if _SCRATCH_FILE.fullmatch(file.name):
                file.unlink()
        path.rmdir()


class Listener:
    """A recogniser with a file in `scratch` for each window. It hears none of those again.

    It runs on the workers of a `cluster`, or without one on this machine's cores or GPUs.

    Attributes:
        alphabet: that of a CTC model which writes letters. Only then is there a `surprise`.
        is_exact: whether it times words by their letters, and not by Whisper's longer tokens.
        languages, window_seconds: the recogniser's.
    """

    def __init__(
        self, model: PathLike, language: str, scratch: Scratch, cluster: Executor | None
    ) -> None:
        recognizer = load_recognizer(model, may_round=True)  # not held, so that it can be unloaded
        self.language = language
        self.languages = recognizer.languages
        self.window_seconds = recognizer.window_seconds
        self.is_exact = isinstance(recognizer, CTCRecognizer)
        self.alphabet = None
        if isinstance(recognizer, CTCRecognizer) and recognizer.alphabet.is_of_letters:
            self.alphabet = recognizer.alphabet
        self._name = recognizer.name
        self._key = digest(weights_key(recognizer.name), language)
        self._scratch = scratch
        self._cluster = cluster
        self._files: dict[Span, Path] = {}

    def listen(
        self,
        windows: Iterable[tuple[float, Samples]],
        seconds: float,
        *,
        spares_memory: bool = False,
    ) -> dict[Span, Heard]:
        """Hear windows, each a start and its samples, in the order of a recording of `seconds`."""

        def unheard() -> Iterator[tuple[Span, Recording]]:
            for start, samples in windows:
                span = start, start + len(samples) / RATE
                self._files[span] = self._scratch.path / f"{digest(self._key, start, samples)}.npz"
                if not self._files[span].exists():
                    yield span, Recording(samples, RATE)

        with progress_step(f"Seconds heard by {Path(self._name).name}", round(seconds)) as advance:
            done = 0
            for span, heard in self._hear(unheard(), spares_memory=spares_memory):
                self._save(span, heard)
                further = max(round(span[1]) - done, 0)
                advance(further)
                done += further
            advance(round(seconds) - done)
        return {span: self._load(span) for span in self._files}

    def _hear(
        self, windows: Iterator[tuple[Span, Recording]], *, spares_memory: bool
    ) -> Iterator[tuple[Span, Heard]]:
        """Yield what is heard in each window. From a cluster they come in any order."""
        name = self._name
        language = self.language

        def hear(some: Iterable[tuple[Span, Recording]]) -> Iterator[tuple[Span, Heard]]:
            waiting: deque[Span] = deque()

            def sounds() -> Iterator[Recording]:
                for span, sound in some:
                    waiting.append(span)
                    yield sound

            for heard in listen_to(name, sounds(), language, spares_memory=spares_memory):
                yield waiting.popleft(), heard

        if self._cluster is None:
            return hear(windows)
        tasks = iter(lambda: list(itertools.islice(windows, _WINDOWS_IN_TASK)), [])
        on_gpu = device_named(None) != "cpu"
        found = self._cluster.map(lambda task: list(hear(task)), tasks, on_gpu=on_gpu)
        return itertools.chain.from_iterable(found)

    def surprise(self, text: str, start: float, end: float) -> float:
        """Return how much less likely `text` is than what was heard between two times, in nats."""
        assert self.alphabet is not None
        if self.alphabet.lacking(text):  # or it would cost nothing, said or not
            return np.inf
        parts = []
        for (first, last), file in self._files.items():
            if first <= end and start <= last:
                with np.load(file) as saved:  # an hour's emissions can take gigabytes
                    values = saved["emissions"]
                middles = first + (np.arange(len(values)) + 0.5) * (last - first) / len(values)
                parts.append(values[(start <= middles) & (middles < end)])
        values = np.concatenate(parts, dtype=np.float32)
        blank = self.alphabet.blank
        space = self.alphabet.space
        if space is not None:  # where words are parted cannot be heard
            values[:, blank] = np.logaddexp(values[:, blank], values[:, space])
            values[:, space] = -np.inf
        labels = [label for label in self.alphabet.spell(text)[0] if label != space]
        found = best_path(values, labels, blank)
        return np.inf if found is None else float(values.max(1).sum() - found[1].sum())

    def _save(self, span: Span, heard: Heard) -> None:
        content = io.BytesIO()
        np.savez(
            content,
            texts=[word.text for word in heard.words],
            numbers=[(span[0] + w.start, span[0] + w.end, w.confidence) for w in heard.words],
            language=heard.language or "",
            emissions=np.asarray(heard.emissions if self.alphabet else [], np.float16),
        )
        self._scratch.make()
        write_whole(self._files[span], content.getvalue())

    def _load(self, span: Span) -> Heard:
        with np.load(self._files[span]) as saved:
            rows = zip(saved["texts"].tolist(), saved["numbers"].tolist(), strict=True)
            words = [Word(text, *numbers) for text, numbers in rows]
            return Heard(words, saved["language"].item() or None)
