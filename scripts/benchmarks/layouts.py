"""Reading one large corpus in each layout.

With TTSDATA_BASELINE set to the folder of another checkout, the two are compared too.
"""

import csv
import gzip
import io
import json
import os
import shutil
import statistics
import sys
import tarfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from subprocess import PIPE, Popen
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile

import ttsdata
from benchmarks.measure import Bench, Row

CLIPS = 50_000
_SECONDS = 0.064
_CLIPS_A_CHAPTER, _CLIPS_A_SPEAKER, _CLIPS_A_SHARD = 50, 500, 5000
_READ = """
import sys, time
from ttsdata.corpus import read_corpus
from ttsdata.errors import CorpusError
for line in sys.stdin:
    start = time.process_time()
    try:
        clips = len(read_corpus(line.rstrip()))
    except CorpusError:
        clips = 0
    print([clips, time.process_time() - start], flush=True)
"""


class Entry(NamedTuple):
    id: str
    speaker: str
    chapter: str
    text: str
    audio: bytes


class Reading(NamedTuple):
    clips: int
    seconds: float


Entries = Sequence[Entry]


def run(bench: Bench) -> Iterator[Row]:
    clips = entries(min(CLIPS, bench.most_clips), bench.texts())
    baseline = os.environ.get("TTSDATA_BASELINE")
    if baseline and not Path(baseline, "ttsdata").is_dir():
        raise SystemExit(f"TTSDATA_BASELINE is {baseline}, which holds no ttsdata package.")
    checkouts = [Path(ttsdata.__file__).parents[1], *([baseline] if baseline else [])]
    seconds = {}
    ratios = {}
    with ExitStack() as stack:
        readers = [stack.enter_context(_reader(checkout)) for checkout in checkouts]
        for name, write in WRITERS.items():
            folder = bench.new_folder()
            write(folder, clips)
            counts = [read(folder).clips for read in readers]
            assert counts[0] == len(clips), name
            rounds = [[read(folder).seconds for read in readers] for _ in range(bench.rounds)]
            seconds[name] = statistics.median(times[0] for times in rounds)
            if counts[1:] == [len(clips)]:  # an old checkout lacks some layouts
                ratios[name] = statistics.median(theirs / ours for ours, theirs in rounds)
            shutil.rmtree(folder)
    compared = ", and how many times as fast as the baseline" if baseline else ""
    yield Row(f"reading {len(clips):,} clips again{compared}", "seconds of CPU", seconds, ratios)


@contextmanager
def _reader(checkout: Path | str) -> Iterator[Callable[[Path], Reading]]:
    """A process that reads folders with this checkout, which -c imports from its working folder."""
    command = [sys.executable, "-c", _READ]
    with Popen(command, cwd=checkout, stdin=PIPE, stdout=PIPE, text=True) as process:

        def read(folder: Path) -> Reading:
            print(folder.absolute(), file=process.stdin, flush=True)
            return Reading(*json.loads(process.stdout.readline()))

        yield read


