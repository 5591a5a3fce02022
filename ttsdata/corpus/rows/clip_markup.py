"""Take labels, times and second readings out of the transcripts of a table of clips.

Sound notes stay for the frontend, which knows whether the vocabulary has a token for them.
"""

import itertools
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.common.arrays import STRING, Ints, as_list, as_mask, with_column
from ttsdata.common.sound_notes import without_notes
from ttsdata.corpus import transcripts
from ttsdata.corpus.row import BadRow, brief
from ttsdata.corpus.transcripts import MAY_HAVE_MARKUP, UNTRANSCRIBED, Conventions, Turn

_FILE_ENDING = r"\.(?i:txt|lab|trn|srt|vtt|json|xml|textgrid|wav|flac|mp3)$"
_PATH = re.compile(rf"(\S+|\S*[/\\].*){_FILE_ENDING}")
# Within a text, none of these starts at a word in small letters. Saying so saves most of the time.
_MAY_CHANGE = re.compile(f"(?:^|(?! ?[a-z]))(?:{MAY_HAVE_MARKUP}|{UNTRANSCRIBED}|{_FILE_ENDING})")
# Finds all that _MAY_CHANGE does. It is short, since Arrow compiles it again for each table.
_MARKS = r"[:\[(<>&\n\t：《（【]|^-|,[ァ-ヿ]|SPEAKER_|\.\w+$"
# Books in Russian or French set one reader's dialogue with dashes too, so only this form counts.
_TWO_DASHES = re.compile(r"- ?[A-Z].*[.!?]\s+- ?[A-Z]", re.DOTALL)


class ClipMarkup:
    """The markup of one subset. `study` each of its tables, and then have each `cleaned`.

    A label is the speaker of a row that names none or, with `labels_win`, of any row.
    """

    def __init__(self, *, labels_win: bool = False) -> None:
        self._labels_win = labels_win
        self._conventions = Conventions()

    def study(self, clips: pa.Table) -> Ints:
        """Return the rows that may have markup."""
        rows = np.flatnonzero(as_mask(pc.match_substring_regex(clips["text"], _MARKS)))
        texts = as_list(clips["text"].take(rows))
        is_marked = np.array([bool(_MAY_CHANGE.search(text)) for text in texts], bool)
        self._conventions.study(itertools.compress(texts, is_marked), among=len(clips))
        return np.extract(is_marked, rows)

    def cleaned(self, clips: pa.Table, rows: Ints) -> tuple[pa.Table, dict[int, str]]:
        """The clips with these rows read, and why some of those cannot be used."""
        changed: dict[int, Turn] = {}
        faults: dict[int, str] = {}
        for row, text in zip(rows.tolist(), as_list(clips["text"].take(rows)), strict=True):
            try:
                turn = self._only_turn(text)
            except BadRow as cause:
                faults[row] = str(cause)
                continue
            if turn.text.split() != text.split():
                changed[row] = turn
        if not changed:
            return clips, faults
        texts = as_list(clips["text"])
        speakers = as_list(clips["speaker"])
        for row, turn in changed.items():
            texts[row] = turn.text
            if turn.speaker and (self._labels_win or not speakers[row]):
                speakers[row] = turn.speaker
        for name, cells in {"text": texts, "speaker": speakers}.items():
            clips = with_column(clips, name, pa.array(cells, STRING))
        return clips, faults

    def _only_turn(self, text: str) -> Turn:
        if _PATH.fullmatch(text):
            raise BadRow(
                f"the text is {brief(text)}, which names a file. Put the transcript itself there, "
                "or choose its column with columns=."
            )
        text = transcripts.without_entities(text)
        if gap := re.search(UNTRANSCRIBED, text):
            raise BadRow(f"the text has {brief(gap[0])} for words that are said. Write them out.")
        if re.fullmatch(r"[\d:.,]+", text):  # a time that is said
            return Turn(None, text)
        has_dashes = bool(_TWO_DASHES.match(text))
        turns = transcripts.joined_turns(
            turn
            for line in transcripts.without_times(text).split("\n")
            for turn in self._conventions.turns(line, has_dashes=has_dashes)
        )
        if len(turns) == 1 and turns[0].text:
            return turns[0]
        spoken = [turn for turn in turns if without_notes(turn.text)]
        if len(spoken) > 1:
            raise BadRow(
                f"the text has several speakers: {brief(text)}. Give each a clip of its own, as "
                "`ttsdata segment` does."
            )
        if not any(turn.text for turn in turns):
            raise BadRow(f"the text is {brief(text)}, which is only a label or a time.")
        return spoken[0] if spoken else next(turn for turn in turns if turn.text)
