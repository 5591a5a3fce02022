"""The configs of `ttsdata fit` that come with the package, by name."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ttsdata.errors import PathError

_PACKAGE = Path(__file__).parent.parent
_FLAGS = ("-c", "--config")


def packaged_configs() -> dict[str, Path]:
    """A wheel has the repository's folder `configs` inside the package, and a clone beside it."""
    folder = next(
        path for root in (_PACKAGE, _PACKAGE.parent) if (path := root / "configs").is_dir()
    )
    return {path.stem.removeprefix("speecht5_"): path for path in sorted(folder.glob("*.yaml"))}


def with_config_paths(argv: list[str]) -> Iterator[str]:
    """The arguments, with the path of each config that is given by name."""
    for previous, argument in zip(["", *argv], argv, strict=False):
        flag, equals, value = argument.partition("=")
        if previous in _FLAGS:
            yield _path_of(argument)
        else:
            yield f"{flag}={_path_of(value)}" if equals and flag in _FLAGS else argument


def _path_of(given: str) -> str:
    """A file of the user's goes before a packaged config of the same name."""
    if os.path.isfile(given) or not re.fullmatch(r"\w[\w.-]*", given):
        return given
    configs = packaged_configs()
    if given not in configs:
        raise PathError(
            f"--config {given}: there is no such file. "
            f"The configs that come with ttsdata are {', '.join(configs)}."
        )
    return str(configs[given])
