"""German: ordinals take their ending from the article, and "ein" from its noun."""

import re

from ttsdata.common.languages import Tag
from ttsdata.text.characters import digits_of
from ttsdata.text.draft import guess, join
from ttsdata.text.scanner import DIGITS, Match, after, before, rule, word_after, word_before
from ttsdata.text.tables import word_set
from ttsdata.text.world.calendar import DAY, MONTH
from ttsdata.text.world.lexicon import FEMININE, MASCULINE, NO_GENDER, Gender
from ttsdata.text.world.locale import Case, Fraction, Locale
from ttsdata.text.world.numerals import ORDINAL
from ttsdata.text.world.usage import Usage

_BEFORE_EN = word_set("""
    am im vom zum beim zur dem den des einem einen eines einer seinem ihrem seinen ihren meinem
    meinen seiner ihrer meiner seines ihres jedem jeden diesem unserem unseren""")
_BEFORE_E = word_set("der die das eine seine ihre meine unsere jede jeder jedes ins ans aufs")
_POSSESSIVES = word_set("ein sein ihr mein dein unser")
_DATIVE = word_set("ab aus bei mit nach seit von zu")
_ACCUSATIVE = word_set("durch für gegen ohne um")
_EITHER_CASE = word_set("an auf in über unter vor zwischen")
_PREPOSITIONS = _DATIVE | _EITHER_CASE | word_set("bis während")
_OPENERS = word_set("Aber Damit Dann Das Der Die Dies Doch Er Es Ich Im In Sie Und Wir")
_NOT_LABELS = word_set("auch dann dazu etwa für mindestens noch nur und")
_NOT_LABELS |= _PREPOSITIONS | _ACCUSATIVE
_FEMININE = re.compile(
    r".*(?:e|ung|heit|keit|schaft|ion|tät|zeit|zahl|frau|person|nacht|stadt|hand|tür|mark|lira)"
)
_NOT_FEMININE = re.compile(
    r".*(?:käse|auge|(?<![pw])(?<!leg)ende|name|junge|"
    r"(?<!se)(?<!ur)kunde|gebäude|promille|stadion|byte|joule|ampere)"
)
_MASCULINE_ENDS = tuple(word_set("tag sieg platz titel film versuch stock teil weltkrieg"))
_NEUTER_ENDS = tuple(
    word_set("""jahr mal kind spiel tor buch gramm hundert quartal pfund prozent grad byte volt watt
        hertz""")
)


def _ending(match: Match) -> str | None:
    """The style of ordinal that the article calls for, or None without one."""
    lead = word_before(match).lower()
    earlier = word_before(match, 2).lower()
    if lead in _BEFORE_EN or (lead == "der" and earlier in _PREPOSITIONS):
        return "ordinal-n"
    if lead in _POSSESSIVES and word_after(match).lower().endswith(_MASCULINE_ENDS):
        return "ordinal-r"
    if lead in _POSSESSIVES and word_after(match).lower().endswith(_NEUTER_ENDS):
        return "ordinal-s"
    return "ordinal" if lead in _BEFORE_E else None


@rule(DIGITS, rf"(?<![\d./]){DAY}\.{MONTH}\.(?! ?\d)")
def _day_and_month(match: Match, say: "German") -> str:
    return say.date(match, int(match["day"]), int(match["month"]), "") + say.final_stop(match)


@rule(
    DIGITS,
    r"(?<![\d.,])(\d{1,9})\.(?P<dash> ?[-–] ?(?=\d\d?\.))?(?(dash)|(?= \w|,|$))(?! \d\d?\. \d{4})",
)
def _ordinal(match: Match, say: "German") -> str | None:
    """Say "3." as an ordinal, unless its full stop ends the sentence."""
    # The first day of "vom 3. bis 5. Mai" has its month later.
    month = re.match(r"(?:(?: bis(?: zum)? | und |)\d\d?\.)? ?(\w+)", after(match))
    if match["dash"] or (month and month[1].title() in say.cldr.months):
        return say.day(match, int(match[1])) + (" bis" if match["dash"] else "")
    noun = word_after(match)
    is_first = not before(match).strip()
    if not after(match):
        return guess(say.whole(match[1])) + "." if is_first else None
    style = _ending(match)
    if style and noun not in _OPENERS:
        return say.whole(match[1], style)
    if len(match[1]) >= 4 or noun in _OPENERS:
        return None
    # With no article, only the noun tells an ordinal from the end of a sentence.
    endings = {"ordinal-r": _MASCULINE_ENDS, "ordinal-s": _NEUTER_ENDS}
    style = next((style for style, ends in endings.items() if noun.lower().endswith(ends)), None)
    if style or is_first or not noun.istitle():
        is_feminine = say.gender_of(noun).name == "feminine"
        return guess(say.whole(match[1], style or ("ordinal" if is_feminine else "ordinal-r")))
    return guess(say.whole(match[1])) + "."


