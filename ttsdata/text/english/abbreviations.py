"""Titles and other abbreviations, and Roman numerals where the words around them show one."""

import re
import unicodedata
from itertools import pairwise

from ttsdata.text.draft import Draft
from ttsdata.text.english.dates import MONTHS
from ttsdata.text.english.number_words import FUNCTION_WORDS, EnglishNumbers
from ttsdata.text.scanner import Match, after, before, word_after, word_before
from ttsdata.text.tables import any_of, word_set, word_table

_LABELS = word_table("""
    no=number; nos=numbers; pp=pages; pg=page; vol=volume; vols=volumes; ch chap=chapter;
    fig=figure; figs=figures; sec sect=section; art=article; para par=paragraph; eq=equation;
    ext=extension; apt=apartment; rm=room; ste=suite; rte=route; hwy=highway; tel=telephone;
    op=opus; ver=version; ep=episode; pt=part; approx=approximately""")
# In lower case these are words that can end a sentence.
_WORDS_TOO = word_set("art chap fig figs par sect sec op pt")
_LABELS_WITHOUT_STOP = word_set("Apt Ch Fig Hwy Rte Ste Vol approx ext pp vol")
_BEFORE_NO = word_set("said say says answered replied or oh but voted")
_LABEL = re.compile(
    r"(?<![\w.'’])([A-Za-z]{1,6})(\.?)(\s?|-(?=\d\d?\b(?!-)))(?=(?:[A-Z]{1,3}-?)?\d)"
)
_MONTH_FIRST = re.compile(r"(?<![\w/-])([A-Za-z]{3,9})([-/])([0-3]?\d)\2(\d{4})(?!\2?\d)")
_DIGIT = re.compile(r"\d")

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


def expand_labels(draft: Draft) -> None:
    """Expand what is an abbreviation only before a number: "No. 5", "p. 12", "Jan. 3"."""
    if _DIGIT.search(draft.text):
        if "-" in draft.text or "/" in draft.text:
            draft.sub(_MONTH_FIRST, _month_first)
        draft.sub(_LABEL, _label)


def _month_first(match: Match) -> str | None:
    """Rewrite a spreadsheet's "Jan-15-2020" as "January 15, 2020", for the rules for dates."""
    month = MONTHS.get(match[1])
    return month and f"{month} {match[3]}, {match[4]}"


def _label(match: Match) -> str | None:
    word, stop, space = match.groups()
    lead = word_before(match)
    following = after(match)
    spoken = _LABELS.get(word.lower())
    if len(word) < len(MONTHS.get(word, "")):
        is_dated = following[0].isdigit() and (stop or space) and (word != "mar" or stop)
        # "3-Jan-15" is left whole for the rule that reads it.
        spoken = MONTHS[word] if is_dated and not re.search(r"\d-$", before(match)) else None
        space = " "
    elif space == "-":
        return None
    elif not stop:
        # "No 10" is a number, and "No 10 year old" opens a sentence.
        is_label = word in _LABELS_WITHOUT_STOP or (word == "No" and lead[-1:].isalpha())
        spoken = spoken if is_label and space else None
    elif word == "p" and not lead.isdigit():
        spoken = "page"
    elif word in ("c", "ca") and re.match(r"\d{4}", following):
        spoken = "circa"
    elif word in _WORDS_TOO and lead not in ("see", "See", "in") and before(match)[-1:] != "(":
        spoken = None
    is_refusal = lead.lower().rstrip(",") in _BEFORE_NO
    is_refusal |= bool(re.match(r"\d+ of (?:us|them)", following))
    if not spoken or (word == "no" and is_refusal):
        return None
    return (spoken.capitalize() if word[0].isupper() else spoken) + (space or " ")


# These come before a name.
_TITLES = word_table("""
    Mr MR=Mister; Mrs MRS=Missus; Ms=Miz; Mme=Madame; Mlle=Mademoiselle;
    Dr DR=Doctor; Drs=Doctors; Prof=Professor; Rev Revd=Reverend; Fr=Father; Msgr=Monsignor;
    Hon=Honorable; Pres=President; Gov=Governor; Sen=Senator; Rep=Representative; Atty=Attorney;
    Gen=General; Col=Colonel; Maj=Major; Capt=Captain; Lt Lieut=Lieutenant; Sgt=Sergeant;
    Cpl=Corporal; Pvt=Private; Adm=Admiral; Cmdr Cdr=Commander; Brig=Brigadier; Det=Detective;
    Insp=Inspector; Supt=Superintendent; Asst=Assistant; Rt=Right; St=Saint; Mt=Mount; Ft=Fort;
    Vol=Volume; Ch Chap=Chapter""")
# These come after one, and so can end a sentence.
_SUFFIXES = word_table("""
    Jr Jnr=Junior; Sr Snr=Senior; Esq=Esquire; Co=Company; Corp=Corporation; Inc=Incorporated;
    Ltd=Limited; Bros=Brothers; Dept=Department; Univ=University; Assn=Association;
    Govt=Government; St=Street; Ave=Avenue; Rd=Road; Blvd=Boulevard; Ln=Lane; Dr=Drive; Sq=Square;
    Hwy=Highway; Feb=February; Aug=August; Sept=September; Oct=October; Nov=November;
    Dec=December; Tue Tues=Tuesday; Thu Thur Thurs=Thursday; Fri=Friday; Mon=Monday;
    Wed=Wednesday; Sat=Saturday; Sun=Sunday; Jan=January; Apr=April;
    etc=et cetera; dept=department; govt=government; misc=miscellaneous; lb=pound; lbs=pounds;
    oz=ounces; tsp=teaspoon; tbsp=tablespoon""")
