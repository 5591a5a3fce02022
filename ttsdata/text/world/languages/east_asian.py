"""What Chinese, Japanese and Korean share: counters, and the largest part first."""

import re
from typing import ClassVar

from ttsdata.text.scanner import Match, Rule, after, rule
from ttsdata.text.world.lexicon import MASCULINE, NO_GENDER, Gender
from ttsdata.text.world.locale import Fraction, Locale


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


def weekday_rule(days: str, ending: str, link: str) -> Rule[Locale]:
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
