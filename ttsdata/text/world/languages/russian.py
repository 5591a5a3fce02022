"""Russian: a number takes its case from a preposition or its noun, and its gender from the noun."""

import re

from ttsdata.common.languages import Tag
from ttsdata.text.draft import guess, join
from ttsdata.text.scanner import (
    DIGITS,
    Match,
    after,
    before,
    rule,
    stands_alone,
    word_after,
    word_before,
)
from ttsdata.text.tables import any_of, word_set, word_table
from ttsdata.text.world.calendar import DAY, MONTH
from ttsdata.text.world.lexicon import FEMININE, MASCULINE, NO_GENDER, Gender, Noun
from ttsdata.text.world.locale import Case, Fraction, Locale
from ttsdata.text.world.usage import Usage

# The cases, by their names in the spell-out rules, which call the instrumental "ablative".
NOMINATIVE = ""
GENITIVE = "genitive"
DATIVE = "dative"
ACCUSATIVE = "accusative"
INSTRUMENTAL = "ablative"
LOCATIVE = "locative"
_CASES = (NOMINATIVE, GENITIVE, DATIVE, ACCUSATIVE, INSTRUMENTAL, LOCATIVE)

_HARD = word_table("""
    masculine=ый ого ому ый ым ом; feminine=ая ой ой ую ой ой; neuter=ое ого ому ое ым ом;
    plural=ые ых ым ые ыми ых""")
_THIRD = word_table("""
    masculine=ий ьего ьему ий ьим ьем; feminine=ья ьей ьей ью ьей ьей;
    neuter=ье ьего ьему ье ьим ьем; plural=ьи ьих ьим ьи ьими ьих""")

_PREPOSITIONS = word_table(f"""
    без до из от у для около после более менее больше меньше свыше порядка против кроме среди вместо
    из-за течение старше младше выше ниже дольше с со нет достиг достигла достигло достигли
    достигает достигают достичь достигнет начале конце середине вокруг возле вблизи ради внутри
    сверх помимо накануне дороже дешевле хватает хватило хватит возрасте размере высоте глубине
    расстоянии количестве пределах протяжении рамках уровне помощью={GENITIVE}; к ко благодаря
    согласно={DATIVE}; над перед между={INSTRUMENTAL}; о об при={LOCATIVE};
    в во на за под через по про спустя={ACCUSATIVE}""")
_FUNCTION_WORDS = word_set("а и или но же ли не это как что был была было были уже")
_FUNCTION_WORDS |= set(_PREPOSITIONS)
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
# The gender and case that each ending shows. "-й", "-е" and "-м" have several.
_ENDINGS = word_table("""
    й ый ий=masculine; го ого его=masculine genitive; му ому ему=masculine dative;
    м ом ем=masculine locative; ым им=masculine ablative; я ая ья=feminine;
    ю ую ью=feminine accusative; ой ей=feminine genitive; е ое ье=neuter; ые=plural;
    х ых=plural genitive; ми ыми=plural ablative""")
_YEAR_WORDS = {NOMINATIVE: "год", ACCUSATIVE: "год", GENITIVE: "года", INSTRUMENTAL: "годом"}
_YEARS_WORDS = {GENITIVE: "годов", DATIVE: "годам", INSTRUMENTAL: "годами", LOCATIVE: "годах"}


def _ends_in_one(digits: str) -> bool:
    """Whether the noun after this number is in the singular, as after 21 but not 11."""
    return digits.endswith("1") and not digits.endswith("11")


def _decline_adjective(masculine: str, gender: str, case: str) -> str:
    """Decline the last word of "двадцать первый", "третий" or "целый"."""
    if gender == "masculine" and case in (NOMINATIVE, ACCUSATIVE):
        return masculine
    endings = _THIRD if masculine.endswith("третий") else _HARD
    ending = endings[gender].split()[_CASES.index(case)]
    stem = masculine[:-2]
    return stem + (ending.replace("ы", "и") if stem[-1:] in "кгх" else ending)


