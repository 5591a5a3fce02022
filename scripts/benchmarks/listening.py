"""Plant faults in real speech, and count what `check --listen` finds."""

import argparse
import itertools
import tempfile
import time
import warnings
from collections import defaultdict

import numpy as np
import torch

from benchmarks import spoiling
from benchmarks.spoiling import MUSIC, NOISES, PLACES, RATE, ROOMS
from ttsdata import Corpus, check_corpus, load_audio, read_corpus

FAULTS = {
    "noisy": NOISES + MUSIC,
    "reverberant": ROOMS,
    "wrong_speaker": ("whole",),
    "second_voice": PLACES,
}
SPOILT_SHARE = 0.25


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", help="one without names counts as one speaker's")
    parser.add_argument("--speakers", help="those to measure, as A,B. All lend their voices")
    parser.add_argument("--rounds", type=int, default=16)
    parser.add_argument("--cache-dir", help="keeps the networks' results for the next run")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    everyone = [
        (clip.speaker or path, load_audio(clip.audio, RATE))
        for path in args.corpus
        for clip in read_corpus(path)
    ]
    clips = [clip for clip in everyone if not args.speakers or clip[0] in args.speakers.split(",")]
    with tempfile.TemporaryDirectory() as cache:
        measure(clips, everyone, args.rounds, args.cache_dir or cache)
    with tempfile.TemporaryDirectory() as cache:
        for run in ("first", "second"):
            start = time.process_time()
            check(clips, cache)
            speed = sum(len(samples) for _, samples in clips) / RATE / (time.process_time() - start)
            print(f"{run} run: {speed:.0f} times real time on one core")


def measure(clips, everyone, rounds, cache):
    results = defaultdict(list)
    short = [(speaker, middle(samples, 2 * RATE)) for speaker, samples in clips]
    turns = {kind: itertools.cycle(variants) for kind, variants in FAULTS.items()}
    faults = ((kind, next(turns[kind])) for kind in itertools.cycle(["noisy", *FAULTS]))

    def count(shape, spoilt, planted, rows):
        for row, kinds in zip(rows, check([spoilt[row] for row in rows], cache)[0], strict=True):
            kind, variant = planted.get(row, ("untouched", "clips"))
            is_found = kind in kinds if row in planted else bool(kinds)
            is_certain = kinds.get(kind, False) if row in planted else any(kinds.values())
            for key in ((shape, kind), (f"~ {kind}", variant)):
                results[key].append((is_found, is_certain, bool(kinds)))

    for seed in range(rounds):
        rng = np.random.default_rng(seed)
        count("clips of 2 s", *spoil(short, everyone, faults, rng), range(len(clips)))
        spoilt, planted = spoil(clips, everyone, faults, rng)
        count("named speakers", spoilt, planted, range(len(clips)))
        unnamed = [(None, samples) for _, samples in spoilt]
        few = []
        for name in dict.fromkeys(speaker for speaker, _ in clips):
            rows = [row for row, (speaker, _) in enumerate(clips) if speaker == name]
            count("one speaker, no name", unnamed, planted, rows)
            few += [row for row in rows if row in planted][:1]
            few += rng.permutation([row for row in rows if row not in planted])[:2].tolist()
        count("three clips each", spoilt, planted, few)

    print(f"{'':38}clips  found  certain  any finding")
    for (first, second), rows in sorted(results.items()):
        shares = "".join(f"{share:8.1%}" for share in np.mean(rows, axis=0))
        print(f"{first:22}{second:15}{len(rows):5}{shares}")
    rng = np.random.default_rng(0)
    for kind, snr in (("pink", 20), ("white", 15), ("babble", 20)):
        voices = [samples for _, samples in everyone]
        noisy = [(name, spoiling.with_noise(one, kind, rng, voices, snr)) for name, one in clips]
        kinds, remarks = check(noisy, cache)
        print(f"all with {kind} noise at {snr} dB: {sum(map(bool, kinds))} flagged, {remarks}")


def spoil(clips, everyone, faults, rng):
    """Return the clips with some spoilt, and the fault of each such row."""
    rows = rng.choice(len(clips), round(SPOILT_SHARE * len(clips)), replace=False).tolist()
    planted = {row: next(faults) for row in rows}
    spoilt = list(clips)
    for row, (kind, variant) in planted.items():
        speaker, samples = clips[row]
        others = [one for name, one in everyone if name != speaker and len(one) > 2 * RATE]
        other = others[rng.integers(len(others))]
        if kind == "noisy":
            samples = spoiling.with_noise(samples, variant, rng, others)
        elif kind == "reverberant":
            samples = spoiling.in_room(samples, variant, rng)
        elif kind == "second_voice":
            samples = spoiling.with_second_voice(samples, other, variant, rng)
        else:
            samples = middle(other, len(samples))
        spoilt[row] = speaker, samples
    return spoilt, planted


def middle(samples, size):
    return samples[max(len(samples) - size, 0) // 2 :][:size]


def check(clips, cache):
    """Return each clip's kinds, with whether they are certain, and the remarks on the corpus."""
    corpus = Corpus.from_records(
        {"audio": {"array": one, "sampling_rate": RATE}, "text": "Words.", "speaker": speaker}
        for speaker, one in clips
    )
    report = check_corpus(corpus, listen=True, asr=False, cache_dir=cache, num_workers=0)
    kinds = defaultdict(dict)
    for finding in report.finding_table.to_pylist():
        if finding["kind"] in FAULTS:
            kinds[finding["row"]][finding["kind"]] = finding["certain"]
    return [kinds[row] for row in range(len(clips))], list(kinds[None])


if __name__ == "__main__":
    main()
