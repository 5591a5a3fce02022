"""Small synthetic corpora."""

import json

import numpy as np
import soundfile

import ttsdata

WORDS = ["river", "stone", "a", "quiet", "morning", "the", "lantern", "walks", "over", "green"]


def voice(seconds, *, rate=16_000, seed=0):
    """A tone with noise, which differs with the seed and fills every band."""
    random = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    tone = np.sin(2 * np.pi * random.uniform(100, 400) * time)
    return (0.3 * tone + 0.05 * random.standard_normal(len(time))).astype(np.float32)


def write_corpus(folder, clips=12, *, rate=16_000, seconds=(0.3, 0.9)):
    """A jsonl corpus of `c000`, `c001`... by the speakers `s0`, `s1` and `s2`."""
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    rows = []
    for number in range(clips):
        length, name = random.uniform(*seconds), f"c{number:03}"
        soundfile.write(folder / f"{name}.wav", voice(length, rate=rate, seed=number), rate)
        text = " ".join(random.choice(WORDS, 1 + int(min(length, 2) * 4)))
        rows.append({"audio_filepath": f"{name}.wav", "text": text, "speaker": f"s{number % 3}"})
    write_rows(folder, rows)
    return folder


def read_rows(folder):
    return [json.loads(line) for line in (folder / "manifest.jsonl").read_text().splitlines()]


def write_rows(folder, rows):
    (folder / "manifest.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def edit_row(folder, number, **changes):
    rows = read_rows(folder)
    rows[number].update(changes)
    write_rows(folder, rows)


def assert_matches_audio(store, folder):
    for example in ttsdata.TTSDataset(store)[:]:
        expected = store.mel(ttsdata.load_audio(folder / f"{example.id}.wav"))
        np.testing.assert_array_equal(example.features, expected)


def records(count, *, seconds=(0.05, 0.3), speakers=3, seed=0, name="c"):
    """Short clips in memory, sorted by speaker."""
    lengths = np.random.default_rng(seed).uniform(*seconds, count)
    return [
        {
            "id": f"{name}{number:04}",
            "audio": (voice(length, seed=seed * count + number), 16_000),
            "text": " ".join(WORDS[: 1 + number % 7]),
            "speaker": f"s{number * speakers // count}" if speakers else None,
        }
        for number, length in enumerate(lengths)
    ]


def write_decisions(folder, *decisions, name="ttsdata-decisions.jsonl"):
    """Add lines, each from an id and an action or the columns to correct."""
    with open(folder / name, "a") as file:
        for id, what in decisions:
            line = {"action": what} if isinstance(what, str) else {"action": "correct", **what}
            file.write(json.dumps({"id": id, **line}) + "\n")
    return folder / name
