"""The page about other models trains three real classes, and its other examples work."""

import re
import shutil

import pytest
import soundfile
import torch

import ttsdata
from tests.clips import read_rows, voice, write_rows
from tests.models.hub import WAV2VEC2, downloaded
from tests.test_docs import ROOT, examples
from ttsdata.cli.demo import SAMPLE

PAGE = ROOT / "docs/other-models.md"


def other_blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.M)


@pytest.mark.slow
def test_three_models_learn_from_at_most_five_lines_of_data_code(tmp_path, monkeypatch):
    downloaded(WAV2VEC2), downloaded("kyutai/mimi")
    corpus = shutil.copytree(SAMPLE, tmp_path / "my-corpus")
    write_rows(corpus, sorted(read_rows(corpus), key=lambda row: len(row["text"]))[:7])
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    names, trained, blocks = {}, [], examples(PAGE)
    for before, code in zip(["", *blocks], blocks, strict=False):
        exec(code, names)
        if losses := names.pop("losses", None):
            assert "TTSDataModule(" in before
            assert len(before.splitlines()) <= 5
            assert losses[-1] < 0.97 * losses[0]
            trained.append(losses)
    assert len(trained) == 3
    assert {len(batch.texts) for batch in names["data"].train_dataloader()} == {4}


@pytest.mark.parametrize("block", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_the_augmentations_change_the_sound_repeatably(corpus_folder, monkeypatch, block):
    if block:
        pytest.importorskip("audiomentations")
    monkeypatch.chdir(corpus_folder.rename(corpus_folder.with_name("my-corpus")).parent)
    (noises := corpus_folder.with_name("noises")).mkdir()
    soundfile.write(noises / "hum.wav", voice(1), 16_000)

    def labels(code):
        exec(code, names := {"ttsdata": ttsdata})
        return next(iter(names["data"].train_dataloader()))["labels"]

    changed = labels(other_blocks("py")[block])
    assert torch.equal(changed, labels(other_blocks("py")[block]))
    assert not torch.equal(changed, labels("data = ttsdata.TTSDataModule('my-corpus')"))
