"""The audio behind a store in the cache: for features on the fly, and for mending the cache."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.audio.decode import Samples
from ttsdata.audio.identity import fingerprint, stat_key
from ttsdata.audio.source import sources
from ttsdata.common.arrays import Ints
from ttsdata.errors import AudioError
from ttsdata.extract.array_spec import ArraySpec
from ttsdata.extract.extraction import Array, ClipOrder, DecodedClip, Extraction
from ttsdata.extract.texts import words_of
from ttsdata.store.store import Store


class Recordings:
    """`audio` is the column of the store's clips, for what the index does not hold.

    That is audio in memory, and the credentials in URLs.
    """

    def __init__(self, store: Store, spec: ArraySpec, audio: pa.ChunkedArray | None = None) -> None:
        self._store, self._extraction = store, Extraction(spec)
        self._in_memory = None
        if audio is not None:
            has_bytes = pc.struct_field(audio, "data").null_count < len(audio)
            paths = (pc.struct_field(column, "path") for column in (audio, store.index["audio"]))
            self._in_memory = audio if has_bytes or not pa.ChunkedArray.equals(*paths) else None

    def samples(self, position: int) -> Samples:
        return self._decode(position, {}).samples

    def compute(
        self, name: str, position: int, read: Callable[[str, Ints], list[Array]]
    ) -> Array | None:
        """Return a clip's array as the store would give it. None if that cannot be done here."""
        recipe = self._extraction.spec.recipes.get(name)
        if recipe is None:
            return None
        inputs = {needed: read(needed, np.array([position]))[0] for needed in recipe.needs}
        (array,) = self._extraction.run(recipe, [self._decode(position, inputs)])
        if isinstance(array, AudioError):
            raise array
        return array[0, ...] if recipe.extractor.axis == "clip" else array

    def _decode(self, position: int, extras: dict[str, Array]) -> DecodedClip:
        index, spec = self._store.index, self._extraction.spec
        audio = index["audio"] if self._in_memory is None else self._in_memory
        source, id = next(sources(audio.slice(position, 1))), index["id"][position].as_py()
        words = {}
        if spec.used_frontend is not None:
            (words,) = words_of(index).slice(position, 1).to_pylist()
            words["language"] = spec.language or words["language"]
        try:
            # A slice's fingerprint would cost reading its whole recording.
            is_slice = source.is_file and source.is_slice
            encoded = None
            if not (is_slice and stat_key(source) == index["stamp"][position].as_py()):
                now, encoded = fingerprint(source)
                if now != index["fingerprint"][position].as_py():
                    raise AudioError(f"{source} holds other audio now. Start again.")
            return DecodedClip(ClipOrder(id, source, **words, extras=extras), spec, encoded)
        except AudioError as error:
            message = f"Clip {id!r} has changed since the start: {error}"
            raise AudioError(message, error.kind) from None

    @property
    def can_travel(self) -> bool:
        return self._in_memory is None

    def __getstate__(self) -> dict[str, Any]:
        """Users' extractors stay behind, since they need not pickle."""
        spec = replace(self._extraction.spec, extract=None, speaker_embeddings=None, frontend=None)
        return vars(self) | {"_extraction": Extraction(spec)}
