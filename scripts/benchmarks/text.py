"""Tokenising, normalising, and how long things take to start.

With TTSDATA_BASELINE set to the folder of another checkout, the two normalisers are compared too.
"""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from time import process_time

import ttsdata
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
# Reads texts from its input, and prints the CPU time of normalising them once everything is loaded.
NORMALISE = """
import json, sys, time
from ttsdata import TextNormalizer
texts, normalize = json.load(sys.stdin), TextNormalizer()
list(map(normalize, texts))
start = time.process_time()
list(map(normalize, texts))
print(time.process_time() - start)
"""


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
            "ttsdata, with doubts": lambda: list(map(TextNormalizer().read, raw)),
            "transformers (numbers only)": lambda: list(map(EnglishNumberNormalizer(), raw)),
        }
        yield bench.race("normalising", "lines a second", len(raw), contenders)
        contenders = {
            "10,000": _replacing(10_000, raw),
            "10": _replacing(10, raw),
        }
        work = 'normalising with so many replacements that start with "the"'
        yield bench.race(work, "lines a second of CPU", len(raw), contenders, clock=process_time)
        if baseline := os.environ.get("TTSDATA_BASELINE"):
            yield _against(Path(baseline), raw, bench.rounds)
        yield Row(
            "a new process", "seconds", {name: _start(a, bench) for name, a in STARTS.items()}
        )


def _replacing(count: int, texts: list[str]) -> Callable[[], list[str]]:
    names = {f"the Project {number}": "the project" for number in range(count)}
    normalize = TextNormalizer(replacements=names)
    return lambda: list(map(normalize, texts))


def _against(baseline: Path, texts: list[str], rounds: int) -> Row:
    def seconds(checkout: Path) -> float:
        # A command given with -c imports from its working folder first.
        command = [sys.executable, "-c", NORMALISE]
        return float(
            subprocess.check_output(command, input=json.dumps(texts), cwd=checkout, text=True)
        )

    if not (baseline / "ttsdata").is_dir():
        raise SystemExit(f"TTSDATA_BASELINE is {baseline}, which holds no ttsdata package.")
    pairs = [(seconds(Path(ttsdata.__file__).parents[1]), seconds(baseline)) for _ in range(rounds)]
    ours, theirs = (len(texts) / statistics.median(each) for each in zip(*pairs, strict=True))
    ratio = statistics.median(old / new for new, old in pairs)
    rates = {"ttsdata": ours, "baseline": theirs}
    return Row("normalising", "lines a second of CPU", rates, {"baseline": ratio})


def _enough(texts: list[str]) -> list[str]:
    return texts * -(-LEAST_TEXTS // len(texts))


def _start(arguments: list[str], bench: Bench) -> float:
    def once() -> None:
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    return statistics.median(seconds_of(once) for _ in range(bench.rounds))
