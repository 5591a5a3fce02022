"""A guess at the gender of a counted noun, for "una casa", "doscientas personas", "ein Kind"."""

import re
from typing import NamedTuple

from ttsdata.text.scanner import Match, word_after, word_before
from ttsdata.text.tables import word_set


class _Nouns(NamedTuple):
    """Words that are no nouns, then patterns for the feminine nouns and for their exceptions."""

    others: frozenset[str]
    feminine: str
    masculine: str


_NOUNS = {
    "de": _Nouns(
        frozenset(),
        r".*(?:e|ung|heit|keit|schaft|ion|tät|zeit|zahl|frau|person|nacht|stadt|hand|tür"
        r"|mark)",
        r".*(?:käse|auge|ende|name|junge|kunde|gebäude|promille|stadion)",
    ),
    "es": _Nouns(
        word_set("""
            a al como con contra de del desde e el en entre era es está fue ha había hacia hasta la
            las le lo los más menos no o para pero por que se según si sin sobre son su tras u
            y"""),
        r".*(?:as?|ión|iones|dad|dades)|mujer(?:es)?|ve(?:z|ces)|manos?|fotos?|motos?|ley(?:es)?"
        r"|(?:noche|calle|parte|clase|torre|muerte|nave|tarde|fuente|especie|serie)s?|flor(?:es)?",
        r"(?:día|mapa|planeta|atleta|.*(?:ema|grama|ista)|idioma|clima)s?|(?:av|cam)i[oó]n(?:es)?",
    ),
    "fr": _Nouns(
        frozenset(),
        r"(?:.*(?:tion|sion|ette|ance|ence|ure|ité)|femme|fille|personne|minute|seconde|semaine"
        r"|année|journée|nuit|page|place|ville|maison|voiture|tasse|cuillère|pièce|tonne|chambre"
        r"|équipe|victoire|école|pomme|bouteille|chose|victime)s?|fois|voix",
        r"(?:comité|silence|murmure)s?",
    ),
    "it": _Nouns(
        word_set("a al alla con da del della di e era ha il in la o per su tra fra è"),
        r".*(?:a|ione)|notte|parte|mano",
        r".*(?:ema|gramma|ista)|milione|pianeta",
    ),
    "pt": _Nouns(
        word_set("""
            a ao as até com contra da das de do e ela em era foi há na nas no o ou para pela por
            que se é"""),
        r".*(?:as?|ção|ções|dades?|gem|gens)|mulher(?:es)?|vez(?:es)?|colher(?:es)?|noites?|partes?",
        r"(?:dia|mapa|planeta|atleta|.*(?:ema|grama|ista)|idioma|clima)s?",
    ),
}


def gender_after(match: Match, language: str) -> str:
    """The gender of the noun that a number counts, or "none" if it seems to count nothing."""
    nouns, noun = _NOUNS.get(language), word_after(match)
    if not nouns or not noun or noun in nouns.others:
        return "none"
    if language == "de":
        # After a noun, as in "Kapitel 1 Einleitung", a number is a label.
        lead = word_before(match)
        is_label = lead.isalpha() and lead.istitle() and lead.lower() not in _OPENERS
        if match[0] != "1" or not noun.istitle() or is_label:
            return "none"
    elif not noun.islower() or word_before(match).lower() in _LABELS:
        return "none"
    elif match[0] != "1" and not noun.endswith(("s", "x")) and noun != "mil":
        # What is not plural is not counted: "en 1800 llega" has a verb.
        return "none"
    is_feminine = re.fullmatch(nouns.feminine, noun.lower())
    if is_feminine and not re.fullmatch(nouns.masculine, noun.lower()):
        return "feminine"
    return "masculine"


_LABELS = word_set("""
    año ano artículo artigo articolo capítulo capitolo chapitre día dia nivel número numero numéro
    página pagina page parte paso fase""")
_OPENERS = word_set("auch dann dazu etwa für mindestens noch nur und")
