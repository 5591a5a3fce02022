"""A checkpoint of release cbc441c, which held five clips out by their ids. Never regenerate it."""

import pytest

from tests.clips import records
from tests.formats.test_version_1 import HERE
from tests.training.test_resume import fit
from ttsdata import Corpus, TTSDataWarning

HELD = ["c0001", "c0003", "c0005", "c0006", "copy-0"]


@pytest.mark.filterwarnings("ignore::ttsdata.TTSDataWarning")
def test_it_resumes_with_the_split_that_it_had_and_hands_that_on(tmp_path):
    rows = records(8)
    rows += [row | {"id": f"copy-{n}"} for n, row in enumerate(rows)]
    for row in rows[::4]:  # it had these too, of which "copy-0" is one
        row["text"] = "river " * 12
    checkpoint = HERE / "checkpoint_without_split.ckpt"
    options = {"val_size": 5, "max_skipped": 0.25}
    for epochs in (2, 3):
        with pytest.warns(TTSDataWarning, match="in both the training and the validation"):
            run = fit(Corpus.from_records(rows), checkpoint, data=options, max_epochs=epochs)
        assert run.trainer.datamodule.val_dataset.column("id").to_pylist() == HELD[:4]
        assert len(set(run.epochs[epochs - 1]) - set(HELD)) == 8
        checkpoint = tmp_path / "next.ckpt"
        run.trainer.save_checkpoint(checkpoint)
