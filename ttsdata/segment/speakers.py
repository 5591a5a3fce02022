"""Tell who speaks when in a recording, and know those voices again in another."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ttsdata.audio.decode import Samples
from ttsdata.common.arrays import ceil_div
from ttsdata.common.progress import progress_step
from ttsdata.models.run import Runner
from ttsdata.models.voices import Vectors, VoiceEncoder, Windows, unit
from ttsdata.segment.channels import Channel
from ttsdata.segment.voice_activity import RATE, Speech

# In place of a voice's number: several people speak, or it is unclear who does.
MIXED = -1
_NOBODY = -2
_STEPS_A_SECOND = 50
_PHRASES_IN_BATCH = 4

# The figures below are for the vectors of VoiceEncoder's default model.
# The cosine of a vector from t seconds of speech with its voice's own is 1 / sqrt(1 + this / t).
_NOISE_SECONDS = 0.45
# Two voices are one above this likeness. Little speech gets the benefit of the doubt.
_SAME_VOICE = 0.85
_DOUBT = 0.1
# Voices are sought in runs of up to so many windows, which have at least so much speech.
_WINDOWS_IN_RUN = 6
_FEWEST_SECONDS = 0.6
# So many voices are compared at once, which bounds the memory.
_VOICES_AT_ONCE = 200
# What a change of speaker must gain, in cosine times seconds: at a pause, and within a phrase.
_CHANGE_AT_PAUSE = 0.015
_CHANGE_IN_PHRASE = 0.04
# A phrase beside a change of speaker must be so much nearer to its voice than to any other.
_CLEAR_LEAD = 0.03


class Voice(NamedTuple):
    """The unit vector of so many seconds of speech."""

    vector: Vectors
    seconds: float


class Turns:
    """Who speaks when, as numbers into `voices`."""

    def __init__(self, voices: list[Voice], seconds: float) -> None:
        self.voices = voices
        self._numbers = np.full(_step(seconds) + 1, _NOBODY, np.int16)

    def mark(self, start: float, end: float, number: int) -> None:
        self._numbers[_step(start) + 1 : max(_step(end) - 1, 0)] = number

    def speaker(self, start: float, end: float) -> int | None:
        """Return the one voice between two times, or MIXED, or None if none is known."""
        numbers = self._numbers[_step(start) : _step(end)]
        numbers = numbers[numbers != _NOBODY]
        if not len(numbers):
            return None
        return int(numbers[0]) if (numbers == numbers[0]).all() else MIXED

    def changes(self) -> list[float]:
        """Return a time between each two turns: the middle of the longest pause, if any."""
        steps = np.flatnonzero(self._numbers >= 0)
        times = []
        for last in np.flatnonzero(np.diff(self._numbers[steps])):
            between = self._numbers[steps[last] : steps[last + 1] + 1]
            spoken = steps[last] + np.flatnonzero(between != _NOBODY)
            gaps = np.diff(spoken)
            longest = gaps.argmax() if gaps.max() > 1 else len(gaps) // 2
            times.append(float(spoken[longest] + 1 + spoken[longest + 1]) / 2 / _STEPS_A_SECOND)
        return times


def find_turns(channel: Channel, speech: Speech, encoder: VoiceEncoder | None) -> Turns:
    """Find a channel's voices, and give each phrase to one of them. Without an encoder, none."""
    phrases = list(_encoded(channel, speech.pauses.phrases(), encoder)) if encoder else []
    turns = _turns_of(phrases, speech.seconds)
    for start, end in channel.crosstalk:
        turns.mark(start, end, MIXED)
    return turns


def _encoded(
    channel: Channel, phrases: list[tuple[float, float]], encoder: VoiceEncoder
) -> Iterator[Windows]:
    """Yield the windows of each phrase, which reach from its start to its end."""
    runner: Runner[Samples, Windows] = Runner(
        lambda device: encoder.on(device).windows,
        device=encoder.device,
        batch_size=_PHRASES_IN_BATCH,
    )
    found = runner.map(itertools.starmap(channel.sound, phrases), lambda sound: len(sound) / RATE)
    with progress_step("Voices of phrases", len(phrases)) as advance:
        for (start, end), windows in zip(phrases, found, strict=True):
            starts = start + np.append(0, windows.starts[1:])
            ends = np.append(start + windows.ends[:-1], end)
            yield Windows(windows.vectors, starts, ends)
            advance(1)


def _turns_of(phrases: list[Windows], seconds: float) -> Turns:
    """Return the turns of a recording that lasts `seconds`, from the windows of its phrases."""
    runs = [run for phrase in phrases for run in _runs(phrase) if run.seconds >= _FEWEST_SECONDS]
    voices: list[Voice] = []
    for first in range(0, len(runs), _VOICES_AT_ONCE):
        voices = _clustered([*voices, *runs[first : first + _VOICES_AT_ONCE]])
    turns = Turns(voices, seconds)
    if not voices:
        return turns
    centres = np.array([voice.vector for voice in voices], np.float32)
    cosines = [phrase.vectors @ centres.T for phrase in phrases]
    paths = _likeliest_voices(phrases, cosines)
    for n, (phrase, path) in enumerate(zip(phrases, paths, strict=True)):
        for start, end, number in zip(phrase.starts, phrase.ends, path, strict=True):
            turns.mark(start, end, number)
        # Without a pause, the change may be anywhere in the windows on either side of it.
        for change in np.flatnonzero(np.diff(path)):
            turns.mark(phrase.starts[change], phrase.ends[change + 1], MIXED)
        neighbours = {paths[max(n - 1, 0)][-1], paths[min(n + 1, len(paths) - 1)][0]} - set(path)
        own = cosines[n][np.arange(len(path)), path].mean()
        if any(own - cosines[n][:, other].mean() < _CLEAR_LEAD for other in neighbours):
            turns.mark(phrase.starts[0], phrase.ends[-1], MIXED)
    return turns


