"""The same speech is never on both sides, in a new run or in a resumed one."""

import os
import shutil
import warnings

import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.clips import read_rows, records, voice, write_rows
from tests.store.test_parts import scale_down
from tests.tiny_models import quiet_trainer
from tests.training.test_ddp import flat
from tests.training.test_ddp import run as run_ranks
from tests.training.test_resume import Recorder, fit
from ttsdata import (
    ASRDataModule,
    Cleaning,
    Corpus,
    Mix,
    Speed,
    TTSDataError,
    TTSDataModule,
    TTSDataWarning,
    prepare,
    read_corpus,
)
from ttsdata.audio.source import AudioSource, as_source
from ttsdata.dataset.speech import SPEECH, find_shared

pytestmark = pytest.mark.filterwarnings("ignore:Changed since the checkpoint. the corpus")
no_warnings = pytest.mark.filterwarnings("error::ttsdata.TTSDataWarning")


def write_copies(folder, endings, count=20):
    """`wav-3` and `flac-3` are the same samples. All clips are equally long."""
    folder.mkdir()
    rows = []
    for ending in endings:
        for n in range(count):
            samples = (voice(0.1, seed=n) * 2**15).astype(np.int16)
            soundfile.write(folder / f"{n}.{ending}", samples, 16_000)
            rows.append({"id": f"{ending}-{n}", "audio": f"{n}.{ending}", "text": "a"})
    write_rows(folder, rows)
    return folder


def write_windows(folder, count, *, step=0.2, length=0.5):
    """Slices `w-0`, `w-1`... of one recording."""
    folder.mkdir()
    soundfile.write(folder / "talk.wav", voice(count * step + length), 16_000)
    row = {"audio": "talk.wav", "text": "a", "duration": length}
    write_rows(folder, [row | {"id": f"w-{n}", "offset": n * step} for n in range(count)])
    return folder


def numbers(ids):
    return [int(id.rpartition("-")[2]) for id in ids]


def sides(data):
    loaders = data.train_dataloader(), data.val_dataloader()
    return [[id for batch in loader for id in batch.utterance_ids] for loader in loaders]


def as_older_release(monkeypatch):
    monkeypatch.setattr("ttsdata.extract.extraction._sound_hash", lambda _: np.empty(0, np.float32))


@no_warnings
@pytest.mark.parametrize("kind", [TTSDataModule, ASRDataModule])
@pytest.mark.parametrize("precompute", [True, False])
@pytest.mark.parametrize("is_older", [False, True])
def test_lossless_copies_count_once_and_stay_together(
    tmp_path, monkeypatch, kind, precompute, is_older
):
    if is_older:
        as_older_release(monkeypatch)
    folder = write_copies(tmp_path / "corpus", ["wav", "flac"])
    train, held = sides(kind(folder, val_size=5, precompute=precompute, num_workers=0))
    assert (len(train), len(held), len(set(numbers(held)))) == (30, 10, 5)
    assert not set(numbers(train)) & set(numbers(held))


@pytest.mark.filterwarnings("ignore:.*name no speaker")
@pytest.mark.parametrize("join", [Mix, lambda sources: list(sources.values())])
@pytest.mark.parametrize("is_older", [False, True])
def test_copies_in_a_store_and_a_corpus_stay_together(tmp_path, monkeypatch, join, is_older):
    with monkeypatch.context() as patch:
        if is_older:
            as_older_release(patch)
        cleaning = None if is_older else Cleaning(loudness=-40)
        store = prepare(write_copies(tmp_path / "a", ["wav"]), tmp_path / "s", cleaning=cleaning)
    source = join({"a": store, "b": write_copies(tmp_path / "b", ["flac"])})
    train, held = sides(TTSDataModule(source, val_size=4, precompute=False, num_workers=0))
    assert len(train) + len(held) == 40
    assert held
    assert not set(numbers(train)) & set(numbers(held))


