"""Build HTML in which a string is text unless it is marked as markup."""

import html
from typing import Any

from ttsdata.errors import printable

_VOID = {"img", "meta", "link"}
# Invisible, and part of the spelling in Persian, Indic scripts and emoji.
_JOINERS = "\u200c\u200d"


class Markup(str):
    """HTML that is not escaped again."""


def tag(name: str, /, *children: Any, **attributes: Any) -> Markup:
    """`class_` becomes class, and `data_kind` data-kind."""
    pairs = (
        f' {key.rstrip("_").replace("_", "-")}="{_escaped(value)}"'
        for key, value in attributes.items()
    )
    content = "".join(c if isinstance(c, Markup) else _escaped(c) for c in children)
    return Markup(f"<{name}{''.join(pairs)}>" + ("" if name in _VOID else f"{content}</{name}>"))


def _escaped(value: Any) -> str:
    """Control characters are spelled out, so that none hides or reorders what follows."""
    text = str(value)
    if not text.isprintable():
        text = "".join(c if c in _JOINERS else printable(c) for c in text)
    return html.escape(text)
