"""The text settings of a Piper voice, from its .onnx.json file."""

import unicodedata

from ttsdata.errors import TextError
from ttsdata.tokenizers import PhonemeTokenizer
from ttsdata.tokenizers.files import PathLike, read_json
from ttsdata.tokenizers.phoneme import BOS, EOS, PAD

_SPECIAL = {"_": PAD, "^": BOS, "$": EOS}


def read_piper_config(file: PathLike) -> tuple[PhonemeTokenizer, str]:
    """The voice's tokenizer, and its language."""
    config = read_json(file)
    if (kind := config.get("phoneme_type", "espeak")) != "espeak" or config.get("phoneme_map"):
        uses = "a phoneme_map" if kind == "espeak" else f"the phoneme_type {kind!r}"
        raise TextError(f"{file} has {uses}. Only voices on eSpeak's own phonemes are supported.")
    try:
        voice = config["espeak"]["voice"].lower()
        clusters = {"".join(cluster) for cluster in config.get("vowel_clusters") or ()}
        # Piper decomposes its phonemes, so it never uses an entry such as "ç".
        ids = {
            _SPECIAL.get(symbol, symbol): index
            for symbol, (index,) in config["phoneme_id_map"].items()
            if len(unicodedata.normalize("NFD", symbol)) == 1 or symbol in clusters
        }
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise TextError(
            f"{file} is not the .onnx.json of a Piper voice, with espeak.voice and a "
            f"phoneme_id_map of one id for each symbol ({error!r})."
        ) from None
    # To eSpeak, "en" alone is British.
    return PhonemeTokenizer(ids, interleave=True), "en-gb" if voice == "en" else voice
