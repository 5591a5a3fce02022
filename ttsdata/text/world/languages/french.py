"""French."""

import re

from ttsdata.text.characters import FRACTION_SLASH
from ttsdata.text.draft import join
from ttsdata.text.scanner import DIGITS, Match, rule, word_before
from ttsdata.text.tables import word_set
from ttsdata.text.world.languages import romance
from ttsdata.text.world.languages.romance import FEMININE_ORDINAL, MASCULINE_ORDINAL, Romance
from ttsdata.text.world.lexicon import FEMININE, Noun
from ttsdata.text.world.numerals import ordinal_rule
from ttsdata.text.world.usage import Usage

_ENDINGS = dict.fromkeys(("er", "e", "è", "ème", "eme", "ième", "ieme"), MASCULINE_ORDINAL)
_ENDINGS |= dict.fromkeys(("re", "ère", "ere"), FEMININE_ORDINAL)
_ENDINGS |= dict.fromkeys(("ers", "es", "èmes", "ièmes"), MASCULINE_ORDINAL + "-plural")
_ENDINGS |= dict.fromkeys(("res", "ères"), FEMININE_ORDINAL + "-plural")


@rule(DIGITS, r"(?<![\d.,])2n?d(e?s?)\b")
def _second(match: Match, say: Romance) -> str:
    return "second" + match[1]


@rule("1", rf"1[/{FRACTION_SLASH}]2[ -](?=[^\W\d_])")
def _half_after_article(match: Match, say: Romance) -> str | None:
    """Say the half of "une 1/2 heure" without a second article."""
    return "demi-" if word_before(match).lower() in ("un", "une", "le", "la", "en") else None


class French(Romance):
    rules = (_second, _half_after_article, romance.degree_as_indicator, ordinal_rule(_ENDINGS))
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
        "±=plus ou moins; ÷=divisé par",
        equals="égale",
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
        if denominator < 2 or (denominator > 100 and not re.fullmatch("10+", str(denominator))):
            return None
        names = {2: "demi", 3: "tiers", 4: "quart"}
        return names.get(denominator) or self.whole(str(denominator), MASCULINE_ORDINAL)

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
