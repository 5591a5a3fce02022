"""A forced aligner's folder of Praat TextGrids: each clip's phones, and when each ends."""

import codecs
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.errors import AudioError, PathError, UsageError
from ttsdata.tokenizers import PhonemeTokenizer, Tokenizer

_SILENCE = "sil"
# The Montreal Forced Aligner's silence, short pause, and word that its dictionary lacks.
_NO_PHONES = (_SILENCE, "sp", "spn")
# The long format is the short one with words between the values, and with "[1]" after some.
_VALUE = re.compile(r'"((?:[^"]|"")*+)"|(?<![^\s=])(-?[\d.][\d.eE+-]*+)(?!\S)')
_ROUNDING_SECONDS = 0.001
_FEWEST_JUDGED_LETTERS = 10
_SCHEMA = pa.schema(
    {"phones": pa.large_string(), "phone_ends": pa.list_(pa.float64()), "fault": pa.string()}
)


class Interval(NamedTuple):
    label: str
    end: float


class TextGrid(NamedTuple):
    """One clip's file. Its phones follow each other without a gap, from 0 to the audio's end."""

    phones: list[Interval]
    words: str


@dataclass(frozen=True)
class TextGrids:
    """An aligner's folder. Its files are read anew at each start, so that an edit is noticed.

    Attributes:
        min_agreement: the share of its transcript's letters that a TextGrid's words must have.
    """

    folder: Path
    min_agreement: float

    def __post_init__(self) -> None:
        if next(self._paths(), None) is None:
            raise PathError(
                f"There is no .TextGrid file in {self.folder}. Give textgrids= the folder that "
                f"`mfa align` wrote."
            )

    def _paths(self) -> Iterator[Path]:
        for parent, _, names in os.walk(self.folder):
            for name in names:
                if name.lower().endswith(".textgrid") and not name.startswith("._"):
                    yield Path(parent, name)

    def tokenizer(self) -> PhonemeTokenizer:
        """Return ids for ARPAbet, the IPA's letters and the pauses, then for the other phones."""
        usual = [*PhonemeTokenizer(separator=" ").get_vocab(), *_NO_PHONES]
        found: set[str] = set()
        for path in self._paths():
            with suppress(AudioError):  # it is reported with its clip
                found.update(phone.label for phone in read_textgrid(path).phones)
        return PhonemeTokenizer([*usual, *sorted(found.difference(usual))], separator=" ")

    def read(self, clips: pa.Table) -> pa.Table:
        """Return each clip's `phones` and `phone_ends`, or as `fault` why it has none."""
        paths = defaultdict(list)
        for path in self._paths():
            paths[_name(path.stem)].append(path)
        speakers = set(clips["speaker"].unique().to_pylist())
        labels = clips.select(["id", "speaker", "text"])
        labels = labels.append_column("audio", pc.struct_field(clips["audio"], "path"))
        batches = []
        for batch in labels.to_batches(max_chunksize=1024):
            rows = [self._row(clip, paths, speakers) for clip in batch.to_pylist()]
            batches.append(pa.RecordBatch.from_pylist(rows, _SCHEMA))
        return pa.Table.from_batches(batches, _SCHEMA)

    def _row(
        self, clip: dict[str, Any], paths: Mapping[str, list[Path]], speakers: Collection[str]
    ) -> dict[str, Any]:
        try:
            path = self._find(clip, paths, speakers)
            grid = read_textgrid(path)
            if _agreement(grid.words, clip["text"]) < self.min_agreement:
                raise AudioError(
                    f"{path} is of other words, {grid.words!r:.60}. Align the clip again, or pass "
                    f"min_confidence=0"
                )
        except AudioError as error:
            return {"phones": "", "phone_ends": [], "fault": str(error)}
        labels, ends = zip(*grid.phones, strict=True)
        return {"phones": " ".join(labels), "phone_ends": ends}

    def _find(
        self, clip: dict[str, Any], paths: Mapping[str, list[Path]], speakers: Collection[str]
    ) -> Path:
        """Return the file named after a clip or its audio, first from its speaker's folder."""
        audio = Path(clip["audio"] or "")
        names = [clip["id"].rpartition("/")[2], audio.stem]
        named = next(filter(None, (paths.get(_name(name)) for name in names)), [])
        own_folders = {clip["speaker"], *audio.parts[-3:-1]}
        own = [path for path in named if path.parent.name in own_folders]
        found = own or [
            path for path in named if path.parent == self.folder or path.parent.name not in speakers
        ]
        if not found:
            raise AudioError(f"{self.folder} has no {names[0]}.TextGrid for it. Align the clip")
        if len(found) > 1:
            raise AudioError(
                f"both {found[0]} and {found[1]} may be its TextGrid. Keep one, in a folder that "
                f"is named after its speaker"
            )
        return found[0]


