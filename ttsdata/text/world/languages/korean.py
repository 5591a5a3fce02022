"""Korean: the counter decides between native numbers (세 개) and Sino-Korean ones (삼 분)."""

import re

from ttsdata.text.draft import guess
from ttsdata.text.scanner import Match, after, before, rule
from ttsdata.text.tables import any_of
from ttsdata.text.world.languages.east_asian import EastAsian, weekday_rule
from ttsdata.text.world.lexicon import NO_GENDER, Gender, Noun
from ttsdata.text.world.locale import Fraction
from ttsdata.text.world.usage import Usage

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
    rules = (weekday_rule("월화수목금토일", "요일", "부터"), _particle_after_fraction)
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
