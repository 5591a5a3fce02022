"""Say which rows were skipped, and refuse when they are too many."""

from collections import Counter
from collections.abc import Sequence

from ttsdata.corpus.row import Problem
from ttsdata.errors import CorpusError, printable, warn

_SHOWN = 10


def describe(problem: Problem) -> str:
    name = f" {problem.id!r}" if problem.id else ""
    return printable(f"{problem.where}:{name} [{problem.kind}] {problem.message}")


def _listing(problems: Sequence[Problem]) -> str:
    lines = [describe(problem) for problem in problems[:_SHOWN]]
    if len(problems) > _SHOWN:
        kinds = Counter(problem.kind for problem in problems[_SHOWN:]).most_common()
        lines.append("and " + ", ".join(f"{count} more of {kind}" for kind, count in kinds))
    return "".join(f"\n  {line}" for line in lines)


def enforce_share(problems: Sequence[Problem], *, kept: int, max_skipped: float) -> None:
    rows = kept + len(problems)
    if not rows:
        raise CorpusError("The corpus has no clips. Select more widely, or drop fewer.")
    if not kept:
        raise CorpusError(f"None of the {rows} rows can be used:{_listing(problems)}")
    cut = [problem for problem in problems if problem.kind == "damaged_shard"]
    if cut and max_skipped < 1:
        raise CorpusError(
            f"An unknown number of clips is lost:{_listing(cut)}\n"
            f"Copy the files again, or pass max_skipped=1 to go on without them."
        )
    if len(problems) / rows > max_skipped:
        raise CorpusError(
            f"{len(problems)} of {rows} rows ({len(problems) / rows:.1%}) cannot be used, more "
            f"than max_skipped allows ({max_skipped * 100:g}%):{_listing(problems)}\n"
            f"`ttsdata check` lists them all. Mend them, or raise max_skipped."
        )


def report(problems: Sequence[Problem], notes: Sequence[Problem], *, kept: int) -> None:
    if problems:
        warn(f"Skipped {len(problems)} of {kept + len(problems)} rows:{_listing(problems)}")
    if notes:
        warn(f"Mended {len(notes)} of {kept} clips, or kept them with a note:{_listing(notes)}")
