"""Text to phonemes, on one core."""

from collections.abc import Iterator

import espeakng_loader
from phonemizer.backend import EspeakBackend
from phonemizer.backend.espeak.wrapper import EspeakWrapper

from benchmarks.measure import Bench, Row, cores
from ttsdata import TextFrontend

LEAST_TEXTS = 4000


def run(bench: Bench) -> Iterator[Row]:
    texts = bench.texts()
    texts *= -(-LEAST_TEXTS // len(texts))
    ours = TextFrontend("phonemes")
    EspeakWrapper.set_library(espeakng_loader.get_library_path())
    EspeakWrapper.set_data_path(espeakng_loader.get_data_path())
    theirs = EspeakBackend("en-us", preserve_punctuation=True, with_stress=True)
    contenders = {
        "ttsdata (spelled out, and to ids)": lambda: ours.read(texts),
        "phonemizer (phonemes only)": lambda: theirs.phonemize(texts),
    }
    with cores(1):
        yield bench.race("phonemes", "lines a second", len(texts), contenders)
