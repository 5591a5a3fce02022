"""The layouts that are no one trainer's: LJSpeech, NeMo's JSON lines, Lhotse and Parquet."""

import gzip
import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ttsdata.corpus.layouts.lhotse import EXPORTED_AUDIO
from ttsdata.corpus.parsing.json_rows import json_line
from ttsdata.export.clips import ExportedClip
from ttsdata.export.writer import Writer

# Reading one clip of Parquet reads its whole row group, so ours are small.
_GROUP_BYTES = 16 << 20
_GROUPS_A_FILE = 32
_COLUMNS = {
    "id": pa.string(),
    "audio": pa.struct({"bytes": pa.binary(), "path": pa.string()}),
    "text": pa.string(),
    "speaker": pa.string(),
    "language": pa.string(),
    "duration": pa.float64(),
}
# `datasets` tells the other columns' features from their types.
_METADATA = {"huggingface": json.dumps({"info": {"features": {"audio": {"_type": "Audio"}}}})}


class LJSpeech(Writer):
    name = "ljspeech"
    wav_only = True
    barred = "|\n\r"

    def write(self, clips: Iterable[ExportedClip], folder: Path) -> None:
        with open(folder / "metadata.csv", "x", encoding="utf-8", newline="\n") as file:
            for clip in clips:
                clip.save(folder, "wavs")
                # Piper and others read it as CSV, where a quotation mark that starts a cell is
                # dropped, or swallows the next rows. After a space it is text to every reader.
                text = f" {clip.text}" if clip.text.startswith('"') else clip.text
                file.write(f"{clip.stem}|{text}|{text}\n")
                self.note_formula(clip.stem, text)
                if clip.stem != clip.utterance.id:
                    self.export.renamed[clip.utterance.id] = clip.stem
        for column in ("speaker", "language", *self.corpus.kept_columns):
            if self.corpus.table[column].null_count < len(self.corpus):
                self.export.notes.append(
                    f"ljspeech has no column for the {column}, so it is dropped. jsonl keeps it"
                    + (", and so do piper and matcha." if column == "speaker" else ".")
                )


class Jsonl(Writer):
    name = "jsonl"

    def write(self, clips: Iterable[ExportedClip], folder: Path) -> None:
        with open(folder / "manifest.jsonl", "x", encoding="utf-8", newline="\n") as file:
            for clip in clips:
                file.write(json_line({"audio_filepath": clip.save(folder, "audio"), **clip.labels}))


class Lhotse(Writer):
    name = "lhotse"

    def write(self, clips: Iterable[ExportedClip], folder: Path) -> None:
        with gzip.open(folder / "cuts.jsonl.gz", "xt", encoding="utf-8", newline="\n") as file:
            for clip in clips:
                utterance = clip.utterance
                channels = list(range(clip.channels))
                span = {"id": utterance.id, "start": 0.0, "duration": clip.seconds}
                span["channel"] = channels if clip.channels > 1 else 0
                said = {name: clip.labels[name] for name in ("text", "speaker", "language")}
                said |= {"custom": utterance.extras} if utterance.extras else {}
                # Lhotse would take a relative path from the working directory.
                path = str(self.export.path / clip.save(folder, EXPORTED_AUDIO))
                source = {"type": "file", "channels": channels, "source": path}
                cut = {
                    **span,
                    "supervisions": [{**span, "recording_id": utterance.id, **said}],
                    "recording": {
                        "id": utterance.id,
                        "sources": [source],
                        "sampling_rate": clip.rate,
                        "num_samples": clip.samples,
                        "duration": clip.seconds,
                        "channel_ids": channels,
                    },
                    "type": "MultiCut" if clip.channels > 1 else "MonoCut",
                }
                file.write(json_line(cut))


class Parquet(Writer):
    name = "parquet"

    def write(self, clips: Iterable[ExportedClip], folder: Path) -> None:
        kept = self.corpus.table.select(self.corpus.kept_columns).schema
        schema = pa.schema([*_COLUMNS.items(), *kept], _METADATA)
        # Audio that is not compressed a second time can be read in place.
        compression = dict.fromkeys(schema.names, "snappy") | {"audio.bytes": "none"}
        shards = itertools.groupby(
            enumerate(_groups(clips)), lambda item: item[0] // _GROUPS_A_FILE
        )
        for shard, groups in shards:
            path = folder / f"clips-{shard:05d}.parquet"
            with pq.ParquetWriter(path, schema, compression=compression) as writer:
                for _, rows in groups:
                    writer.write_table(pa.Table.from_pylist(rows, schema))


def _groups(clips: Iterable[ExportedClip]) -> Iterator[list[dict[str, Any]]]:
    rows = []
    size = 0
    for clip in clips:
        audio = {"bytes": clip.data, "path": f"{clip.stem}.{clip.extension}"}
        rows.append({"audio": audio, **clip.labels})
        size += len(clip.data)
        if size >= _GROUP_BYTES:
            yield rows
            rows = []
            size = 0
    if rows:
        yield rows
