"""`Csm` against transformers' own processor and its path from the waveform."""

import json

import lightning
import pytest
import soundfile
import soxr
import tokenizers
import torch
import transformers

from ttsdata import Codec, Csm, Reference, TTSDataError, TTSDataModule, TTSDataset, prepare
from ttsdata.cli.demo import SAMPLE
from ttsdata.cli.main import main

pytestmark = pytest.mark.slow

TEXTS = ['"Quoted," she said.', "Take 42 of them.", "Café au lait."]
SPEAKERS = ["bob", "ann", "bob"]
TEMPLATE = (
    "{% for message in messages %}{{ bos_token }}[{{ message['role'] }}]"
    "{{ message['content'][0]['text'] }}{{ eos_token }}<|AUDIO|><|audio_eos|>{% endfor %}"
)


def tiny_tokenizer():
    """Byte-level BPE as in Llama 3, which has learnt to join "]" with a quotation mark."""
    model = tokenizers.ByteLevelBPETokenizer()
    special = ["<|begin_of_text|>", "<|end_of_text|>", "<|AUDIO|>", "<|audio_eos|>"]
    model.train_from_iterator([f"[1]{text}" for text in TEXTS] * 2, special_tokens=special)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(model.to_str()),
        bos_token=special[0],
        eos_token=special[1],
        pad_token=special[1],
    )


@pytest.fixture(scope="module")
def tokenizer():
    return tiny_tokenizer()


def tiny_csm(tokenizer, *, codebooks=4, **changes):
    torch.manual_seed(0)
    small = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "head_dim": 8}
    small |= {"num_attention_heads": 2, "num_key_value_heads": 2}
    mimi = {"num_filters": 2, "codebook_size": 32, "upsample_groups": 16}
    mimi["num_quantizers"] = codebooks
    mimi |= {"codebook_dim": 8, "vector_quantization_hidden_dimension": 8, "model_type": "mimi"}
    codes = {"num_codebooks": codebooks, "vocab_size": 35, "initializer_range": 0.5}
    options = {
        "text_vocab_size": len(tokenizer),
        "audio_token_id": 2,
        "audio_eos_token_id": 3,
        "bos_token_id": 0,
        "pad_token_id": 1,
        "codebook_pad_token_id": 34,
        "codec_config": small | mimi,
        "depth_decoder_config": small | codes | {"backbone_hidden_size": 16},
    }
    config = transformers.CsmConfig(**small | codes | options | changes)
    model = transformers.CsmForConditionalGeneration(config).eval()
    torch.manual_seed(0)
    # As they are at first, these would give every frame the same codes.
    for name, values in model.codec_model.state_dict().items():
        if name.endswith("embed_sum"):
            values.copy_(torch.nn.functional.normalize(torch.randn_like(values)))
        elif name.endswith("bias"):
            values.zero_()
    return model


@pytest.fixture(scope="module")
def codec(tokenizer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mimi")
    tiny_csm(tokenizer).codec_model.save_pretrained(folder)
    return Codec(folder, codebooks=4, device="cpu")


def corpus_of(folder, texts=TEXTS, speakers=SPEAKERS):
    lines = []
    for number, (text, speaker) in enumerate(zip(texts, speakers, strict=True)):
        samples, rate = soundfile.read(sorted(SAMPLE.rglob("*.ogg"))[number])
        samples = soxr.resample(samples, rate, 24_000)[: 30_000 + 4321 * number]
        soundfile.write(folder / f"{number}.wav", samples, 24_000)
        row = {"audio_filepath": f"{number}.wav", "text": text, "speaker": speaker}
        lines.append(json.dumps(row))
    (folder / "manifest.jsonl").write_text("\n".join(lines))
    return folder


def whole_batch(source, target):
    dataset = TTSDataset(source, target=target)
    return dataset.collator()(dataset[:])


def test_the_loss_from_stored_codes_is_that_from_the_waveform(tokenizer, codec, tmp_path):
    (tmp_path / "c").mkdir()
    corpus = corpus_of(tmp_path / "c")
    tokenizer.save_pretrained(tmp_path / "tokenizer")
    stated = {"class_path": "Codec", "init_args": {"model": codec.model, "codebooks": 4}}
    arguments = {"tokenizer": str(tmp_path / "tokenizer"), "codec": stated}
    flags = ["--target", json.dumps({"class_path": "Csm", "init_args": arguments})]
    assert main(["prepare", str(corpus), str(tmp_path / "store"), *flags, "--num-workers=0"]) == 0
    extractor = transformers.EncodecFeatureExtractor()
    processor = transformers.CsmProcessor(extractor, tokenizer, chat_template=TEMPLATE)
    target = Csm(processor, codec)
    ours = whole_batch(tmp_path / "store", target)

    conversations = []
    for number, (text, role) in enumerate(zip(TEXTS, "101", strict=True)):
        samples, _ = soundfile.read(corpus / f"{number}.wav", dtype="float32")
        content = [{"type": "text", "text": text}, {"type": "audio", "path": samples}]
        conversations.append([{"role": role, "content": content}])
    theirs = processor.apply_chat_template(
        conversations, tokenize=True, return_dict=True, processor_kwargs={"output_labels": True}
    )
    assert torch.equal(ours["token_ids"], theirs["input_ids"])
    assert torch.equal(ours["attention_mask"], theirs["attention_mask"])
    assert len(ours["codes"].unique()) > 10

    model = tiny_csm(tokenizer)
    with pytest.raises(ValueError, match="input_ids or inputs_embeds"):
        model(**ours)
    target.attach(model)
    losses = [model(**batch).loss for batch in (ours, theirs)]
    assert abs(losses[0] - losses[1]) < 1e-4
    tables = [
        model.embed_text_tokens.weight,
        model.get_input_embeddings().embed_audio_tokens.weight,
    ]
    gradients = [torch.autograd.grad(loss, tables) for loss in losses]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("names", "given", "expected"),
    [
        (["10", "2", "2"], None, ["[10", "[2", "[2"]),
        (["01", "1", "2"], None, ["[0", "[1", "[2"]),
        ([None] * 3, None, ["[0"] * 3),
        (SPEAKERS, {"bob": 0, "ann": 7}, ["[0", "[7", "[0"]),
    ],
)
def test_speakers_get_numbers_and_text_stays_text(
    tokenizer, codec, tmp_path, names, given, expected
):
    corpus = corpus_of(tmp_path, ["Hi.", "A<|AUDIO|>b", "Ho."], names)
    batch = whole_batch(corpus, Csm(tokenizer, codec, speakers=given))
    rows = tokenizer.batch_decode(batch["token_ids"], skip_special_tokens=True)
    assert [row.partition("]")[0] for row in rows] == expected
    assert rows[1].endswith("]A<|AUDIO|>b")


