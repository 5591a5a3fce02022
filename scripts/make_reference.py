"""Write docs/reference.md from the docstrings of the public names. A test holds it up to date."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ttsdata

PAGE = Path(__file__).parent.parent / "docs/reference.md"
HEADINGS = {
    "corpus": "Corpora",
    "segment": "Corpora",
    "check": "Corpora",
    "store": "Stores",
    "loading": "Datasets and batches",
    "spec": "Datasets and batches",
    "extract": "Extractors",
    "transforms": "Transforms",
    "audio": "Audio",
    "text": "Text",
    "frontend": "Text",
    "tokenizers": "Text",
    "recipes": "Training and speaking",
    "errors": "Errors",
}
_SECTION = re.compile(r"^(Args|Attributes):\n((?:    .*\n?)+)", re.MULTILINE)


def page() -> str:
    sections = defaultdict(list)
    for name in ttsdata.__all__:
        sections[HEADINGS[getattr(ttsdata, name).__module__.split(".")[1]]].append(name)
    blocks = ["# Reference", "Every name here is imported from `ttsdata`."]
    for heading in dict.fromkeys(HEADINGS.values()):
        blocks.append(f"## {heading}")
        for name in sections[heading]:
            blocks += _entry(name, getattr(ttsdata, name))
    return "\n\n".join(blocks) + "\n"


def _entry(name: str, thing: Any) -> Iterator[str]:
    if not thing.__doc__ or thing.__doc__.startswith(f"{name}("):
        raise SystemExit(f"ttsdata.{name} has no docstring.")
    yield f"### {name}"
    owners = [base for base in getattr(thing, "__mro__", ()) if _is_private_base(base, thing)]
    if not (inspect.isclass(thing) and issubclass(thing, BaseException)):
        yield f"`{name}{_signature(thing)}`"
    yield from (_as_markdown(one.__doc__) for one in owners or [thing] if one.__doc__)
    members = {k: v for owner in owners[::-1] for k, v in vars(owner).items() if k[0] != "_"}
    lines = []
    for key, member in members.items():
        is_method = inspect.isroutine(getattr(thing, key)) and not hasattr(member, "func")
        if is_method or isinstance(member, property) or hasattr(member, "func"):
            call = _signature(getattr(thing, key)) if is_method else ""
            if not (docstring := _docstring_of(thing, key)) and _is_hook(thing, key):
                continue
            words = _as_markdown(docstring).replace("\n", "\n  ")
            lines.append(f"- `.{key}{call}` {words}".rstrip().replace("\n  \n", "\n\n"))
    yield from ["\n".join(lines)] if lines else []


def _docstring_of(thing: type, key: str) -> str:
    """A member's own, or that of the member of ours which it overrides."""
    ours = (base for base in thing.__mro__ if base.__module__.startswith("ttsdata."))
    return next(filter(None, (getattr(b, key).__doc__ for b in ours if key in vars(b))), "")


def _is_hook(thing: type, key: str) -> bool:
    """What PyTorch or Lightning calls, and documents."""
    return any(key in vars(b) for b in thing.__mro__ if not b.__module__.startswith("ttsdata."))


def _is_private_base(base: type, thing: type) -> bool:
    """A class is shown with those of its bases that have no entry of their own."""
    is_listed = base.__name__ in ttsdata.__all__
    return base is thing or (base.__module__.startswith("ttsdata.") and not is_listed)


def _signature(thing: Any) -> str:
    signature = inspect.signature(thing.__init__ if inspect.isclass(thing) else thing)
    shown = [
        one.replace(annotation=one.empty)
        for one in signature.parameters.values()
        if one.name != "self" and not one.name.startswith("_")
    ]
    return str(inspect.Signature(shown))


def _as_markdown(docstring: str) -> str:
    def as_list(section: re.Match[str]) -> str:
        items = re.sub(r"\n {8}", " ", section[2])
        return f"{section[1]}:\n\n" + re.sub(r"(?m)^    ([^:]+):", r"- `\1`:", items)

    return _SECTION.sub(as_list, inspect.cleandoc(docstring))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
