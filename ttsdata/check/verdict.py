"""The lines that open a report: how much of each speaker is usable, and what to fix first."""

from typing import Any

import numpy as np
import pyarrow as pa

from ttsdata.check.findings import advice_for
from ttsdata.check.summary import counted, shortened
from ttsdata.errors import printable

_SPEAKERS = 10
_LONGEST_NAME = 60
_THINGS = 3
# A trait of the whole corpus weighs as much as doubts about this share of its clips.
_TRAIT_SHARE = 0.25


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
    groups = pa.table({"speaker": clips["speaker"], **columns}).group_by(
        "speaker", use_threads=False
    )
    sums = groups.aggregate([(name, "sum") for name in columns])
    sums = sums.rename_columns({f"{name}_sum": name for name in columns})
    return list(sums.sort_by([("minutes", "descending")]).to_pylist())


def verdict_lines(usable: list[dict[str, Any]], clips: pa.Table, findings: pa.Table) -> list[str]:
    names = ("minutes", "usable", "doubtful")
    lines = [f"Usable: {_minutes({name: sum(one[name] for one in usable) for name in names})}."]
    if any(one["speaker"] for one in usable):
        for one in usable[:_SPEAKERS]:
            lines.append(
                f"  {shortened(one['speaker'] or 'no name', _LONGEST_NAME)}: {_minutes(one)}"
            )
    if len(usable) > _SPEAKERS:
        lines.append(f"  and {counted(len(usable) - _SPEAKERS, 'other')}, which --json lists")
    if "quality" not in clips.column_names:
        lines.append("Add --listen to look for noise, echo and wrong voices too.")
    if len(findings):
        lines += ["Most worth fixing:", *_worth_fixing(findings, len(clips))]
    return [printable(line).replace("\n", "\\n") for line in lines]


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
        where = "the whole corpus" if kind["trait_any"] else counted(kind["weight_count"], "clip")
        name = kind["kind"].replace("_", " ").capitalize()
        lines.append(f"  {len(lines) + 1}. {name}: {where}. {advice_for(kind['kind'])}")
    return lines
