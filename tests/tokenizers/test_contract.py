"""What holds for every tokenizer."""

import pickle
import shutil
import string
import subprocess
import sys
from functools import partial

import jsonargparse
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import DataLoader

import ttsdata
from tests.tokenizers.kinds import KINDS, SENTENCES, build, for_tokenizer, unpadded
from ttsdata.errors import TextError

words = st.lists(st.text(string.ascii_lowercase, min_size=1, max_size=9), max_size=6).map(" ".join)


@pytest.fixture(scope="module")
def each_kind(tmp_path_factory):
    """Their vocabulary files are gone before any test starts."""
    folders = {kind: tmp_path_factory.mktemp(kind) for kind in KINDS}
    built = {kind: build(kind, folder) for kind, folder in folders.items()}
    for folder in folders.values():
        shutil.rmtree(folder)
    return built


@pytest.fixture(scope="module", params=KINDS)
def tokenizer(request, each_kind):
    return each_kind[request.param]


@pytest.fixture
def texts(tokenizer):
    return [for_tokenizer(tokenizer, text) for text in ["a", *SENTENCES]]


@given(text=words)
def test_decoding_gives_the_text_back(tokenizer, text):
    text = for_tokenizer(tokenizer, text)
    ids = tokenizer.encode(text)
    assert (ids.dtype, ids.ndim) == (torch.int64, 1)
    assert tokenizer.decode(ids, skip_special_tokens=True) == text
    assert tokenizer.decode(ids.tolist(), skip_special_tokens=True) == text
    assert len(tokenizer.pieces(ids)) == len(ids)


@given(texts=st.lists(st.text(st.characters(max_codepoint=199), max_size=12), max_size=5))
def test_a_batch_is_its_rows_padded_on_the_right(tokenizer, texts):
    texts = [for_tokenizer(tokenizer, text) for text in texts]
    ids, mask = tokenizer.batch_encode(iter(texts))
    rows = [tokenizer.encode(text).tolist() for text in texts]
    spare = [ids.shape[1] - len(row) for row in rows]
    assert (ids.dtype, mask.dtype) == (torch.int64, torch.bool)
    pad = [tokenizer.pad_token_id]
    assert ids.tolist() == [row + pad * n for row, n in zip(rows, spare, strict=True)]
    assert mask.tolist() == [[1] * len(row) + [0] * n for row, n in zip(rows, spare, strict=True)]
    assert all(0 <= index < len(tokenizer) for index in pad + ids.flatten().tolist())


def test_a_padded_row_decodes_to_its_text(tokenizer, texts):
    ids, _ = tokenizer.batch_encode(texts)
    assert [tokenizer.decode(row, skip_special_tokens=True) for row in ids] == texts


@pytest.mark.parametrize("width", [1, 4, 100])
def test_max_length_is_the_exact_width_and_keeps_an_end_token(tokenizer, texts, width):
    batch = tokenizer.batch_encode(texts, max_length=width)
    assert batch[0].shape == batch[1].shape == (len(texts), width)
    ending = ttsdata.SpeechT5Tokenizer | ttsdata.SPieceTokenizer | ttsdata.PhonemeTokenizer
    has_end = isinstance(tokenizer, ending)
    rows = [tokenizer.encode(text).tolist() for text in texts]
    assert unpadded(batch) == [r[:-1][: width - 1] + r[-1:] if has_end else r[:width] for r in rows]


def test_no_texts_give_no_rows(tokenizer):
    assert [part.shape[0] for part in tokenizer.batch_encode([])] == [0, 0]
    assert tokenizer.batch_encode([], max_length=3)[0].shape == (0, 3)


def test_bad_input_gets_an_error_that_names_the_cause(tokenizer, texts):
    for call, kind, cause in [
        (partial(tokenizer.batch_encode, texts, max_length=0), ValueError, "max_length"),
        (partial(tokenizer.batch_encode, texts, max_length=-1), ValueError, "max_length"),
        (partial(tokenizer.batch_encode, texts[0]), TypeError, "list of texts"),
        (partial(tokenizer.batch_encode, [texts[0], None]), TypeError, "Text 1 .* None"),
        (partial(tokenizer.batch_encode, ["\ud800"]), TextError, r"surrogate, U\+D800"),
        (partial(tokenizer.encode, None), TypeError, "None"),
        (partial(tokenizer.encode, "1\udc80"), TextError, r"surrogate, U\+DC80"),
        (partial(tokenizer.decode, [len(tokenizer)]), ValueError, "outside the vocabulary"),
        (partial(tokenizer.decode, [-100]), ValueError, "-100"),
        (partial(tokenizer.decode, torch.zeros(2, 2).long()), TypeError, "one row"),
    ]:
        with pytest.raises(kind, match=cause):
            call()


