"""The frames of each token, by forced alignment."""

import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from anyascii import anyascii
from numpy.typing import NDArray

from ttsdata.audio.decode import Recording
from ttsdata.common.type_checks import check_type
from ttsdata.errors import AudioError, UsageError
from ttsdata.extract.extractor import ExtractorInput, NetworkExtractor
from ttsdata.extract.textgrids import TextGrids
from ttsdata.models.comparison import common_prefix, common_subsequence, spelled_out
from ttsdata.models.ctc import CTCRecognizer
from ttsdata.models.load import config_of, device_named, model_named, weights_key
from ttsdata.models.names import DEFAULT_RECOGNIZER
from ttsdata.models.recognizers import load_aligner
from ttsdata.models.run import Network
from ttsdata.tokenizers import PhonemeTokenizer, Tokenizer
from ttsdata.tokenizers.phoneme import BOS, EOS, PAD

# The recogniser's memory grows with the square of a clip's length.
_LONGEST_SECONDS = 120
# Of a single short word, the recogniser is often unsure although it is right.
_FEWEST_JUDGED_LETTERS = 10
_WORD = re.compile(r"[^\W_]+")
_SPACE_MARKS = " ▁Ġ"  # as characters, SentencePiece and byte-level BPE write a space
# Letters and IPA symbols that often stand for each other.
_ALIKE = {
    symbol: group[0]
    for group in ("aeiouyæɐɑɒɔəɘɛɜɤɨɪʉʊʌʏøœɯᵻ", "kcqx", "szʃʒ", "tθðɾʔ", "rɹɚɝʁʀ", "nŋɲ", "gɡ")
    for symbol in group
}

Anchors = list[tuple[int, int]]


