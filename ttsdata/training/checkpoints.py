"""The checkpoint that `ttsdata fit` resumes from, among those of all voices under one folder."""

import contextlib
import itertools
import os
import pickle
import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
import yaml
from lightning.pytorch import Callback, LightningModule, Trainer

from ttsdata.errors import DataError, PathError, UsageError, printable, without_secrets

CONFIG_FILE = "ttsdata-fit.yaml"
_RECORD = "ttsdata_fit"
_CLIPS_RECORDED = 256
_SAMPLE = Path(__file__).parent.parent / "sample"
# The conditions that choose a voice from a corpus. The others only leave some of its clips out.
_VOICE_CONDITIONS = ("speakers", "languages", "subsets")


@dataclass(frozen=True)
class Run:
    """What tells the runs of one voice from those of another. Paths are absolute.

    `selection` has the values of each condition in `select`, and of `subsets`.
    """

    task: str
    output_dir: str | None
    sources: frozenset[str]
    selection: dict[str, frozenset[str]]

    @classmethod
    def of(cls, task: str, output_dir: Any, data: Mapping[str, Any]) -> Self:
        """The run that a config's `task`, `model.output_dir` and `data` describe."""
        conditions = {**(data.get("select") or {}), "subsets": data.get("subsets")}
        return cls(
            task=task,
            output_dir=_absolute(output_dir) if output_dir else None,
            sources=frozenset(map(_absolute, _names_in(data.get("data")))),
            selection={key: frozenset(_names_in(v)) for key, v in conditions.items() if v},
        )

    def has_data_of(self, other: "Run") -> bool:
        """Whether the configs name the same data, though one may have added to the other's."""
        return _nested(self.sources, other.sources) and all(
            _nested(self.selection.get(key, frozenset()), other.selection.get(key, frozenset()))
            for key in _VOICE_CONDITIONS
        )

    def likeness(self, other: "Run") -> tuple[bool, bool, bool]:
        """A key to sort other runs by: the same output_dir counts most, then the same data."""
        is_same = self.output_dir is None and self == other
        return self.output_dir == other.output_dir, self.has_data_of(other), is_same

    def may_continue(self, earlier: "Run") -> bool:
        """Whether the earlier run was this one's, if need be with one of its folders moved."""
        if earlier.task != self.task:
            return False
        if earlier.output_dir == self.output_dir:
            corpus_was_moved = all(map(_is_gone, earlier.sources))
            return bool(self.output_dir) or self.has_data_of(earlier) or corpus_was_moved
        if earlier.output_dir is None or self.output_dir is None:
            return False
        voice_was_moved = _is_gone(earlier.output_dir) and not _is_gone(self.output_dir)
        return voice_was_moved and self.has_data_of(earlier)


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint's file, and whose it is. `clips` are the fingerprints of some it trained on."""

    path: Path
    run: Run
    saved_at: float
    clips: list[str]

    def has_other_recordings(self, run: Run, clips: set[str]) -> bool:
        """Whether it shares no clip with a run. If it recorded none, its corpora's paths decide."""
        if self.clips:
            return clips.isdisjoint(self.clips)
        sources = self.run.sources
        return bool(sources) and sources.isdisjoint(run.sources) and not any(map(_is_gone, sources))