_NOUN_ENDINGS = {
    "plural": {DATIVE: "ам", INSTRUMENTAL: "ами", LOCATIVE: "ах"},
    "masculine": {DATIVE: "у", INSTRUMENTAL: "ом", LOCATIVE: "е"},
    "feminine": {DATIVE: "е", INSTRUMENTAL: "ой", LOCATIVE: "е", ACCUSATIVE: "у"},
}
_SOFT = str.maketrans("аоу", "яею")


def _decline_name(genitive: str, gender: str, case: str) -> str:
    """Decline "квадратного метра" or "минуты", given in the genitive singular, up to its noun."""
    words = genitive.split()
    for place, word in enumerate(words):
        if adjective := re.fullmatch("(.+)(?:ого|ой)", word):
            words[place] = _decline_adjective(adjective[1] + "ый", gender, case)
        elif word != "{}":
            ending = _NOUN_ENDINGS.get(gender, {}).get(case)
            if ending and word[-1] in "аяыи":
                is_soft = word[-1] == "я" or (word[-1] == "и" and word[-2] not in "кгхжшчщ")
                ending = "ей" if word.endswith("чи") and ending == "ой" else ending
                words[place] = word[:-1] + (ending.translate(_SOFT) if is_soft else ending)
            break
    return " ".join(words)


def _case_of_plural(noun: str) -> str | None:
    """The case that only this ending can have, as in "книгах", "книгами" and "книгам"."""
    if len(noun) < 4 or noun.endswith(("реклам", "драм", "панорам", "черепах", "рубах", "монах")):
        return None
    if noun.endswith(("ах", "ях")):
        return LOCATIVE
    if noun.endswith(("ами", "ями", "ьми", "ыми", "ими")):
        return INSTRUMENTAL
    return DATIVE if noun.endswith(("ам", "ям")) else None


_MASCULINE_IN_A = re.compile("(?:мужчин|дедушк|юнош|дяд|пап|коллег|судь)[аяыи]|пути|кофе|евро")
# After a number that ends in one: the endings of a feminine noun or adjective in each case.
_FEMININE = {
    NOMINATIVE: "[ая]|[чшжщ]ь|сть",
    ACCUSATIVE: "[ую]|[чшжщ]ь|сть",
    GENITIVE: "[ыи]|[ое]й",
    DATIVE: "[еи]|[ое]й",
    INSTRUMENTAL: "[ое]й|ью",
    LOCATIVE: "[ое]й",
}


def _gender_after_one(noun: str, case: str) -> tuple[str, bool]:
    """The gender of a noun in the singular, and whether it is a guess."""
    if _MASCULINE_IN_A.fullmatch(noun):
        return "masculine", False
    if re.search(f"(?:{_FEMININE[case]})$", noun) and noun not in ("имя", "время"):
        return "feminine", False
    if case in (NOMINATIVE, ACCUSATIVE) and (noun[-1] in "оеё" or noun.endswith("мя")):
        return "neuter", False
    is_soft = noun[-1] == "ь" and noun not in ("день", "рубль") and not noun.endswith("тель")
    return "masculine", is_soft or (case == LOCATIVE and not noun.endswith(("ом", "ем", "у")))


def _gender_after_two(noun: str) -> tuple[str, bool]:
    """The gender of a noun after "два" or "две", in the genitive, and whether it is a guess."""
    # An adjective before a feminine noun is in the nominative plural: "две новые книги".
    if noun.endswith(("ы", "и", "ые")) and not _MASCULINE_IN_A.fullmatch(noun):
        return "feminine", False
    return "masculine", noun[-1] not in "аяыи"