class Durations(NetworkExtractor):
    """The frames of each of the text's ids, int [L], which sum to the clip's frames.

    A pause falls to the space before the next word, or else to the token before it. Silence at
    the start and at the end falls to the first and the last token. A token may have no frames.
    A phoneme takes the time of the letters that it resembles, so only the starts of words are
    exact: a median of 20 ms from the Montreal Forced Aligner's. A clip of over 120 s is skipped.

    Args:
        model: the hub id or the folder of a CTC model that writes letters. None is English.
        textgrids: in place of a model, the folder that the Montreal Forced Aligner wrote. The ids
            are then its phones and pauses, and a clip's words must agree with its TextGrid's.
            A file is named after its clip's id or audio, and has a tier "phones". Phones beyond
            ARPAbet and the IPA's letters are numbered in sorted order, so save the frontend to
            keep their ids.
        min_confidence: a clip is skipped as "unaligned" if the model's mean probability for the
            letters of its text is lower, as it is for a wrong text. 0 keeps every clip.
            Texts of fewer than ten letters are not judged.
        device: where to run. None is every GPU, or else every core.
        pad_value: fills the batch beyond each text's end.
    """

    counts_frames = True
    _textgrids: TextGrids | None = None

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        textgrids: str | Path | None = None,
        min_confidence: float = 0.5,
        device: str | None = None,
        pad_value: float | None = None,
    ) -> None:
        super().__init__(axis="tokens", pad_value=pad_value, version=1)
        check_type("min_confidence", min_confidence, float)
        if not 0 <= min_confidence <= 1:
            raise UsageError(f"min_confidence is from 0 to 1, not {min_confidence!r}.")
        if textgrids is not None:
            check_type("textgrids", textgrids, str | os.PathLike)
            if model is not None or device is not None:
                raise UsageError("With textgrids=, no model is run. Leave model= and device= out.")
            folder = Path(textgrids).expanduser().absolute()
            self._textgrids = TextGrids(folder, min_agreement=min_confidence)
            self._weights = "textgrids"
            return
        self.model = DEFAULT_RECOGNIZER if model is None else model_named(model)
        self.min_confidence = float(min_confidence)
        self.device = device_named(device)
        advice = f"Give the hub id or the folder of a CTC model, such as {DEFAULT_RECOGNIZER}."
        config_of(self.model, role="aligner", advice=advice)
        self._weights = weights_key(self.model)

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"model": self._weights}

    @property
    def textgrids(self) -> TextGrids | None:
        """Internal: the aligner's files, if they were given."""
        return self._textgrids

    @property
    def tokenizer(self) -> PhonemeTokenizer | None:
        """What `tokenizer=None` stands for beside `textgrids=`. A store is opened with it."""
        return None if self._textgrids is None else self._textgrids.tokenizer()

    def network(self, device: str) -> Network[ExtractorInput, NDArray[np.int64] | AudioError]:
        if self._textgrids is not None:
            return lambda clips: [_frames(clip, _phone_starts(clip)) for clip in clips]
        aligner = load_aligner(self.model, device=device)

        def durations(clip: ExtractorInput) -> NDArray[np.int64] | AudioError:
            try:
                return _frames(clip, self._heard_starts(clip, aligner))
            except AudioError as error:
                return error

        return lambda clips: list(map(durations, clips))

    def _heard_starts(self, clip: ExtractorInput, aligner: CTCRecognizer) -> NDArray[np.float64]:
        """The second at which each id starts."""
        assert clip.ids is not None
        said = self._words_of(clip)
        text, starts = token_places(clip.frontend.tokenizer, clip.ids.tolist())
        is_phonemes = clip.frontend.g2p is not None
        edges = self._align(clip, said, aligner)
        return times_of_places(text, said, edges, is_phonemes=is_phonemes)[starts]

    def _words_of(self, clip: ExtractorInput) -> str:
        """The text as the recogniser would write it: in letters, with its numbers spelled out."""
        frontend = clip.frontend
        text = clip.spoken or ""
        if frontend.g2p:
            text = clip.text or ""
            text = frontend.normalizer(text) if callable(frontend.normalizer) else text
        elif frontend.has_phonemes:
            if self.model == DEFAULT_RECOGNIZER:
                raise UsageError(
                    f"The texts are phonemes, and {self.model} aligns letters. Give Durations a "
                    f'model= that writes them, or texts in words and tokenizer="phonemes".'
                )
            return text
        return spelled_out(text, clip.language or frontend.language)

    def _align(
        self, clip: ExtractorInput, said: str, aligner: CTCRecognizer
    ) -> NDArray[np.float64]:
        """The time at which each character starts, and then that at which the last ends."""
        if len(clip.samples) > _LONGEST_SECONDS * clip.sample_rate:
            message = f"it is longer than the {_LONGEST_SECONDS} s that can be aligned"
            raise AudioError(f"{message}; cut it with `ttsdata segment`", "too_long")
        if lacking := aligner.alphabet.lacking(said):
            raise AudioError(
                f"it cannot be aligned: {self.model} has no letters for {lacking[0]!r:.60}. Write "
                f"it out as it is said, or give a model= of its language",
                "unaligned",
            )
        alignment = aligner.align(Recording(clip.samples.numpy(), clip.sample_rate), said)
        letters = [sum(map(str.isalnum, word.text)) for word in alignment.words]
        confidence = np.average([word.confidence for word in alignment.words], weights=letters)
        if confidence < self.min_confidence and sum(letters) >= _FEWEST_JUDGED_LETTERS:
            raise AudioError(
                f"it cannot be aligned: {self.model} does not hear {said!r:.60} in it (confidence "
                f"{confidence:.2f}, under min_confidence={self.min_confidence:g}). Correct the "
                f"text, or give a model= of its language",
                "unaligned",
            )
        return alignment.edges

    def __repr__(self) -> str:
        if self._textgrids is not None:
            return f"Durations(textgrids={str(self._textgrids.folder)!r})"
        return f"Durations({self.model!r})"


def _frames(clip: ExtractorInput, starts: NDArray[np.float64]) -> NDArray[np.int64]:
    """The frames of each id, from the second at which it starts."""
    edges = np.rint(starts[1:] * clip.mel.frame_rate)
    edges = np.maximum.accumulate(edges).clip(0, clip.frames).astype(np.int64)
    return np.diff(edges, prepend=0, append=clip.frames)


