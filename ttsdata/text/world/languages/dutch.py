"""Dutch."""

from ttsdata.text.draft import join
from ttsdata.text.scanner import Match
from ttsdata.text.world.lexicon import MASCULINE, NO_GENDER, Gender
from ttsdata.text.world.locale import Fraction, Locale
from ttsdata.text.world.numerals import ordinal_rule
from ttsdata.text.world.usage import Usage


class Dutch(Locale):
    rules = (ordinal_rule(dict.fromkeys(("e", "de", "ste"), "ordinal")),)
    usage = Usage(
        names="USD=dollar; EUR=euro; GBP=pond; JPY=yen",
        cents="EUR USD=cent; GBP=penny/pence",
        cents_link="en",
        scales="mln miljoen=miljoen; mld miljard=miljard",
        signs="&=en; +=plus; -=tot; ^=tot de macht; ×=keer; x=bij; /=per; nr.=nummer; ==is",
        other_words="min",
        before_times="om",
        after_times="uur u",
        before_phones="tel telefoon bel; nummer is",
        before_years="anno in jaar sinds vanaf",
        eras="v.Chr=voor Christus; n.Chr=na Christus",
        decimals_in_pairs=True,
        years_in_hundreds=True,
    )
    noun_gender = MASCULINE
    date_link = " "

    def fraction(self, fraction: Fraction, gender: Gender = NO_GENDER) -> str:
        whole, numerator, denominator = map(str, fraction)
        if fraction == (1, 1, 2):
            return "anderhalf"
        name = {"2": "half", "4": "kwart"}.get(denominator) or self.whole(denominator, "ordinal")
        wholes = f"{self.whole(whole)} en" if fraction.whole else ""
        return join([wholes, self.whole(numerator), name])

    def time(self, match: Match, hour: int, minute: int) -> str:
        return join([self.whole(str(hour)), "uur", self.minutes(minute)])
