"""An export's validation clips, which share no speech with its training clips."""

import warnings

from ttsdata.corpus import Corpus, Problem
from ttsdata.dataset.cache import Cache
from ttsdata.dataset.holdout import Sides, held_out, separate
from ttsdata.dataset.speech import SpeechReader, copy_groups
from ttsdata.dataset.table import ClipTable
from ttsdata.errors import DataError, TTSDataWarning
from ttsdata.extract.array_spec import ArraySpec
from ttsdata.store.write.writer import StoreWriter

# Matcha-TTS plots two clips of its first validation batch.
_FEWEST_HELD = 2


def split_of(corpus: Corpus, val_size: float) -> dict[str, str | Problem]:
    """Return for each id "train", "val", or why it is in neither. A data module divides alike."""
    cache = Cache(precompute=False)
    with warnings.catch_warnings(action="ignore", category=TTSDataWarning):  # they are returned
        table = ClipTable.of(cache.prepare(corpus, ArraySpec(), StoreWriter(max_skipped=1)))
        speech = SpeechReader([table], cache.root).read(table)
        fewest = _FEWEST_HELD if len(set(copy_groups(speech))) > _FEWEST_HELD else 1
        try:
            sides = separate(speech, held_out(table, table, val_size, speech, ranks=fewest))
        except DataError:  # it would leave none to train on
            sides = Sides.all_training(len(table))
    found: dict[str, str | Problem] = {problem.id: problem for problem in table.problems}
    places = table.column("where").to_pylist()
    for row, id in enumerate(table.column("id").to_pylist()):
        found[id] = "val" if sides.validation[row] else "train"
        if sides.left_out[row]:
            message = "it shares speech with both a validation clip and a training clip."
            found[id] = Problem(id, "overlaps_validation", places[row], message)
    return found
