"""Tell what is in no clip: as problems, as warnings, and as an error if that is everything."""

import warnings
from collections import Counter
from pathlib import Path

from ttsdata.corpus import Problem
from ttsdata.errors import CorpusError, TTSDataWarning
from ttsdata.segment.folder import OutputFolder, Record
from ttsdata.segment.results import clock


def problems_in(folder: OutputFolder) -> list[Problem]:
    problems = []
    for recording, record in folder.records.items():
        for kind, start, end, message in record.all_omissions():
            until = f" to {clock(end)}" if end > start else ""
            where = f"{Path(recording).name}, {clock(start)}{until}"
            problems.append(
                Problem(f"{record.name}-{start * 1000:08.0f}-{kind}", kind, where, message)
            )
    return problems


def report(records: list[Record]) -> None:
    """Refuse a run without a clip, and warn of what else was left out."""
    failures = [f"{r.name} gave no clip: {_main_causes(r)}" for r in records if not r.clips]
    if len(failures) == len(records):
        more = [f"So did {len(failures) - 5:,} more."] if len(failures) > 5 else []
        raise CorpusError("\n".join([*failures[:5], *more]))
    for failure in failures:
        warnings.warn(failure, TTSDataWarning, stacklevel=3)
    kinds = Counter(o.kind for record in records if record.clips for o in record.all_omissions())
    if kinds:
        listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
        message = f"Not everything is in a clip. The problems give each one's time: {listed}."
        warnings.warn(message, TTSDataWarning, stacklevel=3)


def _main_causes(record: Record) -> str:
    """The longest omission, and any fault of the subtitles that may explain it."""
    faults = [o for o in record.omissions if o.kind == "subtitle_times"]
    others = sorted(set(record.omissions) - set(faults), key=lambda o: (o.start - o.end, o))
    return " Also, ".join(omission.message for omission in [*others[:1], *faults])
