"""A store that the user prepared, checked against what they ask of it now."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.common.arrays import Cells, Ints, with_column
from ttsdata.corpus.decisions import corrections
from ttsdata.dataset.cache import Cache, with_vectors
from ttsdata.dataset.piece import Piece
from ttsdata.dataset.recordings import Recordings
from ttsdata.dataset.table import ClipTable
from ttsdata.errors import AudioError, CorpusError, DataError, UsageError, warn
from ttsdata.extract.array_spec import (
    SPEAKER,
    ArrayRecipe,
    ArraySpec,
    as_extractors,
    subclass_key,
)
from ttsdata.extract.codec import Codec
from ttsdata.extract.extraction import agree
from ttsdata.store.decisions import DecidedStore
from ttsdata.store.store import Store, check_same_settings
from ttsdata.store.write.writer import StoreWriter


def open_given_store(
    source: DecidedStore, left_out: Ints, spec: ArraySpec, cache: Cache, writer: StoreWriter
) -> ClipTable:
    """Return the store's clips but these rows.

    Extras that it lacks are computed into the cache, from the audio that it was made from.
    """
    store = source.store
    _check_settings(store, spec)
    changed = {name: corrections(source.changes, name) for name in ("text", "speaker")}
    piece = Piece(store, spec.mel or store.mel, corrections=changed)
    spec = replace(spec, mel=piece.mel, cleaning=store.cleaning, features=False, waveforms=False)
    with spec.running():
        lacking = {name for name, one in spec.recipes.items() if not _holds(store, spec, one)}
    if spec.target is not None:
        _check_codec(store, spec, lacking)
    # A corrected text outdates the extras that follow it. Renew them, or leave the clip out.
    stale = np.setdiff1d(_rows_with_stale_extras(piece), left_out)
    can_renew = spec.uses_text and set(store.header.extracted) <= spec.recipes.keys()
    if len(stale) and not can_renew:
        _warn_of_stale_extras(piece, stale)
        left_out = np.union1d(left_out, stale)
        stale = stale[:0]
    rows = np.delete(np.arange(len(store)), left_out) if lacking else stale
    lacking = _arrays_to_compute(spec, lacking, has_new_texts=len(stale) > 0)
    if SPEAKER not in lacking:
        piece = with_vectors(piece, spec.speaker_embeddings, left_out)
    if spec.speaker_embeddings is None and store.header.speaker_vectors and changed["speaker"]:
        piece = replace(piece, corrected_vectors=_vectors_of_new_speakers(piece))
    extractors = as_extractors(spec.extract)
    if lacking:
        late = replace(
            spec,
            extract={name: one for name, one in extractors.items() if name in lacking},
            speaker_embeddings=spec.speaker_embeddings if SPEAKER in lacking else None,
        )
        piece = _with_added(piece, _compute(piece, rows, late, cache, writer))
        assert piece.added_rows is not None
        left_out = np.union1d(left_out, rows[piece.added_rows[rows] < 0])
    # An extractor's pad_value may be another than the stored one.
    layouts = {name: spec.recipes[name].stored.layout for name in extractors}
    return ClipTable((piece,), piece.extras | layouts, left_out=left_out)


def _arrays_to_compute(spec: ArraySpec, lacking: set[str], *, has_new_texts: bool) -> set[str]:
    """Return the arrays that are lacking, those that new texts outdate, and what these need."""
    names = set(lacking)
    if has_new_texts:
        for recipe in spec.recipes.values():
            if recipe.frontend is not None or names.intersection(recipe.needs):
                names.add(recipe.name)
    for recipe in reversed(spec.recipes.values()):
        if recipe.name in names:
            names.update(recipe.needs)
    return names


def _rows_with_stale_extras(piece: Piece) -> Ints:
    """Return the rows whose text is corrected, of a store with extras that follow the text."""
    if piece.store.header.tokenizer is None or not piece.corrections["text"]:
        return np.arange(0)
    return np.flatnonzero(pc.not_equal(piece.column("text"), piece.store.index["text"]))


def _warn_of_stale_extras(piece: Piece, rows: Ints) -> None:
    store = piece.store
    warn(
        f"{len(rows):,} clip(s) are left out, first {piece.column('id', rows[:1])[0].as_py()!r}: "
        f"their texts were corrected, and the extras in {store.path} follow the old ones. Give "
        f"extract= for {', '.join(store.header.extracted)} here, or run `ttsdata prepare` again "
        f"as before. Either computes just these clips' extras."
    )


def _vectors_of_new_speakers(piece: Piece) -> dict[str, Any]:
    """Return a vector for each corrected clip whose stored one is its old speaker's."""
    speakers = piece.corrections["speaker"]
    index = piece.store.index
    vectors = piece.store.vectors()
    assert vectors is not None
    rows = np.flatnonzero(pc.is_in(index["id"], pa.array(list(speakers), index["id"].type)))
    names = vectors.names.take(vectors.rows[rows]).to_pylist()
    found = {}
    for clip, name in zip(
        index.select(["id", "speaker"]).take(rows).to_pylist(), names, strict=True
    ):
        if name == repr(clip["speaker"]):
            speaker = speakers[clip["id"]]
            place = pc.index(vectors.names, repr(speaker)).as_py()
            if place < 0:
                raise DataError(
                    f"The speaker of {clip['id']!r} is corrected to {speaker!r}, for whom the "
                    f"store at {piece.store.path} has no vector. Pass speaker_embeddings=, or "
                    f"run `ttsdata prepare` again as before, which computes no audio."
                )
            found[clip["id"]] = vectors.matrix[place]
    return found


