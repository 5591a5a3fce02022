"""A new run from a model of ours validates on nothing that the model has trained on."""

import shutil

import pytest

from tests.dataset.test_splits import clips, quieter, renamed
from tests.tiny_models import TINY, quiet_trainer
from ttsdata import Mix, SpeechT5TTS, TTSDataError, TTSDataModule, TTSDataWarning

pytestmark = pytest.mark.filterwarnings("ignore:Changed since the model")


def held_by(module, source, val_size=6):
    """Train for a step, and return the numbers in the ids of the validation clips."""
    data = TTSDataModule(source, val_size=val_size, batch_size=2)
    quiet_trainer(max_steps=1, limit_val_batches=0).fit(module, data)
    return {int(example.id[-4:]) for example in (data.val_dataset or [])[:]}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    module = SpeechT5TTS(config=TINY, output_dir=folder / "voice")
    held = held_by(module, clips())
    module.trainer.save_checkpoint(folder / "a.ckpt")
    return folder / "voice", held


@pytest.mark.parametrize(
    ("source", "val_size"),
    [(lambda: renamed(clips()), 6), (clips, 12), (quieter, 0.5), (lambda: Mix({"a": clips()}), 6)],
)
def test_the_same_speech_keeps_its_side(first, source, val_size):
    voice, held = first
    assert held_by(SpeechT5TTS(voice), source(), val_size) == held


def test_weights_from_a_checkpoint_keep_it_too(first):
    voice, held = first
    module = SpeechT5TTS.load_from_checkpoint(voice.parent / "a.ckpt", output_dir=None)
    assert held_by(module, renamed(clips())) == held


def test_another_corpus_is_divided_as_ever_and_both_are_remembered(first, tmp_path):
    voice, held = first
    other = clips(seed=1, name="d")
    expected = {int(one.id[-4:]) for one in TTSDataModule(other, val_size=6).val_dataset[:]}
    assert held_by(SpeechT5TTS(voice, output_dir=tmp_path / "second"), other) == expected
    third = held_by(SpeechT5TTS(tmp_path / "second"), renamed(clips()))
    assert third
    assert third <= held


def test_a_record_that_is_damaged_or_absent_is_named(first, tmp_path):
    voice = shutil.copytree(first[0], tmp_path / "voice")
    (voice / "ttsdata_split.json").write_text("[]")
    with pytest.raises(TTSDataError, match=r"Cannot read .*ttsdata_split\.json"):
        held_by(SpeechT5TTS(voice), clips())
    (voice / "ttsdata_split.json").unlink()
    with pytest.warns(TTSDataWarning, match="does not record its training clips"):
        assert held_by(SpeechT5TTS(voice), clips()) == first[1]
