"""Published corpora that are downloaded as a fixed tree: ARCTIC, LibriSpeech, LibriTTS and VCTK."""

import os
import re

from ttsdata.corpus.finding.names import audio_stem, is_audio, name_key, with_extension
from ttsdata.corpus.parsing import delimited
from ttsdata.corpus.parsing.delimited import TableShape
from ttsdata.corpus.parsing.scan import Scan
from ttsdata.corpus.row import BadRow, FoundAudio, Row
from ttsdata.io.files import files_in, folder_of, folders_in, is_dir

_ARCTIC_PROMPT = re.compile(r'\(\s*([^\s"]+)\s*"(.*)"\s*\)')
LIBRITTS_TABLE = ".trans.tsv"
_LIBRITTS_TEXT = ".normalized.txt"
_VCTK_AUDIO = ("wav48_silence_trimmed", "wav48")


def read_arctic(path: str, scan: Scan) -> None:
    """`cmu_us_{speaker}_arctic/etc/txt.done.data`, and `wav/{id}.wav`.

    Every speaker reads the same prompts, so our ids start with the speaker.
    """
    voice = folder_of(path)
    if os.path.basename(voice).lower() == "etc":
        voice = os.path.dirname(voice)
    # The root may be renamed, so unless it has the usual name, it is no part of an id.
    named = re.match(r"cmu_[a-z]+_(.+?)_arctic", os.path.basename(voice))
    speaker = (
        named[1] if named else os.path.basename(voice) if len(voice) > len(scan.root) else None
    )
    finder = scan.finder(voice)
    for where, line in _placed_lines(path, scan):
        if prompt := _ARCTIC_PROMPT.fullmatch(line.strip()):
            audio = finder.find(prompt[1])
            text = prompt[2].replace('\\"', '"')
            id = f"{speaker}_{audio.id}" if speaker else audio.id
            scan.rows.add(Row(where, id, audio, text=text, speaker=speaker))
        else:
            scan.rows.malformed(where, 'expected a prompt like ( arctic_a0001 "The text." )')


def read_librispeech(path: str, scan: Scan) -> None:
    """`{speaker}-{chapter}.trans.txt` with an id and a text a line, and `{id}.flac`.

    The text is in capitals, and is handed on as it is.
    """
    finder = scan.finder(folder_of(path))
    for where, line in _placed_lines(path, scan):
        name, *text = line.split(maxsplit=1)
        audio = finder.find(name)
        speaker = audio.id.partition("-")[0]
        scan.rows.add(Row(where, audio=audio, text="".join(text), speaker=speaker))


def _placed_lines(path: str, scan: Scan) -> list[tuple[str, str]]:
    """Each line of one manifest of many in a tree, after its place. An empty file is reported."""
    place = scan.place(path)
    lines = [(f"{place}, line {number}", line) for number, line in scan.lines(path)]
    if not lines:
        scan.rows.malformed(place, "the file is empty, so its clips have no text.")
    return lines


def fits_libritts(folder: str, files: list[str]) -> bool:
    return any(name.lower().endswith((LIBRITTS_TABLE, _LIBRITTS_TEXT)) for name in files)


def read_libritts(path: str, scan: Scan) -> None:
    """A chapter's folder, with `{id}.wav` and a `.trans.tsv` or `{id}.normalized.txt`."""
    is_folder = is_dir(path)
    folder = path if is_folder else os.path.dirname(path)
    files = files_in(folder) if is_folder else [os.path.basename(path)]
    finder = scan.finder(folder)
    listed = set()

    def speaker_of(name: str) -> str:
        id = audio_stem(name)
        listed.add(id + _LIBRITTS_TEXT)
        return id.partition("_")[0]

    for file in with_extension(files, LIBRITTS_TABLE) if is_folder else files:
        head = scan.head(os.path.join(folder, file))
        has_ids_only = all(line[0].isdigit() for line in head.lines[:10])
        header = None if has_ids_only else delimited.find_header(head, "\t")
        shape = header or TableShape(("id", "text", "normalized_text"))
        cells = delimited.tabbed_cells(head, scan)
        delimited.read_cells(head.path, scan, cells, shape, "\t", finder, speaker=speaker_of)
    for file in files:
        if file not in listed and file.endswith(_LIBRITTS_TEXT):
            sidecar = os.path.join(folder, file)
            id = file.removesuffix(_LIBRITTS_TEXT)
            try:
                text = scan.transcript_in(sidecar)
            except BadRow as cause:
                scan.rows.malformed(scan.place(sidecar), cause, id)
            else:
                row = Row(scan.place(sidecar), id, text=text, speaker=speaker_of(id))
                scan.rows.add(row, finder.locate)


def fits_vctk(folder: str, files: list[str]) -> bool:
    return is_dir(os.path.join(folder, "txt")) and is_dir(_vctk_audio_folder(folder))


def _vctk_audio_folder(root: str) -> str:
    paths = [os.path.join(root, name) for name in _VCTK_AUDIO]
    return next(filter(is_dir, paths), paths[0])


def read_vctk(path: str, scan: Scan) -> None:
    """`txt/{speaker}/{id}.txt`, and `wav48_silence_trimmed/{speaker}/{id}_mic1.flac`.

    The older release has `wav48/{speaker}/{id}.wav`. The second microphone is used only for a
    clip that lacks the first.
    """
    roots = os.path.join(path, "txt"), scan.options.audio_root or _vctk_audio_folder(path)
    speakers = {name for root in roots if is_dir(root) for name in folders_in(root)}
    for speaker in sorted(speakers):
        text_folder, audio_folder = (os.path.join(root, speaker, "") for root in roots)
        texts = {name_key(n): n for n in with_extension(_files(text_folder), ".txt")}
        keys = ((name_key(name), name) for name in reversed(_files(audio_folder)) if is_audio(name))
        clips = {key[:-5] if key[-5:-1] == "_mic" else key: name for key, name in keys}
        place = scan.place(text_folder)
        for id in sorted(texts.keys() | clips.keys()):
            audio = audio_folder + (clips.get(id) or f"{id}_mic1.flac")
            where = place + texts[id] if id in texts else scan.place(audio)
            missing = None if id in clips else f"(looked in {audio_folder[:-1]})."
            try:
                text = scan.transcript_in(text_folder + texts[id]) if id in texts else ""
            except BadRow as cause:
                scan.rows.malformed(where, cause, id)
            else:
                found = FoundAudio(audio, id, missing)
                scan.rows.add(Row(where, id, found, text=text, speaker=speaker))


def _files(folder: str) -> list[str]:
    return files_in(folder[:-1]) if is_dir(folder[:-1]) else []
