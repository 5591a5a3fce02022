import functools
import operator

import torch
from torch.utils.data import DataLoader

from tests.tokenizers.kinds import KINDS, SAMPLING, build, for_tokenizer, trained
from ttsdata import Example, SPieceTokenizer, TTSCollator, TTSDataModule


def test_all_tokenizers_collate_in_a_spawned_worker(tmp_path):
    jobs = []
    for kind in KINDS:
        (tmp_path / kind).mkdir()
        tokenizer = build(kind, tmp_path / kind)
        example = Example(text=for_tokenizer(tokenizer, "the 3 dogs"), features=torch.ones(4, 80))
        jobs.append(functools.partial(TTSCollator(tokenizer), [example]))
    loader = DataLoader(
        jobs, None, collate_fn=operator.call, num_workers=1, multiprocessing_context="spawn"
    )
    found = [batch["input_ids"].tolist() for batch in loader]
    assert found == [job()["input_ids"].tolist() for job in jobs]
    assert len(found) == 7


def test_training_samples_subwords_afresh_and_validation_never(corpus_folder):
    tokenizer = SPieceTokenizer(trained(), sp_model_kwargs=SAMPLING)
    data = TTSDataModule(corpus_folder, tokenizer=tokenizer, val_size=4, num_workers=1)

    def segmentations(loader):
        return {str(batch["input_ids"].tolist()) for _ in range(3) for batch in loader}

    assert len(segmentations(data.train_dataloader())) == 3
    assert len(segmentations(data.val_dataloader())) == 1
