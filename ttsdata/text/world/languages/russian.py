"""Russian: a number takes its case from a preposition or its noun, and its gender from the noun."""

import re

from ttsdata.languages import Tag
from ttsdata.text.draft import guess, join
from ttsdata.text.scanner import Match, after, stands_alone, word_after, word_before
from ttsdata.text.tables import word_set, word_table
from ttsdata.text.world.languages import russian_grammar as grammar
from ttsdata.text.world.languages import russian_ordinals as ordinals
from ttsdata.text.world.languages.russian_case import NOUN, case_at
from ttsdata.text.world.languages.russian_grammar import (
    ACCUSATIVE,
    GENITIVE,
    INSTRUMENTAL,
    LOCATIVE,
    NOMINATIVE,
    PREPOSITIONS,
    decline_adjective,
    ends_in_one,
)
from ttsdata.text.world.lexicon import FEMININE, MASCULINE, NO_GENDER, Gender, Noun
from ttsdata.text.world.locale import Case, Fraction, Locale
from ttsdata.text.world.usage import Usage

_FUNCTION_WORDS = word_set("а и или но же ли не это как что был была было были уже") | set(
    PREPOSITIONS
)
# "5 этаж" is the fifth floor, since five floors are "5 этажей".
_SERIES = word_set("век год день класс курс месяц номер подъезд ряд сезон том тур час этаж этап")
# Two to four of these are "двое", "трое" and "четверо".
_COLLECTIVES = word_set("детей людей суток ребят саней ножниц брюк часов")
_POWERS = {12: "триллионный", 9: "миллиардный", 6: "миллионный", 3: "тысячный"}
_PER = word_table("час=в час; минута=в минуту; секунда=в секунду; год=в год; тонна=на тонну")
_OBLIQUE_ENDINGS = ("ой", "ей", "ом", "ем", "ью", "го", "му", "ым", "ы", "и")
_MOST_DECIMALS = 6
_DIRECT = (NOMINATIVE, ACCUSATIVE)
# The number after one of these is said as a cardinal or as an ordinal: "глава пять", "глава пятая".
_NUMBERED = re.compile(
    "(?:глав|част|стать|страниц|книг|сери|сцен|лекци|том|раздел|пункт|урок|акт|явлени|действи)"
    "[аеиуыьюя]?"
)


def _may_be_ordinal(match: Match) -> bool:
    """Whether a number that counts no noun may be a heading, a day, a ruler or an early year."""
    if not re.fullmatch(r"\d{1,3}|1\d{3}(?<!00)", match[0]):
        return False
    lead = word_before(match).lower()
    is_year = len(match[0]) > 2 and not match[0].endswith("0") and lead in ("в", "с", "к")
    # A ruler's number: "Пётр 1".
    is_name = re.fullmatch("[А-Я][а-яё]{3,}", word_before(match)) and int(match[0]) <= 20
    return stands_alone(match) or is_year or bool(is_name) or bool(_NUMBERED.fullmatch(lead))


