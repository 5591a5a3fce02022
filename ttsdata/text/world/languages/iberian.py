"""Spanish and Portuguese."""

import re

from ttsdata.common.languages import Tag
from ttsdata.text.draft import guess, join
from ttsdata.text.scanner import DIGITS, Match, rule, word_after
from ttsdata.text.tables import word_set
from ttsdata.text.world.calendar import DAY, is_after
from ttsdata.text.world.languages.romance import (
    FEMININE_ORDINAL,
    INDICATORS,
    MASCULINE_ORDINAL,
    Romance,
    degree_as_indicator,
)
from ttsdata.text.world.lexicon import FEMININE, NO_GENDER, Gender
from ttsdata.text.world.numerals import ordinal_rule
from ttsdata.text.world.usage import Usage

_SHORTENED = "ordinal-masculine-adjective"
_SPANISH_ENDINGS = INDICATORS | dict.fromkeys(("er", ".er"), _SHORTENED)
_STEMS = ("", "r", "er", "d", "t", "m", "v", "n")
_SPANISH_ENDINGS |= {stem + "o": MASCULINE_ORDINAL for stem in _STEMS}
_SPANISH_ENDINGS |= {stem + "a": FEMININE_ORDINAL for stem in _STEMS}
# Where "$" is a peso. Its key, "PSO", stands for that of any of them.
_PESO_REGIONS = word_set("AR CL CO CU DO MX UY")

_PORTUGUESE_ENDINGS = INDICATORS | {"o": MASCULINE_ORDINAL, "a": FEMININE_ORDINAL}


@rule(DIGITS, r"(?<![\d.,])[1-9]\d{0,2}(?= mil ([^\W\d]{3,}s)\b)")
def _thousands(match: Match, say: Romance) -> str:
    """Make the number before "mil" agree with the noun after it: "duas mil pessoas"."""
    return say.number(match[0], say.gender_of(match[1]))


@rule(
    DIGITS,
    r"(?<![\d:.,])(1[3-9]|2[0-3])(?:[:h]([0-5]\d)|h)(?= d(?:a|e la) (?:tarde|noite|noche)\b)",
)
def _late_hour(match: Match, say: Romance) -> str:
    """Doubt "20h da noite", which a speaker may turn into eight in the evening."""
    return guess(say.time(match, int(match[1]), int(match[2] or 0)))


@rule(DIGITS, rf"(?<![\d.,]){DAY} (?P<name>[^\W\d]{{4,10}})\b(?: (?P<year>[12]\d{{3}})\b)?")
def _date_without_links(match: Match, say: Romance) -> str | None:
    """Say "10 mayo 1990" with the "de" that was left out."""
    if match["name"].lower() not in say.cldr.months:
        return None
    month = say.cldr.months.index(match["name"].lower()) + 1
    return say.date(match, int(match["day"]), month, match["year"] or "")


_SHARED_RULES = (_thousands, _late_hour, _date_without_links)


@rule(DIGITS, r"(?<![\d.])([2-9]?[13])\.?[º°](?= )")
def _ordinal_before_noun(match: Match, say: "Spanish") -> str | None:
    """Shorten an ordinal before a masculine noun: "el 3.º piso" is "el tercer piso"."""
    is_masculine = say.is_counting(match) and say.gender_of(word_after(match)) != FEMININE
    return say.whole(match[1], _SHORTENED) if is_masculine else None


