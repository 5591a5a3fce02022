"""A corpus to a store."""

import functools
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.decode import Samples
from ttsdata.audio.mel import LogMel
from ttsdata.corpus import as_corpus
from ttsdata.errors import PathError, StoreError, UsageError, UsageTypeError
from ttsdata.hashing import digest
from ttsdata.progress import shows_progress
from ttsdata.store.build import build
from ttsdata.store.fill import Effort
from ttsdata.store.folder import ENCODED, read_header
from ttsdata.store.shards import Product
from ttsdata.store.skipped import report
from ttsdata.store.speakers import speaker_vectors
from ttsdata.store.store import Store, is_stored
from ttsdata.store.tasks import Job
from ttsdata.store.vectors import SpeakerVectors


def prepare(
    source: Any,
    output: str | os.PathLike[str],
    *,
    mel: LogMel | None = None,
    num_workers: int | None = None,
    dtype: Literal["float32", "float16"] = "float32",
    max_skipped: float = 0.05,
    cleaning: Cleaning | None = None,
    waveforms: bool = False,
    speaker_embeddings: Any = None,
    executor: Literal["local", "ray"] = "local",
    verify: bool = False,
    progress: bool | None = None,
) -> Store:
    """Compute what the store at `output` lacks of `source`, and open it.

    The store then holds exactly this corpus with these settings, and nothing from before.

    Args:
        source: a path, a list of paths, a Corpus or a `datasets.Dataset`.
        output: a new or empty folder, or a store.
        mel: the spectrogram. None is SpeechT5's.
        num_workers: processes. None is one for each core.
        dtype: of the stored features.
        max_skipped: the share of unusable rows above which nothing is committed.
        cleaning: trimming and loudness.
        waveforms: also store the samples, at the spectrogram's rate.
        speaker_embeddings: a vector, a mapping, a folder of .npy files, or an encoder.
        executor: "ray" spreads the work over a Ray cluster that shares `output`.
        verify: check every shard's checksum, and compute again what fails. Options that are left
            out are then the store's own.
        progress: show a bar. None shows one on a terminal.
    """
    folder = Path(output).expanduser().absolute()
    if verify and (made := _header_of(folder)):  # a repair must not turn it into another store
        mel = LogMel(**made["mel"]) if mel is None else mel
        cleaning = cleaning or Cleaning(**made["cleaning"])
        dtype = made["dtype"] if dtype == "float32" else dtype
        waveforms = waveforms or made["waveforms"]
        if made["speaker_vectors"] and speaker_embeddings is None:
            raise UsageError(
                f"The store at {folder} has speaker vectors. To keep them through the repair, give "
                f"speaker_embeddings= (--speaker-embeddings or --xvectors) as when it was made."
            )
    job = feature_job(mel, cleaning, dtype=dtype, waveforms=waveforms)
    if is_stored(source):
        raise UsageError("The source is a store already. Give the corpus that it was made from.")
    corpus = as_corpus(source)
    effort = Effort(num_workers, executor, verify, shows_progress(progress))

    def vectors_for(clips: pa.Table) -> SpeakerVectors:
        return speaker_vectors(speaker_embeddings, clips, lambda _: folder / ENCODED, effort)

    speakers = None if speaker_embeddings is None else vectors_for
    store = build(
        corpus, folder, job, effort, dtype=dtype, max_skipped=max_skipped, speakers=speakers
    )
    report(store.problems, store.notes, kept=len(store))
    return store


def _header_of(folder: Path) -> dict[str, Any] | None:
    with suppress(StoreError, PathError):
        return read_header(folder)
    return None


def feature_job(
    mel: LogMel | None,
    cleaning: Cleaning | None,
    *,
    dtype: str = "float32",
    features: bool = True,
    waveforms: bool = False,
) -> Job:
    """Without `features`, each clip is only measured."""
    mel, cleaning = LogMel() if mel is None else mel, cleaning or Cleaning()
    if not isinstance(mel, LogMel):
        raise UsageTypeError(f"mel must be a LogMel, such as LogMel.hifigan(), not {mel!r}.")
    if not isinstance(cleaning, Cleaning):
        raise UsageTypeError(f"cleaning must be like Cleaning(trim=True), not {cleaning!r}.")
    if dtype not in ("float32", "float16"):
        raise UsageError(f"dtype is 'float32' or 'float16', not {dtype!r}.")
    if features:
        key = digest(mel.settings, cleaning.settings, dtype)
        products = [Product("features", key, functools.partial(_features, mel, dtype))]
    else:
        products = [Product("length", digest(mel.settings, cleaning.settings), _nothing)]
    if waveforms:
        products.append(Product("waveform", digest(mel.sample_rate, cleaning.settings), np.asarray))
    return Job(mel, cleaning, tuple(products))


def _features(mel: LogMel, dtype: str, samples: Samples) -> NDArray[Any]:
    with torch.inference_mode():
        return np.asarray(mel(torch.from_numpy(samples)).numpy(), dtype)


def _nothing(samples: Samples) -> Samples:
    return np.empty(0, np.float32)