def name_voices(voices: list[Voice], known: Mapping[str, list[Voice]], recording: str) -> list[str]:
    """Name each voice after the known one that it is, or else anew. No two get the same name."""
    names: dict[int, str] = {}
    if voices and known:
        known_names = list(known)
        pooled = [functools.reduce(_pooled, each) for each in known.values()]
        cosines = _cosines_if_alike(voices, pooled)
        while cosines.max() > 0:
            own, other = np.unravel_index(cosines.argmax(), cosines.shape)
            names[int(own)] = known_names[other]
            cosines[own] = 0
            cosines[:, other] = 0
    numbered = (f"{recording}/voice_{number}" for number in itertools.count(1))
    free = (name for name in numbered if name not in known)
    return [names.get(number) or next(free) for number in range(len(voices))]


def _runs(phrase: Windows) -> Iterable[Voice]:
    """Yield the mean voice of each few windows of a phrase."""
    count = len(phrase.vectors)
    for run in np.array_split(np.arange(count), ceil_div(count, _WINDOWS_IN_RUN)):
        seconds = float(phrase.ends[run[-1]] - phrase.starts[run[0]])
        yield Voice(unit(phrase.vectors[run].mean(axis=0)), seconds)


def _clustered(voices: list[Voice]) -> list[Voice]:
    """Join the two nearest voices for as long as any two are alike."""
    cosines = _cosines_if_alike(voices, voices)
    np.fill_diagonal(cosines, 0)
    while cosines.max() > 0:
        kept, gone = sorted(np.unravel_index(cosines.argmax(), cosines.shape))
        voices[kept] = _pooled(voices[kept], voices.pop(gone))
        cosines = np.delete(np.delete(cosines, gone, axis=0), gone, axis=1)
        cosines[kept] = cosines[:, kept] = _cosines_if_alike([voices[kept]], voices)[0]
        cosines[kept, kept] = 0
    return voices


def _pooled(one: Voice, other: Voice) -> Voice:
    """Join two voices. Speech that only repeats the other's adds no seconds: it shows no more."""
    less, more = sorted([one.seconds, other.seconds])
    usual = 1 / float(_noise(one.seconds) * _noise(other.seconds))
    news = min((1 - float(one.vector @ other.vector)) / (1 - usual), 1.0)
    vector = unit(one.vector * one.seconds + other.vector * other.seconds)
    return Voice(vector, more + news * less)


def _noise(seconds: float | NDArray[np.float32]) -> NDArray[np.float32]:
    """Return by what factor so little speech lowers a cosine."""
    return np.asarray(np.sqrt(1 + _NOISE_SECONDS / seconds))


def _cosines_if_alike(these: list[Voice], those: list[Voice]) -> Vectors:
    """Return the cosines [these, those], with 0 for two voices that are not one person's."""
    our_vectors, our_seconds = _arrays(these)
    their_vectors, their_seconds = _arrays(those)
    cosines = our_vectors @ their_vectors.T
    noise = np.outer(_noise(our_seconds), _noise(their_seconds))
    doubt = _DOUBT / np.sqrt(np.minimum.outer(our_seconds, their_seconds))
    return np.where(cosines * noise > _SAME_VOICE - doubt, cosines, 0)


def _arrays(voices: list[Voice]) -> tuple[Vectors, NDArray[np.float32]]:
    vectors = np.array([voice.vector for voice in voices], np.float32)
    return vectors, np.array([voice.seconds for voice in voices], np.float32)


def _likeliest_voices(phrases: list[Windows], cosines: list[Vectors]) -> list[NDArray[np.intp]]:
    """Return the voice of each phrase's windows, by the Viterbi algorithm."""
    totals = np.zeros(cosines[0].shape[1])
    origins = []
    for phrase, rows in zip(phrases, cosines, strict=True):
        seconds_each = (phrase.ends[-1] - phrase.starts[0]) / len(rows)
        for n, row in enumerate(rows):
            changed = totals.max() - (_CHANGE_IN_PHRASE if n else _CHANGE_AT_PAUSE)
            origins.append(np.where(totals >= changed, np.arange(len(totals)), totals.argmax()))
            totals = np.maximum(totals, changed) + row * seconds_each
    path = [totals.argmax()]
    for origin in reversed(origins[1:]):
        path.append(origin[path[-1]])
    borders = np.cumsum([len(rows) for rows in cosines[:-1]], dtype=int)
    return np.split(np.array(path[::-1]), borders)


def _step(seconds: float) -> int:
    return round(seconds * _STEPS_A_SECOND)
