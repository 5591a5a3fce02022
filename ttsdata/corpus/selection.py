"""The conditions of `Corpus.select`. Each filters the clips, and the skipped rows with them.

A name is looked for in the `whole` corpus, so that the order of conditions does not matter.
"""

import warnings
from collections.abc import Callable, Iterable
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.audio.decode import measure
from ttsdata.audio.source import AudioSource
from ttsdata.corpus.arrays import STRING
from ttsdata.corpus.rows.schema import CORPUS_SCHEMA, KEPT_PREFIX, as_skipped, stacked
from ttsdata.corpus.rows.values import brief
from ttsdata.errors import AudioError, TTSDataWarning, UsageError, UsageTypeError
from ttsdata.languages import parse_tag

Names = str | int | Iterable[str | int]


class CorpusTables(NamedTuple):
    clips: pa.Table
    skipped: pa.Table


def by_speaker(tables: CorpusTables, speakers: Names, whole: CorpusTables) -> CorpusTables:
    return _by_label(tables, whole, "speaker", speakers, str.__eq__)


def by_language(tables: CorpusTables, languages: Names, whole: CorpusTables) -> CorpusTables:
    return _by_label(tables, whole, "language", languages, _covers)


def without_ids(tables: CorpusTables, excluded: Names, whole: CorpusTables) -> CorpusTables:
    """Warn of ids that are not there: a list of file names, say, would leave out nothing."""
    ids = pa.array(_names(excluded), STRING)
    known = pa.chunked_array([chunk for t in whole for chunk in t["id"].chunks], STRING)
    strangers = ids.filter(pc.invert(pc.is_in(ids, known)))
    if len(strangers):
        example = f" Its own look like {known[0].as_py()!r}." if len(whole.clips) else ""
        _warn(
            f"Of the ids to exclude, the corpus lacks {len(strangers):,}, "
            f"such as {brief(strangers[0].as_py())}.{example}"
        )
    return CorpusTables(*(table.filter(~pc.field("id").isin(ids)) for table in tables))


def by_expression(tables: CorpusTables, where: pc.Expression) -> CorpusTables:
    if not isinstance(where, pc.Expression):
        raise UsageTypeError(
            'where is an Arrow expression, such as pyarrow.compute.field("snr") > 20, '
            f"not {brief(where)}."
        )
    clips, skipped = tables
    try:
        chosen, undecided = clips.filter(where), len(clips.filter(where.is_null()))
    except (pa.ArrowException, TypeError) as error:
        columns = ", ".join(f"{f.name} ({f.type})" for f in clips.schema if f.name != "audio")
        raise UsageError(
            f"where={where} cannot be applied ({str(error).splitlines()[0][:120]}). The columns "
            f"are {columns}. For another of the source's, read the corpus with keep=."
        ) from error
    if undecided:
        _warn(f"where={where} leaves out {undecided:,} clips because a cell of theirs is empty.")
    as_clips = {"\0": np.arange(len(skipped))}
    for field in clips.schema:
        name = field.name if field.name in CORPUS_SCHEMA.names else KEPT_PREFIX + field.name
        is_known = name in skipped.column_names
        as_clips[field.name] = skipped[name] if is_known else pa.nulls(len(skipped), field.type)
    # A row that was too broken to tell might have been selected.
    return CorpusTables(chosen, skipped.take(pa.table(as_clips).filter(where | where.is_null())[0]))


def by_duration(tables: CorpusTables, low: float | None, high: float | None) -> CorpusTables:
    """A clip that declares none is measured, and becomes a skipped row if it cannot be."""
    if low is not None and high is not None and low > high:
        raise UsageError(f"min_duration {low} is above max_duration {high}.")
    low, high = float(low or 0), np.inf if high is None else float(high)
    if not 0 <= low <= high:
        raise UsageError(f"Durations are seconds from 0 up, not {low} to {high}.")
    clips, skipped = tables
    durations = np.array(clips["duration"].to_numpy())
    failures: dict[int, AudioError] = {}
    for index in np.flatnonzero(np.isnan(durations)).tolist():
        try:
            durations[index] = measure(AudioSource(**clips["audio"][index].as_py()))
        except AudioError as error:
            failures[index] = error
    declared = pc.field("duration")
    skipped = skipped.filter(declared.is_null() | ((declared >= low) & (declared <= high)))
    kinds = pa.array([error.kind for error in failures.values()], STRING)
    messages = pa.array(list(map(str, failures.values())), STRING)
    unread = as_skipped(clips.take(pa.array(list(failures), pa.int64())), kinds, messages)
    within = (durations >= low) & (durations <= high)
    return CorpusTables(clips.filter(within), stacked([skipped, unread]))


def _by_label(
    tables: CorpusTables,
    whole: CorpusTables,
    column: str,
    asked: Names,
    fits: Callable[[str, str], bool],
) -> CorpusTables:
    present = {name for t in whole for name in t[column].drop_null().unique().to_pylist()}
    wanted = []
    for name in _names(asked):
        exact = [name] if column == "speaker" and name in present else []
        if not (matches := exact or [own for own in present if fits(name, own)]):
            shown = ", ".join(sorted(present)[:30]) + (", ..." if len(present) > 30 else "")
            raise UsageError(
                f"No clip has the {column} {name!r}. "
                + (f"The corpus has: {shown}." if present else f"The corpus names no {column}s.")
            )
        wanted += matches
    condition = pc.field(column).isin(pa.array(wanted, STRING))
    # A malformed row may have no labels to go by, so it might have been selected.
    unknown = (pc.field("kind") == "malformed_row") & pc.field(column).is_null()
    return CorpusTables(tables.clips.filter(condition), tables.skipped.filter(condition | unknown))


def _covers(asked: str, own: str) -> bool:
    """In any spelling: "KR" is "ko", and "pt" takes in "pt-BR", but not the other way round."""
    return all(a in ("", b) for a, b in zip(parse_tag(asked), parse_tag(own), strict=True))


def _names(names: Names) -> list[str]:
    listed = [names] if isinstance(names, str | int) else names
    return sorted({normalize("NFC", str(name)) for name in listed})


def _warn(message: str) -> None:
    warnings.warn(message, TTSDataWarning, stacklevel=4)