_NOUN = re.compile(r"(?:(?:[-–]| или | и )\d+)? (?:[а-яё]+[ыи]х )?([а-яё]+)")
_LEAD = re.compile(r"(?:^|[\s(«\"])([а-яё-]+) (?:[-+−$€]|\d+[-–])?$")
# The preposition and the noun of the first number in "около 5 книг или 6".
_EARLIER = re.compile(r"([а-яё-]+) \d[\d,]*( [а-яё]+)? (?:и|или) $")
_DIRECTION = re.compile(r" (?:от |к (?:северу|югу|западу|востоку)|(?:север|юж|запад|восточ)нее)")
# "Дом стоит в пяти километрах", but "путь длиной в пять километров".
_DISTANCE = re.compile(r"\d ?к?м\.?$")
_MEASURED = re.compile(r"(?:ин|от)о[йю] в $")
_ABSENT = re.compile(r"\bне (?:было|будет|име[а-я]+|[а-я]+ло и) $")
# "В районе пяти часов", but "в нашем районе пять школ".
_OFTEN_BEFORE_GENITIVE = word_set("районе составе ранее раньше позднее позже имени")
_VERB_WITH_GENITIVE = re.compile(
    "(?:лиш[аиеё]|бо[ия][тлш]|избе[гж]|косн|каса[елю]|доби[лтв]|дожд[аеё]|удосто|достиг)[а-я]{2,}"
)
# A word that looks like a noun, and that no preposition governs: the "отряд" of "отряд ста бойцов".
_FREE_NOUN = re.compile(
    r"(?:([а-яё-]+) )?\b([а-яё]{3,}[бвгджзклнпрстфцчшщаяыиь])(?<!с[яь]|ли|ла|[её]л) $"
)
_NOT_NOUNS = word_set("""
    была были будет будут есть лишь почти здесь теперь опять снова сегодня вчера завтра тогда
    когда если хотя ведь чтобы пока сейчас назад меня тебя себя плюс минус номер""")
# Endings of verbs that can have an object, and of nouns that are made from verbs.
_VERB = re.compile(r"(?!был.?$|будет$).*(?:[аеиыя]л[аио]?|[аеиыуя]ть|[еёиаяую]т|[еёи]те|шь|[ую])")
_VERBAL_NOUN = re.compile(r".{3,}(?:[нт]и(?:[еяию]|ем)|ци(?:[яию]|ей)|ств(?:[оаеу]|ом))")
_BEFORE_NAMED_DAYS = word_set("сегодня завтра вчера было будет на за по про")


def _is_end_of_series(lead: str, preceding: str, following: str) -> bool:
    """Whether a number is either end of "с 1 по 21 страницу", whose numbers are ordinals."""
    if lead == "по":
        return bool(re.search(r"\bсо? \d+ по $", preceding))
    return lead == "с" and bool(re.match(r" по \d", following))


def _follows_free_noun(preceding: str) -> bool:
    found = _FREE_NOUN.search(preceding)
    return found is not None and found[1] not in _PREPOSITIONS and found[2] not in _NOT_NOUNS


def _case_of_day(match: Match) -> str:
    """A day is in the genitive, as in "пятого мая", unless a word before it calls for another."""
    lead = word_before(match).lower()
    governed = _PREPOSITIONS.get(lead)
    if governed in (DATIVE, INSTRUMENTAL, LOCATIVE):
        return governed
    if lead == "с" and "поздрав" in before(match).lower():
        return INSTRUMENTAL
    if re.match(r"(?: [а-я]+)? [-–—] [а-я]", after(match)) and not governed:
        # The subject of "9 мая — праздник".
        return NOMINATIVE
    return NOMINATIVE if lead in _BEFORE_NAMED_DAYS else GENITIVE


@rule(DIGITS, r"(?<![\d.,])(\d{1,9})-?(ти|ух|[её]х|[её]м|и|ми|мя|х)(?![а-яё])(-(?=[а-я]))?")
def _cardinal_with_ending(match: Match, say: "Russian") -> str | None:
    """Say "5-ти" and "2-х" as declined cardinals. "90-х" and "90-ми" are left, as decades."""
    digits, ending, hyphen = match.groups()
    fits = {"ми": "78", "мя": "234", "х": "234", "ем": "4", "ём": "34"}.get(ending, DIGITS)
    if digits[-1] not in fits:
        return None
    case = {"ем": DATIVE, "ём": DATIVE, "мя": INSTRUMENTAL}.get(ending, GENITIVE)
    words = say.whole(digits, f"cardinal-masculine-{case}")
    return words + "-" if hyphen else words


