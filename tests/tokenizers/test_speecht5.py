import json
import pickle
import shutil

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tokenizers.kinds import (
    SAMPLING,
    SENTENCES,
    hub_file,
    released,
    trained,
    transcripts,
    unpadded,
)
from ttsdata import SpeechT5Tokenizer, TTSDataWarning
from ttsdata.errors import PathError, TextError, UsageError

OURS = SpeechT5Tokenizer()
TURKISH = "açık göz öldü"
AWKWARD = [
    *"ae AZ.9£é▁\t\n\0\x85\xa0\u0301\u0304\u200d\u061c\ufeff\ufffdﬁ½…ｶﾞ가\u1100\u1161\u11a8<😀"
]
AWKWARD += ["  ", "<s>", "</s>", "<unk>", "<pad>", "<mask>", "<ctc_blank>"]
texts = st.lists(st.sampled_from(AWKWARD) | st.characters(codec="utf-8"), max_size=14).map("".join)


def theirs(*arguments, folder=None):
    import transformers

    kind = transformers.SpeechT5Tokenizer
    return kind.from_pretrained(folder) if folder else kind(*arguments)


def test_the_published_ids_hold_with_no_file():
    assert (OURS.vocab_size, len(OURS), OURS.pad_token_id, OURS.mask_token_id) == (79, 81, 1, 79)
    expected = [[2], [4, 3, 2], [4, 7, 2, 4, 25, 2], [79, 80, 2]]
    assert unpadded(OURS.batch_encode(["", "92000", "a</s>b", "<mask><ctc_blank>"])) == expected
    assert OURS.batch_encode(["abcdef"], max_length=4)[0].tolist() == [[4, 7, 25, 2]]


@pytest.mark.slow
def test_ids_equal_transformers_on_all_of_ljspeech(reference):
    _, raw, spelled = transcripts(reference)
    lines = list(dict.fromkeys(raw + spelled))
    assert unpadded(OURS.batch_encode(lines)) == [released(reference).encode(t) for t in lines]


@pytest.mark.slow
@settings(max_examples=200)
@given(batch=st.lists(texts, min_size=1, max_size=4))
def test_ids_pieces_and_decoding_equal_transformers_on_any_text(reference, batch):
    original = released(reference)
    expected = original(batch)["input_ids"]
    assert unpadded(OURS.batch_encode(batch)) == expected
    assert OURS.encode(batch[0]).tolist() == expected[0]
    assert OURS.tokenize(batch[0]) == original.tokenize(batch[0])
    for skip in (False, True):
        assert OURS.batch_decode(expected, skip) == original.batch_decode(expected, skip)


@pytest.mark.parametrize("pad_id", [1, 2, 7, 255, 300, -100])
def test_a_batch_of_ascii_gets_the_ids_of_sentencepiece_whatever_pads_it(pad_id):
    tokenizer = OURS.extended("0123")
    tokenizer.pad_token_id = pad_id
    odd = ["", " a", "a ", "a  b", "a\x80", "a\x81", "99"]
    for text in [*odd, *(f"a{chr(code)}b" for code in range(128))]:
        batch = ["Plain words, 12.", text]
        rows = [[*row, 2] for row in tokenizer.sp_model.encode(batch)]
        ids, mask = tokenizer.batch_encode(batch)
        spare = [len(rows[0]) - len(row) for row in rows]
        assert ids.tolist() == [row + [pad_id] * n for row, n in zip(rows, spare, strict=True)]
        assert mask.tolist() == [[True] * (len(rows[0]) - n) + [False] * n for n in spare]
        assert (ids.dtype, mask.dtype) == (torch.int64, torch.bool)


def test_every_code_point_gets_the_released_ids(reference):
    codes = [c for c in range(0x110000) if not 0xD800 <= c < 0xE000]
    lines = ["a".join(map(chr, codes[at : at + 256])) for at in range(0, len(codes), 256)]
    model = released(reference).sp_model
    assert OURS.sp_model.encode(lines) == model.encode(lines)
    # One text each, so that the table serves whatever it can.
    lines = [f"{chr(c)}e{chr(c) * 2}" for c in codes if c < 0x3400 or 0xF900 <= c <= 0x10010]
    assert unpadded(OURS.batch_encode(lines)) == [[*row, 2] for row in model.encode(lines)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"padding": True},
        {"padding": "longest", "pad_to_multiple_of": 8},
        {"padding": "max_length"},
        {"padding": "max_length", "max_length": 6},
        {"padding": "max_length", "max_length": 6, "truncation": True},
        {"max_length": 3},
        {"max_length": 1, "truncation": True},
        {"truncation": True},
        {"max_length": 3, "truncation": False},
        {"max_length": 3, "truncation": True, "add_special_tokens": False},
        {"add_special_tokens": False, "padding": True, "return_attention_mask": False},
    ],
    ids=str,
)
def test_calling_it_equals_transformers(reference, options):
    for text in ("a cat", ["a", "", "a longer one", "ab " * 210]):
        assert OURS(text, **options) == dict(released(reference)(text, **options))


