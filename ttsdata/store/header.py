"""`store.json`: what a store holds, and which snapshot is current.

The header names one snapshot table. That names the index of each part, and an index names the
shards and tables that it needs. So replacing the header switches from one whole snapshot to the
next. In format 1 the header names the only index itself.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from ttsdata.common.hashing import digest
from ttsdata.corpus.origin import RECORD_MARK, places_of
from ttsdata.errors import PathError, StoreError
from ttsdata.extract.array_spec import StoredArray, features_key, waveform_key
from ttsdata.store.files import FINISHED, HEADER, LOCK, SHARDS, TABLES, StoreFiles, repair_advice

FORMAT = "ttsdata-store"
VERSION = 2
_NAMES_ON_DISK = {"arrays": "products", "snapshot": "edition"}


@dataclass(frozen=True, kw_only=True)
class Header:
    """The contents of `store.json`.

    Attributes:
        mel_subclass: the key of the subclass of LogMel that made the features, if one did.
        tokenizer: names the frontend whose ids the extras along the tokens follow.
        made_from: a hash of the corpus and the options. None if some clip may yet succeed.
        origin: what the corpus was read from, and after " read with ", the options as JSON.
        snapshot: the table that names everything else.
    """

    version: int = VERSION
    clips: int = 0
    mel: dict[str, Any]
    mel_subclass: str | None = None
    cleaning: dict[str, Any]
    dtype: str
    arrays: dict[str, StoredArray]
    kept: list[str] = field(default_factory=list)
    tokenizer: str | None = None
    speaker_vectors: bool = False
    made_from: str | None = None
    origin: str | None = None
    snapshot: str = ""

    @property
    def recorded(self) -> dict[str, Any]:
        """The options that no other field has. There are none in the cache and in old stores."""
        _, _, options = (self.origin or "").partition(RECORD_MARK)
        return dict(json.loads(options or "{}"))

    @property
    def places(self) -> list[str]:
        """The paths of the corpora that it was made from, as far as they are known."""
        return places_of(self.origin)

    @property
    def extracted(self) -> list[str]:
        """The names of the arrays that `extract=` asked for."""
        return [name for name, one in self.arrays.items() if one.prefix.startswith("extra-")]

    def to_bytes(self) -> bytes:
        facts: dict[str, Any] = {"format": FORMAT}
        facts |= {_NAMES_ON_DISK.get(name, name): value for name, value in asdict(self).items()}
        return (json.dumps({**facts, "checksum": digest(facts)}, indent=2) + "\n").encode()


def read_header(files: StoreFiles) -> Header:
    if header := parse_header(files):
        return header
    place = files.location
    make_one = f"`ttsdata prepare CORPUS {place}`"
    if files.read_header() is not None:
        raise StoreError(f"{place}/{HEADER} is damaged or not ours. {repair_advice(place)}")
    if files.has(LOCK) or files.sizes(SHARDS):
        raise StoreError(f"The store at {place} is unfinished. Continue it with {make_one}.")
    if isinstance(place, Path) and place.exists():
        raise StoreError(f"{place} is not a store: it has no {HEADER}. `prepare` makes one.")
    raise PathError(f"There is no store at {place}. Make one with {make_one}.")


def parse_header(files: StoreFiles, data: bytes | None = None) -> Header | None:
    """Return the header, or None if it is absent, damaged or foreign. A newer one is an error."""
    try:
        facts = json.loads(data or files.read_header() or b"")
    except ValueError:
        return None
    if not isinstance(facts, dict) or facts.get("format") != FORMAT:
        return None
    version = facts.get("version")
    checksum = facts.pop("checksum", None)
    is_flipped = checksum in (None, digest({**facts, "version": VERSION}))
    if isinstance(version, int) and version > VERSION:
        if is_flipped and files.is_in_cache:  # the cache mends itself
            return None
        raise StoreError(
            f"The store at {files.location} has format version {version}, from a newer ttsdata; "
            f"this one reads up to version {VERSION}. Upgrade ttsdata, or use another folder."
            + (" (Or its store.json is damaged: delete it, and prepare.)" if is_flipped else "")
        )
    with suppress(KeyError, TypeError, AttributeError):
        if version == 1 and checksum is None:
            return _from_version_1(facts)
        if checksum == digest(facts) and FINISHED.fullmatch(facts["edition"]):
            del facts["format"]
            arrays = {name: StoredArray(**one) for name, one in facts.pop("products").items()}
            snapshot = facts.pop("edition")
            return Header(**facts, arrays=arrays, snapshot=snapshot)
    return None


def _from_version_1(facts: dict[str, Any]) -> Header | None:
    """Read a header of format 1. Without a checksum, it is held against the shards later."""
    mel = facts["mel"]
    cleaning = facts["cleaning"]
    dtype = facts["dtype"]
    key = features_key(mel, cleaning, dtype)
    arrays = {"features": StoredArray(f"features-{key}", "frames")}
    if facts["waveforms"]:
        arrays["waveform"] = StoredArray(f"waveform-{waveform_key(mel, cleaning)}")
    if not FINISHED.fullmatch(facts["index"]):
        return None
    return Header(
        version=1,
        clips=facts["clips"],
        mel=mel,
        cleaning=cleaning,
        dtype=dtype,
        arrays=arrays,
        speaker_vectors=facts["speaker_vectors"],
        snapshot=facts["index"],
    )


def recover_header(files: StoreFiles) -> Header | None:
    """The header, or if that is damaged, the copy in a snapshot table."""
    header = parse_header(files)
    for name in [] if header else files.sizes(TABLES, "edition-"):
        with suppress(StoreError):
            header = parse_header(files, files.table(name).schema.metadata[b"header"])
    return header


def files_of(table: pa.Table) -> dict[str, int]:
    """The size of each file that a snapshot table or an index needs, by its name in the store."""
    files: dict[str, int] = json.loads(table.schema.metadata[b"files"])
    for name in files:
        subfolder, _, base = name.partition("/")
        if subfolder not in (SHARDS, TABLES) or not FINISHED.fullmatch(base):
            raise StoreError(f"An index names a file that is not the store's: {name}")
    return files


def with_files(index: pa.Table, sizes: Mapping[str, int]) -> pa.Table:
    """Return the index, saying that it needs just these files."""
    listed = json.dumps(dict(sorted(sizes.items())))
    return index.replace_schema_metadata({**index.schema.metadata, b"files": listed})


def files_below(files: StoreFiles, table: str) -> dict[str, int]:
    """Return the sizes of a snapshot table or an index, and of every file that it leads to."""
    data = files.checked(table)
    needed = {table: data.size}
    for name, size in files_of(pa.ipc.open_file(data).read_all()).items():
        needed |= files_below(files, name) if name.startswith(f"{TABLES}/part-") else {name: size}
    return needed
