"""What a corpus holds, in numbers and as text for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.check.findings import FIELDS, SEVERITIES, Finding, Findings, advice_for
from ttsdata.corpus import Corpus
from ttsdata.errors import one_line, shortened

_LONGEST_LINE = 600
_RATES = 6
_SPEAKERS = 10
_LONGEST_NAME = 60
_THINGS = 3
# A trait of the whole corpus weighs as much as doubts about this share of its clips.
_TRAIT_SHARE = 0.25


def clip_table(corpus: Corpus, measures: NDArray[Any], letters: Any, found: Findings) -> pa.Table:
    """A row for each clip. What could not be measured is null."""
    undecoded = measures["rate"] == 0
    unmeasured = measures["frames"] == 0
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
            **found.columns,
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


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def time_span(seconds: float) -> str:
    if seconds >= 3600:
        return f"{seconds / 3600:,.1f} h"
    return f"{seconds / 60:.1f} min" if seconds >= 60 else f"{seconds:.1f} s"


def describe(
    overview: Mapping[str, Any], findings: pa.Table, notes: Sequence[str], most: int | None
) -> str:
    """Return a report's text, with at most so many findings of each kind and severity."""
    lines = [*overview["verdict"], ""]
    lines += [f"{name:<14}{value}" for name, value in _facts(overview).items()]
    lines += _listed(findings, most)
    if notes:
        lines += ["", *notes]
    totals = " and ".join(_counted(overview[f"{name}s"], name) for name in SEVERITIES)
    lines += ["", f"{totals}." if len(findings) else "No errors and no warnings."]
    return "\n".join(map(one_line, lines))


def _listed(findings: pa.Table, most: int | None) -> Iterator[str]:
    for severity in SEVERITIES:
        is_severe = pc.equal(findings["severity"], severity)
        for kind in findings["kind"].filter(is_severe).unique().to_pylist():
            rows = np.flatnonzero(pc.and_(is_severe, pc.equal(findings["kind"], kind)))
            yield ""
            yield f"{kind}: {_counted(len(rows), severity)}. {advice_for(kind)}"
            shown = findings.select(FIELDS).take(rows[:most]).to_pylist()
            yield from (f"  {shortened(str(Finding(**row)), _LONGEST_LINE)}" for row in shown)
            if len(shown) < len(rows):
                yield f"  and {len(rows) - len(shown):,} more, which --all and --json list"


def _facts(overview: Mapping[str, Any]) -> dict[str, str]:
    rates = overview["sample_rates"]
    form = "{:,} Hz ({:,})" if len(rates) > 1 else "{:,} Hz"
    listed = [form.format(int(rate), clips) for rate, clips in rates.items()]
    if len(listed) > _RATES:
        listed[_RATES:] = [f"{len(listed) - _RATES} more"]
    lines = {
        "Clips": f"{overview['utterances']:,}",
        "Hours": f"{overview['hours']:,.2f}",
        "Speakers": f"{overview['speakers']:,}" if overview["speakers"] else "not named",
        "Sample rates": ", ".join(listed) or "none",
    }
    if overview["unread_rows"]:
        lines["Clips"] += f", and {_counted(overview['unread_rows'], 'row')} that could not be read"
    if overview["hours"] < 1:
        lines["Hours"] += f" ({time_span(overview['hours'] * 3600)})"
    if seconds := overview["seconds"]:
        lines["Lengths"] = "{min:.2f} to {max:.2f} s, median {median:.2f}".format(**seconds)
    if letters := overview["letters"]:
        lines["Texts"] = "{min:,.0f} to {max:,.0f} letters, median {median:,.0f}".format(**letters)
    return lines


def usable_minutes(clips: pa.Table, findings: pa.Table) -> list[dict[str, Any]]:
    """Return each speaker's minutes, the most first.

    Those of clips without a finding are `usable`, and with no certain one `doubtful`.
    """
    minutes = clips["seconds"].fill_null(0).to_numpy() / 60
    rows = np.arange(len(clips))
    is_flagged = np.isin(rows, findings["row"].drop_null())
    is_lost = np.isin(rows, findings["row"].filter(findings["certain"]).drop_null())
    columns = {
        "minutes": minutes,
        "usable": minutes * ~is_flagged,
        "doubtful": minutes * (is_flagged & ~is_lost),
    }
    table = pa.table({"speaker": clips["speaker"], **columns})
    sums = table.group_by("speaker", use_threads=False).aggregate([(n, "sum") for n in columns])
    sums = sums.rename_columns({f"{name}_sum": name for name in columns})
    return list(sums.sort_by([("minutes", "descending")]).to_pylist())


def verdict_lines(usable: list[dict[str, Any]], clips: pa.Table, findings: pa.Table) -> list[str]:
    names = ("minutes", "usable", "doubtful")
    lines = [f"Usable: {_minutes({name: sum(one[name] for one in usable) for name in names})}."]
    if any(one["speaker"] for one in usable):
        for one in usable[:_SPEAKERS]:
            name = shortened(one["speaker"] or "no name", _LONGEST_NAME)
            lines.append(f"  {name}: {_minutes(one)}")
    if len(usable) > _SPEAKERS:
        lines.append(f"  and {_counted(len(usable) - _SPEAKERS, 'other')}, which --json lists")
    if "quality" not in clips.column_names:
        lines.append("Add --listen to look for noise, echo and wrong voices too.")
    if len(findings):
        lines += ["Most worth fixing:", *_worth_fixing(findings, len(clips))]
    return list(map(one_line, lines))


def _minutes(sums: dict[str, Any]) -> str:
    digits = 1 if sums["minutes"] >= 1 else 2
    text = f"{sums['usable']:,.{digits}f} of {sums['minutes']:,.{digits}f} minutes"
    if round(sums["doubtful"], digits):
        text += f", and {sums['doubtful']:,.{digits}f} more that need a listen"
    return text


def _worth_fixing(findings: pa.Table, clips: int) -> list[str]:
    """Rank the kinds by how many clips have them. A certain finding counts twice."""
    is_trait = np.isposinf(findings["excess"].to_numpy()) & np.array(findings["row"].is_null())
    weights = np.where(is_trait, _TRAIT_SHARE * clips, 1 + np.array(findings["certain"]))
    kinds = pa.table({"kind": findings["kind"], "weight": weights, "trait": is_trait})
    kinds = kinds.group_by("kind", use_threads=False).aggregate(
        [("weight", "sum"), ("weight", "count"), ("trait", "any")]
    )
    lines: list[str] = []
    for kind in kinds.sort_by([("weight_sum", "descending")])[:_THINGS].to_pylist():
        where = "the whole corpus" if kind["trait_any"] else _counted(kind["weight_count"], "clip")
        name = kind["kind"].replace("_", " ").capitalize()
        lines.append(f"  {len(lines) + 1}. {name}: {where}. {advice_for(kind['kind'])}")
    return lines