@rule(DIGITS, rf"{ORDINAL}-?s?te([mnrs]?)\b")
def _ordinal_with_ending(match: Match, say: Locale) -> str:
    return say.whole(digits_of(match[1]), "ordinal") + match[2]


@rule(DIGITS, r"(1[1-9]\d0|20\d0|[2-9]0)(ern?)\b")
def _decade(match: Match, say: Locale) -> str:
    return say.whole(match[1], "numbering-year") + match[2]


@rule(DIGITS, r"(?<![\d.,])([1-9]\d{0,3})-?((?:mal|fach|[a-zäöü]{2,12}ig)(?:e[mnrs]?)?)\b")
def _compound(match: Match, say: Locale) -> str:
    """Say "3-mal", "5-fach" and "10-jährige" each as one word."""
    return say.whole(match[1], "cardinal-masculine") + match[2]


@rule(DIGITS, r"(?<![\w.,])([1-9]\d{0,2})(?:x(?= [a-zäöü]|[.,]|$)| ?%-?(ig(?:e[mnrs]?)?)\b)")
def _times_or_percent(match: Match, say: Locale) -> str:
    """Say "3x" as "dreimal", and "20%ige" as "zwanzigprozentige"."""
    return say.whole(match[1], "cardinal-masculine") + (f"prozent{match[2]}" if match[2] else "mal")