def test_a_corpus_of_one_clips_copies_cannot_be_divided():
    rows = [records(1)[0] | {"id": name} for name in "abc"]
    with pytest.raises(TTSDataError, match="copies of a clip count as one"):
        TTSDataModule(Corpus.from_records(rows)).setup()


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_chain_of_slices_is_cut_once_and_the_cut_is_reported(tmp_path, in_memory):
    corpus = write_windows(tmp_path / "corpus", 30)
    if in_memory:
        talk = as_source((voice(7), 16_000)).data
        slices = [AudioSource(data=talk, start=n * 0.2, duration=0.5) for n in range(30)]
        rows = [{"id": f"w-{n}", "audio": one, "text": "a"} for n, one in enumerate(slices)]
        corpus = Corpus.from_records(rows)
    data = TTSDataModule(corpus, val_size=6)
    with pytest.warns(TTSDataWarning, match="Skipped 2 of 30"):
        train, held = sides(data)
    assert (sorted(numbers(train)), sorted(numbers(held))) == ([*range(22)], [*range(24, 30)])
    assert [(p.id, p.kind) for p in data.problems] == [
        (id, "overlaps_validation") for id in ("w-22", "w-23")
    ]


@no_warnings
def test_slices_that_only_touch_are_divided_by_their_ids(tmp_path):
    slices = write_windows(tmp_path / "corpus", 30, length=0.21)
    apart = Corpus.from_records([row | {"id": f"w-{n}"} for n, row in enumerate(records(30))])
    held = [sorted(sides(TTSDataModule(one, val_size=0.3))[1]) for one in (slices, apart)]
    assert held[0] == held[1]


SLICES = st.lists(
    st.tuples(st.integers(0, 2), st.integers(-1, 1), st.integers(0, 9), st.integers(1, 5)),
    max_size=8,
)


@given(SLICES, SLICES)
def test_slices_share_speech_where_recording_channel_and_time_meet(ours, theirs):
    def speech(slices):
        rows = [(0, 0, 0, r, r, 0, c, 100 * at, 100 * (at + n), 0) for r, c, at, n in slices]
        return np.array(rows, SPEECH)

    def heard(recording, channel, start, length):
        channels = [0, 1] if channel < 0 else [channel]
        times = range(start, start + length)
        return {(recording, c, time) for c in channels for time in times if recording}

    for one, partner in zip(ours, find_shared(speech(ours), speech(theirs)), strict=True):
        sharing = [n for n, other in enumerate(theirs) if heard(*one) & heard(*other)]
        assert partner in (sharing or [-1])


@pytest.mark.parametrize("name", ["val_data", "test_data"])
def test_the_users_own_clips_that_overlap_training_are_named(tmp_path, name):
    wav, flac = (write_copies(tmp_path / end, [end], 1) for end in ("wav", "flac"))
    windows = read_corpus(write_windows(tmp_path / "windows", 9))
    cases = [(wav, flac, "'wav-0' and 'flac-0'"), (windows[:5], windows[6:], "'w-4' and 'w-6'")]
    for train, other, pair in cases:
        with pytest.warns(TTSDataWarning, match=f"speech of 1 clip.*{pair}"):
            TTSDataModule(train, val_size=0, **{name: other}).setup()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Skipped")
def test_a_large_store_trains_on_no_speech_of_its_validation_clips(tmp_path, monkeypatch):
    scale_down(monkeypatch)
    corpora = write_copies(tmp_path / "a", ["wav", "flac"], 110), write_windows(tmp_path / "b", 220)
    for corpus, reach in zip(corpora, (0, 2), strict=True):
        store = prepare(corpus, tmp_path / f"store-{reach}", num_workers=0)
        data = TTSDataModule(store, val_size=5, shuffle_window=3)
        train, held = sides(data)
        assert np.abs(np.subtract.outer(numbers(train), numbers(held))).min() == reach + 1
        assert len({*train, *held, *(problem.id for problem in data.problems)}) == 220
    with pytest.warns(TTSDataWarning, match="in both the training and the validation"):
        sides(TTSDataModule(store, val_data=read_corpus(corpus)[:1], shuffle_window=3))


