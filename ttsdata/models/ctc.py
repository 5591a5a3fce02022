"""Recognise speech with a CTC model, such as wav2vec 2.0, or force a given text onto it."""

import copy
import functools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from anyascii import anyascii
from numpy.typing import NDArray
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from ttsdata.audio.decode import Recording
from ttsdata.errors import AudioError
from ttsdata.models.recognizer import Heard, Recognizer, Word, join_tokens

# SentencePiece's mark of a piece that begins a word.
_WORD_START = "▁"

# wav2vec 2.0 writes a letter this long after its sound begins, against the Montreal Forced Aligner.
LATE_SECONDS = 0.043
# A word lasts until the next one unless they are further apart than this.
_PAUSE_SECONDS = 0.2
# Before a pause, a word's sound goes on for about this long after its last letter.
_TAIL_SECONDS = 0.18
# Convolutions are given a multiple of so many frames.
_CONVOLVED_FRAMES = 64


class Alignment(NamedTuple):
    """Where a text is said. `words` are what whitespace sets apart.

    `edges` has the second at which each character starts, and then that at which the last ends.
    A space lasts as long as its pause, and punctuation takes no time.
    """

    words: list[Word]
    edges: NDArray[np.float64]


class Alphabet:
    """The labels of a CTC model. `space` is the one between words, if it has one."""

    def __init__(self, labels: Mapping[str, int], blank: int, space: int | None) -> None:
        self.blank = blank
        self.space = space
        self._labels = {text: id for text, id in labels.items() if id not in (blank, space)}
        self.is_of_letters = 2 * sum(len(text) == 1 for text in self._labels) > len(self._labels)

    def spell(self, text: str) -> tuple[list[int], list[int]]:
        """The labels of `text`, and for each the index of the character that it comes from."""
        labels: list[int] = []
        places: list[int] = []
        gap = None
        for place, character in enumerate(text):
            found = self._labels_of(character, is_inside=gap is None and bool(labels))
            if found:
                if gap is not None and labels and self.space is not None:
                    labels.append(self.space)
                    places.append(gap)
                labels += found
                places += [place] * len(found)
                gap = None
            elif unicodedata.category(character)[0] not in "LM" and character not in "'’":
                gap = place
        return labels, places

    def lacking(self, text: str) -> list[str]:
        """The words that `spell` passes over whole, such as numbers in digits."""
        words = (word for word in text.split() if any(map(str.isalnum, word)))
        return [word for word in words if not self.spell(word)[0]]

    def _labels_of(self, character: str, *, is_inside: bool) -> list[int]:
        is_apostrophe = is_inside and character in "'’"
        if unicodedata.category(character)[0] not in "LMN" and not is_apostrophe:
            return []
        for form in (character, anyascii(character)):
            for cased in (form, form.lower(), form.upper()):
                if cased and all(letter in self._labels for letter in cased):
                    return [self._labels[letter] for letter in cased]
        return []