def _compute(piece: Piece, rows: Ints, spec: ArraySpec, cache: Cache, writer: StoreWriter) -> Piece:
    store = piece.store
    if pc.struct_field(store.index["audio"], "path").null_count:
        raise DataError(
            f"The store at {store.path} was made from audio in memory, which cannot be reached "
            f"now. Pass the extractor or the encoder to prepare()."
        )
    corpus = store.corpus()
    for name in piece.corrections:
        corpus.table = with_column(corpus.table, name, piece.column(name))
    if len(rows) < len(store):
        corpus = corpus.take(rows)
    try:
        return cache.prepare(corpus, spec, writer)
    except CorpusError as error:
        names = ", ".join(map(repr, spec.extract or ())) or "this encoder's vectors"
        raise CorpusError(
            f"The store at {store.path} lacks {names}. Give that to prepare() where the audio is, "
            f"since computing it now failed. {error}"
        ) from None


def _with_added(piece: Piece, added: Piece) -> Piece:
    """Return the piece with the arrays of `added`, which has some of its clips."""
    rows = pc.index_in(added.column("id"), piece.column("id")).to_numpy().astype(np.int64)
    has_changed = pc.not_equal(added.column("fingerprint"), piece.column("fingerprint", rows))
    if pc.any(has_changed).as_py():
        raise DataError(
            f"The audio of {added.column('id').filter(has_changed)[0].as_py()!r} has changed since "
            f"{piece.store.path} was made, so new extras would not fit it. Prepare the store again."
        )
    # An example carries one hash of ids, for all its extras along the tokens.
    new = _along_tokens(added)
    old = [name for name in _along_tokens(piece) if name not in new]
    if old and new and not added.column("ids_hash").equals(piece.column("ids_hash", rows)):
        raise UsageError(
            f"The store's extra {old[0]!r} was made for other ids than {new[0]!r} is. Use the "
            f"tokenizer and text settings that it was prepared with, or prepare it again."
        )
    added_rows = np.full(len(piece), -1)
    added_rows[rows] = np.arange(len(rows))
    if added.has_column("phones"):
        phones = added.column("phones", added_rows.clip(0))
        if piece.has_column("phones"):
            phones = pc.if_else(added_rows >= 0, phones, piece.column("phones"))
        piece = replace(piece, columns={**piece.columns, "phones": Cells(phones)})
    vectors = added.own_vectors.take(added_rows) if added.own_vectors else piece.own_vectors
    return replace(piece, added=added, added_rows=added_rows, own_vectors=vectors)


def _along_tokens(piece: Piece) -> list[str]:
    return [name for name, layout in piece.extras.items() if layout and layout.axis == "tokens"]


