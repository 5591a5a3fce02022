"""Each language's letters and sentence marks, from Unicode's CLDR."""

import json
import re
import unicodedata
from functools import cache
from importlib import resources

from ttsdata.common.languages import parse_tag
from ttsdata.frontend.scripts import script_of


@cache
def alphabet(tag: str) -> str:
    """The letters in both cases, and the sentence marks. "" for a language that CLDR lacks."""
    language, script = parse_tag(tag).language, parse_tag(tag).written_script
    listed = _table().get(f"{language}-{script}") or _table().get(language, "")
    small = re.sub("(.)-(.)", _spanned, listed)
    capitals = [letter.upper() for letter in small if len(letter.upper()) == 1]
    return "".join(dict.fromkeys([*small, *capitals]))


@cache
def scripts_of(tag: str) -> frozenset[str]:
    """The scripts that a language is written in, as `script_of` names them."""
    language = parse_tag(tag).language
    tags = [name for name in _table() if name.partition("-")[0] == language]
    return frozenset(filter(None, map(script_of, "".join(map(alphabet, tags)))))


def sentence_mark(character: str) -> str | None:
    """The ASCII mark for what ends a sentence or a clause in any script, as "." for "।"."""
    name = unicodedata.name(character, "")
    if unicodedata.category(character) != "Po" or re.search("INVERTED|TURNED|INITIAL", name):
        return None
    for word, mark in (("QUESTION", "?"), ("EXCLAMATION", "!"), ("COMMA", ","), ("SEMICOLON", ";")):
        if word in name.split():
            return mark
    return "." if character in _table()["sentence ends"] + ".།" else None


@cache
def _table() -> dict[str, str]:
    return dict(json.loads(resources.files(__package__).joinpath("alphabets.json").read_bytes()))


def _spanned(ends: re.Match[str]) -> str:
    return "".join(map(chr, range(ord(ends[1]), ord(ends[2]) + 1)))
