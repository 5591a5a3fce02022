"""Read a dataset's texts once, and keep the clips that the model and the budget can take."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ttsdata.corpus import Problem
from ttsdata.frontend import Report, TextFrontend
from ttsdata.hashing import digest
from ttsdata.loading.cache import cached_table
from ttsdata.loading.dataset import TTSDataset
from ttsdata.loading.planning import Ints
from ttsdata.spec import BatchSpec


@dataclass(frozen=True)
class Part:
    """Clips to batch, with the width that each needs and its unsampled number of tokens."""

    dataset: TTSDataset
    widths: Ints
    tokens: Ints

    def where(self, chosen: NDArray[np.bool_]) -> Self:
        return type(self)(self.dataset.subset(chosen), self.widths[chosen], self.tokens[chosen])


def read_texts(dataset: TTSDataset, frontend: TextFrontend, language: str | None) -> pa.Table:
    """Each stored row's `spoken`, `tokens` and `is_blank`. Losses are reported every time."""
    index = dataset.store.index

    def read() -> pa.Table:
        languages = index["language"] if language is None else pa.repeat(language, len(index))
        reading = frontend.read(index["text"], languages, ids=index["id"])
        report = {"report": json.dumps(reading.report.to_dict())}
        columns = {"spoken": reading.texts, "tokens": reading.tokens, "is_blank": reading.is_blank}
        return pa.table(columns, metadata=report)

    fingerprint = frontend.fingerprint
    if fingerprint is None:  # someone's own function, which may have changed
        table = read().combine_chunks()
    else:
        columns = index.select(["id", "text", "language"]).columns
        key = digest(*columns, language, fingerprint)
        table = cached_table(Path(f"{dataset.cache_stem}-text"), key, read)
    Report.from_dict(json.loads(table.schema.metadata[b"report"])).enforce()
    return table


def within_limits(
    dataset: TTSDataset, texts: pa.Table, widths: Ints, *, spec: BatchSpec, budget: int | None
) -> tuple[Part, list[Problem]]:
    """The clips that fit, and a problem for each of the others."""
    tokens = np.asarray(texts["tokens"].to_numpy(), np.int64)
    frames = spec.kept_frames(dataset.frames)
    faults = [
        (texts["is_blank"].to_numpy(), "empty_text", "nothing in the text can be spoken"),
        (
            tokens > spec.max_tokens,
            "too_many_tokens",
            f"it has {{tokens}} tokens, and the model takes {spec.max_tokens}",
        ),
        (frames == 0, "too_short", f"it has fewer than {spec.reduction_factor} frames"),
        (
            frames > spec.max_frames,
            "too_long",
            f"it has {{frames}} frames ({{seconds:.1f}} s), and the model takes {spec.max_frames}",
        ),
        (
            widths > (budget or np.inf),
            "too_long",
            "at {seconds:.2f} s it is longer than a whole batch; raise max_batch_seconds",
        ),
    ]
    fault = np.select([found for found, _, _ in faults], range(len(faults)), -1)
    unfit = np.flatnonzero(fault >= 0)
    rows = dataset.store.index.select(["id", "where", "samples"]).take(unfit).to_pylist()
    problems = []
    for at, row in zip(unfit, rows, strict=True):
        _, kind, message = faults[fault[at]]
        seconds = row["samples"] / dataset.mel.sample_rate
        message = message.format(tokens=tokens[at], frames=frames[at], seconds=seconds)
        problems.append(Problem(row["id"], kind, row["where"], message))
    whole = Part(dataset.with_spoken(texts["spoken"].chunk(0)), widths, tokens)
    return whole.where(fault < 0), problems
