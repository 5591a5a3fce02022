"""Batches for `MatchaTTS` of matcha-tts."""

import dataclasses
import math
import string
from collections.abc import Mapping, Sequence
from typing import Any

from ttsdata.audio.magnitudes import MatchaMel
from ttsdata.batch.batch import Batch, TTSBatch
from ttsdata.common.type_checks import check_type
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.errors import UsageError
from ttsdata.frontend import TextFrontend
from ttsdata.targets.trainer import AligningTarget, Speakers
from ttsdata.tokenizers import PhonemeTokenizer
from ttsdata.tokenizers.phoneme import BOS, EOS, PAD
from ttsdata.transforms.mel_scale import MelScale

# The released models' symbols, in the order of their ids. Of a repeated one the last counts.
_SYMBOLS = (
    '_;:,.!?¡¿—…"«»“” '
    + string.ascii_uppercase
    + string.ascii_lowercase
    + "ɑɐɒæɓʙβɔɕçɗɖðʤəɘɚɛɜɝɞɟʄɡɠɢʛɦɧħɥʜɨɪʝɭɬɫɮʟɱɯɰŋɳɲɴøɵɸθœɶʘɹɺɾɻʀʁɽʂʃʈʧʉʊʋⱱʌɣɤʍχʎʏʑʐʒʔʡʕʢǀǁǂǃ"
    + "ˈˌːˑʼʴʰʱʲʷˠˤ˞↓↑→↗↘'\u0329'ᵻ"
)
_UNET_STRIDE = 4
_ROWS_PLOTTED = 2  # of the first validation batch
_NO_STATISTICS = {"mel_mean": 0.0, "mel_std": 1.0}


class Matcha(AligningTarget):
    """For `target=`: Matcha-TTS's phoneme ids with blanks, scaled mel and speaker numbers.

    Args:
        statistics: `{"mel_mean": ..., "mel_std": ...}`. None takes those of the model that is
            being fitted. If it has none, the training set's are measured and written into it.
        symbols: a changed `matcha.text.symbols`, in the order of their ids.
        speakers: a number for each name, or "one" to train all clips as one voice. None is the
            order of the names.
    """

    name = "matcha"
    mel = MatchaMel()
    fewest_to_validate = _ROWS_PLOTTED
    spec = dataclasses.replace(AligningTarget.spec, frame_multiple=_UNET_STRIDE)

    def __init__(
        self,
        statistics: Mapping[str, float] | None = None,
        *,
        symbols: Sequence[str] = _SYMBOLS,
        speakers: Speakers = None,
    ) -> None:
        super().__init__(speakers)
        check_type("symbols", symbols, str | Sequence[str])
        vocabulary = {symbol: index for index, symbol in enumerate(symbols)}
        self._tokenizer = _Blanks(dict.fromkeys([PAD, BOS, EOS], 0) | vocabulary, interleave=True)
        self._given = None if statistics is None else _checked(statistics)
        self.transforms = [MelScale(self._given)]

    @staticmethod
    def statistics_of(data: Any) -> dict[str, float]:
        """Return the `data_statistics` of a data module or a dataset with this target."""
        Matcha.of(data)
        dataset = getattr(data, "train_dataset", data)
        return dict(dataset.transforms[-1].statistics)

    def text_frontend(self, tokenizer: Any, **options: Any) -> TextFrontend:
        if tokenizer is not None:
            return super().text_frontend(tokenizer, **options)
        return TextFrontend(self._tokenizer, g2p="matcha", **options)

    def check(self) -> None:
        super().check()
        if self.spec.frame_multiple % _UNET_STRIDE or self.spec.max_frames % _UNET_STRIDE:
            reason = f"frame_multiple and max_frames must be multiples of {_UNET_STRIDE}"
            raise self.refusal("spec", reason)

    def collate(self, batch: TTSBatch) -> Batch:
        return batch.holding(
            x=batch["input_ids"],
            x_lengths=batch.text_lengths,
            y=batch["labels"].mT,
            y_lengths=batch.frame_lengths,
            spks=self._speaker_ids(batch),
            durations=batch.extras.get("durations"),
        )

    def meet_model(self, model: Any, dataset: TTSDataset, batches: Any) -> None:
        if not hasattr(model, "mel_mean"):  # not Matcha's own class
            return
        self._fit_sizes(dataset, symbols=model.n_vocab, speakers=model.n_spks)
        self._check_agrees("n_feats", model.n_feats, dataset.mel.n_mels)
        scale = dataset.transforms[-1]
        assert isinstance(scale, MelScale)
        theirs = {name: float(getattr(model, name)) for name in _NO_STATISTICS}
        if theirs == _NO_STATISTICS:
            for name, value in scale.statistics.items():
                getattr(model, name).fill_(value)
        elif self._given is None:
            scale.statistics = theirs
        elif not all(math.isclose(theirs[k], self._given[k], rel_tol=0.01) for k in theirs):
            self._check_agrees("data_statistics", theirs, self._given)
        if dataset is model.trainer.datamodule.val_dataset and model.trainer.is_global_zero:
            rows = len(next(batches).utterance_ids)
            if rows < _ROWS_PLOTTED:
                raise UsageError(
                    f"MatchaTTS plots {_ROWS_PLOTTED} clips of its first validation batch, and "
                    f"that has {rows}. Raise val_size= or the size of a batch, or give val_size=0."
                )


class _Blanks(PhonemeTokenizer):
    """Matcha's tokenizer: a blank before, between and after the symbols, and no start or end."""

    def _row(self, text: str) -> list[int]:
        return super()._row(text)[1:-1]


def _checked(statistics: Mapping[str, float]) -> dict[str, float]:
    try:
        values = {name: float(statistics[name]) for name in _NO_STATISTICS}
        if math.isfinite(values["mel_mean"]) and 0 < values["mel_std"] < math.inf:
            return values
    except (KeyError, TypeError, ValueError):
        pass
    raise UsageError(
        f"statistics= must be like {{'mel_mean': -5.5, 'mel_std': 2.1}}, not {statistics!r:.80}."
    )
