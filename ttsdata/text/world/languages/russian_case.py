"""The case of a Russian number, as far as the words on each side of it show."""

import re

from ttsdata.text.scanner import Match, after, before
from ttsdata.text.tables import word_set
from ttsdata.text.world.languages.russian_grammar import (
    ACCUSATIVE,
    DATIVE,
    GENITIVE,
    LOCATIVE,
    NOMINATIVE,
    PREPOSITIONS,
    case_of_plural,
    ends_in_one,
)
from ttsdata.text.world.locale import Case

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


def _is_end_of_series(lead: str, preceding: str, following: str) -> bool:
    """The numbers of "с 1 по 21 страницу" are ordinals, which agree with a noun further on."""
    if lead == "по":
        return bool(re.search(r"\bсо? \d+ по $", preceding))
    return lead == "с" and bool(re.match(r" по \d", following))


def case_at(match: Match) -> Case:
    preceding, following = before(match).lower(), after(match)
    lead = found[1] if (found := _LEAD.search(preceding)) else ""
    is_bare, is_time = not re.search(r"[^\d\s.,]", match[0]), ":" in match[0]
    noun = NOUN.match(following) if is_bare else None
    if noun and (case := case_of_plural(noun[1])):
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
        return Case(GENITIVE, not is_range and not noun)
    if lead == "по" and (noun or not is_bare) and ends_in_one(match[0].split()[0]) and not is_time:
        # "По одному яблоку", but "по два яблока".
        return Case(DATIVE)
    if lead in PREPOSITIONS:
        return Case(PREPOSITIONS[lead])
    if (earlier := _EARLIER.search(preceding)) and earlier[1] in PREPOSITIONS:
        # After a noun, the "и" may as well start another clause.
        case = PREPOSITIONS[earlier[1]]
        return Case(case, bool(earlier[2]) and case != ACCUSATIVE)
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
