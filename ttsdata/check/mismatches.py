"""Find the texts that do not belong to their audio: by speaking rate, or with a recogniser.

A pace is the logarithm of letters a second, with pauses left out.
"""

import unicodedata
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ttsdata.check.findings import Findings
from ttsdata.check.networks import Listener
from ttsdata.check.texts import Texts
from ttsdata.common.arrays import Mask
from ttsdata.common.languages import base_language
from ttsdata.common.sound_notes import without_notes
from ttsdata.models.comparison import distance, spoken_form
from ttsdata.models.recognizer import Recognizer

Floats = NDArray[np.float64]

# Beginning and ending an utterance takes as long as this many letters.
_EXTRA_LETTERS = 4
_SHORTEST_SYLLABLE_SECONDS = 0.2
# The variance of one speaker's pace, and what a text of a single letter adds to it.
_VARIANCE = 0.085**2
_VARIANCE_OF_A_LETTER = 0.3
# A speaker with fewer clips is compared with their language, and a language with people at large.
_ENOUGH_CLIPS = 5
_VARIANCE_OF_SPEAKERS = 0.13**2
_VARIANCE_OF_LANGUAGES = 0.15**2
_HUMAN_PACE = np.log(15.5)
_SLOWEST = np.log(7.0)
_FASTEST = np.log(28.0)
# A lively speaker gets up to this much more room. More would let a shuffled manifest pass.
_WIDEST = 1.8
# The spread of this many clips earns half of that room.
_HALF_TRUSTED_CLIPS = 80
_DEVIATIONS = 3.5

# A recogniser may get this share of the letters wrong and two more, or else one short word.
_ERROR_RATE = 0.16
_SPARE_EDITS = 2
_WORD_EDITS = 5
# Where it errs even on its best quarter of the clips, as in noise, the share grows with that.
_TIMES_USUAL = 4.0
_HIGHEST_RATE = 0.45
_ENOUGH_HEARD = 10
# Another clip's text differs by about three quarters. A strong accent gives under a half.
_CERTAIN_RATE = 0.55
_CERTAIN_EDITS = 12


def judge_speaking_rate(
    speakers: pa.ChunkedArray, texts: Texts, speech: NDArray[Any], judged: Mask, found: Findings
) -> Floats:
    """Add the findings, and return by how many standard deviations each clip is off."""
    rows = np.flatnonzero(judged)
    letters = texts.letters[rows] + _EXTRA_LETTERS
    seconds = np.maximum(speech[rows], _SHORTEST_SYLLABLE_SECONDS, dtype=np.float64)
    pace = np.log(letters / seconds)
    language = texts.language[rows]
    speaker = speakers.fill_null("").combine_chunks().dictionary_encode().indices.to_numpy()
    voice = speaker[rows].astype(np.int64) * len(texts.languages) + language

    own, own_clips = _medians(pace, voice)
    common, common_clips = _medians(pace, language)
    has_own = own_clips >= _ENOUGH_CLIPS
    has_common = common_clips >= _ENOUGH_CLIPS
    usual = np.select([has_own, has_common], [own, common], _HUMAN_PACE).clip(_SLOWEST, _FASTEST)
    expected = seconds * np.exp(usual)
    variance = _VARIANCE + _VARIANCE_OF_A_LETTER / np.maximum(letters, expected)
    variance += ~has_own * (_VARIANCE_OF_SPEAKERS + ~has_common * _VARIANCE_OF_LANGUAGES)
    deviation = np.abs(pace - usual) / np.sqrt(variance)
    spread = 1.4826 * _medians(deviation, voice)[0]
    deviation /= 1 + (spread.clip(1, _WIDEST) - 1) * own_clips / (own_clips + _HALF_TRUSTED_CLIPS)

    def message(row: int) -> str:
        n = np.searchsorted(rows, row)
        whose = "this speaker" if has_own[n] and _SLOWEST < own[n] < _FASTEST else "a speaker"
        return (
            f"too {'much' if pace[n] > usual[n] else 'little'} text: {texts.letters[row]:,} "
            f"letters for {seconds[n]:.1f} s of speech, in which {whose} says about "
            f"{max(expected[n] - _EXTRA_LETTERS, 1):,.0f}"
        )

    deviations = np.zeros(len(judged))
    deviations[rows] = deviation
    found.add("speaking_rate", "warning", deviations > _DEVIATIONS, message, deviations)
    return deviations


