"""Train SpeechT5 from a config file. Any key can also be given as a flag: --data.seed 1."""

import argparse
import contextlib
import math
import os
import sys
import warnings
from pathlib import Path
from typing import Any, Literal

import yaml
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch import Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from ttsdata.cli.demo import SAMPLE
from ttsdata.cli.parser import print_json
from ttsdata.errors import PathError, UsageError, printable
from ttsdata.loading.modules.tasks import ASRDataModule, TTSDataModule
from ttsdata.recipes.asr import SpeechT5ASR
from ttsdata.recipes.tts import SpeechT5TTS

_TASKS = {"tts": (SpeechT5TTS, TTSDataModule), "asr": (SpeechT5ASR, ASRDataModule)}
_SAMPLE_NAME = "ttsdata:sample"


class _Fit(LightningCLI):
    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        add = parser.add_argument
        add("--task", type=Literal["tts", "asr"], default="tts", help="synthesis or recognition")
        add(
            "--ckpt_path",
            type=str | None,
            help='a checkpoint to resume from, or "last" for the newest under the root folder',
        )
        add("--json", action="store_true", help="print one JSON object on stdout")

    def before_instantiate_classes(self) -> None:
        data = self.config["data"]
        for key in ("data", "val_data", "test_data"):
            if data[key] == _SAMPLE_NAME:
                data[key] = str(SAMPLE)
            elif isinstance(data[key], int):  # a folder whose name YAML took for a number
                data[key] = f"./{data[key]}"

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        try:
            return super().instantiate_trainer(**kwargs)
        except (MisconfigurationException, ValueError, ImportError) as error:
            raise UsageError(f"trainer: {error}") from error


def main(argv: list[str]) -> int:
    warnings.filterwarnings("ignore", "LightningCLI's args parameter")
    cli = _Fit(
        *_TASKS.get(_task(argv), _TASKS["tts"]),
        args=argv,
        run=False,
        seed_everything_default=0,
        auto_configure_optimizers=False,
        load_from_checkpoint_support=False,
        save_config_kwargs={"config_filename": "ttsdata-fit.yaml", "overwrite": True},
        parser_kwargs={"prog": "ttsdata fit", "description": __doc__},
    )
    trainer, as_json = cli.trainer, cli.config["json"]
    checkpoint = _checkpoint(cli.config["ckpt_path"], Path(trainer.default_root_dir))
    with contextlib.redirect_stdout(sys.stderr):
        trainer.fit(cli.model, datamodule=cli.datamodule, ckpt_path=checkpoint, weights_only=True)
    if trainer.is_global_zero:
        folder = cli.model.output_dir and str(cli.model.output_dir)
        metrics = {name: float(value) for name, value in trainer.callback_metrics.items()}
        if as_json:
            finite = {
                name: value if math.isfinite(value) else None for name, value in metrics.items()
            }
            print_json({"steps": trainer.global_step, "model": folder, **finite})
        else:
            losses = [f"{name} {value:.3f}" for name, value in metrics.items() if "loss" in name]
            print(", ".join([f"Trained to step {trainer.global_step}", *losses]) + ".")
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


def _checkpoint(given: str | None, root: Path) -> str | None:
    if given == "last":
        newest = max(root.rglob("*.ckpt"), key=os.path.getmtime, default=None)
        if newest is None:
            print(f"There is no checkpoint under {root} yet. Starting afresh.", file=sys.stderr)
        return str(newest) if newest else None
    if given is not None and "://" not in given and not os.path.exists(given):
        raise PathError(f'There is no checkpoint at {given}. "last" finds the newest under {root}.')
    return given
