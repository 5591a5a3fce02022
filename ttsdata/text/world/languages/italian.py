"""Italian."""

import re

from ttsdata.text.draft import join
from ttsdata.text.scanner import Match, word_after
from ttsdata.text.tables import word_set
from ttsdata.text.world.languages import romance
from ttsdata.text.world.languages.romance import MASCULINE_ORDINAL, Romance
from ttsdata.text.world.numerals import ordinal_rule
from ttsdata.text.world.usage import Usage

# Before these sounds "un" is "uno": "uno zaino", "uno studente".
_TAKES_UNO = re.compile("[xyz]|s[^aeiouàèéìòù]|gn|ps")


class Italian(Romance):
    rules = (romance.degree_as_indicator, ordinal_rule(romance.INDICATORS))
    usage = Usage(
        names="%=per cento; USD=dollaro/dollari; EUR=euro; GBP=sterlina/sterline; JPY=yen",
        other_words="ha mi",
        genders="%=none",
        cents="EUR USD CHF=centesimo/centesimi",
        cents_link="e",
        scales="mln milione milioni=milione/milioni; mld miliardo miliardi=miliardo/miliardi",
        of="di",
        signs="&=e; +=più; × x /=per; ⁄=su; n° N°=numero",
        equals="uguale a",
        before_dates="il dal al",
        before_times="alle dalle ore",
        before_phones="tel telefono cellulare fax; è",
        eras="a.C=avanti Cristo; d.C=dopo Cristo",
        decimals_in_pairs=True,
    )
    function_words = word_set("a al alla con da del della di e era ha il in la o per su tra fra è")
    exceptions = r".*(?:ema|gramma|ista)|milione|pianeta"
    feminine = r".*(?:a|ione)|notte|parte|mano"
    masculine = r".*[oi]"
    conjunction = "e"
    halves = "mezzo", "mezza"

    def in_sentence(self, match: Match) -> str:
        words = super().in_sentence(match)
        return re.sub("un$", "uno", words) if _TAKES_UNO.match(word_after(match)) else words

    def part(self, denominator: int) -> str | None:
        if denominator < 2:
            return None
        return "mezzo" if denominator == 2 else self.whole(str(denominator), MASCULINE_ORDINAL)

    def plural(self, part: str) -> str:
        return part[:-1] + "i"

    def time(self, match: Match, hour: int, minute: int) -> str:
        hours = "una" if hour == 1 else self.whole(str(hour))
        return join([hours, f"e {self.whole(str(minute))}" if minute else ""])
