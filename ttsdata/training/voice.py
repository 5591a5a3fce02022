"""Speak with a trained SpeechT5: text to passages, to spectrograms, to samples."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
import xxhash
from torch import Tensor

from ttsdata.audio.decode import Samples
from ttsdata.audio.griffin_lim import GriffinLim
from ttsdata.errors import PathError, TextError, UsageError, warn
from ttsdata.frontend import TextFrontend
from ttsdata.models.load import device_named
from ttsdata.segment.script import Token, by_sentence, split_words
from ttsdata.training.names import GRIFFIN_LIM, HIFIGAN
from ttsdata.training.speecht5 import load_pretrained, read_speakers

_MOST_FRAMES_A_TOKEN = 20
_PAUSE_SECONDS = 0.25
_FASTEST_LETTERS_A_SECOND = 60  # four times as fast as people read
# About 15 seconds. Few models have been trained on longer clips, and they lose their place.
_MOST_CHARACTERS = 240


class Speech(NamedTuple):
    """`stopped` is False if the model never predicted its end, and was cut off."""

    samples: Samples
    stopped: bool


@dataclass(eq=False, repr=False)
class Synthesizer:
    """A SpeechT5 in memory, with all else that it needs to speak. A Voice loads one."""

    model: Any
    frontend: TextFrontend
    speakers: dict[str | None, Tensor]
    vocoder: Any
    sample_rate: ClassVar[int] = 16_000

    def speak(
        self, text: str, *, speaker: str | None = None, language: str | None = None
    ) -> Samples:
        """Float32 samples [N], made a sentence at a time.

        `speaker=None` is the one with the most speech, and "" the clips that name nobody.
        Each call is another take, which `torch.manual_seed` fixes.
        """
        speech = self.speech(text, speaker=speaker, language=language)
        if not speech.stopped:
            warn(
                "The model did not stop by itself at the end of a sentence, and was cut off. "
                "That usually means that it needs more training."
            )
        seconds = len(speech.samples) / self.sample_rate
        if seconds < sum(map(str.isalpha, text)) / _FASTEST_LETTERS_A_SECOND:
            warn(
                f"The model stopped after {seconds:.2f} seconds, too soon to have said the text. "
                "That usually means that it needs more training."
            )
        return speech.samples

    def speech(
        self, text: str, *, speaker: str | None = None, language: str | None = None
    ) -> Speech:
        """As `speak`, but gives `samples` and `stopped`: whether every sentence ended by itself."""
        vector = self.speaker_vector(speaker)
        # All of the text is read first, so a fault near its end costs no waiting.
        encoded = list(self._encoded(text, language))
        parts = [
            synthesise(self.model, self.vocoder, ids, vector, max_frames=frames)
            for ids, frames in encoded
        ]
        pause = np.zeros(round(_PAUSE_SECONDS * self.sample_rate), np.float32)
        pieces = [piece for part in parts for piece in (pause, part.samples)]
        samples = np.concatenate(pieces[1:])
        return Speech(samples, stopped=all(part.stopped for part in parts))

    def speaker_vector(self, speaker: str | None = None) -> Tensor:
        """The vector [D] that the model gets for a speaker. None is the one with most speech."""
        if speaker is None:
            return next(iter(self.speakers.values()))
        by_name = {name or "": vector for name, vector in self.speakers.items()}
        if speaker not in by_name:
            names = ", ".join(map(repr, list(by_name)[:30]))
            raise UsageError(f"There is no speaker {speaker!r}. The model has: {names}.")
        return by_name[speaker]

    def _encoded(self, text: str, language: str | None) -> Iterator[tuple[Tensor, int]]:
        """Each passage's ids, and the most frames that it may take."""
        if not text.strip():
            raise TextError("The text is empty.")
        most: int = self.model.config.max_text_positions

        def fits(passage: str) -> bool:
            return len(self.frontend.encode(passage, language)) <= most

        for passage in passages(text, fits):
            ids = self.frontend.encode(passage, language)
            # By characters too, since a subword is many frames long.
            length = max(len(ids), len(self.frontend.spoken(passage, language)))
            yield ids, _MOST_FRAMES_A_TOKEN * length


