"""What `check_corpus` returns."""

import functools
import os
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.check import summary
from ttsdata.check.findings import FIELDS, SEVERITIES, Finding, Findings, Severity
from ttsdata.corpus import Corpus
from ttsdata.errors import UsageError, printable


class CheckReport:
    """A corpus's summary and findings. `print(report)` shows what `ttsdata check` does.

    Attributes:
        corpus: what was checked. For a store, its clips with their original audio.
        utterances: its clips. Rows that could not be read are findings, and not clips.
        hours: of the audio that could be decoded.
        errors, warnings: how many findings there are of each severity.
        notes: remarks that are about no one clip.
        clips: an Arrow table with each clip's measures, in the order of the corpus.
        finding_table: `findings` as an Arrow table. It also has each one's `row` in `clips`, its
            `excess`, which is higher for worse cases of a kind, and whether it is `certain`.
        verdict: the lines that open the report: what is usable, and what is most worth fixing.
    """

    def __init__(
        self, corpus: Corpus, measures: NDArray[Any], letters: NDArray[Any], found: Findings
    ) -> None:
        self.corpus = corpus
        self.clips = summary.clip_table(corpus, measures, letters, found)
        self.notes = [printable(note) for note in found.notes]
        self.utterances = len(corpus)
        self.hours = float(measures["seconds"].sum()) / 3600
        self.finding_table = found.table()
        is_error = pc.equal(self.finding_table["severity"], "error")
        self.errors: int = pc.sum(is_error, min_count=0).as_py()
        self.warnings = len(self.finding_table) - self.errors
        self._usable = summary.usable_minutes(self.clips, self.finding_table)
        self.verdict = summary.verdict_lines(self._usable, self.clips, self.finding_table)

    @functools.cached_property
    def findings(self) -> list[Finding]:
        """Errors first, then by kind, and within a kind the worst first."""
        return list(map(Finding, *self.finding_table.select(FIELDS).to_pydict().values()))

    def flagged_ids(self, severity: Severity = "warning") -> set[str]:
        """The ids with a finding that is at least so severe, for `Corpus.select(exclude_ids=)`.

        A clip is not flagged for a row that only repeats its id, nor the best copy of a recording
        for the others.
        """
        if severity not in SEVERITIES:
            raise UsageError(f"severity is 'error' or 'warning', not {severity!r}.")
        levels = pa.array(SEVERITIES[: SEVERITIES.index(severity) + 1])
        table = self.finding_table.filter(pc.is_in(self.finding_table["severity"], levels))
        is_namesake = pc.and_(table["row"].is_null(), pc.is_in(table["id"], self.clips["id"]))
        return set(table["id"].filter(pc.invert(is_namesake)).unique().to_pylist()) - {""}

    def to_dict(self) -> dict[str, Any]:
        """What `ttsdata check --json` prints."""
        findings = self.finding_table.select(FIELDS).to_pylist()
        return self._overview() | {"notes": list(self.notes), "findings": findings}

    def to_text(self, *, most: int | None = 10) -> str:
        """The summary, and at most so many findings of each kind. None lists them all."""
        return summary.describe(self._overview(), self.finding_table, self.notes, most)

    def write_html(self, path: str | os.PathLike[str], *, title: str = "Corpus") -> None:
        """Write one page that works offline, with the report, charts and the speakers."""
        from ttsdata.check.page import render

        page = render(title, self.to_text(most=100), self.clips)
        with open(os.path.expanduser(path), "w", encoding="utf-8", errors="replace") as file:
            file.write(page)

    def _overview(self) -> dict[str, Any]:
        rates = summary.sample_rates(self.clips)
        return {
            "verdict": list(self.verdict),
            "usable": self._usable,
            "utterances": self.utterances,
            "hours": self.hours,
            "unread_rows": len(self.corpus.problem_table),
            "speakers": pc.count_distinct(self.clips["speaker"]).as_py(),
            "sample_rates": {str(rate): clips for rate, clips in rates.items()},
            "seconds": summary.extent(self.clips["seconds"]),
            "letters": summary.extent(self.clips["letters"]),
            "errors": self.errors,
            "warnings": self.warnings,
        }

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        counts = f"{self.errors} errors, {self.warnings} warnings"
        return f"<CheckReport on {self.utterances} clips: {counts}>"
