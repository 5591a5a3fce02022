"""The checkpoint that `ttsdata fit` resumes from, among those of all voices under one folder."""

import contextlib
import itertools
import os
import pickle
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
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
# The options that choose a voice from a corpus. The others only leave some of its clips out.
_VOICE_OPTIONS = ("speakers", "languages", "subsets")


@dataclass(frozen=True)
class Run:
    """What tells the runs of one voice from those of another. Paths are absolute.

    Attributes:
        selection: the values of those `_VOICE_OPTIONS` that were given.
        saved_at, clips: of a checkpoint: when it was saved, and some of its clips' fingerprints.
    """

    task: str
    output_dir: str | None
    sources: list[str]
    selection: dict[str, list[str]]
    saved_at: float = 0.0
    clips: Sequence[str] = ()

    @classmethod
    def of(cls, task: str, output_dir: Any, data: Mapping[str, Any]) -> Self:
        """The run that a config's `task`, `model.output_dir` and `data` describe."""
        given = {**(data.get("select") or {}), "subsets": data.get("subsets")}
        return cls(
            task=task,
            output_dir=_absolute(output_dir) if output_dir else None,
            sources=sorted(map(_absolute, _names_in(data.get("data")))),
            selection={k: sorted(_names_in(given[k])) for k in _VOICE_OPTIONS if given.get(k)},
        )

    def has_data_of(self, other: "Run") -> bool:
        """Whether the configs name the same data, though one may have added sources."""
        fewer, more = sorted([set(self.sources), set(other.sources)], key=len)
        return bool(fewer) and fewer <= more and self.selection == other.selection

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

    def rank(self, earlier: "Run") -> tuple[bool, bool, bool, float]:
        """A key to sort checkpoints by: the same output_dir counts most, then data, then time."""
        is_same = self.output_dir is None and self.sources == earlier.sources
        has_folder = self.output_dir == earlier.output_dir
        return has_folder, self.has_data_of(earlier), is_same, earlier.saved_at


class Checkpoints(Callback):
    """Finds the checkpoint to resume from, records whose each new one is, and saves a final one."""

    def __init__(self) -> None:
        self._run = Run.of("tts", None, {})
        self._root = ""
        self._resumed: Run | None = None
        self._found: Path | None = None  # by "last"
        self._is_another_voice = False

    def choose(self, given: str | None, run: Run, trainer: Trainer) -> str | None:
        """The path that `--ckpt_path` means for a run. None starts afresh."""
        self._run = run
        self._root = _absolute(trainer.default_root_dir)
        if given is None or "://" in given:
            return given
        if given == "last":
            self._found = self._newest(trainer)
            self._resumed = self._read(self._found) if self._found else None
            return str(self._found) if self._found else None
        path = Path(given).expanduser()
        if not path.is_file():
            raise PathError(
                f'There is no checkpoint at {path}. "last" finds this voice\'s newest under '
                f"{trainer.default_root_dir}."
            )
        self._resumed = self._read(path)
        task = self._resumed.task
        if task != run.task:
            raise UsageError(
                f"{path} is a checkpoint of the task {task}, and this run's is {run.task}. "
                f"Give another --ckpt_path, or --task {task}."
            )
        return str(path)

    def _newest(self, trainer: Trainer) -> Path | None:
        dirpaths = (getattr(one, "dirpath", None) for one in trainer.checkpoint_callbacks)
        folders = [self._root, *map(_absolute, filter(None, dirpaths))]
        runs = {}
        for path in sorted({path for folder in folders for path in Path(folder).rglob("*.ckpt")}):
            try:
                runs[path] = self._read(path)
            except DataError as error:
                _say(f"Passing over a file. {error}")
        if own := [path for path, run in runs.items() if self._run.may_continue(run)]:
            newest = max(own, key=lambda path: self._run.rank(runs[path]))
            _say(f"Resuming from {newest}")
            return newest
        _say(f"There is no checkpoint of this voice under {self._root} yet. Starting afresh.")
        if runs:
            other = max(runs, key=lambda path: runs[path].saved_at)
            _say(f"To go on from another run's, name it, as in --ckpt_path {other}")
        return None

    def _read(self, path: Path) -> Run:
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
            return replace(run, saved_at=path.stat().st_mtime)
        record = content[_RECORD]
        root = record.pop("root")
        record["output_dir"] = record["output_dir"] and self._moved(record["output_dir"], root)
        record["sources"] = sorted(self._moved(source, root) for source in record["sources"])
        return Run(**record | {"task": task})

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
        self._run = replace(self._run, clips=sorted(clips)[:_CLIPS_RECORDED])
        resumed = self._resumed
        if resumed is None:
            return
        if resumed.clips:
            is_other = clips.isdisjoint(resumed.clips)
        else:  # of an earlier release
            is_known = bool(resumed.sources) and not any(map(_is_gone, resumed.sources))
            is_other = is_known and set(resumed.sources).isdisjoint(self._run.sources)
        self._is_another_voice = is_other or not self._run.may_continue(resumed)
        if is_other and self._found:
            raise UsageError(
                f"The newest checkpoint, {self._found}, was trained on other recordings, so it "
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
        # With the time, since copying a folder changes that of its files.
        checkpoint[_RECORD] = asdict(self._run) | {"root": self._root, "saved_at": time.time()}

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
        is_sample = Path(str(data["data"])).match("ttsdata/sample")  # of an earlier installation
        return data | {"data": _SAMPLE} if is_sample else data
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


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr)
