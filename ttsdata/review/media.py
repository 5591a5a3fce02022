"""A clip's sound and spectrogram, as files for a browser."""

import io
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import soundfile

from ttsdata.audio.decode import Recording, decode
from ttsdata.audio.identity import fingerprint
from ttsdata.audio.source import source_at
from ttsdata.corpus import Corpus
from ttsdata.errors import AudioError, RemoteError

if TYPE_CHECKING:
    from ttsdata.store.store import Store

_RATE = 16_000
_COLUMNS = 1000
_WINDOW = 384
_RANGE_DB = 75.0
# The least level, in dBFS, that is drawn as the brightest: silence stays dark.
_QUIETEST_TOP_DB = -45.0


def recording_of(source: "Corpus | Store", row: int) -> Recording:
    return decode(source[row].audio) if isinstance(source, Corpus) else _stored(source, row)


def _stored(store: "Store", row: int) -> Recording:
    """Return a clip from its file if that is unchanged, or else from what the store holds."""
    import torch

    from ttsdata.audio.griffin_lim import GriffinLim

    source = source_at(store.index["audio"], row)
    with suppress(AudioError, RemoteError):
        present, encoded = fingerprint(source)
        if present == store.index["fingerprint"][row].as_py():
            return decode(source, encoded)
    gone = "Its audio file has moved or changed"
    rate = store.mel.sample_rate
    if store.holds("waveform"):
        return Recording(np.array(store.read("waveform", np.array([row]))[0], np.float32), rate)
    if not store.holds("features"):
        raise AudioError(f"{gone}, and the store holds no sound: {source}")
    features = torch.tensor(store.read("features", np.array([row]))[0], dtype=torch.float32)
    note = f"{gone}. This is made from the stored spectrogram, and so sounds metallic"
    return Recording(GriffinLim(store.mel)(features).numpy(), rate, (note,))


def wav(recording: Recording) -> bytes:
    """Return the whole clip without a lossy codec, which would add faults of its own."""
    file = io.BytesIO()
    soundfile.write(file, recording.samples.clip(-1, 1), recording.rate, "PCM_16", format="WAV")
    return file.getvalue()


def spectrogram(recording: Recording) -> bytes:
    """Return a PNG from 0 to 8 kHz, on a linear scale so that a missing band shows."""
    from matplotlib.image import imsave

    samples = recording.at(_RATE)
    padded = np.pad(samples, _WINDOW // 2)
    starts = np.linspace(0, len(samples), _COLUMNS).astype(np.intp)
    frames = padded[starts[:, None] + np.arange(_WINDOW)] * np.hanning(_WINDOW)
    level = 20 * np.log10(np.abs(np.fft.rfft(frames)) / (_WINDOW / 4) + 1e-10)
    top = max(level.max(), _QUIETEST_TOP_DB)
    file = io.BytesIO()
    bottom = top - _RANGE_DB
    imsave(file, level.T, vmin=bottom, vmax=top, cmap="magma", origin="lower", format="png")
    return file.getvalue()
