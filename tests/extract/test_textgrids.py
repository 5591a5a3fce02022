import re

import numpy as np
import pytest
import soundfile
import torch

import ttsdata
from tests.clips import voice, write_rows
from ttsdata import Cleaning, Durations, Energy, TTSDataModule, TTSDataset, TTSDataWarning
from ttsdata.cli.main import main
from ttsdata.errors import PathError, UsageError

# At 62.5 frames a second, these end at the frames 10, 30, 40 and 50, and a second has 63.
PHONES = [("", 0.16), ("HH", 0.48), ("AY1", 0.64), ("tʰ", 0.8), ("sp", 1.0)]
SAID = ["sil", "HH", "AY1", "tʰ", "sp", "</s>"]
FRAMES = [10, 20, 10, 10, 13, 0]
TEXT = "High tide at the harbour."


def textgrid(phones=PHONES, words="high tide at the harbour", *, speaker=""):
    seconds = phones[-1][1]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0"]
    lines += [f"xmax = {seconds}", "tiers? <exists>", "size = 2", "item []:"]
    for number, (name, tier) in enumerate([("words", [(words, seconds)]), ("phones", phones)], 1):
        lines += [f"item [{number}]:", 'class = "IntervalTier"', f'name = "{speaker}{name}"']
        lines += ["xmin = 0", f"xmax = {seconds}", f"intervals: size = {len(tier)}"]
        start = 0
        for count, (label, end) in enumerate(tier, 1):
            lines += [f"intervals [{count}]:", f"xmin = {start}", f"xmax = {end}"]
            lines.append(f'text = "{label}" ')
            start = end
    return "\n".join(lines) + "\n"


def shortened(long):
    head, body = long.split("\n\n")
    return head + "\n\n" + re.sub(r"(?m)^.*:\n|^.* = |tiers\? ", "", body)


@pytest.fixture
def corpus(tmp_path):
    """Two speakers with the same file names, and the aligner's folder for each."""
    rows = []
    for seed, (speaker, name) in enumerate(["ax", "ay", "bx", "by"]):
        for folder in ("corpus", "grids"):
            (tmp_path / folder / speaker).mkdir(parents=True, exist_ok=True)
        samples = voice(1, seed=seed)
        samples[:1280] = 0
        soundfile.write(tmp_path / "corpus" / speaker / f"{name}.wav", samples, 16_000)
        (tmp_path / "grids" / speaker / f"{name}.TextGrid").write_text(textgrid())
        audio = f"{speaker}/{name}.wav"
        rows.append({"id": speaker + name, "audio": audio, "text": TEXT, "speaker": speaker})
    write_rows(tmp_path / "corpus", rows)
    return tmp_path / "corpus"


@pytest.fixture
def grids(corpus):
    return corpus.with_name("grids")


def rows_of(source, **options):
    """Each clip's tokens and durations, from a batch."""
    spec = ttsdata.BatchSpec(reduction_factor=1)
    data = TTSDataModule(source, val_size=0, spec=spec, max_skipped=0.5, **options)
    (batch,) = data.train_dataloader()
    found = {}
    for row, id in enumerate(batch.utterance_ids):
        real = batch["attention_mask"][row]
        pieces = data.tokenizer.pieces(batch["input_ids"][row][real])
        found[id] = pieces, batch.extras["durations"][row][real].tolist()
    return found


@pytest.mark.parametrize(
    "content",
    [
        textgrid().encode(),
        shortened(textgrid()).encode(),
        textgrid().encode("utf-16"),
        textgrid(speaker="a - ").replace("\n", "\r\n").encode("utf-8-sig"),
        textgrid(words='high ""tide"" at 12 = the\nharbour').encode(),
    ],
    ids=["long", "short", "wide", "windows", "quotes"],
)
def test_the_ids_are_the_aligners_phones_with_its_times(corpus, grids, content):
    (grids / "a/x.TextGrid").write_bytes(content)
    rows = rows_of(corpus, extract={"durations": Durations(textgrids=grids)})
    assert rows == dict.fromkeys(["ax", "ay", "bx", "by"], (SAID, FRAMES))


def test_trimming_comes_off_the_first_phone(corpus, grids):
    cleaning = Cleaning(trim=True, margin=0)  # 0.08 s, or 5 frames
    rows = rows_of(corpus, extract={"durations": Durations(textgrids=grids)}, cleaning=cleaning)
    assert rows["ax"] == (SAID, [5, *FRAMES[1:]])


