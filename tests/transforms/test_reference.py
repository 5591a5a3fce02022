import shutil

import pytest
import soundfile
import torch

import ttsdata
from tests.clips import edit_row, read_rows, voice, write_corpus, write_rows
from tests.store.test_parts import scale_down
from ttsdata import BatchSpec, Extractor, LogMel, Reference, Tokenize, TTSDataModule, TTSDataset


def pairs(loader, epochs=1):
    """Each clip's id with its reference's."""
    return [
        pair
        for _ in range(epochs)
        for batch in loader
        for pair in zip(batch.utterance_ids, batch.extras["reference_id"], strict=True)
    ]


def test_references_are_all_other_clips_of_the_speaker_and_the_split(tmp_path):
    folder = write_corpus(tmp_path / "corpus", 18)
    data = TTSDataModule(folder, val_size=6, transforms=[Reference(columns=["id"])])
    for loader, epochs in (data.train_dataloader(), 40), (data.val_dataloader(), 1):
        ids = loader.dataset.column("id").to_pylist()
        allowed = {
            (a, b) for a in ids for b in ids if a != b and (int(a[1:]) - int(b[1:])) % 3 == 0
        }
        found = {pair for pair in pairs(loader, epochs) if pair[1]}
        assert found == allowed if epochs > 1 else set() < found <= allowed
    assert pairs(loader) == pairs(loader)


@pytest.mark.parametrize("of", ["features", "waveform", "every"])
@pytest.mark.parametrize("max_seconds", [None, 0.256])
def test_a_reference_is_a_window_of_its_clip(corpus_folder, of, max_seconds):
    makers = {"features": LogMel(), "waveform": lambda x: x, "every": lambda x: x[::16]}
    steps = [Reference(of, max_seconds, columns=["id"])]
    data = TTSDataModule(corpus_folder, extract={"every": makers["every"]}, transforms=steps)
    (batch,) = data.train_dataloader()
    rows = (batch.extras[f"reference{part}"] for part in ("", "_mask", "_id"))
    for values, mask, id in zip(*rows, strict=True):
        whole = makers[of](torch.from_numpy(ttsdata.load_audio(corpus_folder / f"{id}.wav")))
        size = {"features": 16, "waveform": 4096, "every": 256}[of] if max_seconds else len(whole)
        assert mask.sum() == size
        starts = (whole == values[0]).reshape(len(whole), -1).all(1).nonzero()
        assert any(torch.equal(whole[start : start + size], values[mask]) for start in starts)


@pytest.mark.parametrize("batch_size", [1, 12])
def test_a_speaker_with_one_recording_gets_an_empty_mask(corpus_folder, batch_size):
    shutil.copy(corpus_folder / "c001.wav", corpus_folder / "c002.wav")
    for row, speaker in enumerate(["alone", "twice", "twice"]):
        edit_row(corpus_folder, row, speaker=speaker)
    options = {"val_size": 0, "batch_size": batch_size, "num_workers": 1}
    data = TTSDataModule(corpus_folder, transforms=[Reference()], **options)
    for batch in data.train_dataloader():
        assert batch.extras["reference"].shape[2] == 80
        has_one = batch.extras["reference_mask"].any(1).tolist()
        assert has_one == [speaker.startswith("s") for speaker in batch.speakers]


def test_a_value_for_the_whole_clip_is_stacked_with_a_mask(corpus_folder):
    edit_row(corpus_folder, 0, speaker="alone")
    extract = {"start": Extractor(lambda samples: samples[:4], axis="clip")}
    data = TTSDataModule(
        corpus_folder, val_size=0, extract=extract, transforms=[Reference("start")]
    )
    (batch,) = data.train_dataloader()
    assert batch.extras["reference"].shape == (12, 4)
    assert batch.extras["reference_mask"].tolist() == [id != "c000" for id in batch.utterance_ids]


@pytest.mark.parametrize("max_seconds", [None, 0.4])
def test_the_budget_counts_references_with_their_padding(corpus_folder, max_seconds):
    steps = [Reference(max_seconds=max_seconds)]
    data = TTSDataModule(corpus_folder, val_size=0, max_batch_seconds=4, transforms=steps)
    used = [
        len(batch.texts) * (batch["labels"].shape[1] + batch.extras["reference"].shape[1]) / 62.5
        for batch in data.train_dataloader()
    ]
    assert 2.5 < max(used) <= 4


def test_a_clip_that_is_too_long_is_nobodys_reference(corpus_folder):
    soundfile.write(corpus_folder / "c000.wav", voice(5), 16_000)
    options = {"val_size": 0, "max_batch_seconds": 4, "max_skipped": 0.1}
    data = TTSDataModule(corpus_folder, transforms=[Reference(columns=["id"])], **options)
    with pytest.warns(ttsdata.TTSDataWarning, match="Skipped 1 of 12"):
        found = pairs(data.train_dataloader(), 10)
    assert {id for pair in found for id in pair} == {f"c{n:03}" for n in range(1, 12)}


def test_one_object_in_two_datasets_keeps_them_apart(corpus_folder):
    corpus, reference = ttsdata.read_corpus(corpus_folder), Reference(columns=["id"])
    ids = [f"c{n:03}" for n in range(12)]
    datasets = [
        TTSDataset(corpus.select(exclude_ids=other), transforms=[reference], train=False)
        for other in (ids[6:], ids[:6])
    ]
    for dataset, own in zip(datasets, (ids[:6], ids[6:]), strict=True):
        assert sorted(example.extras["reference_id"] for example in dataset[:]) == own


