"""One small tokenizer of each kind, built offline, and the real ones that they stand in for."""

import functools
import io
import string

import pytest
import sentencepiece

import ttsdata

SENTENCES = [
    "the quick brown fox jumps over the lazy dog",
    "a lantern walks over the quiet green river",
    "every morning the stone remembers another morning",
    "nothing interesting was happening in the evening",
]
KINDS = ["speecht5", "byte", "pretrained", "spiece", "null", "wordpiece", "phoneme"]
SAMPLING = {"enable_sampling": True, "nbest_size": -1, "alpha": 0.1}
PIECES = ["[UNK]", "[PAD]", "the", "##ing", *string.ascii_lowercase]
PIECES += [f"##{letter}" for letter in string.ascii_lowercase]


@functools.cache
def trained(kind="unigram", size=45, **options):
    """A SentencePiece model's bytes, straight from its trainer."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(SENTENCES),
        model_writer=model,
        model_type=kind,
        vocab_size=size,
        hard_vocab_limit=False,
        minloglevel=2,
        num_threads=1,
        **{"normalization_rule_name": "identity", "character_coverage": 1.0} | options,
    )
    return model.getvalue()


def fast_tokenizer(**special):
    import tokenizers
    import transformers

    backend = tokenizers.ByteLevelBPETokenizer()
    backend.train_from_iterator(SENTENCES, vocab_size=280, show_progress=False)
    inner = tokenizers.Tokenizer.from_str(backend.to_str())
    return transformers.PreTrainedTokenizerFast(tokenizer_object=inner, **special)


def build(kind, folder):
    """Those that can read a file do, from `folder`."""
    if kind == "pretrained":
        fast_tokenizer(bos_token="<s>", eos_token="</s>").save_pretrained(folder)
        return ttsdata.PretrainedTextTokenizer.from_pretrained(folder)
    if kind == "spiece":
        (folder / "small.model").write_bytes(trained())
        return ttsdata.SPieceTokenizer(folder / "small.model", special_tokens={"<laugh>": 50})
    if kind == "wordpiece":
        (folder / "vocab.txt").write_text("\n".join(PIECES))
        return ttsdata.WordPieceTokenizer(folder / "vocab.txt")
    if kind == "phoneme":
        return ttsdata.PhonemeTokenizer()
    if kind == "speecht5":
        return ttsdata.SpeechT5Tokenizer(*ttsdata.SpeechT5Tokenizer().save_vocabulary(folder))
    return ttsdata.ByteTokenizer() if kind == "byte" else ttsdata.NullTokenizer(200)


def for_tokenizer(tokenizer, text):
    """NullTokenizer reads numbers, so it gets code points. A phoneme must be in the inventory."""
    if isinstance(tokenizer, ttsdata.PhonemeTokenizer):
        return "".join(filter(tokenizer.knows, text))
    if isinstance(tokenizer, ttsdata.NullTokenizer):
        return " ".join(str(ord(character)) for character in text)
    return text


def hub_file(model, name):
    import huggingface_hub

    for offline in (True, False):
        try:
            return huggingface_hub.hf_hub_download(model, name, local_files_only=offline)
        except Exception as error:
            reason = error
    return pytest.skip(f"{model} cannot be fetched: {reason}")


@functools.cache
def released(reference):
    import transformers

    return transformers.SpeechT5Tokenizer.from_pretrained(reference / "speecht5_tts")


@functools.cache
def transcripts(reference):
    """LJSpeech's ids, raw texts and spelled-out texts."""
    lines = (reference / "ljspeech-text" / "metadata.csv").read_text("utf-8").splitlines()
    return list(map(list, zip(*(line.split("|") for line in lines), strict=True)))


def unpadded(batch):
    ids, mask = batch
    return [row[keep].tolist() for row, keep in zip(ids.numpy(), mask.numpy(), strict=True)]
