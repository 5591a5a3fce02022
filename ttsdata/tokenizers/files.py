"""Reading and writing vocabulary files, here or on the Hugging Face hub."""

import json
import os
import re
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ttsdata.errors import PathError, TextError, UsageError, UsageTypeError, require

PathLike = str | os.PathLike[str]


def read_bytes(path: PathLike) -> bytes:
    if not isinstance(path, str | os.PathLike):
        raise UsageTypeError(f"Expected the path of a vocabulary file, not {path!r:.60}.")
    file = os.path.expanduser(path)
    if not os.path.isfile(file):
        raise PathError(f"invalid tokenizer path: {path} is not a file.")
    return Path(file).read_bytes()


def read_text(path: PathLike) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeError as error:
        raise TextError(
            f"{path} is not UTF-8 text. It is another kind of file, or must be saved as UTF-8."
        ) from error


def read_json(path: PathLike) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise TextError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(content, dict):
        raise TextError(f"{path} must hold a JSON object, not {content!r:.60}.")
    return content


def json_bytes(content: Any) -> bytes:
    return (json.dumps(content, ensure_ascii=False, indent=2) + "\n").encode()


def write_files(folder: PathLike, files: Mapping[str, bytes]) -> tuple[str, ...]:
    """Write each file beside its place, then rename them all, in order. Returns their paths."""
    root = Path(folder).expanduser()
    if root.exists() and not root.is_dir():
        raise UsageError(f"{folder} is a file. A tokenizer is saved to a folder.")
    places = {root / f".{uuid.uuid4().hex}.part": root / name for name in files}
    try:
        for (draft, place), content in zip(places.items(), files.values(), strict=True):
            place.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(content)
        for draft, place in places.items():
            draft.replace(place)
    finally:
        for draft in filter(os.path.exists, places):
            draft.unlink()
    return tuple(map(str, places.values()))


def is_hub_id(name: PathLike) -> bool:
    """Whether this reads as "owner/model", and not as a path into a folder that is here."""
    if not isinstance(name, str) or name.endswith((".model", ".txt", ".json")):
        return False
    found = re.fullmatch(r"(\w[\w.-]*)/\w[\w.-]*", name)
    return found is not None and not os.path.exists(found[1])


def pretrained_file(source: PathLike, name: str, **hub_options: Any) -> Path | None:
    """A file of a folder or of a model on the hub, or None if it has no such file."""
    folder = Path(source).expanduser()
    if folder.is_dir():
        return folder / name if (folder / name).is_file() else None
    if not is_hub_id(source):
        raise PathError(f"{source} is not a folder, nor a hub id such as microsoft/speecht5_tts.")
    hub = require("huggingface_hub", extra="train", purpose=f"{source} is no folder; fetching it")
    try:
        return Path(hub.hf_hub_download(source, name, **hub_options))
    except hub.errors.EntryNotFoundError:
        return None
    except Exception as error:  # The hub's client raises errors of many unrelated classes.
        raise PathError(
            f"{source} is not a folder, and fetching it from the hub failed: {first_line(error)}"
        ) from error


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
