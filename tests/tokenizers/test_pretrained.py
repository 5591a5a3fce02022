import json
import pickle
import shutil
import sys

import pytest

from tests.tokenizers.kinds import SENTENCES, fast_tokenizer, hub_file, unpadded
from ttsdata import PretrainedTextTokenizer, SpeechT5Tokenizer
from ttsdata.errors import TextError


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "start", "pad", "size", "loses"),
    [
        ("openai-community/gpt2", [50256], 50256, 50257, False),
        ("FacebookAI/xlm-roberta-base", [0], 1, 250002, True),
        ("google-t5/t5-small", [], 0, 32100, True),
    ],
)
def test_ids_are_the_wrapped_tokenizers_with_only_bos_added(model, start, pad, size, loses):
    hub_file(model, "tokenizer.json")
    tokenizer = PretrainedTextTokenizer.from_pretrained(model, add_bos=bool(start))
    lines = [*SENTENCES, "Zoë paid £5.", ""]
    original = tokenizer.tokenizer.backend_tokenizer
    expected = [original.encode(line, add_special_tokens=False).ids for line in lines]
    assert unpadded(tokenizer.batch_encode(lines)) == [start + row for row in expected]
    assert tokenizer.encode(lines[0], add_bos=False).tolist() == expected[0]
    assert (tokenizer.pad_token_id, tokenizer.vocab_size, len(tokenizer)) == (pad, size, size)
    assert tokenizer.loses("\U00013000") == loses


def test_a_missing_pad_or_bos_token_is_refused():
    with pytest.raises(ValueError, match="no pad token"):
        PretrainedTextTokenizer(fast_tokenizer(), add_bos=False)
    with pytest.raises(ValueError, match="add_bos=False"):
        PretrainedTextTokenizer(fast_tokenizer(eos_token="</s>"))
    with pytest.raises(ValueError, match="no BOS"):
        PretrainedTextTokenizer(fast_tokenizer(eos_token="</s>"), False).encode("a", add_bos=True)


def test_a_batch_is_at_least_one_column_wide_and_never_padded_on_the_left():
    wrapped = fast_tokenizer(eos_token="</s>", padding_side="left")
    tokenizer = PretrainedTextTokenizer(wrapped, add_bos=False)
    assert tokenizer.batch_encode([""])[1].tolist() == [[False]]
    assert tokenizer.batch_encode(["a", "a z"])[1][0].tolist()[:2] == [True, False]


def test_a_pickle_outlives_the_file_of_a_slow_tokenizer(tmp_path):
    SpeechT5Tokenizer().save_pretrained(tmp_path / "saved")
    pickled = pickle.dumps(PretrainedTextTokenizer(tmp_path / "saved"))
    shutil.rmtree(tmp_path / "saved")
    assert pickle.loads(pickle.dumps(pickle.loads(pickled))).encode("a").tolist() == [0, 4, 7]


def test_code_in_a_folder_is_not_run(tmp_path):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"auto_map": {"AutoTokenizer": ["mine.Mine", None]}, "tokenizer_class": "Mine"}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    with pytest.raises(TextError, match="no usable tokenizer"):
        PretrainedTextTokenizer.from_pretrained(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_without_transformers_it_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(RuntimeError, match=r"ttsdata\[train\]"):
        PretrainedTextTokenizer.from_pretrained(tmp_path)
