"""Write docs/reference.md from the docstrings of the public names. A test holds it up to date."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ttsdata
from ttsdata import errors
from ttsdata.audio.decode import stream
from ttsdata.check import CheckReport, Finding
from ttsdata.corpus import read_in_parts
from ttsdata.export import Export

PAGE = Path(__file__).parent.parent / "docs/reference.md"
HEADINGS = {
    "corpus": "Corpora",
    "segment": "Corpora",
    "check": "Corpora",
    "export": "Corpora",
    "curate": "Corpora",
    "review": "Corpora",
    "store": "Stores",
    "dataset": "Datasets and batches",
    "sampling": "Datasets and batches",
    "batch": "Datasets and batches",
    "targets": "Targets",
    "extract": "Extractors",
    "transforms": "Transforms",
    "audio": "Audio",
    "text": "Text",
    "frontend": "Text",
    "tokenizers": "Text",
    "training": "Training and speaking",
    "models": "Training and speaking",
    "errors": "Errors",
}
ELSEWHERE_IN_THE_PAGE = {
    "TTSDataModule": "dataset",
    "ASRDataModule": "dataset",
    "Target": "targets",
}
# What the manual names, and `ttsdata` itself does not export.
ELSEWHERE = {
    CheckReport: "ttsdata.check",
    Finding: "ttsdata.check",
    Export: "ttsdata.export",
    read_in_parts: "ttsdata.corpus",
    stream: "ttsdata.audio.decode",
}
# What users get or subclass, and never call.
WITHOUT_SIGNATURE = {CheckReport, Export, ttsdata.Corpus, ttsdata.Tokenizer}
_INTRODUCTION = """\
This page is generated from the docstrings. Import each name from `ttsdata`, unless its entry gives
another module. The subclasses of `TTSDataError` are in `ttsdata.errors`."""
_SECTION = re.compile(r"^(Args|Attributes):\n((?:    .*\n?)+)", re.MULTILINE)


def page() -> str:
    things = {name: getattr(ttsdata, name) for name in ttsdata.__all__}
    things |= {thing.__name__: thing for thing in ELSEWHERE}
    things |= dict(inspect.getmembers(errors, _is_error))
    sections = defaultdict(list)
    for name in sorted(things, key=lambda name: "ASR" in name):  # these refer to their TTS twins
        room = ELSEWHERE_IN_THE_PAGE.get(name) or things[name].__module__.split(".")[1]
        sections[HEADINGS[room]].append(name)
    headings = dict.fromkeys(HEADINGS.values())
    index = [f"- **{one}:** {', '.join(map(_link, sections[one]))}" for one in headings]
    blocks, shown_under = ["# API reference", _INTRODUCTION, "\n".join(index)], {}
    for heading in headings:
        blocks.append(f"## {heading}")
        for name in sections[heading]:
            blocks += _entry(name, things[name], shown_under)
    return "\n\n".join(blocks) + "\n"


def _entry(name: str, thing: Any, shown_under: dict[type, str]) -> Iterator[str]:
    """`shown_under` has the entry that describes each private base, so that only one does."""
    if not thing.__doc__ or thing.__doc__.startswith(f"{name}("):
        raise SystemExit(f"ttsdata.{name} has no docstring.")
    yield f"### {name}"
    if _is_error(thing):
        bases = ", ".join(base.__name__ for base in thing.__bases__)
        yield from (f"`class {name}({bases})`", _as_markdown(thing.__doc__))
        return
    call = "" if thing in WITHOUT_SIGNATURE else _signature(thing)
    module = f"{ELSEWHERE[thing]}." if thing in ELSEWHERE else ""
    yield f"`{module}{name}{call}`"
    bases = [base for base in getattr(thing, "__mro__", ()) if _is_private_base(base)]
    twins = {shown_under[base] for base in bases if base in shown_under and "ASR" in name}
    bases = [] if twins else bases
    shown_under |= dict.fromkeys(bases, name)
    yield _as_markdown(_joined_docstring(thing, bases))
    for twin in sorted(twins):
        yield f"It shares its other arguments and members with {_link(twin)}."
    if inspect.isclass(thing) and (lines := list(_members(thing, [thing, *bases]))):
        yield from ("Members:", "\n".join(lines))


def _joined_docstring(thing: Any, bases: list[type]) -> str:
    """Its own and its private bases', with one list of arguments and one of attributes."""
    # A private base's first line is for maintainers.
    texts = [inspect.cleandoc(thing.__doc__)]
    texts += [inspect.cleandoc(base.__doc__ or "").partition("\n\n")[2] for base in bases]
    lists = {"Args": "", "Attributes": ""}
    for text in reversed(texts):
        for title, items in _SECTION.findall(text):
            lists[title] += items.rstrip() + "\n"
    blocks = [_SECTION.sub("", text) for text in texts]
    blocks += [f"{title}:\n{items}" for title, items in lists.items() if items]
    return "\n\n".join(filter(None, map(str.strip, blocks)))


def _link(name: str) -> str:
    return f"[{name}](#{name.lower()})"


def _members(thing: type, owners: list[type]) -> Iterator[str]:
    members = {k: v for owner in owners[::-1] for k, v in vars(owner).items() if k[0] != "_"}
    for key, member in members.items():
        is_method = inspect.isroutine(getattr(thing, key)) and not hasattr(member, "func")
        if not (is_method or isinstance(member, property) or hasattr(member, "func")):
            continue
        docstring = _docstring_of(thing, key)
        if docstring.startswith("Internal:"):  # for other parts of the package, and not promised
            continue
        if docstring:
            call = _signature(getattr(thing, key)) if is_method else ""
            words = _as_markdown(docstring).replace("\n", "\n  ")
            owner = thing.__name__ if isinstance(member, classmethod | staticmethod) else ""
            yield f"- `{owner}.{key}{call}` {words}".rstrip().replace("\n  \n", "\n\n")
        elif not _is_hook(thing, key):
            raise SystemExit(f"ttsdata.{thing.__name__}.{key} has no docstring.")


def _is_error(thing: Any) -> bool:
    return inspect.isclass(thing) and issubclass(thing, BaseException)


def _docstring_of(thing: type, key: str) -> str:
    """A member's own, or that of the member of ours which it overrides."""
    ours = (base for base in thing.__mro__ if base.__module__.startswith("ttsdata."))
    return next(filter(None, (getattr(b, key).__doc__ for b in ours if key in vars(b))), "")


def _is_hook(thing: type, key: str) -> bool:
    """What PyTorch or Lightning calls, and documents."""
    return any(key in vars(b) for b in thing.__mro__ if not b.__module__.startswith("ttsdata."))


def _is_private_base(base: type) -> bool:
    """A class is shown with those of its bases that have no entry of their own."""
    is_listed = base.__name__ in ttsdata.__all__ or base in ELSEWHERE
    return base.__module__.startswith("ttsdata.") and not is_listed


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

    text = _SECTION.sub(as_list, inspect.cleandoc(docstring))
    return re.sub(r'"(<\w+>)"', r"`\1`", text)  # or "<mask>" would be taken for HTML


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
