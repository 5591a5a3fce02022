"""Ask a second recogniser about the words that the first one heard otherwise than written."""

import bisect
import itertools
import statistics
from collections.abc import Callable, Iterator

from ttsdata.common.languages import base_language
from ttsdata.errors import UsageError
from ttsdata.models.comparison import differences, distance, opcodes, plain_words, relative_distance
from ttsdata.models.load import device_named
from ttsdata.models.recognizer import Heard
from ttsdata.models.recognizers import unload_recognizers
from ttsdata.segment.alignment import Pair
from ttsdata.segment.listener import Listener, Span
from ttsdata.segment.script import Script
from ttsdata.segment.transcript import Transcript

# Whisper mends a reader's slips and drops repeated words. So the first recogniser must have
# heard about as many letters as the text has, and some of the same.
_MOST_WRONG_SHARE = 0.7
_MOST_EXTRA_SHARE = 0.4
_SPARE_LETTERS = 2
_FEW_WORDS = 6
_OTHER_SPEECH = 0.55
# Beside the work on so long a recording, loading a model again costs a CPU little.
_LONG_SECONDS = 300

# Loads the second recogniser, which is not done unless it is needed.
SecondListener = Callable[[], Listener]


def second_opinion(
    text: Script, transcript: Transcript, gaps: list[Pair], load: SecondListener
) -> dict[Pair, dict[Pair, float]]:
    """For each gap, return the parts in which it hears the very text, with its confidence."""

    def windows_of(part: Pair) -> list[Span]:
        start, end = transcript.time_of(part.heard)
        return [span for span in transcript.windows if span[0] < end and start < span[1]]

    def words_before(time: float) -> int:
        return bisect.bisect_left(transcript.words, time, key=lambda word: word.start)

    parts = [(gap, part) for gap in gaps for part in _worth_asking(text, transcript.script, gap)]
    asked = sorted({span for _, part in parts for span in windows_of(part)})
    heard = _listen(transcript, asked, load) if asked else {}
    confirmed: dict[Pair, dict[Pair, float]] = {gap: {} for gap in gaps}
    for gap, part in parts if heard else ():
        start, end = transcript.time_of(part.heard)
        windows = windows_of(part)
        words = [word for window in windows for word in heard[window].words]
        # The text on either side shows where in those windows the part belongs.
        first = max(part.text.start - (words_before(start) - words_before(windows[0][0])), 0)
        after = part.text.stop + words_before(windows[-1][1]) - words_before(end)
        own = range(part.text.start - first, part.text.stop - first)
        # Digits stay as they are, since they do not show how a number was read.
        found = plain_words("".join(word.text for word in words))
        if _has_in_place(found, text.words[first:after], own):
            confirmed[gap][part] = statistics.fmean(word.confidence for word in words)
    return confirmed


def _listen(transcript: Transcript, windows: list[Span], load: SecondListener) -> dict[Span, Heard]:
    """Hear windows again. For a long recording on a CPU, hold one model and window at a time."""
    spares_memory = transcript.seconds >= _LONG_SECONDS and device_named(None) == "cpu"
    if spares_memory:
        unload_recognizers()
    try:
        listener = load()
    except UsageError as error:
        advice = "It gives the second opinion. To do without, pass second_model=None"
        raise UsageError(f"{error}\n{advice} (--second-model none).") from error
    heard = {}
    if not listener.languages or base_language(listener.language) in listener.languages:
        sounds = ((start, transcript.channel.sound(start, end)) for start, end in windows)
        found = listener.listen(sounds, transcript.seconds, spares_memory=spares_memory)
        heard = dict(zip(windows, found.values(), strict=True))
    if spares_memory:
        unload_recognizers()
    return heard


def _worth_asking(text: Script, said: Script, gap: Pair) -> Iterator[Pair]:
    """Yield the parts of a gap that may be the text after all."""
    # A long passage that is mostly unlike the text is other speech, and not worth the time.
    unlikeness = relative_distance(text.letters(gap.text), said.letters(gap.heard))
    if len(gap.heard) > _FEW_WORDS and unlikeness > _OTHER_SPEECH:
        return
    for part in filter(all, _parts(text.words, said.words, gap)):
        ours = text.letters(part.text)
        theirs = said.letters(part.heard)
        is_alike = distance(ours, theirs) <= _MOST_WRONG_SHARE * len(ours) + _SPARE_LETTERS
        if is_alike and len(theirs) - len(ours) <= _MOST_EXTRA_SHARE * len(ours) + _SPARE_LETTERS:
            yield part


def _parts(text: list[str], said: list[str], gap: Pair) -> Iterator[Pair]:
    """Divide a gap wherever its letters, once aligned, have the end of a word on both sides."""
    ours = " ".join(text[n] for n in gap.text)
    theirs = " ".join(said[n] for n in gap.heard)
    edges = [(gap.text.start, gap.heard.start)]
    for block in opcodes(ours, theirs):
        for n in range(block.src_start, block.src_end):
            if block.tag == "equal" and ours[n] == " ":
                other = block.dest_start + n - block.src_start
                word = gap.text.start + ours.count(" ", 0, n + 1)
                edges.append((word, gap.heard.start + theirs.count(" ", 0, other + 1)))
    edges.append((gap.text.stop, gap.heard.stop))
    for first, after in itertools.pairwise(edges):
        yield Pair(range(first[0], after[0]), range(first[1], after[1]))


def _has_in_place(found: list[str], words: list[str], own: range) -> bool:
    """Whether `found` has the `own` of these words where they belong, and none more beside them."""
    for place, heard in differences(words, found):
        is_inside = place.start < own.stop and own.start < place.stop
        is_beside = place.start <= own.stop and own.start <= place.stop
        if is_inside or (is_beside and len(heard) > len(words[place])):
            return False
    return True
