"""A report as text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ttsdata.check.findings import FIELDS, Finding
from ttsdata.check.kinds import advice_for
from ttsdata.check.summary import Group, counted, time_span
from ttsdata.errors import printable

_LONGEST_LINE = 600
_RATES = 6


def describe(
    overview: Mapping[str, Any], groups: Sequence[Group], notes: Sequence[str], most: int | None
) -> str:
    lines = [f"{name:<14}{value}" for name, value in facts(overview).items()]
    for group in groups:
        lines += ["", f"{group.kind}: {group.size}. {advice_for(group.kind)}"]
        lines += _listing(group, most)
    if notes:
        lines += ["", *notes]
    lines += ["", verdict(overview)]
    return "\n".join(printable(line).replace("\n", "\\n") for line in lines)


def facts(overview: Mapping[str, Any]) -> dict[str, str]:
    unread = overview["unread_rows"]
    rates = list(overview["sample_rates"].items())
    listed = [f"{int(rate):,} Hz" + f" ({clips:,})" * (len(rates) > 1) for rate, clips in rates]
    if len(listed) > _RATES:
        listed[_RATES:] = [f"{len(listed) - _RATES} more"]
    lines = {
        "Clips": f"{overview['utterances']:,}"
        + f", and {counted(unread, 'row')} that could not be read" * bool(unread),
        "Hours": f"{overview['hours']:,.2f}"
        + f" ({time_span(overview['hours'] * 3600)})" * (overview["hours"] < 1),
        "Speakers": f"{overview['speakers']:,}" if overview["speakers"] else "not named",
        "Sample rates": ", ".join(listed) or "none",
    }
    if seconds := overview["seconds"]:
        lines["Lengths"] = "{min:.2f} to {max:.2f} s, median {median:.2f}".format(**seconds)
    if letters := overview["letters"]:
        lines["Texts"] = "{min:,.0f} to {max:,.0f} letters, median {median:,.0f}".format(**letters)
    return lines


def verdict(overview: Mapping[str, Any]) -> str:
    if not overview["errors"] and not overview["warnings"]:
        return "No errors and no warnings."
    return f"{counted(overview['errors'], 'error')} and {counted(overview['warnings'], 'warning')}."


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _listing(group: Group, most: int | None) -> Iterator[str]:
    shown = group.findings.select(FIELDS).slice(0, most)
    for finding in shown.to_pylist():
        yield f"  {shortened(str(Finding(**finding)), _LONGEST_LINE)}"
    if len(shown) < len(group.findings):
        yield f"  and {len(group.findings) - len(shown):,} more, which --all and --json list"
