"""`target="f5"` against F5-TTS's own text, loader, model and Trainer."""

import json
import random
from importlib.resources import files

import numpy as np
import pytest
import soundfile
import soxr
import torch

from ttsdata import F5, TTSDataModule, TTSDataset, read_corpus

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def vocabulary(trainers):
    return str(files("f5_tts") / "infer/examples/vocab.txt")


@pytest.fixture(scope="module")
def rows(reference, tmp_path_factory):
    """Three speakers at F5's rate, so that both loaders see the same samples."""
    folder = tmp_path_factory.mktemp("f5")
    rows = []
    for clip in [*read_corpus(reference / "arctic"), *read_corpus(reference / "ljspeech")][:14]:
        samples, rate = soundfile.read(next(reference.rglob(f"{clip.id}.wav")))
        path = folder / f"{clip.id}.wav"
        soundfile.write(path, 0.9 * soxr.resample(samples, rate, 24_000), 24_000)
        speaker = clip.speaker or "lj"
        rows.append({"audio_filepath": str(path), "text": clip.text, "speaker": speaker})
    (folder / "manifest.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder, {row["audio_filepath"]: row["text"] for row in rows}


def tiny_model(vocab_char_map):
    from f5_tts.model import CFM, DiT

    torch.manual_seed(0)
    random.seed(0)
    sizes = {"dim": 32, "depth": 1, "heads": 2, "dim_head": 16, "text_dim": 16, "mel_dim": 100}
    return CFM(DiT(**sizes, text_num_embeds=len(vocab_char_map)), vocab_char_map=vocab_char_map)


def loss_of(model, batch):
    return model(batch["mel"].permute(0, 2, 1), text=batch["text"], lens=batch["mel_lengths"])[0]


def test_a_batch_is_what_f5s_own_loader_gives(rows, vocabulary):
    from f5_tts.model.dataset import CustomDataset, collate_fn
    from f5_tts.model.utils import convert_char_to_pinyin, get_tokenizer, list_str_to_idx

    folder, texts = rows
    dataset = TTSDataset(folder, target=F5(vocabulary))
    ours = dataset.collator()(dataset[:])
    paths = [str(folder / f"{id}.wav") for id in ours.utterance_ids]
    written = [texts[path] for path in paths]
    assert not any(map(str.isdigit, "".join(written)))
    symbols = convert_char_to_pinyin(written)
    pairs = zip(paths, symbols, strict=True)
    own = CustomDataset([{"audio_path": path, "text": text, "duration": 1} for path, text in pairs])
    theirs = collate_fn([own[index] for index in range(len(own))])
    assert len(set(ours.speakers)) >= 3
    assert list(ours) == list(theirs)
    assert ours["text"] == theirs["text"]
    assert torch.equal(ours["text_lengths"], theirs["text_lengths"])
    assert torch.equal(ours["mel_lengths"], theirs["mel_lengths"])
    assert (ours["mel"] - theirs["mel"]).abs().max() < 1e-3
    vocab_char_map, _ = get_tokenizer(vocabulary, "custom")
    assert F5.vocabulary_of(dataset) == vocab_char_map
    ids, _ = dataset.target.frontend.batch_encode(ours.texts)
    assert torch.equal(ids, list_str_to_idx(symbols, vocab_char_map))


def test_any_text_is_split_as_f5_splits_it(vocabulary):
    from f5_tts.model.utils import convert_char_to_pinyin

    parts = "你好 银行 行走 不是 一个 一 长大 T恤 卡拉OK 𠀀 㐀 ， 。 —— … こんにちは"
    parts += " 한국어 café Привет"
    parts += " forty-two AT&T 3.5% a I'm “so” ‘it’ ; : ( ) . - _ ' \" नमस्ते 😀 ㄅ"
    choices = [*parts.split(), *" " * 8]
    rng = random.Random(0)
    texts = ["".join(rng.choices(choices, k=rng.randint(1, 8))) for _ in range(1000)]
    tokenizer = F5(vocabulary).frontend.tokenizer
    assert [list(tokenizer.split(text)) for text in texts] == convert_char_to_pinyin(texts)


def test_a_new_model_learns_from_the_batches(rows, tmp_path):
    from f5_tts.model.utils import get_tokenizer

    corpus = read_corpus(rows[0]).select(max_duration=3.2)
    data = TTSDataModule(corpus, target="f5", val_size=0, batch_size=2, num_workers=0)
    F5.vocabulary_of(data, save_to=tmp_path / "vocab.txt")
    model = tiny_model(get_tokenizer(tmp_path / "vocab.txt", "custom")[0])
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
    losses = []
    while len(losses) < 24:
        for batch in data.train_dataloader():
            loss = loss_of(model, batch)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
    assert np.mean(losses[-6:]) < 0.8 * np.mean(losses[:6])


def test_f5s_own_trainer_takes_the_clips(rows, vocabulary, tmp_path):
    from f5_tts.model import Trainer

    dataset = TTSDataset(read_corpus(rows[0]).select(max_duration=3.2), target=F5(vocabulary))
    model = tiny_model(F5.vocabulary_of(dataset))
    batch = dataset.collator()(dataset[:])

    def measured():
        torch.manual_seed(1)
        random.seed(1)
        with torch.no_grad():
            return loss_of(model, batch).item()

    before = measured()
    Trainer(
        model,
        epochs=4,
        learning_rate=1e-2,
        num_warmup_updates=1,
        checkpoint_path=str(tmp_path),
        batch_size_per_gpu=600,
        batch_size_type="frame",
        logger=None,
        accelerate_kwargs={"cpu": True},
    ).train(F5.clips_of(dataset), num_workers=1, resumable_with_seed=1)
    assert measured() < before
