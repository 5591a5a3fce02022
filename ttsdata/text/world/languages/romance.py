"""French, Italian, Spanish and Portuguese, in which a number agrees with the noun it counts."""

import re
from typing import ClassVar

from ttsdata.common.languages import Tag
from ttsdata.text.characters import FRACTION_SLASH, digits_of
from ttsdata.text.draft import guess, join
from ttsdata.text.scanner import DIGITS, Match, after, rule, stands_alone, word_after, word_before
from ttsdata.text.tables import word_set, word_table
from ttsdata.text.world.calendar import DAY, is_after
from ttsdata.text.world.lexicon import FEMININE, MASCULINE, NO_GENDER, Gender, Noun
from ttsdata.text.world.locale import Fraction, Locale
from ttsdata.text.world.numerals import ordinal_rule
from ttsdata.text.world.usage import Usage

_MASCULINE_ORDINAL = "ordinal-masculine"
_FEMININE_ORDINAL = "ordinal-feminine"
_INDICATORS = word_table(f"º .º={_MASCULINE_ORDINAL}; ª .ª={_FEMININE_ORDINAL}")

_LABELS = word_set("""
    año ano artículo artigo articolo capítulo capitolo chapitre día dia nivel número numero numéro
    página pagina page parte paso fase""")
_ARTICLES = word_set("il al del dal nel el o no do ao le au du")

_FRENCH_ENDINGS = dict.fromkeys(("er", "e", "è", "ème", "eme", "ième", "ieme"), _MASCULINE_ORDINAL)
_FRENCH_ENDINGS |= dict.fromkeys(("re", "ère", "ere"), _FEMININE_ORDINAL)
_FRENCH_ENDINGS |= dict.fromkeys(("ers", "es", "èmes", "ièmes"), _MASCULINE_ORDINAL + "-plural")
_FRENCH_ENDINGS |= dict.fromkeys(("res", "ères"), _FEMININE_ORDINAL + "-plural")

# Before these sounds "un" is "uno": "uno zaino", "uno studente".
_TAKES_UNO = re.compile("[xyz]|s[^aeiouàèéìòù]|gn|ps")
_SHORTENED = "ordinal-masculine-adjective"
_SPANISH_ENDINGS = _INDICATORS | dict.fromkeys(("er", ".er"), _SHORTENED)
_STEMS = ("", "r", "er", "d", "t", "m", "v", "n")
_SPANISH_ENDINGS |= {stem + "o": _MASCULINE_ORDINAL for stem in _STEMS}
_SPANISH_ENDINGS |= {stem + "a": _FEMININE_ORDINAL for stem in _STEMS}
# Where "$" is a peso. Its key, "PSO", stands for that of any of them.
_PESO_REGIONS = word_set("AR CL CO CU DO MX UY")

_PORTUGUESE_ENDINGS = _INDICATORS | {"o": _MASCULINE_ORDINAL, "a": _FEMININE_ORDINAL}


