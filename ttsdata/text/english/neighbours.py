"""What the words next to a number are, as far as their shape and a few lists tell."""

import re

from ttsdata.text.scanner import Match, after, before
from ttsdata.text.tables import word_set

FUNCTION_WORDS = word_set("""
    a about after an and apiece are as at before but by each for from had has he her his i if in
    into is it its more of off on or our out over per she so than that the their then there these
    they this to until was we were what when which while who will with would you""")

_PLURALS = word_set("people men women children police cattle sheep staff")
_NOT_PLURAL = word_set("""
    across afterwards always as does has his is its marks onwards perhaps plus remains seems shows
    this thus towards unless us versus was whereas""")
_NOT_NOUNS = word_set("""
    above across ago along apart around away behind below between can could deep down due east far
    high left long may must north old short should south tall thick through under up west wide""")
_ARTICLE = re.compile(
    r"\b(?:(an?)|the|his|her|its|our|their|my) (?:\w+-\w+,? |[\d.]+\S{0,3} ?[x×] ?)?$"
)


def is_plural(word: str) -> bool:
    """Whether a word in lower case looks like a plural noun."""
    return word in _PLURALS or (
        bool(re.fullmatch("[a-z]+[^su]s", word)) and word not in _NOT_PLURAL
    )


def is_attribute(match: Match, *, after_the: bool = False) -> bool:
    """Whether an amount describes the next word, as in "a £5 note", and so is singular.

    "The 10 km race" does too, but "the £5 left him" does not, so that reading is on request.
    """
    following = re.match(r"\.? ([A-Za-z]+)", after(match))
    if not following or following[1].lower() in FUNCTION_WORDS:
        return False
    article = _ARTICLE.search(before(match).lower())
    if not article:
        return False
    is_noun = following[1] not in _NOT_NOUNS and not following[1].endswith(("ed", "ing", "ly"))
    return bool(article[1]) or (after_the and is_noun)