def test_calling_it_gives_tensors_as_transformers_does(reference):
    for text in ("a cat", ["a", "a cat"]):
        ours = OURS(text, padding=True, return_tensors="pt").to("cpu")
        original = released(reference)(text, padding=True, return_tensors="pt")
        torch.testing.assert_close(dict(ours), dict(original))
        assert ours.input_ids is ours["input_ids"]
    with pytest.raises(ValueError, match="padding=True"):
        OURS(["a", "a cat"], return_tensors="pt")
    with pytest.raises(ValueError, match="'widest'"):
        OURS("a", padding="widest")


def test_the_rest_of_the_interface_equals_transformers(reference):
    original = released(reference)
    loaded = SpeechT5Tokenizer.from_pretrained(reference / "speecht5_tts")
    names = [f"{r}_token{end}" for r in ("bos", "eos", "unk", "pad", "mask") for end in ("", "_id")]
    names += ["model_input_names", "model_max_length", "all_special_ids", "vocab_size"]
    for ours in (OURS, loaded):
        assert [getattr(ours, n) for n in names] == [getattr(original, n) for n in names]
        for method, *arguments in [
            ("__len__",),
            ("get_vocab",),
            ("decode", 7),
            ("convert_tokens_to_ids", "<mask>"),
            ("convert_tokens_to_ids", ["a", "zz", "<ctc_blank>"]),
            ("convert_ids_to_tokens", 80),
            ("convert_ids_to_tokens", [2, 7, 79, 80], True),
            ("convert_tokens_to_string", ["▁", "a", "</s>", "▁", "b", "▁"]),
            ("build_inputs_with_special_tokens", [4, 7]),
            ("build_inputs_with_special_tokens", [4, 7], [8]),
            ("get_special_tokens_mask", [4, 7], [8]),
            ("get_special_tokens_mask", [4, 2, 79, 80, 3], None, True),
        ]:
            assert getattr(ours, method)(*arguments) == getattr(original, method)(*arguments)


def test_added_tokens_equal_transformers_and_survive_saving(reference, tmp_path):
    ours, original = SpeechT5Tokenizer(), theirs(folder=reference / "speecht5_tts")
    text = "açık bab<laugh> <laughter>"
    ours.batch_encode([text])
    for tokens, special in ((["ı", "a", "<laugh", "ı", "ab"], False), ("<laughter>", True)):
        assert ours.add_tokens(tokens, special) == original.add_tokens(tokens, special)
    ours.save_pretrained(tmp_path)
    expected = original.encode(text)
    assert theirs(folder=tmp_path).encode(text) == expected
    for copy in (
        ours,
        SpeechT5Tokenizer.from_pretrained(tmp_path),
        pickle.loads(pickle.dumps(ours)),
    ):
        assert unpadded(copy.batch_encode([text])) == [expected]
        assert copy.decode(expected, True) == original.decode(expected, True)


def test_extending_keeps_old_ids_and_transformers_reads_the_result(tmp_path):
    extended = OURS.extended("çıaöç").extended({"ü"})
    assert extended.get_vocab() == OURS.get_vocab() | {"ç": 81, "ı": 82, "ö": 83, "ü": 84}
    assert (len(OURS), len(extended)) == (81, 85)
    assert extended.tokenize("açık göz") == [*"▁açık▁göz"]
    extended.save_pretrained(tmp_path / "new")
    original = theirs(folder=tmp_path / "new")
    assert original.get_vocab() == extended.get_vocab()
    for text in (TURKISH, "o\u0308 <mask>ç<ctc_blank>9"):
        assert unpadded(extended.batch_encode([text])) == [original.encode(text)]
    assert extended.decode(extended.encode(TURKISH), skip_special_tokens=True) == TURKISH


def test_an_extended_model_file_alone_is_the_same_tokenizer(tmp_path):
    alone = SpeechT5Tokenizer(*OURS.extended("ç").save_vocabulary(tmp_path))
    assert alone.encode("ç<mask><ctc_blank>").tolist() == [4, 81, 79, 80, 2]


def test_setting_a_token_sets_its_id():
    tokenizer = SpeechT5Tokenizer()
    tokenizer.pad_token = tokenizer.eos_token
    assert tokenizer.batch_encode(["", "a"])[0].tolist() == [[2, 2, 2], [4, 7, 2]]


