"""Tokenising, normalising, and how long things take to start."""

import statistics
import subprocess
import sys
from collections.abc import Iterator

from benchmarks import recipe_peer
from benchmarks.measure import Bench, Row, cores, seconds_of
from ttsdata import SpeechT5Tokenizer, TextNormalizer, TTSDataError

LEAST_TEXTS = 4000
STARTS = {
    "TextNormalizer, to its first result": [
        "-c",
        "from ttsdata import TextNormalizer; TextNormalizer()('£5 in 1850')",
    ],
    "ttsdata --help": ["-m", "ttsdata", "--help"],
    "Python alone": ["-c", "pass"],
}


def run(bench: Bench) -> Iterator[Row]:
    from transformers.models.speecht5.number_normalizer import EnglishNumberNormalizer

    texts = _enough(bench.texts())
    ours, theirs = SpeechT5Tokenizer(), recipe_peer.processor(bench.new_folder()).tokenizer
    batches = [texts[start : start + 32] for start in range(0, len(texts), 32)]
    try:  # as they were written, where a corpus has both forms
        raw = _enough(bench.texts(columns="id,text,_"))
    except TTSDataError:
        raw = texts
    with cores(1):
        contenders = {
            "ttsdata": lambda: [ours.batch_encode(batch) for batch in batches],
            "transformers": lambda: [theirs(b, padding=True, return_tensors="pt") for b in batches],
        }
        yield bench.race("batch_encode of 32 texts", "texts a second", len(texts), contenders)
        contenders = {
            "ttsdata": lambda: list(map(TextNormalizer(), raw)),
            "transformers (numbers only)": lambda: list(map(EnglishNumberNormalizer(), raw)),
        }
        yield bench.race("normalising", "lines a second", len(raw), contenders)
        yield Row(
            "a new process", "seconds", {name: _start(a, bench) for name, a in STARTS.items()}
        )


def _enough(texts: list[str]) -> list[str]:
    return texts * -(-LEAST_TEXTS // len(texts))


def _start(arguments: list[str], bench: Bench) -> float:
    def once() -> None:
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    return statistics.median(seconds_of(once) for _ in range(bench.rounds))
