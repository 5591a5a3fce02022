import json
import pickle
import string
import warnings

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import DataLoader

from tests.tokenizers.kinds import (
    PIECES,
    SAMPLING,
    SENTENCES,
    released,
    trained,
    transcripts,
    unpadded,
)
from ttsdata import (
    NullTokenizer,
    PretrainedTextTokenizer,
    SpeechT5Tokenizer,
    SPieceTokenizer,
    TextFrontend,
    TextNormalizer,
    TTSDataWarning,
    WordPieceTokenizer,
)
from ttsdata.errors import TextError, UsageError
from ttsdata.frontend import TextReport

pytestmark = pytest.mark.filterwarnings("error::ttsdata.TTSDataWarning")

TURKISH = "Pijamalı hasta yağız şoföre çabucak güvendi."
SPEECHT5 = SpeechT5Tokenizer()


def wordpiece(*more, **options):
    return WordPieceTokenizer({p: i for i, p in enumerate([*PIECES, *more])}, **options)


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("£5 in 1850", "five pounds in eighteen fifty"),
        ("Mr. Lee's café — open", "Mr. Lee's café — open"),
        ("“Mr. Lee’s” – «yes»", '"Mr. Lee\'s" - "yes"'),
        ("soft\xadware", "software"),
        ("I have 2 <mask> 3<ctc_blank>", "I have two <mask> three<ctc_blank>"),
    ],
)
def test_only_what_the_tokenizer_lacks_is_changed(written, spoken):
    assert TextFrontend().spoken(written) == spoken
    assert TextFrontend().encode(written).tolist() == SPEECHT5.encode(spoken).tolist()


@pytest.mark.slow
@given(st.text())
def test_a_byte_tokenizers_text_is_left_alone(text):
    assert TextFrontend("byte", language="tlh").spoken(f" £5 {text}") == f" £5 {text}"


def test_digits_stay_for_a_vocabulary_that_has_them():
    assert TextFrontend(SPEECHT5.extended(string.digits)).spoken("“1850”") == '"1850"'


def test_no_raw_transcript_of_ljspeech_yields_an_unknown(reference):
    ids, raw, _ = transcripts(reference)
    reading = TextFrontend().read(raw, ids=ids)
    rows = released(reference).sp_model.encode(reading.texts.to_pylist())
    assert not any(3 in row for row in rows)
    assert reading.tokens.tolist() == [len(row) + 1 for row in rows]
    assert {change.fate for change in reading.report.changes} <= {"spelled out", "replaced"}


@pytest.mark.slow
@pytest.mark.parametrize("tokenizer", [SPEECHT5, SPieceTokenizer(trained()), wordpiece()])
@pytest.mark.parametrize("normalizer", ["auto", None])
@given(text=st.text("ae A5,“ï\u0304\u0301<>ж😀\t%", max_size=8) | st.text(max_size=8))
def test_an_unknown_never_passes_in_silence(tokenizer, normalizer, text):
    frontend = TextFrontend(tokenizer, normalizer=normalizer)
    reading = frontend.read([text])
    spoken = reading.texts[0].as_py()
    ids = tokenizer.encode(spoken).tolist()
    assert reading.tokens.tolist() == [len(ids)]
    assert bool(reading.unknown[0].as_py()) == (tokenizer.unknown_id in ids)
    try:
        assert frontend.read_batch([text]) == [spoken]
    except (TextError, TTSDataWarning):
        assert reading.report.changes
    else:
        assert tokenizer.unknown_id not in ids


def test_known_characters_that_compose_into_an_unknown_one_are_noticed():
    with pytest.warns(TTSDataWarning, match="'ā' as 'a'"):
        assert TextFrontend().read_batch(["Ma\u0304ori"]) == ["Maori"]


def test_english_letters_fold_and_are_reported_with_counts_and_ids():
    texts = ["naïve Zoë", "nai\u0308ve", *SENTENCES * 3]
    reading = TextFrontend().read(texts, ids=[f"c{n}" for n in range(len(texts))])
    assert reading.texts.to_pylist()[:2] == ["naive Zoe", "naive"]
    assert reading.folded.to_pylist()[:3] == ["ëï", "ï", ""]
    with pytest.warns(TTSDataWarning, match=r"'ï' as 'i' \(2\), 'ë' as 'e' \(1\).* c0, c1"):
        reading.report.enforce()


def test_one_percent_of_the_letters_may_be_lost_and_no_more():
    with pytest.warns(TTSDataWarning):
        TextFrontend().read(["ï" + "a" * 99]).report.enforce()
    with pytest.raises(TextError, match="1 of 99 letters"):
        TextFrontend().read(["ï" + "a" * 98 + "... !"]).report.enforce()


