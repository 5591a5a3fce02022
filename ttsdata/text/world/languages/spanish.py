"""Spanish."""

import re

from ttsdata.common.languages import Tag
from ttsdata.text.draft import guess
from ttsdata.text.scanner import DIGITS, Match, rule, word_after
from ttsdata.text.tables import word_set
from ttsdata.text.world.languages import romance
from ttsdata.text.world.languages.romance import FEMININE_ORDINAL, MASCULINE_ORDINAL, Romance
from ttsdata.text.world.lexicon import FEMININE, NO_GENDER, Gender
from ttsdata.text.world.numerals import ordinal_rule
from ttsdata.text.world.usage import Usage

_SHORTENED = "ordinal-masculine-adjective"
_ENDINGS = romance.INDICATORS | dict.fromkeys(("er", ".er"), _SHORTENED)
_ENDINGS |= {stem + "o": MASCULINE_ORDINAL for stem in ("", "r", "er", "d", "t", "m", "v", "n")}
_ENDINGS |= {stem + "a": FEMININE_ORDINAL for stem in ("", "r", "er", "d", "t", "m", "v", "n")}
# Where "$" is a peso. Its key, "PSO", stands for that of any of them.
_PESO_REGIONS = word_set("AR CL CO CU DO MX UY")


@rule(DIGITS, r"(?<![\d.])([2-9]?[13])\.?[º°](?= )")
def _ordinal_before_noun(match: Match, say: "Spanish") -> str | None:
    """Shorten an ordinal before a masculine noun: "el 3.º piso" is "el tercer piso"."""
    is_masculine = say.is_counting(match) and say.gender_of(word_after(match)) != FEMININE
    return say.whole(match[1], _SHORTENED) if is_masculine else None


class Spanish(Romance):
    rules = (
        *romance.IBERIAN_RULES,
        _ordinal_before_noun,
        romance.degree_as_indicator,
        ordinal_rule(_ENDINGS),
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
        "±=más menos; ÷=entre",
        equals="igual a",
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
        self._region = tag.region
        if not self.cldr.uses_decimal_comma:
            self.point = "punto"
        if tag.region in _PESO_REGIONS:
            self.lexicon.symbols["$"] = "PSO"

    def number(self, written: str, gender: Gender = NO_GENDER) -> str:
        words = super().number(written, gender)
        # Before a noun, the last "uno" of "2,1 millones" may be shortened or agree.
        is_open = gender != NO_GENDER and self.split(written)[1] and words.endswith("uno")
        return guess(words, when=is_open)

    def day(self, day: int) -> str:
        """Spain says "uno de mayo", and America "primero de mayo"."""
        if self._region and self._region != "ES":
            return super().day(day)
        return guess(self.whole(str(day)), when=day == 1 and not self._region)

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
