"""Write the same clips in each layout, without any of the code under test."""

import csv
import io
import json
import tarfile
from dataclasses import dataclass

import numpy as np
import soundfile

from ttsdata.audio.decode import decode

TEXTS = [
    '"An open quotation mark, and a comma; then more.',
    "Café au lait costs four francs.",
    "One line\u2028that is not two\u0085or three.",
    'She said "no" and left the room.',
    "The fifth clip is plain enough.",
    "And the sixth one ends the set.",
]


@dataclass
class Sample:
    id: str
    text: str
    speaker: str
    samples: np.ndarray  # int16
    rate: int = 8000

    def encoded(self, format="WAV"):
        file = io.BytesIO()
        soundfile.write(file, self.samples, self.rate, "PCM_16", format=format)
        return file.getvalue()

    def save(self, path):
        return put(path, self.encoded(path.suffix[1:].upper()))


def synthetic(texts=TEXTS):
    noise = np.random.default_rng(0)
    return [
        Sample(f"c{n}", text, f"{11 + n % 2}", noise.integers(-9999, 9999, 800 * (n + 1), np.int16))
        for n, text in enumerate(texts)
    ]


def real(reference):
    lines = (reference / "ljspeech/metadata.csv").read_text("utf-8").splitlines()
    rows = [line.split("|") for line in lines]
    wavs = reference / "ljspeech/wavs"
    return [
        Sample(id, text, f"{11 + n % 2}", *soundfile.read(wavs / f"{id}.wav", dtype="int16"))
        for n, (id, _, text) in enumerate(rows)
    ]


