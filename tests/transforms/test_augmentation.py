import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import ttsdata
from tests.clips import voice
from ttsdata import Extractor, LogMel, Noise, Reverb, Speed, TTSDataModule, TTSDataset

RATE = 16_000


def rng(seed=0):
    return np.random.default_rng(seed)


def peak_hz(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples)


def tone(hz, seconds, rate=RATE):
    return (0.3 * np.sin(2 * np.pi * hz * np.arange(seconds * rate) / rate)).astype(np.float32)


def folder_of(path, rate=RATE, **sounds):
    path.mkdir(parents=True, exist_ok=True)
    for name, samples in sounds.items():
        soundfile.write(path / f"{name}.wav", samples, rate, "FLOAT")
    return path


@pytest.mark.parametrize("factor", [0.8, 0.93, 1.0, 1.15])
def test_speed_scales_the_length_and_the_pitch(factor):
    changed = Speed(factor, factor)(tone(1000, 1), RATE, rng())
    assert len(changed) == pytest.approx(RATE / factor, abs=1)
    assert peak_hz(changed) == pytest.approx(1000 * factor, abs=1)


@pytest.mark.parametrize("factor", [0.9, 1.1])
def test_speed_does_not_shift_the_sound_in_time(factor):
    changed = Speed(factor, factor)(tone(1000, 1), RATE, rng())
    expected = tone(1000 * factor, 2)[: len(changed)]
    np.testing.assert_allclose(changed[500:-500], expected[500:-500], atol=1e-3)


def test_a_tone_that_speed_lifts_out_of_the_band_does_not_fold_back():
    changed = Speed(1.1, 1.1)(tone(7600, 1), RATE, rng())
    assert np.abs(changed[500:-500]).max() < 1e-3


def test_speed_draws_from_its_whole_range_for_the_share_of_clips_asked():
    speed, random = Speed(0.9, 1.1, p=0.5), rng()
    lengths = np.array([len(speed(np.ones(990, np.float32), RATE, random)) for _ in range(600)])
    assert (lengths.min(), lengths.max()) == (900, 1100)
    assert np.mean(lengths == 990) == pytest.approx(0.5 + 0.5 / 21, abs=0.06)


@given(st.integers(600, 5000), st.sampled_from([0.5, 0.9, 0.97, 1.2]), st.sampled_from([0.5, 1]))
def test_speed_never_gives_more_frames_than_its_bound(samples, factor, p):
    speed, mel = Speed(factor, factor, p=p), LogMel()
    changed = speed(np.ones(samples, np.float32), RATE, rng(samples))
    assert mel.count_frames(len(changed)) <= speed.frames(np.array(mel.count_frames(samples)))


def test_the_budget_holds_for_slowed_clips(corpus_folder):
    data = TTSDataModule(corpus_folder, augment=[Speed(0.5, 0.6)], max_batch_seconds=4, val_size=0)
    batches = list(data.train_dataloader())
    assert max(batch.padded_seconds for batch in batches) <= 4
    clean = TTSDataset(corpus_folder).frames.sum() / 62.5
    assert sum(batch.seconds for batch in batches) > 1.5 * clean


@pytest.mark.parametrize("speed", [Speed(0.9, 1.1), Speed(1.0, 1.1)], ids=repr)
def test_speed_beside_an_extra_along_the_clip_is_refused_at_the_start(corpus_folder, speed):
    with pytest.raises(ValueError, match=r"Speed changes a clip's length.*'energy'"):
        TTSDataset(corpus_folder, extract={"energy": ttsdata.Energy()}, augment=[speed])
    peak = Extractor(lambda samples: samples.max(), axis="clip")
    dataset = TTSDataset(corpus_folder, extract={"peak": peak}, augment=[speed])
    dataset.set_epoch(0)
    assert dataset[0].extras["peak"] == ttsdata.load_audio(corpus_folder / "c000.wav").max()


@pytest.mark.parametrize(("seconds", "rate"), [(0.25, RATE), (5, RATE), (5, 44_100)])
def test_noise_is_added_at_the_ratio_asked_whatever_its_length_and_rate(tmp_path, seconds, rate):
    folder_of(tmp_path / "street" / "day", rate, hum=tone(3000, seconds, rate))
    (tmp_path / "README").write_text("Noises.")
    clean = voice(1)
    added = Noise(tmp_path, snr_db=12)(clean, RATE, rng()) - clean
    assert 10 * np.log10(np.sum(clean**2) / np.sum(added**2)) == pytest.approx(12, abs=0.01)
    assert peak_hz(added) == pytest.approx(3000, abs=2)
    assert added[-1000:].std() == pytest.approx(added[:1000].std(), rel=0.05)


