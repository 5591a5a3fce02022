"""Numbers and signs to words, by the rules of each text's language."""

from collections.abc import Callable
from functools import cache

from ttsdata.errors import UsageError
from ttsdata.frontend.folding import may_be_spoken
from ttsdata.frontend.scripts import MARKED_WORD
from ttsdata.text import TextNormalizer


@cache
def normalizer_for(tag: str) -> TextNormalizer | None:
    """None for a language without rules."""
    try:
        return TextNormalizer(str(tag))
    except UsageError:
        return None


def spell_out(
    text: str, rules: TextNormalizer, lacking: Callable[[str], list[str]]
) -> tuple[str, list[str]]:
    """The spoken text and its doubts. A word such as "ni3" stays if none of it is lacking."""
    spoken, doubts, start = "", [], 0
    kept = [
        word.span()
        for word in MARKED_WORD.finditer(text)
        if not any(map(may_be_spoken, lacking(word[0])))
    ]
    for stop, after in [*kept, (len(text), len(text))]:
        said, guessed = rules.read(text[start:stop], spell_out=True)
        spoken += said + text[stop:after]
        doubts += guessed
        start = after
    return spoken, doubts
