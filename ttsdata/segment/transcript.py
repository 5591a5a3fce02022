"""Transcribe a recording, a window at a time, and tell which words not to believe."""

import itertools
import re
from collections.abc import Iterator

from ttsdata.common.languages import base_language
from ttsdata.errors import AudioError
from ttsdata.models.recognizer import Heard, Word
from ttsdata.segment.channels import Channel
from ttsdata.segment.listener import Listener, Span
from ttsdata.segment.results import Omission, Piece
from ttsdata.segment.script import Script, Token, break_between
from ttsdata.segment.voice_activity import Pauses, Speech

_SILENT_PEAK = 1e-3

_LEAST_CONFIDENCE = 0.2
# A word must have some speech this near it.
_NEAR_SECONDS = 0.4
# So many copies of a phrase in a row are a recogniser that is stuck.
_COPIES = 4
_LONGEST_PHRASE = 12
# Whisper learnt from captions, and all its brackets are a caption's notes.
_DESCRIPTION = re.compile(
    r"\[[^\[\]]{,60}\]|\([^()]{,30}\)|\*[^*]{,60}\*|[♪♫][^♪♫]{,120}[♪♫]|[♪♫]|>>"
)
# Speech in these is often taken for another of its group.
_CLOSE_LANGUAGES = ["no nb nn da", "hr sr bs", "id ms", "hi ur", "zh yue", "es gl", "cs sk"]


class Transcript:
    """All that was heard in a recording. `script` has a token for each of `words`.

    `languages` has, for each word, the language that the recogniser took its window for.
    `windows` has the start and the end of each. `speller` is the Listener, if it writes letters.
    """

    def __init__(
        self,
        channel: Channel,
        heard: dict[Span, Heard],
        language: str,
        pauses: Pauses,
        speller: Listener | None = None,
    ) -> None:
        self.channel = channel
        self.pauses = pauses
        self.speller = speller
        self.seconds = pauses.seconds
        self.windows = list(heard)
        self.words = [word for window in heard.values() for word in window.words]
        self.languages = [window.language for window in heard.values() for _ in window.words]
        texts = [word.text for word in self.words]
        if "".join(texts).isupper():
            texts = [text.lower() for text in texts]
        pairs = itertools.pairwise([*texts, ""])
        self.script = Script([Token(a, break_between(a, b), 0) for a, b in pairs], language)

    def words_of(self, said: range) -> list[Word]:
        """The recogniser's words that hold these words of `script`."""
        return [self.words[n] for n in self.script.tokens_of(said)]

    def time_of(self, said: range) -> tuple[float, float]:
        """When these words of `script` are said. For none, the time between the neighbours."""
        if said:
            words = self.words_of(said)
            return words[0].start, words[-1].end
        before = range(said.start - 1, said.start)
        after = range(said.start, said.start + 1)
        start = self.time_of(before)[1] if said.start else 0.0
        end = self.time_of(after)[0] if said.start < len(self.script.words) else self.seconds
        return start, max(start, end)


def transcribe(
    channel: Channel, speech: Speech, listener: Listener, changes: list[float]
) -> Transcript:
    """Return a channel's Transcript. One without speech is an AudioError.

    No window reaches across one of the `changes` of speaker, where Whisper would skip a turn.
    """
    windows = (part for window in speech.windows() for part in window.split(changes))
    heard = listener.listen(windows, speech.seconds)
    speller = listener if listener.alphabet else None
    found = Transcript(channel, heard, listener.language, speech.pauses, speller)
    if not found.script.words:
        length = f"its {speech.seconds:.1f} s"
        cause = f"no speech was found in {length}, only silence, noise or music."
        if speech.peak < _SILENT_PEAK:
            cause = (
                f"it is silent for all of {length}. Check the microphone, or the channel that "
                "was exported."
            )
        raise AudioError(cause, "silent")
    return found


def believed_words(
    transcript: Transcript, language: str
) -> tuple[list[list[Piece]], list[Omission]]:
    """Without a text: return the stretches of words to believe, and what is left out between."""
    doubts = dict(_doubts(transcript, base_language(language)))
    stretches = []
    omissions = []
    tokens = transcript.script.tokens
    words = transcript.words

    def piece(n: int) -> Piece:
        return Piece(tokens[n].text, tokens[n].after, range(n, n + 1), words[n].confidence)

    for doubt, group in itertools.groupby(range(len(words)), doubts.get):
        run = list(group)
        if doubt is None:
            stretches.append(list(map(piece, run)))
        else:
            kind, cause = doubt
            heard = "".join(tokens[n].text for n in run).strip()
            message = f'"{heard:.120}" was heard, but {cause}'
            omissions.append(Omission(kind, words[run[0]].start, words[run[-1]].end, message))
    return stretches, omissions


def _doubts(transcript: Transcript, language: str) -> Iterator[tuple[int, tuple[str, str]]]:
    """Words by their index, each with a kind of problem and its cause. A later one overrules."""
    for n, word in enumerate(transcript.words):
        if word.confidence < _LEAST_CONFIDENCE:
            yield n, ("unsure", "the recogniser is unsure of it.")
        around = word.start - _NEAR_SECONDS, word.end + _NEAR_SECONDS
        if not transcript.pauses.speech_between(*around):
            yield n, ("invented", "nobody speaks there.")
    texts = [word.text for word in transcript.words]
    for n in _repeated([text.lower().strip(" .,!?") for text in texts]):
        yield n, ("invented", "the recogniser repeats itself.")
    owners = [n for n, text in enumerate(texts) for _ in text]
    for description in _DESCRIPTION.finditer("".join(texts)):
        for n in owners[description.start() : description.end()]:
            yield n, ("invented", "that is a caption's note, and not speech.")
    same = next((g.split() for g in _CLOSE_LANGUAGES if language in g.split()), [language])
    for n, heard in enumerate(transcript.languages):
        if heard is not None and heard not in same:
            cause = f"the speech is in {heard!r} and not in {language!r}. Name it with language=."
            yield n, ("other_language", cause)


def _repeated(words: list[str]) -> Iterator[int]:
    """Yield the indices of the words in a phrase that comes many times in a row."""
    for length in range(1, _LONGEST_PHRASE + 1):
        echoes = [n for n in range(length, len(words)) if words[n] == words[n - length]]
        for _, group in itertools.groupby(enumerate(echoes), lambda item: item[1] - item[0]):
            run = [n for _, n in group]
            if len(run) >= (_COPIES - 1) * length:
                yield from range(run[0] - length, run[-1] + 1)
