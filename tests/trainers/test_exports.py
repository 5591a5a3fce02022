"""Each export goes through the loader of its trainer."""

import json
import shlex
from pathlib import Path

import pytest
import torch

from tests.export.awkward import SPEAKERS, TEXTS, awkward
from ttsdata import export_corpus


@pytest.fixture
def out(tmp_path):
    return tmp_path / "a voice's, folder"


def name_of(number, out):
    numbers = json.loads((out / "speakers.json").read_text())
    return {value: name for name, value in numbers.items()}[number]


def piper_clips(options):
    from piper.train.vits.dataset import VitsDataModule

    data = VitsDataModule(**options, trim_silence=False, validation_split=0, num_test_examples=0)
    data.prepare_data()
    data.setup("fit")
    names = {number: name for name, number in data.piper_config.speaker_id_map.items()}
    clips = [data.train_dataset.dataset[row] for row in range(len(data.train_dataset))]
    return [(clip.text, names and names[int(clip.speaker_id)]) for clip in clips]


def test_piper_reads_every_text_and_speaker_with_the_printed_options(out):
    (command,) = export_corpus(awkward(), out, to="piper").commands
    options = dict(word.partition(".")[2].split("=") for word in shlex.split(command)[4:])
    options |= {name: int(options[name]) for name in ("sample_rate", "num_speakers")}
    assert piper_clips(options) == [(TEXTS[id], SPEAKERS[id]) for id in TEXTS]


def test_piper_reads_ljspeech_without_losing_a_row_or_a_quotation_mark(out):
    export_corpus(awkward(), out, to="ljspeech")
    paths = {"csv_path": "metadata.csv", "audio_dir": "wavs", "cache_dir": "c", "config_path": "j"}
    options = {name: out / path for name, path in paths.items()}
    clips = piper_clips(options | {"espeak_voice": "en-us", "voice_name": "x"})
    expected = [text for id, text in TEXTS.items() if id not in ("bar", "lines")]
    assert [text.strip() for text, _ in clips] == expected


def test_matcha_reads_every_text_and_speaker_and_gets_standard_frames(out):
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from matcha.data.text_mel_datamodule import TextMelDataset

    export = export_corpus(awkward(), out, to="matcha")
    parsed = OverridesParser.create().parse_overrides(shlex.split(export.commands[0])[2:])
    given = {one.key_or_group.rpartition(".")[2]: one.value() for one in parsed}
    found = {}
    for side in ("valid", "train"):
        path = given[f"{side}_filelist_path"]
        dataset = TextMelDataset(path, given["n_spks"], given["cleaners"], data_parameters=given)
        items = [dataset[row] for row in range(len(dataset))]
        for item, cells in zip(items, dataset.filepaths_and_text, strict=True):
            found[Path(item["filepath"]).stem] = cells[2], name_of(item["spk"], out)
        assert len(items) >= 2
    assert [problem.id for problem in export.problems] == ["bar", "lines"]
    assert found == {id: (TEXTS[id], SPEAKERS[id]) for id in TEXTS if id not in ("bar", "lines")}
    frames = torch.cat([item["y"] for item in items], dim=1)
    assert (frames.mean(), frames.std()) == pytest.approx((0, 1), abs=1e-4)


def test_f5_reads_every_text(out):
    from f5_tts.model.dataset import CustomDataset
    from f5_tts.model.utils import convert_char_to_pinyin
    from f5_tts.train.datasets import prepare_csv_wavs

    export = export_corpus(awkward(), out, to="f5")
    path = shlex.split(export.commands[0])[3]
    pairs = prepare_csv_wavs.read_audio_text_pairs(path)
    assert {Path(audio).stem: text for audio, text in pairs} == TEXTS
    rows = [prepare_csv_wavs.process_audio_file(*pair, polyphone=True) for pair in pairs]
    texts = convert_char_to_pinyin(list(TEXTS.values()))
    dataset = CustomDataset(
        [
            {"audio_path": audio, "text": text, "duration": seconds}
            for (audio, _, seconds), text in zip(rows, texts, strict=True)
        ]
    )
    assert [dataset[row]["text"] for row in range(len(dataset))] == texts


def test_styletts2_keeps_every_symbol_and_speaker(out, tmp_path):
    from styletts2.meldataset import FilePathDataset, symbols
    from styletts2.utils import get_data_path_list

    from ttsdata import TextFrontend

    assert export_corpus(awkward(), out, to="styletts2").problems == []
    (tmp_path / "other.txt").write_text("ʌðɚ|0\n" * 2)
    found = {}
    for lines in get_data_path_list(out / "train_list.txt", out / "val_list.txt"):
        dataset = FilePathDataset(
            lines, out / "wavs", OOD_data=tmp_path / "other.txt", min_length=1
        )
        for row in range(len(dataset)):
            speaker, _, ids, *_, file, _ = dataset[row]
            said = "".join(symbols[id] for id in ids[1:-1])
            found[Path(file).stem] = said, name_of(speaker, out)
    spoken = TextFrontend("phonemes").read(list(TEXTS.values())).texts.to_pylist()
    assert found == {id: (said, SPEAKERS[id]) for id, said in zip(TEXTS, spoken, strict=True)}


def test_voxcpm_accepts_and_reads_every_text_and_speaker(out, tmp_path, monkeypatch):
    import datasets
    from voxcpm.training import load_audio_text_datasets, validate_manifest

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    export_corpus(awkward(), out, to="voxcpm")
    manifests = [str(out / f"{side}.jsonl") for side in ("train", "val")]
    for result in map(validate_manifest, manifests):
        assert (result.is_valid, result.warnings) == (True, [])
    found = {}
    for dataset in load_audio_text_datasets(*manifests):
        for row in dataset.cast_column("audio", datasets.Audio(decode=False)):
            found[Path(row["audio"]["path"]).stem] = row["text"], row["speaker"]
    assert found == {id: (TEXTS[id], SPEAKERS[id]) for id in TEXTS}
