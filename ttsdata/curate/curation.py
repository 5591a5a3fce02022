"""`curate_corpus`: settle doubted readings, check the corpus, and write down what is certain.

The check always sees every clip, the dropped ones too. So a second run has the same statistics,
and comes to the same decisions.
"""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.check import CheckReport, check_corpus
from ttsdata.check.networks import Listener
from ttsdata.common.languages import base_language
from ttsdata.common.type_checks import check_type
from ttsdata.corpus import Corpus, read_corpus
from ttsdata.corpus.decisions import Decided, Decisions
from ttsdata.corpus.decisions_file import CURATE, SETTLED_READING, Decision, DecisionsFile
from ttsdata.corpus.reading import ReadRequest
from ttsdata.curate.readings import settled
from ttsdata.errors import UsageError, UsageTypeError
from ttsdata.extract.listening import Emissions
from ttsdata.frontend import normalizer_for
from ttsdata.io.files import cache_root
from ttsdata.models.ctc import CTCRecognizer
from ttsdata.models.recognizers import load_recognizer
from ttsdata.store.store import is_stored
from ttsdata.store.write.writer import StoreWriter
from ttsdata.text.readings import open_readings

# These depend on the tokenizer and the model, and training leaves such clips out by itself.
_OF_THE_MODEL = ("unknown_characters", "too_many_tokens", "too_long")
_READING = "uncertain_reading"
_FEWEST_OF_A_TRAIT = 10
_OF_THE_WORK = ("executor", "num_workers", "progress")


@dataclass(frozen=True)
class Curation:
    """What `curate_corpus` did.

    Attributes:
        path: the file of decisions.
        clips: how many the corpus has.
        added: the lines that this run wrote, each with `id`, `action`, `reason` and `text`.
        doubtful: the ids of the clips that have a finding and are left for review.
        notes: what was not done, and why.
    """

    path: str
    clips: int
    added: list[Decision]
    doubtful: list[str]
    notes: list[str]


def curate_corpus(
    source: str | os.PathLike[str],
    *,
    decisions: str | os.PathLike[str] | None = None,
    drop_worst: float = 0.0,
    reading: Mapping[str, Any] | None = None,
    select: Mapping[str, Any] | None = None,
    **options: Any,
) -> Curation:
    """Drop the clips that are certainly bad, and write out the doubted readings as they are spoken.

    A clip that a person has decided on is left as it is. It needs the extra `curate`.
    Readings are settled only by a CTC recogniser of the clip's language, and not by Whisper.

    Args:
        source: a corpus's folder or manifest.
        decisions: the file to write. None is `ttsdata-decisions.jsonl` in the corpus's folder.
        drop_worst: the share of all clips to drop at least, the worst first: by quality, voice
            and transcript, each against the speaker's other clips.
        reading, select: the arguments of `read_corpus`, and of `Corpus.select`.
        options: those of `check_corpus`.
    """
    check_type("drop_worst", drop_worst, float)
    check_type("decisions", decisions, str | os.PathLike | None)
    if not 0 <= drop_worst < 1:
        raise UsageError(f"drop_worst is a share from 0 to under 1, as 0.15, not {drop_worst}.")
    if not isinstance(source, str | os.PathLike) or is_stored(source):
        raise UsageTypeError("Give the path of one corpus. Its stores obey its decisions too.")
    places = ReadRequest(source).sources
    file = DecisionsFile.of(source, decisions)
    file.check_writable()
    known = len(file.read())
    corpus = read_corpus(source, **{**(reading or {}), "decisions": False}).select(**select or {})
    given = None if decisions is None else file.path if known else False
    earlier = Decisions.find(given, places)
    standing = earlier.changes_for([corpus.tables])

    notes = earlier.unmatched()
    new = {one.id: one for one in _settled_readings(corpus, standing, options)}
    corrections = {
        id: replace(one, action="correct")
        for id, one in (standing | new).items()
        if one.text or one.speaker
    }
    (tables,) = Decided([corpus.tables], corrections)
    report = check_corpus(Corpus(*tables, corpus.origin), **{**options, "listen": True})
    notes += report.notes
    if unread := len(earlier.applied_to(corpus).problem_table):
        notes.append(
            f"Rows that cannot be read, and count towards max_skipped: {unread:,}. "
            f"`ttsdata check` lists them."
        )
    reasons = _certain_faults(report, notes)
    for row in _worst_first(report, reasons)[: round(drop_worst * len(corpus))].tolist():
        reasons.setdefault(row, "worst")
    for row, reason in sorted(reasons.items()):
        clip = corpus[row]
        old = new.get(clip.id) or standing.get(clip.id)
        if old is None or not (old.is_by_person or old.action == "drop"):
            text = old.text if old else None
            new[clip.id] = Decision.about(clip, "drop", text=text, reason=reason, by=CURATE)

    added = file.add(new.values(), known=known)
    closed = {
        id for id, one in (standing | new).items() if one.is_by_person or one.action == "drop"
    }
    flagged = corpus.table["id"].take(report.finding_table["row"].drop_null().unique())
    doubtful = [id for id in flagged.to_pylist() if id not in closed]
    return Curation(file.path, len(corpus), added, doubtful, notes)


