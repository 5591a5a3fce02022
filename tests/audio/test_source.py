import os
import shutil

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xxhash

from tests.audio.recordings import by_soundfile, recording
from tests.clips import voice
from ttsdata.audio import parquet_cells
from ttsdata.audio.decode import decode, load_audio, stream
from ttsdata.audio.identity import fingerprint, stat_keys
from ttsdata.audio.source import AUDIO_TYPE, AudioSource
from ttsdata.errors import AudioError, RemoteError
from ttsdata.io import byte_ranges, urls
from ttsdata.io.files import file_state

CLIPS = [by_soundfile(voice(0.1 + n / 100, seed=n), 16_000, "WAV") for n in range(60)]
CLIPS[7] = CLIPS[3]
GROUP = 12


def write_parquet(path, clips=CLIPS, *, is_struct=True, **options):
    cells = [{"path": "a.wav", "bytes": clip} for clip in clips] if is_struct else clips
    pq.write_table(pa.table({"text": ["a"] * len(clips), "audio": cells}), path, GROUP, **options)
    return str(path)


def cell(path, number):
    return AudioSource(path, column="audio", row_group=number // GROUP, row=number % GROUP)


def read_shuffled(path, clips=CLIPS):
    for number in np.random.default_rng(0).permutation(len(clips)).tolist():
        assert cell(path, number).read_bytes() == clips[number]


def unpacked_bytes():
    return sum(path.stat().st_size for path in parquet_cells.unpacked_folder().glob("*"))


@pytest.fixture
def group_reads(monkeypatch):
    calls, read = [], parquet_cells._read_group
    monkeypatch.setattr(parquet_cells, "_read_group", lambda *a: calls.append(a) or read(*a))
    return calls


@pytest.mark.parametrize("is_struct", [True, False])
@pytest.mark.parametrize("compression", ["snappy", "zstd", "none"])
def test_shuffled_cells_soon_need_no_row_group(tmp_path, group_reads, compression, is_struct):
    path = write_parquet(tmp_path / "a.parquet", is_struct=is_struct, compression=compression)
    read_shuffled(path)
    assert len(group_reads) <= 3 * len(CLIPS) / GROUP
    group_reads.clear()
    read_shuffled(path)
    assert not group_reads


def test_cells_that_are_read_in_order_leave_nothing_on_the_disk(tmp_path, group_reads):
    path = write_parquet(tmp_path / "a.parquet")
    for _ in range(2):
        assert [cell(path, number).read_bytes() for number in range(len(CLIPS))] == CLIPS
    assert (len(group_reads), unpacked_bytes()) == (2 * len(CLIPS) / GROUP, 0)


def test_uncompressed_cells_are_not_copied(tmp_path):
    read_shuffled(write_parquet(tmp_path / "a.parquet", compression="none", use_dictionary=False))
    assert 0 < unpacked_bytes() < len(CLIPS[0])


def test_unpacked_groups_stay_within_their_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_cells, "MOST_UNPACKED_BYTES", 300_000)
    read_shuffled(write_parquet(tmp_path / "a.parquet"))
    assert 0 < unpacked_bytes() <= 300_000 < sum(map(len, CLIPS))


def test_damage_to_unpacked_groups_gives_no_wrong_cell(tmp_path):
    read_shuffled(path := write_parquet(tmp_path / "a.parquet"))
    random = np.random.default_rng(0)
    for file in parquet_cells.unpacked_folder().iterdir():
        data = np.fromfile(file, np.uint8)
        data[[*random.integers(0, 300, 3), *random.integers(0, len(data), 5)]] ^= 16
        data.tofile(file)
    read_shuffled(path)


def test_cells_follow_a_file_that_is_replaced(tmp_path):
    read_shuffled(path := write_parquet(tmp_path / "a.parquet"))
    read_shuffled(write_parquet(path, CLIPS[::-1]), CLIPS[::-1])


def test_an_empty_cell_is_missing_audio(tmp_path):
    with pytest.raises(AudioError, match="row 1 of group 0") as caught:
        decode(cell(write_parquet(tmp_path / "a.parquet", [CLIPS[0], None]), 1))
    assert caught.value.kind == "missing_audio"


