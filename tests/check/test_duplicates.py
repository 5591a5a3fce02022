import numpy as np
import pytest

from tests.check.planting import clipped, resampled
from ttsdata.check.duplicates import SKETCH_SIZE, close_pairs

COPIES = {
    "the same file": (lambda x, rate: (x, rate), {}),
    "flac": (lambda x, rate: (x, rate), {"suffix": ".flac"}),
    "mp3": (lambda x, rate: (x, rate), {"suffix": ".mp3"}),
    "quieter": (lambda x, rate: (x / 3, rate), {}),
    "inverted": (lambda x, rate: (-x, rate), {}),
    "padded": (lambda x, rate: (np.pad(x, (1237, 4000)), rate), {}),
    "resampled": (lambda x, rate: resampled(x, rate, 44_100), {}),
}


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_is_flagged_and_names_its_original(arctic, name):
    function, options = COPIES[name]
    for row in range(7):
        arctic.add(f"copy{row}", *function(*arctic.read(row)), arctic.rows[row]["text"], **options)
    findings = arctic.check().findings
    assert [(f.id, f.kind) for f in findings] == [(f"copy{n}", "duplicate_audio") for n in range(7)]
    assert all(id in f.message for id, f in zip(arctic.ids, findings, strict=False))


def test_of_many_copies_one_survives(sample):
    samples, rate = sample.read(0)
    for n in range(30):
        gain, suffix = 1 / (1 + n % 10), ".ogg" if n == 17 else ".wav"
        sample.add(f"copy{n}", samples * gain, rate, sample.rows[0]["text"], suffix=suffix)
    assert sample.check().flagged_ids() == {f"copy{n}" for n in range(30)}


@pytest.mark.parametrize("text", ["No.", "word " * 150, "☃"])
def test_the_copy_with_the_right_text_survives_though_it_is_later(sample, text):
    sample.add("right", *sample.read(0), sample.rows[0]["text"])
    sample.rows[0]["text"] = text
    report = sample.check()
    assert report.flagged_ids() == {sample.ids[0]}
    assert "'right', with another text" in report.findings[-1].message


def test_the_unspoiled_copy_survives(sample):
    sample.add("whole", *sample.read(0), sample.rows[0]["text"])
    sample.change(0, lambda x, _: clipped(x, 1.6))
    assert sample.found() == {(0, "clipping"): "warning", (0, "duplicate_audio"): "warning"}


def test_slices_of_one_recording_are_copies_only_if_they_are_the_same_slice(sample):
    sample.ids += ["a", "b", "c"]
    for id, offset in {"a": 0.1, "b": 1.2, "c": 0.1}.items():
        slice = {"id": id, "offset": offset, "duration": 1.1, "text": "A few short words."}
        sample.rows.append(sample.rows[0] | slice)
    assert sample.found() == {(10, "duplicate_audio"): "warning"}


def test_sounds_with_one_rhythm_and_other_content_are_not_copies(sample):
    time = np.arange(32_000) / 16_000
    for pitch in range(100, 200, 7):
        sound = np.sin(2 * np.pi * pitch * time) * np.sin(3 * np.pi * time) ** 2 / 2
        sample.add(f"tone{pitch}", sound, 16_000, "The same words in every one.")
    assert "duplicate_audio" not in {kind for _, kind in sample.found()}


def test_close_sketches_are_found_among_many():
    random = np.random.default_rng(0)
    sketches = random.uniform(0, 0.6, (20_000, SKETCH_SIZE)).astype(np.float32)
    sketches[-200:] = sketches[:200] + random.uniform(-0.01, 0.01, (200, SKETCH_SIZE))
    assert close_pairs(sketches).tolist() == [[n, 19_800 + n] for n in range(200)]


def test_two_texts_that_both_fit_one_recording_are_both_flagged(sample):
    words = sample.rows[0]["text"].split()
    sample.add("rival", *sample.read(0), " ".join(words[::-1]))
    sample.add("copy", *sample.read(0), sample.rows[0]["text"])
    report = sample.check()
    assert report.flagged_ids() == {sample.ids[0], "rival", "copy"}
    assert all("which text is right" in finding.message for finding in report.findings)


def test_a_fault_of_the_sound_does_not_show_which_text_is_right(sample):
    sample.add("rival", *sample.read(0), " ".join(sample.rows[0]["text"].split()[::-1]))
    sample.change(0, lambda x, _: clipped(x, 1.6))
    assert sample.check().flagged_ids() == {sample.ids[0], "rival"}


def test_case_and_punctuation_do_not_make_another_text(sample):
    sample.add("copy", *sample.read(0), sample.rows[0]["text"].lower().rstrip(".?!"))
    assert sample.check().flagged_ids() == {"copy"}
