"""The audio behind a store in the cache: for features on the fly, and for mending the cache."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.audio.decode import Samples
from ttsdata.audio.identity import file_stamp, fingerprint
from ttsdata.audio.source import sources
from ttsdata.common.arrays import Ints
from ttsdata.errors import AudioError
from ttsdata.extract.array_spec import Job
from ttsdata.extract.extraction import Array, ClipOrder, DecodedClip, Extraction
from ttsdata.store.store import Store


class Recordings:
    """`audio` is the column of the store's clips, for what the index does not hold.

    That is audio in memory, and the credentials in URLs.
    """

    def __init__(self, store: Store, job: Job, audio: pa.ChunkedArray | None = None) -> None:
        self._store, self._extraction = store, Extraction(job)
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
        """A product's array, as the store would give it. None if that cannot be done here."""
        product = self._extraction.job.products.get(name)
        if product is None:
            return None
        inputs = {needed: read(needed, np.array([position]))[0] for needed in product.needs}
        (array,) = self._extraction.run(product, [self._decode(position, inputs)])
        if isinstance(array, AudioError):
            raise array
        return array[0, ...] if product.extractor.axis == "clip" else array

    def _decode(self, position: int, extras: dict[str, Array]) -> DecodedClip:
        index, job = self._store.index, self._extraction.job
        audio = index["audio"] if self._in_memory is None else self._in_memory
        source, id = next(sources(audio.slice(position, 1))), index["id"][position].as_py()
        words = {}
        if job.frontend is not None:
            words = {name: index[name][position].as_py() for name in ("text", "language", "spoken")}
            words["language"] = job.language or words["language"]
        try:
            # A slice's fingerprint would cost reading its whole recording.
            is_slice = source.is_file and source.is_slice
            encoded = None
            if not (is_slice and file_stamp(source) == index["stamp"][position].as_py()):
                now, encoded = fingerprint(source)
                if now != index["fingerprint"][position].as_py():
                    raise AudioError(f"{source} holds other audio now. Start again.")
            return DecodedClip(ClipOrder(id, source, **words, extras=extras), job, encoded)
        except AudioError as error:
            message = f"Clip {id!r} has changed since the start: {error}"
            raise AudioError(message, error.kind) from None

    @property
    def can_travel(self) -> bool:
        return self._in_memory is None

    def __getstate__(self) -> dict[str, Any]:
        """Users' extractors stay behind, since they need not pickle."""
        job = self._extraction.job.only(("features", "waveform"))
        return vars(self) | {"_extraction": Extraction(job)}
