"""Find the clips whose text nobody could say in their time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# Reading aloud makes about 13 letters a second, and very fast speech 25.
_MOST_LETTERS_A_SECOND = 45
# A few words are never too many, since a tight cut may leave little of them.
_LETTERS_ALWAYS_ALLOWED = 48
# Accents and the IPA's marks take no time. Nor does a lone digit, which may be a tone or a stress.
_LETTER = r"[\p{Lu}\p{Ll}\p{Lt}\p{Lo}]|\d\d"
# Each of these is a syllable, and so counts as one letter more.
_SYLLABLE = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Ethiopic}\p{Yi}가-힣]"
# Each of these has about three sounds, and so counts as yet another.
_LONG_SYLLABLE = r"[\p{Han}가-힣]"


def has_too_much_text(
    texts: pa.Array | pa.ChunkedArray, seconds: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """The texts may be in any script, or phonemes."""
    most = np.maximum(_MOST_LETTERS_A_SECOND * seconds, _LETTERS_ALWAYS_ALLOWED)
    # No character counts for more than its bytes, so few texts need a closer look.
    too_much = np.asarray(pc.binary_length(texts)) > most
    suspects = texts.filter(too_much)
    letters = sum(
        np.asarray(pc.count_substring_regex(suspects, pattern))
        for pattern in (_LETTER, _SYLLABLE, _LONG_SYLLABLE)
    )
    too_much[too_much] = letters > most[too_much]
    return too_much