def test_silence_in_the_noise_or_in_the_clip_gives_no_nan(tmp_path):
    noise = Noise(folder_of(tmp_path, gap=np.append(np.zeros(RATE), voice(1))), (10, 30))
    clean = tone(200, 0.2)
    added = np.array([noise(clean, RATE, rng(seed)) - clean for seed in range(40)])
    ratios = 10 * np.log10(np.sum(clean**2) / np.sum(added**2, axis=1))
    assert 10 <= ratios.min() < 14 < 26 < ratios.max() <= 30
    for step in noise, Reverb(tmp_path):
        assert not step(np.zeros(4000, np.float32), RATE, rng()).any()


def test_reverb_keeps_the_timing_and_the_power(tmp_path):
    response = np.zeros(2000, np.float32)
    response[[300, 1300]] = 0.5, 0.25
    clean = voice(0.7)
    expected = clean + 0.5 * np.append(np.zeros(1000), clean[:-1000])
    expected *= np.linalg.norm(clean) / np.linalg.norm(expected)
    wet = Reverb(folder_of(tmp_path, room=response))(clean, RATE, rng())
    np.testing.assert_allclose(wet, expected, atol=1e-5)


@pytest.mark.parametrize("kind", [Noise, Reverb])
def test_a_folder_without_usable_sound_is_named(tmp_path, corpus_folder, kind):
    folder = tmp_path / "sounds"
    with pytest.raises(FileNotFoundError, match="sounds"):
        kind(folder)
    folder_of(folder)
    with pytest.raises(ValueError, match="sounds has no audio files"):
        kind(folder)
    folder_of(folder, nothing=np.zeros(RATE))
    with pytest.raises(ValueError, match="sounds are silent"):
        TTSDataset(corpus_folder, augment=[kind(folder)])
    (folder / "broken.wav").write_bytes(b"not audio at all")
    with pytest.raises(ValueError, match=r"broken\.wav"):
        kind(folder)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Speed(1.1, 0.9), "least and a greatest"),
        (lambda: Speed(0, 1), "least and a greatest"),
        (lambda: Speed(float("nan")), "least and a greatest"),
        (lambda: Speed((0.9, 1.1)), "low must be a number"),
        (lambda: Speed(1.001, 1.002), "whole percents"),
        (lambda: Speed(p=50), "from 0 to 1"),
        (lambda: Noise(".", (30, 10)), "snr_db"),
        (lambda: Noise(".", "10"), "snr_db"),
        (lambda: Noise(None), "folder of noises"),
        (lambda: Noise(""), "no folder of noises"),
    ],
)
def test_bad_options_are_named(make, words):
    with pytest.raises(ttsdata.TTSDataError, match=words):
        make()


def test_a_step_in_the_wrong_list_is_named(corpus_folder):
    with pytest.raises(ValueError, match="Speed goes in augment="):
        TTSDataset(corpus_folder, transforms=[Speed()])
    with pytest.raises(ValueError, match="Crop goes in transforms="):
        TTSDataset(corpus_folder, augment=[ttsdata.Crop(8)])


@pytest.mark.slow
def test_draws_follow_the_epoch_and_not_the_workers(corpus_folder, tmp_path):
    sounds = folder_of(tmp_path / "sounds", one=voice(2, seed=1), two=voice(0.1, seed=2))

    def epochs(workers):
        augment = [Speed(), Reverb(sounds), Noise(sounds)]
        options = {"val_size": 3, "batch_size": 9, "num_workers": workers}
        data = TTSDataModule(corpus_folder, augment=augment, **options)
        train, validation = data.train_dataloader(), data.val_dataloader()
        return [next(iter(validation)), *train, *train]

    (validation, *alone), (_, *in_workers) = epochs(0), epochs(2)
    for one, other in zip(alone, in_workers, strict=True):
        np.testing.assert_array_equal(one["labels"], other["labels"])
    assert sorted(alone[0].frame_lengths) != sorted(alone[1].frame_lengths)
    clean = LogMel()(ttsdata.load_audio(corpus_folder / f"{validation.utterance_ids[0]}.wav"))
    frames = validation.frame_lengths[0]
    np.testing.assert_array_equal(validation["labels"][0, :frames], clean[:frames])