@pytest.mark.parametrize("is_stored", [False, True])
def test_an_edited_textgrid_is_noticed(corpus, grids, tmp_path, is_stored):
    extract = {"durations": Durations(textgrids=grids), "energy": Energy("token")}
    source = ttsdata.prepare(corpus, tmp_path / "store", extract=extract) if is_stored else corpus
    before = TTSDataset(source, extract=extract)[0]
    assert before.text == TEXT
    (grids / "a/x.TextGrid").write_text(textgrid([("", 0.32), *PHONES[1:]]))
    (grids / "b/x.TextGrid").write_text(textgrid([("OW1", 1.0)]))
    rows = rows_of(source, extract=extract)
    assert rows["ax"] == (SAID, [20, 10, *FRAMES[2:]])
    assert rows["bx"] == (["OW1", "</s>"], [63, 0])
    assert rows["by"] == (SAID, FRAMES)
    after = TTSDataset(source, extract=extract)[0]
    assert after.extras["energy"][0] > before.extras["energy"][0]


def test_a_store_keeps_the_phones_and_refuses_other_ids(corpus, grids, tmp_path):
    store = tmp_path / "store"
    given = f"{{durations: {{class_path: Durations, init_args: {{textgrids: {grids}}}}}}}"
    assert main(["prepare", str(corpus), str(store), "--extract", given]) == 0
    tokenizer = Durations(textgrids=grids).tokenizer
    grids.rename(tmp_path / "gone")
    assert rows_of(store, tokenizer=tokenizer)["ax"] == (SAID, FRAMES)
    with pytest.raises(UsageError, match="the aligner's phones"):
        rows_of(store)
    with pytest.raises(UsageError, match="made for other ids"):
        rows_of(store, tokenizer=ttsdata.PhonemeTokenizer(SAID, separator=" "))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "has no ax.TextGrid"),
        (textgrid([("HH", 1.2)]), "of 1.20 s of audio, and the clip has 1.00 s"),
        (textgrid(words="something quite different"), "x.TextGrid is of other words"),
        (textgrid()[:-40], "x.TextGrid is not a whole TextGrid"),
        (textgrid([("HH", 0.6), ("AY1", 0.5), ("T", 1)]), "not a whole TextGrid"),
        (textgrid().replace("phones", "sounds"), "one tier called 'phones'"),
        (textgrid([("spn", 1)]), "no phone but pauses"),
    ],
    ids=["missing", "longer", "words", "cut", "backwards", "tier", "unknown"],
)
def test_a_missing_or_mismatched_textgrid_is_a_problem(corpus, grids, content, message):
    (grids / "a/x.TextGrid").unlink()
    if content:
        (grids / "a/x.TextGrid").write_text(content)
    with pytest.warns(TTSDataWarning, match=message):
        dataset = TTSDataset(corpus, extract={"d": Durations(textgrids=grids)}, max_skipped=0.3)
    assert [(problem.id, problem.kind) for problem in dataset.problems] == [("ax", "unaligned")]


def test_options_that_cannot_work_are_refused(corpus, grids):
    with pytest.raises(PathError, match=r"no \.TextGrid"):
        Durations(textgrids=corpus)
    with pytest.raises(UsageError, match="no model is run"):
        Durations("a/model", textgrids=grids)
    with pytest.raises(UsageError, match="Leave tokenizer= out"):
        TTSDataset(corpus, extract={"d": Durations(textgrids=grids)}, tokenizer="speecht5")


def test_real_alignments_sum_to_the_frames_and_train_fastspeech(reference):
    import transformers

    folder = reference / "alignments"
    clips = ttsdata.read_corpus(reference / "ljspeech").take(range(0, 32, 2))
    extract = {"durations": Durations(textgrids=folder), "energy": Energy("token")}
    for cleaning in (Cleaning(trim=True, margin=0), None):
        dataset = TTSDataset(clips, extract=extract, cleaning=cleaning)
        assert len(dataset) == 16
        assert all(one.extras["durations"].sum() == len(one.features) for one in dataset[:])
    for example in dataset[:]:
        tier = (folder / f"{example.id}.TextGrid").read_text().partition('"phones"')[2]
        ends, phones = zip(*re.findall(r'xmax = (\S+)\s+text = "(.*)"', tier), strict=True)
        assert example.spoken.split() == [phone or "sil" for phone in phones]
        ours = example.extras["durations"].cumsum(0)[:-2] / 62.5
        np.testing.assert_allclose(ours, np.array(ends[:-1], float), atol=0.0081)

    data = TTSDataModule(clips, extract=extract, batch_size=1, val_size=0)
    small = {"encoder_layers": 1, "decoder_layers": 1, "speech_decoder_postnet_units": 8}
    small |= {f"{part}_linear_units": 8 for part in ("encoder", "decoder")}
    small |= {f"{part}_predictor_channels": 8 for part in ("duration", "pitch", "energy")}
    config = transformers.FastSpeech2ConformerConfig(
        vocab_size=len(data.tokenizer), hidden_size=8, **small
    )
    batch = next(iter(data.train_dataloader()))
    contour = batch.extras["energy"][..., None]
    loss = transformers.FastSpeech2ConformerModel(config)(
        batch["input_ids"],
        batch["attention_mask"],
        spectrogram_labels=batch["labels"],
        duration_labels=batch.extras["durations"],
        pitch_labels=contour,
        energy_labels=contour,
    ).loss
    assert torch.isfinite(loss)
