"""Find the clips whose text nobody could say in their time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.common.sound_notes import without_notes

# Reading aloud makes about 13 letters a second, and very fast speech 25.
_MOST_LETTERS_A_SECOND = 45
# A few words are never too many, since a tight cut may leave little of them.
_LETTERS_ALWAYS_ALLOWED = 48
# Accents and the IPA's marks take no time. Nor does a letter's digit, which may be a tone.
_LETTER = r"[\p{Lu}\p{Ll}\p{Lt}\p{Lo}]\d?|\p{Nd}"
# Each of these is a syllable, and so counts as one letter more.
_SYLLABLE = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Ethiopic}\p{Yi}가-힣]"
# Each of these has about three sounds, and so counts as yet another.
_LONG_SYLLABLE = r"[\p{Han}가-힣]"


def has_too_much_text(
    texts: pa.Array | pa.ChunkedArray, seconds: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """The texts may be in any script, or phonemes. Sound notes, such as (sighs), do not count."""
    most = np.maximum(_MOST_LETTERS_A_SECOND * seconds, _LETTERS_ALWAYS_ALLOWED)
    # No character counts for more than its bytes, so few texts need a closer look.
    too_much = np.asarray(pc.binary_length(texts)) > most
    suspects = pa.array(map(without_notes, texts.filter(too_much).to_pylist()), pa.large_string())
    letters = sum(
        np.asarray(pc.count_substring_regex(suspects, pattern))
        for pattern in (_LETTER, _SYLLABLE, _LONG_SYLLABLE)
    )
    too_much[too_much] = letters > most[too_much]
    return too_much