def _settled_readings(
    corpus: Corpus, standing: Mapping[str, Decision], options: Mapping[str, Any]
) -> Iterator[Decision]:
    """Yield a correction for each undecided clip whose readings the recogniser is sure of."""
    asr = options.get("asr")
    if asr is False:
        return
    doubted = {}
    for row, clip in enumerate(corpus):
        language = clip.language or options.get("language") or "en"
        normalizer = normalizer_for(language)
        is_known = base_language(language) == base_language(options.get("asr_language", "en"))
        if clip.id in standing or normalizer is None or not is_known:
            continue
        if readings := open_readings(clip.text, normalizer):
            doubted[row] = (readings, normalizer)
    if not doubted:
        return
    recognizer = load_recognizer(None if asr is True else asr)
    if not isinstance(recognizer, CTCRecognizer) or not recognizer.alphabet.is_of_letters:
        return  # such as Whisper, which writes digits
    writer = StoreWriter(**{name: options[name] for name in _OF_THE_WORK if name in options})
    listener = Listener(corpus, cache_root(options.get("cache_dir")), writer)
    chosen = np.isin(np.arange(len(corpus)), list(doubted))
    for row, emissions in listener.hear(chosen, "readings", Emissions(recognizer)):
        clip = corpus[row]
        readings, normalizer = doubted[row]
        text = settled(clip.text, readings, emissions, recognizer.alphabet, normalizer)
        is_usual = all(one.words[0] == "Doctor" for one in readings) and "Drive" not in (text or "")
        if text and text != clip.text and not is_usual:
            yield Decision.about(clip, "correct", text=text, reason=SETTLED_READING, by=CURATE)


def _certain_faults(report: CheckReport, notes: list[str]) -> dict[int, str]:
    """Return a reason for each row to drop. A fault of most clips is noted, and drops none."""
    findings = report.finding_table.filter(pc.field("row").is_valid())
    # A text may differ from the speech just by its guessed reading.
    guessed = set(findings.filter(pc.field("kind") == _READING)["row"].to_pylist())
    is_certain = pc.field("certain") & ~pc.field("kind").isin(_OF_THE_MODEL)
    certain = findings.filter(is_certain).select(["row", "kind", "excess"]).to_pylist()
    counts = Counter(one["kind"] for one in certain)
    most = max(report.utterances / 2, _FEWEST_OF_A_TRAIT)
    for kind, count in counts.items():
        if count > most:
            notes.append(
                f"{count:,} clips have the finding {kind}, so the cause may be the whole corpus's, "
                f"and none is dropped for it. `ttsdata check --listen` says more."
            )
    reasons: dict[int, str] = {}
    for one in certain:
        is_excused = one["kind"] == "transcript_mismatch" and one["row"] in guessed
        if counts[one["kind"]] <= most and not is_excused:
            reasons.setdefault(one["row"], one["kind"])
    return reasons


def _worst_first(report: CheckReport, certain: Mapping[int, str]) -> NDArray[np.intp]:
    """Return the rows by their worst measure against their own speaker's, after the certain."""
    clips = report.clips
    speakers = clips["speaker"].fill_null("").combine_chunks().dictionary_encode().indices
    badness = np.full(len(clips), -np.inf)
    for name, sign in (("quality", -1), ("speaker_similarity", -1), ("mismatch", 1)):
        if name in clips.column_names:
            badness = np.fmax(badness, _deviations(pc.multiply(clips[name], sign), speakers))
    is_certain = np.isin(np.arange(len(clips)), list(certain))
    return np.lexsort([-badness, ~is_certain])


def _deviations(column: pa.ChunkedArray, speakers: pa.Array) -> NDArray[np.float64]:
    """Return how far each value is above its speaker's mean, in standard deviations, or NaN."""
    values = np.array(column.to_numpy(), np.float64)
    is_known = ~np.isnan(values)
    if not is_known.any():
        return values
    groups = speakers.to_numpy()
    # The corpus counts as one more clip of each speaker, or a lone clip could never be bad.
    sums = np.bincount(groups, np.nan_to_num(values)) + values[is_known].mean()
    values -= (sums / (np.bincount(groups, is_known) + 1))[groups]
    return values / max(float(values[is_known].std()), 1e-9)
