"""Russian endings: those that ordinals and units take, and what a noun's own ending tells."""

import re

from ttsdata.text.tables import word_table

# The cases, by their names in the spell-out rules, which call the instrumental "ablative".
NOMINATIVE, GENITIVE, DATIVE, ACCUSATIVE = "", "genitive", "dative", "accusative"
INSTRUMENTAL, LOCATIVE = "ablative", "locative"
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
    """After "два" or "две" a noun is in the genitive singular."""
    # An adjective before a feminine noun is in the nominative plural: "две новые книги".
    if noun.endswith(("ы", "и", "ые")) and not _MASCULINE_IN_A.fullmatch(noun):
        return "feminine", False
    return "masculine", noun[-1] not in "аяыи"
