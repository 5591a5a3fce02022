"""Load a recogniser by its hub id or its folder."""

import functools
import os

import torch

from ttsdata.errors import UsageError, require
from ttsdata.models.ctc import CTCRecognizer
from ttsdata.models.edits import load_metrics
from ttsdata.models.names import DEFAULT_RECOGNIZER
from ttsdata.models.pretrained import device_named, model_named, quiet_transformers, weights_stamp
from ttsdata.models.recognizer import Recognizer
from ttsdata.models.whisper import WhisperRecognizer


def load_recognizer(
    model: str | os.PathLike[str] | None = None, *, device: str | torch.device | None = None
) -> Recognizer:
    """Whisper or a CTC model such as wav2vec 2.0, loaded once for each process.

    None is the default English model. It runs on the GPU if there is one, unless `device` is given.
    """
    name = DEFAULT_RECOGNIZER if model is None else model_named(model)
    return _load(name, device_named(device or None), weights_stamp(name))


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


@functools.lru_cache(maxsize=2)
def _load(name: str, device: str, stamp: str) -> Recognizer:
    """`stamp` only keeps a model that was trained further from being taken for the old one."""
    library = require("transformers", extra="train", purpose="Recognising speech")
    load_metrics()
    try:
        # Building a model draws random numbers, which must not change a training run.
        with quiet_transformers(), torch.random.fork_rng(devices=[]):
            is_whisper = library.AutoConfig.from_pretrained(name).model_type == "whisper"
            kind = library.AutoModelForSpeechSeq2Seq if is_whisper else library.AutoModelForCTC
            model, loading = kind.from_pretrained(
                name, dtype=torch.float32, output_loading_info=True
            )
            extractor = library.AutoFeatureExtractor.from_pretrained(name)
            tokenizer = library.AutoTokenizer.from_pretrained(name)
        if any(key.startswith("lm_head") for key in loading["missing_keys"]):
            raise ValueError("it was not trained to write text")
    except Exception as error:  # the hub, safetensors and transformers each have their own
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(
            f"Cannot load the recogniser {name!r}: {cause}\nGive the hub id or the "
            "folder of a Whisper model, or of a CTC model such as wav2vec 2.0."
        ) from error
    model = model.to(device).eval()
    return (WhisperRecognizer if is_whisper else CTCRecognizer)(name, model, extractor, tokenizer)