@pytest.mark.parametrize("language", ["tr", "en", None])
def test_turkish_is_refused_with_the_ways_out(language):
    frontend = TextFrontend()
    report = frontend.read([TURKISH], [language], ids=["clip7"]).report
    for attempt in (
        TextReport.from_dict(json.loads(json.dumps(report.to_dict()))).enforce,
        lambda: frontend.read_batch([TURKISH], [language], ids=["clip7"]),
    ):
        with pytest.raises(TextError, match=r"'ı'.*clip7.*language=.*vocab extend.*fold_letters"):
            attempt()
    with pytest.raises(TextError, match="vocab extend"):
        frontend.encode(TURKISH, language)


def test_one_lost_letter_of_another_language_is_an_error():
    reading = TextFrontend(language="de").read(["schön", *SENTENCES * 9])
    assert (reading.texts[0].as_py(), reading.unknown[0].as_py()) == ("schön", "ö")
    with pytest.raises(TextError, match="'de'"):
        reading.report.enforce()
    with pytest.raises(TextError, match="'de'"):
        TextFrontend(normalizer=TextNormalizer("de")).spoken("5")


def test_letters_fold_in_any_language_on_request():
    with pytest.warns(TTSDataWarning, match="'ö' as 'o'"):
        assert TextFrontend(language="tr", fold_letters=True).spoken("öldü да") == "oldu da"


def test_other_scripts_and_signs_do_not_fold_but_are_reported():
    with pytest.warns(TTSDataWarning, match=r"unknown token.*'ж' \(1\), '😀' \(1\).*vocab extend"):
        assert TextFrontend().spoken("a ж and 😀") == "a ж and 😀"


def test_punctuation_with_no_stand_in_is_dropped_aloud():
    with pytest.warns(TTSDataWarning, match="Dropped.*'_'"):
        assert TextFrontend().spoken("a _very_ long_day") == "a very long day"


def test_without_a_normaliser_nothing_changes_and_losses_are_warnings():
    with pytest.warns(TTSDataWarning, match="'5'.*'ö'"):
        assert TextFrontend(normalizer=None, language="tr").spoken("5 öldü") == "5 öldü"


def test_a_given_normaliser_reads_every_text_and_punctuation_still_folds():
    normalizer = TextNormalizer(replacements={"GIF": "jif"})
    assert TextFrontend(normalizer=normalizer).read_batch(["GIF", "“GIF”"]) == ["jif", '"jif"']
    with pytest.raises(TypeError, match=r"normaliser returns.*None"):
        TextFrontend(normalizer=lambda text: None).spoken("a")


def test_each_row_is_read_in_its_own_language():
    texts, languages = ["2", "2", "2", "2"], ["de", None, "en-GB", "French"]
    expected = ["zwei", "dos", "two", "deux"]
    assert TextFrontend(language="es").read_batch(texts, languages) == expected


def test_a_language_without_rules_is_refused_only_for_its_numbers():
    frontend = TextFrontend(language="tlh")
    assert frontend.spoken("“nuqneH”") == '"nuqneH"'
    with pytest.raises(TextError, match="no rules for numbers in the language 'tlh'"):
        frontend.spoken("nuqneH 5")


def test_an_uncased_vocabulary_gets_lower_case_and_marks_as_words():
    with pytest.warns(TTSDataWarning, match="Lower-cased"):
        assert TextFrontend(wordpiece(",")).spoken("The Fox, running") == "the fox , running"


def test_a_word_that_is_lost_whole_is_reported():
    with pytest.warns(TTSDataWarning, match="'abcdefgh'"):
        TextFrontend(wordpiece(max_input_chars_per_word=7)).read_batch(["the abcdefgh"])
    with pytest.warns(TTSDataWarning, match="'<unk>'"):
        TextFrontend(SPEECHT5.extended("<>")).read_batch(["the <unk>"])


def test_a_small_batch_may_have_an_accent_and_each_is_told_once():
    frontend = TextFrontend()
    with pytest.warns(TTSDataWarning, match="'ï'"):
        assert frontend.read_batch(["naïve"]) == ["naive"]
    for _ in range(50):
        frontend.read_batch(SENTENCES)
        frontend.read_batch(["naïve"])
    frontend.read_batch(["ïï ïï ïï"])


def test_a_steady_loss_over_one_percent_ends_a_run_of_small_batches():
    frontend = TextFrontend()
    batch = ["ü" + "a" * 49]
    with pytest.warns(TTSDataWarning):
        frontend.read_batch(batch)
    with pytest.raises(TextError, match="over 1%"):
        [frontend.read_batch(batch) for _ in range(50)]


def test_tokens_added_later_are_respected():
    frontend = TextFrontend()
    assert frontend.spoken("1") == "one"
    frontend.tokenizer.add_tokens("<laugh2>")
    assert frontend.spoken("1 <laugh2>") == "one <laugh2>"


