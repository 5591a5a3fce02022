"""A clip on its way into an export: a whole audio file, under a name that is safe anywhere."""

import dataclasses
import hashlib
import io
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from ttsdata.audio.decode import Recording, decode
from ttsdata.corpus.corpus import Utterance
from ttsdata.corpus.finding.names import is_audio
from ttsdata.errors import AudioError

_EXTENSIONS = {"WAV": "wav", "WAVEX": "wav", "FLAC": "flac", "MP3": "mp3", "OGG": "ogg"}
_MAX_STEM_BYTES = 200
# As a device by Windows, as a formula by a spreadsheet, or as an option by a shell command.
_MISREAD = re.compile(r"[-=+@]|(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


@dataclass(frozen=True)
class ExportedClip:
    """`data` is an audio file that holds the clip and nothing else.

    `row` is its place in the corpus, and `text` what the format is to hold.
    """

    row: int
    utterance: Utterance
    text: str
    stem: str
    extension: str
    data: bytes
    rate: int
    samples: int
    channels: int
    was_mixed: bool

    @property
    def seconds(self) -> float:
        return self.samples / self.rate

    @property
    def labels(self) -> dict[str, Any]:
        """What a manifest says of the clip beside its audio, with the kept columns."""
        return {
            "id": self.utterance.id,
            "text": self.text,
            "speaker": self.utterance.speaker,
            "language": self.utterance.language,
            "duration": self.seconds,
            **self.utterance.extras,
        }

    def save(self, root: Path, folder: str) -> str:
        """Write the file, never over another, and return its path from `root`."""
        path = f"{folder}/{self.stem}.{self.extension}"
        (root / folder).mkdir(exist_ok=True)
        with open(root / path, "xb") as file:
            file.write(self.data)
        return path


def make_clip(
    row: int, utterance: Utterance, *, text: str, stem: str, wav_only: bool, rate: int | None
) -> ExportedClip:
    """Keep the recording's own bytes if they will do, and else write its samples as WAV.

    With a `rate`, the clip is for a trainer, and so is mono WAV that is not silent.
    """
    source = utterance.audio
    whole = not source.is_slice and source.channel is None
    data = source.read_bytes() if whole else None
    recording = decode(source, data)
    if not len(recording.samples):
        raise AudioError(f"{source}: it has no samples", "too_short")
    if rate is not None:
        if not recording.samples.any():
            raise AudioError(f"{source}: every sample is zero, in mono", "silent")
        recording = _in_16_bits(recording, rate)
        data = None
    extension = _EXTENSIONS.get(recording.format)
    channels = recording.channels
    is_wanted = extension == "wav" or not wav_only
    if not (data and extension and is_wanted and _header_is_true(data, recording)):
        data = _as_wav(recording)
        extension = "wav"
        channels = 1
    return ExportedClip(
        row=row,
        utterance=utterance,
        text=text,
        stem=stem,
        extension=extension,
        data=data,
        rate=recording.rate,
        samples=len(recording.samples),
        channels=channels,
        was_mixed=source.channel is None and channels < recording.channels,
    )


def _in_16_bits(recording: Recording, rate: int) -> Recording:
    """Resampling may raise a peak beyond full scale. Such a clip is made quieter, not clipped."""
    steps = recording.at(rate) * np.float32(2**15)
    peak = max(steps.max(initial=0) / (2**15 - 1), steps.min(initial=0) / -(2**15), 1)
    samples = (np.rint(steps / peak) / 2**15).astype(np.float32)
    return dataclasses.replace(recording, samples=samples, rate=rate)


def _header_is_true(data: bytes, recording: Recording) -> bool:
    """Other programs believe the header, so one that is wrong is not handed on."""
    try:
        frames = soundfile.info(io.BytesIO(data)).frames
    except soundfile.LibsndfileError:
        return False
    return not recording.notes and frames == len(recording.samples)


def _as_wav(recording: Recording) -> bytes:
    """In the narrowest of 16-bit, 24-bit and float that holds every sample exactly."""
    file = io.BytesIO()
    samples = recording.samples
    for bits in (16, 24):
        steps = samples * np.float32(2 ** (bits - 1))
        if np.array_equal(steps, steps.round().clip(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)):
            integers = steps.astype(np.int32) << (32 - bits)
            soundfile.write(file, integers, recording.rate, f"PCM_{bits}", format="WAV")
            return file.getvalue()
    soundfile.write(file, samples, recording.rate, "FLOAT", format="WAV")
    return file.getvalue()


def file_stems(ids: list[str]) -> list[str]:
    """A file name for each id: the id itself where it is safe, and no two alike in any case."""
    stems = list(map(_safe, ids))
    taken: set[str] = set()
    # Ids that need no change choose first.
    for index in sorted(range(len(ids)), key=lambda index: stems[index] != ids[index]):
        stem = stems[index]
        while (key := unicodedata.normalize("NFKC", stem).upper().casefold()) in taken:
            digest = hashlib.sha256(f"{ids[index]}/{stem}".encode()).hexdigest()[:8]
            stem = f"{stems[index]}-{digest}"
        taken.add(key)
        stems[index] = stem
    return stems


def _safe(id: str) -> str:
    kept = (c if c in " -_.+~@=,()" or unicodedata.category(c)[0] in "LMN" else "_" for c in id)
    stem = "".join(kept).encode()[:_MAX_STEM_BYTES].decode(errors="ignore").strip(". ") or "clip"
    # In metadata.csv, the id a.wav would mean the file a.wav, and not a.wav.wav.
    stem = stem.replace(".", "_") if is_audio(stem) else stem
    return f"_{stem}" if _MISREAD.match(stem) else stem