class Russian(Locale):
    rules = ordinals.RULES
    usage = Usage(
        names="RUB=рубль/рубля/рублей/рубля; USD=доллар/доллара/долларов/доллара; EUR=евро;"
        "GBP=фунт/фунта/фунтов/фунта; JPY=иена/иены/иен/иены; коп=копейка/копейки/копеек/копейки;"
        "UAH=гривна/гривны/гривен/гривны; CNY=юань/юаня/юаней/юаня; KZT=тенге;"
        "шт=штука/штуки/штук/штуки; чел=человек/человека/человек/человека",
        symbols="р=RUB; долл=USD; коп=коп; шт=шт; чел=чел; кв.м=m^2; кв.км=km^2; куб.м=m^3",
        other_words="с В",
        cents="RUB=копейка/копейки/копеек/копейки; EUR USD=цент/цента/центов/цента",
        scales="млн=миллион/миллиона/миллионов/миллиона; тыс=тысяча/тысячи/тысяч/тысячи;"
        "млрд=миллиард/миллиарда/миллиардов/миллиарда;"
        "трлн=триллион/триллиона/триллионов/триллиона;"
        "миллион миллиона миллионов=миллион/миллиона/миллионов/миллиона;"
        "миллиард миллиарда миллиардов=миллиард/миллиарда/миллиардов/миллиарда;"
        "тысяча тысячи тысяч=тысяча/тысячи/тысяч/тысячи",
        signs="&=и; №=номер; +=плюс; ×=умножить на; x /=на; §=параграф; ±=плюс-минус",
        equals="равно",
        point="запятая",
        near_scores="счёт счет счётом счетом",
        before_phones="тел телефон факс звоните телефону индекс; по",
    )

    def __init__(self, tag: Tag) -> None:
        super().__init__(tag)
        symbols = self.lexicon.symbols
        symbols |= {
            written.replace(".", ". "): key for written, key in symbols.items() if "." in written
        }

    def case_at(self, match: Match) -> Case:
        return case_at(match)

    def gender_of(self, noun: str) -> Gender:
        first = noun.partition(" ")[0]
        return FEMININE if first.endswith(("а", "я")) else MASCULINE

    def cardinal(self, digits: str, gender: Gender) -> str:
        name = "masculine" if gender == NO_GENDER else gender.name
        words = self.whole(digits, "-".join(filter(None, ["cardinal", name, self.case.name])))
        if self.case.name == LOCATIVE:
            # The spell-out rules leave twenty and thirty undeclined here.
            words = words.replace("дцать", "дцати")
        # Only "одна" and "тысяча" change in the accusative.
        is_open = self.case.may_be_object and re.search(r"\b(?:одна|тысяча)\b", words)
        return guess(re.sub("^одн[а-я]+ (?=тысяч)", "", words), is_open)

    def ordinal(self, digits: str, gender: str, case: str) -> str:
        """The spell-out rules lack round ordinals such as "девятисотый", so they are built here."""
        digits = digits.lstrip("0") or "0"
        zeros = len(digits) - len(digits.rstrip("0"))
        power = next((power for power in _POWERS if power <= zeros), 0)
        end = len(digits) - power
        start = max(0, end - 3)
        last, head = digits[start:end].lstrip("0") or "0", digits[:start]
        if power:
            word = self.prefix(last) * (last != "1") + _POWERS[power]
        elif zeros == 2 and last != "100":
            word = self.prefix(last) + "ый"
        else:
            word = self.whole(last, "ordinal-masculine")
        lead = (
            self.in_case(Case()).cardinal(head.ljust(len(digits), "0"), NO_GENDER) if head else ""
        )
        return decline_adjective(join([lead, word]), gender, case)

    def prefix(self, digits: str) -> str:
        """The form of a number inside a word: the "двадцатипяти" of "двадцатипятилетний"."""
        words = self.whole(digits, "cardinal-masculine-genitive").split()
        forms = word_table("одного=одно; ста=сто; девяноста=девяносто; тысячи=тысяче; одной=")
        return "".join(forms.get(word, word) for word in words)

    def in_sentence(self, match: Match) -> str:
        written = match[0]
        if re.fullmatch(r"1[5-9]\d\d|20\d\d", written):
            if year := ordinals.bare_year(match, self):
                return year
            return guess(self.number(written), not self.is_counting(match))
        found, digits = NOUN.match(after(match)), self.split(written)[0]
        if not found or found[1] in _FUNCTION_WORDS or self.split(written)[1]:
            # The noun that "от 1 до 2 недель" agrees with comes later.
            is_range = ends_in_one(digits) and re.match(r" до \d+ [а-я]", after(match))
            return guess(self.number(written), is_range or _may_be_ordinal(match))
        noun, case = found[1], self.case.name
        if noun in ("утра", "вечера", "ночи") and word_before(match).lower() == "в":
            return "час" if written == "1" else self.number(written)
        if ends_in_one(digits):
            return self._one(match, noun)
        if noun in _SERIES and case in _DIRECT:
            return guess(self.ordinal(digits, "masculine", case))
        if case == ACCUSATIVE and noun[-1] == "е" and noun not in ("кофе", "кафе"):
            # A noun in the singular is not counted: "в 5 классе", "на 3 этаже".
            is_feminine = noun in ("главе", "странице", "неделе", "минуте", "школе", "группе")
            return guess(self.ordinal(digits, "feminine" if is_feminine else "masculine", LOCATIVE))
        if digits[-1] in "234" and digits[-2:-1] != "1" and case in _DIRECT:
            if noun.endswith(("ов", "ев", "ей")):
                # Only living things as an object are counted so: "вижу двух студентов".
                is_object = case == ACCUSATIVE or self.case.may_be_object
                words = self.in_case(Case(GENITIVE)).number(written)
                return guess(words, noun in _COLLECTIVES or not is_object)
            gender, is_open = grammar.gender_after_two(noun)
            return guess(self.number(written, Gender(gender)), is_open)
        # A noun in a form that no cardinal takes calls for an ordinal: "5 глава", "20 века".
        return guess(
            self.number(written),
            noun[-1] in "аяоуюыие" and noun != "евро" and case != INSTRUMENTAL,
        )

    def _one(self, match: Match, noun: str) -> str:
        case = self.case.name
        if case in _DIRECT and noun[-1] in "ую":
            case = ACCUSATIVE
        elif case == ACCUSATIVE and noun[-1] in "ая" and not noun.endswith("мя"):
            # A living thing: "на одного человека".
            case = GENITIVE
        elif case == ACCUSATIVE and noun[-1] == "е":
            case = LOCATIVE
        elif case == GENITIVE and noun.endswith(("ом", "ем", "ью")):
            case = INSTRUMENTAL
        gender, is_open = grammar.gender_after_one(noun, case)
        # With no preposition, "1 дом" is in the nominative and "1 домом" is not.
        is_open |= case == NOMINATIVE and len(noun) > 4 and noun.endswith(_OBLIQUE_ENDINGS)
        # "1 место" is as likely the first place.
        is_open |= noun.startswith(("мест", "класс", "этаж", "век", "глав", "курс", "том", "част"))
        # A noun with no singular takes "одни".
        is_open |= noun in ("сутки", "часы", "брюки", "ножницы", "очки")
        # "Встретил 21 студента" has no feminine noun, and "1 дверью" no accusative.
        is_open |= self.case.may_be_object and noun[-1] in "ая"
        is_open |= self.case.is_guess or (case == ACCUSATIVE and noun.endswith("ью"))
        return guess(self.in_case(Case(case)).number(match[0], Gender(gender)), is_open)

    def is_counting(self, match: Match) -> bool:
        return word_after(match).islower() and word_after(match) not in _FUNCTION_WORDS

    def decimal(self, whole: str, decimals: str) -> str:
        if len(decimals) > _MOST_DECIMALS or len(whole) > self._max_digits:
            return guess(super().decimal(whole, decimals))
        parts = self._parts(
            decimals, self.ordinal("1" + "0" * len(decimals), "masculine", NOMINATIVE)
        )
        # 1,5 is more often said "полтора".
        is_open = self.case.is_guess or (whole, decimals) == ("1", "5")
        return guess(join([self._parts(whole, "целый"), parts]), is_open)

    def _parts(self, digits: str, name: str) -> str:
        """Count parts that an adjective names: "одна пятая", "две пятых"."""
        case = self.case.name
        if ends_in_one(digits):
            name = decline_adjective(name, "feminine", case)
        else:
            name = decline_adjective(name, "plural", GENITIVE if case in _DIRECT else case)
        return f"{self.cardinal(digits, FEMININE)} {name}"

    def fraction(self, fraction: Fraction, gender: Gender = NO_GENDER) -> str:
        whole, numerator, denominator = map(str, fraction)
        if fraction.is_half and fraction.whole:
            return guess(f"{self.cardinal(whole, gender)} с половиной", whole == "1")
        parts = self._parts(numerator, self.ordinal(denominator, "masculine", NOMINATIVE))
        return join([self._parts(whole, "целый") * bool(fraction.whole), parts])

    def count(self, written: str, noun: Noun, *, low: str = "") -> str:
        if Fraction.parse(written) or self.split(written)[1]:
            # A part of something is followed by the genitive singular in every case.
            noun = Noun({"other": noun.forms["other"]}, noun.gender)
        return super().count(written, noun, low=low)

    def inflect(self, noun: Noun, category: str) -> str:
        case, forms = self.case.name, noun.forms
        if case == NOMINATIVE or "many" not in forms:
            return super().inflect(noun, category)
        if case == GENITIVE:
            return forms["other" if category == "one" else "many"]
        if case == ACCUSATIVE and (category != "one" or noun.gender != FEMININE):
            return super().inflect(noun, category)
        gender = noun.gender.name if category == "one" else "plural"
        return grammar.decline_name(forms["other"], gender, case)

    def per(self, noun: Noun) -> str:
        # A price is "за килограмм", a dose "на килограмм" and a content "в килограмме".
        return _PER.get(noun.name()) or guess(super().per(noun))

    def date(self, match: Match, day: int, month: int, year: str) -> str:
        has_word = re.match(" года", after(match))
        years = (
            join([self.ordinal(year, "masculine", GENITIVE), "года" * (not has_word)])
            if year
            else ""
        )
        days = self.ordinal(str(day), "neuter", ordinals.case_of_day(match)) if day else ""
        return guess(
            join([days, self.cldr.months[month - 1], years]), not day or stands_alone(match)
        )

    def time(self, match: Match, hour: int, minute: int) -> str:
        words = self.duration(hour, minute)
        if self.case.name == NOMINATIVE:
            # With no preposition, "02:15" has no sure case, and may be minutes and seconds.
            return guess(words, minute or hour == 1)
        return re.sub("^один час", "час", words)

    def ends_sentence(self, match: Match) -> bool:
        return super().ends_sentence(match) and word_after(match) not in ("США", "РФ")

    def phone(self, groups: list[str]) -> str:
        say = self.in_case(Case())
        return ", ".join(say.number(each) if len(each) < 4 else say.digits(each) for each in groups)