class Romance(Locale):
    # Words after a number that are no nouns.
    function_words: ClassVar[frozenset[str]]
    # Patterns for nouns, in order: those that may have either gender, exceptions that are
    # masculine, the feminine ones, then the masculine ones.
    either: ClassVar[str] = "(?!)"
    exceptions: ClassVar[str]
    feminine: ClassVar[str]
    masculine: ClassVar[str]
    # "And", and the masculine and feminine of "half" before a noun.
    conjunction: ClassVar[str]
    halves: ClassVar[tuple[str, str]]
    date_link = " "

    def gender_of(self, noun: str) -> Gender:
        noun = re.split("[ -]", noun.lower())[0]
        is_open = bool(re.fullmatch(self.either, noun))
        if re.fullmatch(self.exceptions, noun):
            return Gender("masculine", is_guess=is_open)
        if re.fullmatch(self.feminine, noun):
            return Gender("feminine", is_guess=is_open)
        return Gender("masculine", is_guess=is_open or not re.fullmatch(self.masculine, noun))

    def is_counting(self, match: Match) -> bool:
        noun = word_after(match)
        return noun.islower() and noun not in self.function_words and noun not in self.cldr.months

    def in_sentence(self, match: Match) -> str:
        written = match[0]
        noun = word_after(match)
        month = re.match(r"(?: de)? (\w+)", after(match))
        if written == "1" and month and month[1] in self.cldr.months:
            return self.day(match, 1)
        if len(written) <= 2 and word_before(match).lower() in self.cldr.months:
            # A speaker may turn "enero 5" round.
            return guess(self.number(written), when=not self.is_counting(match))
        if word_before(match).lower() in ("la", "las", "às", "das") and not self.is_counting(match):
            return self.number(written, FEMININE if self.language != "it" else NO_GENDER)
        # What is not plural is not counted: "en 1800 llega" has a verb.
        agrees = written == "1" or noun.endswith(("s", "x")) or noun == "mil"
        if not (agrees and self.is_counting(match)) or word_before(match).lower() in _LABELS:
            return self.number(written)
        if digits_of(written).endswith("000000") and not self.split(written)[1]:
            # French would join its "de" to a vowel, which is beyond this match.
            is_elided = self.language == "fr" and noun[0] in "aeéiouh"
            return guess(join([self.number(written), self.usage.of]), when=is_elided)
        return self.number(written, self.gender_of(noun))

    def part(self, denominator: int) -> str | None:
        """The name of one part in `denominator`, such as "quinto", if it has one."""
        raise NotImplementedError

    def plural(self, part: str) -> str:
        return part if part.endswith("s") else part + "s"

    def fraction(self, fraction: Fraction, gender: Gender = NO_GENDER) -> str:
        whole, numerator, denominator = map(str, fraction)
        part = self.part(fraction.denominator) if fraction.denominator > 1 else None
        if not part:
            words = join([self.whole(numerator), self.signs["⁄"], self.whole(denominator)])
        elif fraction.is_half and (fraction.whole or gender != NO_GENDER):
            words = guess(self.halves[gender.name == "feminine"], when=gender.is_guess)
        else:
            of = self.usage.of if gender != NO_GENDER and not fraction.whole else ""
            parts = self.plural(part) if fraction.numerator > 1 else part
            words = join([self.cardinal(numerator, MASCULINE), parts, of])
        if not fraction.whole:
            return words
        # A speaker may put the noun after the whole part: "una hora y media".
        rest = re.sub("une? demi", "demi", words)
        return guess(join([self.whole(whole), self.conjunction, rest]), when=gender != NO_GENDER)

    def duration(self, *parts: int) -> str:
        # The last part follows "and": "dos horas y cinco segundos".
        *earlier, last = self.duration_parts(*parts)
        return " ".join([*earlier, self.conjunction, last]) if earlier else last

    def day(self, match: Match, day: int) -> str:
        """Say the day of a month, which is an ordinal only if it is the first."""
        return self.whole(str(day), _MASCULINE_ORDINAL if day == 1 else None)


@rule(DIGITS, r"([1-9]\d{0,2})°(?! ?[CFKNSEOWcf]\b|\d)")
def _degree_as_indicator(match: Match, say: Romance) -> str | None:
    """Say "il 1° maggio" and "3° lugar" with ordinals: keyboards have "°" and not "º"."""
    has_article = word_before(match).lower() in _ARTICLES
    if has_article or (say.is_counting(match) and say.language != "fr"):
        return guess(say.whole(match[1], _MASCULINE_ORDINAL), when=not has_article)
    degrees = say.lexicon.noun("°")
    return guess(say.count(match[1], degrees)) if degrees and stands_alone(match) else None


@rule(DIGITS, r"(?<![\d.,])2n?d(e?s?)\b")
def _second(match: Match, say: Romance) -> str:
    return "second" + match[1]


@rule("1", rf"1[/{FRACTION_SLASH}]2[ -](?=[^\W\d_])")
def _half_after_article(match: Match, say: Romance) -> str | None:
    """Say the half of "une 1/2 heure" without a second article."""
    return "demi-" if word_before(match).lower() in ("un", "une", "le", "la", "en") else None