def _holds(store: Store, spec: ArraySpec, recipe: ArrayRecipe) -> bool:
    """Whether the store has this array. A user's code is tried on two clips, given their audio."""
    if recipe.name.startswith(":") and recipe.name != SPEAKER:
        return True
    stored = store.header.arrays.get(recipe.name)
    if stored is None or stored.prefix != recipe.prefix:
        return False
    if recipe.frontend is not None and not _has_same_phones(store, spec):
        return False
    if recipe.is_trusted:
        return True
    sample = store.sample
    recordings = Recordings(sample, spec)
    lengths = sample.index["samples"].to_numpy()
    for row in {int(lengths.argmin()), int(lengths.argmax())}:
        try:
            now = recordings.compute(recipe.name, row, sample.read)
        except AudioError as error:
            if error.kind in ("extractor", "speaker_vector"):
                return False
            name = "speaker_embeddings=" if recipe.name == SPEAKER else repr(recipe.name)
            warn(
                f"What {store.path} holds for {name} was made by code with the same hash. Without "
                f"the audio, it cannot be checked further. To accept it, omit the option."
            )
            break
        if now is None or not agree(sample.read(recipe.name, np.array([row]))[0], now):
            return False
    return True


def _check_target(store: Store, spec: ArraySpec) -> None:
    mel = spec.mel or store.mel
    is_same_class = not spec.mel or store.header.mel_subclass == subclass_key(spec.mel)
    needs_samples = spec.waveforms or (spec.features and not store.holds("features"))
    if mel != store.mel or (store.holds("features") and not is_same_class):
        reason = f"its spectrogram is {store.mel!r}, and that needs {mel!r}"
    elif needs_samples and not store.holds("waveform"):
        reason = "it holds no waveforms"
    else:
        return
    more = " --waveforms" if spec.waveforms and "waveforms" in reason else ""
    raise UsageError(
        f"The store at {store.path} was not made for the target {spec.target!r}: {reason}. Make "
        f"one with `ttsdata prepare CORPUS NEW_STORE --target {spec.target}{more}`, or give "
        f"prepare() the same target= and options."
    )


def _check_codec(store: Store, spec: ArraySpec, lacking: set[str]) -> None:
    for name in lacking & store.header.arrays.keys():
        codec = spec.recipes[name].extractor
        if isinstance(codec, Codec):
            raise UsageError(
                f"The store at {store.path} was not made for the target {spec.target!r}: its "
                f"{name!r} are not those of {codec!r}. Give the codec that it was made with, or "
                f"give prepare() the same target= as here."
            )


def _has_same_phones(store: Store, spec: ArraySpec) -> bool:
    """Whether the TextGrids, if any are given, still say what they said when it was prepared."""
    if spec.textgrids is None:
        return True
    if "phones" not in store.index.column_names:
        return False
    now = spec.textgrids.read(store.index)
    return all(now[name].equals(store.index[name]) for name in ("phones", "phone_ends"))


def _check_settings(store: Store, spec: ArraySpec) -> None:
    if spec.target is not None:
        _check_target(store, spec)
    advice = "prepare the corpus again with it. Sources that are used together must agree."
    check_same_settings(store, spec.mel, spec.cleaning, advice=advice)
    made_by = store.header.mel_subclass
    asked_for = spec.mel and subclass_key(spec.mel)
    # Without stored features in use, they would be computed from the samples by a plain LogMel.
    class_matters = spec.mel or (spec.waveforms and not spec.features)
    if store.holds("features") and class_matters and made_by != asked_for:
        raise UsageError(
            f"The store at {store.path} was prepared with {(made_by or 'LogMel').split()[0]} as it "
            f"was then. Pass that as mel=, or prepare the corpus again."
        )
    if store.holds("waveform"):
        return
    if spec.waveforms:
        raise UsageError(
            f"The store at {store.path} holds no waveforms, which waveforms=, augment= and "
            f"recognition need. Add them with `ttsdata prepare CORPUS {store.path} --verify "
            f"--waveforms`, or prepare(..., verify=True, waveforms=True)."
        )
    if spec.features and not store.holds("features"):
        raise UsageError(f"The store at {store.path} holds no features. Pass features=False.")
