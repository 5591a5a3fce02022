"""Let a recogniser choose among the possible readings of a text."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from ttsdata.models.ctc import Alphabet, best_path
from ttsdata.text.normalizer import TextNormalizer
from ttsdata.text.readings import OpenReading

Emissions = NDArray[np.float32]
# In nats: how much likelier than any other a reading must be,
_MARGIN = 4.0
# and how much less likely than what was heard there it may be, for each of its letters.
_MISFIT = 1.0


def settled(
    text: str,
    readings: Sequence[OpenReading],
    emissions: Emissions,
    alphabet: Alphabet,
    normalizer: TextNormalizer,
) -> str | None:
    """Return the text with the readings that were spoken, or None if any stays in doubt."""
    emissions = _without_spaces(emissions, alphabet)
    spelt = normalizer.spell_out(text)
    spans = [reading.spelt for reading in readings]
    chosen = [reading.words[0] for reading in readings]
    # The first round mends the other stretches, whose wrong words would blur each choice.
    for is_last in (False, True) if len(readings) > 1 else (True,):
        for number, reading in enumerate(readings):
            trials = ([*chosen[:number], words, *chosen[number + 1 :]] for words in reading.words)
            texts = [normalizer(_replaced(spelt, spans, trial)) for trial in trials]
            scores = _likelihoods(emissions, texts, alphabet)
            best = int(scores.argmax())
            chosen[number] = reading.words[best]
            margin = scores[best] - np.delete(scores, best).max(initial=-np.inf)
            if is_last and not margin >= _MARGIN:
                return None
    for number, words in enumerate(chosen):
        marked = [*chosen[:number], "\n", *chosen[number + 1 :]]
        before, _, after = _replaced(spelt.replace("\n", " "), spans, marked).partition("\n")
        if _misfit(emissions, normalizer(before), words, normalizer(after), alphabet) > _MISFIT:
            return None
    whole = _replaced(spelt, spans, chosen)
    # The other numbers keep their digits, unless the new words change how those are read.
    least = _replaced(text, [reading.written for reading in readings], chosen)
    return least if normalizer.read(least, spell_out=True) == (whole, []) else whole


def _without_spaces(emissions: Emissions, alphabet: Alphabet) -> Emissions:
    """Count a space as a blank, since where a recogniser parts the words says nothing here."""
    emissions = emissions.copy()
    if alphabet.space is not None:
        gaps = [alphabet.blank, alphabet.space]
        emissions[:, alphabet.blank] = np.logaddexp.reduce(emissions[:, gaps], axis=1)
    return emissions


def _letters(text: str, alphabet: Alphabet) -> list[int]:
    return [label for label in alphabet.spell(text)[0] if label != alphabet.space]


def _replaced(text: str, spans: Sequence[tuple[int, int]], words: Sequence[str]) -> str:
    for (start, end), new in reversed(list(zip(spans, words, strict=True))):
        before = text[:start] + (" " if text[:start][-1:].isalnum() else "")
        after = (" " if text[end : end + 1].isalnum() else "") + text[end:]
        text = before + new + after
    return text


def _likelihoods(
    emissions: Emissions, texts: Sequence[str], alphabet: Alphabet
) -> NDArray[np.float32]:
    """Return the log-probability of each text."""
    spellings = [_letters(text, alphabet) for text in texts]
    frames = torch.from_numpy(emissions)[:, None]
    losses = [
        torch.nn.functional.ctc_loss(
            frames,
            torch.tensor([labels], dtype=torch.long),
            torch.tensor([len(emissions)]),
            torch.tensor([len(labels)]),
            blank=alphabet.blank,
            reduction="sum",
        ).item()
        for labels in spellings
    ]
    return -np.array(losses, np.float32).clip(max=1e9)


def _misfit(emissions: Emissions, before: str, words: str, after: str, alphabet: Alphabet) -> float:
    """Return what forcing `words` costs for each letter, between the neighbouring words."""
    labels = _letters(before, alphabet)
    first = len(labels)
    labels += _letters(words, alphabet)
    last = len(labels)
    found = best_path(emissions, labels + _letters(after, alphabet), alphabet.blank)
    if found is None or first == last:
        return np.inf
    path, scores = found
    is_new = (path != alphabet.blank) & (np.diff(path, prepend=-1) != 0)
    said = np.cumsum(is_new)  # how many labels have begun by each frame
    is_inside = (first <= said) & (said <= last)
    return float((emissions.max(-1) - scores)[is_inside].sum() / (last - first))