@rule(DIGITS, rf"(?<![\d.,])(\d{{1,9}})-?({any_of(_ENDINGS)})(?![а-яё/^]|\d)")
def _ordinal_with_ending(match: Match, say: "Russian") -> str | None:
    """Say "3-го" or "5-я" in the gender and case that its ending and its neighbours show."""
    digits, ending = match.groups()
    if ending == "м" and "-" not in match[0]:
        return None
    if ending in ("ю", "ью") and _case_of_plural(word_after(match)) == INSTRUMENTAL:
        # "5-ю книгами" has a cardinal.
        return say.whole(digits, f"cardinal-masculine-{INSTRUMENTAL}")
    gender, _, case = _ENDINGS[ending].partition(" ")
    lead = word_before(match).lower()
    noun = word_after(match).lower()
    governed = _PREPOSITIONS.get(lead)
    is_open = False
    is_oblique = governed not in (None, ACCUSATIVE)
    may_be_years = noun.startswith(("год", "гг")) or len(digits) == 4 or not noun
    is_decade = digits[-1] == "0" and may_be_years
    if ending == "ой" and digits[-1] in "02678" and not governed and noun[-1:] not in tuple("еиы"):
        gender = "masculine"
        case = NOMINATIVE
    elif ending == "й" and (noun.endswith(("е", "и", "ы", "ой", "ей")) or is_oblique):
        gender = "feminine"
        case = GENITIVE
    elif ending == "й":
        is_open = bool(governed) and not noun
    elif ending == "е":
        gender = "plural" if is_decade or noun.endswith(("ы", "и", "ые")) else gender
        # With no noun, "5-е" is a day or a plural.
        is_open = not noun and not governed and (not is_decade or int(digits) <= 30)
    elif ending == "м" and (governed in (DATIVE, INSTRUMENTAL) or lead in ("с", "со", "за", "под")):
        # The instrumental singular and the dative plural are the same word.
        case = INSTRUMENTAL
    elif ending == "м" and governed not in (ACCUSATIVE, LOCATIVE):
        case = INSTRUMENTAL if before(match) else LOCATIVE
        is_open = True
    return guess(say.ordinal(digits, gender, case), when=is_open)


@rule(DIGITS, r"(?<![\d.,])([1-9]\d{0,3})-(?=[а-яё]{4})([а-яё]+)")
def _compound(match: Match, say: "Russian") -> str:
    """Say "5-летний" as one word: "пятилетний"."""
    return say.prefix(match[1]) + match[2]


@rule(
    DIGITS,
    r"(?<![\d.,])(0?[1-9]|[12]\d|3[01])(?=(?:(?: по | до | и | ?[-–] ?)\d\d?)? ([а-я]{3,8})\b)",
)
def _day(match: Match, say: "Russian") -> str | None:
    if match[2] not in say.cldr.months and match[2] != "числа":
        return None
    # With no sentence around it, a date is "пятое мая" or "пятого мая".
    is_alone = not before(match) and re.fullmatch(r" \w+(?: \d{4}(?: г| года)?)?\W*", after(match))
    return guess(say.ordinal(match[1], "neuter", _case_of_day(match)), when=is_alone)


