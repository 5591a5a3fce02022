"""Choose the pauses at which stretches of speech are cut into clips."""

import itertools
import math
import statistics

from ttsdata.models.comparison import plain_words
from ttsdata.segment.results import Clip, Omission, Piece
from ttsdata.segment.script import Break
from ttsdata.segment.speakers import MIXED, Turns
from ttsdata.segment.transcript import Transcript
from ttsdata.segment.voice_activity import Gap

# For each break, the cost of a cut and the shortest pause that will do. Sentences are rewarded.
_CUTS = {
    Break.SENTENCE: (-2.0, 0.07),
    Break.CLAUSE: (1.0, 0.1),
    Break.COMMA: (2.0, 0.1),
    Break.LINE: (3.5, 0.15),
    Break.NONE: (5.0, 0.15),
}
# Whisper's times are too rough to tell between which two words a shorter pause is.
_ROUGH_PAUSE = 0.3
# A shorter pause makes a cut cost more, and a longer one is never inside a clip.
_GOOD_PAUSE = 0.35
_SHORT_PAUSE_COST = 3.0
_LONGEST_PAUSE = 1.5
_LOST_WORD_COST = 20.0
_LEAST_CONFIDENCE = 0.6
# Twice as fast as anyone reads.
_MOST_LETTERS_A_SECOND = 35


