"""The folder that a run leaves: the model, its text settings and its speakers."""

import copy
import json
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ttsdata.errors import DataError, UsageError
from ttsdata.frontend import TextFrontend, languages_by_count
from ttsdata.loading.modules.base import DataModule
from ttsdata.recipes.models import transformers
from ttsdata.store.files import writing_to

_MARK = "ttsdata_model.json"
_VECTORS = "speakers.npy"
_VERSION = 1


def main_frontend(data: DataModule) -> TextFrontend:
    """The data module's frontend, defaulting to the language that most clips were read in."""
    frontend = copy.copy(data.frontend)
    languages = data.train_dataset._overview.column("language")
    commonest = languages_by_count(languages, frontend.language)[0]
    frontend.language = data.language or commonest
    return frontend


def check_free(folder: Path, frontend: TextFrontend) -> None:
    """Find out before training, not after it, whether the model can be written."""
    is_empty = folder.is_dir() and all(p.name.startswith(".") for p in folder.iterdir())
    if folder.exists() and not is_empty and not (folder / _MARK).is_file():
        raise UsageError(
            f"{folder} holds files that are not a model from ttsdata. Choose another output_dir."
        )
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as trial:
            frontend.save(trial)


def write_model(
    folder: Path, model: Any, frontend: TextFrontend, extras: Callable[[Path], None]
) -> None:
    """Everything is written beside first, so a full disk leaves an earlier model whole."""
    check_free(folder, frontend)
    with writing_to(folder), tempfile.TemporaryDirectory(prefix=".", dir=folder) as name:
        scratch = Path(name)
        model.save_pretrained(scratch)
        transformers().SpeechT5FeatureExtractor().save_pretrained(scratch)
        frontend.save(scratch)
        _write_mark(scratch, [])
        extras(scratch)
        for path in sorted(scratch.iterdir(), key=lambda path: path.name != _MARK):
            os.replace(path, folder / path.name)


def write_speakers(folder: Path, speakers: Mapping[str | None, Tensor]) -> None:
    np.save(folder / _VECTORS, torch.stack(list(speakers.values())).numpy())
    _write_mark(folder, list(speakers))


def read_speakers(folder: Path) -> dict[str | None, Tensor]:
    try:
        mark = json.loads((folder / _MARK).read_bytes())
        if mark["version"] != _VERSION:
            raise UsageError(f"{folder} is from a newer ttsdata. Upgrade this one.")
        vectors = torch.from_numpy(np.load(folder / _VECTORS, allow_pickle=False))
        return dict(zip(mark["speakers"], vectors, strict=True))
    except UsageError:
        raise
    except (OSError, ValueError, KeyError) as error:
        raise DataError(f"{folder} is not a voice that `ttsdata fit` wrote: {error}") from None


def _write_mark(folder: Path, speakers: list[str | None]) -> None:
    mark = {"version": _VERSION, "speakers": speakers}
    (folder / _MARK).write_text(json.dumps(mark, indent=2) + "\n", encoding="utf-8")