def entries(count: int, texts: Sequence[str]) -> Entries:
    texts = [" ".join(text.replace("|", " ").split()) for text in texts]
    places = ((n, n // _CLIPS_A_SPEAKER, n // _CLIPS_A_CHAPTER) for n in range(count))
    return [
        Entry(f"{s}_{c}_{n:06}", str(s), str(c), texts[n % len(texts)], _wav(_SECONDS, n))
        for n, s, c in places
    ]


def _wav(seconds: float, number: int) -> bytes:
    """A tone that ends in this number, so that no two are the same recording."""
    return _tone(seconds)[:-4] + number.to_bytes(4)


@cache
def _tone(seconds: float) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, np.sin(np.arange(round(seconds * 16_000))) / 2, 16_000, format="WAV")
    return file.getvalue()


def _put(path: Path, lines: Iterable[str]) -> None:
    _files(path.parent, [(path.name, "".join(f"{line}\n" for line in lines).encode())])


def _files(folder: Path, contents: Iterable[tuple[str, bytes]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents:
        with open(f"{folder}/{name}", "wb", buffering=0) as file:
            file.write(content)


def _wavs(folder: Path, clips: Entries, ending: str = ".wav") -> None:
    _files(folder, ((c.id + ending, c.audio) for c in clips))


def _texts(folder: Path, clips: Entries, ending: str = ".txt") -> None:
    _files(folder, ((c.id + ending, f"{c.text}\n".encode()) for c in clips))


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
    rows = (
        {"audio_filepath": f"wavs/{c.id}.wav", "text": c.text, "duration": _SECONDS} for c in clips
    )
    _put(root / "manifest.jsonl", map(json.dumps, rows))


def _jsonl_slices(root: Path, clips: Entries) -> None:
    _wavs(root / "wavs", clips)
    half = {"offset": _SECONDS / 2, "duration": _SECONDS / 2}
    rows = ({"audio_filepath": f"wavs/{c.id}.wav", "text": c.text, **half} for c in clips)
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
    _put(root / "clip_durations.tsv", (f"{c.id}.wav\t{1000 * _SECONDS:.0f}" for c in clips))


def _kaldi(root: Path, clips: Entries) -> None:
    _wavs(root / "wavs", clips)
    _put(root / "wav.scp", (f"{c.id} wavs/{c.id}.wav" for c in clips))
    _put(root / "text", (f"{c.id} {c.text}" for c in clips))
    _put(root / "utt2spk", (f"{c.id} {c.speaker}" for c in clips))


def _lhotse(root: Path, clips: Entries) -> None:
    _wavs(root / "wavs", clips)
    with gzip.open(root / "cuts.jsonl.gz", "wt", encoding="utf-8") as file:
        for c in clips:
            span = {"id": c.id, "start": 0, "duration": _SECONDS, "channel": 0}
            said = {"recording_id": c.id, "text": c.text, "speaker": c.speaker}
            source = {"type": "file", "channels": [0], "source": f"{root}/wavs/{c.id}.wav"}
            recording = {
                "id": c.id,
                "sources": [source],
                "sampling_rate": 16_000,
                "duration": _SECONDS,
            }
            cut = {**span, "supervisions": [span | said], "recording": recording}
            print(json.dumps(cut | {"type": "MonoCut"}), file=file)


def _libritts(root: Path, clips: Entries) -> None:
    for chapter in _groups(clips, _CLIPS_A_CHAPTER):
        speaker, name = chapter[0].speaker, chapter[0].chapter
        _wavs(folder := root / speaker / name, chapter)
        rows = (f"{c.id}\t{c.text}\t{c.text}" for c in chapter)
        _put(folder / f"{speaker}_{name}.trans.tsv", rows)
        _texts(folder, chapter, ".normalized.txt")
        _texts(folder, chapter, ".original.txt")


def _librispeech(root: Path, clips: Entries) -> None:
    clips = [c._replace(id=c.id.replace("_", "-")) for c in clips]
    for chapter in _groups(clips, _CLIPS_A_CHAPTER):
        speaker, name = chapter[0].speaker, chapter[0].chapter
        _wavs(root / speaker / name, chapter, ".flac")
        rows = (f"{c.id} {c.text}" for c in chapter)
        _put(root / speaker / name / f"{speaker}-{name}.trans.txt", rows)


def _arctic(root: Path, clips: Entries) -> None:
    for said in _groups(clips, _CLIPS_A_SPEAKER):
        voice = root / f"cmu_us_{said[0].speaker}_arctic"
        _wavs(voice / "wav", said)
        _put(voice / "etc/txt.done.data", (f'( {c.id} "{c.text}" )' for c in said))


def _vctk(root: Path, clips: Entries) -> None:
    for said in _groups(clips, _CLIPS_A_SPEAKER):
        _texts(root / "txt" / said[0].speaker, said)
        for ending in ("_mic1.flac", "_mic2.flac"):
            _wavs(root / "wav48_silence_trimmed" / said[0].speaker, said, ending)


def _pairs(root: Path, clips: Entries) -> None:
    for said in _groups(clips, _CLIPS_A_SPEAKER):
        _wavs(root / said[0].speaker, said)
        _texts(root / said[0].speaker, said)


def _subtitles(root: Path, clips: Entries) -> None:
    """A recording for each speaker, with a cue for each clip."""

    def time(cues: int) -> str:
        return f"00:00:{cues * _SECONDS:06.3f}"

    for said in _groups(clips, _CLIPS_A_SPEAKER):
        cues = (f"{n + 1}\n{time(n)} --> {time(n + 1)}\n{c.text}\n" for n, c in enumerate(said))
        _put(root / f"{said[0].speaker}.srt", cues)
        _files(root, [(f"{said[0].speaker}.wav", _wav(len(said) * _SECONDS, int(said[0].speaker)))])


def _webdataset(root: Path, clips: Entries) -> None:
    for number, shard in enumerate(_groups(clips, _CLIPS_A_SHARD)):
        with tarfile.open(root / f"{number:05}.tar", "w") as tar:
            for c in shard:
                said = json.dumps({"text": c.text, "speaker": c.speaker}).encode()
                for name, data in ((f"{c.id}.json", said), (f"{c.id}.mp3", c.audio)):
                    member = tarfile.TarInfo(name)
                    member.size = len(data)
                    tar.addfile(member, io.BytesIO(data))


def _table(clips: Entries) -> pa.Table:
    audio = [{"bytes": c.audio, "path": f"{c.id}.wav"} for c in clips]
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
        *(_librispeech, _arctic, _vctk, _pairs, _subtitles, _webdataset, _parquet, _arrow),
        _jsonl_slices,
    )
}