def _medians(values: Floats, groups: NDArray[Any]) -> tuple[Floats, NDArray[np.intp]]:
    """For each value, the median and the size of its group."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    ordered = values[np.lexsort([values, group])]
    starts = sizes.cumsum() - sizes
    medians = (ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2
    return medians[group], sizes[group]


def judge_transcripts(
    listener: Listener,
    texts: Texts,
    judged: Mask,
    recognizer: Recognizer,
    own_language: str,
    found: Findings,
) -> None:
    """Flag the texts that differ. A recogniser that lists no languages knows `own_language`."""
    clips = listener.corpus.table
    known = recognizer.languages or {base_language(own_language)}
    edits = np.zeros(len(clips))
    lengths = np.zeros(len(clips))
    languages = np.full(len(clips), None)
    for row in np.flatnonzero(judged).tolist():
        languages[row] = texts.language_of(row)
        if languages[row] == "en" and not _is_latin(without_notes(clips["text"][row].as_py())):
            languages[row] = "another script"
    counts = Counter(languages[judged])
    passed_over = Counter({name: count for name, count in counts.items() if name not in known})
    heard: dict[int, str] = {}
    for language in sorted(counts.keys() & known):
        heard |= listener.transcripts(languages == language, recognizer, language)
    for row, guess in heard.items():
        said = spoken_form(guess, languages[row])
        written = spoken_form(without_notes(clips["text"][row].as_py()), languages[row])
        edits[row] = distance(written, said)
        lengths[row] = max(len(written), len(said), 1)

    rates = edits / np.maximum(lengths, 1)
    allowed = np.full(len(clips), _ERROR_RATE)
    for code in range(len(texts.languages)):
        group = (lengths > 0) & (texts.language == code)
        if group.sum() >= _ENOUGH_HEARD:
            usual = np.quantile(rates[group], 0.25)
            allowed[group] = np.clip(_TIMES_USUAL * usual, _ERROR_RATE, _HIGHEST_RATE)
    differs = edits > np.maximum(_SPARE_EDITS + allowed * lengths, _WORD_EDITS)
    compared = np.count_nonzero(lengths)
    is_trusted = differs.sum() <= compared / 2
    is_far = (rates > np.maximum(_CERTAIN_RATE, 2 * allowed)) & (edits > _CERTAIN_EDITS)

    def message(n: int) -> str:
        return f"{rates[n]:.0%} of the letters differ from what was heard: {heard[n].lower()!r}"

    certain = is_trusted & is_far
    found.add("transcript_mismatch", "warning", differs, message, rates, certain=certain)
    found.columns["heard"] = pa.array(map(heard.get, range(len(clips))), pa.large_string())
    found.add_column("mismatch", np.where(lengths > 0, rates, np.nan))
    found.notes.append(f"Transcripts compared with {recognizer.name}: {compared:,}.")
    if passed_over:
        listed = ", ".join(f"{count:,} in {name}" for name, count in passed_over.most_common())
        found.notes.append(
            f"Not compared, as the recogniser does not know their language: {listed}. Name the "
            "clips' language with --language, and a model that knows it, as in "
            "--asr openai/whisper-small. For a model of one language, give --asr-language too."
        )
    if differs.sum() > max(compared / 2, _ENOUGH_HEARD):
        found.notes.append(
            "Most transcripts differ from what was heard. The manifest's rows may be shifted, "
            "or the speech be in another language than it was taken for: pass --language."
        )


def _is_latin(text: str) -> bool:
    """Whether most letters are Latin. If not, a clip is not English, though it names no other."""
    is_latin = [unicodedata.name(c, "").startswith("LATIN") for c in text if c.isalpha()]
    return 2 * sum(is_latin) >= len(is_latin)
