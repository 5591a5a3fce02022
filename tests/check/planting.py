"""Corpora that a test can spoil, clip by clip."""

import functools
import json

import numpy as np
import soundfile
import soxr

from ttsdata.audio.decode import decode
from ttsdata.check import check_corpus
from ttsdata.corpus import read_corpus

_clips = functools.cache(lambda source: list(read_corpus(source)))
_decoded = functools.cache(decode)


class Copy:
    """A corpus as 16-bit WAV files and a manifest. Its clips are known by their position."""

    def __init__(self, source, folder, rows=slice(None)):
        self.folder, self.rows, self.ids, self.extra_lines = folder, [], [], []
        folder.mkdir(parents=True)
        for clip in _clips(source)[rows]:
            recording = _decoded(clip.audio)
            self.add(clip.id.split("/")[-1], recording.samples, recording.rate, clip.text)
            self.rows[-1]["speaker"] = clip.speaker

    def add(self, id, samples, rate, text, *, suffix=".wav", **options):
        self.ids.append(id)
        self.rows.append({"id": id, "audio_filepath": id + suffix, "text": text})
        self.write(-1, samples, rate, **options)

    def path(self, row):
        return self.folder / self.rows[row]["audio_filepath"]

    def read(self, row):
        return soundfile.read(self.path(row), dtype="float32")

    def write(self, row, samples, rate, *, suffix=None, **options):
        if suffix:
            self.rows[row]["audio_filepath"] = self.ids[row] + suffix
        if options.get("subtype") != "FLOAT":
            samples = np.clip(samples, -1, 1)
        soundfile.write(self.path(row), samples, rate, **options)

    def change(self, row, function, **options):
        """`function` takes samples and rate, and returns samples, or both."""
        samples, rate = self.read(row)
        changed = function(samples, rate)
        self.write(row, *(changed if isinstance(changed, tuple) else (changed, rate)), **options)

    def save(self):
        lines = [*map(json.dumps, self.rows), *self.extra_lines]
        (self.folder / "manifest.jsonl").write_text("".join(line + "\n" for line in lines))
        return self.folder / "manifest.jsonl"

    def check(self, **options):
        return check_corpus(self.save(), **{"num_workers": 1, **options})

    def found(self, **options):
        """{(row, kind): severity}"""
        return {
            (self.ids.index(f.id) if f.id else None, f.kind): f.severity
            for f in self.check(**options).findings
        }


def noise(samples, dbfs, seed=0):
    return np.random.default_rng(seed).standard_normal(int(samples)) * 10 ** (dbfs / 20)


def resampled(samples, rate, target):
    return soxr.resample(samples, rate, target), target


def narrowed(samples, rate, through):
    return resampled(*resampled(samples, rate, through), rate)


def clipped(samples, gain):
    return np.clip(samples * gain / np.abs(samples).max(), -1, 1)


def plant_every_kind(copy):
    """Plant every kind that needs no recogniser in 32 clips: {(row, kind): severity}."""
    rows = copy.rows
    copy.extra_lines += ['{"audio_filepath": "half a row', json.dumps(rows[9] | {"text": "Again."})]
    copy.path(0).unlink()
    copy.path(2).write_bytes(b"<html>404 Not Found</html>")
    rows[3]["text"] = " "
    copy.change(4, lambda x, _: x * 0)
    copy.change(5, lambda x, _: x[5000:5220])
    copy.change(6, lambda x, _: np.tile(x, 8))
    rows[6]["text"] = " ".join([rows[6]["text"]] * 8)
    rows[8]["text"] += " ☃"
    copy.change(10, lambda x, rate: np.append(x, noise(3 * rate, -65)))
    copy.change(11, lambda x, _: clipped(x, 5))
    copy.change(13, lambda x, rate: narrowed(x, rate, 8000))
    rows[14]["text"] = rows[1]["text"]
    rows[16]["duration"] = 30.0
    copy.add("again", *copy.read(15), rows[15]["text"])
    errors = [(None, "malformed_row"), (9, "duplicate_id"), (0, "missing_audio")]
    errors += [(2, "unreadable_audio"), (3, "empty_text"), (4, "silent"), (5, "too_short")]
    errors += [(6, "too_long"), (6, "too_many_tokens"), (16, "wrong_duration")]
    warnings = [(8, "unknown_characters"), (10, "long_silence"), (11, "clipping")]
    warnings += [(13, "low_bandwidth"), (14, "speaking_rate"), (32, "duplicate_audio")]
    return dict.fromkeys(errors, "error") | dict.fromkeys(warnings, "warning")