class _WithoutTraces(TorchFunctionMode):
    """Keeps a model from changing its process. Unlike torch's switches, it holds for one thread.

    Some models draw a number for each layer, which would change a training run's own numbers.
    And oneDNN keeps a kernel for each new length, around which the heap grows by megabytes.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is torch.rand:
            return func(*args, **kwargs | {"generator": torch.Generator()})
        if func is functional.gelu and args[0].is_contiguous():
            return func(args[0].mT, **kwargs).mT  # oneDNN takes only contiguous tensors
        if func is functional.conv1d and args[3:4] == ((1,),):  # with a stride of 1
            extra = -args[0].shape[-1] % _CONVOLVED_FRAMES
            result = func(functional.pad(args[0], (0, extra)), *args[1:], **kwargs)
            return result[..., : result.shape[-1] - extra]
        return func(*args, **kwargs)


def _forward_of_a_copy(module: Any, *arguments: Any) -> Any:
    return type(module).forward(copy.copy(module), *arguments)


class CTCRecognizer(Recognizer):
    """A recogniser that gives a label for each frame, and so can also align a given text."""

    window_seconds = 16.0

    def __init__(self, name: str, model: Any, extractor: Any, tokenizer: Any) -> None:
        super().__init__(name, model, extractor, tokenizer)
        for module in model.modules():
            # A conformer's rotary positions keep their last result, which may be another thread's.
            if hasattr(module, "cached_sequence_length"):
                module.forward = functools.partial(_forward_of_a_copy, module)
        labels = {t: id for t, id in tokenizer.get_vocab().items() if id < model.config.vocab_size}
        space = labels.get(getattr(tokenizer, "word_delimiter_token", None) or " ")
        # Some models' configurations name another label than the one that they learnt as blank.
        silence = Recording(np.zeros(self.sample_rate, np.float32), self.sample_rate)
        blank = model.config.pad_token_id
        usual = int(self.emissions(silence).mean(0).argmax())
        if usual in tokenizer.all_special_ids and usual not in (space, tokenizer.unk_token_id):
            blank = usual
        self.alphabet = Alphabet(labels, blank, space)
        self._texts = {id: t for t, id in labels.items() if id not in tokenizer.all_special_ids}
        if space is not None:
            self._texts[space] = _WORD_START

    @torch.inference_mode()
    def emissions(self, recording: Recording) -> NDArray[np.float32]:
        """Log-probabilities [frames, labels]. The frames are spread evenly over the clip."""
        inputs = self._extractor(
            self._samples(recording), sampling_rate=self.sample_rate, return_tensors="pt"
        )
        with _WithoutTraces(), torch.autocast("cpu", enabled=False):
            logits = self._model(**inputs.to(self._model.device)).logits[0]
        return np.asarray(logits.float().log_softmax(-1).cpu().numpy())

    def listen_batch(self, recordings: Sequence[Recording], language: str) -> list[Heard]:
        return list(map(self._listen, recordings))

    def _listen(self, recording: Recording) -> Heard:
        emissions = self.emissions(recording)
        path = emissions.argmax(-1)
        step = len(recording.samples) / recording.rate / len(emissions)
        tokens = []
        for first, after in zip(*_label_frames(path, self.alphabet.blank), strict=True):
            text = self._texts.get(int(path[first]), "").replace(_WORD_START, " ")
            confidence = float(np.exp(emissions[first:after].max()))
            tokens.append(Word(text, float(first * step), float(after * step), confidence))
        return Heard(join_tokens(tokens), emissions=emissions)

    def align(self, recording: Recording, text: str) -> Alignment:
        """The times of each word and character of a clip's text, whose numbers are spelled out.

        A clip that is too short for its text is an AudioError of the kind "unaligned".
        """
        seconds = len(recording.samples) / recording.rate
        return _align_text(text, self.emissions(recording), self.alphabet, seconds)


def best_path(
    emissions: NDArray[np.float32], labels: list[int], blank: int
) -> tuple[NDArray[np.int32], NDArray[np.float32]] | None:
    """Each frame's label and log-probability on the likeliest way to say `labels`.

    None if there are too few frames. Time and memory grow with frames times labels.
    """
    if not labels:
        return np.full(len(emissions), blank, np.int32), emissions[:, blank]
    if len(emissions) < len(labels) + np.count_nonzero(np.diff(labels) == 0):
        return None
    states = np.full(2 * len(labels) + 1, blank, np.int32)  # a blank around each label
    states[1::2] = labels
    skip_cost = np.where(states[2:] != states[:-2], 0, -np.inf)  # a repeat needs its blank
    steps = np.zeros((len(emissions), len(states)), np.int8)
    ways = np.full((3, len(states)), -np.inf)  # to stay, to move on by one state, or by two
    ways[0, :2] = 0
    for frame, row in enumerate(emissions):
        steps[frame] = ways.argmax(axis=0)
        ways[0] = ways.max(axis=0) + row[states]
        ways[1, 1:] = ways[0, :-1]
        ways[2, 2:] = ways[0, :-2] + skip_cost
    state = len(states) - 2 + int(ways[0, -1] > ways[0, -2])
    path = np.empty(len(emissions), np.int32)
    for frame in reversed(range(len(emissions))):
        path[frame] = states[state]
        state -= int(steps[frame, state])
    return path, emissions[np.arange(len(path)), path]


def _label_frames(
    path: NDArray[np.integer], blank: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first frame of each label on a path, and the frame after its last."""
    edges = np.flatnonzero(np.diff(path, prepend=-1, append=-1))
    is_label = path[edges[:-1]] != blank
    return edges[:-1][is_label], edges[1:][is_label]


def _align_text(
    text: str, emissions: NDArray[np.float32], alphabet: Alphabet, seconds: float
) -> Alignment:
    """Align `text` to the emissions [frames, labels] of a clip that lasts `seconds`."""
    labels, places = alphabet.spell(text)
    if not labels:
        raise AudioError(f"the recogniser has none of the letters of {text!r:.60}", "unaligned")
    found = best_path(emissions, labels, alphabet.blank)
    if found is None:
        raise AudioError(f"{seconds:.2f} s is too short for {len(labels)} letters", "unaligned")
    path, scores = found
    is_letter = np.array(labels) != alphabet.space
    first, after = (frames[is_letter] for frames in _label_frames(path, alphabet.blank))
    place = np.array(places)[is_letter]
    step = seconds / len(emissions)
    starts = (first * step - LATE_SECONDS).clip(0)
    last = (after * step - LATE_SECONDS).clip(0)
    following = np.append(starts[1:], seconds)
    spaces = np.cumsum([character.isspace() for character in text])
    ends_word = np.append(np.diff(spaces[place]) > 0, True)
    ends = np.where(
        ends_word & (following - last > _PAUSE_SECONDS), last + _TAIL_SECONDS, following
    )

    # Each character ends where the latest letter does, but a space where the next one starts.
    edges = np.full(len(text) + 1, starts[0])
    np.maximum.at(edges, place + 1, ends)
    for word_end in np.flatnonzero(ends_word[:-1]):
        edges[np.searchsorted(spaces, spaces[place[word_end]] + 1) + 1] = following[word_end]
    edges = np.maximum.accumulate(edges)

    words = []
    for match in re.finditer(r"\S+", text):
        own = first[slice(*np.searchsorted(place, match.span()))]
        confidence = float(np.exp(scores[own]).mean()) if len(own) else 1.0
        start, end = edges[list(match.span())].tolist()
        words.append(Word(match[0], start, end, confidence))
    return Alignment(words, edges)