class Witness(Recorder):
    """Tells clips by their spectrograms, whatever their ids."""

    def __init__(self, **options):
        super().__init__(**options)
        self.trained, self.validated = set(), {}

    def training_step(self, batch, batch_idx):
        self.trained.update(batch["labels"][:, 0, 0].tolist())
        return super().training_step(batch, batch_idx)

    def validation_step(self, batch, batch_idx):
        self.validated.update(
            zip(batch["labels"][:, 0, 0].tolist(), batch.utterance_ids, strict=True)
        )


def sittings(folder, *runs, estimates=False):
    """Each `(source, options)` resumes from the one before, for a whole epoch at least."""
    checkpoint, trained, modules = None, set(), []
    for number, (source, options) in enumerate(runs):
        module = Witness(estimates=estimates)
        data = {"val_size": 6, "batch_size": 8} | options
        fit(source, checkpoint, module, data, max_epochs=2 * number + 1)
        checkpoint = folder / f"{number}.ckpt"
        module.trainer.save_checkpoint(checkpoint)
        trained |= module.trained
        assert not trained & module.validated.keys()
        modules.append(module)
    return modules


def clips(count=30, seed=0, name="c"):
    return Corpus.from_records(records(count, seed=seed, name=name))


def renamed(corpus):
    return Corpus.from_records(
        [{"id": f"x{u.id}", "audio": u.audio, "text": u.text} for u in corpus]
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda corpus: corpus[:18],
        lambda corpus: [corpus, clips(seed=1, name="d")],
        lambda corpus: Mix({"old": corpus, "new": clips(seed=1)}),
        lambda corpus: Mix.by(corpus),
        renamed,
    ],
)
def test_a_resumed_run_keeps_its_validation_clips_when_the_data_change(tmp_path, change):
    runs = (clips(), {}), (change(clips()), {}), (clips(), {})
    first, second, third = sittings(tmp_path, *runs, estimates=True)
    assert first.validated.keys() & second.validated.keys()
    assert not first.validated.keys() & second.trained
    assert third.validated == first.validated


@pytest.mark.parametrize(("most_kept", "new_clips"), [(100, 6), (10, 0)])
def test_a_new_source_is_validated_on_if_the_checkpoint_knows_it_to_be_new(
    tmp_path, monkeypatch, most_kept, new_clips
):
    monkeypatch.setattr("ttsdata.dataset.history.MOST_TRAINED_CLIPS", most_kept)
    sources = {"a": clips(), "copy": renamed(clips()), "new": clips(seed=1)}
    first, second = sittings(tmp_path, (Mix({"a": clips()}), {}), (Mix(sources), {}))
    new = {key for key, id in second.validated.items() if id.startswith("new/")}
    assert (len(new), second.validated.keys() - new) == (new_clips, first.validated.keys())


def quieter(count=30, name="c"):
    rows = records(30, name=name)[:count]
    return Corpus.from_records([row | {"audio": (row["audio"][0] * 0.8, 16_000)} for row in rows])


def test_processed_clips_keep_their_side_by_their_ids_and_texts(tmp_path):
    first, second = sittings(tmp_path, (clips(), {}), (quieter(18), {}))
    assert set(second.validated.values()) == {id for id in first.validated.values() if id < "c0018"}
    assert second.validated


def test_clips_that_were_processed_and_renamed_are_not_validated_on(tmp_path):
    with pytest.warns(TTSDataWarning, match="does not validate"):
        _, second = sittings(tmp_path, (clips(), {}), (quieter(name="x"), {}))
    assert not second.validated


