"""Let a voice say doubted readings in one of their ways, and count how `curate` settles them."""

import random
from collections import Counter
from collections.abc import Iterator

from unicode_rbnf import RbnfEngine

from benchmarks.measure import Bench, Row
from benchmarks.voice import OTHER_PIPER, PIPER, said_by_piper
from ttsdata import TextNormalizer
from ttsdata.curate.readings import settled
from ttsdata.models.comparison import spoken_form
from ttsdata.models.recognizers import load_aligner
from ttsdata.text.readings import open_readings

SENTENCES = 100
MONTHS = "January February March April May June July August September October November December"
FRAMES = {
    "four digits": ["It was about {}.", "They wrote {} on the wall.", "We saw {} ships."],
    "three digits": ["It fell in {}.", "She lives at {} Mill Road."],
    "street": ["Ask at King {} John knows.", "We passed Market {} Paul said.", "It is {} Anne."],
    "date": ["It is dated {}.", "We met on {} at noon."],
    "time": ["We leave at {}."],
}


def run(bench: Bench) -> Iterator[Row]:
    yield measure(PIPER)
    yield measure(OTHER_PIPER)


def measure(voice: str) -> Row:
    """The thresholds were chosen on the sentences of other seeds."""
    cases = sentences(SENTENCES, seed=2)
    aligner = load_aligner()
    normalizer = TextNormalizer()
    counts = Counter(dict.fromkeys(["rightly", "wrongly", "not at all"], 0))
    for (written, said), clip in zip(cases.items(), said_by_piper(cases, voice), strict=True):
        readings = open_readings(written, normalizer)
        text = settled(written, readings, aligner.emissions(clip), aligner.alphabet, normalizer)
        is_right = text is not None and spoken_form(text, "en") == spoken_form(said, "en")
        counts["rightly" if is_right else "wrongly" if text else "not at all"] += 1
        if not is_right:
            print(f"{written!r}, said as {said!r}: {text!r}")
    return Row(
        f"doubted readings of {voice.rpartition('/')[2]}, settled", "sentences", dict(counts)
    )


def sentences(count: int, *, seed: int) -> dict[str, str]:
    """Return written sentences that are in doubt, each with the words that the voice is given."""
    rng = random.Random(seed)
    normalizer = TextNormalizer()
    cases: dict[str, str] = {}
    while len(cases) < count:
        kind = rng.choices(list(FRAMES), [5, 2, 1, 2, 1])[0]
        frame = rng.choice(FRAMES[kind])
        written, ways = _ways(kind, rng)
        if open_readings(frame.format(written), normalizer):
            cases[frame.format(written)] = frame.format(rng.choice(ways))
    return cases


def _ways(kind: str, rng: random.Random) -> tuple[str, list[str]]:
    """Return a written form and how people say it. The words are not the normaliser's."""
    engine = RbnfEngine.for_language("en")

    def say(number: int, style: str = "numbering") -> str:
        return engine.format_number(number, ruleset_names=[f"spellout-{style}"]).text

    if kind == "street":
        return rng.choice([("St.", ["Saint", "Street"]), ("Dr.", ["Doctor", "Drive"])])
    if kind == "time":
        hour = rng.randrange(13, 24)
        return f"{hour}:00", [f"{say(hour)} hundred", f"{say(hour - 12)} o'clock"]
    if kind == "date":
        one, other = rng.sample(range(1, 13), 2)
        year = rng.randrange(1910, 2000)
        ways = []
        for month, day in ((one, other), (other, one)):
            name = MONTHS.split()[month - 1]
            ways += [f"{name} {say(day, 'ordinal')}", f"the {say(day, 'ordinal')} of {name}"]
        return f"{one}/{other}/{year}", [f"{way}, {say(year, 'numbering-year')}" for way in ways]
    head = rng.randrange(11, 20) if kind == "four digits" else rng.randrange(1, 10)
    tail = rng.randrange(10, 100)
    number = 100 * head + tail
    ways = [say(number), say(number, "numbering-verbose"), f"{say(head)} {say(tail)}"]
    ways += [f"{say(head)} hundred and {say(tail)}", " ".join(say(int(d)) for d in str(number))]
    return str(number), ways
