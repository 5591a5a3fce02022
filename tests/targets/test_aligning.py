"""Piper's and Matcha's targets where no trainer is needed. tests/trainers has the comparisons."""

import json

import pytest

from ttsdata import (
    BatchSpec,
    Crop,
    LogMel,
    Matcha,
    Piper,
    Standardize,
    TTSDataError,
    TTSDataModule,
    TTSDataset,
    TTSDataWarning,
    prepare,
    read_corpus,
)
from ttsdata.cli.demo import SAMPLE


def corpus_of(folder, speakers, texts=None):
    clips = read_corpus(SAMPLE)
    lines = []
    for number, speaker in enumerate(speakers):
        clip = clips[number]
        text = (texts or {}).get(number, clip.text)
        row = {"id": f"c{number}", "audio": str(clip.audio.path), "text": text, "speaker": speaker}
        lines.append(json.dumps(row) + "\n")
    manifest = folder / f"{'-'.join(speakers)}.jsonl"
    manifest.write_text("".join(lines))
    return manifest


def voice_file(folder, *, without="", **changes):
    path = folder / "voice.onnx.json"
    Piper.save_voice(TTSDataset(corpus_of(folder, ["x"]), target="piper"), path)
    config = json.loads(path.read_text()) | changes
    config["phoneme_id_map"].pop(without, None)
    path.write_text(json.dumps(config))
    return path


def test_a_voice_brings_its_rate_and_its_speakers_numbers(tmp_path):
    numbers = {"zoe": 0, "bob": 2, "ann": 3}
    voice = voice_file(tmp_path, speaker_id_map=numbers, audio={"sample_rate": 16_000})
    dataset = TTSDataset(corpus_of(tmp_path, ["ann", "zoe"]), target=Piper(voice))
    assert dataset.mel.sample_rate == 16_000
    assert dataset.collator()(dataset[:]).speaker_ids.tolist() == [3, 0]
    with pytest.raises(TTSDataError, match="speaker 'eve' has no number"):
        TTSDataset(corpus_of(tmp_path, ["ann", "eve"]), target=Piper(voice))


def test_a_phoneme_that_the_voice_lacks_is_named_with_its_clip(tmp_path):
    voice = voice_file(tmp_path, without="ʒ")
    with pytest.raises(TTSDataError, match=r"(?s)c1.*ʒ|ʒ.*c1"):
        TTSDataset(corpus_of(tmp_path, "ab", {0: "No.", 1: "A measure."}), target=Piper(voice))


def test_a_clip_with_more_ids_than_frames_is_left_out(tmp_path):
    corpus = corpus_of(tmp_path, "ab", {0: "No.", 1: "Wow" + " !" * 900})
    with pytest.warns(TTSDataWarning, match="cannot align"):
        dataset = TTSDataset(corpus, target="matcha", max_skipped=0.5)
    assert dataset.column("id").to_pylist() == ["c0"]


@pytest.mark.parametrize(
    ("target", "option"),
    [
        ("piper", {"mel": LogMel.hifigan()}),
        ("piper", {"waveforms": False}),
        ("piper", {"transforms": [Standardize()]}),
        ("matcha", {"transforms": [Crop(32)]}),
        ("matcha", {"spec": BatchSpec(frame_multiple=6)}),
        ("matcha", {"spec": BatchSpec(pad_value=-100)}),
        ("matcha", {"features": False}),
    ],
)
def test_an_option_that_the_trainer_cannot_use_is_named(target, option):
    (name,) = option
    with pytest.raises(TTSDataError, match=f"'{target}' cannot work with the given {name}="):
        TTSDataModule(SAMPLE, target=target, **option)


def test_a_store_gives_its_target_the_corpuss_batch_and_refuses_others(tmp_path):
    corpus = corpus_of(tmp_path, "ab")
    store = prepare(corpus, tmp_path / "store", target="piper", num_workers=0)
    data = TTSDataModule(store, target="piper", val_size=0, num_workers=1)
    (batch,) = data.train_dataloader()
    direct = TTSDataset(corpus, target="piper")
    expected = direct.collator()([direct[int(id[1:])] for id in batch.utterance_ids])
    assert batch.spectrograms.equal(expected.spectrograms)
    assert batch.audios.equal(expected.audios)
    with pytest.raises(TTSDataError, match="--target matcha"):
        TTSDataset(store, target="matcha")
    with pytest.raises(TTSDataError, match="made for the target 'piper'"):
        TTSDataModule(store).setup()


def test_a_checkpoint_keeps_the_statistics_and_refuses_moved_speakers(tmp_path):
    first = TTSDataModule(corpus_of(tmp_path, "bc"), target="matcha", val_size=0)
    statistics = Matcha.statistics_of(first)
    grown = TTSDataModule(corpus_of(tmp_path, "bcd"), target="matcha", val_size=0)
    assert Matcha.statistics_of(grown) != statistics
    grown.load_state_dict(first.state_dict())
    assert Matcha.statistics_of(grown) == statistics
    moved = TTSDataModule(corpus_of(tmp_path, "bca"), target="matcha", val_size=0)
    with pytest.raises(TTSDataError, match="'b' was number 0 in the checkpoint, and is now 1"):
        moved.load_state_dict(first.state_dict())


def test_one_voice_has_no_speaker_ids_and_numbers_keep_their_order(tmp_path):
    corpus = corpus_of(tmp_path, ["10", "9"])
    dataset = TTSDataset(corpus, target="matcha")
    assert dataset.collator()(dataset[:])["spks"].tolist() == [1, 0]
    dataset = TTSDataset(corpus, target=Matcha(speakers="one"))
    assert dataset.collator()(dataset[:])["spks"] is None


def test_a_small_corpus_validates_on_the_two_clips_that_matcha_plots(tmp_path):
    data = TTSDataModule(corpus_of(tmp_path, "aabb"), target="matcha", num_workers=0)
    (batch,) = data.val_dataloader()
    assert len(batch["y"]) == 2


def test_a_saved_voice_fits_its_corpus_with_an_unnamed_speaker(tmp_path):
    corpus = corpus_of(tmp_path, ["ann", ""])
    Piper.save_voice(TTSDataset(corpus, target="piper"), tmp_path / "voice.json")
    dataset = TTSDataset(corpus, target=Piper(tmp_path / "voice.json"))
    assert dataset.collator()(dataset[:]).speaker_ids.tolist() == [1, 0]


def test_a_voice_of_two_languages_is_saved_only_with_the_one_to_read(tmp_path):
    manifest = corpus_of(tmp_path, "aaa")
    rows = zip(manifest.read_text().splitlines(), ["en", "en", "es"], strict=True)
    manifest.write_text(
        "\n".join(json.dumps(json.loads(row) | {"language": tag}) for row, tag in rows)
    )
    dataset = TTSDataset(manifest, target="piper")
    with pytest.raises(TTSDataError, match=r"in en, es.*language="):
        Piper.save_voice(dataset, tmp_path / "voice.json")
    Piper.save_voice(dataset, tmp_path / "voice.json", language="es")
    assert json.loads((tmp_path / "voice.json").read_text())["espeak"] == {"voice": "es"}
