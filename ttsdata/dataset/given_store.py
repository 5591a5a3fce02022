"""A store that the user prepared, checked against what they ask of it now."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.corpus import SKIPPED_SCHEMA, Corpus
from ttsdata.dataset.options import SourceOptions
from ttsdata.dataset.parted_clips import PartedClips
from ttsdata.dataset.piece import StoredClips, clips_in_cache
from ttsdata.dataset.recordings import Recordings
from ttsdata.dataset.table import Clips, Lists, StoredRows
from ttsdata.errors import AudioError, CorpusError, DataError, TTSDataWarning, UsageError
from ttsdata.extract.array_spec import (
    SPEAKER,
    ContentOptions,
    Job,
    Product,
    as_extractors,
    make_job,
)
from ttsdata.extract.basic import subclass_key
from ttsdata.extract.extraction import agree
from ttsdata.extract.speakers import speaker_vectors
from ttsdata.store.arrays import Ints
from ttsdata.store.settings import check_same_settings
from ttsdata.store.store import Store


def open_store(store: Store, options: SourceOptions) -> Clips:
    """Extras that it lacks are computed into the cache, from the audio that it was made from."""
    content = options.content
    _check_settings(store, content)
    _check_kept(store, options.keep)
    clips = StoredClips(store, content.mel or store.mel)
    audio = {"mel": clips.mel, "cleaning": store.cleaning, "features": False, "waveforms": False}
    options = options.with_content(**audio)
    job, given = make_job(options.content), content.speaker_embeddings
    with job.running():
        lacking = {name for name, p in job.products.items() if not _holds(clips, job, p)}
    if given is not None and SPEAKER not in lacking:
        everyone = np.arange(len(store))
        clips.vectors = speaker_vectors(given, store.index, lambda: store.read(SPEAKER, everyone))
    for product in reversed(job.products.values()):
        lacking |= {*product.needs} if product.name in lacking else set()
    extract = {name: one for name, one in as_extractors(content.extract).items() if name in lacking}
    if not (extract or SPEAKER in lacking):
        return PartedClips(clips) if store.is_large and given is None else clips
    encoder = given if SPEAKER in lacking else None
    options = options.with_content(extract=extract, speaker_embeddings=encoder)
    try:
        added = clips_in_cache(_corpus_of(store), options)
    except CorpusError as error:
        names = ", ".join(map(repr, extract)) or "this encoder's vectors"
        raise CorpusError(
            f"The store at {store.path} lacks {names}. Give that to prepare() where the audio is, "
            f"since computing it now failed. {error}"
        ) from None
    positions = pc.index_in(added.column("id"), store.index["id"]).to_numpy().astype(np.int64)
    changed = pc.not_equal(added.column("fingerprint"), store.index["fingerprint"].take(positions))
    if pc.any(changed).as_py():
        raise DataError(
            f"The audio of {added.column('id').filter(changed)[0].as_py()!r} has changed since "
            f"{store.path} was made, so new extras would not fit it. Prepare the store again."
        )
    _check_same_ids(clips, added, positions)
    return OverlaidClips(clips, added, positions)


def _check_same_ids(base: StoredClips, added: StoredClips, positions: Ints) -> None:
    """An example carries one hash of ids, for all its extras along the tokens."""
    old, new = (
        [name for name, layout in clips.extras.items() if layout and layout.axis == "tokens"]
        for clips in (base, added)
    )
    kept = [name for name in old if name not in new]
    if (
        kept
        and new
        and not added.column("ids_hash").equals(base.column("ids_hash").take(positions))
    ):
        raise UsageError(
            f"The store's extra {kept[0]!r} was made for other ids than {new[0]!r} is. Use the "
            f"tokenizer and text settings that it was prepared with, or prepare it again."
        )


class OverlaidClips(Clips):
    """A store's clips with extras that were computed into the cache, for those that have them."""

    def __init__(self, base: Clips, added: StoredClips, positions: Ints) -> None:
        self._base, self._added, self._positions = base, added, positions
        self.mel, self.extras = base.mel, base.extras | added.extras
        self.stores, self.problems = base.stores + added.stores, base.problems + added.problems
        self.vectors = added.vectors or (base.vectors and base.vectors.take(positions))

    def __len__(self) -> int:
        return len(self._positions)

    def column(self, name: str) -> pa.ChunkedArray:
        return self._base.column(name).take(self._positions)

    def rows(self, positions: Ints, *, features: bool, waveform: bool) -> Lists:
        lists = self._base.rows(self._positions[positions], features=features, waveform=waveform)
        return lists | self._added.rows(positions, features=False, waveform=False)

    def stored_rows(self, positions: Ints) -> Iterator[StoredRows]:
        return self._base.stored_rows(self._positions[positions])


