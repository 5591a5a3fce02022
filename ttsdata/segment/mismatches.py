"""Compare a transcript with the text: what agrees, what differs, and what nobody read."""

import itertools
import re
from collections.abc import Iterable, Iterator

from ttsdata.errors import AudioError
from ttsdata.models.comparison import plain_words, relative_distance, word_forms
from ttsdata.segment.alignment import Pair, match
from ttsdata.segment.inputs import Text
from ttsdata.segment.results import Omission, Passage, Piece
from ttsdata.segment.script import Break, Script
from ttsdata.segment.second_opinion import SecondListener, second_opinion
from ttsdata.segment.transcript import Transcript

# Up to this many words without a partner may be the recogniser's slip.
_SLIP_WORDS = 3
# Fewer words than this agree by chance in the middle of a passage that differs.
_FEWEST_WORDS = 4
# The text is another one if less than this share of it, and of what is said, agrees.
_LEAST_SHARE = 0.25

# How much less likely than what it heard a CTC model may find the text, by how the two are alike.
# A changed word typically costs 20 to 80 nats. For Whisper, any likeness will do.
_NATS = {None: 8.0, "letters": 8.0, "consonants": 14.0, "name": 25.0}
_FEW_LETTERS = 0.2
_SAME_READING = 0.7
_SPELLINGS = [
    (re.compile(written), sound)
    for written, sound in (
        ("ph", "f"),
        ("^[pk](?=[sn])|^w(?=r)|gh", ""),
        ("t?s?[cs]h|t?z|c(?=[eiy])", "s"),
        ("[cq]", "k"),
        ("x", "ks"),
        (r"(.)\1+", r"\1"),
        ("[aeiouyhw]", ""),
    )
]


def compare_with_text(
    given: Text, transcript: Transcript, second: SecondListener | None
) -> tuple[list[list[Piece]], list[Omission], list[Passage]]:
    """Return the stretches that are said as written, what is left out, and the passages read.

    The text of another recording is an AudioError.
    """
    text = given.script
    said = transcript.script
    pairs = _whole_tokens(_with_slips(match(text, transcript), text, transcript), text, said)
    agreed = [pair for pair in pairs if _agrees(text, transcript, pair)]
    confirmed = dict(_confirmed(agreed, text, transcript, second)) if second else {}
    in_order = sorted([*agreed, *confirmed], key=lambda pair: pair.heard.start)
    runs = _runs(in_order, transcript)
    agreeing = sum(len(pair.text) for run in runs for pair in run)
    if not runs or agreeing < _LEAST_SHARE * min(len(text.words), len(said.words)):
        raise AudioError(
            f"it does not match the text {given.path.name}: only {agreeing:,} of the "
            f"{len(said.words):,} words that were heard agree with it. The recording says "
            f"{said.quoted(range(min(len(said.words), 12)))}, and the text begins "
            f"{text.quoted(range(min(len(text.words), 12)))}. Is this the text of another book "
            "or chapter? If the speech is in another language, pass language=. To transcribe it "
            "instead, give no text, and have none of the recording's name beside it.",
            "wrong_text",
        )
    spans = [_joined(run[0], run[-1]) for run in runs]
    read = [_passage(span, transcript) for span in spans]
    omissions = []
    for number, gap in enumerate(_gaps(spans, text, said)):
        if not gap.heard:
            continue
        times = transcript.time_of(gap.heard)
        heard = said.quoted(gap.heard)
        # At the recording's ends, much text may belong to other recordings.
        is_end = number in (0, len(spans))
        if gap.text and len(gap.text) <= 2 * len(gap.heard) + (2 if is_end else 30):
            place = f"{given.path.name}, line {text.line_of(gap.text.start)}"
            message = f"the text has {text.quoted(gap.text)} ({place}), but {heard} was heard."
            omissions.append(Omission("text_mismatch", *times, message))
            read.append(_passage(gap, transcript))
        else:
            message = f"this speech is not in the text: {heard}."
            omissions.append(Omission("extra_speech", *times, message))
    stretches = [
        [_piece(pair, text, transcript, confirmed.get(pair)) for pair in run] for run in runs
    ]
    return stretches, omissions, read


