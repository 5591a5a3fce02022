import json

import numpy as np
import pytest
import soundfile

from tests.check.planting import Copy, noise, plant_every_kind, resampled
from tests.clips import edit_row, read_rows, voice, write_rows
from ttsdata import BatchSpec, Cleaning, Corpus, LogMel, TextFrontend, TTSDataModule, prepare
from ttsdata.check import check_corpus
from ttsdata.check.findings import ADVICE
from ttsdata.errors import UsageError

TESTED_ELSEWHERE = {"transcript_mismatch", "uncertain_reading", "damaged_store", "damaged_shard"}
TESTED_ELSEWHERE |= {"unusable_text", "missing_time"}
TESTED_ELSEWHERE |= {"noisy", "reverberant", "wrong_speaker", "second_voice"}


def test_one_fault_of_each_kind_is_found_under_its_id_and_nothing_else(ljspeech):
    planted = plant_every_kind(ljspeech)
    assert {kind for _, kind in planted} == set(ADVICE) - TESTED_ELSEWHERE
    assert ljspeech.found() == planted


def test_a_slice_without_its_end_and_a_text_that_is_a_files_name_are_errors(tmp_path):
    soundfile.write(tmp_path / "r.wav", np.zeros(9 * 16_000), 16_000)
    rows = [
        {"id": "open", "text": "It rose.", "offset": 0},
        {"id": "named", "text": "r.wav", "offset": 3, "duration": 2},
        {"id": "last", "text": "It fell.", "offset": 6, "duration": 2},
    ]
    lines = [json.dumps(row | {"audio_filepath": "r.wav"}) + "\n" for row in rows]
    (tmp_path / "manifest.jsonl").write_text("".join(lines))
    findings = check_corpus(tmp_path, num_workers=0).findings
    assert {(finding.id, finding.kind, finding.severity) for finding in findings} == {
        ("open", "missing_time", "error"),
        ("named", "unusable_text", "error"),
        ("last", "silent", "error"),
    }


def test_findings_come_errors_first_and_do_not_depend_on_the_workers(ljspeech):
    plant_every_kind(ljspeech)
    report = ljspeech.check()
    assert [f.severity for f in report.findings] == ["error"] * 10 + ["warning"] * 6
    assert (report.errors, report.warnings) == (10, 6)
    assert ljspeech.check(num_workers=2).to_dict() == report.to_dict()


@pytest.mark.parametrize(
    ("name", "clips", "speakers", "rate", "kinds"),
    [
        ("ljspeech", 32, 0, "22050", []),
        ("arctic", 7, 3, "16000", []),
        ("digits", 120, 6, "8000", ["low_bandwidth"]),
    ],
)
def test_untouched_real_clips_pass(reference, name, clips, speakers, rate, kinds):
    report = check_corpus(reference / name, num_workers=1).to_dict()
    assert [finding["kind"] for finding in report["findings"]] == kinds
    assert (report["utterances"], report["speakers"], report["errors"]) == (clips, speakers, 0)
    assert report["sample_rates"] == {rate: clips}
    size = sum(path.stat().st_size - 44 for path in (reference / name).rglob("*.wav"))
    assert report["hours"] == pytest.approx(size / 2 / int(rate) / 3600, rel=1e-3)