def test_val_data_that_is_training_data_at_another_gain_is_named():
    with pytest.warns(TTSDataWarning, match="speech of 3 clip.*'c0000' and 'c0000'"):
        TTSDataModule(clips(), val_data=quieter(3)).setup()


@no_warnings
def test_another_reading_of_the_same_script_is_no_leak():
    TTSDataModule(clips(), val_data=clips(seed=1)).setup()


@pytest.mark.filterwarnings("ignore:Skipped")
def test_a_recording_that_was_moved_and_cut_again_keeps_its_held_stretch(tmp_path):
    before = write_windows(tmp_path / "before", 30)  # 4.8 s to the end is held, up to 4.7 trained
    after = shutil.copytree(before, tmp_path / "after")
    row = {"audio": "talk.wav", "text": "b", "duration": 0.5}
    write_rows(after, [row | {"id": f"r-{n}", "offset": n * 0.2 + 0.1} for n in range(30)])
    _, second = sittings(tmp_path, (before, {}), (after, {}))
    assert set(numbers(second.validated.values())) == set(range(23, 30))


@pytest.mark.parametrize("link", [os.symlink, os.link, shutil.copy])
def test_slices_overlap_under_any_name_of_their_recording(tmp_path, link):
    train = write_windows(tmp_path / "train", 3)
    (tmp_path / "other").mkdir()
    link(train / "talk.wav", tmp_path / "other" / "same.wav")
    row = {"id": "v", "audio": "same.wav", "text": "b", "offset": 0.8, "duration": 0.2}
    write_rows(tmp_path / "other", [row])
    with pytest.warns(TTSDataWarning, match="'w-2' and 'v'"):
        TTSDataModule(train, val_data=tmp_path / "other").setup()


@pytest.mark.parametrize(
    ("before", "count", "after", "validates"),
    [
        (6, 30, 6, True),
        (6, 18, 6, False),
        (6, 30, 9, False),
        (0, 30, 0.3, False),
        (0.3, 18, 0.3, False),
        (0.3, 18, 0.6, False),
        (0.02, 30, 0.5, True),
    ],
)
def test_a_checkpoint_without_its_split_validates_only_on_what_it_held(
    tmp_path, before, count, after, validates
):
    (first,) = sittings(tmp_path, (clips(), {"val_size": before}))
    checkpoint = torch.load(tmp_path / "0.ckpt")
    del checkpoint["TTSDataModule"]["split"]
    torch.save(checkpoint, tmp_path / "0.ckpt")
    second = Witness()
    with warnings.catch_warnings(record=True, action="always") as caught:
        fit(clips()[:count], tmp_path / "0.ckpt", second, {"val_size": after}, max_epochs=3)
    held = {id for id in first.validated.values() if id < f"c{count:04}"}
    assert set(second.validated.values()) == (held if validates else set())
    assert any("does not validate" in str(one.message) for one in caught) != validates


def test_a_checkpoint_without_its_split_does_not_go_by_new_ids(tmp_path):
    sittings(tmp_path, (clips(), {"val_size": 0.3}))
    checkpoint = torch.load(tmp_path / "0.ckpt")
    del checkpoint["TTSDataModule"]["split"]
    torch.save(checkpoint, tmp_path / "0.ckpt")
    second = Witness()
    with pytest.warns(TTSDataWarning, match="does not validate.*release that kept no split"):
        fit(renamed(clips()), tmp_path / "0.ckpt", second, {"val_size": 0.3}, max_epochs=2)
    assert not second.validated


def test_speakers_keep_their_numbers_when_a_resumed_run_has_others():
    def data_of(*names):
        rows = [row | {"speaker": name} for row, name in zip(records(2), names, strict=True)]
        data = TTSDataModule(Corpus.from_records(rows), val_size=0)
        data.setup()
        return data

    later = data_of("al", "bo")
    later.load_state_dict(data_of("bo", "cy").state_dict())
    (batch,) = later.train_dataloader()
    assert dict(zip(batch.speakers, batch.speaker_ids.tolist(), strict=True)) == {"bo": 0, "al": 2}


