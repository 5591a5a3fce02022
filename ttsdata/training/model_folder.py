"""The folder that a run leaves: the model, its text settings and its speakers."""

import filecmp
import itertools
import json
import os
import shutil
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ttsdata.errors import DataError, TTSDataWarning, UsageError
from ttsdata.frontend import TextFrontend
from ttsdata.store.files import writing_to
from ttsdata.training.speecht5 import transformers

_MARK = "ttsdata_model.json"
_VECTORS = "speakers.npy"
_VERSION = 1
# What a model of another task or tokenizer has, beyond the files that every model has.
_MODEL_FILES = (
    _VECTORS,
    "model*.safetensors",
    "spm_char.model",
    "added_tokens.json",
    "tokenizer_config.json",
    "spiece.model",
    "wordpiece.json",
    "text_tokenizer",
)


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
    folder: Path, model: Any, frontend: TextFrontend, speakers: Mapping[str | None, Tensor]
) -> None:
    """Write a model, and move one that is in the folder to `earlier/1`, `earlier/2` and so on.

    Everything is written beside first, so a full disk leaves the earlier model where it is.
    The first of `speakers` is the default. A recogniser has none.
    """
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as name:
            scratch = Path(name)
            model.save_pretrained(scratch)
            transformers().SpeechT5FeatureExtractor().save_pretrained(scratch)
            frontend.save(scratch)
            mark = {"version": _VERSION, "speakers": list(speakers)}
            (scratch / _MARK).write_text(json.dumps(mark, indent=2) + "\n", encoding="utf-8")
            if speakers:
                np.save(scratch / _VECTORS, torch.stack(list(speakers.values())).numpy())
            names = sorted(os.listdir(scratch), key=lambda name: name != _MARK)
            unchanged, _, _ = filecmp.cmpfiles(scratch, folder, names, shallow=False)
            if unchanged == names:
                return
            earlier = _set_aside(folder, names)
            for name in names:
                os.replace(scratch / name, folder / name)
    if earlier is not None:
        warnings.warn(
            f"{folder} held a model already, which is now in {earlier}.",
            TTSDataWarning,
            stacklevel=2,
        )


def _set_aside(folder: Path, new_names: list[str]) -> Path | None:
    """Move the folder's model, and any other file that is in a new one's way. Returns where to."""
    has_model = (folder / _MARK).is_file()
    paths = [
        path
        for path in folder.iterdir()
        if path.name in new_names or (has_model and any(map(path.match, _MODEL_FILES)))
    ]
    if not paths:
        return None
    places = (folder / "earlier" / str(number) for number in itertools.count(1))
    earlier = next(place for place in places if not place.exists())
    earlier.mkdir(parents=True)
    for path in paths:
        # The mark also stays, so that the folder is known as ours whenever the run is killed.
        move = shutil.copy if path.name == _MARK else shutil.move
        move(path, earlier / path.name)
    return earlier


def read_speakers(folder: Path) -> dict[str | None, Tensor]:
    """Each speaker's vector, by name, from a folder that `write_model` wrote."""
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
