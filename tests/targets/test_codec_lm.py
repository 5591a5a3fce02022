"""CodecLM, with a small random codec and real transformers models."""

import itertools
import json

import lightning
import pytest
import torch
import transformers
from torch.utils.data import DataLoader

from tests.clips import write_corpus
from tests.extract.test_codec import samples_of, saved
from tests.models.hub import WAV2VEC2, downloaded
from tests.tiny_models import quiet_trainer
from tests.training.test_ddp import flat, run
from ttsdata import (
    BatchSpec,
    Codec,
    CodecLM,
    Mix,
    Reference,
    TTSDataError,
    TTSDataModule,
    TTSDataset,
    TTSDataWarning,
    prepare,
    read_corpus,
)
from ttsdata.audio.decode import Recording
from ttsdata.cli.main import main
from ttsdata.cli.objects import with_objects
from ttsdata.models.comparison import count_errors
from ttsdata.models.recognizers import load_recognizer

pytestmark = pytest.mark.slow

CLIPS = 23
BOS = 256  # and so the codes of the three codebooks of 64 begin at 257, 321 and 385
END = 449


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("codec_lm")
    write_corpus(folder / "corpus", CLIPS, seconds=(0.4, 1.4))
    saved("mimi", folder / "mimi")
    prepare(folder / "corpus", folder / "store", target=target_in(folder), num_workers=0)
    return folder


def target_in(folder, pack=None):
    return CodecLM("byte", Codec(folder / "mimi", 3), pack=pack)


@pytest.fixture(scope="module")
def codes(folder):
    """By id, straight from the codec."""
    mimi = transformers.AutoModel.from_pretrained(folder / "mimi")
    return {
        path.stem: mimi.encode(samples_of(path, mimi)).audio_codes[0, :3].T
        for path in (folder / "corpus").glob("*.wav")
    }


def ids_of(codes):
    return [257 + 64 * book + code for frame in codes.tolist() for book, code in enumerate(frame)]


def clips_of(batch):
    """Each clip's row and span, as the model is told of them."""
    if "attention_mask" in batch:
        return [(row, slice(0, int(n))) for row, n in enumerate(batch["attention_mask"].sum(1))]
    positions = batch["position_ids"]
    ends = (batch["input_ids"] == END).nonzero().tolist()
    return [(row, slice(end - int(positions[row, end]), end + 1)) for row, end in ends]


def model_of(kind="llama", vocab_size=END + 1, size=16, **options):
    torch.manual_seed(0)
    sizes = {"hidden_size": size, "num_hidden_layers": 2, "num_attention_heads": 2}
    if kind != "gpt2":
        sizes |= {"intermediate_size": 2 * size, "num_key_value_heads": 2, "head_dim": size // 2}
    ends = {"bos_token_id": None, "eos_token_id": None}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=vocab_size, **sizes, **ends, **options
    )
    return transformers.AutoModelForCausalLM.from_config(config).eval()


@pytest.mark.parametrize("pack", [None, 256])
@pytest.mark.parametrize("has_reference", [False, True])
def test_a_clip_is_reference_text_codes_and_end(folder, codes, pack, has_reference):
    target = target_in(folder, pack)
    transforms = [Reference("codes", columns=["id"])] if has_reference else []
    data = TTSDataModule(
        folder / "store", target=target, transforms=transforms, val_size=3, max_batch_seconds=14
    )
    batches = [*data.train_dataloader(), *data.val_dataloader()]
    assert target.vocab_size == END + 1
    assert flat(batch.utterance_ids for batch in batches) == sorted(codes)
    for batch in batches:
        assert batch["input_ids"].numel() <= 14 * 12.5 * 3
        assert ("attention_mask" in batch) == (pack is None)
        assert pack in (None, batch["input_ids"].shape[1])
        labels = torch.full_like(batch["labels"], -100)
        others = batch.extras.get("reference_id", [""] * CLIPS)[: len(batch.texts)]
        rows = zip(batch.utterance_ids, batch.texts, others, clips_of(batch), strict=True)
        for id, text, other, place in rows:
            prompt = [*(ids_of(codes[other]) if other else []), BOS, *text.encode()]
            assert batch["input_ids"][place].tolist() == [*prompt, *ids_of(codes[id]), END]
            assert target.prompt(text, codes.get(other))["input_ids"].tolist() == [prompt]
            assert torch.equal(target.codes(batch["input_ids"][place]), codes[id])
            labels[place][len(prompt) :] = torch.tensor([*ids_of(codes[id]), END])
        assert torch.equal(batch["labels"], labels)
    assert any(batches[0].extras.get("reference_id", [])) == has_reference


