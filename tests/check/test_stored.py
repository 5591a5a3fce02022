import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.check.planting import clipped, noise
from ttsdata import Cleaning, LogMel, check_corpus, prepare
from ttsdata.errors import UsageError

pytestmark = pytest.mark.filterwarnings("ignore::ttsdata.TTSDataWarning")

HEARD = {(3, "clipping"), (4, "long_silence")}
ALWAYS = {(0, "missing_audio"), (1, "speaking_rate"), (2, "unknown_characters")}
ALWAYS |= {(5, "unreadable_audio"), (8, "duplicate_audio")}


def spoiled_store(sample, **options):
    sample.path(0).unlink()
    sample.rows[1]["text"] = "No."
    sample.rows[2]["text"] += " ☃"
    sample.change(3, lambda x, _: clipped(x, 5))
    sample.change(4, lambda x, rate: np.append(x, noise(1.1 * rate, -65)))
    sample.change(5, lambda x, _: np.stack([x, -x], axis=1))
    sample.add("again", *sample.read(6), sample.rows[6]["text"])
    folder = sample.folder.with_name("store")
    return prepare(sample.save(), folder, num_workers=1, max_skipped=1, **options)


def found(sample, report):
    return {(sample.ids.index(finding.id), finding.kind) for finding in report.findings}


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_store_has_the_findings_of_its_corpus(sample, dtype):
    store = spoiled_store(sample, dtype=dtype)
    report = check_corpus(store.path, num_workers=2)
    assert found(sample, report) == set(sample.found()) == ALWAYS | HEARD
    assert (report.utterances, report.hours) == (8, pytest.approx(store.seconds / 3600))


@pytest.mark.parametrize("waveforms", [True, False])
def test_a_store_is_checked_without_its_corpus(sample, tmp_path, waveforms):
    store = spoiled_store(sample, waveforms=waveforms)
    shutil.rmtree(sample.folder)
    report = check_corpus(store, num_workers=1)
    assert found(sample, report) == (ALWAYS | HEARD if waveforms else ALWAYS)
    assert ("were not checked" in str(report)) != waveforms
    report.write_html(tmp_path / "page.html")
    assert sample.ids[1] in (tmp_path / "page.html").read_text()


def test_audio_that_changed_since_is_not_taken_for_the_stores(sample):
    store = spoiled_store(sample)
    sample.change(7, lambda x, _: clipped(x, 5))
    report = check_corpus(store, num_workers=1)
    assert found(sample, report) == ALWAYS | HEARD
    assert "audio of 1 of the store's clips has moved or changed" in str(report)


def test_a_store_is_judged_by_its_own_settings(sample):
    store = spoiled_store(sample, cleaning=Cleaning(trim=True), mel=LogMel.hifigan())
    kinds = {finding.kind for finding in check_corpus(store, num_workers=1).findings}
    assert kinds & {"clipping", "long_silence"} == {"clipping"}
    with pytest.raises(UsageError, match=r"with mel sample_rate=22050, f_min=0.0, .* not sample"):
        check_corpus(store, mel=LogMel())
    with pytest.raises(UsageError, match=r"with cleaning trim=True, .*not loudness=-23"):
        check_corpus(store, cleaning=Cleaning(trim=True, loudness=-23))
    with pytest.raises(UsageError, match="keep is for reading a corpus"):
        check_corpus(store, keep="all")


class Halved(LogMel):
    def forward(self, waveform, lengths=None):
        return super().forward(waveform, lengths) / 2


def test_a_store_with_a_spectrogram_of_ones_own_is_measured_from_its_audio(sample):
    store = spoiled_store(sample, mel=Halved())
    assert found(sample, check_corpus(store, num_workers=1)) == ALWAYS | HEARD


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def damaged_ids(store):
    findings = check_corpus(store, num_workers=1).findings
    return [finding.id for finding in findings if finding.kind == "damaged_store"]


def test_a_flipped_bit_is_an_error_of_its_clip(sample):
    path = Path(spoiled_store(sample).path)
    flip_a_bit(max(path.glob("shards/*"), key=lambda shard: shard.stat().st_size))
    assert len(damaged_ids(path)) == 1


def test_a_store_of_format_1_is_checked_shard_by_shard(tmp_path):
    path = shutil.copytree(Path(__file__).parents[1] / "formats/store_1", tmp_path / "store")
    assert damaged_ids(path) == []
    for shard in path.glob("shards/features-*"):
        flip_a_bit(shard)
    assert len(damaged_ids(path)) == 6