class Cutter:
    """Cuts a recording's stretches of speech in turn, and collects `clips` and `omissions`."""

    def __init__(
        self, transcript: Transcript, turns: Turns, min_seconds: float, max_seconds: float
    ) -> None:
        self._turns = turns
        self._transcript = transcript
        self._shortest = min_seconds
        self._longest = max_seconds
        self.clips: list[Clip] = []
        self.omissions: list[Omission] = []
        ends = [None, *(word.end for word in transcript.words)]
        starts = [*(word.start for word in transcript.words), None]
        # The gap before each heard word, and the one after the last.
        self._gaps = list(map(transcript.pauses.gap, ends, starts))
        for gap, start, end in zip(self._gaps, ends, starts, strict=True):
            if gap.has_speech:
                span = start or 0.0, transcript.seconds if end is None else end
                message = "there is speech or singing here in which no word was recognised."
                self.omissions.append(Omission("extra_speech", *span, message))

    def cut(self, stretch: list[Piece]) -> None:
        edges = [n for n in range(1, len(stretch)) if self._must_cut(stretch[n - 1], stretch[n])]
        for first, after in itertools.pairwise([0, *edges, len(stretch)]):
            pieces = stretch[first:after]
            done = 0
            for start, end in self._best_clips(pieces):
                self._leave_out(pieces[done:start])
                self._keep(pieces[start:end])
                done = end
            self._leave_out(pieces[done:])

    def _must_cut(self, before: Piece, after: Piece) -> bool:
        gap = self._gaps[after.heard.start]
        is_long = gap.start - gap.end > _LONGEST_PAUSE
        return is_long or gap.has_speech or before.paragraphs != after.paragraphs

    def _best_clips(self, pieces: list[Piece]) -> list[tuple[int, int]]:
        """Return the clips that cost least, as slices of `pieces`, by dynamic programming."""
        gaps = [self._gaps[pieces[0].heard.start], *(self._gaps[p.heard.stop] for p in pieces)]
        breaks = [Break.CLAUSE, *(piece.after for piece in pieces)]
        breaks[-1] = max(breaks[-1], Break.CLAUSE)
        # With rough times, only punctuation vouches for a short pause.
        if not self._transcript.pauses.is_exact:
            breaks[0] = self._heard_break(pieces[0].heard.start)
            breaks[-1] = pieces[-1].after
        # For each number of pieces: the least cost, and where the clip that ends there starts.
        best: list[tuple[float, int | None]] = [(0.0, None)]
        for end in range(1, len(gaps)):
            best.append((best[-1][0] + _LOST_WORD_COST, None))
            closing = self._cost(breaks[end], gaps[end].end_pause)
            if closing == math.inf:
                continue
            for start in reversed(range(end)):
                seconds = _seconds(gaps[start], gaps[end])
                if seconds > self._longest:
                    break
                opening = self._cost(breaks[start], gaps[start].start_pause)
                cost = best[start][0] + (opening + closing + (seconds / self._longest) ** 2) / 2
                if seconds >= self._shortest and cost < best[end][0]:
                    if self._turns.speaker(gaps[start].start, gaps[end].end) == MIXED:
                        break
                    best[end] = cost, start
        clips = []
        end = len(pieces)
        while end:
            first = best[end][1]
            if first is not None:
                clips.append((first, end))
            end = end - 1 if first is None else first
        return clips[::-1]

    def _heard_break(self, word: int) -> Break:
        return self._transcript.script.tokens[word - 1].after if word else Break.SENTENCE

    def _cost(self, strength: Break, pause: float) -> float:
        cost, shortest = _CUTS[strength]
        if strength < Break.COMMA and not self._transcript.pauses.is_exact:
            shortest = _ROUGH_PAUSE
        if pause < shortest:
            return math.inf
        return cost + _SHORT_PAUSE_COST * max(1 - pause / _GOOD_PAUSE, 0) ** 2 - min(pause, 0.9)

    def _keep(self, pieces: list[Piece]) -> None:
        start = round(self._gaps[pieces[0].heard.start].start, 3)
        end = round(start + _seconds(*self._gaps_around(pieces)), 3)
        text = _text(pieces)
        [paragraph, *others] = pieces[0].paragraphs
        lengths = [len(piece.text) for piece in pieces]
        confidence = statistics.fmean([piece.confidence for piece in pieces], weights=lengths)
        speech = self._transcript.pauses.speech_between(start, end)
        if others:
            message = f'"{text}" reaches into another paragraph or turn, with no pause to cut at.'
            self.omissions.append(Omission("no_pause", start, end, message))
        elif len("".join(plain_words(text))) > _MOST_LETTERS_A_SECOND * speech:
            message = f'"{text}" is too much to say in the {speech:.1f} s of speech that are here.'
            self.omissions.append(Omission("invented", start, end, message))
        elif confidence < _LEAST_CONFIDENCE:
            message = f'"{text}" has a confidence of only {confidence:.2f}.'
            self.omissions.append(Omission("unsure", start, end, message))
        else:
            readings = [piece.reading for piece in pieces if piece.reading is not None]
            clip = Clip(
                start,
                end,
                text,
                confidence=round(confidence, 3),
                speaker=paragraph.speaker,
                channel=self._transcript.channel.number,
                voice=self._turns.speaker(start, end),
                reading="".join(readings) if len(readings) == len(pieces) else None,
            )
            self.clips.append(clip)

    def _leave_out(self, pieces: list[Piece]) -> None:
        if not pieces:
            return
        before, after = self._gaps_around(pieces)
        seconds = _seconds(before, after)
        if self._turns.speaker(before.start, after.end) == MIXED:
            kind = "several_speakers"
            cause = "may hold two voices, and no pause sets one apart as a clip"
        elif seconds > self._longest:
            kind = "too_long"
            cause = f"has no pause to cut at, and clips may last {self._longest:g} s (max_seconds)"
        elif seconds < self._shortest and min(before.start_pause, after.end_pause) >= _GOOD_PAUSE:
            kind = "too_short"
            cause = f"stands alone, and is under {self._shortest:g} s (min_seconds)"
        else:
            kind = "no_pause"
            cause = "is right, but no pause sets it apart as a clip"
        message = f'"{_text(pieces):.200}" {cause}.'
        self.omissions.append(Omission(kind, before.start, max(before.start, after.end), message))

    def _gaps_around(self, pieces: list[Piece]) -> tuple[Gap, Gap]:
        return self._gaps[pieces[0].heard.start], self._gaps[pieces[-1].heard.stop]


def _seconds(before: Gap, after: Gap) -> float:
    """Return a clip's length in whole milliseconds, rounded so as not to reach into the next."""
    return (math.floor(after.end * 1000) - round(before.start * 1000)) / 1000


def _text(pieces: list[Piece]) -> str:
    return "".join(piece.text for piece in pieces).strip()
