import pytest
import sentencepiece
import torch

from tests.tokenizers.kinds import SENTENCES, hub_file, trained, unpadded
from ttsdata import SpeechT5Tokenizer, SPieceTokenizer
from ttsdata.errors import TextError


@pytest.mark.parametrize("add_bos", [False, True])
@pytest.mark.parametrize("add_eos", [False, True])
def test_ids_are_sentencepieces(add_bos, add_eos):
    options = {"add_bos": add_bos, "add_eos": add_eos}
    model = sentencepiece.SentencePieceProcessor(model_proto=trained(), **options)
    tokenizer = SPieceTokenizer.from_pretrained(trained(), **options)
    assert tokenizer(SENTENCES[0]) == {"input_ids": model.encode(SENTENCES[0])}
    assert unpadded(tokenizer.batch_encode(["", *SENTENCES])) == model.encode(["", *SENTENCES])
    assert tokenizer.get_vocab() == {model.id_to_piece(i): i for i in range(len(model))}


def test_a_real_model_gives_sentencepieces_ids_and_has_no_bos():
    file = hub_file("google-t5/t5-small", "spiece.model")
    model = sentencepiece.SentencePieceProcessor(model_file=file, add_eos=True)
    assert unpadded(SPieceTokenizer(file).batch_encode(SENTENCES)) == model.encode(SENTENCES)
    assert (SPieceTokenizer(file).pad_token_id, len(SPieceTokenizer(file))) == (0, 32000)
    with pytest.raises(ValueError, match="add_bos=False"):
        SPieceTokenizer(file, add_bos=True)


def test_special_tokens_split_the_text_and_the_longest_wins():
    model = sentencepiece.SentencePieceProcessor(model_proto=trained())
    tokenizer = SPieceTokenizer(trained(), True, True, {"<a>": 100, "<a><b>": 101})
    ids = tokenizer("the<a><b>fox<a>")["input_ids"]
    assert ids == [*model.encode("the"), 101, *model.encode("fox"), 100]
    assert tokenizer.decode(ids) == "the<a><b>fox<a>"
    assert tokenizer.decode(ids, skip_special_tokens=True) == "the fox"
    assert (tokenizer.vocab_size, len(tokenizer)) == (len(model), 102)


def test_the_model_travels_in_a_checkpoint(tmp_path):
    torch.save({"model": SPieceTokenizer(trained()).serialize_model()}, tmp_path / "saved.pt")
    tensor = torch.load(tmp_path / "saved.pt", weights_only=True)["model"]
    assert (tensor.dtype, bytes(tensor.tolist())) == (torch.uint8, trained())
    assert SPieceTokenizer(tensor)("the fox") == SPieceTokenizer(trained())("the fox")
    with pytest.raises(TypeError, match="uint8"):
        SPieceTokenizer(tensor.float())


@pytest.mark.parametrize("kind", [SPieceTokenizer, SpeechT5Tokenizer])
def test_a_missing_damaged_or_foreign_file_is_named(kind, tmp_path):
    file = tmp_path / "bad.model"
    with pytest.raises(ValueError, match=r"invalid tokenizer.*bad\.model"):
        kind(file)
    cuts = [trained()[:size] for size in range(0, 400, 3)]
    for content in (b"[UNK]\nthe\n", b'{"a": 1}', bytes(range(256)), trained()[:-1], *cuts):
        file.write_bytes(content)
        with pytest.raises(TextError, match=r"bad\.model is not a SentencePiece model"):
            kind(file)