def test_val_data_has_the_column_that_training_is_mixed_by_or_is_said_to_lack_it(tmp_path):
    train, held = (write_windows(tmp_path / str(n), n, step=0.5) for n in (4, 2))
    write_rows(train, [row | {"mood": "calm"} for row in read_rows(train)])
    with pytest.warns(TTSDataWarning, match="validation clips lack 'mood'"):
        TTSDataModule(Mix.by(train, "mood"), val_data=held).setup()
    write_rows(held, [row | {"mood": "shy"} for row in read_rows(held)])
    (batch,) = TTSDataModule(Mix.by(train, "mood"), val_data=held).val_dataloader()
    assert batch.extras["mood"] == ["shy", "shy"]


def test_a_run_that_has_trained_on_every_clip_says_that_it_cannot_validate(tmp_path):
    with pytest.warns(TTSDataWarning, match="does not validate"):
        _, second = sittings(tmp_path, (clips(), {"val_size": 0}), (clips(), {}))
    assert not second.validated


def test_a_smaller_val_size_is_followed_and_a_larger_one_is_named(tmp_path):
    runs = [(clips(), {"val_size": size}) for size in (6, 4, 9)]
    with pytest.warns(TTSDataWarning, match=r"val_size \(4 to 9\). 5 clip"):
        modules = sittings(tmp_path, *runs)
    assert [len(module.validated) for module in modules] == [6, 4, 4]


@pytest.mark.slow
def test_two_ranks_resume_with_the_split_of_one(tmp_path):
    (first,) = sittings(tmp_path, (clips(), {}))
    data = TTSDataModule(prepare(clips()[:22], tmp_path / "store"), val_size=6, batch_size=4)
    ranks = run_ranks(tmp_path, Recorder(), data, checkpoint=tmp_path / "0.ckpt", max_epochs=3)
    held = {id for id in first.validated.values() if id < "c0022"}
    assert len(held) < 6
    assert set(flat(*(rank["validation"] for rank in ranks))) == held
    assert len(set(flat(*(rank["train"] for rank in ranks))) - held) == 22 - len(held)


def test_val_data_that_the_checkpoint_trained_on_is_named(tmp_path):
    fit(clips(), data={"val_size": 0}, max_epochs=1).trainer.save_checkpoint(tmp_path / "a.ckpt")
    with pytest.warns(TTSDataWarning, match="an earlier clip and 'c0028'"):
        fit(clips()[:28], tmp_path / "a.ckpt", data={"val_data": clips()[28:]})


def test_validating_a_checkpoint_uses_its_split(tmp_path):
    (first,) = sittings(tmp_path, (clips(), {}))
    module, data = Witness(), TTSDataModule(clips()[:18], val_size=6)
    quiet_trainer().validate(module, data, tmp_path / "0.ckpt", verbose=False)
    assert module.validated
    assert module.validated.keys() <= first.validated.keys()


def louder_by(gain):
    return lambda samples, rate, rng: samples * gain


@pytest.mark.parametrize("make", [lambda top: Speed(0.9, top), louder_by])
def test_only_a_changed_augmentation_is_named(tmp_path, make, recwarn):
    def run(value, checkpoint=None, epochs=2):
        data = {"augment": [make(value)], "num_workers": 0}
        return fit(clips(8), checkpoint, data=data, max_epochs=epochs)

    run(1.1, epochs=1).trainer.save_checkpoint(tmp_path / "a.ckpt")
    assert torch.load(tmp_path / "a.ckpt", weights_only=True)["TTSDataModule"]["split"]
    run(1.1, tmp_path / "a.ckpt")
    assert not [one for one in recwarn if one.category is TTSDataWarning]
    with pytest.warns(TTSDataWarning, match="Changed since the checkpoint: the augmentation"):
        run(1.05, tmp_path / "a.ckpt")
