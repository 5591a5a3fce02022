"""Train SpeechT5. --config takes a file, or one of the names tiny, finetune, asr and multi_gpu.

Later configs change earlier ones, and any key can also be given as a flag: --data.seed 1.
"""

import argparse
import contextlib
import math
import os
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import yaml
from jsonargparse import Namespace
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch import Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI, SaveConfigCallback

from ttsdata.audio.clean import Cleaning
from ttsdata.cli.demo import SAMPLE
from ttsdata.cli.objects import with_objects
from ttsdata.cli.parser import print_json
from ttsdata.errors import PathError, UsageError, printable, require, without_secrets
from ttsdata.frontend import saved_folder
from ttsdata.store.store import Store, is_stored
from ttsdata.training.asr import SpeechT5ASR
from ttsdata.training.callbacks import EvaluateVoice
from ttsdata.training.checkpoints import CONFIG_FILE, Checkpoints, Run
from ttsdata.training.data_module import ASRDataModule, TTSDataModule
from ttsdata.training.tts import SpeechT5TTS

_TASKS = {"tts": (SpeechT5TTS, TTSDataModule), "asr": (SpeechT5ASR, ASRDataModule)}
_SAMPLE_NAME = "ttsdata:sample"
_CONFIG_FLAGS = ("-c", "--config")


class _Parser(LightningArgumentParser):
    """Leaves extractors and transforms as they are written, and the data module unbuilt."""

    def add_class_arguments(self, kind: Any, key: Any = None, *rest: Any, **options: Any) -> Any:
        if key != "data":
            return super().add_class_arguments(kind, key, *rest, **options)
        written = str | dict[str, Any]
        steps: dict[str, tuple[Any, str]] = {
            "target": (written, "the trainer that the batches are for"),
            "extract": (dict[str, written], "extractors by name"),
            "augment": (list[written], "changes to the sound in training"),
            "transforms": (list[written], "changes to every example"),
        }
        # With sub_configs, a manifest, a vocabulary or a .npy file would be read as a config.
        options.update(skip=set(steps), instantiate=False, sub_configs=False)
        added = super().add_class_arguments(kind, key, *rest, **options)
        for name, (hint, about) in steps.items():
            about += ": a name such as piper" if name == "target" else ": each a name such as Pitch"
            about += " or mine.function, or class_path and init_args"
            self.add_argument(f"--data.{name}", type=hint | None, help=about)
        return added


class _SaveConfig(SaveConfigCallback):
    """Saves the run's config without the passwords and signatures of its URLs."""

    def __init__(self, parser: LightningArgumentParser, config: Namespace) -> None:
        super().__init__(parser, _redacted(config), config_filename=CONFIG_FILE, overwrite=True)


class _Fit(LightningCLI):
    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        add = parser.add_argument
        add("--task", type=Literal["tts", "asr"], default="tts", help="synthesis or recognition")
        add(
            "--ckpt_path",
            type=str | None,
            help='a checkpoint to resume from, or "last" for the newest of this voice',
        )
        add(
            "--evaluate",
            type=str | None,
            help="a file of sentences, on which to log the voice's word errors at each validation",
        )
        add("--recognizer", type=str | None, help="for --evaluate, as in `ttsdata evaluate`")
        add("--json", action="store_true", help="print one JSON object on stdout")

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        super().parse_arguments(parser, args)
        # After --help, which needs no extra, and before Lightning prints anything.
        require("transformers", extra="train", purpose="Training")

    def before_instantiate_classes(self) -> None:
        data = self.config["data"]
        pretrained = self.config["model"]["pretrained"]
        if data["tokenizer"] is None and pretrained and saved_folder(pretrained):
            data["tokenizer"] = str(pretrained)  # a model of ours goes on reading text as it did
        for key in ("data", "val_data", "test_data"):
            if data[key] == _SAMPLE_NAME:
                data[key] = str(SAMPLE)
            elif isinstance(data[key], int | float):  # a folder whose name YAML took for a number
                names = (n for n in os.listdir() if re.fullmatch(r"[0-9.]+[0-9]", n))
                same = (name for name in sorted(names) if yaml.safe_load(name) == data[key])
                data[key] = f"./{next(same, data[key])}"

    def after_instantiate_classes(self) -> None:
        options = with_objects(vars(self.config_init["data"]))
        options["cleaning"] = _cleaning(options)
        self.datamodule = self._datamodule_class(**options)

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        if self.config["evaluate"]:
            listening = EvaluateVoice(self.config["evaluate"], recognizer=self.config["recognizer"])
            self.trainer_defaults["callbacks"].append(listening)
        try:
            return super().instantiate_trainer(**kwargs)
        except (MisconfigurationException, ValueError, ImportError) as error:
            raise UsageError(f"trainer: {error}") from error


