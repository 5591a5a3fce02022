"""Batches for `CFM` of f5-tts, and clips for its `Trainer`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ttsdata.audio.magnitudes import VocosMel
from ttsdata.batch.batch import Batch, TTSBatch
from ttsdata.batch.spec import BatchSpec
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.dataset.limits import Limits
from ttsdata.frontend import TextFrontend
from ttsdata.targets.trainer import TrainerTarget
from ttsdata.tokenizers.f5 import F5Tokenizer
from ttsdata.tokenizers.files import PathLike, write_files

_FRAMES_IN_30_SECONDS = 2813


class F5(TrainerTarget):
    """For `target=`: F5-TTS's `mel` [B, 100, T], `mel_lengths`, `text` and `text_lengths`.

    As in F5's own batches, `text` is lists of symbols, which the model looks up itself. Clips
    over 30 s, or with more symbols than frames, are left out and reported.

    Args:
        vocabulary: the `vocab.txt` of the model that is fine-tuned. `tokenizer=` takes it too.
            None keeps every symbol, for a new model with `F5.vocabulary_of(data)`.
        pinyin: False gives plain characters, as F5's tokenizer "char" does.
    """

    name = "f5"
    mel = VocosMel()
    spec = BatchSpec(
        reduction_factor=1, pad_value=0.0, max_tokens=10**5, max_frames=_FRAMES_IN_30_SECONDS
    )
    # F5 attends to the padding, and its masks are as wide as the longest clip.
    fixed = (*TrainerTarget.fixed, "spec.pad_value", "spec.frame_multiple")
    needs_a_frame_a_token = True  # F5 cuts the rest of the text off

    def __init__(self, vocabulary: PathLike | None = None, *, pinyin: bool = True) -> None:
        self._tokenizer = F5Tokenizer(vocabulary, pinyin=pinyin)

    @staticmethod
    def vocabulary_of(data: Any, save_to: PathLike | None = None) -> dict[str, int]:
        """Return the `vocab_char_map` for a data module or a dataset, and write its `vocab.txt`.

        That is the given vocabulary, or else a space and then the sorted symbols of all splits.
        """
        tokenizer = F5.of(data).used_tokenizer
        symbols = tokenizer.vocabulary
        if symbols is None:
            found: set[str] = set()
            for dataset in _splits_of(data):
                spoken = Limits(data.target, None).read_texts(dataset.table, num_workers=None)
                for text in spoken.texts:
                    found.update(tokenizer.split(text.as_py()))
            symbols = [" ", *sorted(found - {" "})]
        if save_to is not None:
            file = Path(save_to)
            write_files(file.parent, {file.name: "\n".join([*symbols, ""]).encode()})
        return {symbol: index for index, symbol in enumerate(symbols)}

    @staticmethod
    def clips_of(data: Any) -> "F5Clips":
        """Return a dataset, or a data module's training set, as F5's `Trainer.train` takes it."""
        F5.of(data)
        return F5Clips(_splits_of(data)[0])

    def text_frontend(self, tokenizer: Any, **options: Any) -> TextFrontend:
        if tokenizer is None:
            tokenizer = self._tokenizer
        elif self._tokenizer.vocabulary is not None:
            raise self.refusal("tokenizer", "F5(...) has been given a vocabulary already")
        elif isinstance(tokenizer, str | os.PathLike) and Path(tokenizer).suffix == ".txt":
            tokenizer = F5Tokenizer(tokenizer, pinyin=self._tokenizer.pinyin)
        elif not isinstance(getattr(tokenizer, "tokenizer", tokenizer), F5Tokenizer):
            raise self.refusal("tokenizer", "it takes only the path of F5's vocab.txt")
        return super().text_frontend(tokenizer, **options)

    @property
    def used_tokenizer(self) -> F5Tokenizer:
        """Internal: the target's own, or the one of the user's `tokenizer=`."""
        assert isinstance(self.frontend.tokenizer, F5Tokenizer)
        return self.frontend.tokenizer

    def collate(self, batch: TTSBatch) -> Batch:
        return batch.holding(
            mel=batch["labels"].mT,
            mel_lengths=batch.frame_lengths,
            text=[list(self.used_tokenizer.split(text)) for text in batch.texts],
            text_lengths=batch.text_lengths,
        )


class F5Clips:
    """A dataset as F5's own loader reads it. That loader then decides the order and the batches."""

    def __init__(self, dataset: TTSDataset) -> None:
        self._dataset = dataset
        self._collator = dataset.collator()
        self._frames = dataset.frames

    def __len__(self) -> int:
        return len(self._dataset)

    def get_frame_len(self, index: int) -> int:
        return int(self._frames[index])

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[dict[str, Any]]:
        batch = self._collator(self._dataset.__getitems__(indices))
        rows = zip(batch["mel"], batch["mel_lengths"], batch["text"], strict=True)
        return [{"mel_spec": mel[:, :frames], "text": text} for mel, frames, text in rows]


def _splits_of(data: Any) -> list[TTSDataset]:
    if isinstance(data, TTSDataset):
        return [data]
    splits = [data.train_dataset, data.val_dataset, data.test_dataset]
    return [dataset for dataset in splits if dataset is not None]
