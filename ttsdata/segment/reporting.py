"""Tell what is in no clip: as problems, as warnings, and as an error if that is everything."""

import warnings
from collections import Counter

from ttsdata.corpus import Problem
from ttsdata.errors import CorpusError, TTSDataWarning
from ttsdata.segment.folder import REPLACED, OutputFolder, Record
from ttsdata.segment.results import clock


def problems_in(folder: OutputFolder) -> list[Problem]:
    problems = []
    for recording, record in folder.records.items():
        for kind, start, end, message in record.all_omissions():
            until = f" to {clock(end)}" if end > start else ""
            where = f"{recording.name}, {clock(start)}{until}"
            problems.append(
                Problem(f"{record.name}-{start * 1000:08.0f}-{kind}", kind, where, message)
            )
    return problems


def report(records: list[Record]) -> None:
    """Refuse a run without a clip, and warn of what else was left out."""
    failed = [record for record in records if record.failures or not record.clips]
    failures = [f"{record.name} gave no clip: {_main_causes(record)}" for record in failed]
    if len(failures) == len(records):
        more = [f"So did {len(failures) - 5:,} more."] if len(failures) > 5 else []
        raise CorpusError("\n".join([*failures[:5], *more]))
    for failure in failures:
        warnings.warn(failure, TTSDataWarning, stacklevel=3)
    finished = [record for record in records if record not in failed]
    kinds = Counter(o.kind for record in finished for o in [*record.omissions, *record.unread])
    if kinds:
        message = f"Not everything is in a clip. The problems give each one's time: {_list(kinds)}."
        warnings.warn(message, TTSDataWarning, stacklevel=3)
    kinds = Counter(note.kind for record in finished for note in record.notes)
    if kinds:
        message = (
            "Some of your edits do not fit the new cut. They stay in the manifest or, if the "
            f"audio has changed, in {REPLACED}. The problems give each one's time: {_list(kinds)}."
        )
        warnings.warn(message, TTSDataWarning, stacklevel=3)


def _list(kinds: Counter[str]) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())


def _main_causes(record: Record) -> str:
    """The longest omission, and any fault of the subtitles that may explain it."""
    omissions = record.failures or record.omissions
    faults = [o for o in omissions if o.kind == "subtitle_times"]
    others = sorted(set(omissions) - set(faults), key=lambda o: (o.start - o.end, o))
    causes = " Also, ".join(omission.message for omission in [*others[:1], *faults])
    if record.aside:
        return f"{causes} Its earlier rows wait in {REPLACED}, and their edits go to its next cut."
    return causes
