"""Vietnamese."""

import re

from ttsdata.text.draft import guess, join
from ttsdata.text.scanner import DIGITS, Match, before, rule, word_after, word_before
from ttsdata.text.tables import word_set, word_table
from ttsdata.text.world.lexicon import MASCULINE, NO_GENDER, Gender
from ttsdata.text.world.locale import Fraction, Locale
from ttsdata.text.world.usage import Usage

_BEFORE_DAYS = "ngày hôm sáng trưa chiều tối đêm mùng mồng"
_RANKS = word_set("thứ hạng")
_POWERS = word_table("k K=3; tr=6; t=9")


@rule(
    DIGITS,
    r"(?<![\w.,])(\d{1,4})(?:,(\d{1,3}))?(k|K|tr|t)(\d{0,3})(?![\w^/])"
    r"(?P<dong> ?(?:đ|vnd|VND|VNĐ)\b)?",
)
def _short_amount(match: Match, say: Locale) -> str:
    """Say a shortened amount: "50k" is 50,000 and "1tr2" 1,200,000. "t" may also be a tonne."""
    whole, decimals, letter, rest, dong = match.groups()
    digits = whole + (decimals or rest).ljust(int(_POWERS[letter]), "0")
    words = say.whole(digits.lstrip("0") or "0") + (" đồng" if dong else "")
    return guess(words, when=letter in "tK" or (decimals and rest))


@rule(
    DIGITS,
    r"(?<![\w.,])(?:(\d\d?)(?:h|g(?=\d))(?:([0-5]?\d)(?:ph?|')?)?|(\d\d?)ph?)(?:([0-5]?\d)s)?(?!\w)",
)
def _time_with_letters(match: Match, say: Locale) -> str:
    """Say a time whose parts have letters: "8h", "8h30" and "5p20s"."""
    hour, minute, only_minute, second = match.groups()
    parts = ((hour, "giờ"), (only_minute, "phút"), (minute, "phút"), (second, "giây"))
    said = [(n, name) for n, name in parts if n]
    said = said[:1] + [(n, name) for n, name in said[1:] if int(n)]
    return " ".join(f"{say.whole(n)} {name}" for n, name in said)


class Vietnamese(Locale):
    rules = (_short_amount, _time_with_letters)
    usage = Usage(
        names="%=phần trăm; ‰=phần nghìn; VND=đồng; USD=đô la; JPY=yên; KRW=won; h=giờ; t=tấn;"
        "GBP=bảng Anh; EUR=ơ rô; ms=mi li giây; cm^3=xăng ti mét khối;"
        "ha=héc ta; km=ki lô mét; cm=xăng ti mét; mm=mi li mét; kg=ki lô gam; mg=mi li gam;"
        "ml=mi li lít; km^2=ki lô mét vuông; cm^2=xăng ti mét vuông; km/h=ki lô mét trên giờ;"
        "m/s=mét trên giây; mph=dặm trên giờ; Hz=héc; kHz=ki lô héc; MHz=mê ga héc; GHz=gi ga héc;"
        "kB=ki lô bai; MB=mê ga bai; GB=gi ga bai; TB=tê ra bai; W=oát; kW=ki lô oát;"
        "MW=mê ga oát; GW=gi ga oát; kWh=ki lô oát giờ; A=am pe",
        symbols="đ Đ VNĐ vnđ=VND",
        scales="nghìn=nghìn; ngàn=ngàn; triệu tr=triệu; tỷ=tỷ; tỉ=tỉ",
        signs="&=và; +=cộng; -=đến; × x=nhân; /=trên; ÷=chia; ^=mũ; ==bằng",
        before_dates=_BEFORE_DAYS + " tháng",
        after_times="giờ h",
        near_scores="thắng thua số",
        before_phones="thoại sđt đt hotline gọi; là số",
    )
    noun_gender = MASCULINE
    phone_link = ", "

    def in_sentence(self, match: Match) -> str:
        written = match[0]
        lead = word_before(match).lower()
        is_named = lead in self.usage.before_dates.split() or word_after(match)
        if re.fullmatch(r"0\d", written) and is_named:
            written = written[1]
        if re.fullmatch(r"(?:1\d|20)\d\d", written) and re.search(r"háng \d\d? $", before(match)):
            return f"năm {self.number(written)}"
        if written == "4" and (lead in _RANKS or lead == "tháng"):
            return "tư"
        return "nhất" if written == "1" and lead in _RANKS else self.number(written)

    def fraction(self, fraction: Fraction, gender: Gender = NO_GENDER) -> str:
        whole, numerator, denominator = (self.whole(str(each)) for each in fraction)
        part = "tư" if fraction.denominator == 4 else denominator
        return join([f"{whole} và" if fraction.whole else "", numerator, "phần", part])

    def date(self, match: Match, day: int, month: int, year: str) -> str:
        lead = word_before(match).lower()
        days = join(["" if lead in _BEFORE_DAYS.split() else "ngày", self.whole(str(day))])
        months = "tư" if month == 4 else self.whole(str(month))
        label = "tháng" if day or lead != "tháng" else ""
        return join([days if day else "", label, months, year and f"năm {self.year(year)}"])

    def time(self, match: Match, hour: int, minute: int) -> str:
        return self.duration(hour, minute)