# These lead on to something.
_LINKS = word_table("""
    e.g=for example; E.g=For example; i.e=that is; I.e=That is; viz=namely; cf=compare;
    v vs=versus; approx=approximately; Approx=Approximately; incl=including; esp=especially""")
_STOP_OPTIONAL = word_set("Mr Mrs Ms Dr St Mt Prof Sgt Capt Lt Jr Ltd Blvd Ave Rd etc vs e.g i.e")
# These are also words or names, which can end a sentence.
_WORDS_OR_DATES = word_set("Sat Sun Wed Jan")
_DATE_FOLLOWS = re.compile(rf",|,? (?:(?:{any_of(MONTHS)})\b|the [a-z-]+ of )")
_AFTER_STREETS = word_set("North South East West Station")
_SAINTS = word_set("""
    Albans Andrew Andrews Anne Anthony Augustine Bartholomew Bernard Catherine Clair Croix David
    Denis Edmunds Francis George Germain Giles Helena Helens Ives James John Johns Joseph Jude
    Kitts Laurent Lawrence Louis Lucia Luke Margaret Mark Martin Mary Matthew Michael Moritz
    Nicholas Pancras Patrick Paul Peter Petersburg Stephen Thomas Valentine Vincent""")
_ABBREVIATION = re.compile(rf"(?<![\w.])({any_of(_TITLES | _SUFFIXES | _LINKS)})(?![\w'’-])(\.?)")
_WITH_STOP = tuple(_TITLES | _SUFFIXES | _LINKS)
_WITHOUT_STOP = re.compile(any_of(_STOP_OPTIONAL))
_STOP = re.compile(r"\.")
_OPENERS = FUNCTION_WORDS | word_set(
    "however later my no now see visit yes yesterday today meet ask"
)


def expand_abbreviations(draft: Draft) -> None:
    # Most texts have none, and these two looks are much quicker than a search for _ABBREVIATION.
    text = draft.text
    stops = (stop.start() for stop in _STOP.finditer(text))
    if _WITHOUT_STOP.search(text) or any(text.endswith(_WITH_STOP, 0, stop) for stop in stops):
        draft.sub(_ABBREVIATION, _abbreviation)


def _abbreviation(match: Match) -> str | None:
    """Write out a title, a suffix or a link. Its full stop stays only to end a sentence."""
    word, stop = match.groups()
    following = after(match)
    if not stop and word not in _STOP_OPTIONAL:
        return None
    space = " " if following[:1].isalpha() else ""
    if word == "v" and not (word_before(match).istitle() and word_after(match)[:1].isupper()):
        return None
    if word in _WORDS_OR_DATES and not _DATE_FOLLOWS.match(following):
        return None
    if word in _LINKS:
        return _LINKS[word] + space
    name = word_after(match) or (following if space else "")
    opens_sentence = name[:1].isupper() and name.lower() in _OPENERS and following[2:3] != "."
    if word in _TITLES and _is_title(match, name, opens_sentence=opens_sentence):
        return _TITLES[word] + space
    if word not in _SUFFIXES or (space and following[0].islower()):
        return None
    ends = opens_sentence or (word.islower() and name[:1].isupper())
    ends |= word == "St" and name.istitle() and name not in _AFTER_STREETS
    ends |= re.match(r"[\"'”’)\]]*[ \t]*(?:$|[\r\n])", following) is not None
    return _SUFFIXES[word] + (stop if ends else space)


def _is_title(match: Match, name: str, *, opens_sentence: bool) -> bool:
    if match[1] not in _SUFFIXES:
        return name[:1].isupper() or (match[1] in ("Mr", "Mrs") and name != "")
    # "St." and "Dr." are a street after its name, and a title before a person's.
    lead = word_before(match)
    is_ordinal = re.search(r"(?:first|second|third|[rfxnhe]th)$", lead) is not None
    is_name = lead.istitle() and lead.isalpha() and lead.lower() not in _OPENERS
    follows_name = is_ordinal or is_name
    if name[:1].isupper() and not opens_sentence:
        if follows_name and name in _AFTER_STREETS:
            return False
        # A capital that does not open its sentence marks a name: "down Baker St. Holmes waited".
        is_inside = word_before(match, 2).rstrip(",").isalpha()
        is_street = follows_name and is_inside and name not in _SAINTS
        return match[1] == "Dr" or not is_street
    return match[1] == "Dr" and not follows_name


_ADDRESS = re.compile(
    r"(?<![\w.@+-])(?:[\w.+-]{1,64}@)?(?:[A-Za-z0-9-]{1,63}\.){1,5}"
    r"(?:com|org|net|edu|gov|io|info|uk)(?![\w-])"
)
_DOMAIN = re.compile(r"\.(?:com|org|net|edu|gov|io|info|uk)\b")


def expand_addresses(draft: Draft) -> None:
    """Say the dots of "www.example.com" and "jo.lee@example.org"."""
    if _DOMAIN.search(draft.text):
        draft.sub(_ADDRESS, lambda m: re.sub(r"^www\b", "w w w", m[0]).replace(".", " dot "))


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
