"""Roman numerals, where the word before them shows that they are numerals."""

import re
import unicodedata
from itertools import pairwise

from ttsdata.text.draft import Draft
from ttsdata.text.english.neighbours import FUNCTION_WORDS
from ttsdata.text.english.number_words import EnglishNumbers
from ttsdata.text.scanner import Match, after, before, word_after, word_before
from ttsdata.text.tables import word_set

_HEADINGS = word_set("""
    act amendment annex appendix article book bowl canto category chapter class division episode
    figure grade level mark part phase plate psalm scene schedule section series stage
    table tier title type volume war""")
_NAMES = word_set("""
    albert alexander alfonso alfred amenhotep anne antiochus baldwin benedict boniface carlos
    catherine charles christian clement cleopatra constantine cyrus darius david edmund edward
    elizabeth emmanuel felipe ferdinand francis franz frederick friedrich george gregory gustav
    gustavus harald harold henri henry innocent isabella ivan james john joseph juan julius
    justinian leo leopold louis ludwig mary maximilian mehmed michael mohammed murad napoleon
    nicholas olaf otto paul pedro peter philip pius ptolemy rameses ramesses ramses richard robert
    rudolf sixtus stephen thomas thutmose urban victor wilhelm william xerxes
    abdullah artaxerxes casimir haakon nebuchadnezzar sargon selim seti sigismund suleiman""")
_RANKS = word_set("king queen pope emperor empress tsar czar kaiser sultan pharaoh prince duke")
# The pronoun "I" is followed by a verb, and so by none of these.
_AFTER_NUMERALS = word_set("""
    and as at by contains covers describes for from has in is of on or the to we with""")
_ALSO_INITIALS = word_set("L C CC CV XL XXX")
_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}

_NUMERAL = re.compile(
    r"(?<=[^\W\d]\s)([IVXLC]{1,9}|[ivx]{2,7}|[Ⅰ-Ⅻ])(?![\w&]|[-/.]\w)(\.(?=,| [a-z]))?"
)
_WELL_FORMED = re.compile("M{0,2}(?:CM|CD|D?C{0,3})(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})")
# Numerals that need no word before them: a heading, a year and an ordinal.
_ALONE = re.compile(
    r"^(?P<heading>[IVX][IVXL]{1,7})(?=\.?$|\. [A-Z])|\b(?P<year>M[CDM][MCDLXVI]{2,11})\b"
    r"|\b(?P<ordinal>[IVX]{2,7})(?:th\b|(?= [Cc]entury))",
    re.MULTILINE,
)
_TWO_NUMERALS = re.compile("[IVXLCDM]{2}")
# This starts with a set of characters, and so is much quicker to search for than _NUMERAL.
_MAY_BE_NUMERAL = re.compile(r"[IVXLCⅠ-Ⅻvxi](?!\w)(?<![^ivx][ivx])")
_WORLD_WAR = re.compile(r"\bWW(II?)\b")


def expand_roman_numerals(draft: Draft, say: EnglishNumbers) -> None:
    if "WW" in draft.text:
        draft.sub(_WORLD_WAR, lambda match: f"World War {match[1]}")
    if _TWO_NUMERALS.search(draft.text):
        draft.sub(_ALONE, lambda match: _alone(match, say))
    if _MAY_BE_NUMERAL.search(draft.text):
        draft.sub(_NUMERAL, lambda match: _numeral(match, say))


def _value(letters: str) -> str | None:
    """The numeral in digits, if it is well formed."""
    if not _WELL_FORMED.fullmatch(letters):
        return None
    values = [_VALUES[letter] for letter in letters]
    pairs = pairwise([*values, 0])
    return str(sum(-value if value < following else value for value, following in pairs))


def _alone(match: Match, say: EnglishNumbers) -> str | None:
    value = _value(match["heading"] or match["year"] or match["ordinal"])
    if not value or match["heading"] in ("XX", "XXX", "XL"):
        return None
    if match["ordinal"]:
        return say.ordinal(value)
    return say.year(value) if match["year"] else say.whole(value).capitalize()


def _numeral(match: Match, say: EnglishNumbers) -> str | None:
    """Say a numeral after a heading ("Act two"), a ruler ("Henry the eighth") or a title."""
    letters = unicodedata.normalize("NFKC", match[1])
    if letters in _ALSO_INITIALS and word_before(match).lower() not in ("chapter", "bowl"):
        return None
    value = _value(letters.upper())
    lead = word_before(match)
    earlier = word_before(match, 2)
    if not value or (len(letters) == 1 and not _is_numeral(match, lead, earlier)):
        return None
    if lead.lower() in _HEADINGS:
        return say.whole(value)
    if not lead[:1].isupper() or letters.islower() or int(value) > 39:
        return None
    has_first_name = earlier.lower() in _NAMES or re.fullmatch(r"[A-Z]\.", earlier)
    if lead.lower() in _NAMES or earlier.lower() in _RANKS or (len(letters) > 1 and has_first_name):
        return "the " + say.ordinal(value)
    is_sequel = lead.istitle() and lead.lower() not in FUNCTION_WORDS and letters != "XX"
    is_drip = letters == "IV" and re.search(r"(?:^|[.!?] )\w+\s$", before(match))
    return say.whole(value) if is_sequel and len(letters) > 1 and not is_drip else None


def _is_numeral(match: Match, lead: str, earlier: str) -> bool:
    """Tell a one-letter numeral from the pronoun "I" and from a middle initial."""
    following = after(match)
    if re.match("['’](?!s)", following) or not lead[:1].isupper():
        return False
    if earlier.lower() in _RANKS or (earlier.title(), lead.title()) == ("World", "War"):
        return True
    if lead.lower() in _NAMES and re.match(r"\. [A-Z]", following):
        return following[2:].split()[0].lower() in FUNCTION_WORDS
    next_word = word_after(match)
    if match[1] != "I" or not next_word or match[2]:
        return True
    opens_phrase = not earlier.isalpha() or earlier.lower() in ("of", "under", "by", "when")
    is_past = next_word in ("was", "had", "became", "died", "reigned", "ruled", "came", "succeeded")
    return next_word in _AFTER_NUMERALS or (opens_phrase and is_past)
