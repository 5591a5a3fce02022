"""How well segment tells speakers apart, on conversations made of three readers' clips.

python scripts/benchmarks/conversations.py CORPUS SPEAKER SPEAKER SPEAKER
"""

import argparse
import itertools
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile

from ttsdata import load_audio, read_corpus, segment_recordings

RATE = 16_000
# For each kind of conversation: the longest turn, and the pause between two, in seconds.
KINDS = {"calm": (9.0, 0.5), "quick": (4.5, 0.15)}
TURNS_EACH = 6


def trimmed(samples):
    """Return a clip without its pauses at the ends, and at one level with all others."""
    power = samples[: len(samples) // 160 * 160].reshape(-1, 160).var(axis=1)
    loud = np.flatnonzero(power > np.quantile(power, 0.95) / 1000)
    return samples[loud[0] * 160 : (loud[-1] + 1) * 160] * 0.04 / samples.std()


def converse(corpus, speakers, kind, folder):
    """Write talk.wav and its words, without labels or paragraphs, and return the true turns."""
    longest, pause = KINDS[kind]
    each = []
    for speaker in speakers:
        own = [(c, trimmed(load_audio(c.audio))) for c in corpus if c.speaker == speaker]
        each.append([turn for turn in own if len(turn[1]) <= longest * RATE][:TURNS_EACH])
    turns = []
    texts = []
    with soundfile.SoundFile(folder / "talk.wav", "w", RATE, 1) as file:
        for clip, samples in filter(None, itertools.chain(*itertools.zip_longest(*each))):
            turns.append((clip.speaker, file.frames / RATE, (file.frames + len(samples)) / RATE))
            texts.append(clip.text)
            file.write(np.pad(samples, (0, round(pause * RATE))))
    (folder / "words.txt").write_text(" ".join(texts), "utf-8")
    return turns


def score(clips, turns):
    """Each name stands for one true speaker, and each true speaker has one name."""
    seconds = Counter()
    mixed = 0
    for clip in clips:
        start = clip.audio.start or 0.0
        heard = Counter()
        for speaker, first, last in turns:
            heard[speaker] += max(min(last, start + clip.duration) - max(first, start), 0.0)
        mixed += sum(each > 0.05 for each in heard.values()) > 1
        seconds.update({(clip.speaker, speaker): each for speaker, each in heard.items()})
    names = list({clip.speaker for clip in clips})
    speakers = {speaker for speaker, _, _ in turns}
    orders = itertools.permutations([*names, "", ""], len(speakers))
    right = max(
        sum(seconds[pair] for pair in zip(order, speakers, strict=True)) for order in orders
    )
    spoken = sum(last - first for _, first, last in turns)
    return (
        f"{len(turns)} turns of {spoken:.0f} s, {len(names)} speakers, {len(clips)} clips, {mixed} "
        f"with two; {seconds.total() / spoken:.1%} of the speech is in clips, and "
        f"{right / seconds.total():.1%} of that under the right speaker"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("speakers", nargs=3)
    parser.add_argument("--kinds", nargs="+", default=list(KINDS), choices=list(KINDS))
    parser.add_argument("--whisper", default="openai/whisper-base")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    corpus = read_corpus(args.corpus)
    for kind in args.kinds:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            turns = converse(corpus, args.speakers, kind, folder)
            ways = {
                "with its text": {"text": folder / "words.txt"},
                "with no second opinion": {"text": folder / "words.txt", "second_model": None},
                "without a text": {"model": args.whisper},
            }
            for way, options in ways.items():
                clips = segment_recordings(folder / "talk.wav", **options)
                print(f"{kind}, {way}: {score(clips, turns)}", flush=True)
                for problem in clips.problems:
                    print(f"    {problem.kind}: {problem}", flush=True)


if __name__ == "__main__":
    main()
