"""Recognisers from the model hub, and the word times of the reference clips."""

import functools
import re

import pytest

WAV2VEC2, WHISPER = "facebook/wav2vec2-base-960h", "openai/whisper-base"


@functools.cache
def downloaded(model):
    """The model's folder. The test skips if the hub cannot be reached."""
    from huggingface_hub import snapshot_download

    try:
        return snapshot_download(model, allow_patterns=["*.json", "*.safetensors", "*.txt"])
    except OSError as error:
        pytest.skip(f"{model} cannot be downloaded: {error}")


def aligned_words(reference, id):
    """(word, start, end) from the Montreal Forced Aligner, or none for a clip that it lacks."""
    path = reference / "alignments" / f"{id}.TextGrid"
    tier = path.read_text().partition('name = "phones"')[0] if path.exists() else ""
    found = re.findall(r'xmin = (\S+)\s+xmax = (\S+)\s+text = "(.+)"', tier)
    return [(word, float(start), float(end)) for start, end, word in found]