HARMLESS = {
    "mp3": (lambda x, _: x, {"suffix": ".mp3"}),
    "quiet": (lambda x, _: x / 30, {}),
    "peak-normalised": (lambda x, _: x / np.abs(x).max(), {}),
    "noisy": (lambda x, _: x + noise(len(x), -15) * x.std(), {}),
    "offset": (lambda x, _: x / 2 + 0.2, {}),
    "48 kHz": (lambda x, rate: resampled(x, rate, 48_000), {}),
    "stereo": (lambda x, _: np.stack([x, x / 2], axis=1), {}),
    "six channels": (lambda x, _: np.stack([x] * 6, axis=1), {}),
    "8-bit": (lambda x, _: x, {"subtype": "PCM_U8"}),
    "24-bit": (lambda x, _: x, {"subtype": "PCM_24"}),
    "32-bit": (lambda x, _: x, {"subtype": "PCM_32"}),
    "float above 1": (lambda x, _: 2 * x, {"subtype": "FLOAT"}),
    "half a second of silence": (lambda x, rate: np.pad(x, rate // 2), {}),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless_processing_is_not_flagged(reference, arctic, tmp_path, name):
    function, options = HARMLESS[name]
    for copy in (arctic, Copy(reference / "ljspeech", tmp_path / "lj", slice(1, 17, 5))):
        for row in range(len(copy.rows)):
            copy.change(row, function, **options)
        assert copy.found() == {}


@pytest.mark.filterwarnings("ignore::ttsdata.errors.TTSDataWarning")
@pytest.mark.parametrize(
    "settings", [{}, {"cleaning": Cleaning(trim=True, margin=0)}, {"mel": LogMel.hifigan()}]
)
def test_what_prepare_skips_is_an_error_of_the_same_kind(sample, tmp_path, settings):
    for rate, lengths in {22_050: (0, 705, 706, 707, 384, 385), 48_000: (1536, 1537, 1538)}.items():
        for length in lengths:
            sample.add(f"{rate}-{length}", voice(1, rate=rate)[:length], rate, "A.")
    sample.change(0, lambda x, _: x * 0)
    sample.change(1, lambda x, _: np.append(x, np.nan), subtype="FLOAT")
    sample.change(2, lambda x, _: np.append(x[9000:9200], np.zeros(9000)))
    sample.path(3).write_bytes(sample.path(3).read_bytes()[:9000])
    sample.path(4).write_bytes(b"")
    store = prepare(sample.save(), tmp_path / "store", max_skipped=1, num_workers=1, **settings)
    report = sample.check(spec=BatchSpec(reduction_factor=1), **settings)
    errors = {(f.id, f.kind) for f in report.findings if f.severity == "error"}
    assert len(errors) > 5
    assert errors == {(problem.id, problem.kind) for problem in store.problems}


@pytest.mark.filterwarnings("ignore::ttsdata.errors.TTSDataWarning")
def test_what_the_data_module_skips_is_an_error_of_the_same_kind(sample):
    spec = BatchSpec(max_tokens=70, max_frames=300, reduction_factor=4)
    for frames in (3, 4, 303, 304):
        sample.add(f"frames-{frames}", voice(5, seed=frames)[: frames * 256 - 1], 16_000, "A.")
    for letters in (68, 69):
        sample.add(f"letters-{letters}", voice(4, seed=letters), 16_000, "a" * letters)
    sample.rows[0]["text"] = "\u200b"
    data = TTSDataModule(sample.save(), spec=spec, val_size=0, num_workers=0, max_skipped=1)
    data.prepare_data()
    data.setup("fit")
    errors = {(f.id, f.kind) for f in sample.check(spec=spec).findings if f.severity == "error"}
    assert errors == {(problem.id, problem.kind) for problem in data.problems}
    assert {kind for _, kind in errors} == {
        "empty_text",
        "too_short",
        "too_long",
        "too_many_tokens",
    }


@pytest.mark.parametrize("spoil", ["missing_audio", "unreadable_audio", "empty_text"])
def test_a_corpus_of_only_bad_rows_gets_its_report(corpus_folder, tmp_path, spoil):
    for path in corpus_folder.glob("*.wav"):
        if spoil == "missing_audio":
            path.unlink()
        elif spoil == "unreadable_audio":
            path.write_text("no")
    if spoil == "empty_text":
        write_rows(corpus_folder, [row | {"text": ""} for row in read_rows(corpus_folder)])
    report = check_corpus(corpus_folder / "manifest.jsonl")
    assert [f.kind for f in report.findings] == [spoil] * 12
    assert report.flagged_ids("error") == {f"c{n:03}" for n in range(12)}
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["hours"] == 0
    assert "12 errors" in str(report)
    report.write_html(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text().count(" (manifest.jsonl, line") == 12


def test_leaving_out_the_flagged_ids_leaves_a_clean_corpus(ljspeech):
    planted = plant_every_kind(ljspeech)
    report = ljspeech.check()
    errors = {ljspeech.ids[row] for row in (0, 2, 3, 4, 5, 6, 16)}
    warnings = {ljspeech.ids[row] for (row, _), level in planted.items() if level == "warning"}
    assert report.flagged_ids("error") == errors
    assert report.flagged_ids() == errors | warnings
    kept = report.corpus.select(exclude_ids=report.flagged_ids())
    assert {ljspeech.ids[9], ljspeech.ids[15]} <= {clip.id for clip in kept}
    assert check_corpus(kept.take(range(len(kept))), num_workers=1).findings == []


def test_waveforms_in_memory_can_be_checked():
    rows = [{"id": "tone", "audio": (voice(1), 16_000), "text": "A steady tone."}]
    rows += [{"id": "none", "audio": (np.zeros(16_000), 16_000), "text": "Nothing at all."}]
    report = check_corpus(Corpus.from_records(rows))
    assert [(f.id, f.kind) for f in report.findings] == [("none", "silent")]


def test_the_terminal_shows_a_few_of_each_kind_and_obeys_no_transcript(corpus_folder):
    for row in range(12):
        edit_row(corpus_folder, row, id=f"\x1b[2J{row}\nforged", text="☃ \x1b]0;title\x07")
    report = check_corpus(corpus_folder)
    text = str(report)
    assert "\x1b" not in text
    assert "\nforged" not in text
    assert text.count("U+2603") == 10
    assert "and 2 more" in text
    assert report.to_text(most=None).count("U+2603") == 12


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"num_workers": -1}, "num_workers"),
        ({"spec": {"max_tokens": 3}}, "BatchSpec"),
        ({"mel": "hifigan"}, "LogMel"),
        ({"asr": 3}, "hub id"),
        ({"listen": "yes"}, "listen"),
        ({"listen": True, "scorer": "utmos"}, "dnsmos-p835"),
        ({"scorer": "dnsmos-p835"}, "listen=True"),
        ({"tokenizer": TextFrontend(language="en"), "language": "de"}, "its own"),
    ],
)
def test_a_wrong_option_is_named(corpus_folder, options, words):
    with pytest.raises(UsageError, match=words):
        check_corpus(corpus_folder, **options)


def test_a_wrong_severity_is_refused(corpus_folder):
    with pytest.raises(UsageError, match="'errors'"):
        check_corpus(corpus_folder).flagged_ids("errors")
