"""Build HTML in which a string is text unless it is marked as markup."""

import base64
import hashlib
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


def document(title: str, *body: Markup, style: str, script: str = "") -> str:
    """Return a whole page. Should a text ever get past the escaping, it cannot run or fetch."""
    policy = "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'"
    if script:
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        policy += f"; script-src 'sha256-{digest}'"
        body += (tag("script", Markup(script)),)
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Markup(style)),
    ]
    return f"<!doctype html>\n{tag('html', tag('head', *head), tag('body', *body), lang='en')}\n"


def _escaped(value: Any) -> str:
    """Control characters are spelled out, so that none hides or reorders what follows."""
    text = str(value)
    if not text.isprintable():
        text = "".join(c if c in _JOINERS else printable(c) for c in text)
    return html.escape(text)
