import pytest

from tests.check.planting import Copy
from tests.models.hub import downloaded
from ttsdata.check import check_corpus
from ttsdata.errors import UsageError


def mismatches(report):
    return {f.id: f.message for f in report.findings if f.kind == "transcript_mismatch"}


@pytest.mark.slow
def test_the_default_recogniser_finds_swapped_and_cut_texts(reference, tmp_path):
    downloaded("facebook/wav2vec2-base-960h")
    copy = Copy(reference / "arctic", tmp_path / "arctic", slice(2, None))
    other = Copy(reference / "ljspeech", tmp_path / "lj", slice(1, 8, 6))
    for row in (0, 1):
        copy.add(other.ids[row], *other.read(row), other.rows[1 - row]["text"])
    copy.rows[0]["text"] = "FOR THE 20th TIME (that evening) -- the 2 men shook hands!!"
    copy.rows[1].update(text="Herr, ich bin froh, dich zu sehen.", language="de")
    copy.rows[3]["text"] = "Я надеюсь видеть их всегда."
    copy.rows[4]["text"] = "He turned sharply, and faced Gregson"
    copy.add("blip", copy.read(0)[0][8000:10_000], 16_000, "Oh.")
    report = copy.check(asr=True, tokenizer="byte")
    assert set(mismatches(report)) == {copy.ids[4], *other.ids}
    assert "across the table" in mismatches(report)[copy.ids[4]]
    assert "ACROSS THE TABLE" in report.clips["heard"][4].as_py().upper()
    assert report.clips["heard"][1].as_py() is None
    certain = report.finding_table.filter(report.finding_table["certain"])
    assert set(certain["id"].to_pylist()) == set(other.ids)
    assert "wav2vec2-base-960h: 6." in report.notes[0]
    assert "1 in de, 1 in another script" in report.notes[1]


@pytest.mark.slow
def test_whisper_judges_the_languages_that_it_lists(reference, tmp_path):
    copy = Copy(reference / "arctic", tmp_path / "arctic", slice(2, 6))
    copy.rows[0]["language"] = "en-US"
    copy.rows[1]["language"] = "tlh"
    copy.rows[2].update(text="Heute scheint die Sonne.", language="de")
    copy.rows.pop()
    report = copy.check(asr=downloaded("openai/whisper-tiny"), tokenizer="byte")
    assert set(mismatches(report)) == {copy.ids[2]}
    assert "1 in tlh." in report.notes[1]


@pytest.mark.slow
def test_a_model_of_one_language_judges_no_other(sample):
    model = downloaded("facebook/wav2vec2-base-960h")
    report = sample.check(asr=model, asr_language="nl")
    assert report.findings == []
    assert "8 in en." in report.notes[1]


def test_a_folder_without_a_recogniser_is_refused(corpus_folder):
    with pytest.raises(UsageError, match=r"(?s)Cannot load the recogniser.*Whisper"):
        check_corpus(corpus_folder, asr=corpus_folder)
