import pytest

from tests.tokenizers.kinds import build, fast_tokenizer, hub_file, released
from ttsdata import TextFrontend, load_tokenizer
from ttsdata.errors import PathError, TextError, UsageError


def test_short_names_need_no_file():
    assert [len(load_tokenizer(name)) for name in ("SpeechT5", "byte", "null:9")] == [81, 257, 10]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("speecht5", "spm_char.model"),
        ("spiece", "small.model"),
        ("wordpiece", "vocab.txt"),
        ("pretrained", "tokenizer.json"),
    ],
)
def test_a_file_or_its_folder_opens_as_its_kind(kind, name, tmp_path):
    expected = build(kind, tmp_path)
    for source in (tmp_path / name, str(tmp_path)):
        loaded = load_tokenizer(source)
        assert type(loaded) is type(expected)
        assert loaded.encode("the fox").tolist() == expected.encode("the fox").tolist()


@pytest.mark.slow
def test_a_hub_id_gets_a_bos_only_if_it_has_one():
    hub_file("google-t5/t5-small", "tokenizer.json")
    assert load_tokenizer("google-t5/t5-small").encode("the").tolist() == [8]


def test_transformers_own_speecht5_tokenizer_is_taken_over(reference):
    frontend = TextFrontend(released(reference))
    assert frontend.encode("1 <mask>").tolist() == released(reference).encode("one <mask>")


def test_another_of_transformers_tokenizers_is_told_how_to_be_wrapped():
    with pytest.raises(TypeError, match=r"PretrainedTextTokenizer\(tokenizer\)"):
        TextFrontend(fast_tokenizer())


def test_a_wrong_name_gets_the_choices(tmp_path):
    for name in ("speech5", "", "runs/absent.model", tmp_path / "absent"):
        with pytest.raises(PathError, match="speecht5, byte"):
            load_tokenizer(name)
    with pytest.raises(UsageError, match="null:1024"):
        load_tokenizer("null")
    with pytest.raises(TextError, match="holds no tokenizer"):
        load_tokenizer(tmp_path)
    (tmp_path / "tokenizer.json").write_text("{")
    with pytest.raises(TextError, match="no usable tokenizer"):
        load_tokenizer(tmp_path)