def _holds(clips: StoredClips, job: Job, product: Product) -> bool:
    """A user's code is checked on two clips, where their audio is still at hand."""
    store, stored = clips.store, clips.store.header.products.get(product.name)
    if product.name.startswith(":") and product.name != SPEAKER:
        return True
    if stored is None or stored.prefix != product.prefix:
        return False
    if not product.is_trusted:
        store = store.only(None) if store.is_large else store
        recordings, samples = Recordings(store, job), store.index["samples"].to_numpy()
        for position in {int(samples.argmin()), int(samples.argmax())}:
            try:
                now = recordings.compute(product.name, position, store.read)
            except AudioError as error:
                if error.kind in ("extractor", "speaker_vector"):
                    return False
                name = "speaker_embeddings=" if product.name == SPEAKER else repr(product.name)
                warnings.warn(
                    f"What {store.path} holds for {name} cannot be checked against your code "
                    f"without the audio, and is used as it is. To accept it, omit the option.",
                    TTSDataWarning,
                    stacklevel=2,
                )
                break
            if now is None or not agree(store.read(product.name, np.array([position]))[0], now):
                return False
    if product.name in clips.extras:
        clips.extras[product.name] = product.stored.layout  # its pad_value may be another
    return True


def _corpus_of(store: Store) -> Corpus:
    if pc.struct_field(store.index["audio"], "path").null_count:
        raise DataError(
            f"The store at {store.path} was made from audio in memory, which cannot be reached "
            f"now. Pass the extractor or the encoder to prepare()."
        )
    return Corpus(store.corpus_table(), SKIPPED_SCHEMA.empty_table(), str(store.path))


def _check_settings(store: Store, content: ContentOptions) -> None:
    made_by, mel = store.header.mel_subclass, content.mel
    advice = "prepare the corpus again with it. Sources that are used together must agree."
    check_same_settings(store, mel, content.cleaning, advice=advice)
    # Without stored features in use, they would be computed from the samples by a plain LogMel.
    needs_its_class = content.waveforms and not content.features
    if (
        store.holds("features")
        and (mel or needs_its_class)
        and made_by != (mel and subclass_key(mel))
    ):
        raise UsageError(
            f"The store at {store.path} was prepared with {(made_by or 'LogMel').split()[0]} as it "
            f"was then. Pass that as mel=, or prepare the corpus again."
        )
    if (
        content.waveforms or (content.features and not store.holds("features"))
    ) and not store.holds("waveform"):
        if content.waveforms:
            raise UsageError(
                f"The store at {store.path} holds no waveforms, which waveforms=, augment= and "
                f"recognition need. Add them with prepare(..., waveforms=True) or `ttsdata prepare "
                f"--waveforms`."
            )
        raise UsageError(f"The store at {store.path} holds no features. Pass features=False.")


def _check_kept(store: Store, keep: Any) -> None:
    names = keep.split(",") if isinstance(keep, str) else keep or []
    if absent := [name for name in map(str.strip, names) if name not in ["all", *store.extras]]:
        raise UsageError(
            f"The store at {store.path} has not kept the column {absent[0]!r}. Prepare it again "
            f"with keep=, which computes nothing."
        )