def _confirmed(
    agreed: list[Pair], text: Script, transcript: Transcript, second: SecondListener
) -> Iterator[tuple[Pair, float]]:
    """Yield the pairs between the agreed ones that the second recogniser hears as written."""
    said = transcript.script
    gaps = list(filter(all, _gaps(agreed, text, said)))
    asked = [meant for gap in gaps for meant in _meant(gap)]
    confirmed = second_opinion(text, transcript, asked, second)
    for gap in gaps:
        found = max((confirmed[meant] for meant in _meant(gap)), key=len)
        for pair in _whole_tokens(found, text, said):
            yield pair, min(found[part] for part in found if part.text.start in pair.text)


def _gaps(pairs: list[Pair], text: Script, said: Script) -> list[Pair]:
    """Return what lies before each of the pairs, and after the last."""
    edges = [_at(0, 0), *pairs, _at(len(text.words), len(said.words))]
    return list(itertools.starmap(_between, itertools.pairwise(edges)))


def _meant(gap: Pair) -> list[Pair]:
    """Return what a gap's speech may stand for: its text, or the ends of a much longer one."""
    count = len(gap.heard)
    if len(gap.text) <= 2 * count + _SLIP_WORDS:
        return [gap]
    return [gap._replace(text=gap.text[:count]), gap._replace(text=gap.text[-count:])]


def _with_slips(pairs: list[Pair], text: Script, transcript: Transcript) -> Iterator[Pair]:
    """Put in the few words between two pairs, if they are said after all."""
    yield from pairs[:1]
    for before, after in itertools.pairwise(pairs):
        gap = _between(before, after)
        is_few = gap.text.start <= gap.text.stop and 0 < max(map(len, gap)) <= _SLIP_WORDS
        # Part of a token is judged later, with the rest of it.
        is_part = not {gap.text.start, gap.text.stop} <= text.edges.keys()
        if is_few and (is_part or _agrees(text, transcript, gap)):
            yield gap
        yield after


def _whole_tokens(pairs: Iterable[Pair], text: Script, said: Script) -> Iterator[Pair]:
    """Join pairs up to where both sides can be cut, and drop those that hold part of a token.

    A word that was not heard could be on either side of a pause, so it binds its neighbours.
    """
    group: list[Pair] = []
    for pair in itertools.chain(pairs, [_at(-1, -1)]):
        if group:
            last = group[-1]
            can_cut = last.text.stop in text.edges and last.heard.stop in said.edges
            if not _follows(last, pair) or (can_cut and all(last) and all(pair)):
                first = group[0]
                if can_cut and first.text.start in text.edges and first.heard.start in said.edges:
                    yield _joined(first, last)
                group = []
        group.append(pair)


def _runs(pairs: list[Pair], transcript: Transcript) -> list[list[Pair]]:
    """Group the pairs that follow one another, and drop the groups that may agree by chance."""
    runs: list[list[Pair]] = []
    for pair in pairs:
        if not runs or not _follows(runs[-1][-1], pair):
            runs.append([])
        runs[-1].append(pair)
    fewest = min(_FEWEST_WORDS, len(transcript.script.words))
    return [run for run in runs if sum(len(pair.heard) for pair in run) >= fewest]


def _piece(pair: Pair, text: Script, transcript: Transcript, confirmed: float | None) -> Piece:
    """Return a pair as a Piece. `confirmed` is the second recogniser's confidence, if any."""
    words = transcript.words_of(pair.heard)
    reading = text.letters(pair.text)
    likeness = 1 - relative_distance(reading, transcript.script.letters(pair.heard))
    # Whisper writes "1455" however it is read, and "i.e." also agrees if it is said as letters.
    is_sure = transcript.speller is not None and (
        bool(confirmed)
        or likeness > _SAME_READING
        or reading == "".join(plain_words(text.written(pair.text)))
    )
    return Piece(
        text.written(pair.text),
        text.break_before(pair.text.stop),
        transcript.script.tokens_of(pair.heard),
        confirmed or likeness * sum(word.confidence for word in words) / len(words),
        frozenset(text.tokens[n].paragraph for n in text.tokens_of(pair.text)),
        reading if is_sure else None,
    )