class Checkpoints(Callback):
    """Finds the checkpoint to resume from, records whose each new one is, and saves a final one."""

    def __init__(self) -> None:
        self._run = Run.of("tts", None, {})
        self._root = ""
        self._resumed: Checkpoint | None = None
        self._was_named = False
        self._is_another_voice = False
        self._clips: list[str] = []

    def choose(self, given: str | None, run: Run, trainer: Trainer) -> str | None:
        """The path that `--ckpt_path` means for a run. None starts afresh."""
        self._run = run
        self._root = _absolute(trainer.default_root_dir)
        if given is None or "://" in given:
            return given
        if given == "last":
            self._resumed = self._newest(trainer)
            return str(self._resumed.path) if self._resumed else None
        path = Path(given).expanduser()
        if not path.is_file():
            raise PathError(
                f'There is no checkpoint at {path}. "last" finds this voice\'s newest under '
                f"{trainer.default_root_dir}."
            )
        self._resumed = self._read(path)
        self._was_named = True
        task = self._resumed.run.task
        if task != run.task:
            raise UsageError(
                f"{path} is a checkpoint of the task {task}, and this run's is {run.task}. "
                f"Give another --ckpt_path, or --task {task}."
            )
        return str(path)

    def _newest(self, trainer: Trainer) -> Checkpoint | None:
        dirpaths = (getattr(one, "dirpath", None) for one in trainer.checkpoint_callbacks)
        folders = [self._root, *map(_absolute, filter(None, dirpaths))]
        found = []
        for path in sorted({path for folder in folders for path in Path(folder).rglob("*.ckpt")}):
            try:
                found.append(self._read(path))
            except DataError as error:
                _say(f"Passing over a file. {error}")
        own = [one for one in found if self._run.may_continue(one.run)]
        if own:
            newest = max(own, key=lambda one: (self._run.likeness(one.run), one.saved_at))
            _say(f"Resuming from {newest.path}")
            return newest
        _say(f"There is no checkpoint of this voice under {self._root} yet. Starting afresh.")
        if found:
            other = max(found, key=lambda one: one.saved_at)
            _say(f"To go on from another run's, name it, as in --ckpt_path {other.path}")
        return None

    def _read(self, path: Path) -> Checkpoint:
        try:
            content = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
        except (OSError, RuntimeError, ValueError, pickle.UnpicklingError):
            raise DataError(f"{path} is not a whole checkpoint of `ttsdata fit`.") from None
        if not isinstance(content, dict) or "optimizer_states" not in content:
            raise DataError(f"{path} holds no state of training to resume from.")
        writes_text = any("text_decoder_postnet" in name for name in content["state_dict"])
        task = "asr" if writes_text else "tts"
        if _RECORD not in content:
            output_dir = content.get("hyper_parameters", {}).get("output_dir")
            run = Run.of(task, output_dir, _data_section(path.parent.parent / CONFIG_FILE))
            return Checkpoint(path, run, saved_at=path.stat().st_mtime, clips=[])
        record = content[_RECORD]
        run = Run(
            task=task,
            output_dir=record["output_dir"] and self._moved(record["output_dir"], record["root"]),
            sources=frozenset(self._moved(source, record["root"]) for source in record["sources"]),
            selection={key: frozenset(values) for key, values in record["selection"].items()},
        )
        return Checkpoint(path, run, saved_at=record["saved_at"], clips=record["clips"])

    def _moved(self, path: str, old_root: str) -> str:
        """Where a path lies now, if it went along when the root folder was moved or copied."""
        if "://" in path:
            return path
        moved = _absolute(os.path.join(self._root, os.path.relpath(path, old_root)))
        return moved if moved == self._run.output_dir or os.path.exists(moved) else path

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        """Refuse a checkpoint that "last" found by its paths if it shares no clip with the data."""
        dataset = trainer.datamodule.train_dataset.table.sample()  # type: ignore[attr-defined]
        clips = set(map(str, dataset.column("fingerprint").to_pylist()))
        self._clips = sorted(clips)[:_CLIPS_RECORDED]
        resumed = self._resumed
        if resumed is None:
            return
        has_other_recordings = resumed.has_other_recordings(self._run, clips)
        self._is_another_voice = has_other_recordings or not self._run.may_continue(resumed.run)
        if has_other_recordings and not self._was_named:
            raise UsageError(
                f"The newest checkpoint, {resumed.path}, was trained on other recordings, so it "
                f"may be another voice's. To go on from it all the same, give its path as "
                f"--ckpt_path. To start afresh, leave --ckpt_path out."
            )

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        """Keep a ModelCheckpoint from deleting another voice's files as its own older ones."""
        if self._is_another_voice:
            for callback in trainer.checkpoint_callbacks:
                checkpoint.get("callbacks", {}).pop(callback.state_key, None)

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint[_RECORD] = {
            "output_dir": self._run.output_dir,
            "sources": sorted(self._run.sources),
            "selection": {key: sorted(values) for key, values in self._run.selection.items()},
            "root": self._root,
            "saved_at": time.time(),  # copying a folder changes its files' times
            "clips": self._clips,
        }

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Save final.ckpt, so that a run which has ended can go on from its last step."""
        folder = getattr(trainer.checkpoint_callback, "dirpath", None)
        if not folder:
            return
        path = os.path.join(folder, "final.ckpt")
        # Runs share the folder if they have no logger, or name it.
        if trainer.is_global_zero and os.path.exists(path):
            names = (os.path.join(folder, f"final-earlier-{n}.ckpt") for n in itertools.count(1))
            os.rename(path, next(name for name in names if not os.path.exists(name)))
        trainer.save_checkpoint(path, weights_only=False)


def _data_section(config: Path) -> Mapping[str, Any]:
    """The section `data` of a run's saved config, for a checkpoint that has no record."""
    with contextlib.suppress(OSError, yaml.YAMLError, TypeError, KeyError, ValueError):
        data = dict(yaml.safe_load(config.read_bytes())["data"])
        if Path(str(data["data"])).match("ttsdata/sample"):  # of an earlier installation
            data["data"] = _SAMPLE
        return data
    return {}


def _names_in(value: Any) -> Iterator[str]:
    """The paths or names in a config's value: one, a list, or a Mix's sources."""
    if hasattr(value, "as_dict"):  # as jsonargparse holds a class with its arguments
        value = value.as_dict()
    if isinstance(value, Mapping) and "class_path" in value:
        value = value.get("init_args", {}).get("sources")
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for one in value:
            yield from _names_in(one)
    elif value is not None:
        yield str(value)


def _absolute(path: str | Path) -> str:
    if "://" in str(path):
        return without_secrets(str(path)).rstrip("/")
    return os.path.realpath(os.path.expanduser(path))


def _is_gone(path: str) -> bool:
    return "://" not in path and not os.path.exists(path)


def _nested(one: frozenset[str], other: frozenset[str]) -> bool:
    """Whether one set holds the other. An empty one is like no other."""
    return one == other or (bool(one & other) and (one < other or other < one))


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr)