@rule(
    DIGITS,
    r"(?<![\d.,])(?P<first>[12]\d{3}|[1-9]\d\d(?= год[уа]?\b))"
    r"(?:(?P<link> ?[-–—] ?| по | и )(?P<last>[12]\d{3}))?"
    r"(?: ?(?P<short>гг?)\b(?P<stop>\.?)|(?= (?P<word>год(?:[ауы]|о[мв]|а[хм]|ами)?)\b))",
)
def _year(match: Match, say: "Russian") -> str | None:
    """Say a year, or two, before "год" or "г.", as an ordinal in the case of that word."""
    lead = word_before(match).lower()
    word = match["word"]
    governed = _PREPOSITIONS.get(lead, GENITIVE if lead.isalpha() else NOMINATIVE)
    if match["short"] == "г" and not match["stop"] and match["first"].endswith("00"):
        # "1500 г муки" has grams.
        return None
    if len(match["first"]) == 3 and word == "года" and match["first"][-1] in "234":
        return None
    by_word = {name: case for case, name in (*_YEAR_WORDS.items(), *_YEARS_WORDS.items())}
    case = by_word.get(word, LOCATIVE if lead in ("в", "во") else governed)
    if word == "году":
        case = DATIVE if governed == DATIVE else LOCATIVE
    case = ACCUSATIVE if word == "годы" else case
    words = say.ordinal(match["first"], "masculine", governed if match["link"] == " по " else case)
    if match["last"]:
        case = ACCUSATIVE if match["link"] == " по " else case
        words += match["link"] + say.ordinal(match["last"], "masculine", case)
    if word:
        return words
    is_plural = match["short"] == "гг"
    name = _YEARS_WORDS.get(case, "годы") if is_plural else _YEAR_WORDS.get(case, "году")
    is_open = lead not in _PREPOSITIONS and lead not in say.cldr.months
    return guess(f"{words} {name}", when=is_open) + say.final_stop(match)


@rule(DIGITS, rf"(?<![\d.,]){DAY}\.{MONTH}\.(?P<year>\d{{4}}) ?г\b(?P<stop>\.?)")
def _date_with_letter(match: Match, say: "Russian") -> str:
    """Say "12.05.1999 г.", whose last letter stands for "года"."""
    words = say.date(match, int(match["day"]), int(match["month"]), match["year"])
    return words + say.final_stop(match)