class French(Romance):
    rules = (_second, _half_after_article, _degree_as_indicator, ordinal_rule(_FRENCH_ENDINGS))
    usage = Usage(
        names="USD=dollar/dollars; EUR=euro/euros; GBP=livre/livres; JPY=yen/yens;CHF=franc/francs",
        symbols="ko Ko=kB; Mo=MB; Go=GB; To=TB; mn=min",
        # "Un livre" is a book, and "une livre" a pound.
        other_words="livre livres",
        genders="GBP=feminine",
        cents="EUR CHF=centime/centimes; USD=cent/cents; GBP=penny/pence",
        cents_link="et",
        scales="k=mille; M million millions=million/millions;"
        "Md Mds milliard milliards=milliard/milliards",
        of="de",
        signs="&=et; +=plus; - :=à; ^=puissance; ×=fois; x /=par; ⁄=sur; n° N° nº=numéro;"
        "±=plus ou moins; ÷=divisé par; ==égale",
        before_dates="le du au",
        after_times="h heures",
        near_scores="score gagné perdu échelle",
        before_phones="tél tel téléphone portable fax appelez composez postal; est le au",
        eras="av.J.-C=avant Jésus-Christ; apr.J.-C ap.J.-C=après Jésus-Christ",
        decimals_in_pairs=True,
    )
    function_words = word_set("""
        à a après au aux avec contre d dans de des du en est et l la le les mais ou par pour que
        qui sans sont sous sur vers""")
    either = r"(?!mois$|fois$|saison|maison).*(?:[^st]ion(?<!illion)|[sç]on|eur|[^i]té|ié|oi)s?"
    exceptions = r"(?:comité|silence|murmure|hectare|squelette|cimetière|mois)s?"
    feminine = (
        r"(?:.*(?:tion|sion|ette|ance|ence|ure|ité|elle|ière)|femme|fille|personne|minute|seconde"
        r"|semaine|année|journée|nuit|page|place|ville|maison|voiture|tasse|cuillère|pièce|tonne"
        r"|chambre|équipe|victoire|école|pomme|bouteille|chose|victime|roupie|.*calorie|once"
        r"|main|dent|clé|fleur|couleur|saison|.*seconde|mer|fin|forêt|eau|peau|part|mort|tribu)s?|fois|voix"
    )
    masculine = r".*(?:[^es]|age|isme|mètre|gramme|litre|homme|degré)[sx]?|mois|pays"
    conjunction = "et"
    halves = "un demi", "une demi"

    def part(self, denominator: int) -> str | None:
        if denominator > 100 and not re.fullmatch("10+", str(denominator)):
            return None
        names = {2: "demi", 3: "tiers", 4: "quart"}
        return names.get(denominator) or self.whole(str(denominator), _MASCULINE_ORDINAL)

    def count(self, written: str, noun: Noun, *, low: str = "") -> str:
        return _elided(super().count(written, noun, low=low))

    def count_millions(self, amount: str, noun: Noun) -> str:
        return _elided(super().count_millions(amount, noun))

    def time(self, match: Match, hour: int, minute: int) -> str:
        minutes = self.cardinal(str(minute), FEMININE) if minute else ""
        name = "heures" if hour > 1 else "heure"
        return join([self.cardinal(str(hour), FEMININE), name, minutes])


def _elided(words: str) -> str:
    return re.sub(r" de (?=[aeéiou]|he[uc]|habit)", " d'", words)


class Italian(Romance):
    rules = (_degree_as_indicator, ordinal_rule(_INDICATORS))
    usage = Usage(
        names="%=per cento; USD=dollaro/dollari; EUR=euro; GBP=sterlina/sterline; JPY=yen",
        other_words="ha mi",
        genders="%=none",
        cents="EUR USD CHF=centesimo/centesimi",
        cents_link="e",
        scales="mln milione milioni=milione/milioni; mld miliardo miliardi=miliardo/miliardi",
        of="di",
        signs="&=e; +=più; × x /=per; ⁄=su; n° N°=numero; ==uguale a",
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
        return "mezzo" if denominator == 2 else self.whole(str(denominator), _MASCULINE_ORDINAL)

    def plural(self, part: str) -> str:
        return part[:-1] + "i"

    def time(self, match: Match, hour: int, minute: int) -> str:
        hours = "una" if hour == 1 else self.whole(str(hour))
        return join([hours, f"e {self.whole(str(minute))}" if minute else ""])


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


_IBERIAN_RULES = (_thousands, _late_hour, _date_without_links, _degree_as_indicator)


@rule(DIGITS, r"(?<![\d.])([2-9]?[13])\.?[º°](?= )")
def _ordinal_before_noun(match: Match, say: "Spanish") -> str | None:
    """Shorten an ordinal before a masculine noun: "el 3.º piso" is "el tercer piso"."""
    is_masculine = say.is_counting(match) and say.gender_of(word_after(match)) != FEMININE
    return say.whole(match[1], _SHORTENED) if is_masculine else None


class Spanish(Romance):
    rules = (_ordinal_before_noun, *_IBERIAN_RULES, ordinal_rule(_SPANISH_ENDINGS))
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
            return self.whole(digits, _MASCULINE_ORDINAL).replace(" ", "")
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
    rules = (*_IBERIAN_RULES, ordinal_rule(_PORTUGUESE_ENDINGS))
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
        if denominator > 10 and not re.fullmatch("10+", digits):
            return self.whole(digits) + " avos"
        return {2: "meio", 3: "terço"}.get(denominator) or self.whole(digits, _MASCULINE_ORDINAL)

    def time(self, match: Match, hour: int, minute: int) -> str:
        """Say a time: "nove horas e cinco" or, after a preposition, "às nove e cinco"."""
        words = [self.cardinal(str(hour), FEMININE)]
        if not (hour and minute and is_after(match, self.usage.before_times)):
            words.append("horas" if hour > 1 else "hora")
        if minute:
            words += ["e", self.whole(str(minute))]
        return join(words)
