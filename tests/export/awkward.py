"""A corpus whose texts, speakers and audio a trainer's format may get wrong."""

import numpy as np

from tests.clips import voice
from tests.corpus.writers import Sample
from ttsdata import Corpus

TEXTS = {
    "open": '"Well, it never closes',
    "plain": "A quiet morning.",
    "quoted": '"Yes," she said, "it is."',
    "bar": "Left | right.",
    "lines": "One line\nand another.",
    "formula": "=SUM(a river)",
    "accent": "Café naïve.",
    "last": "The end.",
}
SPEAKERS = dict(zip(TEXTS, ["zoë", "10", 'a "b"|c', "9"] * 2, strict=True))


def awkward(**changes):
    """Stereo clips at 44.1 kHz, of 0.5 s and more."""
    rows = []
    for seed, (id, text) in enumerate(TEXTS.items()):
        samples = (voice(0.5 + seed / 20, rate=44_100, seed=seed) * 2**15).astype(np.int16)
        audio = Sample("", "", "", np.stack([samples, samples], axis=1), 44_100).encoded()
        rows.append({"id": id, "audio": audio, "text": text, "speaker": SPEAKERS[id], **changes})
    return Corpus.from_records(rows)
