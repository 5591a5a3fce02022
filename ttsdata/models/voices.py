"""Tell voices apart: vectors of whole clips, and of short windows that slide along them."""

import copy
import functools
import itertools
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ttsdata.audio.decode import Samples
from ttsdata.audio.mel import LogMel
from ttsdata.errors import UsageTypeError
from ttsdata.models.load import device_named, packaged_file
from ttsdata.models.speaker_encoders import SpeakerEncoder, XVectorEncoder

Vectors = NDArray[np.float32]

SAMPLE_RATE = 16_000
_FRAME = 160
_FRAMES_A_SECOND = SAMPLE_RATE // _FRAME
# A pause lies this far below the loud frames, and this many frames from any sound.
_PAUSE_DB = 25.0
_PAUSE_MARGIN = 5
# Resemblyzer reads powers and not their logarithms, so it hears the level too.
_LEVEL_DBFS = -28.0
# A window has so much sound, and the next one starts about so much later.
_WINDOW_FRAMES = 120
_STEP_FRAMES = 30
_WINDOWS_IN_BATCH = 16


class Windows(NamedTuple):
    """Unit vectors [W, D], and the seconds [W] at which their windows start and end."""

    vectors: Vectors
    starts: NDArray[np.float64]
    ends: NDArray[np.float64]


class VoiceEncoder:
    """Unit vectors of 16 kHz speech, whose dot product is the higher the more alike two voices are.

    Args:
        model: None is Resemblyzer's network, whose weights come with the extra `segment`. Or a
            SpeechBrain model's hub id or folder, a SpeakerEncoder, or a function from [N] to [D].

    Attributes:
        key: changes when the vectors would.
        device: the GPU if there is one.
    """

    def __init__(self, model: Any = None) -> None:
        self.device = device_named(None)
        self._other: SpeakerEncoder | None = None
        if model is None:
            self._weights, self.key = packaged_file("resemblyzer", "pretrained.pt", extra="segment")
            return
        if isinstance(model, str | os.PathLike):
            model = XVectorEncoder(os.fspath(model), device=self.device)
        if not callable(model):
            raise UsageTypeError(
                f"speaker_encoder is a hub id, a folder or a function, not {model!r:.60}."
            )
        self._other = model if isinstance(model, SpeakerEncoder) else SpeakerEncoder(model)
        with self._other.in_use() as key:
            self.key = key

    @property
    def is_own(self) -> bool:
        """Whether it is the default network, which threads and GPUs can share out."""
        return self._other is None

    def on(self, device: str) -> "VoiceEncoder":
        """Return a copy whose default network runs on this device."""
        moved = copy.copy(self)
        moved.device = device
        return moved

    def windows(self, waveforms: Sequence[Samples]) -> list[Windows]:
        """Encode each waveform in windows, from its first sound to its last. There is at least one.

        Pauses are left out, so a window may span more time than it has sound.
        """
        framed = [np.pad(one, (0, _FRAME - len(one) % _FRAME)) for one in waveforms]
        framed = [one.astype(np.float32).reshape(-1, _FRAME) for one in framed]
        spans = list(map(_spans, framed))
        sounds = (
            frames[np.resize(span, _WINDOW_FRAMES)].ravel()
            for frames, own in zip(framed, spans, strict=True)
            for span in own
        )
        encoded = []
        while some := list(itertools.islice(sounds, _WINDOWS_IN_BATCH)):
            batch = np.stack(some)
            level = np.maximum(batch.std(axis=1, keepdims=True), 1e-7)
            encoded.append(self._encode(batch * (10 ** (_LEVEL_DBFS / 20) / level)))
        vectors = np.split(unit(np.concatenate(encoded)), np.cumsum(list(map(len, spans)))[:-1])
        return [
            Windows(
                vectors=own_vectors,
                starts=own[:, 0] / _FRAMES_A_SECOND,
                ends=np.minimum((own[:, -1] + 1) / _FRAMES_A_SECOND, len(waveform) / SAMPLE_RATE),
            )
            for waveform, own, own_vectors in zip(waveforms, spans, vectors, strict=True)
        ]

    @torch.no_grad()
    def _encode(self, windows: Samples) -> Vectors:
        if self._other is not None:
            vectors = torch.stack([torch.as_tensor(self._other(one)).flatten() for one in windows])
        else:
            mel, network = _resemblyzer(self._weights, self.device)
            _, (hidden, _) = network["lstm"](mel(torch.from_numpy(windows)).to(self.device))
            vectors = network["linear"](hidden[-1]).relu()
        return np.asarray(vectors.float().cpu().numpy())


def unit(vectors: Vectors) -> Vectors:
    """Return the vectors along the last dimension, each scaled to a length of 1."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))


def _spans(frames: Samples) -> NDArray[np.intp]:
    """Return the numbers of each window's frames, [W, _WINDOW_FRAMES]. A short sound has fewer."""
    power = frames.var(axis=1)
    is_loud = power >= np.quantile(power, 0.95) * 10 ** (-_PAUSE_DB / 10)
    nearby = sliding_window_view(np.pad(is_loud, _PAUSE_MARGIN), 2 * _PAUSE_MARGIN + 1)
    sounding = np.flatnonzero(nearby.any(axis=1))
    spare = len(sounding) - _WINDOW_FRAMES
    if spare < 0:
        return sounding[None]
    firsts = np.linspace(0, spare, 1 + round(spare / _STEP_FRAMES)).round().astype(np.intp)
    return np.asarray(sliding_window_view(sounding, _WINDOW_FRAMES)[firsts])


@functools.cache
def _resemblyzer(weights: str, device: str) -> tuple[LogMel, torch.nn.ModuleDict]:
    """Build the network here, since importing its package takes seconds for librosa."""
    mel = LogMel(
        n_fft=400, hop_length=_FRAME, n_mels=40, f_min=0, f_max=8000, power=2, log=None, floor=0
    )
    lstm = torch.nn.LSTM(40, 256, num_layers=3, batch_first=True, device="meta")
    linear = torch.nn.Linear(256, 256, device="meta")
    network = torch.nn.ModuleDict({"lstm": lstm, "linear": linear})
    # The file is older than the format of `weights_only`. It is a part of an installed package.
    state = torch.load(weights, map_location=device, weights_only=False)["model_state"]
    network.load_state_dict({name: state[name] for name in network.state_dict()}, assign=True)
    return mel, network.to(device).eval()
