"""Hand the sources that one rank has opened to the other ranks of its node.

Lightning lets the others wait without a limit during `prepare_data`, but not during `setup`. Were
they to read a large corpus there, the rank that is ready would time out on them.
"""

import pickle

import cloudpickle
from lightning.pytorch import Trainer
from torch import distributed

from ttsdata.dataset.table import ClipTable
from ttsdata.sampling.sampler import rank_and_size


def handed_over(opened: dict[str, ClipTable], trainer: Trainer) -> dict[str, ClipTable]:
    """Every rank must call this. It gives nothing where each has to open the sources itself."""
    _, size = rank_and_size()
    if size == 1:
        return opened
    offer = None
    if trainer.local_rank == 0 and opened and all(clips.can_travel for clips in opened.values()):
        offer = trainer.node_rank, cloudpickle.dumps(opened)
    offers: list[tuple[int, bytes] | None] = [None] * size
    distributed.all_gather_object(offers, offer)
    own = dict(filter(None, offers)).get(trainer.node_rank)
    return opened if opened or own is None else pickle.loads(own)
