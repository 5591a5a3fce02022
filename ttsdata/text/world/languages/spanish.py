"""Spanish."""

import re

from ttsdata.languages import Tag
from ttsdata.text.draft import guess, join
from ttsdata.text.scanner import DIGITS, Match, rule, word_after
from ttsdata.text.tables import word_set
from ttsdata.text.world.languages.romance import (
    FEMININE_ORDINAL,
    INDICATORS,
    MASCULINE_ORDINAL,
    Romance,
    date_without_links,
    degree_as_indicator,
    late_hour,
    thousands,
)
from ttsdata.text.world.lexicon import FEMININE, NO_GENDER, Gender
from ttsdata.text.world.numerals import ordinal_rule
from ttsdata.text.world.usage import Usage

_SHORTENED = "ordinal-masculine-adjective"
_ENDINGS = INDICATORS | dict.fromkeys(("er", ".er"), _SHORTENED)
_ENDINGS |= {stem + "o": MASCULINE_ORDINAL for stem in ("", "r", "er", "d", "t", "m", "v", "n")}
_ENDINGS |= {stem + "a": FEMININE_ORDINAL for stem in ("", "r", "er", "d", "t", "m", "v", "n")}
# Where "$" is a peso. Its key, "PSO", stands for that of any of them.
_PESO_REGIONS = word_set("AR CL CO CU DO MX UY")


@rule(DIGITS, r"(?<![\d.])([2-9]?[13])\.?[º°](?= )")
def _ordinal_before_noun(match: Match, say: "Spanish") -> str | None:
    """ "El 3.º piso" is "el tercer piso"."""
    is_masculine = say.is_counting(match) and say.gender_of(word_after(match)) != FEMININE
    return say.whole(match[1], _SHORTENED) if is_masculine else None


class Spanish(Romance):
    rules = (
        thousands,
        late_hour,
        date_without_links,
        _ordinal_before_noun,
        degree_as_indicator,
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
        return guess(
            words, gender != NO_GENDER and self.split(written)[1] and words.endswith("uno")
        )

    def day(self, day: int) -> str:
        """Spain says "uno de mayo", and America "primero de mayo"."""
        if self._region and self._region != "ES":
            return super().day(day)
        return guess(self.whole(str(day)), day == 1 and not self._region)

    def part(self, denominator: int, *, is_plural: bool) -> str | None:
        digits = str(denominator)
        if denominator in (2, 3):
            name = "medio" if denominator == 2 else "tercio"
        elif 3 < denominator <= 10 or re.fullmatch("[1-9]00+", digits):
            name = self.whole(digits, MASCULINE_ORDINAL).replace(" ", "")
        elif 10 < denominator < 100:
            stem = self.whole(digits).replace(" y ", "i").translate(str.maketrans("éó", "eo"))
            name = re.sub("a$|(?<=un)o$", "", stem) + "avo"
        else:
            return None
        return name + "s" * is_plural

    def time(self, match: Match, hour: int, minute: int) -> str:
        minutes = f"y {self.whole(str(minute))}" if minute else ""
        return join(
            [self.cardinal(str(hour), FEMININE), minutes or "horas" * (hour > 12 or not hour)]
        )
