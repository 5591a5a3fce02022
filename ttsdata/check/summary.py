"""What a corpus holds, in numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.check.findings import Findings
from ttsdata.check.kinds import Severity
from ttsdata.corpus import Corpus


@dataclass(frozen=True)
class Group:
    """The findings of one kind and severity."""

    kind: str
    severity: Severity
    findings: pa.Table

    @property
    def size(self) -> str:
        return counted(len(self.findings), self.severity)


def groups_of(findings: pa.Table) -> list[Group]:
    """In the order of the table, which has each group's rows together."""
    labels = pc.binary_join_element_wise(
        findings["kind"], findings["severity"], pa.scalar(" ", pa.large_string())
    )
    groups, start = [], 0
    for entry in pc.value_counts(labels).to_pylist():
        kind, severity = entry["values"].split()
        groups.append(Group(kind, severity, findings.slice(start, entry["counts"])))
        start += entry["counts"]
    return groups


def clip_table(corpus: Corpus, measures: NDArray[Any], letters: Any, found: Findings) -> pa.Table:
    """A row for each clip. What could not be measured is null."""
    undecoded, unmeasured = measures["rate"] == 0, measures["frames"] == 0
    unheard = unmeasured | np.isnan(measures["loudest"])
    return pa.table(
        {
            "id": corpus.table["id"],
            "speaker": corpus.table["speaker"],
            "seconds": pa.array(measures["seconds"], mask=undecoded),
            "sample_rate": pa.array(measures["rate"], mask=undecoded),
            "letters": letters,
            "speech_seconds": pa.array(measures["speech"], mask=unmeasured),
            "loudest_dbfs": pa.array(measures["loudest"], mask=unheard),
            "bandwidth_hz": pa.array(measures["bandwidth"], mask=unheard),
            "errors": found.errors,
            "warnings": found.warnings,
        }
    )


def sample_rates(clips: pa.Table) -> dict[int, int]:
    """Clips at each rate, the commonest first."""
    rates, counts = np.unique(clips["sample_rate"].drop_null().to_numpy(), return_counts=True)
    return {int(rates[n]): int(counts[n]) for n in np.argsort(-counts, kind="stable")}


def extent(column: pa.ChunkedArray) -> dict[str, float] | None:
    values = column.drop_null().to_numpy()
    if not len(values):
        return None
    low, middle, high = map(float, np.quantile(values, [0, 0.5, 1]))
    return {"min": low, "median": middle, "max": high}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def time_span(seconds: float) -> str:
    if seconds >= 3600:
        return f"{seconds / 3600:,.1f} h"
    return f"{seconds / 60:.1f} min" if seconds >= 60 else f"{seconds:.1f} s"