def put(path, content):
    """Write bytes, a text or a list of lines, exactly as given."""
    if isinstance(content, list):
        content = "".join(f"{line}\n" for line in content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def put_tar(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w") as tar:
        for name, data in members:
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return path


def wavs(root, clips, folder="wavs"):
    for clip in clips:
        clip.save(root / folder / f"{clip.id}.wav")


def samples_of(utterance):
    return np.round(decode(utterance.audio).samples * 32768).astype(np.int16)


def kinds(corpus):
    return [(problem.id, problem.kind) for problem in corpus.problems]


def ids(corpus):
    return [utterance.id for utterance in corpus]


def ljspeech(root, clips):
    wavs(root, clips)
    return put(root / "metadata.csv", [f"{c.id}|1 {c.text}|{c.text}" for c in clips])


def vits(root, clips):
    wavs(root, clips)
    lines = [f"wavs/{c.id}.wav|{c.speaker}|{c.text}" for c in clips]
    return put(root / "filelists/train.txt", lines)


def piper(root, clips):
    wavs(root, clips, "wav")
    return put(root / "metadata.csv", [f"{c.id}|{c.speaker}|{c.text}" for c in clips])


def styletts(root, clips):
    wavs(root, clips)
    return put(root / "train_list.txt", [f"{c.id}.wav|{c.text}|{c.speaker}" for c in clips])


def coqui(root, clips):
    wavs(root, clips)
    lines = [f"wavs/{c.id}.wav|{c.text}|{c.speaker}" for c in clips]
    return put(root / "metadata.csv", ["audio_file|text|speaker_name", *lines])


def jsonl(root, clips):
    wavs(root, clips)
    rows = [
        {"audio_filepath": f"wavs/{c.id}.wav", "text": c.text, "speaker": int(c.speaker)}
        for c in clips
    ]
    return put(root / "manifest.json", [json.dumps(row, ensure_ascii=False) for row in rows])


def audiofolder(root, clips, delimiter=","):
    wavs(root, clips)
    text = io.StringIO()
    rows = [(f"wavs/{c.id}.wav", c.text, c.speaker) for c in clips]
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerows([("file_name", "transcription", "speaker"), *rows])
    return put(root / "metadata.csv", text.getvalue())


def spreadsheet(root, clips):
    return audiofolder(root, clips, ";")


def audiofolder_jsonl(root, clips):
    wavs(root, clips, ".")
    rows = [{"file_name": f"{c.id}.wav", "sentence": c.text, "speaker": c.speaker} for c in clips]
    return put(root / "metadata.jsonl", list(map(json.dumps, rows)))


def as_dataset(clips):
    import datasets

    audio = [{"bytes": c.encoded("FLAC"), "path": f"{c.id}.flac"} for c in clips]
    columns = {"audio": audio, "text": [c.text for c in clips]}
    columns["speaker_id"] = [int(c.speaker) for c in clips]
    return datasets.Dataset.from_dict(columns).cast_column("audio", datasets.Audio())


def parquet(root, clips):
    (root / "data").mkdir(parents=True, exist_ok=True)
    for n, shard in enumerate([clips[:3], clips[3:]]):
        as_dataset(shard).to_parquet(root / f"data/train-0000{n}-of-00002.parquet", batch_size=2)


def libritts(root, clips):
    for n, c in enumerate(clips):
        folder, id = root / "train-clean-100" / c.speaker / "7", f"{c.speaker}_7_{n:06d}"
        c.save(folder / f"{id}.wav")
        put(folder / f"._{id}.normalized.txt", b"\0\5\x16\7\xff")
        put(folder / f"{id}.normalized.txt", c.text)
        with open(folder / f"{c.speaker}_7.trans.tsv", "a", encoding="utf-8") as table:
            table.write(f"{id}\tOriginal 1\t{c.text}\n")


def libritts_sidecars(root, clips):
    libritts(root, clips)
    for table in root.rglob("*.tsv"):
        table.unlink()


def librispeech(root, clips):
    put(root / "SPEAKERS.TXT", ["11 | F | dev-clean | 25.03 | A Reader"])
    for n, c in enumerate(clips):
        folder, id = root / "dev-clean" / c.speaker / "7", f"{c.speaker}-7-{n:04d}"
        c.save(folder / f"{id}.flac")
        with open(folder / f"{c.speaker}-7.trans.txt", "a", encoding="utf-8") as table:
            table.write(f"{id} {c.text}\n")


def vctk(root, clips):
    for c in clips:
        put(root / f"txt/{c.speaker}/{c.id}.txt", [c.text])
        c.save(root / f"wav48_silence_trimmed/{c.speaker}/{c.id}_mic1.flac")
        put(root / f"wav48_silence_trimmed/{c.speaker}/{c.id}_mic2.flac", b"the other microphone")


def old_vctk(root, clips):
    for c in clips:
        put(root / f"txt/{c.speaker}/{c.id}.txt", [c.text])
        c.save(root / f"wav48/{c.speaker}/{c.id}.wav")


def arctic(root, clips):
    for speaker in {c.speaker for c in clips}:
        voice, lines = root / f"cmu_us_{speaker}_arctic", []
        for n, c in enumerate(c for c in clips if c.speaker == speaker):
            c.save(voice / f"wav/arctic_a{n:04d}.wav")
            text = c.text.replace('"', '\\"')
            lines.append(f'( arctic_a{n:04d} "{text}" )')
        put(voice / "etc/txt.done.data", lines)


def commonvoice(root, clips):
    wavs(root, clips, "clips")
    lines = [f"{c.speaker}\t{c.id}.wav\tabc\t{c.text}\t2\ten" for c in clips]
    header = "client_id\tpath\tsentence_id\tsentence\tup_votes\tlocale"
    return put(root / "validated.tsv", [header, *lines])


def kaldi(root, clips):
    """Each clip is a segment of one long recording."""
    rate, folder = clips[0].rate, root / "data/train"
    Sample("", "", "", np.concatenate([c.samples for c in clips]), rate).save(root / "long.flac")
    ends = np.cumsum([0] + [len(c.samples) for c in clips]) / rate
    times = [f"{end:.6f}" for end in ends[:-1]] + ["-1"]
    put(folder / "wav.scp", ["long long.flac"])
    put(
        folder / "segments", [f"{c.id} long {times[n]} {times[n + 1]}" for n, c in enumerate(clips)]
    )
    put(folder / "utt2spk", [f"{c.id} {c.speaker}" for c in clips])
    return put(folder / "text", [f"{c.id} {c.text}" for c in clips])


def lhotse(root, clips, name="cuts.jsonl.gz"):
    from lhotse import CutSet, Recording, SupervisionSegment

    cuts = []
    for c in clips:
        cut = Recording.from_file(c.save(root / f"wavs/{c.id}.wav")).to_cut()
        said = {"text": "Raw 1", "speaker": c.speaker, "custom": {"normalized_text": c.text}}
        cut.supervisions = [SupervisionSegment(c.id, c.id, 0, cut.duration, **said)]
        cuts.append(cut)
    CutSet.from_cuts(cuts).to_file(root / name)


def lhotse_json(root, clips):
    lhotse(root, clips, "cuts.json")


def webdataset(root, clips):
    for n, shard in enumerate([clips[:3], clips[3:]]):
        members = []
        for c in shard:
            said = json.dumps({"text": c.text, "speaker": c.speaker}).encode()
            members += [(f"{c.id}.json", said), (f"{c.id}.flac", c.encoded("FLAC"))]
        put_tar(root / f"EN/EN-B00000{n}.tar", members)


def pairs(root, clips):
    for n, c in enumerate(clips):
        c.save(root / c.speaker / f"{c.id}.wav")
        put(root / c.speaker / f"{c.id}.{'lab' if n % 3 else 'txt'}", [c.text])


FORMATS = {
    ljspeech: "ljspeech",
    **dict.fromkeys([vits, piper, styletts, coqui], "filelist"),
    jsonl: "jsonl",
    **dict.fromkeys([audiofolder, spreadsheet, audiofolder_jsonl], "audiofolder"),
    **dict.fromkeys([libritts, libritts_sidecars], "libritts"),
    **dict.fromkeys([vctk, old_vctk], "vctk"),
    **dict.fromkeys([lhotse, lhotse_json], "lhotse"),
    **{
        w: w.__name__ for w in (parquet, librispeech, arctic, commonvoice, kaldi, webdataset, pairs)
    },
}
