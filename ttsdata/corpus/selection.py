"""The conditions of `Corpus.select`. Each filters the clips, and the skipped rows with them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial, reduce
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.audio.decode import measure
from ttsdata.audio.source import AudioSource
from ttsdata.common.arrays import STRING
from ttsdata.common.languages import parse_tag
from ttsdata.corpus.finding.names import audio_stem, is_audio
from ttsdata.corpus.row import brief
from ttsdata.corpus.rows.schema import CORPUS_SCHEMA, KEPT_PREFIX, CorpusTables
from ttsdata.errors import AudioError, UsageError, UsageTypeError, warn

Names = str | int | Iterable[str | int]
Filter = Callable[[CorpusTables], CorpusTables]


@dataclass(frozen=True)
class Selection:
    """The arguments of `Corpus.select`."""

    min_duration: float | None = None
    max_duration: float | None = None
    speakers: Names | None = None
    languages: Names | None = None
    exclude_ids: Names | None = None
    where: pc.Expression | None = None

    def filter_for(self, whole: Iterable[CorpusTables]) -> Filter:
        """A function that selects from any part of a corpus.

        Names are looked for in all of it, so neither its parts nor the conditions' order matter.
        """
        steps: list[Filter] = []
        if self.speakers is not None:
            steps.append(_by_label(whole, "speaker", self.speakers))
        if self.languages is not None:
            steps.append(_by_label(whole, "language", self.languages))
        if self.exclude_ids is not None:
            steps.append(_without_ids(whole, self.exclude_ids))
        if self.where is not None:
            steps.append(partial(_by_expression, where=self.where))
        if self.min_duration is not None or self.max_duration is not None:
            steps.append(partial(_by_duration, low=self.min_duration, high=self.max_duration))
        return lambda tables: reduce(lambda selected, step: step(selected), steps, tables)


def _without_ids(whole: Iterable[CorpusTables], excluded: Names) -> Filter:
    """Refuse a list of the clips' files, which would leave out nothing. Warn of other ids."""
    ids = strangers = pa.array(_names(excluded), STRING)
    example = ""
    for clips, skipped in whole:
        known = pa.chunked_array([*clips["id"].chunks, *skipped["id"].chunks], STRING)
        strangers = strangers.filter(pc.invert(pc.is_in(strangers, known)))
        if len(clips) and not example:
            example = f" Its own look like {known[0].as_py()!r}."
    if len(strangers):
        _refuse_file_names(whole, strangers.to_pylist())
        warn(
            f"Of the ids to exclude, the corpus lacks {len(strangers):,}, "
            f"such as {brief(strangers[0].as_py())}.{example}"
        )
    return lambda tables: CorpusTables(*(t.filter(~pc.field("id").isin(ids)) for t in tables))


def _refuse_file_names(whole: Iterable[CorpusTables], names: list[str]) -> None:
    files = {audio_stem(re.split(r"[/\\]", name)[-1]): name for name in names if is_audio(name)}
    for clips, _ in whole if files else ():
        for id in clips["id"].to_pylist():
            if name := files.get(id.rpartition("/")[2]):
                raise UsageError(
                    f"The ids to exclude hold {brief(name)}, which is a file's name and would "
                    f"leave out nothing. Give the clips' ids, such as {id!r}."
                )


def _by_expression(tables: CorpusTables, where: pc.Expression) -> CorpusTables:
    if not isinstance(where, pc.Expression):
        raise UsageTypeError(
            'where is an Arrow expression, such as pyarrow.compute.field("snr") > 20, '
            f"not {brief(where)}."
        )
    clips, skipped = tables
    try:
        chosen = clips.filter(where)
        undecided = len(clips.filter(where.is_null()))
    except (pa.ArrowException, TypeError) as error:
        columns = ", ".join(f"{f.name} ({f.type})" for f in clips.schema if f.name != "audio")
        raise UsageError(
            f"where={where} cannot be applied ({str(error).splitlines()[0][:120]}). The columns "
            f"are {columns}. For another of the source's, read the corpus with keep=."
        ) from error
    if undecided:
        warn(f"where={where} leaves out {undecided:,} clips because a cell of theirs is empty.")
    as_clips = {"\0": np.arange(len(skipped))}  # positions, under a name that no column has
    for field in clips.schema:
        name = field.name if field.name in CORPUS_SCHEMA.names else KEPT_PREFIX + field.name
        is_known = name in skipped.column_names
        as_clips[field.name] = skipped[name] if is_known else pa.nulls(len(skipped), field.type)
    # A row that was too broken to tell might have been selected.
    positions = pa.table(as_clips).filter(where | where.is_null()).column(0)
    return CorpusTables(chosen, skipped.take(positions))


def _by_duration(tables: CorpusTables, low: float | None, high: float | None) -> CorpusTables:
    """A clip that declares none is measured, and becomes a skipped row if it cannot be."""
    if low is not None and high is not None and low > high:
        raise UsageError(f"min_duration {low} is above max_duration {high}.")
    low = float(low or 0)
    high = np.inf if high is None else float(high)
    if not 0 <= low <= high:
        raise UsageError(f"Durations are seconds from 0 up, not {low} to {high}.")
    clips, skipped = tables
    durations = np.array(clips["duration"].to_numpy())
    failures: dict[int, tuple[str, str]] = {}
    for index in np.flatnonzero(np.isnan(durations)).tolist():
        try:
            durations[index] = measure(AudioSource(**clips["audio"][index].as_py()))
        except AudioError as error:
            failures[index] = error.kind, str(error)
    declared = pc.field("duration")
    skipped = skipped.filter(declared.is_null() | ((declared >= low) & (declared <= high)))
    skipped = CorpusTables(clips, skipped).skipping(failures).skipped
    return CorpusTables(clips.filter((durations >= low) & (durations <= high)), skipped)


def _by_label(whole: Iterable[CorpusTables], column: str, asked: Names) -> Filter:
    columns = (table[column] for tables in whole for table in tables)
    present = {name for cells in columns for name in cells.drop_null().unique().to_pylist()}
    wanted = []
    for name in _names(asked):
        if column == "speaker":
            matches = [name] if name in present else []
        else:
            matches = [own for own in present if _covers(name, own)]
        if not matches:
            shown = ", ".join(sorted(present)[:30]) + (", ..." if len(present) > 30 else "")
            raise UsageError(
                f"No clip has the {column} {name!r}. "
                + (f"The corpus has: {shown}." if present else f"The corpus names no {column}s.")
            )
        wanted += matches
    condition = pc.field(column).isin(pa.array(wanted, STRING))
    # A malformed row may have no labels to go by, so it might have been selected.
    unknown = (pc.field("kind") == "malformed_row") & pc.field(column).is_null()
    return lambda t: CorpusTables(t.clips.filter(condition), t.skipped.filter(condition | unknown))


def _covers(asked: str, own: str) -> bool:
    """In any spelling: "KR" is "ko", and "pt" takes in "pt-BR", but not the other way round."""
    return all(a in ("", b) for a, b in zip(parse_tag(asked), parse_tag(own), strict=True))


def _names(names: Names) -> list[str]:
    listed = [names] if isinstance(names, str | int) else names
    return sorted({normalize("NFC", str(name)) for name in listed})
