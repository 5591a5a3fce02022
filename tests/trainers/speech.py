"""Real speech of several speakers at one rate, which every trainer's own loader can read."""

import json

import soundfile

from ttsdata import load_audio, read_corpus


def write_speech(reference, folder, *, sample_rate):
    """Return a manifest's path, and its rows: ARCTIC's two speakers and eight of LJSpeech."""
    arctic = read_corpus(reference / "arctic/manifest.jsonl")
    rows = []
    for clip in [*arctic, *list(read_corpus(reference / "ljspeech"))[:8]]:
        path = folder / f"{clip.id}.wav"
        soundfile.write(path, load_audio(clip.audio, sample_rate), sample_rate, "PCM_16")
        speaker = clip.speaker or "lj"
        rows.append({"id": clip.id, "audio": str(path), "text": clip.text, "speaker": speaker})
    manifest = folder / "manifest.jsonl"
    manifest.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return manifest, rows


def written_texts(reference, *, every):
    """Return some of LJSpeech's transcripts, with their numbers spelled out by its makers."""
    lines = (reference / "ljspeech-text/metadata.csv").read_text().splitlines()
    return [line.split("|")[2] for line in lines[::every]]