def test_a_file_replaced_under_the_same_size_and_time_has_another_state(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(name)
        os.utime(tmp_path / name, (1e9, 1e9))
    before = file_state(str(tmp_path / "a"))
    assert file_state(str(tmp_path / "a")) == before
    shutil.move(tmp_path / "b", tmp_path / "a")
    assert file_state(str(tmp_path / "a")) != before


def upload(url, data):
    with fsspec.open(url, "wb") as file:
        file.write(data)
    return url


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["wav", "flac", "mp3", "opus", "m4a"])
def test_audio_from_a_bucket_is_the_same_as_from_memory(bucket, kind):
    data = recording(kind, 12)
    url, expected = upload(f"{bucket}/a", data), load_audio(data)
    archive = upload(f"{bucket}/a.tar", bytes(512) + data + bytes(1024))
    np.testing.assert_array_equal(load_audio(url), expected)
    np.testing.assert_array_equal(np.concatenate(list(stream(url))), expected)
    for place in [{"path": url}, {"path": archive, "byte_offset": 512, "byte_size": len(data)}]:
        assert AudioSource(**place).read_bytes() == data
        found = load_audio(AudioSource(**place, start=7.5, duration=2.0))
        np.testing.assert_array_equal(found, expected[120_000:152_000])


@pytest.mark.slow
@pytest.mark.parametrize("compression", ["snappy", "none"])
def test_parquet_cells_come_from_a_bucket(tmp_path, bucket, compression):
    write_parquet(tmp_path / "a", compression=compression)
    read_shuffled(upload(f"{bucket}/a.parquet", (tmp_path / "a").read_bytes()))


@pytest.mark.slow
def test_an_object_has_a_state_and_a_hash(bucket):
    url = f"{bucket}/a.wav"
    assert file_state(url).endswith("absent")
    with pytest.raises(AudioError, match=r"no audio at s3://.*a\.wav") as caught:
        load_audio(url)
    assert caught.value.kind == "missing_audio"
    before = file_state(upload(url, b"one"))
    assert file_state(url) == before != file_state(upload(url, b"two"))
    assert byte_ranges.RemoteFile(url).hash() == xxhash.xxh3_128_digest(b"two")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["flac", "mp3", "m4a"])
def test_a_server_that_refuses_in_mid_file_is_no_fault_of_the_clip(
    bucket, monkeypatch, capfd, kind
):
    import s3fs

    source = AudioSource(upload(f"{bucket}/a", recording(kind, 12)), start=7.0, duration=2.0)
    read = byte_ranges.RemoteFile._request

    def revoking(file, offset, size):
        if offset:
            os.environ["AWS_SECRET_ACCESS_KEY"] = "revoked"
            s3fs.S3FileSystem.clear_instance_cache()
        return read(file, offset, size)

    monkeypatch.setattr(byte_ranges, "_REMOTE_BLOCK", 16_384)
    monkeypatch.setattr(byte_ranges.RemoteFile, "_request", revoking)
    monkeypatch.setattr(urls, "_FIRST_PATIENCE_SECONDS", 0)
    with pytest.raises(RemoteError, match="refused"):
        decode(source)
    assert capfd.readouterr().err == ""


@pytest.mark.slow
def test_a_clip_in_a_bucket_has_the_fingerprint_of_its_local_copy_and_a_stamp(tmp_path, bucket):
    paths = [upload(f"{bucket}/{n}.wav", CLIPS[n]) for n in range(3)]
    local = upload(str(tmp_path / "a.wav"), CLIPS[0])
    for part in [{}, {"start": 0.05}]:
        keys = [fingerprint(AudioSource(path, **part))[0] for path in [local, *paths]]
        assert keys[0] == keys[1] != keys[2]
    column = pa.array([{"path": path} for path in [*paths, local]], AUDIO_TYPE)
    before = stat_keys(column)
    upload(paths[2], CLIPS[2][::-1])
    assert [a == b for a, b in zip(before, stat_keys(column), strict=True)] == [1, 1, 0, 1]


def test_a_source_shows_no_credentials():
    source = AudioSource("https://me:secret@127.0.0.1/a.wav?signature=secret", start=1.0)
    assert repr(source) == "AudioSource('https://127.0.0.1/a.wav, from 1 s')"