def textgrids_of(extract: Mapping[str, Any] | None) -> TextGrids | None:
    """Return the TextGrids of an extractor in `extract=`. Their phones are what is tokenised."""
    extractors = extract.values() if isinstance(extract, Mapping) else ()
    given = (getattr(extractor, "textgrids", None) for extractor in extractors)
    found = {one for one in given if isinstance(one, TextGrids)}
    if len(found) > 1:
        raise UsageError("A batch has one row of ids, so extract= takes one textgrids=. Keep one.")
    return next(iter(found), None)


def tokenizer_of(extract: Mapping[str, Any] | None) -> PhonemeTokenizer | None:
    """Return the tokenizer that `extract=` brings, if any."""
    textgrids = textgrids_of(extract)
    return None if textgrids is None else textgrids.tokenizer()


def check_tokenizer(tokenizer: Tokenizer) -> None:
    if not isinstance(tokenizer, PhonemeTokenizer) or tokenizer.separator != " ":
        raise UsageError(
            f"With Durations(textgrids=), the ids are the aligner's phones, which this "
            f"{type(tokenizer).__name__} cannot hold. Leave tokenizer= out and give that "
            f'extractor, also to a store, or give PhonemeTokenizer(symbols, separator=" ").'
        )


def read_textgrid(path: Path) -> TextGrid:
    """Read Praat's long or short text format. A fault is an AudioError."""
    try:
        tiers = _tiers(path.read_bytes())
    except OSError as error:
        raise AudioError(f"{path} cannot be read: {error.strerror}") from None
    except (ValueError, StopIteration):
        raise AudioError(
            f"{path} is not a whole TextGrid in Praat's text format, as UTF-8 or UTF-16. Align "
            f"the clip again"
        ) from None
    phones = _tiers_called("phones", tiers)
    if len(phones) != 1:
        names = ", ".join(repr(name) for name, _ in tiers)
        raise AudioError(f"{path} needs one tier called 'phones', and has {names or 'none'}")
    if not any(phone.label not in ("", *_NO_PHONES) for phone in phones[0]):
        raise AudioError(f"{path} has no phone but pauses and unknown words. Align the clip again")
    if spaced := [phone.label for phone in phones[0] if len(phone.label.split()) > 1]:
        raise AudioError(f"{path} has {spaced[0]!r} as one phone. Give each its own interval")
    words = (word.label for tier in _tiers_called("words", tiers) for word in tier)
    return TextGrid(
        phones=[Interval(phone.label or _SILENCE, phone.end) for phone in phones[0]],
        words=" ".join(filter(None, words)),
    )


def _tiers_called(name: str, tiers: list[tuple[str, list[Interval]]]) -> list[list[Interval]]:
    """Return the tiers of this name, which may follow a speaker's, as in "anna - phones"."""
    return [tier for own, tier in tiers if own.rpartition(" - ")[2].strip().lower() == name]


def _tiers(data: bytes) -> list[tuple[str, list[Interval]]]:
    """Return the tiers of intervals with their names. A gap becomes an empty interval."""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    content = unicodedata.normalize("NFC", data.decode("utf-16" if is_wide else "utf-8-sig"))
    values = (number or text.replace('""', '"') for text, number in _VALUE.findall(content))

    def take(count: int) -> list[str]:
        return [next(values) for _ in range(count)]

    _, file_class, _, seconds, tier_count = take(5)
    if file_class != "TextGrid":
        raise ValueError
    tiers = []
    for _ in range(int(tier_count)):
        tier_class, name, _, _, size = take(5)
        if tier_class != "IntervalTier":
            take(2 * int(size))  # a time and a mark for each point
            continue
        intervals = []
        reached = 0.0
        for _ in range(int(size)):
            start, end, label = take(3)
            if not reached - _ROUNDING_SECONDS <= float(start) <= float(end):
                raise ValueError
            if float(start) > reached + _ROUNDING_SECONDS:
                intervals.append(Interval("", float(start)))
            reached = float(end)
            intervals.append(Interval(label.strip(), reached))
        if float(seconds) > reached + _ROUNDING_SECONDS:
            intervals.append(Interval("", float(seconds)))
        tiers.append((name, intervals))
    return tiers


def _name(stem: str) -> str:
    return unicodedata.normalize("NFC", stem)


def _agreement(words: str, transcript: str) -> float:
    """Return the share of the shorter text's runs of four letters that the other has too.

    Either may lack words: numbers are spelled out for the aligner, and it writes "<unk>". A short
    text is not judged, and nor are two scripts, such as characters and their pinyin.
    """
    texts = (words.replace("<unk>", ""), unicodedata.normalize("NFC", transcript))
    letters = ("".join(filter(str.isalpha, text.casefold())) for text in texts)
    shorter, longer = sorted(letters, key=len)
    if len(shorter) < _FEWEST_JUDGED_LETTERS or set(shorter).isdisjoint(longer):
        return 1
    runs = [shorter[start : start + 4] for start in range(len(shorter) - 3)]
    return sum(run in longer for run in runs) / len(runs)