@pytest.mark.parametrize("source", ["store", "corpus", "store without codes"])
def test_the_planner_has_the_true_lengths(folder, tmp_path, source):
    path = folder / source
    if not path.exists():
        path = prepare(folder / "corpus", tmp_path / "plain", num_workers=0)
    reference = Reference("codes", max_seconds=0.3)
    dataset = TTSDataset(path, target=target_in(folder, 256), transforms=[reference])
    collate = dataset.collator()
    lengths = [clips_of(collate([example]))[0][1].stop for example in dataset[:]]
    assert dataset.sampler().schedule.widths.tolist() == lengths


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize("kind", ["llama", "qwen3", "gpt2"])
def test_a_clips_loss_in_a_packed_row_is_its_loss_alone(folder, kind, attention):
    dataset = TTSDataset(folder / "store", target=target_in(folder, 256))
    sampler = dataset.sampler(batch_size=3)
    batch = next(iter(DataLoader(dataset, batch_sampler=sampler, collate_fn=dataset.collator())))
    assert len(batch.utterance_ids) > len(batch["input_ids"]) > 1
    model = model_of(kind, initializer_range=0.3, attn_implementation=attention)
    dataset.target.check_model(model)
    packed = model(**batch)
    total = 0
    for place in clips_of(batch):
        labels = batch["labels"][place]
        alone = model(input_ids=batch["input_ids"][place][None], labels=labels[None]).loss
        in_row = torch.nn.functional.cross_entropy(packed.logits[place][:-1], labels[1:])
        assert abs(in_row - alone) < 1e-4
        total += alone * (labels != -100).sum()
    assert abs(packed.loss - total / (batch["labels"] != -100).sum()) < 1e-4
    width = batch["input_ids"].shape[1]
    spans = {(row * width + span.start, row * width + span.stop) for row, span in clips_of(batch)}
    borders = batch["cu_seq_lens_q"].tolist()
    assert spans <= set(itertools.pairwise(borders))
    assert borders[-1] == batch["input_ids"].numel()


@pytest.mark.parametrize("kind", [TTSDataset, TTSDataModule])
def test_a_clip_longer_than_a_row_is_reported(folder, codes, kind):
    texts = {clip.id: clip.text for clip in read_corpus(folder / "corpus")}
    lengths = {id: 2 + len(texts[id].encode()) + codes[id].numel() for id in codes}
    pack = sorted(lengths.values())[-4]
    with pytest.warns(TTSDataWarning, match=f"tokens, and a row has {pack}"):
        problems = kind(folder / "store", target=target_in(folder, pack), max_skipped=0.5).problems
    assert {one.id for one in problems} == {id for id in codes if lengths[id] > pack}


def test_a_row_beyond_the_usual_budget_is_a_batch(folder):
    data = TTSDataModule(folder / "store", target=target_in(folder, 16_384), val_size=0)
    (batch,) = data.train_dataloader()
    assert batch["input_ids"].shape == (1, 16_384)
    assert len(data.train_dataset.sampler()) == 1


