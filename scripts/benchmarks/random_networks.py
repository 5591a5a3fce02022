"""Save networks with random weights, which work as hard as the released ones."""

import json
import string
from pathlib import Path

import torch
import transformers
from transformers.models.whisper.tokenization_whisper import LANGUAGES

WHISPER_WORDS = 50_257
WHISPER_TASKS = ("translate", "transcribe", "startoflm", "startofprev", "nospeech", "notimestamps")
WHISPER_PROMPT = 4  # tokens: the start, the language, the task, and no timestamps


def save_mimi(folder: Path, *, is_tiny: bool) -> None:
    """Save kyutai/mimi's shape, which is MimiConfig's default."""
    tiny = {"num_filters": 2, "num_hidden_layers": 1, "num_quantizers": 8, "codebook_size": 16}
    config = transformers.MimiConfig(**tiny if is_tiny else {})
    transformers.MimiModel(config).save_pretrained(folder)
    transformers.EncodecFeatureExtractor().save_pretrained(folder)


def save_wav2vec2(folder: Path, *, is_tiny: bool) -> None:
    """Save facebook/wav2vec2-base-960h's shape, which is Wav2Vec2Config's default."""
    labels = ["<pad>", "<s>", "</s>", "<unk>", "|", "'", *string.ascii_uppercase]
    (folder / "vocab.json").write_text(json.dumps({label: n for n, label in enumerate(labels)}))
    transformers.Wav2Vec2CTCTokenizer(folder / "vocab.json").save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    tiny = {"hidden_size": 48, "num_hidden_layers": 1, "intermediate_size": 16, "conv_dim": [8] * 7}
    config = transformers.Wav2Vec2Config(**tiny if is_tiny else {})
    transformers.Wav2Vec2ForCTC(config).save_pretrained(folder)


def save_whisper(folder: Path, *, is_tiny: bool, tokens: int) -> None:
    """Save openai/whisper-base's shape, made to write so many tokens for any clip.

    Left to chance it would never end a text, and take several times as long as the real one.
    """
    languages = [f"<|{code}|>" for code in list(LANGUAGES)[:99]]
    tasks = [f"<|{task}|>" for task in WHISPER_TASKS]
    special = ["<|endoftext|>", "<|startoftranscript|>", *languages, *tasks]
    words = [f"Ġw{number}" for number in range(WHISPER_WORDS)]
    times = [f"<|{step * 0.02:.2f}|>" for step in range(1501)]
    ids = {token: id for id, token in enumerate(words + special + times)}
    transformers.WhisperTokenizer(
        vocab=ids, merges=[], extra_special_tokens=special[1:], pad_token=special[0]
    ).save_pretrained(folder)
    transformers.WhisperFeatureExtractor().save_pretrained(folder)

    end = ids["<|endoftext|>"]
    marks = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), end)
    marks["decoder_start_token_id"] = ids["<|startoftranscript|>"]
    width, layers, heads = (32, 1, 1) if is_tiny else (512, 6, 8)
    stack = {"layers": layers, "attention_heads": heads, "ffn_dim": 4 * width}
    sizes = {f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in stack.items()}
    config = transformers.WhisperConfig(vocab_size=len(ids), d_model=width, **sizes, **marks)
    model = transformers.WhisperForConditionalGeneration(config)
    model.generation_config = transformers.GenerationConfig(
        is_multilingual=True,
        lang_to_id={language: ids[language] for language in languages},
        task_to_id={task: ids[f"<|{task}|>"] for task in WHISPER_TASKS[:2]},
        no_timestamps_token_id=ids["<|notimestamps|>"],
        suppress_tokens=[],
        begin_suppress_tokens=[end],
        max_length=config.max_target_positions,
        **marks,
    )
    # The output layer shares the tokens' embeddings. So a position whose own embedding is a
    # token's, and drowns everything else, predicts that token.
    decoder = model.get_decoder()
    written = torch.arange(config.max_target_positions)
    written[WHISPER_PROMPT - 1 + tokens :] = end
    with torch.no_grad():
        embeddings = decoder.embed_tokens.weight
        embeddings.copy_(torch.nn.functional.normalize(torch.randn_like(embeddings)))
        decoder.embed_positions.weight.copy_(100 * embeddings[written])
    model.save_pretrained(folder)
