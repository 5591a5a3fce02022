"""Load a recogniser by its hub id or its folder, and run it on many clips."""

import functools
import gc
import os
from collections.abc import Callable, Iterable, Iterator, Sequence

import torch

from ttsdata.audio.decode import Recording
from ttsdata.errors import UsageError
from ttsdata.models.comparison import load_metrics
from ttsdata.models.ctc import CTCRecognizer
from ttsdata.models.load import device_named, load_network, loading, model_named, weights_stat_key
from ttsdata.models.names import DEFAULT_RECOGNIZER
from ttsdata.models.recognizer import Heard, Recognizer
from ttsdata.models.run import Result, Runner
from ttsdata.models.wav2vec2 import arrange_for_cpu
from ttsdata.models.whisper import WhisperRecognizer

_ADVICE = "Give the hub id or the folder of a Whisper model, or of a CTC model such as wav2vec 2.0."


def load_recognizer(
    model: str | os.PathLike[str] | None = None,
    *,
    device: str | torch.device | None = None,
    may_round: bool = False,
) -> Recognizer:
    """Whisper or a CTC model such as wav2vec 2.0, loaded once for each process.

    None is the default English model. It runs on the GPU if there is one, unless `device` is given.
    With `may_round`, a CPU runs the default model in int8, which hears as well. No other model has
    been measured so, and times that are stored must not move.
    """
    name = DEFAULT_RECOGNIZER if model is None else model_named(model)
    device = device_named(device or None)
    if device == "cuda":
        device = f"cuda:{torch.cuda.current_device()}"
    in_int8 = may_round and name == DEFAULT_RECOGNIZER and device == "cpu"
    return _load(name, device, in_int8, weights_stat_key(name))


def load_aligner(
    model: str | os.PathLike[str] | None = None, *, device: str | torch.device | None = None
) -> CTCRecognizer:
    """As `load_recognizer`, and refuses a model that cannot align a given text."""
    recognizer = load_recognizer(model, device=device)
    if not isinstance(recognizer, CTCRecognizer) or not recognizer.alphabet.is_of_letters:
        raise UsageError(
            f"{recognizer.name} cannot align a text. Name a CTC model that writes letter by "
            f"letter, such as {DEFAULT_RECOGNIZER}."
        )
    return recognizer


def unload_recognizers() -> None:
    """Free the memory of the loaded recognisers that nobody holds."""
    _load.cache_clear()
    gc.collect()


def listen_to(
    name: str,
    recordings: Iterable[Recording],
    language: str,
    *,
    device: str | None = None,
    spares_memory: bool = False,
) -> Iterator[Heard]:
    """Yield what a recogniser hears in each window. None for `device` is all GPUs, or all cores.

    With `spares_memory`, it hears one window at a time.
    """
    return _run(
        functools.partial(load_recognizer, name, may_round=True),
        device,
        recordings,
        lambda one, batch: one.listen_batch(batch, language),
        spares_memory=spares_memory,
    )


def transcribe_all(
    name: str, recordings: Iterable[Recording], language: str, *, device: str | None = None
) -> Iterator[str]:
    """As `listen_to`, for the texts alone of clips of any length."""
    load = functools.partial(load_recognizer, name)
    return _run(load, device, recordings, lambda one, batch: one.transcribe_batch(batch, language))


def _run(
    load: Callable[..., Recognizer],
    device: str | None,
    recordings: Iterable[Recording],
    hear: Callable[[Recognizer, list[Recording]], Sequence[Result]],
    *,
    spares_memory: bool = False,
) -> Iterator[Result]:
    runner: Runner[Recording, Result] = Runner(
        lambda own: functools.partial(hear, load(device=own)),
        device=device_named(device),
        batch_size=1 if spares_memory else load(device=device).batch_size,
        is_thread_safe=not spares_memory,
    )
    return runner.map(recordings, lambda recording: len(recording.samples) / recording.rate)


@functools.lru_cache(maxsize=2 * max(torch.cuda.device_count(), 1))
def _load(name: str, device: str, in_int8: bool, stat_key: str) -> Recognizer:
    """Load a recogniser. `stat_key` changes with its files, so that the cache loads it again."""
    load_metrics()
    with loading(name, role="recogniser", advice=_ADVICE) as library:
        is_whisper = library.AutoConfig.from_pretrained(name).model_type == "whisper"
        auto_class = library.AutoModelForSpeechSeq2Seq if is_whisper else library.AutoModelForCTC
        model, lacking = load_network(auto_class, name)
        extractor = library.AutoFeatureExtractor.from_pretrained(name)
        tokenizer = library.AutoTokenizer.from_pretrained(name)
        if any(weight.startswith("lm_head") for weight in lacking):
            raise ValueError("it was not trained to write text")
    if device == "cpu":
        with torch.autocast("cpu", enabled=False):  # a caller's would round the weights for good
            arrange_for_cpu(model, in_int8=in_int8)
    kind = WhisperRecognizer if is_whisper else CTCRecognizer
    return kind(name, model.to(device), extractor, tokenizer)
