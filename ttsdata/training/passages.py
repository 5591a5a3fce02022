"""Cut a text into the stretches that a model says in one go."""

from collections.abc import Callable, Iterator

from ttsdata.errors import TextError
from ttsdata.segment.sentences import Token, by_sentence, split_words

# About 15 seconds. Few models have been trained on longer clips, and they lose their place.
_MOST_CHARACTERS = 240


def passages(text: str, fits: Callable[[str], bool]) -> Iterator[str]:
    """The sentences, and the parts of one that is long or that the model has no room for."""
    for sentence in by_sentence(split_words(text)):
        yield from _parts(sentence, fits)


def _parts(words: list[Token], fits: Callable[[str], bool]) -> Iterator[str]:
    text, count = "".join(word.text for word in words).strip(), len(words)
    if (len(text) <= _MOST_CHARACTERS or count == 1) and fits(text):
        yield text
    elif count == 1:
        raise TextError(
            f"{text[:40]!r}... has more tokens than the model takes. Text is spoken a sentence at "
            f"a time, or in parts of one, so put punctuation or spaces into it."
        )
    else:
        # After the strongest break that is not close to an end, and of those the most central.
        places = range(max(count // 8, 1), count - count // 8)
        cut = max(places, key=lambda n: (words[n - 1].after, -abs(n - count / 2)))
        yield from _parts(words[:cut], fits)
        yield from _parts(words[cut:], fits)
