"""What `mkdocs build` needs beside mkdocs.yml: where the pages lie, and how docstrings are read."""

import re
from pathlib import Path
from typing import Any

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import ttsdata

# The pages, and what they may link to.
_FILES = ["*.md", "docs/**/*.*", "configs/*", "LICENSE", "ttsdata/*/*.LICENSE", "ttsdata/*/*.md"]
_LIST = re.compile(r"^(Args|Attributes):\n((?:    .*\n?)+)", re.MULTILINE)
_NAMES = re.compile(r"^    \w+(?:, \w+)+:", re.MULTILINE)
_CODE_OR_TAG = re.compile(r"(`[^`]*`)|<(?=[\w/|])")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Lay the site out as the repository is, so that one link works on a git host and here."""
    root = Path(config.config_file_path).parent
    theme = [file for file in files if file.src_dir != config.docs_dir]
    paths = [path for pattern in _FILES for path in root.glob(pattern)]
    ours = [
        File(str(path.relative_to(root)), str(root), config.site_dir, config.use_directory_urls)
        for path in sorted(paths)
    ]
    return Files([*theme, *ours])


class ForUsers(griffe.Extension):
    """Show each docstring as a user of the public names needs it."""

    def on_class(self, *, cls: griffe.Class, loader: griffe.GriffeLoader, **_: Any) -> None:
        package = loader.modules_collection["ttsdata"]
        public = {package[name].canonical_path for name in ttsdata.__all__}
        hidden_bases = [base for base in cls.mro() if base.path not in public]
        if cls.path in public and hidden_bases:
            cls.docstring.value = _joined(cls, hidden_bases)
        for name, member in cls.members.items():
            if not member.is_alias and not member.docstring:
                member.docstring = _inherited_docstring(cls, name)

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if not obj.docstring:
            return
        text = obj.docstring.value
        if text.startswith("Internal:"):
            obj.docstring = None  # what has none is not shown
            return
        # Or "<mask>" would be taken for HTML, and in "errors, warnings:" the second for a type.
        text = _CODE_OR_TAG.sub(lambda found: found[1] or "&lt;", text)
        obj.docstring.value = _NAMES.sub(lambda found: found[0].replace(", ", ",\xa0"), text)


def _joined(cls: griffe.Class, bases: list[griffe.Class]) -> str:
    """Return the class's docstring and its bases', with one list of each kind."""
    texts = [cls.docstring.value]
    # A base's first line is for maintainers.
    texts += [base.docstring.value.partition("\n\n")[2] for base in bases if base.docstring]
    lists = {"Args": "", "Attributes": ""}
    for text in reversed(texts):
        for title, items in _LIST.findall(text):
            lists[title] += items.rstrip() + "\n"
    blocks = [_LIST.sub("", text).strip() for text in texts]
    blocks += [f"{title}:\n{items}" for title, items in lists.items() if items]
    return "\n\n".join(filter(None, blocks))


def _inherited_docstring(cls: griffe.Class, name: str) -> griffe.Docstring | None:
    """Return the docstring of the member that this one overrides."""
    overridden = [base.members[name] for base in cls.mro() if name in base.members]
    return next((member.docstring for member in overridden if member.docstring), None)
