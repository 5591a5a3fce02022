"""Chinese, Japanese and Korean, which have counters, and say the largest part first."""

import re
from typing import ClassVar

from ttsdata.common.languages import Tag
from ttsdata.text.draft import guess
from ttsdata.text.scanner import DIGITS, Match, Rule, after, before, rule
from ttsdata.text.tables import any_of
from ttsdata.text.world.lexicon import MASCULINE, NO_GENDER, Gender, Noun
from ttsdata.text.world.locale import Fraction, Locale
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

_NATIVE = """
    개 명 살 마리 시 시간 번째 잔 병 벌 켤레 채 척 그루 송이 사람 가지 군데 곳 달 그릇 줄 판 곡 건
    자루 봉지 상자 조각 방울 바퀴 걸음 끼 칸 알 쌍 갑 컵 차례 마디 모금 접시 공기 개비 캔"""
_SINO_KOREAN = """
    년 월 일 분 초 원 층 호 회 세 개월 개국 개년 개사 위 등 차 번지 학년 학기 인 주 도 점 급 기 과
    조 만 억 천 백 박 동 반 부 쪽 단계 교시 달러 엔 유로 위안 퍼센트 프로 미터 킬로 센티 그램 리터
    톤 평 페이지 세기 시즌 라운드 승 패 여 곱하기 더하기"""
# "3번" is three times or number three, "20대" twenty cars or the twenties, and "3장" three sheets
# or chapter three.
_MOSTLY_NATIVE = "번 대 장 권 편 배 통"
_COUNTER = re.compile(any_of(f"{_NATIVE} {_SINO_KOREAN} {_MOSTLY_NATIVE}".split()))
_PARTICLE = re.compile("[은는이가을를의에와로]|으로|부터|까지|보다|입니|예요|였")
_EMERGENCIES = ("112", "114", "119")
_HONOURED = re.compile("(?:님|어르신|고객|승객|어른|성인)[은이]? ?$")
_MONTHS = {"6": "유", "10": "시"}

# Each particle as it is after a consonant, and after a vowel.
_PARTICLE_PAIRS = ("이가", "은는", "을를", "과와")


class EastAsian(Locale):
    # The counters of a year, a month, a day, an hour, a minute and a second.
    counters: ClassVar[str]
    # The words between denominator and numerator, and between a whole number and its fraction.
    parts_of: ClassVar[str]
    conjunction: ClassVar[str]
    # What stands between the parts of a date or a time.
    space: ClassVar[str] = ""
    noun_gender = MASCULINE

    def counted(self, digits: str, following: str) -> str:
        """Say a whole number before the text that follows it, which may start with a counter."""
        return self.number(digits)

    def in_sentence(self, match: Match) -> str:
        written = match[0]
        following = after(match).lstrip(" ")
        if re.fullmatch(r"0\d", written) and following[:1] in tuple(self.counters[1:] + "号號时"):
            written = written[1]
        return self.counted(written, following) if written.isdigit() else self.number(written)

    def fraction(self, fraction: Fraction, gender: Gender = NO_GENDER) -> str:
        whole, numerator, denominator = (self.whole(str(each)) for each in fraction)
        wholes = whole + self.conjunction if fraction.whole else ""
        return wholes + denominator + self.parts_of + numerator

    def date(self, match: Match, day: int, month: int, year: str) -> str:
        years = [self.year(year) + self.counters[0]] if year else []
        return self.space.join([*years, *self._named((month, day), self.counters[1:3])])

    def time(self, match: Match, hour: int, minute: int) -> str:
        return self.duration(hour, minute)

    def duration(self, *parts: int) -> str:
        return self.space.join(self._named(parts, self.counters[3:]))

    def _named(self, parts: tuple[int, ...], counters: str) -> list[str]:
        """Say each part with its counter. A zero is left out, unless it is the first part."""
        first, *rest = zip(parts, counters, strict=False)
        said = [first, *((n, counter) for n, counter in rest if n)]
        return [self.counted(str(n), counter) + counter for n, counter in said]


