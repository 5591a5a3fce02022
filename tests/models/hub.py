"""Recognisers from the model hub, and the word times of the reference clips."""

import functools
import json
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


def save_tiny_recognizer(folder, letter):
    """A wav2vec 2.0 that hears this letter in everything."""
    import torch
    import transformers

    labels = ["<pad>", "<unk>", "<s>", "</s>", "|", "A", "B"]
    folder.mkdir(exist_ok=True)
    (folder / "vocab.json").write_text(json.dumps({text: n for n, text in enumerate(labels)}))
    transformers.Wav2Vec2CTCTokenizer(folder / "vocab.json").save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    small = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.Wav2Vec2Config(
        vocab_size=len(labels), intermediate_size=16, conv_dim=[8] * 7, **small
    )
    model = transformers.Wav2Vec2ForCTC(config)
    with torch.no_grad():
        model.lm_head.bias[labels.index(letter)] = 50
    model.save_pretrained(folder)
    return folder


def save_tiny_whisper(folder):
    """A Whisper with random weights and a few letters, whose text varies with what it hears."""
    import torch
    import transformers

    names = ["endoftext", "startoftranscript", "en", "de", "transcribe", "notimestamps"]
    special = [f"<|{name}|>" for name in names]
    ids = {token: n for n, token in enumerate([*"abcdefghijklĠ", *special])}
    end, start, english, german, transcribe, untimed = (ids[token] for token in special)
    tokenizer = transformers.WhisperTokenizer(vocab=ids, merges=[])
    tokenizer.add_tokens(special, special_tokens=True)
    tokenizer.save_pretrained(folder)
    transformers.WhisperFeatureExtractor().save_pretrained(folder)
    marks = {"decoder_start_token_id": start, "eos_token_id": end, "pad_token_id": end}
    sizes = {"layers": 1, "attention_heads": 1, "ffn_dim": 16}
    config = transformers.WhisperConfig(
        vocab_size=len(ids),
        d_model=16,
        init_std=0.5,
        bos_token_id=end,
        **marks,
        **{f"{part}_{name}": n for part in ("encoder", "decoder") for name, n in sizes.items()},
    )
    torch.manual_seed(0)
    model = transformers.WhisperForConditionalGeneration(config)
    model.generation_config = transformers.GenerationConfig(
        **marks,
        is_multilingual=True,
        lang_to_id={"<|en|>": english, "<|de|>": german},
        task_to_id={"transcribe": transcribe},
        no_timestamps_token_id=untimed,
        suppress_tokens=list(range(start, len(ids))),
    )
    model.save_pretrained(folder)
    return folder