class German(Locale):
    rules = (_day_and_month, _ordinal, _ordinal_with_ending, _decade, _compound, _times_or_percent)
    usage = Usage(
        names="USD=Dollar; EUR=Euro; GBP=Pfund; JPY=Yen; CHF=Franken; RUB=Rubel; KRW=Won; TRY=Lira;"
        "INR=Rupie/Rupien; ct=Cent; Stk=Stück",
        symbols="Std=h; Min=min; Sek=s; qm=m^2; qkm=km^2; ccm=cm^3; EL=tbsp; TL=tsp; ct Ct=ct;"
        "Stk=Stk",
        other_words="Pfund",
        cents="EUR USD=Cent; GBP=Penny/Pence; CHF=Rappen",
        cents_link="und",
        scales="Mio Million Millionen million millionen=Million/Millionen; Tsd Tausend=Tausend;"
        "Mrd Milliarde Milliarden milliarde milliarden=Milliarde/Milliarden;"
        "Billion Billionen billion billionen=Billion/Billionen",
        signs="&=und; +=plus; -=bis; ^=hoch; §=Paragraf; × x=mal; :=zu; /=pro; Nr.=Nummer;"
        "ca.=circa; ±=plus minus; ÷=geteilt durch; ==gleich",
        before_dates="am vom zum",
        before_times="um",
        after_times="Uhr h",
        near_scores="gewann gewannen gewonnen siegte siegten verlor verloren endstand sieg maßstab",
        before_phones="tel telefon rufnummer fax handy notruf postleitzahl plz pin;"
        " nummer nr ist lautet unter",
        before_years="anno jahr jahre jahres seit",
        eras="v.Chr=vor Christus; n.Chr=nach Christus",
        years_in_hundreds=True,
    )
    date_link = " "

    def __init__(self, tag: Tag) -> None:
        super().__init__(tag)
        if tag.region in ("CH", "LI"):
            self.lexicon.symbols["Fr"] = "CHF"

    def case_at(self, match: Match) -> Case:
        if match[0][0] != "1" or match[0][1:2].isdigit():
            return Case()
        lead = word_before(match).lower()
        if lead in _ACCUSATIVE:
            return Case("accusative")
        return Case("dative" if lead in _DATIVE | _EITHER_CASE else "")

    def gender_of(self, noun: str) -> Gender:
        noun = noun.lower().partition(" ")[0]
        if _FEMININE.fullmatch(noun) and not _NOT_FEMININE.fullmatch(noun):
            return FEMININE
        return Gender("neuter") if noun.endswith(_NEUTER_ENDS) else MASCULINE

    def cardinal(self, digits: str, gender: Gender) -> str:
        if digits == "1" and gender != NO_GENDER and self.case.name == "dative":
            return "einer" if gender.name == "feminine" else "einem"
        if digits == "1" and gender == MASCULINE and self.case.name == "accusative":
            return "einen"
        return super().cardinal(digits, MASCULINE if gender.name == "neuter" else gender)

    def is_counting(self, match: Match) -> bool:
        # A noun has a capital, and a number before one counts it.
        return word_after(match).istitle()

    def in_sentence(self, match: Match) -> str:
        noun = word_after(match)
        lead = word_before(match)
        if re.fullmatch(r"1[1-9]\d\d", match[0]):
            is_plain = not noun.istitle() and int(match[0]) % 50
            return self.year(match[0]) if is_plain else super().in_sentence(match)
        # After a noun, as in "Kapitel 1 Einleitung", a number is a label.
        is_label = lead.isalpha() and lead.istitle() and lead.lower() not in _NOT_LABELS
        is_label |= before(match).endswith(":")
        if match[0] != "1" or not noun.istitle() or is_label:
            return guess(self.number(match[0]), when=match[0] == "1" and noun and not is_label)
        if noun == "Uhr":
            return "ein"
        # "Ein" or "einen" depends on the verb.
        gender = self.gender_of(noun)
        return guess(self.number("1", gender), when=gender == MASCULINE or lead in _EITHER_CASE)

    def fraction(self, fraction: Fraction, gender: Gender = NO_GENDER) -> str:
        whole, numerator, denominator = fraction
        if fraction.is_half and whole:
            return self.cardinal(str(whole), MASCULINE) + "einhalb"
        if fraction.is_half:
            forms = {"feminine": "eine halbe", "masculine": "ein halber", "neuter": "ein halbes"}
            is_open = gender.name == "masculine" or self.case.name == "dative"
            return guess(forms.get(gender.name, "ein halb"), when=is_open)
        if denominator < 3:
            return f"{self.whole(str(numerator))} durch {self.whole(str(denominator))}"
        part = re.sub("^ein(?=hundert|tausend)", "", self.whole(str(denominator), "ordinal")) + "l"
        part = re.sub("erstel$", "eintel", part)
        count = self.whole(str(numerator), "cardinal-masculine")
        wholes = self.cardinal(str(whole), MASCULINE) if whole else ""
        return join([wholes, count, part[0].upper() + part[1:]])

    def day(self, match: Match, day: int) -> str:
        """Say the day of a month as an ordinal, in the case that the words before it call for."""
        lead = word_before(match).lower()
        # The second day of "am 3.-5. Mai" is in the case of the first.
        first = re.search(r"(\w*) ?\b\d\d?\.? ?[-–] ?$", before(match))
        lead = first[1].lower() if first else lead
        bare = "ordinal-n" if lead in _PREPOSITIONS | _BEFORE_EN or lead == "und" else "ordinal-r"
        return self.whole(str(day), _ending(match) or bare)

    def time(self, match: Match, hour: int, minute: int) -> str:
        return join([self.whole(str(hour), "cardinal-masculine"), "Uhr", self.minutes(minute)])

    def duration(self, *parts: int) -> str:
        # "14:30:15" is a time of day more often than a length of time.
        return guess(re.sub(r"^(\S+?)e? Stunden?", r"\1 Uhr", super().duration(*parts)))

    def ends_sentence(self, match: Match) -> bool:
        return super().ends_sentence(match) and word_after(match) in ("", *_OPENERS)