def _bare_year(match: Match, say: "Russian") -> str | None:
    """Four digits with no "год": a year after a month or a preposition, and otherwise a count."""
    lead = word_before(match).lower()
    if lead in say.cldr.months:
        return say.ordinal(match[0], "masculine", GENITIVE)
    is_counting = re.match(r" [а-я]+(?:ов|ей|век|лет)\b", after(match))
    if lead not in _PREPOSITIONS or is_counting or match[0].endswith("00"):
        return None
    case = LOCATIVE if lead == "в" else _PREPOSITIONS[lead]
    return guess(say.ordinal(match[0], "masculine", case))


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
    rules = (_cardinal_with_ending, _ordinal_with_ending, _compound, _day, _year, _date_with_letter)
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
        signs="&=и; №=номер; +=плюс; ×=умножить на; x /=на; §=параграф; ±=плюс-минус; ==равно",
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
        """The case of a number, as far as the words on each side of it show."""
        preceding = before(match).lower()
        following = after(match)
        found = _LEAD.search(preceding)
        lead = found[1] if found else ""
        is_bare = not re.search(r"[^\d\s.,]", match[0])
        is_time = ":" in match[0]
        noun = _NOUN.match(following) if is_bare else None
        case = _case_of_plural(noun[1]) if noun else None
        if case:
            return Case(case)
        if lead == "в" and not is_bare and not is_time and _DIRECTION.match(following):
            return Case(LOCATIVE)
        if lead == "в" and _DISTANCE.search(match[0]) and not _MEASURED.search(preceding):
            return Case(LOCATIVE, is_guess=True)
        if _is_end_of_series(lead, preceding, following):
            return Case(GENITIVE if lead == "с" else ACCUSATIVE, is_guess=is_bare)
        if lead in ("с", "со"):
            # "From" or "with": a range shows which.
            is_range = re.match(r"(?: \w+)? (?:до|по) ", following) or is_time
            return Case(GENITIVE, is_guess=not is_range and not noun)
        is_amount = (noun or not is_bare) and not is_time
        if lead == "по" and is_amount and _ends_in_one(match[0].split()[0]):
            # "По одному яблоку", but "по два яблока".
            return Case(DATIVE)
        if lead in _PREPOSITIONS:
            return Case(_PREPOSITIONS[lead])
        earlier = _EARLIER.search(preceding)
        if earlier and earlier[1] in _PREPOSITIONS:
            # After a noun, the "и" may as well start another clause.
            case = _PREPOSITIONS[earlier[1]]
            return Case(case, is_guess=bool(earlier[2]) and case != ACCUSATIVE)
        if _ABSENT.search(preceding):
            return Case(GENITIVE)
        if _VERB_WITH_GENITIVE.fullmatch(lead):
            return Case(GENITIVE, is_guess=True)
        if lead in _OFTEN_BEFORE_GENITIVE or (noun and _VERBAL_NOUN.fullmatch(lead)):
            # "Участие пяти стран", but "расстояние пять метров".
            return Case(GENITIVE, is_guess=True)
        if _VERB.fullmatch(lead):
            return Case(NOMINATIVE, may_be_object=True)
        is_counted = noun is not None and noun[1] not in _PREPOSITIONS and len(noun[1]) > 2
        return Case(NOMINATIVE, is_guess=is_counted and _follows_free_noun(preceding))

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
        return guess(re.sub("^одн[а-я]+ (?=тысяч)", "", words), when=is_open)

    def ordinal(self, digits: str, gender: str, case: str) -> str:
        """Say a declined ordinal. The spell-out rules lack round ones, such as "девятисотый"."""
        digits = digits.lstrip("0") or "0"
        zeros = len(digits) - len(digits.rstrip("0"))
        power = next((power for power in _POWERS if power <= zeros), 0)
        end = len(digits) - power
        start = max(0, end - 3)
        last = digits[start:end].lstrip("0") or "0"
        head = digits[:start]
        if power:
            word = _POWERS[power] if last == "1" else self.prefix(last) + _POWERS[power]
        elif zeros == 2 and last != "100":
            word = self.prefix(last) + "ый"
        else:
            word = self.whole(last, "ordinal-masculine")
        rounded = head.ljust(len(digits), "0")
        lead = self.in_case(Case()).cardinal(rounded, NO_GENDER) if head else ""
        return _decline_adjective(join([lead, word]), gender, case)

    def prefix(self, digits: str) -> str:
        """The form of a number inside a word: the "двадцатипяти" of "двадцатипятилетний"."""
        words = self.whole(digits, "cardinal-masculine-genitive").split()
        forms = word_table("одного=одно; ста=сто; девяноста=девяносто; тысячи=тысяче; одной=")
        return "".join(forms.get(word, word) for word in words)

    def in_sentence(self, match: Match) -> str:
        written = match[0]
        if re.fullmatch(r"1[5-9]\d\d|20\d\d", written):
            if year := _bare_year(match, self):
                return year
            return guess(self.number(written), when=not self.is_counting(match))
        found = _NOUN.match(after(match))
        digits = self.split(written)[0]
        if not found or found[1] in _FUNCTION_WORDS or self.split(written)[1]:
            # The noun that "от 1 до 2 недель" agrees with comes later.
            is_range = _ends_in_one(digits) and re.match(r" до \d+ [а-я]", after(match))
            return guess(self.number(written), when=is_range or _may_be_ordinal(match))
        noun = found[1]
        case = self.case.name
        if noun in ("утра", "вечера", "ночи") and word_before(match).lower() == "в":
            return "час" if written == "1" else self.number(written)
        if _ends_in_one(digits):
            return self._ending_in_one(match, noun)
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
                return guess(words, when=noun in _COLLECTIVES or not is_object)
            gender, is_open = _gender_after_two(noun)
            return guess(self.number(written, Gender(gender)), when=is_open)
        # A noun in a form that no cardinal takes calls for an ordinal: "5 глава", "20 века".
        is_open = noun[-1] in "аяоуюыие" and noun != "евро" and case != INSTRUMENTAL
        return guess(self.number(written), when=is_open)

    def _ending_in_one(self, match: Match, noun: str) -> str:
        """Say 1, 21 or 101, which takes its gender and its case from a noun in the singular."""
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
        gender, is_open = _gender_after_one(noun, case)
        # With no preposition, "1 дом" is in the nominative and "1 домом" is not.
        is_open |= case == NOMINATIVE and len(noun) > 4 and noun.endswith(_OBLIQUE_ENDINGS)
        # "1 место" is as likely the first place.
        is_open |= noun.startswith(("мест", "класс", "этаж", "век", "глав", "курс", "том", "част"))
        # A noun with no singular takes "одни".
        is_open |= noun in ("сутки", "часы", "брюки", "ножницы", "очки")
        # "Встретил 21 студента" has no feminine noun, and "1 дверью" no accusative.
        is_open |= self.case.may_be_object and noun[-1] in "ая"
        is_open |= self.case.is_guess or (case == ACCUSATIVE and noun.endswith("ью"))
        return guess(self.in_case(Case(case)).number(match[0], Gender(gender)), when=is_open)

    def is_counting(self, match: Match) -> bool:
        return word_after(match).islower() and word_after(match) not in _FUNCTION_WORDS

    def decimal(self, whole: str, decimals: str) -> str:
        if len(decimals) > _MOST_DECIMALS or len(whole) > self._max_digits:
            return guess(super().decimal(whole, decimals))
        power = self.ordinal(str(10 ** len(decimals)), "masculine", NOMINATIVE)
        parts = self._parts(decimals, power)
        # 1,5 is more often said "полтора".
        is_open = self.case.is_guess or (whole, decimals) == ("1", "5")
        return guess(join([self._parts(whole, "целый"), parts]), when=is_open)

    def _parts(self, digits: str, name: str) -> str:
        """Count parts that an adjective names: "одна пятая", "две пятых"."""
        case = self.case.name
        if _ends_in_one(digits):
            name = _decline_adjective(name, "feminine", case)
        else:
            name = _decline_adjective(name, "plural", GENITIVE if case in _DIRECT else case)
        return f"{self.cardinal(digits, FEMININE)} {name}"

    def fraction(self, fraction: Fraction, gender: Gender = NO_GENDER) -> str:
        whole, numerator, denominator = map(str, fraction)
        if fraction.is_half and fraction.whole:
            return guess(f"{self.cardinal(whole, gender)} с половиной", when=whole == "1")
        parts = self._parts(numerator, self.ordinal(denominator, "masculine", NOMINATIVE))
        return join([self._parts(whole, "целый") if fraction.whole else "", parts])

    def count(self, written: str, noun: Noun, *, low: str = "") -> str:
        if Fraction.parse(written) or self.split(written)[1]:
            # A part of something is followed by the genitive singular in every case.
            noun = Noun({"other": noun.forms["other"]}, noun.gender)
        return super().count(written, noun, low=low)

    def inflect(self, noun: Noun, category: str) -> str:
        case = self.case.name
        forms = noun.forms
        is_declined = case != ACCUSATIVE or (category == "one" and noun.gender == FEMININE)
        if case == NOMINATIVE or "many" not in forms or not is_declined:
            return noun.form(category)
        if case == GENITIVE:
            return forms["other" if category == "one" else "many"]
        gender = noun.gender.name if category == "one" else "plural"
        return _decline_name(forms["other"], gender, case)

    def per(self, noun: Noun) -> str:
        # A price is "за килограмм", a dose "на килограмм" and a content "в килограмме".
        return _PER.get(noun.name()) or guess(super().per(noun))

    def date(self, match: Match, day: int, month: int, year: str) -> str:
        years = self.ordinal(year, "masculine", GENITIVE) if year else ""
        if year and not after(match).startswith(" года"):
            years += " года"
        days = self.ordinal(str(day), "neuter", _case_of_day(match)) if day else ""
        words = join([days, self.cldr.months[month - 1], years])
        return guess(words, when=not day or stands_alone(match))

    def time(self, match: Match, hour: int, minute: int) -> str:
        words = self.duration(hour, minute)
        if self.case.name == NOMINATIVE:
            # With no preposition, "02:15" has no sure case, and may be minutes and seconds.
            return guess(words, when=minute or hour == 1)
        return re.sub("^один час", "час", words)

    def ends_sentence(self, match: Match) -> bool:
        return super().ends_sentence(match) and word_after(match) not in ("США", "РФ")

    def phone(self, groups: list[str]) -> str:
        say = self.in_case(Case())
        return ", ".join(say.number(each) if len(each) < 4 else say.digits(each) for each in groups)
