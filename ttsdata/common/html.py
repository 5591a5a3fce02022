"""Build HTML in which a string is text unless it is marked as markup."""

import html
from typing import Any

from ttsdata.errors import printable

_VOID = {"img", "meta", "link"}
# Invisible, and part of the spelling in Persian, Indic scripts and emoji.
_JOINERS = "\u200c\u200d"
_STYLE = """
body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem; font: 15px/1.45 system-ui, sans-serif }
pre { padding: 1rem; background: #8881; white-space: pre-wrap; overflow-wrap: anywhere }
img, table { width: 100%; border-collapse: collapse }
td, th { padding: .35rem .6rem; border-bottom: 1px solid #8884; text-align: start }
audio { height: 2rem; width: 15rem; vertical-align: middle }
"""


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


def document(title: str, *body: Markup) -> str:
    """Return a whole page. Should a text ever get past the escaping, it cannot run or fetch."""
    policy = "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'"
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Markup(_STYLE)),
    ]
    return f"<!doctype html>\n{tag('html', tag('head', *head), tag('body', *body), lang='en')}\n"


def _escaped(value: Any) -> str:
    """Control characters are spelled out, so that none hides or reorders what follows."""
    text = str(value)
    if not text.isprintable():
        text = "".join(c if c in _JOINERS else printable(c) for c in text)
    return html.escape(text)