def test_arrow_columns_of_any_chunking_read_as_lists_do():
    texts = [f"row {n}" if n % 500 == 0 else "plain" for n in range(2500)] + ["😀"]
    columns = [texts, [None, "nl"] * 1250 + [None], [f"c{n}" for n in range(2501)]]
    chunked = [pa.chunked_array([column[:700], column[700:]], pa.string()) for column in columns]
    listed = TextFrontend().read(*columns[:2], ids=columns[2])
    arrow = TextFrontend().read(*chunked[:2], ids=chunked[2])
    assert (arrow.texts, arrow.report) == (listed.texts, listed.report)
    assert (arrow.texts.type, arrow.tokens.dtype) == (pa.large_string(), np.int32)
    assert arrow.texts[2000].as_py() == "row two thousand"
    assert [c.ids for c in arrow.report.changes if c.fate == "unknown"] == [["c2500"]]
    assert len(TextFrontend().read([]).texts) == 0


@pytest.mark.parametrize("method", ["read", "read_batch"])
def test_a_row_that_cannot_be_encoded_is_named(method):
    read = getattr(TextFrontend(NullTokenizer(9)), method)
    for text, cause in [("3 cat", "'cat'"), (None, "None"), ("\ud800", "surrogate")]:
        with pytest.raises(ValueError, match=f"second.*{cause}"):
            read(["1 2", text], None, ids=["first", "second"])
    with pytest.raises(TypeError, match="list"):
        read("1 2")
    with pytest.raises(UsageError, match="1 texts, but 2 languages"):
        read(["1"], ["en", "de"])


def test_wrong_options_are_refused():
    for options, cause in [
        ({"normalizer": "none"}, "'none'"),
        ({"normalizer": TextNormalizer}, "normalizer must be"),
        ({"normalizer": None, "fold_letters": True}, "cannot fold"),
        ({"language": ""}, "language"),
        ({"tokenizer": 5}, "Tokenizer"),
    ]:
        with pytest.raises(UsageError, match=cause):
            TextFrontend(**options)


def test_a_long_number_is_read_digit_by_digit():
    assert TextFrontend().spoken("7" * 5000).split() == ["seven"] * 5000


def test_a_pickled_frontend_reads_alike():
    frontend = TextFrontend(language="fr")
    assert frontend.spoken("2") == pickle.loads(pickle.dumps(frontend)).spoken("2") == "deux"


@pytest.fixture(params=[SpeechT5Tokenizer, SPieceTokenizer])
def sampling(request):
    """A frontend that samples, and the plain ids of SENTENCES."""
    plain = unpadded(request.param(trained()).batch_encode(SENTENCES))
    return TextFrontend(request.param(trained(), sp_model_kwargs=SAMPLING)), plain


def test_lengths_validation_and_inference_do_not_sample(sampling):
    frontend, plain = sampling
    assert frontend.read(SENTENCES * 9).tokens.tolist() == [len(row) for row in plain * 9]
    assert unpadded(frontend.batch_encode(SENTENCES * 9, sample=False)) == plain * 9
    assert [frontend.encode(text).tolist() for text in SENTENCES * 9] == plain * 9


def test_a_sample_over_the_limit_falls_back_and_nothing_is_cut(sampling):
    frontend, plain = sampling
    texts, limit = [SENTENCES[2]] * 200, len(plain[2]) + 3
    assert frontend.batch_encode(texts)[0].shape[1] > limit
    rows = unpadded(frontend.batch_encode(texts, max_tokens=limit))
    assert max(map(len, rows)) <= limit
    assert {frontend.tokenizer.decode(row, True) for row in rows} == {SENTENCES[2]}
    assert unpadded(frontend.batch_encode(SENTENCES, max_tokens=2)) == plain


@pytest.mark.slow
def test_forked_workers_sample_afresh_each_epoch(sampling):
    frontend, _ = sampling
    frontend.batch_encode(SENTENCES)
    loader = DataLoader(
        SENTENCES * 10,
        batch_size=20,
        collate_fn=lambda texts: str(unpadded(frontend.batch_encode(texts))),
        num_workers=2,
        multiprocessing_context="fork",
    )
    with warnings.catch_warnings(action="ignore"):
        assert len({batch for _ in range(2) for batch in loader}) == 4


def test_a_number_that_the_tokenizer_s_rules_make_another_is_a_doubt():
    spoken = TextFrontend(SPEECHT5.extended("0123456789⁄")).read(["10² or 1½", "5 m² or ½"])
    assert spoken.texts.to_pylist() == ["102 or 11⁄2", "5 m2 or 1⁄2"]
    assert spoken.doubts.to_pylist() == ["10²\n1½", ""]


@pytest.mark.slow
def test_accents_that_an_uncased_bert_strips_are_warned_of():
    import tokenizers
    import transformers

    backend = tokenizers.BertWordPieceTokenizer(
        {piece: index for index, piece in enumerate([*PIECES, "[CLS]", "[SEP]"])}
    )
    inner = tokenizers.Tokenizer.from_str(backend.to_str())
    bert = transformers.PreTrainedTokenizerFast(
        tokenizer_object=inner, unk_token="[UNK]", pad_token="[PAD]"
    )
    frontend = TextFrontend(PretrainedTextTokenizer(bert, add_bos=False), language="tr")
    assert frontend.spoken("Oldu") == "oldu"
    with pytest.warns(TTSDataWarning, match="'ö' as 'o'"):
        assert frontend.spoken("öldü") == "oldu"
