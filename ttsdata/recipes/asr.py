"""Train SpeechT5 to recognise speech."""

from torch import Tensor

from ttsdata.errors import UsageError
from ttsdata.loading.batch import Batch
from ttsdata.loading.collators import IGNORED_LABEL, LEAST_ASR_SAMPLES
from ttsdata.loading.modules.base import DataModule
from ttsdata.loading.modules.tasks import ASRDataModule
from ttsdata.recipes.recipe import Recipe


class SpeechT5ASR(Recipe):
    """Trains `SpeechT5ForSpeechToText` on an ASRDataModule."""

    _model_class = "SpeechT5ForSpeechToText"
    _data_class = ASRDataModule

    def _adopt(self, data: DataModule) -> None:
        if data.mel.sample_rate != 16_000:
            raise UsageError(
                f"SpeechT5 listens at 16,000 Hz, and this data is at {data.mel.sample_rate}. "
                f"Prepare it again without mel= or --mel."
            )

    def _alone(self, batch: Batch, row: int) -> tuple[dict[str, Tensor], int]:
        inputs = {key: value[row : row + 1] for key, value in batch.items()}
        tokens = int((inputs["labels"] != IGNORED_LABEL).sum())
        samples = max(int(inputs["attention_mask"].sum()), LEAST_ASR_SAMPLES)
        return {k: v[:, : tokens if k == "labels" else samples] for k, v in inputs.items()}, tokens
