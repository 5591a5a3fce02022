"""Find the clips that the model or the budget cannot take, or whose text nobody could say."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.audio.mel import LogMel
from ttsdata.batch.target import Target
from ttsdata.common.arrays import Ints, Mask
from ttsdata.common.sound_notes import without_notes
from ttsdata.corpus import Problem
from ttsdata.dataset.table import ClipTable
from ttsdata.dataset.transforms import Transforms
from ttsdata.extract.textgrids import check_tokenizer
from ttsdata.frontend import SpokenTexts
from ttsdata.store.cache import cached_table

OVERLAP = "overlaps_validation"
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


class Fault(NamedTuple):
    """Which clips of a table have it, the kind of Problem, and the message for a clip's index."""

    found: Mask
    kind: str
    message: Callable[[int], str]


def judge(table: ClipTable, faults: Sequence[Fault]) -> tuple[Mask, list[Problem]]:
    """Return which clips have no fault, and for each of the others its first."""
    first = np.select([fault.found for fault in faults], range(len(faults)), default=-1)
    unfit = np.flatnonzero(first >= 0)
    ids = table.column("id", unfit).to_pylist()
    places = table.column("where", unfit).to_pylist()
    problems = []
    for index, id, where in zip(unfit.tolist(), ids, places, strict=True):
        fault = faults[first[index]]
        problems.append(Problem(id, fault.kind, where, fault.message(index)))
    return first < 0, problems


def overlap_fault(found: Mask) -> Fault:
    message = "it shares speech with a validation clip, so it is not trained on"
    return Fault(found, OVERLAP, lambda _: message)


def pace_fault(table: ClipTable, texts: pa.Array | pa.ChunkedArray) -> Fault:
    seconds = table.numbers("samples") / table.mel.sample_rate

    def message(index: int) -> str:
        return (
            f"nobody could say its text in {seconds[index]:.1f} s; it may hold markup, or the "
            f"words of other clips"
        )

    return Fault(has_too_much_text(texts, seconds), "too_much_text", message)


@dataclass(frozen=True)
class Limits:
    """What a target's model takes, in batches of at most so many seconds."""

    target: Target
    max_batch_seconds: float | None

    def budget(self, mel: LogMel) -> int | None:
        """Return the most `rows x width` of a batch, in the unit of `widths`."""
        if self.max_batch_seconds is None:
            return None
        return max(int(self.max_batch_seconds * self.target.widths_a_second(mel) + 1e-6), 1)

    def widths(self, mel: LogMel, steps: Transforms, frames: Ints, samples: Ints | None) -> Ints:
        """Return how wide a batch must be for clips of these stored lengths."""
        bounded = steps.frames(frames)
        is_unchanged = np.array_equal(bounded, frames)
        return self.target.widths(bounded, samples if is_unchanged else None, mel)

    def clip_widths(self, table: ClipTable, steps: Transforms) -> Ints:
        """Return how wide a batch must be for each of these clips."""
        exact = self.target.clip_widths(_ClipLengths(self, table, steps.transforms))
        if exact is not None:
            return exact
        return self.widths(table.mel, steps, table.numbers("frames"), table.numbers("samples"))

    def read_texts(self, table: ClipTable, **options: Any) -> SpokenTexts:
        has_phones = table.has_column("phones")
        if has_phones:
            check_tokenizer(self.target.frontend.tokenizer)
        texts = table.column("phones" if has_phones else "text")
        languages = table.column("language")
        return self.target.frontend.read(texts, languages, ids=table.column("id"), **options)

    def examine(
        self, table: ClipTable, steps: Transforms, cache: Path
    ) -> tuple[ClipTable, list[Fault]]:
        """Return the table with the columns "spoken" and "tokens", and its faults, the pace last.

        What the texts lose is reported. `steps` are not set up yet, so if they change lengths,
        the audio is not judged.
        """
        if (vectors := table.sample().vectors()) is not None:
            vectors.check_width(self.target.spec.speaker_width)
        kept = functools.partial(cached_table, cache)
        spoken = self.read_texts(table, num_workers=None, cache=kept)
        spoken.report.enforce()
        tokens = pa.array(np.asarray(spoken.tokens, np.int64))
        table = table.with_columns(spoken=spoken.texts, tokens=tokens)
        return table, self.faults(table, spoken, None if steps.changes_lengths else Transforms())

    def faults(
        self, table: ClipTable, spoken: SpokenTexts, steps: Transforms | None
    ) -> list[Fault]:
        """Return the faults of the text, and with `steps` that are set up, of the audio too."""
        of_audio = [] if steps is None else self.audio_faults(table, steps)
        return [*self._text_faults(table, spoken), *of_audio, pace_fault(table, spoken.texts)]

    def _text_faults(self, table: ClipTable, spoken: SpokenTexts) -> list[Fault]:
        tokens = np.asarray(spoken.tokens)
        most = self.target.spec.max_tokens
        frames = table.numbers("frames")
        return [
            Fault(
                np.asarray(spoken.is_blank),
                "empty_text",
                lambda _: "nothing in the text can be spoken",
            ),
            Fault(
                tokens > most,
                "too_many_tokens",
                lambda index: f"it has {tokens[index]} tokens, and the model takes {most}",
            ),
            Fault(
                (tokens > frames) & self.target.needs_a_frame_a_token,
                "too_much_text",
                lambda index: (
                    f"its {tokens[index]} tokens cannot align with {frames[index]} frames"
                ),
            ),
        ]

    def audio_faults(self, table: ClipTable, steps: Transforms) -> list[Fault]:
        """`steps` are set up, and may make the clips longer."""
        spec = self.target.spec
        stored = table.numbers("frames")
        bounded = steps.frames(stored)
        frames = spec.kept_frames(bounded)
        seconds = bounded / table.mel.frame_rate
        widths = self.clip_widths(table, steps)
        cause = ""
        if (frames > spec.kept_frames(stored)).any():
            names = [type(step).__name__ for step in steps.steps if hasattr(step, "frames")]
            cause = f"with {' and '.join(names)}, "

        def too_short(index: int) -> str:
            return f"it has fewer than {spec.reduction_factor} frames"

        def too_long(index: int) -> str:
            return (
                f"{cause}it has {frames[index]} frames ({seconds[index]:.1f} s), and the model "
                f"takes {spec.max_frames}"
            )

        def over_row(index: int) -> str:
            return (
                f"{cause}it takes {widths[index]} tokens, and a row has {self.target.pack}; "
                f"raise pack="
            )

        def over_budget(index: int) -> str:
            return (
                f"{cause}at {seconds[index]:.2f} s it is longer than a whole batch; raise "
                f"max_batch_seconds"
            )

        return [
            Fault(spec.kept_frames(stored) == 0, "too_short", too_short),
            Fault(frames > spec.max_frames, "too_long", too_long),
            Fault(widths > (self.target.pack or np.inf), "too_long", over_row),
            Fault(widths > (self.budget(table.mel) or np.inf), "too_long", over_budget),
        ]


@dataclass
class _ClipLengths:
    """A table's lengths, each found only if the target asks for it."""

    limits: Limits
    table: ClipTable
    transforms: Sequence[Any]

    def tokens(self) -> Ints:
        if self.table.has_column("tokens"):
            return self.table.numbers("tokens")
        return np.asarray(self.limits.read_texts(self.table).tokens, np.int64)

    def extra(self, name: str) -> Ints:
        return self.table.lengths(name)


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
