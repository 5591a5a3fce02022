"""F5's text and refusals. tests/trainers compares with F5 itself."""

import json
import string

import numpy as np
import pytest
import soundfile
import torch

from ttsdata import F5, BatchSpec, Crop, TTSDataError, TTSDataModule, TTSDataset
from ttsdata.cli.main import main


def corpus_of(folder, texts, **columns):
    folder.mkdir()
    lines = []
    for number, text in enumerate(texts):
        noise = np.random.default_rng(number).normal(0, 0.1, 48_000 + 999 * number)
        soundfile.write(folder / f"{number}.wav", noise, 24_000)
        lines.append(json.dumps({"audio_filepath": f"{number}.wav", "text": text, **columns}))
    (folder / "manifest.jsonl").write_text("\n".join(lines))
    return folder


def whole_batch(dataset):
    return dataset.collator()(dataset[:])


@pytest.fixture
def vocabulary(tmp_path):
    symbols = " ,.-" + string.ascii_letters + string.digits
    (tmp_path / "vocab.txt").write_text("".join(f"{symbol}\n" for symbol in symbols))
    return tmp_path / "vocab.txt"


def test_numbers_are_spelled_out_though_the_vocabulary_has_digits(tmp_path, vocabulary):
    corpus = corpus_of(tmp_path / "c", ["Take 42; go.", "Mr. Line\nbreak."])
    for target in ("f5", F5(vocabulary)):
        texts = whole_batch(TTSDataset(corpus, target=target))["text"]
        assert list(map("".join, texts)) == ["Take forty-two, go.", "Mr. Line break."]
    plain = corpus_of(tmp_path / "plain", ["Take 42; go."])
    data = TTSDataModule(plain, target="f5", normalizer=None, val_size=0, num_workers=0)
    assert next(iter(data.train_dataloader()))["text"] == [list("Take 42, go.")]


@pytest.mark.parametrize(
    ("pinyin", "expected"), [(True, [" ", "yin2", " ", "hang2", "。"]), (False, list("银行。"))]
)
def test_chinese_becomes_pinyin(tmp_path, pinyin, expected):
    corpus = corpus_of(tmp_path / "c", ["银行。"], language="zh")
    batch = whole_batch(TTSDataset(corpus, target=F5(pinyin=pinyin)))
    assert batch["text"] == [expected]
    assert batch["text_lengths"].tolist() == [len(expected)]


def test_a_new_vocabulary_has_the_symbols_of_every_split(tmp_path):
    data = TTSDataModule(corpus_of(tmp_path / "c", ["ba", "dç"]), target="f5", val_size=1)
    assert F5.vocabulary_of(data, tmp_path / "v.txt") == {" ": 0, "a": 1, "b": 2, "d": 3, "ç": 4}
    assert (tmp_path / "v.txt").read_bytes() == " \na\nb\nd\nç\n".encode()


@pytest.mark.parametrize(("text", "language"), [("Grüße", "de"), ("银行", "zh")])
def test_letters_that_the_vocabulary_lacks_are_named(tmp_path, vocabulary, text, language):
    corpus = corpus_of(tmp_path / "c", [text], language=language)
    with pytest.raises(TTSDataError, match=f"lacks letters.*{text[-2]}.*to vocab.txt"):
        TTSDataset(corpus, target="f5", tokenizer=vocabulary)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "first line is one space"),
        ("[PAD]\n[UNK]\n", "first line is one space"),
        ("\ufeff \na\n", "first line is one space"),
        (" \na\nb", "without a line break"),
        (" \na\nb\na\n", "line 4: 'a' is on line 2"),
    ],
)
def test_a_vocabulary_that_f5_would_misread_is_refused(tmp_path, content, message):
    (tmp_path / "vocab.txt").write_bytes(content.encode())
    with pytest.raises(TTSDataError, match=message):
        F5(tmp_path / "vocab.txt")


def test_a_vocabulary_saved_on_windows_with_blank_lines_keeps_its_ids(tmp_path):
    (tmp_path / "vocab.txt").write_bytes(b" \r\na\r\nb\r\n\r\n\r\n")
    assert F5(tmp_path / "vocab.txt").frontend.encode("b a").tolist() == [2, 0, 1]


@pytest.mark.parametrize(
    "option",
    [
        {"tokenizer": "byte"},
        {"features": False},
        {"spec": BatchSpec(frame_multiple=8)},
        {"spec": BatchSpec(pad_value=-11.5)},
        {"transforms": [Crop(1)]},
    ],
)
def test_an_option_that_f5_cannot_use_is_named(tmp_path, option):
    (name,) = option
    with pytest.raises(TTSDataError, match=f"'f5' cannot work with the given {name}="):
        TTSDataModule(corpus_of(tmp_path / "c", ["Hello."]), target="f5", **option).setup("fit")


def test_a_prepared_store_gives_the_batches_of_its_corpus(tmp_path, vocabulary):
    corpus = corpus_of(tmp_path / "c", ["One.", "And two."])
    target = json.dumps({"class_path": "F5", "init_args": {"vocabulary": str(vocabulary)}})
    store = tmp_path / "store"
    assert main(["prepare", str(corpus), str(store), "--target", target, "--num-workers", "0"]) == 0
    stored = whole_batch(TTSDataset(store, target="f5"))
    fresh = whole_batch(TTSDataset(corpus, target="f5"))
    assert stored["text"] == fresh["text"]
    assert stored["mel"].shape == (2, 100, 1 + 48_999 // 256)
    assert torch.allclose(stored["mel"], fresh["mel"], atol=1e-3)
    with pytest.raises(TTSDataError, match="speecht5"):
        TTSDataset(store, target="speecht5")
