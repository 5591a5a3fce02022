"""Reading one large corpus in each layout. The audio is empty, so opening any would fail."""

import csv
import gzip
import io
import itertools
import json
import shutil
import statistics
import tarfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.measure import Bench, Row, seconds_of
from ttsdata import read_corpus

CLIPS = 50_000
_CLIPS_A_CHAPTER, _CLIPS_A_SPEAKER, _CLIPS_A_SHARD = 50, 500, 5000


class Entry(NamedTuple):
    id: str
    speaker: str
    chapter: str
    text: str


Entries = Sequence[Entry]


def run(bench: Bench) -> Iterator[Row]:
    clips, seconds = entries(min(CLIPS, bench.most_clips), bench.texts()), {}
    for name, write in WRITERS.items():
        write(folder := bench.new_folder(), clips)
        assert len(read_corpus(folder)) == len(clips), name
        read = partial(read_corpus, folder)
        seconds[name] = statistics.median(seconds_of(read) for _ in range(bench.rounds))
        shutil.rmtree(folder)
    yield Row(f"reading {len(clips):,} clips again", "seconds", seconds)


def entries(count: int, texts: Sequence[str]) -> Entries:
    texts = [" ".join(text.replace("|", " ").split()) for text in texts]
    places = ((n, n // _CLIPS_A_SPEAKER, n // _CLIPS_A_CHAPTER) for n in range(count))
    return [Entry(f"{s}_{c}_{n:06}", str(s), str(c), texts[n % len(texts)]) for n, s, c in places]


def _put(path: Path, lines: Iterable[str] = ()) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _wavs(folder: Path, clips: Entries) -> None:
    for clip in clips:
        _put(folder / f"{clip.id}.wav")


def _groups(clips: Entries, size: int) -> Iterator[Entries]:
    return (clips[first : first + size] for first in range(0, len(clips), size))


def _ljspeech(root: Path, clips: Entries) -> None:
    _wavs(root / "wavs", clips)
    _put(root / "metadata.csv", (f"{c.id}|{c.text}|{c.text}" for c in clips))


def _filelist(root: Path, clips: Entries) -> None:
    _wavs(root / "wavs", clips)
    _put(root / "list.txt", (f"wavs/{c.id}.wav|{c.speaker}|{c.text}" for c in clips))


def _jsonl(root: Path, clips: Entries) -> None:
    _wavs(root / "wavs", clips)
    rows = ({"audio_filepath": f"wavs/{c.id}.wav", "text": c.text, "duration": 5.0} for c in clips)
    _put(root / "manifest.jsonl", map(json.dumps, rows))


def _audiofolder(root: Path, clips: Entries) -> None:
    _wavs(root / "wavs", clips)
    rows = [("file_name", "text"), *((f"wavs/{c.id}.wav", c.text) for c in clips)]
    with open(root / "metadata.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def _commonvoice(root: Path, clips: Entries) -> None:
    _wavs(root / "clips", clips)
    rows = (f"{c.speaker}\t{c.id}.wav\t{c.text}\ten" for c in clips)
    _put(root / "validated.tsv", ["client_id\tpath\tsentence\tlocale", *rows])
    _put(root / "clip_durations.tsv", (f"{c.id}.wav\t5000" for c in clips))


def _kaldi(root: Path, clips: Entries) -> None:
    _wavs(root / "wavs", clips)
    _put(root / "wav.scp", (f"{c.id} wavs/{c.id}.wav" for c in clips))
    _put(root / "text", (f"{c.id} {c.text}" for c in clips))
    _put(root / "utt2spk", (f"{c.id} {c.speaker}" for c in clips))


def _lhotse(root: Path, clips: Entries) -> None:
    _wavs(root / "wavs", clips)
    with gzip.open(root / "cuts.jsonl.gz", "wt", encoding="utf-8") as file:
        for c in clips:
            span = {"id": c.id, "start": 0, "duration": 5.0, "channel": 0}
            said = {"recording_id": c.id, "text": c.text, "speaker": c.speaker}
            source = {"type": "file", "channels": [0], "source": f"{root}/wavs/{c.id}.wav"}
            recording = {"id": c.id, "sources": [source], "sampling_rate": 16_000, "duration": 5.0}
            cut = {**span, "supervisions": [span | said], "recording": recording}
            print(json.dumps(cut | {"type": "MonoCut"}), file=file)


def _libritts(root: Path, clips: Entries) -> None:
    for chapter in _groups(clips, _CLIPS_A_CHAPTER):
        _, speaker, name, _ = chapter[0]
        _wavs(folder := root / speaker / name, chapter)
        rows = (f"{c.id}\t{c.text}\t{c.text}" for c in chapter)
        _put(folder / f"{speaker}_{name}.trans.tsv", rows)
        for c, kind in itertools.product(chapter, ("normalized", "original")):
            _put(folder / f"{c.id}.{kind}.txt", [c.text])


def _librispeech(root: Path, clips: Entries) -> None:
    clips = [c._replace(id=c.id.replace("_", "-")) for c in clips]
    for chapter in _groups(clips, _CLIPS_A_CHAPTER):
        _, speaker, name, _ = chapter[0]
        for c in chapter:
            _put(root / speaker / name / f"{c.id}.flac")
        rows = (f"{c.id} {c.text}" for c in chapter)
        _put(root / speaker / name / f"{speaker}-{name}.trans.txt", rows)


def _arctic(root: Path, clips: Entries) -> None:
    for said in _groups(clips, _CLIPS_A_SPEAKER):
        voice = root / f"cmu_us_{said[0].speaker}_arctic"
        _wavs(voice / "wav", said)
        _put(voice / "etc/txt.done.data", (f'( {c.id} "{c.text}" )' for c in said))


def _vctk(root: Path, clips: Entries) -> None:
    for c in clips:
        _put(root / "txt" / c.speaker / f"{c.id}.txt", [c.text])
        for microphone in (1, 2):
            _put(root / "wav48_silence_trimmed" / c.speaker / f"{c.id}_mic{microphone}.flac")


def _pairs(root: Path, clips: Entries) -> None:
    for c in clips:
        _put(root / c.speaker / f"{c.id}.wav")
        _put(root / c.speaker / f"{c.id}.txt", [c.text])


def _webdataset(root: Path, clips: Entries) -> None:
    for number, shard in enumerate(_groups(clips, _CLIPS_A_SHARD)):
        with tarfile.open(root / f"{number:05}.tar", "w") as tar:
            for c in shard:
                said = json.dumps({"text": c.text, "speaker": c.speaker}).encode()
                for name, data in ((f"{c.id}.json", said), (f"{c.id}.mp3", bytes(9000))):
                    member = tarfile.TarInfo(name)
                    member.size = len(data)
                    tar.addfile(member, io.BytesIO(data))


def _table(clips: Entries) -> pa.Table:
    audio = [{"bytes": b"none", "path": f"{c.id}.wav"} for c in clips]
    texts, speakers = [c.text for c in clips], [c.speaker for c in clips]
    return pa.table({"audio": audio, "text": texts, "speaker": speakers})


def _parquet(root: Path, clips: Entries) -> None:
    for number, shard in enumerate(_groups(clips, _CLIPS_A_SHARD)):
        pq.write_table(_table(shard), root / f"train-{number:05}.parquet", row_group_size=100)


def _arrow(root: Path, clips: Entries) -> None:
    table = _table(clips)
    with pa.ipc.new_stream(str(root / "data.arrow"), table.schema) as stream:
        stream.write_table(table, max_chunksize=1000)
    _put(root / "state.json", [json.dumps({"_data_files": [{"filename": "data.arrow"}]})])


WRITERS: dict[str, Callable[[Path, Entries], None]] = {
    write.__name__[1:]: write
    for write in (
        *(_ljspeech, _filelist, _jsonl, _audiofolder, _commonvoice, _kaldi, _lhotse, _libritts),
        *(_librispeech, _arctic, _vctk, _pairs, _webdataset, _parquet, _arrow),
    )
}
