import pytest
import torch

from tests.clips import WORDS, voice
from tests.tiny_models import tiny_model
from ttsdata import Corpus, Pair, TTSDataModule, TTSDataset, TTSDataWarning, prepare
from ttsdata.errors import CorpusError, UsageError


def corpus_of(rows):
    """Each row has an id, whose first letter is the speaker, and a text."""
    return Corpus.from_records(
        [
            {"id": id, "speaker": id[0], "audio": (voice(0.4, seed=seed), 16_000), **cells}
            for seed, (id, cells) in enumerate(rows.items())
        ],
        keep="all",
    )


def test_the_source_is_any_other_speaker_saying_the_same_in_the_same_split():
    said = {f"{who}{take} {word}": word for who in "abc" for take in "12" for word in WORDS[:4]}
    corpus = corpus_of({id: {"text": text} for id, text in said.items()})
    data = TTSDataModule(corpus, val_size=6, transforms=[Pair(by="text", columns=["id"])])
    assert (len(data.train_dataset), len(data.val_dataset), data.problems) == (18, 6, [])
    samples = {one.id: one.waveform for one in TTSDataset(corpus, waveforms=True)[:]}
    for loader in (data.train_dataloader(), data.val_dataloader()):
        found = set()
        for _ in range(40):
            (batch,) = loader
            found |= set(zip(batch.utterance_ids, batch.extras["source_id"], strict=True))
        for row, id in enumerate(batch.extras["source_id"]):
            source = batch.extras["source"][row][batch.extras["source_mask"][row]]
            assert torch.equal(source, samples[id])
        ids = loader.dataset.column("id").to_pylist()
        allowed = {(a, b) for a in ids for b in ids if a[0] != b[0] and said[a] == said[b]}
        assert found == allowed if len(ids) == 18 else set() < found <= allowed


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ({"text": "“Well, it\u2019s Café!”"}, {"text": "well  it's cafe\u0301"}, True),
        ({"text": "seven", "language": "en-US"}, {"text": "Seven."}, True),
        ({"text": "1.5"}, {"text": "15"}, False),
        ({"text": "at -5"}, {"text": "at 5"}, False),
        ({"text": "at 5%"}, {"text": "at 5"}, False),
        ({"text": "we're"}, {"text": "were"}, False),
        ({"text": "7", "language": "en"}, {"text": "7", "language": "de"}, False),
        ({"text": "one"}, {"text": "one", "speaker": "a"}, False),
        ({"text": "one"}, {"text": "one", "speaker": None}, False),
    ],
)
@pytest.mark.filterwarnings("ignore:Skipped")
def test_case_and_punctuation_do_not_count(first, second, is_same):
    rows = {"a1": first, "b1": second, "a2": {"text": "stone"}, "b2": {"text": "stone"}}
    dataset = TTSDataset(corpus_of(rows), transforms=[Pair()])
    assert [problem.id for problem in dataset.problems] == ([] if is_same else ["a1", "b1"])


def test_a_clip_without_a_partner_is_left_out_and_named():
    rows = {"a1": 1, "b1": 1, "a2": 2, "b2": 2, "a3": 3, "a4": None, "b4": None}
    corpus = corpus_of({id: {"text": WORDS[int(id[1])], "line": n} for id, n in rows.items()})
    data = TTSDataModule(corpus, transforms=[Pair(by="line")])
    with pytest.warns(TTSDataWarning, match="'a3' .no_partner"):
        (batch,) = data.train_dataloader()
    assert [problem.id for problem in data.problems] == ["a3", "a4", "b4"]
    assert batch.extras["source_mask"].any(1).tolist() == [True, True]
    assert len(data.val_dataset) == 2
    with pytest.raises(CorpusError, match="no other named speaker"):
        TTSDataset(corpus.select(speakers=["a"]), transforms=[Pair()])


def test_a_store_needs_its_waveforms(tmp_path):
    store = prepare(corpus_of({"a": {"text": "one"}, "b": {"text": "one"}}), tmp_path)
    with pytest.raises(UsageError, match="Prepare it with waveforms=True"):
        TTSDataset(store, transforms=[Pair()])
    first, second = TTSDataset(store, transforms=[Pair(of="features")])[:]
    assert torch.equal(first.extras["source"], second.features)


def test_speech_to_speech_trains_on_pairs_of_real_speech(reference):
    torch.manual_seed(0)
    model = tiny_model("SpeechT5ForSpeechToSpeech").train()
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    data = TTSDataModule(reference / "digits", transforms=[Pair(by="text")], batch_size=8)
    losses = []
    for batch in data.train_dataloader():
        source, mask = batch.extras["source"], batch.extras["source_mask"]
        output = model(source, mask, labels=batch["labels"])
        loss = (output.spectrogram - batch["labels"])[batch["decoder_attention_mask"]].abs().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert len(data.val_dataset) == 12
    assert max(losses[-3:]) < min(losses[:3])