def _weekday_rule(days: str, ending: str, link: str) -> Rule[Locale]:
    """The rule for the weekday after a date: "5日(月)", "(火〜土)" or, on a holiday, "(月・祝)"."""

    @rule(
        "(（",
        rf"(?:(?<=\d[日일])|(?<=\d[日일] )|(?<=\d))[(（](?:([{days}])(?:[~〜～]([{days}]))?)?"
        r"(?P<holiday>・?祝日?)?(?<![(（])[)）]",
    )
    def weekday(match: Match, say: Locale) -> str:
        space = "" if say.usage.is_unspaced else " "
        lead = space if match.string[match.start() - 1] != " " else ""
        names = (link + space).join(day + ending for day in match.group(1, 2) if day)
        return lead + names + ("祝日" if match["holiday"] else "")

    return weekday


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
    """Mandarin and Cantonese: years go digit by digit, and two of anything is 两."""

    rules = (_year, _mobile_number, _generation_or_room)
    usage = Usage(
        names="%=百分之{}; ‰=千分之{}; CNY=元; s=秒; t=吨",
        scales="万=万; 亿=亿; 万亿=万亿; 千万=千万; 百万=百万; 萬=萬; 億=億",
        signs="&=和; +=加; -=到; × x=乘; :=比; /=每; √=根号; ÷=除以; ±=正负; ==等于",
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


class Japanese(EastAsian):
    """Japanese, in kanji numerals. How one sounds with its counter is left to the text's reader."""

    rules = (_weekday_rule("月火水木金土日", "曜日", "から"),)
    usage = Usage(
        names="%=パーセント; JPY=円; USD=ドル; GBP=ポンド; KRW=ウォン; CNY=元; INR=ルピー; °C=度",
        scales="万=万; 億=億; 兆=兆; 千=千; 百万=百万; 千万=千万",
        signs="&=アンド; +=プラス; -=から; × x=かける; :=対; /=毎; √=ルート; ÷=わる;"
        "±=プラスマイナス; 〒=郵便番号; ==イコール",
        point="点",
        before_phones="電話 tel fax 携帯 〒 郵便番号; 番号 は",
        is_unspaced=True,
    )
    counters = "年月日時分秒"
    parts_of = "分の"
    conjunction = "と"
    phone_link = "の"

    def counted(self, digits: str, following: str) -> str:
        is_zero = digits == "0" and following[:1] in ("時", "度", "点")
        return "零" if is_zero else self.number(digits)


@rule("".join(_PARTICLE_PAIRS), r"(?<=\d)\w(?!\w)")
def _particle_after_fraction(match: Match, say: EastAsian) -> str | None:
    """A fraction is said with its numerator last, so the particle of "2/3이" becomes "가"."""
    # With a denominator of 11 to 31 it may have been read as a date.
    fraction = re.search(r"(?<![\d/])([1-9]\d*)/([2-9]|10|3[2-9]|[4-9]\d|\d{3})$", before(match))
    if not fraction or int(fraction[1]) >= int(fraction[2]):
        return None
    pair = next(pair for pair in _PARTICLE_PAIRS if match[0] in pair)
    return pair[1] if fraction[1][-1] in "2459" else pair[0]


class Korean(EastAsian):
    """Korean: the counter decides between native numbers (세 개) and Sino-Korean ones (삼 분)."""

    rules = (_weekday_rule("월화수목금토일", "요일", "부터"), _particle_after_fraction)
    usage = Usage(
        names="%=퍼센트; KRW=원; USD=달러; JPY=엔; GBP=파운드; CNY=위안; °C={}도; t=톤",
        scales="만={}만; 억={}억; 조={}조; 천={}천; 백만={}백만; 천만={}천만",
        signs="−=마이너스; +=플러스; -=에서; × x=곱하기; :=대; /=퍼; √=루트; ÷=나누기; &=앤드",
        before_phones="전화 번호 연락처 휴대폰 핸드폰 팩스 tel; 번호 는 은",
    )
    counters = "년월일시분초"
    parts_of = "분의 "
    conjunction = "과 "
    space = " "

    def counted(self, digits: str, following: str) -> str:
        last = re.match(r"[-~〜～]\d\d?(?!\d) ?", following)
        found = _COUNTER.match(following, last.end() if last else 0)
        counter = found[0] if found else ""
        words = self.number(digits)
        if counter == "월":
            return _MONTHS.get(digits, words)
        if len(digits) > 2 or digits[0] == "0" or (counter == "시" and int(digits) > 12):
            return words
        if counter in _SINO_KOREAN.split() or (counter == "대" and digits[-1] == "0"):
            return guess(words, when=counter == "대")
        if not counter:
            may_be_counter = "가" <= following[:1] <= "힣" and not _PARTICLE.match(following)
            return guess(words, when=may_be_counter)
        native = self.whole(digits, "cardinal-native-attributive")
        if digits == "1" and counter == "번째":
            native = "첫"
        # From forty on, Sino-Korean numbers are as common, except for an age.
        is_open = counter in _MOSTLY_NATIVE.split() or (int(digits) >= 40 and counter != "살")
        # A native number needs its counter at both ends of a range: "세 명에서 다섯 명".
        return guess(f"{native} {counter if last else ''}", when=is_open)

    def count(self, written: str, noun: Noun, *, low: str = "") -> str:
        if written.isdigit() and not low and noun.name() == "시간":
            return self.counted(written, "시간") + "시간"
        return super().count(written, noun, low=low)

    def in_sentence(self, match: Match) -> str:
        if before(match).endswith("제"):
            return self.number(match[0])
        if match[0] in _EMERGENCIES and re.match(r"[에로번]| ?(?:신고|구조|구급)", after(match)):
            return guess(self.phone([match[0]]))
        words = super().in_sentence(match)
        if after(match).startswith("분") and _HONOURED.search(before(match)) and len(match[0]) < 3:
            # "분" counts honoured people as well as minutes.
            return guess(self.whole(match[0], "cardinal-native-attributive") + " ")
        return words.rstrip(" ") if after(match).startswith(" ") else words

    def fraction(self, fraction: Fraction, gender: Gender = NO_GENDER) -> str:
        words = super().fraction(fraction, gender)
        # "과" follows a consonant, and "와" a vowel.
        return re.sub("(?<=[이사오구])과 ", "와 ", words)

    def range_word(self, match: Match) -> str:
        is_time = re.search(r"[년월일시)]$", before(match)) or re.match(r"\d+[월일]", after(match))
        return "부터 " if is_time else "에서 "

    def phone(self, groups: list[str]) -> str:
        return " ".join(map(self.digits, groups)).replace("영", "공")