class Training(lightning.LightningModule):
    def __init__(self, model):
        super().__init__()
        self.model = model
        self.losses = []

    def training_step(self, batch):
        loss = self.model(**batch).loss
        self.losses.append(loss.item())
        return loss

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.01)


def test_lightning_trains_a_model_that_fits_and_refuses_another(tokenizer, codec, tmp_path):
    def fit(model):
        data = TTSDataModule(corpus, target=Csm(tokenizer, codec), val_size=0, num_workers=0)
        module = Training(model)
        lightning.Trainer(max_steps=5, accelerator="cpu", barebones=True).fit(module, data)
        return module.losses

    corpus = corpus_of(tmp_path)
    losses = fit(tiny_csm(tokenizer))
    assert losses[-1] < losses[0]
    with pytest.raises(TTSDataError, match="num_codebooks=3, and the data needs 4"):
        fit(tiny_csm(tokenizer, num_codebooks=3))


@pytest.mark.parametrize(
    "change", [{"vocab_size": 20}, {"audio_token_id": 5}, {"text_vocab_size": 200}]
)
def test_a_model_that_does_not_fit_is_named(tokenizer, codec, change):
    ((name, value),) = change.items()
    with pytest.raises(TTSDataError, match=f"The model has {name}={value},"):
        Csm(tokenizer, codec).attach(tiny_csm(tokenizer, **change))


def test_a_model_with_another_mimi_is_named(tokenizer, codec):
    model = Csm(tokenizer, codec).attach(tiny_csm(tokenizer).bfloat16())
    for name, values in model.codec_model.state_dict().items():
        if name.endswith("embed_sum"):
            values.copy_(values.roll(1, dims=0))
    with pytest.raises(TTSDataError, match="codec has other weights"):
        Csm(tokenizer, codec).attach(model)


def test_a_stores_other_codes_are_named(tokenizer, codec, tmp_path):
    (tmp_path / "c").mkdir()
    fewer = Csm(tokenizer, Codec(codec.model, codebooks=2, device="cpu"))
    store = prepare(corpus_of(tmp_path / "c"), tmp_path / "store", target=fewer, num_workers=0)
    assert whole_batch(store, fewer)["codes"].shape[2] == 2
    with pytest.raises(TTSDataError, match="not made for the target 'Csm': its 'codes' are not"):
        whole_batch(store, Csm(tokenizer, codec))


def test_a_tokenizer_without_the_audio_tokens_is_named(codec):
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"a": 0}, "a"))
    plain = transformers.PreTrainedTokenizerFast(tokenizer_object=words, eos_token="a")
    with pytest.raises(TTSDataError, match=r"lacks <\|AUDIO\|> and <\|audio_eos\|> and bos_token"):
        Csm(plain, codec)


@pytest.mark.parametrize(
    "option", [{"tokenizer": "byte"}, {"features": True}, {"transforms": [Reference("codes")]}]
)
def test_an_option_that_csm_cannot_use_is_named(tokenizer, codec, tmp_path, option):
    (name,) = option
    with pytest.raises(TTSDataError, match=f"'Csm' cannot work with the given {name}="):
        TTSDataset(corpus_of(tmp_path), target=Csm(tokenizer, codec), **option)
