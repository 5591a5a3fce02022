"""Train SpeechT5 to recognise speech."""

from torch import Tensor

from ttsdata.batch.batch import Batch
from ttsdata.batch.collators import IGNORED_LABEL, LEAST_ASR_SAMPLES
from ttsdata.errors import UsageError
from ttsdata.models.comparison import ErrorCounts, count_errors, load_metrics
from ttsdata.training.data_module import ASRDataModule, DataModule
from ttsdata.training.recipe import Recipe, log_error_rates
from ttsdata.training.speecht5 import RECOGNIZER, set_decoding


class SpeechT5ASR(Recipe):
    """Trains `SpeechT5ForSpeechToText` on an ASRDataModule.

    Beside the loss, each validation logs `val_wer` and `val_cer`, from greedy decoding.
    """

    _model_class = RECOGNIZER
    _data_class = ASRDataModule
    _errors = ErrorCounts()

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        super().validation_step(batch, batch_idx)
        if self.trainer.sanity_checking:
            return
        assert self.frontend is not None
        tokenizer = self.frontend.tokenizer
        labels = batch["labels"]

        def text_of(ids: list[int]) -> str:
            known = [n for n in ids if 0 <= n < len(tokenizer)]
            return tokenizer.decode(known, skip_special_tokens=True)

        guesses = self.model.generate(
            batch["input_values"],
            attention_mask=batch["attention_mask"],
            # A model that never stops is cut off, but late enough for that to count as errors.
            max_length=min(2 * labels.shape[1], self.model.config.max_text_positions),
            do_sample=False,
            num_beams=1,
        )
        for label, guess in zip(labels.tolist(), guesses[:, 1:].tolist(), strict=True):
            self._errors += count_errors(text_of(label), text_of(guess), self.frontend.language)

    def on_validation_epoch_end(self) -> None:
        super().on_validation_epoch_end()
        if not self.trainer.sanity_checking:
            log_error_rates(self, self._errors)
        self._errors = ErrorCounts()

    test_step = validation_step
    on_test_epoch_end = on_validation_epoch_end

    def _adopt(self, data: DataModule) -> None:
        load_metrics()
        set_decoding(self.model, data.tokenizer)
        if data.mel.sample_rate != 16_000:
            raise UsageError(
                f"SpeechT5 listens at 16,000 Hz, and this data is at {data.mel.sample_rate}. "
                f"Prepare it again with --mel speecht5."
            )

    def _alone(self, batch: Batch, row: int) -> tuple[dict[str, Tensor], int]:
        inputs = {key: value[row : row + 1] for key, value in batch.items()}
        tokens = int((inputs["labels"] != IGNORED_LABEL).sum())
        samples = max(int(inputs["attention_mask"].sum()), LEAST_ASR_SAMPLES)
        lengths = dict.fromkeys(inputs, samples) | {"labels": tokens}
        return {key: value[:, : lengths[key]] for key, value in inputs.items()}, tokens