class Spanish(Romance):
    rules = (
        *_SHARED_RULES,
        _ordinal_before_noun,
        degree_as_indicator,
        ordinal_rule(_SPANISH_ENDINGS),
    )
    usage = Usage(
        names="USD=dólar/dólares; EUR=euro/euros; GBP=libra/libras; JPY=yen/yenes; PSO=peso/pesos;"
        "INR=rupia/rupias; KRW=won/wones; RUB=rublo/rublos; CRC=colón/colones",
        symbols="seg=s; hs=h",
        other_words="ha mi libra libras",
        genders="% ‰=none",
        cents="EUR CHF=céntimo/céntimos; USD PSO=centavo/centavos; GBP=penique/peniques",
        cents_link="con",
        scales="M millón millones=millón/millones; billón billones=billón/billones; mil=mil",
        of="de",
        signs="&=y; +=más; -=a; ^=elevado a; × x /=por; ⁄=sobre; :=a; n.º nº Nº n° N° núm.=número;"
        "±=más menos; ÷=entre; ==igual a",
        before_dates="el del al día",
        before_times="las",
        after_times="h hs hrs horas",
        near_scores="ganó perdió marcador resultado escala",
        before_phones="tel teléfono móvil celular fax llame llama llamar postal; es al número",
        eras="a.C=antes de Cristo; d.C=después de Cristo",
        decimals_in_pairs=True,
    )
    function_words = word_set("""
        a al antes bajo como con contra de del desde después e el en entre era es está fue ha
        había hacia hasta la las le lo los más menos no o para pero por que se según si sin
        sobre son su tras u y""")
    either = r"(?:(?!entrev|autop|conqu|rev).{3,}ista|atleta|policía|guía|colega|radio)s?"
    exceptions = (
        r"(?:día|tranvía|mapa|planeta|atleta|policía|pijama|idioma|clima|drama|panorama|aroma|diploma"
        r"|síntoma|fantasma|enigma|(?!cr|y|g).*ema|.+grama|(?!entrev|autop|conqu|rev).{3,}ista)s?"
        r"|(?:av|cam|gu|gorr)i[oó]n(?:es)?|paraguas"
    )
    feminine = (
        r".*(?:as?|ión|iones|dad|dades)|mujer(?:es)?|ve(?:z|ces)|manos?|fotos?|motos?|ley(?:es)?"
        r"|(?:noche|calle|parte|clase|torre|muerte|nave|tarde|fuente|especie|serie)s?|flor(?:es)?"
        r"|labor(?:es)?|raz[oó]n(?:es)?"
    )
    masculine = (
        r".*(?:os?|[oa]r(?:es)?|ajes?|ón|ones|bytes?)|mes(?:es)?|país(?:es)?|mil"
        r"|(?:hombre|pie|coche)s?"
    )
    conjunction = "y"
    halves = "medio", "media"
    date_link = " de "

    def __init__(self, tag: Tag) -> None:
        super().__init__(tag)
        if not self.cldr.uses_decimal_comma:
            self.point = "punto"
        if tag.region in _PESO_REGIONS:
            self.lexicon.symbols["$"] = "PSO"

    def number(self, written: str, gender: Gender = NO_GENDER) -> str:
        words = super().number(written, gender)
        # Before a noun, the last "uno" of "2,1 millones" may be shortened or agree.
        is_open = gender != NO_GENDER and self.split(written)[1] and words.endswith("uno")
        return guess(words, when=is_open)

    def day(self, match: Match, day: int) -> str:
        """Spain says "uno de mayo", and America "primero de mayo"."""
        if self.region and self.region != "ES":
            return super().day(match, day)
        return guess(self.whole(str(day)), when=day == 1 and not self.region)

    def part(self, denominator: int) -> str | None:
        digits = str(denominator)
        if denominator in (2, 3):
            return "medio" if denominator == 2 else "tercio"
        if 3 < denominator <= 10 or re.fullmatch("[1-9]00+", digits):
            return self.whole(digits, MASCULINE_ORDINAL).replace(" ", "")
        if 10 < denominator < 100:
            stem = self.whole(digits).replace(" y ", "i").translate(str.maketrans("éó", "eo"))
            return re.sub("a$|(?<=un)o$", "", stem) + "avo"
        return None

    def time(self, match: Match, hour: int, minute: int) -> str:
        hours = self.cardinal(str(hour), FEMININE)
        if minute:
            return f"{hours} y {self.minutes(minute)}"
        return hours if 1 <= hour <= 12 else f"{hours} horas"


class Portuguese(Romance):
    rules = (*_SHARED_RULES, degree_as_indicator, ordinal_rule(_PORTUGUESE_ENDINGS))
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
        "±=mais ou menos; ÷=dividido por; ==igual a",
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
