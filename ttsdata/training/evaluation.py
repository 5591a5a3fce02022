"""A voice speaks sentences, a recogniser listens, and its errors are counted."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ttsdata.audio.decode import Recording
from ttsdata.common.hashing import digest
from ttsdata.common.languages import base_language
from ttsdata.common.progress import progress_bar
from ttsdata.errors import TextError, UsageError, printable
from ttsdata.io.files import cache_root, read_text, write_whole
from ttsdata.models.comparison import ErrorCounts, count_errors
from ttsdata.models.load import weights_key
from ttsdata.models.names import DEFAULT_RECOGNIZER, DEFAULT_WHISPER
from ttsdata.models.recognizer import Recognizer
from ttsdata.models.recognizers import load_recognizer, transcribe_all
from ttsdata.training.names import GRIFFIN_LIM
from ttsdata.training.voice import Synthesizer, Voice, seeded

_WORST_SHOWN = 10
_SENTENCES_AT_ONCE = 32
# A recogniser's memory grows with the square of what it hears at once.
_LONGEST_LINE = 600

Sentences = str | os.PathLike[str] | Iterable[str]
# What was heard of a sentence, and whether the model stopped by itself.
_Result = tuple[str, bool]


@dataclass(frozen=True)
class ScoredSentence:
    """A sentence as it was written and as it was heard. `stopped` is False if it was cut off."""

    text: str
    heard: str
    errors: ErrorCounts
    stopped: bool

    def to_dict(self) -> dict[str, Any]:
        """The sentence and its error rates, in built-in types."""
        rates = {"wer": self.errors.wer, "cer": self.errors.cer}
        return {"text": self.text, "heard": self.heard, **rates, "stopped": self.stopped}


@dataclass(frozen=True, repr=False)
class Evaluation:
    """How well a recogniser understood a voice. Print it for a summary.

    Attributes:
        sentences: each one's `text`, `heard`, `errors` and `stopped`, in the given order.
        recognizer: the name of the model that listened.
    """

    sentences: list[ScoredSentence]
    recognizer: str

    @property
    def errors(self) -> ErrorCounts:
        """The sums `word_errors`, `words`, `character_errors` and `characters`."""
        return sum((sentence.errors for sentence in self.sentences), ErrorCounts())

    @property
    def wer(self) -> float:
        """Word errors over all words. Words that were heard and not written can take it above 1."""
        return self.errors.wer

    @property
    def cer(self) -> float:
        """Character errors over all characters."""
        return self.errors.cer

    @property
    def never_stopped(self) -> list[str]:
        """The sentences whose end the model did not predict, so that it was cut off."""
        return [sentence.text for sentence in self.sentences if not sentence.stopped]

    @property
    def worst(self) -> list[ScoredSentence]:
        """Up to ten sentences with word errors, the highest rate first."""
        wrong = [sentence for sentence in self.sentences if sentence.errors.word_errors]
        return sorted(wrong, key=lambda s: (-s.errors.wer, -s.errors.cer))[:_WORST_SHOWN]

    def to_dict(self) -> dict[str, Any]:
        """What `ttsdata evaluate --json` prints."""
        return {
            "wer": self.wer,
            "cer": self.cer,
            "never_stopped": self.never_stopped,
            "worst": [sentence.to_dict() for sentence in self.worst],
            "sentences": len(self.sentences),
            "words": self.errors.words,
            "recognizer": self.recognizer,
        }

    def __repr__(self) -> str:
        return f"<Evaluation of {len(self.sentences)} sentences: {self.wer:.1%} word errors>"

    def __str__(self) -> str:
        lines = [
            f"sentences         {len(self.sentences):,}, heard by {self.recognizer}",
            f"word errors       {self.wer:.1%} of {self.errors.words:,}",
            f"character errors  {self.cer:.1%}",
            f"never stopped     {len(self.never_stopped):,}",
            *(f"  {text}" for text in self.never_stopped[:_WORST_SHOWN]),
        ]
        if self.worst:
            lines.append("the worst")
        for sentence in self.worst:
            heard = sentence.heard.lower() or "(nothing)"
            lines += [f"  {sentence.errors.wer:>4.0%}   {sentence.text}", f"  heard  {heard}"]
        return printable("\n".join(lines))


def evaluate_voice(
    voice: Synthesizer | str | os.PathLike[str],
    sentences: Sentences,
    *,
    recognizer: str | os.PathLike[str] | None = None,
    speaker: str | None = None,
    language: str | None = None,
    progress: bool | None = None,
) -> Evaluation:
    """Have a voice say each sentence, and count what a recogniser gets wrong.

    A sentence is said the same way on every call. Case, punctuation and how a number is written
    make no error. A run that was stopped goes on, from a file in the cache.

    Args:
        voice: a Voice, or a model's folder, which then speaks through Griffin-Lim.
        sentences: a list, or a UTF-8 file with one on each line.
        recognizer: a hub id or a folder. None is wav2vec 2.0 for English, and otherwise Whisper.
        speaker: None is the one with the most speech.
        language: None is the one that the voice was trained in.
        progress: show a bar. None shows one once the work has taken a while.
    """
    texts = read_sentences(sentences)
    if not isinstance(voice, Synthesizer):
        voice = Voice(voice, vocoder=GRIFFIN_LIM)
    tag = language or voice.frontend.language
    listener = recognizer_for(tag, recognizer, voice.model.device)
    device = voice.model.device
    saved = _file_for(voice, texts, listener.name, speaker, language)
    results = _results_in(saved)
    with progress_bar("Speaking and listening", len(texts) - len(results), shown=progress) as bar:
        for start in range(len(results), len(texts), _SENTENCES_AT_ONCE):
            speeches = []
            for text in texts[start : start + _SENTENCES_AT_ONCE]:
                with seeded(text, device):
                    speeches.append(voice.speech(text, speaker=speaker, language=language))
                bar(1)
            sounds = [Recording(speech.samples, voice.sample_rate) for speech in speeches]
            heard = transcribe_all(listener.name, sounds, base_language(tag), device=str(device))
            results += zip(heard, [speech.stopped for speech in speeches], strict=True)
            _keep(results, saved, is_finished=len(results) == len(texts))
    scored = [
        ScoredSentence(text, guess, count_errors(text, guess, tag), stopped)
        for text, (guess, stopped) in zip(texts, results, strict=True)
    ]
    return Evaluation(scored, listener.name)


def _file_for(
    voice: Synthesizer, texts: list[str], recognizer: str, speaker: str | None, language: str | None
) -> Path | None:
    """Return where a long evaluation's results wait, under a key of all that they depend on.

    A model in training changes, and so may a user's code, so those have no such file.
    """
    frontend = voice.frontend
    if len(texts) <= _SENTENCES_AT_ONCE or not isinstance(voice, Voice) or frontend.has_user_code:
        return None
    weights = [*voice.model.state_dict().values(), *voice.vocoder.state_dict().values()]
    weights.append(voice.speaker_vector(speaker))
    key = digest(
        [digest(one.float().numpy(force=True)) for one in weights],
        voice.model.config.to_json_string(),
        [frontend.fingerprint, frontend.language, language],
        weights_key(recognizer),
        texts,
    )
    return cache_root() / f"evaluation-{key}.json"


def _results_in(file: Path | None) -> list[_Result]:
    with suppress(OSError, ValueError):
        return list(json.loads(file.read_bytes())) if file else []
    return []


def _keep(results: list[_Result], file: Path | None, *, is_finished: bool) -> None:
    with suppress(OSError):  # without a cache, the evaluation still runs
        if file and is_finished:
            file.unlink()
        elif file:
            file.parent.mkdir(parents=True, exist_ok=True)
            write_whole(file, json.dumps(results).encode())


def recognizer_for(language: str, name: str | os.PathLike[str] | None, device: Any) -> Recognizer:
    """The named recogniser, or else the default one for the language."""
    base = base_language(language)
    usual = DEFAULT_RECOGNIZER if base == "en" else DEFAULT_WHISPER
    recognizer = load_recognizer(name or usual, device=device)
    if recognizer.languages and base not in recognizer.languages:
        raise UsageError(
            f"{recognizer.name} does not know the language {language!r}. "
            f"Name a recogniser that does, with recognizer=."
        )
    return recognizer


def read_sentences(sentences: Sentences) -> list[str]:
    """The lines of a file or a list, without those that hold no word."""
    place = "sentences"
    if isinstance(sentences, str | os.PathLike):
        place = os.fspath(sentences)
        sentences = read_text(sentences).splitlines()
    texts = []
    for number, line in enumerate(sentences, start=1):
        if len(line) > _LONGEST_LINE:
            raise TextError(
                f"{place}, line {number}: {len(line):,} characters are over the limit of "
                f"{_LONGEST_LINE}. Put one sentence on each line."
            )
        if any(map(str.isalnum, line)):
            texts.append(line.strip())
    if not texts:
        raise TextError(f"{place} holds no sentence. Put one on each line.")
    return texts
