"""The flag --extract, which names extractors or a file of them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from ttsdata.cli.objects import build_extractor
from ttsdata.errors import UsageError

if TYPE_CHECKING:
    from jsonargparse import ArgumentParser


def add_extract_options(parser: "ArgumentParser") -> None:
    parser.add_argument_group("extras").add_argument(
        "--extract",
        action="append",
        metavar="EXTRAS",
        help="such as pitch,energy,durations,codes=codec or mine=my_module.function; or for "
        "options, a YAML file or JSON with class_path and init_args by name; may be repeated",
    )


def extractors_from(args: Any) -> dict[str, Any] | None:
    """None if --extract was not given."""
    if args.extract is None:
        return None
    extractors: dict[str, Any] = {}
    for name, written in (pair for given in args.extract for pair in _named_in(given)):
        if name in extractors:
            raise UsageError(f"--extract has two extras called {name!r}. Write NAME= before one.")
        extractors[name] = build_extractor(written, f"--extract {name}")
    return extractors


def _named_in(given: str) -> list[tuple[str, Any]]:
    is_file = given.lower().endswith((".yaml", ".yml", ".json"))
    if not (is_file or given.lstrip().startswith("{")):
        parts = [part.strip().rpartition("=") for part in given.split(",")]
        return [
            (name.strip() or one.rpartition(".")[2].lower(), one.strip()) for name, _, one in parts
        ]
    try:
        written = yaml.safe_load(Path(given).expanduser().read_bytes() if is_file else given)
    except (OSError, yaml.YAMLError) as error:
        raise UsageError(f"--extract cannot read {given!r:.80}: {error}") from None
    if not isinstance(written, dict) or "class_path" in written:
        raise UsageError(
            f"--extract {given:.80} must map names to extractors, as in "
            f"{{codes: {{class_path: Codec, init_args: {{codebooks: 4}}}}}}."
        )
    return [(str(name), one) for name, one in written.items()]