def main(argv: list[str]) -> int:
    warnings.filterwarnings("ignore", "LightningCLI's args parameter")
    warnings.filterwarnings("ignore", ".*LeafSpec.* is deprecated")  # between Lightning and torch
    argv = list(_with_config_paths(argv))
    checkpoints = Checkpoints()
    cli = _Fit(
        *_TASKS.get(_task(argv), _TASKS["tts"]),
        args=argv,
        run=False,
        parser_class=_Parser,
        trainer_defaults={"callbacks": [checkpoints]},
        seed_everything_default=0,
        auto_configure_optimizers=False,
        load_from_checkpoint_support=False,
        save_config_callback=_SaveConfig,
        parser_kwargs={"prog": "ttsdata fit", "description": __doc__},
    )
    trainer = cli.trainer
    run = Run.of(cli.config["task"], cli.config["model"]["output_dir"], cli.config["data"])
    checkpoint = checkpoints.choose(cli.config["ckpt_path"], run, trainer)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            trainer.fit(cli.model, cli.datamodule, ckpt_path=checkpoint, weights_only=True)
    except (MisconfigurationException, ValueError, RuntimeError) as error:
        # Lightning finds some of a config's faults only once it has the data and the model.
        is_known = any(
            words in str(error) for words in ("val_check_interval", "loading state_dict")
        )
        if is_known or isinstance(error, MisconfigurationException):
            raise UsageError(str(error)) from error
        raise
    if trainer.is_global_zero:
        _print_result(trainer, cli.model.output_dir, as_json=cli.config["json"])
    return 0


def _print_result(trainer: Trainer, output_dir: Path | None, *, as_json: bool) -> None:
    folder = str(output_dir) if output_dir else None
    metrics = {name: float(value) for name, value in trainer.callback_metrics.items()}
    if as_json:
        finite = {name: value if math.isfinite(value) else None for name, value in metrics.items()}
        print_json({"steps": trainer.global_step, "model": folder, **finite})
        return
    shown = (name for name in metrics if name.partition("/")[0].endswith(("loss", "wer")))
    losses = [f"{name} {metrics[name]:.3f}" for name in shown]
    print(printable(", ".join([f"Trained to step {trainer.global_step}", *losses]) + "."))
    if folder:
        print(f"The model is in {printable(folder)}")


def _redacted(value: Any) -> Any:
    """A copy of a config, or of a value in it, in which no URL has a password or a query."""
    if isinstance(value, Namespace):
        return Namespace(_redacted(vars(value)))  # type: ignore[no-untyped-call]
    if isinstance(value, dict):
        return {_redacted(key): _redacted(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_redacted(item) for item in value]
    return without_secrets(value) if isinstance(value, str) else value


def _task(argv: list[str]) -> Any:
    """The task decides which keys there are, so it is read ahead. Faults are left to the parser."""
    ahead = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    ahead.add_argument(*_CONFIG_FLAGS, action="append", nargs="?", default=[])
    ahead.add_argument("--task", nargs="?")
    args, _ = ahead.parse_known_args(argv)
    task = None
    for path in args.config:
        with contextlib.suppress(OSError, yaml.YAMLError, TypeError, KeyError):
            task = str(yaml.safe_load(Path(path).read_bytes())["task"])
    return args.task or task


def _cleaning(options: dict[str, Any]) -> Cleaning | None:
    """A config that only asks for trimming takes a trimmed store however else it was cleaned."""
    data = options["data"]
    cleaning: Cleaning | None = options["cleaning"]
    if cleaning != Cleaning(trim=True) or not is_stored(data):
        return cleaning
    if not Store(data, cache_dir=options["cache_dir"]).cleaning.trim:
        raise UsageError(
            f"The config trims silence, so that the voice learns to stop, and the store "
            f"at {data} was prepared without that. Run `ttsdata prepare` again with --trim, or if "
            f"its clips have little silence, add --data.cleaning null."
        )
    return None


def _with_config_paths(argv: list[str]) -> Iterator[str]:
    """The arguments, with the path of each config that is given by name."""
    for previous, argument in zip(["", *argv], argv, strict=False):
        flag, equals, value = argument.partition("=")
        if previous in _CONFIG_FLAGS:
            yield _path_of(argument)
        else:
            yield f"{flag}={_path_of(value)}" if equals and flag in _CONFIG_FLAGS else argument


def _path_of(given: str) -> str:
    """A file of the user's goes before a packaged config of the same name."""
    if os.path.isfile(given) or not re.fullmatch(r"\w[\w.-]*", given):
        return given
    package = Path(__file__).parent.parent
    # A wheel has the repository's folder `configs` inside the package, and a clone beside it.
    root = package if (package / "configs").is_dir() else package.parent
    paths = sorted(root.glob("configs/*.yaml"))
    configs = {path.stem.removeprefix("speecht5_"): path for path in paths}
    if given not in configs:
        raise PathError(
            f"--config {given}: there is no such file. "
            f"The configs that come with ttsdata are {', '.join(configs)}."
        )
    return str(configs[given])
