"""Run the checks' networks on a corpus, through the cache."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.audio.acoustics import Acoustics
from ttsdata.check.findings import Findings
from ttsdata.check.noise import judge_acoustics
from ttsdata.check.voices import judge_voices
from ttsdata.common.arrays import Mask
from ttsdata.corpus import Corpus
from ttsdata.errors import DataError
from ttsdata.extract.array_spec import ArraySpec
from ttsdata.extract.extractor import Extractor
from ttsdata.extract.listening import AcousticMeasures, Quality, Transcript, Voice
from ttsdata.models.recognizer import Recognizer
from ttsdata.models.voices import SAMPLE_RATE, VoiceEncoder
from ttsdata.store.cache import cached_arrays, cached_store
from ttsdata.store.write.writer import StoreWriter

_CLIPS_IN_READ = 1024
_HEARD_BY = "heard by "


def listening_extractors(scorer: Any, speaker_encoder: Any) -> dict[str, Extractor]:
    if callable(scorer):
        quality = Extractor(scorer, axis="clip", sample_rate=SAMPLE_RATE)
    else:
        quality = Quality("dnsmos-p808" if scorer is None else scorer)
    voice = Voice(VoiceEncoder(speaker_encoder))
    return {"quality": quality, "acoustics": AcousticMeasures(), "voice": voice}


@dataclass(frozen=True)
class Listener:
    """Computes what the cache at `root` lacks of a corpus's clips."""

    corpus: Corpus
    root: Path
    writer: StoreWriter

    def done_before(self) -> tuple[bool, str | None]:
        """Return whether this corpus has been listened to, and a recogniser that has heard it."""
        names = cached_arrays(self.root, self.corpus.origin)
        models = [name.removeprefix(_HEARD_BY) for name in names if name.startswith(_HEARD_BY)]
        return {"acoustics", "voice"} <= names, min(models, default=None)

    def transcripts(self, chosen: Mask, recognizer: Recognizer, language: str) -> dict[int, str]:
        """Return what is heard in each chosen row."""
        heard = self.hear(chosen, _HEARD_BY + recognizer.name, Transcript(recognizer, language))
        return {row: "".join(map(chr, codes)) for row, codes in heard}

    def hear(
        self, chosen: Mask, name: str, extractor: Extractor
    ) -> Iterator[tuple[int, NDArray[Any]]]:
        """Yield each chosen row with a recogniser's array."""
        writer = self.writer
        if writer.executor == "local" and writer.num_workers != 1:
            # Threads share one model. A copy of it in each process may not fit in memory.
            writer = replace(writer, num_workers=0)
        for row, arrays in replace(self, writer=writer).compute(chosen, {name: extractor}):
            yield row, arrays[name]

    def judge(
        self,
        chosen: Mask,
        extractors: Mapping[str, Extractor],
        speech: NDArray[Any],
        found: Findings,
        *,
        is_calibrated: bool,
    ) -> None:
        """Add the findings of noise and voices, and the columns of scores.

        `speech` is each clip's seconds of it. `is_calibrated` says that the encoder is our own.
        """
        quality = np.full(len(chosen), np.nan)
        acoustics = np.full((len(chosen), len(Acoustics._fields)), np.nan)
        voices = None
        for row, arrays in self.compute(chosen, extractors):
            if arrays["quality"].size != 1:
                raise DataError(f"The scorer gave {arrays['quality'].size} numbers. Give one.")
            if voices is None:
                voices = np.zeros((len(chosen), *arrays["voice"].shape), np.float16)
            quality[row] = arrays["quality"].item()
            acoustics[row] = arrays["acoustics"]
            voices[row] = arrays["voice"]
        found.add_column("quality", quality)
        found.add_column("speaker_similarity", np.full(len(chosen), np.nan))
        if voices is not None:
            speakers = self.corpus.table["speaker"]
            sound = judge_acoustics(acoustics, speakers, speech, found)
            judge_voices(voices, speakers, speech, sound, found, is_calibrated=is_calibrated)

    def compute(
        self, chosen: Mask, extractors: Mapping[str, Extractor]
    ) -> Iterator[tuple[int, dict[str, NDArray[Any]]]]:
        """Yield each chosen row with its arrays."""
        if not chosen.any():
            return
        clips = self.corpus.take(np.flatnonzero(chosen))
        spec = ArraySpec(features=False, extract=extractors)
        store = cached_store(self.root, clips, spec, self.writer)
        for problem in store.problems:
            if problem.kind == "extractor":
                raise DataError(f"Cannot listen to {problem}")
        rows = pc.index_in(store.index["id"], self.corpus.table["id"]).to_pylist()
        for start in range(0, len(rows), _CLIPS_IN_READ):
            positions = np.arange(start, min(start + _CLIPS_IN_READ, len(rows)))
            columns = [store.read(name, positions) for name in extractors]
            for position, *arrays in zip(positions, *columns, strict=True):
                yield rows[position], dict(zip(extractors, arrays, strict=True))
