"""From the clips of one part, and what was computed of them, to the part's index."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from ttsdata.audio.decode import duration_faults
from ttsdata.audio.identity import stat_keys
from ttsdata.common.hashing import digest
from ttsdata.corpus import Corpus, Problem
from ttsdata.corpus.decisions import obeyed_by
from ttsdata.corpus.origin import RECORD_MARK
from ttsdata.corpus.skipped import describe
from ttsdata.errors import SECRETS, DataError, UsageError, without_secrets
from ttsdata.extract.array_spec import LENGTH, SPEAKER, ArraySpec, subclass_key, subject_of
from ttsdata.extract.vectors import speaker_vectors
from ttsdata.frontend import TextFrontend
from ttsdata.store.files import TABLES, StoreFiles
from ttsdata.store.header import Header, with_files
from ttsdata.store.part import KEPT, with_places
from ttsdata.store.shards import ArrayType, ShardSummary
from ttsdata.store.write.catalog import usual_type
from ttsdata.store.write.computation import Computation

_LABELS = ["id", "text", "speaker", "language", "where"]


class PartDraft:
    """A corpus, or one part of it, on its way into a store.

    Attributes:
        clips: the corpus's columns, and each clip's `stamp`.
        header: that of a store of just these clips.
        may_be_reused: whether an index with the same `made_from` is sure to be right.
    """

    def __init__(
        self,
        corpus: Corpus,
        *,
        spec: ArraySpec,
        speaker_embeddings: Any,
        recorded: Mapping[str, Any] | None,
    ) -> None:
        if taken := [name for name in corpus.kept_columns if name in spec.recipes]:
            raise UsageError(
                f"{taken[0]!r} names a kept column and something computed. Rename one."
            )
        self._spec = spec
        self._corpus = corpus
        self._speaker_embeddings = speaker_embeddings
        self._kept = [KEPT + name for name in corpus.kept_columns]
        clips = corpus.table.rename_columns({name: KEPT + name for name in corpus.kept_columns})
        self.clips = clips.append_column("stamp", stat_keys(clips["audio"]))
        self.header = self._make_header(recorded)
        # Nothing short of computing tells whether a user's code, vectors or TextGrids have changed.
        is_trusted = all(recipe.is_trusted for recipe in spec.recipes.values())
        self.may_be_reused = is_trusted and speaker_embeddings is None and spec.textgrids is None

    def _make_header(self, recorded: Mapping[str, Any] | None) -> Header:
        spec = self._spec
        corpus = self._corpus
        frontend = spec.used_frontend
        arrays = {name: recipe.stored for name, recipe in spec.recipes.items()}
        kept = list(corpus.kept_columns)
        has_vectors = self._speaker_embeddings is not None
        made_from = digest(
            *self.clips.select(["stamp", "duration", *_LABELS, *self._kept]).columns,
            *corpus.problem_table.columns,
            {name: vars(array) for name, array in arrays.items()},
            [kept, has_vectors, frontend and spec.language],
            *([frontend.fingerprint] if frontend else []),  # which follows the rules
        )
        origin = corpus.origin and without_secrets(corpus.origin.partition(RECORD_MARK)[0])
        if recorded is not None:
            if obeyed := obeyed_by(corpus.origin):
                recorded = {**recorded, "obeyed": obeyed}
            origin = f"{origin}{RECORD_MARK}{json.dumps(recorded)}"
        return Header(
            mel=spec.used_mel.settings,
            mel_subclass=subclass_key(spec.used_mel) if spec.features else None,
            cleaning=spec.used_cleaning.settings,
            dtype=spec.dtype,
            arrays=arrays,
            kept=kept,
            tokenizer=describe_tokenizer(frontend) if frontend else None,
            speaker_vectors=has_vectors,
            made_from=made_from,
            origin=origin,
        )

    def findings(self, work: Computation) -> tuple[list[Problem], list[Problem]]:
        """Return the skipped rows and the notes. Clips that are cut short leave `work`."""
        skipped = {at: (failure.kind, failure.message) for at, failure in work.failures.items()}
        positions = np.flatnonzero(work.is_kept)
        lengths, _ = work.places(LENGTH)
        notes = {}
        for row in np.flatnonzero(lengths["note"].is_valid()):
            notes[int(positions[row])] = ("unreadable_audio", lengths["note"][row].as_py())
        declared = self.clips["duration"].to_numpy()[positions]
        for fault in duration_faults(declared, lengths["seconds"].to_numpy()):
            at = int(positions[fault.row])
            if fault.is_loss:
                skipped[at] = ("wrong_duration", fault.message)
                notes.pop(at, None)
                work.is_kept[at] = False
            else:
                notes.setdefault(at, ("wrong_duration", fault.message))
        problems = self._as_problems(skipped)
        if failed := [problem for problem in problems if problem.kind == "speaker_vector"]:
            raise DataError(
                f"The speaker encoder gave no vector for {len(failed)} clip(s), first "
                f"{describe(failed[0])}. Mend them, or leave them out with exclude_ids."
            )
        return [*self._corpus.problems, *problems], self._as_problems(notes)

    def _as_problems(self, found: Mapping[int, tuple[str, str]]) -> list[Problem]:
        """Return the problems in the corpus's order, from a kind and a message by position."""
        problems = []
        for at, (kind, message) in sorted(found.items()):
            id = self.clips["id"][at].as_py()
            problems.append(Problem(id, kind, self.clips["where"][at].as_py(), message))
        return problems

    def index(self, files: StoreFiles, work: Computation, findings: Mapping[str, int]) -> pa.Table:
        """Return a row for each clip that was kept. The speakers' table is written."""
        index = self._labels(work).filter(work.is_kept)
        index = index.append_column("fingerprint", work.fingerprints)
        sizes = dict(findings)
        types = {}
        for name in self._spec.recipes:
            places, shards = work.places(name)
            if name == LENGTH:
                frames = self._spec.used_mel.count_frames(places["samples"].to_numpy())
                index = index.append_column("samples", places["samples"])
                index = index.append_column("frames", pa.array(frames, pa.int32()))
            index = with_places(index, name, places)
            types[name] = _one_type(name, index["id"], places, shards)
            sizes |= {shard.name: shard.size for shard in shards}
        if self._speaker_embeddings is not None:
            positions = np.flatnonzero(work.is_kept)
            vectors = speaker_vectors(
                self._speaker_embeddings, index, lambda: work.read(SPEAKER, positions)
            )
            index = index.append_column("speaker_row", pa.array(vectors.rows))
            sizes.update([files.write(vectors.to_table(), TABLES, "speakers")])
        index = index.replace_schema_metadata({"files": "", "types": json.dumps(types)})
        return with_files(index, sizes)

    def _labels(self, work: Computation) -> pa.Table:
        """Return the index's columns that come from the corpus, for all clips."""
        clips = self.clips
        audio = clips["audio"]
        fields = dict(zip(audio.type.names, audio.flatten(), strict=True))
        columns = {name: clips[name] for name in [*_LABELS, "stamp"]}
        # The index says where the audio is, and has neither its bytes nor a URL's secrets.
        stored = fields | {
            "path": pc.replace_substring_regex(fields["path"], SECRETS, r"\1\2"),
            "data": pa.nulls(len(clips), pa.large_binary()),
        }
        columns["audio"] = pc.make_struct(*stored.values(), field_names=list(stored))
        columns |= {name: clips[name] for name in self._kept}
        is_slice = pc.or_(fields["start"].is_valid(), fields["duration"].is_valid())
        if pc.any(pc.and_(fields["data"].is_valid(), is_slice)).as_py():
            # No path tells which slices of audio in memory are of one recording.
            hashes = [
                xxhash.xxh3_64_intdigest(cell.as_buffer()) if cell.is_valid else 0
                for cell in fields["data"]
            ]
            columns["data.checksum"] = pa.array(hashes, pa.uint64())
        if work.texts is not None:
            names = ("spoken", "ids_hash", "phones", "phone_ends")
            columns |= {name: work.texts[name] for name in names if name in work.texts.column_names}
        return pa.table(columns)


def describe_tokenizer(frontend: TextFrontend) -> str:
    """Return the header's words for a tokenizer."""
    return f"{type(frontend.tokenizer).__name__} of {len(frontend.tokenizer)} ids"


def _one_type(
    name: str, ids: pa.ChunkedArray, places: pa.Table, shards: list[ShardSummary]
) -> ArrayType:
    """Return the type that all clips' arrays have, or name a clip that differs."""
    numbers = places["shard"].chunk(0).indices.to_numpy()
    usual = usual_type(places, shards)
    if any(shard.array_type != usual for shard in shards):
        is_odd = np.array([shard.array_type != usual for shard in shards])[numbers]
        odd = int(is_odd.argmax())
        other = int(is_odd.argmin())
        kind = shards[numbers[odd]].array_type
        raise DataError(
            f"{subject_of(name)} gave clip {ids[odd].as_py()!r} {kind.dtype} of shape "
            f"{list(kind.shape)}, and clip {ids[other].as_py()!r} {usual.dtype} of shape "
            f"{list(usual.shape)}, not counting the axis. Only the first dimension may differ "
            f"between clips."
        )
    return usual
