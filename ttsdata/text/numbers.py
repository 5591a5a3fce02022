"""Number words, from CLDR's spell-out rules by way of unicode-rbnf."""

import re
from functools import cache, lru_cache

from unicode_rbnf import RbnfEngine
from unicode_rbnf.engine import SubRulePart, SubType

from ttsdata.common.languages import Tag
from ttsdata.text.characters import is_word_character
from ttsdata.text.draft import guess
from ttsdata.text.tables import word_table

# A longer number is read digit by digit.
MAX_DIGITS = 15
# The Zulu rules repeat themselves from 11,000 on, and the other two end at a trillion.
_MAX_DIGITS_IN = {"km": 12, "su": 12, "zu": 4}

# Misspellings in the rules and words of another language, as patterns with what to say instead.
_CORRECTIONS = {
    "be": "i=і",
    "bs": "jedinica=jedna",
    "de": r"^eine\sMillionst=millionst",
    "el": "χίλιάδες=χιλιάδες",
    "es": r"octingésim=octingentésim; ^un\smillonésim=millonésim; undécimo=decimoprimer;"
    r"vigésim[oa]\so?=vigesimo",
    "fr": r"quatre-vingt-et-un=quatre-vingt-un; cent-et-un=cent un; mille-et-unième=mille unième;"
    r"^un\smillionième=millionième; ^un\smilliardième=milliardième;"
    r"((?:deux|trois|quatre|cinq|six|sept|huit|neuf)\scent|quatre-vingt)(\smilli\w+s)\b=\1s\2",
    "ja": "〇=ゼロ",
    "ko": "^공$=영",
    "lo": "ศูนย์=ສູນ; ร้อย=ຮ້ອຍ; พัน=ພັນ; หมื่น=ໝື່ນ; แสน=ແສນ; ล้าน=ລ້ານ; จุด=ຈຸດ; ลบ=ລົບ",
    "lt": "mīnus=minus",
    "pt": r"^um\smil\b=mil; ^um\smilionésim=milionésim",
    "ro": "ş=ș",
    "sl": r"^tri\smilijonov=tri milijone; ^štiri\smilijonov=štiri milijone",
    "yue": "〇=零",
    "zh": "〇=零",
}


@cache
def _rule_files() -> frozenset[str]:
    return frozenset(RbnfEngine.get_supported_languages())


def supported_languages() -> list[str]:
    return sorted({name.partition("_")[0] for name in _rule_files()} | {"nb"})


class NumberWords:
    """Whole numbers in one language. A `style` names CLDR rules, as in "ordinal-feminine"."""

    def __init__(self, tag: Tag, *, style: str = "numbering") -> None:
        language = "no" if tag.language == "nb" else tag.language
        names = (f"{language}_{tag.written_script}", f"{language}_{tag.region}", language)
        self._engine = RbnfEngine.for_language(next(n for n in names if n in _rule_files()))
        self._keep_zero_remainders()
        if language == "sl":
            self._count_threes_and_fours()
        self.region = tag.region
        self._style = style
        self._max_digits = _MAX_DIGITS_IN.get(language, MAX_DIGITS)
        self._corrections = {"\xad": "", "\u200b": ""} | word_table(_CORRECTIONS.get(language, ""))
        self.spell = lru_cache(maxsize=8192)(self._spell)

    def has(self, style: str) -> bool:
        return f"spellout-{style}" in self._engine.rulesets

    def styles(self) -> list[str]:
        public = (name for name, ruleset in self._engine.rulesets.items() if not ruleset.is_private)
        return [name.removeprefix("spellout-") for name in public]

    def whole(self, digits: str, style: str | None = None) -> str:
        """Say a string of digits as one number or, where there are too many, one by one."""
        if len(digits) > self._max_digits:
            # Where the rules end early, a speaker would still say the whole number.
            return guess(self.digits(digits), when=len(digits) <= MAX_DIGITS)
        return self.spell(int(digits), style or self._style)

    def digits(self, text: str) -> str:
        """Say the digits of `text` one by one."""
        names = [self.spell(int(c), "numbering") for c in text if c.isdigit()]
        return (" " if names and is_word_character(names[0][-1]) else "").join(names)

    def _spell(self, number: int | str, style: str) -> str:
        words = "".join(self._engine.iter_format_number(number, f"spellout-{style}"))
        for wrong, right in self._corrections.items():
            words = re.sub(wrong, right, words)
        return " ".join(words.split())

    def _keep_zero_remainders(self) -> None:
        """Have the engine say a remainder of zero wherever the rules ask for it.

        It does so only for a remainder that names its rule set, and would otherwise drop the
        word for "thousand" from Irish 20,000 and Lithuanian 100,000.
        """
        for name, ruleset in self._engine.rulesets.items():
            for each in ruleset.numeric_rules.values() if ruleset.is_private else ():
                for part in each.parts:
                    if isinstance(part, SubRulePart) and part.type is SubType.REMAINDER:
                        part.ruleset_name = part.ruleset_name or name

    def _count_threes_and_fours(self) -> None:
        """Slovenian's rule for "two thousand" runs on to 4,999, and so for each power above."""
        for ruleset in self._engine.rulesets.values():
            for power in (10**3, 10**6, 10**9, 10**12):
                if counted := ruleset.numeric_rules.get(5 * power):
                    ruleset.numeric_rules[3 * power] = counted
