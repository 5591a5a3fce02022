"""Every language but English: which rule goes before which."""

import re
from pkgutil import resolve_name

from ttsdata.common.languages import Tag
from ttsdata.text.draft import CONSONANT, READ_NUMBER, Draft
from ttsdata.text.scanner import Scanner
from ttsdata.text.tables import any_of, word_table
from ttsdata.text.world import numerals
from ttsdata.text.world.amounts import amount_rules
from ttsdata.text.world.calendar import ShortNames, calendar_rules
from ttsdata.text.world.lexicon import currency_codes
from ttsdata.text.world.locale import Locale

# The languages with a grammar of their own, each with its class in the folder `languages`.
_GRAMMARS = word_table("""
    de=german.German; nl=dutch.Dutch; fr=romance.French; it=romance.Italian; es=romance.Spanish;
    pt=romance.Portuguese; ru=russian.Russian; hi=hindi.Hindi; vi=vietnamese.Vietnamese;
    ja=east_asian.Japanese; ko=east_asian.Korean; yue zh=east_asian.Chinese""")
_DIGIT = re.compile(r"\d")

# These stay as they are written, though no speaker says them so.
_ROMAN_LETTER = re.compile(r"[IVX](?<=[^\W\d] .)(?:e|(?<=I)er)?(?![\w'\u0300-\u036f-])")
# A code that no rule read, because it may also be a word: "pen 20".
_CODE = rf"\b(?i:{any_of(currency_codes() - {'ALL', 'TOP'})})\b"
_CURRENCY_CODE = re.compile(rf"\b(?=... ?{READ_NUMBER}){_CODE} ?.|{READ_NUMBER} ?{_CODE}")
# "z.B.", a word with no vowel such as "Sr.", and a few more.
_ABBREVIATION = re.compile(
    r"\b(?=\w{1,4}+\.|M)(?<!['\u0300-\u036f])"
    r"(?:[a-zа-я]\. ?[A-Za-zа-я]\.|M(?:(?:me|lle)s?|\.)(?= [A-Z])"
    rf"|(?:(?i:{CONSONANT}){CONSONANT}{{1,3}}|[SD]ra|Srta|Prof|Uds?|etc|usw|ул|проф)\.)"
)


class WorldReader:
    """One language's own rules, followed by those that all languages but English share."""

    def __init__(self, tag: Tag) -> None:
        grammar = _GRAMMARS.get(tag.language)
        kind = resolve_name(f"{__name__}.languages.{grammar}") if grammar else Locale
        locale: Locale = kind(tag)
        self._locale = locale
        self._short_names = ShortNames(locale)
        signs = numerals.sign_rules(locale)
        # Most texts have no digit, and then most rules need not be tried.
        self._signs = Scanner(signs)
        self._numbers = Scanner(
            [
                *locale.rules,
                numerals.phone_number,
                *calendar_rules(locale),
                *amount_rules(locale),
                numerals.fraction,
                numerals.number_rule(locale),
                *signs,
            ]
        )

    def rewrite(self, draft: Draft, *, spell_out: bool) -> None:
        """Apply the rules once. No table here has abbreviations, so a full reading doubts them."""
        if not spell_out:
            draft.unread.add(_ABBREVIATION)
        draft.unread.add(_ROMAN_LETTER)
        if _DIGIT.search(draft.text):
            draft.unread.add(_CURRENCY_CODE)
            self._short_names.expand(draft)
            self._numbers.rewrite(draft, self._locale)
        else:
            self._signs.rewrite(draft, self._locale)
