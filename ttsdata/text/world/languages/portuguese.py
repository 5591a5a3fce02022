"""Portuguese."""

import re

from ttsdata.common.languages import Tag
from ttsdata.text.draft import guess, join
from ttsdata.text.scanner import Match
from ttsdata.text.tables import word_set
from ttsdata.text.world.calendar import is_after
from ttsdata.text.world.languages import romance
from ttsdata.text.world.languages.romance import FEMININE_ORDINAL, MASCULINE_ORDINAL, Romance
from ttsdata.text.world.lexicon import FEMININE
from ttsdata.text.world.numerals import ordinal_rule
from ttsdata.text.world.usage import Usage

_ENDINGS = romance.INDICATORS | {"o": MASCULINE_ORDINAL, "a": FEMININE_ORDINAL}


class Portuguese(Romance):
    rules = (*romance.IBERIAN_RULES, romance.degree_as_indicator, ordinal_rule(_ENDINGS))
    usage = Usage(
        names="USD=dólar/dólares; EUR=euro/euros; GBP=libra/libras; JPY=iene/ienes; BRL=real/reais;"
        "INR=rupia/rupias; t=tonelada/toneladas",
        symbols="seg=s; hs=h",
        other_words="libra libras",
        cents="EUR=cêntimo/cêntimos; USD BRL=centavo/centavos",
        cents_link="e",
        scales="mi milhão milhões=milhão/milhões; bi bilhão bilhões=bilhão/bilhões; mil=mil;"
        "tri trilhão trilhões=trilhão/trilhões",
        of="de",
        signs="&=e; +=mais; - :=a; ×=vezes; x /=por; ⁄=sobre; n.º nº Nº n° N°=número; ^=elevado a;"
        "±=mais ou menos; ÷=dividido por",
        equals="igual a",
        before_dates="em dia até desde",
        before_times="às das",
        after_times="h hs horas min",
        near_scores="venceu perdeu placar escala",
        before_phones="tel telefone telemóvel celular fax ligue whatsapp cep; é para o",
        eras="a.C=antes de Cristo; d.C=depois de Cristo",
        decimals_in_pairs=True,
    )
    function_words = word_set("""
        a antes ao as até com contra da das de depois do dos e ela em era foi há mais menos na
        nas no nos o os ou para pela por que se é""")
    either = r"(?:(?!entrev|conqu|rev).{3,}ista|atleta|colega|guia)s?|.*(?<![çsm])(?<!lh)ão"
    exceptions = (
        r"(?:dia|mapa|planeta|atleta|pijama|idioma|clima|drama|panorama|aroma|diploma|sintoma"
        r"|fantasma|(?!g|alg).*ema|.*grama|(?!entrev|conqu|rev).{3,}ista)s?|coraç(?:ão|ões)"
    )
    feminine = (
        r".*(?:as?|ção|ções|dades?|gem|gens)|mulher(?:es)?|vez(?:es)?|colher(?:es)?|noites?|partes?"
        r"|.*s(?:ão|ões)|(?:mão|irmã|maçã|manhã|foto|moto|tribo)s?|(?:flor|cor|dor|luz|voz|cruz)(?:es)?"
    )
    masculine = (
        r".*(?:os?|[oa]r(?:es)?|lhões|bytes?|[tz]s?|us?)|mês|meses|home(?:m|ns)|mil"
        r"|rea(?:l|is)|pés?"
    )
    conjunction = "e"
    halves = "meio", "meia"
    date_link = " de "

    def __init__(self, tag: Tag) -> None:
        super().__init__(tag)
        if tag.region in ("", "BR"):
            self.lexicon.cents["EUR"] = self.lexicon.cents["BRL"]

    def decimal(self, whole: str, decimals: str) -> str:
        # Speakers say 3,14 both with "catorze" and with "um quatro".
        is_pair = len(decimals) == 2 and decimals[0] != "0"
        return guess(super().decimal(whole, decimals), when=is_pair)

    def part(self, denominator: int) -> str | None:
        digits = str(denominator)
        if denominator < 2:
            return None
        if denominator > 10 and not re.fullmatch("10+", digits):
            return self.whole(digits) + " avos"
        return {2: "meio", 3: "terço"}.get(denominator) or self.whole(digits, MASCULINE_ORDINAL)

    def time(self, match: Match, hour: int, minute: int) -> str:
        """Say a time: "nove horas e cinco" or, after a preposition, "às nove e cinco"."""
        words = [self.cardinal(str(hour), FEMININE)]
        if not (hour and minute and is_after(match, self.usage.before_times)):
            words.append("horas" if hour > 1 else "hora")
        if minute:
            words += ["e", self.whole(str(minute))]
        return join(words)
