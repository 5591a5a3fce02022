"""Russian endings, and the case and gender that the words around a number call for."""

import re

from ttsdata.text.scanner import Match, after, before, word_before
from ttsdata.text.tables import word_set, word_table
from ttsdata.text.world.locale import Case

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

PREPOSITIONS = word_table(f"""
    без до из от у для около после более менее больше меньше свыше порядка против кроме среди вместо
    из-за течение старше младше выше ниже дольше с со нет достиг достигла достигло достигли
    достигает достигают достичь достигнет начале конце середине вокруг возле вблизи ради внутри
    сверх помимо накануне дороже дешевле хватает хватило хватит возрасте размере высоте глубине
    расстоянии количестве пределах протяжении рамках уровне помощью={GENITIVE}; к ко благодаря
    согласно={DATIVE}; над перед между={INSTRUMENTAL}; о об при={LOCATIVE};
    в во на за под через по про спустя={ACCUSATIVE}""")


def ends_in_one(digits: str) -> bool:
    """Whether the noun after this number is in the singular, as after 21 but not 11."""
    return digits.endswith("1") and not digits.endswith("11")


def decline_adjective(masculine: str, gender: str, case: str) -> str:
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


def decline_name(genitive: str, gender: str, case: str) -> str:
    """Decline "квадратного метра" or "минуты", given in the genitive singular, up to its noun."""
    words = genitive.split()
    for place, word in enumerate(words):
        if adjective := re.fullmatch("(.+)(?:ого|ой)", word):
            words[place] = decline_adjective(adjective[1] + "ый", gender, case)
        elif word != "{}":
            ending = _NOUN_ENDINGS.get(gender, {}).get(case)
            if ending and word[-1] in "аяыи":
                is_soft = word[-1] == "я" or (word[-1] == "и" and word[-2] not in "кгхжшчщ")
                ending = "ей" if word.endswith("чи") and ending == "ой" else ending
                words[place] = word[:-1] + (ending.translate(_SOFT) if is_soft else ending)
            break
    return " ".join(words)


def case_of_plural(noun: str) -> str | None:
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


def gender_after_one(noun: str, case: str) -> tuple[str, bool]:
    """The gender of a noun in the singular, and whether it is a guess."""
    if _MASCULINE_IN_A.fullmatch(noun):
        return "masculine", False
    if re.search(f"(?:{_FEMININE[case]})$", noun) and noun not in ("имя", "время"):
        return "feminine", False
    if case in (NOMINATIVE, ACCUSATIVE) and (noun[-1] in "оеё" or noun.endswith("мя")):
        return "neuter", False
    is_soft = noun[-1] == "ь" and noun not in ("день", "рубль") and not noun.endswith("тель")
    return "masculine", is_soft or (case == LOCATIVE and not noun.endswith(("ом", "ем", "у")))


def gender_after_two(noun: str) -> tuple[str, bool]:
    """The gender of a noun after "два" or "две", in the genitive, and whether it is a guess."""
    # An adjective before a feminine noun is in the nominative plural: "две новые книги".
    if noun.endswith(("ы", "и", "ые")) and not _MASCULINE_IN_A.fullmatch(noun):
        return "feminine", False
    return "masculine", noun[-1] not in "аяыи"


NOUN = re.compile(r"(?:(?:[-–]| или | и )\d+)? (?:[а-яё]+[ыи]х )?([а-яё]+)")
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


def case_at(match: Match) -> Case:
    """The case of a number, as far as the words on each side of it show."""
    preceding = before(match).lower()
    following = after(match)
    found = _LEAD.search(preceding)
    lead = found[1] if found else ""
    is_bare = not re.search(r"[^\d\s.,]", match[0])
    is_time = ":" in match[0]
    noun = NOUN.match(following) if is_bare else None
    case = case_of_plural(noun[1]) if noun else None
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
    if lead == "по" and (noun or not is_bare) and ends_in_one(match[0].split()[0]) and not is_time:
        # "По одному яблоку", but "по два яблока".
        return Case(DATIVE)
    if lead in PREPOSITIONS:
        return Case(PREPOSITIONS[lead])
    earlier = _EARLIER.search(preceding)
    if earlier and earlier[1] in PREPOSITIONS:
        # After a noun, the "и" may as well start another clause.
        case = PREPOSITIONS[earlier[1]]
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
    is_counted = noun is not None and noun[1] not in PREPOSITIONS and len(noun[1]) > 2
    return Case(NOMINATIVE, is_guess=is_counted and _follows_free_noun(preceding))


def _follows_free_noun(preceding: str) -> bool:
    found = _FREE_NOUN.search(preceding)
    return found is not None and found[1] not in PREPOSITIONS and found[2] not in _NOT_NOUNS


def case_of_day(match: Match) -> str:
    """A day is in the genitive, as in "пятого мая", unless a word before it calls for another."""
    lead = word_before(match).lower()
    governed = PREPOSITIONS.get(lead)
    if governed in (DATIVE, INSTRUMENTAL, LOCATIVE):
        return governed
    if lead == "с" and "поздрав" in before(match).lower():
        return INSTRUMENTAL
    if re.match(r"(?: [а-я]+)? [-–—] [а-я]", after(match)) and not governed:
        # The subject of "9 мая — праздник".
        return NOMINATIVE
    return NOMINATIVE if lead in _BEFORE_NAMED_DAYS else GENITIVE