def test_a_mix_is_packed_by_its_shares_in_workers(folder):
    sources = {"a": folder / "store", "b": folder / "store"}
    mix = Mix(sources, weights={"a": 3, "b": 1})
    options = {"val_size": 0, "batch_size": 2, "shuffle_window": 4, "num_workers": 1}
    loader = TTSDataModule(mix, target=target_in(folder, 256), **options).train_dataloader()
    for _ in range(2):
        batches = list(loader)
        drawn = [source for batch in batches for source in batch.sources]
        assert len(batches) == len(loader)
        assert max(len(batch["input_ids"]) for batch in batches) == 2
        assert drawn.count("a") / len(drawn) == pytest.approx(0.75, abs=0.03)


def test_a_large_store_serves_without_pack_only(folder, codes, tmp_path, monkeypatch):
    monkeypatch.setattr("ttsdata.store.write.corpus_parts.PART_CLIPS", 8)
    monkeypatch.setattr("ttsdata.store.write.snapshot.SAMPLE_CLIPS", 8)
    monkeypatch.setattr("ttsdata.store.store.MOST_CLIPS_HELD", 10)
    store = prepare(folder / "corpus", tmp_path / "large", target=target_in(folder), num_workers=0)
    loader = TTSDataModule(store, target=target_in(folder), val_size=0).train_dataloader()
    assert flat(batch.utterance_ids for batch in loader) == sorted(codes)
    with pytest.raises(TTSDataError, match=r"pack= .* over a million clips"):
        TTSDataModule(store, target=target_in(folder, 256), val_size=0).train_dataloader()


class Learner(lightning.LightningModule):
    def __init__(self, **options):
        super().__init__()
        self.model = model_of(**options).train()

    def training_step(self, batch):
        return self.model(**batch).loss

    def validation_step(self, batch):
        self.log("val_loss", self.model(**batch).loss, batch_size=1, sync_dist=True)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.5)


def test_resuming_on_two_ranks_is_exact(folder, codes, tmp_path):
    def ranks(name, **options):
        data = TTSDataModule(
            folder / "store",
            target=target_in(folder, 192),
            transforms=[Reference("codes", max_seconds=0.3)],
            val_size=3,
            batch_size=1,
        )
        return run(tmp_path / name, Learner(), data, max_epochs=2, **options)

    whole = ranks("whole")
    steps = len(whole[0]["train"]) // 2
    assert len(whole[1]["train"]) == 2 * steps > 4
    held = set(flat(*(rank["validation"] for rank in whole)))
    assert flat(*(rank["train"][steps:] for rank in whole)) == sorted(codes.keys() - held)
    resumed = ranks("resumed", checkpoint=tmp_path / "whole/step=2.ckpt")
    assert [rank["train"] for rank in resumed] == [rank["train"][2:] for rank in whole]
    assert resumed[0]["loss"] == whole[0]["loss"] > 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"vocab_size": END}, "449 ids, and the text and the codes need 450"),
        ({"kind": "bloom"}, "In a bloom model, the clips of a packed row would see each other"),
        ({"kind": "lfm2", "layer_types": ["conv", "full_attention"]}, "In a lfm2 model"),
    ],
)
def test_a_model_that_does_not_fit_is_refused_before_the_first_step(folder, options, words):
    data = TTSDataModule(folder / "store", target=target_in(folder, 256))
    with pytest.raises(TTSDataError, match=words):
        quiet_trainer(max_steps=1).fit(Learner(**options), data)


