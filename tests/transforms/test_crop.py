import numpy as np
import pytest
import torch

from ttsdata import Crop, Energy, Extractor, LogMel, Reference, TTSDataModule, TTSDataset


@pytest.mark.parametrize("mel", [LogMel(), LogMel.hifigan()], ids=["speecht5", "hifigan"])
def test_a_crops_waveform_gives_its_frames_away_from_the_edges(corpus_folder, mel):
    data = TTSDataModule(corpus_folder, mel=mel, waveforms=True, transforms=[Crop(16)], val_size=0)
    (batch,) = data.train_dataloader()
    assert batch["labels"].shape == (12, 16, 80)
    assert batch.extras["waveform"].shape == (12, 16 * 256)
    again = mel(batch.extras["waveform"])
    torch.testing.assert_close(again[:, 2:13], batch["labels"][:, 2:13], atol=1e-4, rtol=0)


def test_frame_extras_follow_the_window_and_a_short_clip_stays_whole(corpus_folder):
    count = Extractor(lambda samples: np.arange(1 + len(samples) // 256), axis="frames")
    whole = TTSDataset(corpus_folder, extract={"frame": count})
    cropped = TTSDataset(corpus_folder, extract={"frame": count}, transforms=[Crop(40)])
    assert min(whole.frames) < 40 < max(whole.frames)
    assert cropped.frames.tolist() == [min(frames, 40) for frames in whole.frames]
    starts = set()
    for epoch in range(30):
        cropped.set_epoch(epoch)
        for crop, clip in zip(cropped[:], whole[:], strict=True):
            assert len(crop.features) == min(len(clip.features), 40)
            assert torch.equal(crop.features, clip.features[crop.extras["frame"]])
            starts.add((int(crop.extras["frame"][0]), len(clip.features) - 40))
    assert any(0 == start < last for start, last in starts)
    assert any(0 < start == last for start, last in starts)


@pytest.mark.parametrize("options", [{"features": False}, {"features_on_device": True}], ids=str)
def test_a_crop_without_stored_features_is_the_same_window(corpus_folder, options):
    def batch(**more):
        data = TTSDataModule(corpus_folder, waveforms=True, transforms=[Crop(16)], **more)
        return next(iter(data.train_dataloader()))

    usual, other = batch(), batch(**options).with_features()
    assert torch.equal(usual.extras["waveform"], other.extras["waveform"])
    assert torch.equal(usual["decoder_attention_mask"], other["decoder_attention_mask"])
    assert ("labels" in other) == ("features_on_device" in options)


def test_frames_that_a_crops_samples_cannot_give_are_not_made_up(corpus_folder):
    mel = LogMel(padding=0)
    data = TTSDataModule(corpus_folder, mel=mel, features_on_device=True, transforms=[Crop(12)])
    batch = next(iter(data.train_dataloader())).with_features()
    assert batch["labels"].shape[1] == 8
    assert (batch["labels"] != 0).all()


def test_extras_that_cannot_follow_the_window_are_refused(corpus_folder):
    extract = {"energy": Energy(), "some": Extractor(lambda samples: samples[::1000])}
    with pytest.raises(ValueError, match="Crop cannot cut the extra 'some'"):
        TTSDataset(corpus_folder, extract=extract, transforms=[Crop(16)])


@pytest.mark.parametrize("order", [1, -1])
def test_a_reference_is_not_cropped_and_stays_in_the_budget(corpus_folder, order):
    steps = [Crop(10), Reference(max_seconds=0.256)][::order]
    dataset = TTSDataset(corpus_folder, transforms=steps, train=False)
    assert (len(dataset[0].features), len(dataset[0].extras["reference"])) == (10, 16)
    assert set(dataset.frames) == {26}


@pytest.mark.parametrize("frames", [0, -3, 2.5, "32", None])
def test_a_bad_length_is_named(frames):
    with pytest.raises(ValueError, match="Crop's frames must be"):
        Crop(frames)