def test_a_pickle_carries_the_vocabulary(tokenizer, texts):
    copy = pickle.loads(pickle.dumps(tokenizer))
    assert unpadded(copy.batch_encode(texts)) == unpadded(tokenizer.batch_encode(texts))
    assert (len(copy), copy.pad_token_id) == (len(tokenizer), tokenizer.pad_token_id)


def test_batch_encode_is_a_collate_function(tokenizer, texts):
    batches = DataLoader(texts, batch_size=2, collate_fn=tokenizer.batch_encode)
    rows = [row for batch in batches for row in unpadded(batch)]
    assert rows == [tokenizer.encode(text).tolist() for text in texts]


@pytest.mark.slow
def test_a_new_process_gets_the_same_ids_and_fingerprint_with_no_framework(each_kind):
    program = """
import pickle, sys, ttsdata
for tokenizer, text in pickle.load(sys.stdin.buffer):
    print(tokenizer.encode(text).tolist(), ttsdata.TextFrontend(tokenizer).fingerprint)
print([name for name in ("lightning", "transformers") if name in sys.modules])
"""
    ours = [tokenizer for kind, tokenizer in each_kind.items() if kind != "pretrained"]
    work = [(tokenizer, for_tokenizer(tokenizer, SENTENCES[0])) for tokenizer in ours]
    run = subprocess.run(
        [sys.executable, "-c", program], input=pickle.dumps(work), capture_output=True, check=True
    )
    here = [f"{t.encode(text).tolist()} {ttsdata.TextFrontend(t).fingerprint}" for t, text in work]
    assert run.stdout.decode().splitlines() == [*here, "[]"]


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        ("speecht5", "{vocab_file: FOLDER/spm_char.model}"),
        ("byte", "{bos_token: 256}"),
        ("pretrained", "{tokenizer: FOLDER}"),
        ("spiece", "{tokenizer_path: FOLDER/small.model, special_tokens: {<laugh>: 50}}"),
        ("phoneme", "{interleave: false}"),
        ("null", "{vocab_size: 200}"),
        ("wordpiece", "{vocab: FOLDER/vocab.txt}"),
    ],
)
def test_yaml_builds_it_inside_a_frontend(kind, arguments, tmp_path):
    expected = build(kind, tmp_path)
    parser = jsonargparse.ArgumentParser(exit_on_error=False)
    parser.add_argument("--frontend", type=ttsdata.TextFrontend)
    config = f"""
frontend:
  class_path: ttsdata.TextFrontend
  init_args:
    normalizer: {{class_path: ttsdata.TextNormalizer, init_args: {{language: de}}}}
    tokenizer:
      class_path: ttsdata.{type(expected).__name__}
      init_args: {arguments.replace("FOLDER", str(tmp_path))}
"""
    parsed = parser.parse_string(parser.dump(parser.parse_string(config)))
    frontend = parser.instantiate(parsed).frontend
    text = for_tokenizer(expected, "the <laugh> fox")
    assert frontend.tokenizer.encode(text).tolist() == expected.encode(text).tolist()
    assert frontend.normalizer == ttsdata.TextNormalizer("de")


def test_a_subclass_needs_only_encode_and_decode():
    class Letters(ttsdata.Tokenizer):
        pad_token_id, vocab_size = 0, 128

        def encode(self, text):
            return torch.tensor(list(map(ord, text)))

        def decode(self, ids, skip_special_tokens=False):
            return "".join(map(chr, ids))

    assert Letters().batch_encode(["ab", "c"])[0].tolist() == [[97, 98], [99, 0]]
    assert ttsdata.TextFrontend(Letters()).encode("a1").tolist() == [97, 49]