def test_codes_undoes_what_a_model_generates(folder):
    target = target_in(folder)
    two = [[1, 2, 3], [63, 0, 5]]
    said = [258, 323, 388, 320, 321, 390]
    for before in ([], [BOS, 104], [0, 0, 257, 321, 385, BOS, 104], [-100, -100]):
        for after in ([], [257], [END], [257, 321, END, 0, 0], [END, 257, 321, 385]):
            assert target.codes([[*before, *said, *after]]).tolist() == two
    assert target.codes([BOS, 104, END]).shape == (0, 3)
    for wrong in (104, 258):
        with pytest.raises(TTSDataError, match=f"id {wrong} at position 3 .* codebook 1"):
            target.codes([BOS, 104, 258, wrong, 388])
    with pytest.raises(TTSDataError, match=r"one clip's ids.*\[2, 6\]"):
        target.codes([said, said])
    with pytest.raises(TTSDataError, match=r"Codes are \[T, 3\].*\[3, 2\]"):
        target.prompt("Hi.", torch.tensor(two).T)
    untrained = model_of().generate(**target.prompt("Hi.", two), max_new_tokens=30, do_sample=True)
    assert ids_of(target.codes(untrained)) == [id for id in untrained[0, 10:].tolist() if id != END]
    with pytest.raises(TTSDataError, match="has 300 ids, and this target's vocab_size is 450"):
        model_of(vocab_size=300).generate(**target.prompt("Hi."), max_new_tokens=1)


def test_what_it_cannot_work_with_is_named(folder):
    codec = Codec(folder / "mimi", 3)
    for arguments, words in [
        (("byte", "kyutai/mimi"), "codec must be"),
        ((None, codec), "tokenizer must be"),
        (("byte", Codec(folder / "mimi", latents=True)), "number of codebooks.*latents"),
        (("byte", codec, 0), "pack must be"),
        (("byte", codec, True), "pack must be"),
    ]:
        with pytest.raises(TTSDataError, match=words):
            CodecLM(*arguments)
    for option, words in [
        ({"tokenizer": "speecht5"}, "tokenizer="),
        ({"features": True}, "features="),
        ({"extract": {"codes": Codec(folder / "mimi", 2)}}, "extract="),
        ({"spec": BatchSpec(token_multiple=8)}, "spec="),
        ({"transforms": [Reference()]}, r'Reference\("codes"\)'),
    ]:
        with pytest.raises(TTSDataError, match=words):
            TTSDataModule(folder / "store", target=target_in(folder), **option)


def test_a_flag_and_a_config_name_it(folder, tmp_path):
    codec = {"class_path": "Codec", "init_args": {"model": str(folder / "mimi"), "codebooks": 3}}
    arguments = {"tokenizer": "byte", "codec": codec, "pack": 256}
    written = {"class_path": "CodecLM", "init_args": arguments}
    flags = ["--target", json.dumps(written), "--num-workers", "0"]
    assert main(["prepare", str(folder / "corpus"), str(tmp_path / "store"), *flags]) == 0
    data = TTSDataModule(tmp_path / "store", **with_objects({"target": written}))
    assert next(iter(data.train_dataloader()))["input_ids"].shape[1] == 256
    assert not data.train_dataset.table.stores[0].holds("features")


def test_a_model_that_has_overfitted_a_few_clips_says_one_again(reference):
    mimi = transformers.MimiModel.from_pretrained(downloaded("kyutai/mimi"))
    corpus = read_corpus(reference / "ljspeech").select(max_duration=2.6)
    target = CodecLM("byte", Codec(), pack=512)
    (batch,) = TTSDataModule(corpus, target=target, val_size=0).train_dataloader()
    assert len(batch.texts) > len(batch["input_ids"])
    model = model_of(vocab_size=target.vocab_size, size=64)
    optimizer = torch.optim.Adam(model.parameters(), lr=5e-3, betas=(0.9, 0.95))
    for _ in range(80):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    text = "in being comparatively modern."
    said = model.generate(**target.prompt(text), max_new_tokens=400)
    assert said[0, -1] == target.end_id
    with torch.no_grad():
        samples = mimi.decode(target.codes(said).T[None]).audio_values[0, 0].numpy()
    heard = load_recognizer(downloaded(WAV2VEC2)).transcribe(Recording(samples, 24_000))
    assert count_errors(text, heard, "en").wer == 0
