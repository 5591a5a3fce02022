"""Compare each transcript with what a recogniser hears."""

import unicodedata
from collections import Counter

import numpy as np
import pyarrow as pa

from ttsdata.audio.decode import decode
from ttsdata.check.findings import Findings
from ttsdata.check.measures import source_at
from ttsdata.check.texts import Texts
from ttsdata.common.arrays import Mask
from ttsdata.common.languages import base_language
from ttsdata.common.progress import progress_bar
from ttsdata.common.sound_notes import without_notes
from ttsdata.models.comparison import spoken_form
from ttsdata.models.edit_distance import distance
from ttsdata.models.recognizer import Recognizer

# A recogniser may get this share of the letters wrong and two more, or else one short word.
_ERROR_RATE = 0.16
_SPARE_EDITS = 2
_WORD_EDITS = 5
# Where it errs even on its best quarter of the clips, as in noise, the share grows with that.
_TIMES_USUAL = 4.0
_HIGHEST_RATE = 0.45
_ENOUGH_CLIPS = 10


def judge_transcripts(
    clips: pa.Table,
    texts: Texts,
    judged: Mask,
    recognizer: Recognizer,
    own_language: str,
    found: Findings,
    *,
    progress: bool,
) -> None:
    """Flag the texts that differ. A recogniser that lists no languages knows `own_language`."""
    known = recognizer.languages or {base_language(own_language)}
    edits = np.zeros(len(clips))
    lengths = np.zeros(len(clips))
    heard: dict[int, str] = {}
    passed_over: Counter[str] = Counter()
    with progress_bar("Listening", int(judged.sum()), shown=progress) as advance:
        for row in map(int, np.flatnonzero(judged)):
            text = without_notes(clips["text"][row].as_py())
            language = texts.language_of(row)
            if language == "en" and not _is_latin(text):
                language = "another script"
            if language in known:
                guess = recognizer.transcribe(decode(source_at(clips["audio"], row)), language)
                said = spoken_form(guess, language)
                written = spoken_form(text, language)
                edits[row] = distance(written, said)
                lengths[row] = max(len(written), len(said), 1)
                if edits[row] > _ERROR_RATE * lengths[row]:
                    heard[row] = guess
            else:
                passed_over[language] += 1
            advance(1)

    rates = edits / np.maximum(lengths, 1)
    allowed = np.full(len(clips), _ERROR_RATE)
    for code in range(len(texts.languages)):
        group = (lengths > 0) & (texts.language == code)
        if group.sum() >= _ENOUGH_CLIPS:
            usual = np.quantile(rates[group], 0.25)
            allowed[group] = np.clip(_TIMES_USUAL * usual, _ERROR_RATE, _HIGHEST_RATE)
    differs = edits > np.maximum(_SPARE_EDITS + allowed * lengths, _WORD_EDITS)
    found.add(
        "transcript_mismatch",
        "warning",
        differs,
        lambda n: f"{rates[n]:.0%} of the letters differ from what was heard: {heard[n].lower()!r}",
        rates,
    )
    compared = np.count_nonzero(lengths)
    found.notes.append(f"Transcripts compared with {recognizer.name}: {compared:,}.")
    if passed_over:
        listed = ", ".join(f"{count:,} in {name}" for name, count in passed_over.most_common())
        found.notes.append(
            f"Not compared, as the recogniser does not know their language: {listed}. Name the "
            "clips' language with --language, and a model that knows it, as in "
            "--asr openai/whisper-small. For a model of one language, give --asr-language too."
        )
    if differs.sum() > max(compared / 2, _ENOUGH_CLIPS):
        found.notes.append(
            "Most transcripts differ from what was heard. The manifest's rows may be shifted, "
            "or the speech be in another language than it was taken for: pass --language."
        )


def _is_latin(text: str) -> bool:
    """Whether most letters are Latin. If not, a clip is not English, though it names no other."""
    is_latin = [unicodedata.name(c, "").startswith("LATIN") for c in text if c.isalpha()]
    return 2 * sum(is_latin) >= len(is_latin)
