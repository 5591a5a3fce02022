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
from pathlib import Path
from typing import Any, Literal

import yaml
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch import Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from ttsdata.audio.clean import Cleaning
from ttsdata.cli.configs import with_config_paths
from ttsdata.cli.demo import SAMPLE
from ttsdata.cli.objects import with_objects
from ttsdata.cli.parser import print_json
from ttsdata.errors import UsageError, printable, require
from ttsdata.frontend import saved_folder
from ttsdata.store.store import Store, is_stored
from ttsdata.training.asr import SpeechT5ASR
from ttsdata.training.checkpoints import CONFIG_FILE, Checkpoints, Run
from ttsdata.training.listening import EvaluateVoice
from ttsdata.training.tasks import ASRDataModule, TTSDataModule
from ttsdata.training.tts import SpeechT5TTS

_TASKS = {"tts": (SpeechT5TTS, TTSDataModule), "asr": (SpeechT5ASR, ASRDataModule)}
_SAMPLE_NAME = "ttsdata:sample"


class _Parser(LightningArgumentParser):
    """Leaves extractors and transforms as they are written, and the data module unbuilt."""

    def add_class_arguments(self, kind: Any, key: Any = None, *rest: Any, **options: Any) -> Any:
        if key != "data":
            return super().add_class_arguments(kind, key, *rest, **options)
        written = str | dict[str, Any]
        steps = {
            "extract": (dict[str, written], "extractors by name"),
            "augment": (list[written], "changes to the sound in training"),
            "transforms": (list[written], "changes to every example"),
        }
        options.update(skip=set(steps), instantiate=False)
        added = super().add_class_arguments(kind, key, *rest, **options)
        for name, (hint, about) in steps.items():
            about += ": each a name such as Pitch or mine.function, or class_path and init_args"
            self.add_argument(f"--data.{name}", type=hint | None, help=about)
        return added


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

    def before_instantiate_classes(self) -> None:
        data, pretrained = self.config["data"], self.config["model"]["pretrained"]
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
        if sentences := self.config["evaluate"]:
            listening = EvaluateVoice(sentences, recognizer=self.config["recognizer"])
            self.trainer_defaults["callbacks"].append(listening)
        try:
            return super().instantiate_trainer(**kwargs)
        except (MisconfigurationException, ValueError, ImportError) as error:
            raise UsageError(f"trainer: {error}") from error


def main(argv: list[str]) -> int:
    warnings.filterwarnings("ignore", "LightningCLI's args parameter")
    argv = list(with_config_paths(argv))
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
        save_config_kwargs={"config_filename": CONFIG_FILE, "overwrite": True},
        parser_kwargs={"prog": "ttsdata fit", "description": __doc__},
    )
    require("transformers", extra="train", purpose="Training")  # before any clip is prepared
    trainer, as_json = cli.trainer, cli.config["json"]
    run = Run.of(cli.config["task"], cli.config["model"]["output_dir"], cli.config["data"])
    checkpoint = checkpoints.choose(cli.config["ckpt_path"], run, trainer.default_root_dir)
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
        folder = cli.model.output_dir and str(cli.model.output_dir)
        metrics = {name: float(value) for name, value in trainer.callback_metrics.items()}
        if as_json:
            finite = {
                name: value if math.isfinite(value) else None for name, value in metrics.items()
            }
            print_json({"steps": trainer.global_step, "model": folder, **finite})
        else:
            shown = (name for name in metrics if name.partition("/")[0].endswith(("loss", "wer")))
            losses = [f"{name} {metrics[name]:.3f}" for name in shown]
            print(printable(", ".join([f"Trained to step {trainer.global_step}", *losses]) + "."))
            if folder:
                print(f"The model is in {printable(folder)}")
    return 0


def _task(argv: list[str]) -> Any:
    """The task decides which keys there are, so it is read ahead. Faults are left to the parser."""
    ahead = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    ahead.add_argument("-c", "--config", action="append", nargs="?", default=[])
    ahead.add_argument("--task", nargs="?")
    args, task = ahead.parse_known_args(argv)[0], None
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