def test_a_subword_model_can_be_extended():
    plain = SpeechT5Tokenizer(trained())
    extended = plain.extended("ö")
    assert extended.encode(SENTENCES[0]).tolist() == plain.encode(SENTENCES[0]).tolist()
    assert extended.convert_tokens_to_ids("ö") == len(plain)
    assert extended.decode(extended.encode("föx"), skip_special_tokens=True) == "föx"


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "char"},
        {"kind": "char", "user_defined_symbols": "th"},
        {"kind": "char", "add_dummy_prefix": False},
        {"kind": "char", "remove_extra_whitespaces": False},
        {"kind": "char", "normalization_rule_name": "nfkc_cf"},
        {"kind": "bpe", "size": 300, "byte_fallback": True},
        {"kind": "unigram"},
    ],
    ids=str,
)
def test_any_sentencepiece_file_gives_the_ids_of_transformers(options, tmp_path):
    (file := tmp_path / "any.model").write_bytes(trained(**options))
    ours, original = SpeechT5Tokenizer(file), theirs(str(file))
    lines = [*SENTENCES, " The  fox ", "a<pad>b 99 é", ""]
    assert unpadded(ours.batch_encode(lines)) == original(lines)["input_ids"]
    assert (len(ours), ours.pad_token_id) == (len(original), original.pad_token_id)


def test_bytes_that_stand_for_a_character_decode_to_it():
    tokenizer = SpeechT5Tokenizer(trained("bpe", 300, byte_fallback=True))
    assert tokenizer.decode(tokenizer.encode("a 語"), skip_special_tokens=True) == "a 語"


def test_a_real_unigram_model_gives_the_ids_of_transformers():
    file = hub_file("google-t5/t5-small", "spiece.model")
    assert (
        unpadded(SpeechT5Tokenizer(file).batch_encode(SENTENCES))
        == theirs(file)(SENTENCES).input_ids
    )


@pytest.mark.parametrize("kind", ["unigram", "bpe"])
def test_sampling_varies_the_pieces_and_keeps_the_text(kind):
    tokenizer = SpeechT5Tokenizer(trained(kind), sp_model_kwargs=SAMPLING)
    tokenizer = pickle.loads(pickle.dumps(tokenizer))
    rows = unpadded(tokenizer.batch_encode([SENTENCES[2]] * 50))
    assert len(set(map(tuple, rows))) > 1
    assert set(tokenizer.batch_decode(rows, skip_special_tokens=True)) == {SENTENCES[2]}


def test_options_that_sentencepiece_cannot_use_are_refused():
    with pytest.raises(UsageError, match="unigram or BPE"):
        SpeechT5Tokenizer(sp_model_kwargs=SAMPLING)
    with pytest.raises(UsageError, match="alfa"):
        SpeechT5Tokenizer(sp_model_kwargs={"alfa": 1})
    with pytest.raises(UsageError, match="must be a mapping"):
        SpeechT5Tokenizer(sp_model_kwargs="alpha=1")


def test_saving_the_vocabulary_makes_the_folder(tmp_path):
    (file,) = OURS.save_vocabulary(tmp_path / "a" / "b", filename_prefix="mine")
    assert file == str(tmp_path / "a" / "b" / "mine-spm_char.model")
    assert SpeechT5Tokenizer(file).get_vocab() == OURS.get_vocab()
    with pytest.raises(UsageError, match="is a file"):
        OURS.save_pretrained(file)


def test_a_damaged_folder_is_named(tmp_path):
    with pytest.raises(PathError, match="not a folder"):
        SpeechT5Tokenizer.from_pretrained(tmp_path / "absent")
    with pytest.raises(PathError, match=r"no spm_char\.model"):
        SpeechT5Tokenizer.from_pretrained(tmp_path)
    OURS.save_pretrained(tmp_path)
    config = tmp_path / "tokenizer_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"normalize": True}))
    with pytest.warns(TTSDataWarning, match="normalize=True"):
        SpeechT5Tokenizer.from_pretrained(tmp_path)
    for content, cause in [
        ("{", "not valid JSON"),
        ('{"added_tokens_decoder": {"x": 1}}', "damaged"),
        ('{"added_tokens_decoder": {"90": {"content": "<x>"}}}', "do not belong together"),
    ]:
        config.write_text(content)
        with pytest.raises(TextError, match=cause):
            SpeechT5Tokenizer.from_pretrained(tmp_path)
    shutil.copy(config, tmp_path / "spm_char.model")
    with pytest.raises(TextError, match=r"spm_char\.model is not a SentencePiece model"):
        SpeechT5Tokenizer.from_pretrained(tmp_path)


def test_a_hub_id_is_looked_up_in_the_hubs_cache(tmp_path):
    model, commit = tmp_path / "models--someone--voice", "0" * 40
    OURS.extended("ç").save_pretrained(model / "snapshots" / commit)
    options = {"cache_dir": tmp_path, "revision": commit, "local_files_only": True}
    assert len(SpeechT5Tokenizer.from_pretrained("someone/voice", **options)) == 82
    with pytest.raises(PathError, match="someone/else"):
        SpeechT5Tokenizer.from_pretrained("someone/else", **options)