def _phone_starts(clip: ExtractorInput) -> NDArray[np.float64]:
    """The second at which each id starts. The last phone lasts to the end, and `</s>` no time."""
    assert clip.ids is not None
    assert clip.phone_ends is not None
    pieces = clip.frontend.tokenizer.pieces(clip.ids)
    phones_before = np.cumsum([0, *(piece not in (BOS, PAD, EOS) for piece in pieces[:-1])])
    return np.array([0, *clip.phone_ends[:-1], np.inf], np.float64).take(phones_before)


def token_places(tokenizer: Tokenizer, ids: Sequence[int]) -> tuple[str, NDArray[np.int64]]:
    """The text that the ids hold, and the place at which each of them starts.

    A piece such as "▁the" starts at its first letter, so a pause falls to the token before it.
    """
    text = tokenizer.decode(ids, skip_special_tokens=True)
    place = 0
    starts = []
    for count, piece in enumerate(tokenizer.pieces(ids), 1):
        end = common_prefix(text, tokenizer.decode(ids[:count], skip_special_tokens=True))
        if piece and not piece.strip(_SPACE_MARKS) and text[place : place + 1].isspace():
            end = max(end, place + 1)  # decoding drops a space at the end
        own = text[place:end]
        starts.append(place + (len(own) - len(own.lstrip()) if own.strip() else 0))
        place = max(place, end)
    return text, np.array(starts, np.int64)


def times_of_places(
    text: str, said: str, times: NDArray[np.float64], *, is_phonemes: bool
) -> NDArray[np.float64]:
    """The time of each place in `text`, from the `times` of the places in `said`.

    `said` is the same speech in words, where `text` may have digits, or be phonemes. Between
    the places that the two share, time is spread evenly over the characters that make a sound.
    """
    anchors = _alike_sounds(text, said) if is_phonemes else _same_words(text, said)
    here, there = np.array([(0, 0), *anchors, (len(text), len(said))]).T
    # The slight weight of the rest keeps the places apart, as `interp` needs.
    weights = np.cumsum([0, *(1 if _sounds(character) else 1e-6 for character in text)])
    here, last = np.unique(here[::-1], return_index=True)
    return np.asarray(np.interp(weights, weights[here], times[there[::-1][last]]))


def _same_words(text: str, said: str) -> Anchors:
    ours = list(_WORD.finditer(text))
    theirs = list(_WORD.finditer(said))
    spellings = ([word[0].casefold() for word in words] for words in (ours, theirs))
    anchors: Anchors = []
    last_here = last_there = -1
    for here, there in [*common_subsequence(*spellings), (len(ours), len(theirs))]:
        words = ours[last_here + 1 : here]
        others = theirs[last_there + 1 : there]
        if words and others:  # such as a number, and the words that it is read as
            anchors += [(words[0].start(), others[0].start()), (words[-1].end(), others[-1].end())]
        if here < len(ours):
            word = ours[here]
            other = theirs[there]
            anchors += zip(range(*word.span()), range(*other.span()), strict=False)
            anchors.append((word.end(), other.end()))
        last_here = here
        last_there = there
    return anchors


def _alike_sounds(text: str, said: str) -> Anchors:
    ours = [n for n, character in enumerate(text) if _sounds(character)]
    theirs = [n for n, character in enumerate(said) if _sounds(character)]
    pairs: dict[int, int] = {}
    kinds = [_kind(text[n]) for n in ours], [_kind(said[n]) for n in theirs]
    for here, there in common_subsequence(*kinds):
        pairs.setdefault(here, there)
        if text[ours[here]] == " " and here + 1 < len(ours) and there + 1 < len(theirs):
            pairs[here + 1] = there + 1  # it starts its word, however that is spelled
    return [(ours[here], theirs[there]) for here, there in pairs.items()]


def _sounds(character: str) -> bool:
    """Whether a character takes time: punctuation and the marks of stress and length do not."""
    category = unicodedata.category(character)
    return category[0] in "LNSZ" and category not in ("Lm", "Sk")


def _kind(character: str) -> str:
    lower = character.lower()
    plain = anyascii(lower)[:1].lower()
    return _ALIKE.get(lower) or _ALIKE.get(plain, plain)
