import pytest

from ttsdata import TextFrontend
from ttsdata.errors import TextError


def test_digits_and_a_rare_accent_are_mended_and_the_rest_reported(sample):
    sample.rows[0]["text"] += " 2 ü"
    sample.rows[1]["text"] += " ☃"
    report = sample.check()
    [finding] = report.findings
    assert (finding.id, finding.kind) == (sample.ids[1], "unknown_characters")
    assert finding.severity == "warning"
    assert "'☃' (U+2603)" in finding.message
    assert "ü as u (1)" in str(report)


def test_without_a_normaliser_digits_are_unknown(sample):
    rows = [row for row, clip in enumerate(sample.rows) if any(map(str.isdigit, clip["text"]))]
    assert rows
    assert sample.found(normalizer=None) == {(row, "unknown_characters"): "warning" for row in rows}


@pytest.mark.parametrize(
    ("change", "options"),
    [
        ({"text": "Adam dün akşam evinde öldü dediler.", "language": "tr"}, {}),
        ({"text": "Der Bär läuft über die Straße nach Köln."}, {"language": "de"}),
        ({"text": "Сегодня мы идём гулять в большой парк."}, {}),
    ],
)
def test_letters_for_which_training_would_refuse_are_an_error(sample, change, options):
    sample.rows[0].update(change)
    for row in sample.rows[1:]:
        row["language"] = "en"
    texts, languages = ([row.get(key) for row in sample.rows] for key in ("text", "language"))
    with pytest.raises(TextError) as refusal:
        TextFrontend(**options).read(texts, languages, ids=sample.ids).report.enforce()
    assert sample.found(**options) == {(0, "unknown_characters"): "error"}
    assert sample.check(**options).notes == [str(refusal.value)]
    assert sample.found(tokenizer="byte", **options) == {}


def test_another_language_does_not_make_an_english_accent_an_error(sample):
    sample.rows[0].update(text="Der Bär läuft über die Straße nach Köln.", language="de")
    sample.rows[1]["text"] += " ü"
    assert sample.found() == {(0, "unknown_characters"): "error"}
    assert sample.found(tokenizer=TextFrontend(fold_letters=True)) == {}


def test_a_text_without_words_is_empty(sample):
    sample.rows[0]["text"] = "..."
    sample.rows[1]["text"] = "\u200b"
    assert sample.found() == {(0, "empty_text"): "warning", (1, "empty_text"): "error"}


def test_tokens_are_counted_after_numbers_are_spelled_out(sample):
    sample.rows[0]["text"] = "777 " * 30
    assert sample.found()[0, "too_many_tokens"] == "error"
    assert (0, "too_many_tokens") not in sample.found(tokenizer="byte")
