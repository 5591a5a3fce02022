"""Long recordings made of LJSpeech's clips, in which every word's time is known."""

import re

import numpy as np
import soundfile

from tests.models.hub import aligned_words
from ttsdata import load_audio

RATE = 22_050


def letters(text):
    return re.sub("[^a-z]", "", text.lower().replace("1455", "fourteen fifty five"))


def chords(seconds):
    """Music of a kind: a plucked chord each half second."""
    time = np.arange(int(seconds * RATE)) / RATE
    root = 220 * 2 ** (np.array([0, 5, 7, 3])[(2 * time).astype(int) % 4] / 12)
    notes = sum(np.sin(2 * np.pi * root * step * time) for step in (1, 1.25, 1.5, 2))
    return (0.08 * notes * np.exp(-4 * (time % 0.5))).astype(np.float32)


class Reading:
    """Two seconds of music, then the clips with pauses. `spans` are their (text, start, end)."""

    def __init__(self, reference, ids):
        lines = (reference / "ljspeech" / "metadata.csv").read_text().splitlines()
        texts = dict(line.split("|")[:2] for line in lines)
        pause = np.zeros(RATE // 2, np.float32)
        parts, self.spans, self.words = [chords(2), pause], [], []
        for id in ids:
            start = sum(map(len, parts)) / RATE
            [path] = (reference / "ljspeech" / "wavs").glob(f"{id}.*")
            parts += load_audio(path, RATE), pause
            end = start + len(parts[-2]) / RATE
            self.spans.append((texts[id], start, end))
            words = aligned_words(reference, id) or [(texts[id], 0.02, end - start - 0.02)]
            self.words += [(word, start + a, start + b) for word, a, b in words]
        self.samples = np.concatenate(parts)
        self.text = " ".join(text for text, _, _ in self.spans)

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, self.samples, RATE)
        return path

    def said_in(self, clip):
        """The letters that a clip holds. Neither of its ends may be inside a word."""
        start = clip.audio.start or 0
        end = start + clip.audio.duration
        assert not [w for w, a, b in self.words if a < start < b or a < end < b]
        return letters("".join(word for word, a, _ in self.words if start <= a < end))

    def assert_right(self, corpus):
        assert len(corpus)
        for clip in corpus:
            assert letters(clip.text) == self.said_in(clip)