def test_what_a_reference_cannot_be_is_named_at_the_start(corpus_folder, tmp_path):
    store = ttsdata.prepare(corpus_folder, tmp_path / "store")
    for steps, words in [
        ([Reference("codes")], "of='codes'"),
        ([Reference("waveform")], "holds no waveform"),
        ([Reference(columns=["mood"])], "no column 'mood'"),
        ([Reference(), Reference()], "both called 'reference'"),
    ]:
        with pytest.raises(ValueError, match=words):
            TTSDataset(store, transforms=steps)
    with pytest.raises(ValueError, match="max_seconds must be positive"):
        Reference(max_seconds=0)
    with pytest.raises(ValueError, match="no longer says its text"):
        Reference(max_seconds=3, columns=["text"])


def test_a_caption_and_a_references_text_get_their_own_tokenizer(corpus_folder):
    for row in range(1, 12):
        edit_row(corpus_folder, row, caption="Très calme" + "!" * row)
    byte = ttsdata.ByteTokenizer()
    steps = [Tokenize("caption", byte), Reference(columns=["id", "text"])]
    steps.append(Tokenize("reference_text", byte))
    data = TTSDataModule(corpus_folder, val_size=0, keep="all", transforms=steps)
    (batch,), rows = data.train_dataloader(), read_rows(corpus_folder)
    for name, ids, key in [
        ("caption_ids", batch.utterance_ids, "caption"),
        ("reference_text_ids", batch.extras["reference_id"], "text"),
    ]:
        for id, row, mask in zip(
            ids, batch.extras[name], batch.extras[f"{name}_mask"], strict=True
        ):
            text = rows[int(id[1:])].get(key)
            assert row[mask].tolist() == (byte.encode(text).tolist() if text else [])
            assert (row[~mask] == byte.pad_token_id).all()


def test_a_transcript_is_tokenised_in_its_clips_language_and_a_caption_is_not(corpus_folder):
    german = {"text": "3 Hunde", "language": "de", "caption": "3 dogs"}
    write_rows(corpus_folder, [row | german for row in read_rows(corpus_folder)])
    said = {"text": "drei Hunde", "reference_text": "drei Hunde", "caption": "three dogs"}
    steps = [Reference(columns=["text"]), *map(Tokenize, said)]
    extras = TTSDataset(corpus_folder, keep="all", transforms=steps, train=False)[0].extras
    decode = ttsdata.SpeechT5Tokenizer().decode
    assert {name: decode(extras[f"{name}_ids"].tolist(), True) for name in said} == said


def test_a_column_that_cannot_be_tokenised_is_named_at_the_start(corpus_folder):
    for row in range(12):
        edit_row(corpus_folder, row, caption="Спокойный голос", age=row)
    for column, words in [
        ("mood", "keep="),
        ("age", "holds int64"),
        ("caption", "'caption'.*lacks"),
    ]:
        with pytest.raises(ValueError, match=words):
            TTSDataset(corpus_folder, keep="all", transforms=[Reference(), Tokenize(column)])


def test_batches_can_have_a_few_fixed_shapes(tmp_path):
    folder = write_corpus(tmp_path / "corpus", 30)
    spec = BatchSpec(frame_multiple=32, token_multiple=64, extra_multiple=64)
    data = TTSDataModule(folder, spec=spec, batch_size=4, drop_last=True, transforms=[Reference()])
    shapes = {
        (*batch["input_ids"].shape, batch["labels"].shape[1], batch.extras["reference"].shape[1])
        for _ in range(3)
        for batch in data.train_dataloader()
    }
    assert shapes == {(4, 64, 32, 64), (4, 64, 64, 64)}


def test_a_store_in_parts_gives_references_from_each_clips_own_part(tmp_path, monkeypatch):
    scale_down(monkeypatch)
    corpus = write_corpus(tmp_path / "corpus", 225, seconds=(0.1, 0.3))
    store = ttsdata.prepare(corpus, tmp_path / "store", num_workers=0)
    steps = [ttsdata.Standardize(), Reference(columns=["id"])]
    data = TTSDataModule(store.path, val_size=9, max_batch_seconds=8, transforms=steps)
    found = dict(pairs(data.train_dataloader()))
    assert len(found) == 216
    homes = {
        row["id"]: (number, row["speaker"])
        for number, part in enumerate(store.parts())
        for row in part.index.to_pylist()
    }
    for clip, reference in found.items():
        others = {other for other in found if homes[other] == homes[clip]} - {clip}
        assert reference in (others or {""})


def test_a_mix_gives_references_from_each_clips_own_source(tmp_path):
    mix = ttsdata.Mix({name: write_corpus(tmp_path / name, 6) for name in ("one", "two")})
    found = pairs(
        TTSDataModule(mix, val_size=0, transforms=[Reference(columns=["id"])]).train_dataloader()
    )
    assert len(found) == 12
    assert all(a[:4] == b[:4] and abs(int(a[-3:]) - int(b[-3:])) == 3 for a, b in found)


@pytest.mark.parametrize("is_mixed", [False, True])
@pytest.mark.parametrize("unnamed", [4, 12])
def test_clips_without_a_speaker_are_one_voice_only_if_none_has_one(
    corpus_folder, unnamed, is_mixed
):
    for row in range(unnamed):
        edit_row(corpus_folder, row, speaker=None)
    source = ttsdata.Mix({"a": corpus_folder}) if is_mixed else corpus_folder
    examples = TTSDataset(source, transforms=[Reference()])[:]
    has_one = [len(example.extras["reference"]) > 0 for example in examples]
    assert has_one == [row >= unnamed or unnamed == 12 for row in range(12)]


def test_a_repr_names_every_option_that_is_not_at_its_default():
    assert repr(Reference()) == "Reference(of='features', max_seconds=None)"
    assert repr(Reference("waveform", 2, name="prompt", columns=["id"])) == (
        "Reference(of='waveform', max_seconds=2.0, name='prompt', columns=('id',))"
    )