@torch.no_grad()
def synthesise(model: Any, vocoder: Any, ids: Tensor, vector: Tensor, *, max_frames: int) -> Speech:
    """Say ids [L] with a speaker vector [D]. A model that never stops is cut off."""
    config = model.config
    ids = ids[None].to(model.device)
    steps = min(max_frames // config.reduction_factor, config.max_speech_positions)
    spectrogram = model.generate_speech(
        ids,
        vector[None].to(model.device, model.dtype),
        attention_mask=torch.ones_like(ids),  # or the pad id is masked, which may be a real token
        maxlenratio=(steps + 0.5) * config.reduction_factor / ids.shape[1],  # it rounds down
    )
    samples = vocoder.to(model.device)(spectrogram.float()).float().cpu().numpy()
    return Speech(samples, stopped=len(spectrogram) < steps * config.reduction_factor)


class Voice(Synthesizer):
    """The folder that `ttsdata fit` wrote, ready to speak. It reads text as training did.

    Args:
        folder: the trained model.
        vocoder: the hub id or folder of a `SpeechT5HifiGan`. "griffin-lim" needs no download.
        device: None is the GPU if there is one.
        normalizer: the function that the model was trained with, if it had one of your own.

    Attributes:
        sample_rate: of the speech, which is 16,000.
        speakers: each speaker's vector, by name. The first is the default.
        frontend: the TextFrontend that reads the text.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        vocoder: str | os.PathLike[str] = HIFIGAN,
        device: str | torch.device | None = None,
        normalizer: Callable[[str], str] | None = None,
    ) -> None:
        path = Path(folder).expanduser()
        if not path.is_dir():
            raise PathError(f"There is no model at {folder}. `ttsdata fit` says where it put one.")
        device = device_named(device or None)
        super().__init__(
            speakers=read_speakers(path),
            frontend=TextFrontend.load(path, normalizer=normalizer or "auto"),
            model=load_pretrained("SpeechT5ForTextToSpeech", str(path)).to(device),
            vocoder=vocoder_named(vocoder),
        )


def vocoder_named(name: str | os.PathLike[str]) -> Any:
    """A module from SpeechT5's spectrogram to samples: Griffin-Lim, or a `SpeechT5HifiGan`."""
    if name == GRIFFIN_LIM:
        return GriffinLim()
    source = os.fspath(name)
    try:
        vocoder, loaded = load_pretrained("SpeechT5HifiGan", source, output_loading_info=True)
        if loaded["missing_keys"]:
            raise UsageError(f"{source} is no SpeechT5HifiGan, such as {HIFIGAN}.")
    except UsageError as error:
        raise type(error)(
            f"{error}\nThe vocoder {GRIFFIN_LIM} needs no download. Give that name as the vocoder, "
            f"as in `ttsdata speak --vocoder {GRIFFIN_LIM}` or `ttsdata fit --model.vocoder "
            f"{GRIFFIN_LIM}`."
        ) from error
    return vocoder


def passages(text: str, fits: Callable[[str], bool]) -> Iterator[str]:
    """Cut a text into sentences, and further where one is long or `fits` refuses it."""
    for sentence in by_sentence(split_words(text)):
        yield from _parts(sentence, fits)


def _parts(words: list[Token], fits: Callable[[str], bool]) -> Iterator[str]:
    text = "".join(word.text for word in words).strip()
    count = len(words)
    if (len(text) <= _MOST_CHARACTERS or count == 1) and fits(text):
        yield text
    elif count == 1:
        raise TextError(
            f"{text[:40]!r}... has more tokens than the model takes. Text is spoken a sentence at "
            f"a time, or in parts of one, so put punctuation or spaces into it."
        )
    else:
        # After the strongest break that is not close to an end, and of those the most central.
        places = range(max(count // 8, 1), count - count // 8)
        cut = max(places, key=lambda n: (words[n - 1].after, -abs(n - count / 2)))
        yield from _parts(words[:cut], fits)
        yield from _parts(words[cut:], fits)


@contextmanager
def seeded(name: str, device: torch.device) -> Iterator[None]:
    """Seed the CPU and one device from a name, and restore both afterwards.

    SpeechT5's prenet drops out even in evaluation. `torch.manual_seed` would reach every GPU.
    """
    seed = xxhash.xxh32_intdigest(name.encode())
    with torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        elif device.type != "cpu":
            torch.get_device_module(device).manual_seed(seed)
        yield
