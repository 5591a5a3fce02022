"""What training SpeechT5 for synthesis and for recognition have in common."""

import copy
import json
import os
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from pathlib import Path
from typing import Any, ClassVar

import torch
from lightning.pytorch import LightningModule
from torch import Tensor

from ttsdata.batch.batch import Batch
from ttsdata.common.hashing import digest
from ttsdata.dataset.history import History
from ttsdata.errors import DataError, UsageError, warn
from ttsdata.frontend import TextFrontend, languages_by_count
from ttsdata.models.comparison import ErrorCounts
from ttsdata.training.data_module import DataModule
from ttsdata.training.processes import of_all_ranks
from ttsdata.training.speecht5 import (
    check_free,
    check_same_model,
    model_from_config,
    new_model,
    pretrained_model,
    read_history,
    transformers,
    write_model,
)
from ttsdata.training.voice import seeded
from ttsdata.transforms import Crop, Standardize


class Recipe(LightningModule, ABC):
    """Trains a transformers SpeechT5, which it builds to fit the Trainer's data module.

    Args:
        pretrained: a hub id or a folder. None starts a small model from random weights.
            No clip that a model from ttsdata has trained on is held out for validation.
        config: settings of `SpeechT5Config` to change, such as `{"hidden_size": 256}`. Layerdrop
            is off, since it stops DDP and can break the guided attention loss.
        new_embedding: learn the pretrained model's text embedding afresh, for another tokenizer.
            An extended SpeechT5 vocabulary does not need it: its embedding grows.
        learning_rate: of AdamW at the end of the warm-up. It then falls with 1 / sqrt(step).
        warmup_steps: over which the learning rate rises.
        weight_decay: of AdamW, on the matrices.
        output_dir: where the trained model goes. None is `model` in the logger's folder.
            A model that is there already moves into its subfolder `earlier`.
    """

    _model_class: ClassVar[str]
    _data_class: ClassVar[type[DataModule]]

    def __init__(
        self,
        pretrained: str | Path | None = None,
        *,
        config: dict[str, Any] | None = None,
        new_embedding: bool = False,
        learning_rate: float = 1e-3,
        warmup_steps: int = 50,
        weight_decay: float = 0.0,
        output_dir: str | Path | None = None,
    ) -> None:
        super().__init__()
        transformers()  # names a missing extra before the corpus is prepared
        if not (learning_rate > 0 and warmup_steps >= 0 and weight_decay >= 0):
            raise UsageError(
                f"learning_rate must be positive, and warmup_steps and weight_decay at least 0, "
                f"not {learning_rate}, {warmup_steps} and {weight_decay}."
            )
        self.save_hyperparameters(
            {
                "pretrained": pretrained and os.fspath(pretrained),
                "config": dict(config or {}),
                "new_embedding": new_embedding,
                "learning_rate": learning_rate,
                "warmup_steps": warmup_steps,
                "weight_decay": weight_decay,
                "output_dir": output_dir and os.fspath(output_dir),
            }
        )
        self.model: Any = None
        self.frontend: TextFrontend | None = None
        self.output_dir: Path | None = None
        self.speakers: dict[str | None, Tensor] = {}  # a recogniser has none
        self._log_dir: str | None = None
        self._losses: list[tuple[float, int, str | None]] = []  # a clip's loss, weight and source
        self._first_step = 0
        self._is_fitting = False
        self._history: History | None = None  # of the weights
        self._conditioning: dict[str, str] = {}  # in words, for a resumed run to compare

    def setup(self, stage: str) -> None:
        data = getattr(self.trainer, "datamodule", None)
        if not isinstance(data, self._data_class):
            raise UsageError(
                f"{type(self).__name__} sizes its model from a {self._data_class.__name__}. "
                f"Call trainer.fit(module, datamodule=...) with one."
            )
        _refuse_unfit_examples(data, type(self).__name__)
        if self.model is None:
            self.model = self._new_model(data)
            self._history = read_history(self.hparams["pretrained"])
        if self._history is not None and stage != "test":
            data.inherit(self._history)
        if len(data.tokenizer) > self.model.config.vocab_size:
            raise UsageError(
                f"The {type(data.tokenizer).__name__} has {len(data.tokenizer)} ids, but the "
                f"model's embedding has {self.model.config.vocab_size} rows. Use its own tokenizer."
            )
        self._adopt(data)
        self._first_step = self.trainer.global_step
        self._is_fitting = stage == "fit"
        self.frontend = _main_frontend(data)
        self._conditioning["text options"] = re.sub(r" at 0x\w+", "", repr(data.frontend))
        log_dir = self.trainer.log_dir  # a broadcast, so every rank asks
        self._log_dir = log_dir if self.trainer.logger else None
        chosen = self.hparams["output_dir"] or (self._log_dir and f"{self._log_dir}/model")
        is_trial = getattr(self.trainer, "fast_dev_run", False)
        self.output_dir = Path(chosen).expanduser() if chosen and not is_trial else None
        if self._is_fitting and self.output_dir is not None:
            check_free(chosen, self.frontend)
            pieces = data.tokenizer.pieces(range(data.tokenizer.vocab_size))
            self._conditioning["token ids"] = f"a vocabulary of the hash {digest(pieces)[:8]}"

    def _new_model(self, data: DataModule) -> Any:
        given = self.hparams
        if not given["pretrained"]:
            return new_model(self._model_class, given["config"], data.tokenizer, data.spec)
        return pretrained_model(
            self._model_class,
            given["pretrained"],
            given["config"],
            data.frontend,
            data.spec,
            new_embedding=given["new_embedding"],
        )

    def on_fit_start(self) -> None:
        self._history = self.trainer.datamodule.history()  # type: ignore[attr-defined]

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        """Returns the model's own loss, and logs it as `train_loss`."""
        loss: Tensor = self.model(**self._inputs(batch)).loss
        self.log("train_loss", loss, prog_bar=True, batch_size=len(batch.texts))
        return loss

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        """Clip by clip, so that the loss is the same for any batches and any number of ranks.

        SpeechT5's loss depends on batch mates, and its prenet drops out even in evaluation.
        """
        for row, clip_id in enumerate(batch.utterance_ids):
            inputs, weight = self._alone(batch, row)
            with seeded(clip_id, self.device):
                loss = float(self.model(**inputs).loss)
            self._losses.append((loss, weight, batch.sources[row] if batch.sources else None))

    def on_validation_epoch_start(self) -> None:
        self._losses = []

    def on_validation_epoch_end(self) -> None:
        """Log the mean loss over all ranks: of all clips, and of each source of a Mix."""
        name = "test_loss" if self.trainer.testing else "val_loss"
        sums: defaultdict[str, float] = defaultdict(float)
        weights: defaultdict[str, int] = defaultdict(int)
        for losses in of_all_ranks(self._losses):
            for loss, weight, source in losses:
                for key in [name] if source is None else [name, f"{name}/{source}"]:
                    sums[key] += weight * loss
                    weights[key] += weight
        for key, total in sums.items():
            self.log(key, total / weights[key], prog_bar=key == name, sync_dist=True)

    test_step = validation_step
    on_test_epoch_start = on_validation_epoch_start
    on_test_epoch_end = on_validation_epoch_end

    def configure_optimizers(self) -> Any:
        parameters = [p for p in self.model.parameters() if p.requires_grad]
        groups: list[dict[str, Any]] = [
            {"params": [p for p in parameters if p.ndim > 1]},
            {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
        ]
        optimizer = torch.optim.AdamW(
            groups, lr=self.hparams["learning_rate"], weight_decay=self.hparams["weight_decay"]
        )
        warmup = self.hparams["warmup_steps"]

        def factor(step: int) -> float:
            if not warmup:
                return 1.0
            return float(min((step + 1) / warmup, (warmup / (step + 1)) ** 0.5))

        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]

    # The model's configuration travels with its weights: into checkpoints, and back from the
    # processes of `ddp_spawn`, to a module that has not built its model.
    def get_extra_state(self) -> str | None:
        return None if self.model is None else self.model.config.to_json_string(use_diff=False)

    def set_extra_state(self, state: str | None) -> None:
        if state is None:
            return
        if self.model is None:
            self.model = model_from_config(self._model_class, state)
            return
        saved = json.loads(state)
        check_same_model(saved, self.model.config, self.hparams["config"])
        for config in (self.model.config, self.model.generation_config):
            config.decoder_start_token_id = saved["decoder_start_token_id"]

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["conditioning"] = self._conditioning

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self._first_step = checkpoint.get("global_step", 0)
        split = checkpoint.get(self._data_class.__name__, {}).get("split")
        self._history = History.from_state(split) if split else History.unknown()
        if not self._is_fitting:
            return
        saved = {**self.hparams, **checkpoint.get("hyper_parameters", {})}
        for name in ("learning_rate", "weight_decay"):
            if saved[name] != self.hparams[name]:
                warn(
                    f"The run goes on with the checkpoint's {name}, {saved[name]}, and not with "
                    f"{self.hparams[name]}. To change it, start a new run with the trained model "
                    f"as pretrained=."
                )
        if self.hparams["pretrained"] not in (None, saved["pretrained"]):
            warn(
                f"The run goes on with the checkpoint's weights, and not with those of "
                f"{self.hparams['pretrained']}. To start from those, leave ckpt_path out."
            )
        for name, before in checkpoint.get("conditioning", {}).items():
            now = self._conditioning.get(name, before)
            if before != now:
                raise UsageError(
                    f"The checkpoint was trained with other {name}: {before}, and this run has "
                    f"{now}. Give the data's options as before, or start a new run with the "
                    f"trained model as pretrained=."
                )

    def on_fit_end(self) -> None:
        if not all(parameter.isfinite().all() for parameter in self.model.parameters()):
            raise DataError(
                "Training diverged: the weights hold NaN or infinity, so no model was written. "
                "Lower learning_rate, or clip the gradients."
            )
        if not self.trainer.is_global_zero:
            return
        if self.output_dir is not None:
            assert self.frontend is not None
            write_model(self.output_dir, self.model, self.frontend, self.speakers, self._history)
        if self.trainer.global_step == self._first_step:
            warn(
                f"Nothing was trained: the run began at step {self._first_step}, with no step "
                f"left. To train on, raise the Trainer's max_steps or max_epochs."
            )

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Write a folder that plain transformers loads, with the text settings."""
        if self.frontend is None:
            raise UsageError("The text settings come from a data module: fit or validate first.")
        path = check_free(folder, self.frontend)
        write_model(path, self.model, self.frontend, self.speakers, self._history)

    def _inputs(self, batch: Batch) -> dict[str, Tensor]:
        return dict(batch)

    @abstractmethod
    def _adopt(self, data: DataModule) -> None:
        """Refuse data that the model cannot learn from, and note what it needs of the rest."""

    @abstractmethod
    def _alone(self, batch: Batch, row: int) -> tuple[dict[str, Tensor], int]:
        """One row as a batch without padding, and its weight in the mean loss."""


def _refuse_unfit_examples(data: DataModule, recipe: str) -> None:
    if data.target.name != "speecht5":
        raise UsageError(
            f"{recipe} cannot train on the batches of the target {data.target.name!r}. Leave "
            f"target= out, or give the data module to that trainer's own model."
        )
    reasons = {
        Crop: "a window of a clip does not say the clip's text",
        Standardize: "the saved model and its vocoder would not know the statistics",
    }
    for kind, reason in reasons.items():
        if any(isinstance(step, kind) for step in data.transforms):
            raise UsageError(f"Take {kind.__name__} out of transforms= for {recipe}: {reason}.")


def _main_frontend(data: DataModule) -> TextFrontend:
    """The data module's frontend, defaulting to the language that most clips were read in."""
    frontend = copy.copy(data.frontend)
    languages = data.train_dataset.sample().column("language")
    commonest = languages_by_count(languages, frontend.language)[0]
    frontend.language = data.language or commonest
    return frontend


def log_error_rates(module: LightningModule, own: ErrorCounts) -> None:
    """Log word and character error rates, from the sums of all ranks' counts."""
    errors = sum(of_all_ranks(own), ErrorCounts())
    stage = "test" if module.trainer.testing else "val"
    module.log(f"{stage}_wer", errors.wer, prog_bar=True, sync_dist=True)
    module.log(f"{stage}_cer", errors.cer, sync_dist=True)