def _passage(pair: Pair, transcript: Transcript) -> Passage:
    return Passage(pair.text.start, pair.text.stop, *transcript.time_of(pair.heard))


def _follows(before: Pair, after: Pair) -> bool:
    return (before.text.stop, before.heard.stop) == (after.text.start, after.heard.start)


def _between(before: Pair, after: Pair) -> Pair:
    text = range(before.text.stop, after.text.start)
    return Pair(text, range(before.heard.stop, after.heard.start))


def _joined(first: Pair, last: Pair) -> Pair:
    return Pair(range(first.text.start, last.text.stop), range(first.heard.start, last.heard.stop))


def _at(text: int, heard: int) -> Pair:
    return Pair(range(text, text), range(heard, heard))


def _agrees(text: Script, transcript: Transcript, pair: Pair) -> bool:
    """Whether a pair's text was said, though the recogniser may have heard it otherwise."""
    heard = [transcript.script.words[n] for n in pair.heard]
    readings = [[(text.spellings[n], text.words[n]) for n in pair.text]]
    tokens = [text.tokens[n].text for n in text.tokens_of(pair.text)] if pair.text else []
    written = "".join(tokens)
    # "i.e." is also read as its letters. A sign such as "&" has none, and must be said.
    if not any(map(str.isdigit, written)) and all(map(word_forms, tokens)):
        readings.append(word_forms(written))
    for reading in readings:
        words = [plain for _, plain in reading]
        if "".join(words) == "".join(heard):
            return True
        likeness = _likeness(words, heard, is_name=_is_name(text, pair.text))
        if transcript.speller is None:
            if likeness:
                return True
            continue
        # A mumbled word costs little to leave out, but a CTC model does not make one up.
        has_word_more = len(heard) > len(words) and len("".join(heard)) > len("".join(words)) + 1
        if has_word_more and not likeness:
            continue
        # The reading is scored between the heard words on either side.
        said = transcript.script.spellings
        first = max(pair.heard.start - 1, 0)
        after = min(pair.heard.stop + 1, len(said))
        spellings = [spelling for spelling, _ in reading]
        phrase = [*said[first : pair.heard.start], *spellings, *said[pair.heard.stop : after]]
        start, end = transcript.time_of(range(first, after))
        if transcript.speller.surprise(" ".join(phrase), start, end) <= _NATS[likeness]:
            return True
    return False


def _likeness(words: list[str], heard: list[str], *, is_name: bool) -> str | None:
    """Return how two spellings are alike, as a key of _NATS. A word more or less is unlike."""
    ours = "".join(words)
    theirs = "".join(heard)
    if min(len(ours), len(theirs)) < 3 or theirs in _shortened(words) or ours in _shortened(heard):
        return None
    if any(map(str.isdigit, ours + theirs)):  # 1900 and 1990 look alike, and do not sound it
        return None
    apart = relative_distance(_consonants(ours), _consonants(theirs))
    if is_name and apart <= 1 / 3:
        return "name"
    if apart == 0:
        return "consonants"
    return "letters" if relative_distance(ours, theirs) < _FEW_LETTERS else None


def _shortened(words: list[str]) -> list[str]:
    return ["".join(words[:n] + words[n + 1 :]) for n in range(len(words))]


def _consonants(letters: str) -> str:
    """Return the consonants of some letters, roughly as they sound."""
    for pattern, sound in _SPELLINGS:
        letters = pattern.sub(sound, letters)
    return letters


def _is_name(text: Script, words: range) -> bool:
    """Whether a word has a capital that does not come from the start of a sentence."""
    return any(
        text.spellings[n].istitle() and text.break_before(n) is not Break.SENTENCE for n in words
    )
