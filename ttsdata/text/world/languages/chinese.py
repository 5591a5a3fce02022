"""Mandarin and Cantonese: years go digit by digit, and two of anything is 两."""

import re

from ttsdata.common.languages import Tag
from ttsdata.text.draft import guess
from ttsdata.text.scanner import DIGITS, Match, after, before, rule
from ttsdata.text.world.languages.east_asian import EastAsian
from ttsdata.text.world.lexicon import NO_GENDER, Gender
from ttsdata.text.world.numerals import phone_number
from ttsdata.text.world.usage import Usage

_MEASURES = re.compile(
    "[个個位只隻次本张張条條件天种種名岁歲点點周週倍人家台辆輛块塊元角毛斤米克吨噸升杯瓶碗份双雙对對套"
    "把支枝根片颗顆粒头頭匹间間座所场場部首篇句项項门門节節遍趟下口包盒箱袋架艘棵朵封笔筆批秒千万萬亿億]"
    "|年(?![级級])|分[钟鐘]|小[时時]|公[里斤]|星期|[美欧歐日]元"
)
# These name one of a series, which takes 二.
_SERIES = re.compile("[月日号號楼樓级級班期路室十]|年[级級]|分之|世[纪紀]")
_TRADITIONAL = str.maketrans("两点于号亿万", "兩點於號億萬")
_HUNDRED_MILLION = 8


@rule(DIGITS, r"(?<![\d.])[12]\d{3}(?= ?年|(?:[-–~～至到]|—+)\d{4} ?年)")
def _year(match: Match, say: EastAsian) -> str:
    # "1000年" may as well be a thousand years.
    is_round = match[0].endswith("00") and not re.match(r"年(?:\d|代)", after(match))
    is_span = is_round and re.match("年(?:前|[的]?[历歷]史|[来來]|多)", after(match))
    # An era in Latin letters is said in Chinese, and before its year.
    has_era = re.match(r"(?i)年[\d月日号 ]*(?:bc|ad|ce)", after(match))
    return guess(say.whole(match[0]) if is_span else say.digits(match[0]), when=is_round or has_era)


@rule(DIGITS, r"(?<![\d第.])1[3-9]\d{9}(?![\d个個元人次]|\.\d)")
def _mobile_number(match: Match, say: EastAsian) -> str | None:
    if match[0].endswith("000000"):
        return None
    return phone_number.say(match, say) or guess(say.phone([match[0]]))


@rule(
    DIGITS,
    r"(?<![\d.])(?:[05-9][05](?=[后後])|\d{3,4}(?=室|房[间間])|(?<=房[间間号號])\d{3,4}(?!\d))",
)
def _generation_or_room(match: Match, say: EastAsian) -> str:
    """Say a generation ("90后") or a room ("302室") digit by digit."""
    return say.digits(match[0])


class Chinese(EastAsian):
    rules = (_year, _mobile_number, _generation_or_room)
    usage = Usage(
        names="%=百分之{}; ‰=千分之{}; CNY=元; s=秒; t=吨",
        scales="万=万; 亿=亿; 万亿=万亿; 千万=千万; 百万=百万; 萬=萬; 億=億",
        signs="&=和; +=加; -=到; × x=乘; :=比; /=每; √=根号; ÷=除以; ±=正负",
        equals="等于",
        before_phones="电话 電話 手机 手機 号码 號碼 热线 熱線 拨打 撥打 致电 传真 邮编 tel;"
        " 是 为 為 号 號 号码 號碼",
        is_unspaced=True,
    )
    counters = "年月日点分秒"
    parts_of = "分之"
    conjunction = "又"

    def __init__(self, tag: Tag) -> None:
        super().__init__(tag)
        self._is_traditional = self.spell(10_000, "numbering").endswith("萬")
        self.signs = {sign: self._in_script(word) for sign, word in self.signs.items()}

    def _in_script(self, words: str) -> str:
        return words.translate(_TRADITIONAL) if self._is_traditional else words

    def whole(self, digits: str, style: str | None = None) -> str:
        """Say a whole number, with the 零 of 一亿零十万 that the spell-out rules leave out."""
        high = digits[:-_HUNDRED_MILLION].lstrip("0")
        low = digits[-_HUNDRED_MILLION:].lstrip("0")
        if not high or len(digits) > self._max_digits:
            return super().whole(digits, style)
        rest = re.sub("^十", "一十", super().whole(low)) if low else ""
        zero = "零" if 0 < len(low) < _HUNDRED_MILLION else ""
        return super().whole(high) + self._in_script("亿") + zero + rest

    def cardinal(self, digits: str, gender: Gender) -> str:
        is_pair = digits == "2" and gender != NO_GENDER
        return self._in_script("两") if is_pair else self.whole(digits)

    def gender_of(self, noun: str) -> Gender:
        return NO_GENDER if "分之" in noun else super().gender_of(noun)

    def counted(self, digits: str, following: str) -> str:
        # The measure word of "2-3天" comes after the range.
        following = re.sub(r"^[-–~～到至]\d+", "", following)
        if digits != "2" or not following[:1].isalpha() or _SERIES.match(following):
            return self.number(digits)
        return self._in_script("两") if _MEASURES.match(following) else guess("二")

    def in_sentence(self, match: Match) -> str:
        if before(match).endswith(("第", "分之")):
            return self.number(match[0])
        # "98年" is a year, said digit by digit, or a number of years.
        is_open = re.fullmatch(r"[06-9]\d", match[0]) and re.match("年(?!代)", after(match))
        # A year of three digits is said in either way.
        is_early = len(match[0]) == 3 and re.search("[公西]元前?$", before(match))
        return guess(super().in_sentence(match), when=is_open or is_early)

    def year(self, digits: str) -> str:
        return self.digits(digits)

    def duration(self, *parts: int) -> str:
        return self._in_script(super().duration(*parts))

    def phone(self, groups: list[str]) -> str:
        words = "，".join(map(self.digits, groups))
        says_yao = not self._is_traditional and self.language != "yue"
        return words.replace("一", "幺") if says_yao else words
