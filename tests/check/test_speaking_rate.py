import pytest

from tests.check.planting import Copy


def outliers(copy, **options):
    return {row for row, kind in copy.found(**options) if kind == "speaking_rate"}


@pytest.mark.parametrize("share", [0.1, 0.3, 0.5, 2, 4])
def test_a_text_of_the_wrong_length_is_found(ljspeech, share):
    planted = {0, 4, 11, 18, 27}
    for row in planted:
        text = ljspeech.rows[row]["text"]
        ljspeech.rows[row]["text"] = (f"{text} " * 4)[: round(len(text) * share)]
    findings = [f for f in ljspeech.check().findings if f.kind == "speaking_rate"]
    assert {f.id for f in findings} == {ljspeech.ids[row] for row in planted}
    assert all(f.message.startswith("too much" if share > 1 else "too little") for f in findings)


def test_a_shifted_manifest_does_not_pass_for_a_lively_speaker(ljspeech):
    texts = [row["text"] for row in ljspeech.rows]
    for row in range(32):
        ljspeech.rows[row]["text"] = texts[row - 1]
    ratios = [len(texts[row - 1]) / len(texts[row]) for row in range(32)]
    far = {row for row, ratio in enumerate(ratios) if not 0.4 < ratio < 2.5}
    assert len(far) > 3
    assert far <= outliers(ljspeech)


def test_each_speaker_has_a_pace_of_their_own(ljspeech):
    for row in range(8):
        ljspeech.change(row, lambda x, rate: (x, round(rate * 1.7)))
        ljspeech.rows[row]["speaker"] = "fast"
    assert outliers(ljspeech) == set()
    ljspeech.rows[4]["speaker"] = None
    assert outliers(ljspeech) == {4}


def test_a_speaker_with_few_clips_is_compared_with_the_others(arctic):
    arctic.rows[6]["text"] = "He turned."
    arctic.rows[4]["text"] = arctic.rows[2]["text"]
    assert outliers(arctic) == {4, 6}


def test_a_single_clip_is_compared_with_people_at_large(reference, tmp_path):
    copy = Copy(reference / "ljspeech", tmp_path / "one", slice(1))
    assert outliers(copy) == set()
    copy.rows[0]["text"] = "Printing, in the only sense."
    assert outliers(copy) == {0}


def test_a_speaker_whose_every_text_is_a_label_is_flagged(sample):
    for row in sample.rows:
        row.update(text="A", speaker="one")
    long = {row for row in range(8) if len(sample.read(row)[0]) > 2 * 22_050}
    assert len(long) > 5
    assert long <= outliers(sample)


@pytest.mark.parametrize("tokenizer", [None, "byte"])
def test_digits_count_as_they_are_spoken(ljspeech, tokenizer):
    ljspeech.rows[1]["text"] = "$777."
    ljspeech.rows[7]["text"] = "1977!"
    assert outliers(ljspeech, tokenizer=tokenizer) == set()


def test_a_script_with_few_characters_is_not_slow(sample):
    """Mandarin is spoken at about five characters a second."""
    for row, clip in enumerate(sample.rows):
        samples, rate = sample.read(row)
        count = round(5 * len(samples) / rate)
        clip.update(text=("今天的天气很好我们一起去公园散步" * 3)[:count], language="zh")
    assert sample.found(tokenizer="byte") == {}
