"""Hindi."""

import re

from ttsdata.text.draft import guess, join
from ttsdata.text.scanner import DIGITS, Match, after, before, rule, word_before
from ttsdata.text.tables import word_table
from ttsdata.text.world.lexicon import MASCULINE, NO_GENDER, Gender, Noun
from ttsdata.text.world.locale import Fraction, Locale
from ttsdata.text.world.usage import Usage

_END = r"(?![\u0900-\u0963])"
# The ordinals that are not a cardinal with "वाँ", without their last vowel.
_STEMS = word_table("1=पहल; 2=दूसर; 3=तीसर; 4=चौथ; 6=छठ")
# By whole number, numerator and denominator.
_FRACTIONS = {(0, 1, 2): "आधा", (1, 1, 2): "डेढ़", (2, 1, 2): "ढाई", (1, 1, 4): "सवा"}
_PARTS = word_table("3=तिहाई; 4=चौथाई")
_AFTER_YEARS = re.compile(rf" ?(?:में|से|तक|का|की|के|को|ई|ईसा|ईस्वी|ईसवी){_END}|[-–]\d")


@rule(DIGITS, rf"(?<![\d.,])([1-46])-?[लरथठट]([ाीे]){_END}")
def _first_ordinals(match: Match, say: Locale) -> str:
    return _STEMS[match[1]] + match[2]


@rule(DIGITS, rf"(?<![\d.,])([1-9]\d{{0,8}})[- ]?(व(?:ा[ँं]|[ीे]ं?)){_END}")
def _ordinal(match: Match, say: "Hindi") -> str | None:
    digits, ending = match.groups()
    if ending == "वे" and " " in match[0]:
        return None
    if digits in _STEMS:
        return _STEMS[digits] + ending[1]
    words = re.sub("^एक (?=सौ$)", "", say.whole(digits)) + ending
    # From 1100 to 1999 a number is as often said in hundreds.
    return guess(words, when=say.year(digits) != say.whole(digits))


@rule(DIGITS, rf"(?<![\d:.,])(1[0-2]|0?[1-9])[:.](15|30|45)(?= ?बजे{_END})")
def _quarter_hour(match: Match, say: Locale) -> str:
    """Before "बजे", 1:30 is "डेढ़" and 7:45 "पौने आठ", though a speaker may also read the digits."""
    quarters = int(match[2]) // 15
    hour = int(match[1]) % 12 if quarters == 3 else int(match[1])
    if (hour, quarters) == (0, 3):
        return guess("पौन")
    part = Fraction(hour, 1, 2) if quarters == 2 else Fraction(hour, quarters, 4)
    return guess(say.fraction(part) or "")


class Hindi(Locale):
    rules = (_first_ordinals, _ordinal, _quarter_hour)
    usage = Usage(
        names="INR=रुपया/रुपये; USD=डॉलर; GBP=पाउंड; EUR=यूरो; JPY=येन; KRW=वॉन; TRY=लीरा; RUB=रूबल;"
        "BDT=टका; NGN=नाइरा; °=डिग्री; t=टन; yr=साल; ft=फ़ुट/फ़ीट;"
        "lb=पाउंड; hp=हॉर्सपावर; °F=डिग्री फ़ारेनहाइट",
        symbols="रु रू रु॰=INR; किमी कि.मी कि॰मी॰=km; सेमी से.मी सें.मी=cm; मिमी मि.मी=mm; मी=m;"
        "किग्रा कि.ग्रा=kg; ग्रा=g; मिग्रा=mg",
        cents="INR BDT=पैसा/पैसे; USD EUR=सेंट; GBP=पेंस",
        scales="हज़ार हजार=हज़ार; लाख=लाख; करोड़ करोड=करोड़; अरब=अरब; खरब=खरब; मिलियन=मिलियन;"
        "बिलियन=बिलियन",
        signs="&=और; +=प्लस; -=से; ×=गुणा; x=बाई; /=प्रति; ÷=भाग; ==बराबर",
        before_dates="दिनांक तारीख तारीख़",
        after_times="बजे",
        before_phones="फ़ोन फोन मोबाइल दूरभाष हेल्पलाइन पिन पिनकोड; नंबर नं कोड है",
        eras="ई.पू=ईसा पूर्व; ई=ईसवी",
        before_years="सन् सन साल वर्ष संवत संवत्",
    )
    noun_gender = MASCULINE
    date_link = " "
    phone_link = ", "

    def in_sentence(self, match: Match) -> str:
        if not re.fullmatch(r"1[1-9]\d\d", match[0]):
            return self.number(match[0])
        lead = word_before(match).rstrip(",")
        if lead in self.usage.before_years.split() or lead in self.cldr.months:
            return self.year(match[0])
        if _AFTER_YEARS.match(after(match)) or re.search(r"\b1\d{3}[-–]$", before(match)):
            return self.year(match[0])
        # Amounts, too, are often said in hundreds.
        return guess(self.whole(match[0]))

    def year(self, digits: str) -> str:
        if not re.fullmatch(r"1[1-9]\d\d", digits):
            return self.number(digits)
        rest = "" if digits.endswith("00") else self.whole(digits[2:])
        return join([self.whole(digits[:2]), "सौ", rest])

    def count(self, written: str, noun: Noun, *, low: str = "") -> str:
        words = super().count(written, noun, low=low)
        # One and a half of anything may be "डेढ़", however it is written.
        return guess(words, when=re.fullmatch(r"[12]\.5", written))

    def fraction(self, fraction: Fraction, gender: Gender = NO_GENDER) -> str:
        whole, numerator, denominator = map(str, fraction)
        if name := _FRACTIONS.get(fraction):
            # "आधा" agrees with its noun.
            return guess(name, when=not fraction.whole and gender != NO_GENDER)
        if fraction.whole and fraction[1:] in ((1, 2), (1, 4)):
            return f"{'साढ़े' if fraction.is_half else 'सवा'} {self.whole(whole)}"
        if fraction.whole and fraction[1:] == (3, 4):
            return f"पौने {self.whole(str(fraction.whole + 1))}"
        is_named = denominator in _PARTS and fraction.numerator < fraction.denominator
        part = _PARTS[denominator] if is_named else f"बटा {self.whole(denominator)}"
        wholes = f"{self.whole(whole)} और" if fraction.whole else ""
        return join([wholes, self.whole(numerator), part])

    def time(self, match: Match, hour: int, minute: int) -> str:
        rest = f"बजकर {self.whole(str(minute))} मिनट" if minute else "बजे"
        return f"{self.whole(str(hour))} {rest}"

    def duration(self, *parts: int) -> str:
        return guess(re.sub("घंट[ाे]", "बजकर" if any(parts[1:]) else "बजे", super().duration(*parts)))
