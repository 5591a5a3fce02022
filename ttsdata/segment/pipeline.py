"""Cut recordings into a corpus, one after another, and report what is in no clip."""

import functools
import os
import tempfile
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

import pyarrow as pa

from ttsdata.common.executors import Executor, check_executor, open_executor
from ttsdata.common.hashing import digest
from ttsdata.common.languages import base_language
from ttsdata.common.progress import progress_bar, progress_step
from ttsdata.common.type_checks import OptionGroup, check_type
from ttsdata.corpus import SKIPPED_SCHEMA, Corpus, Problem, read_corpus
from ttsdata.corpus.finding.recordings import CutRecording
from ttsdata.corpus.parsing.lines import known_encoding
from ttsdata.corpus.transcripts import is_numbered
from ttsdata.errors import AudioError, CorpusError, UsageError, warn
from ttsdata.io.files import write_whole
from ttsdata.models.load import model_named, weights_key
from ttsdata.models.names import DEFAULT_RECOGNIZER, DEFAULT_WHISPER, SECOND_RECOGNIZER
from ttsdata.models.voices import VoiceEncoder
from ttsdata.segment.channels import Channel, find_channels
from ttsdata.segment.cuts import Cutter
from ttsdata.segment.folder import PAGE, PROBLEMS, REPLACED, OutputFolder, Record, open_folder
from ttsdata.segment.inputs import Text, find_recordings, find_texts, read_text
from ttsdata.segment.listener import Listener, Scratch, remove_scratch, remove_stale_scratch
from ttsdata.segment.mismatches import compare_with_text
from ttsdata.segment.page import render
from ttsdata.segment.results import Clip, Omission, Passage, clock
from ttsdata.segment.speakers import Turns, Voice, find_turns, name_voices
from ttsdata.segment.transcript import believed_words, transcribe
from ttsdata.segment.voice_activity import Speech, load_detector

PathLike = str | os.PathLike[str]
# By their channel and their number in it.
_Voices = dict[tuple[int | None, int | None], Voice]


@dataclass(frozen=True, kw_only=True)
class _Options(OptionGroup):
    language: str
    model: PathLike | None
    second_model: PathLike | None
    speaker: str | None
    min_seconds: float
    max_seconds: float
    encoding: str
    cluster: Executor | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        known_encoding(self.encoding)
        if self.speaker is not None and not self.speaker.strip():
            raise UsageError(f"speaker is a name, not {self.speaker!r}. None tells voices apart.")
        if not 0 <= self.min_seconds < self.max_seconds:
            raise UsageError(
                f"min_seconds must be from 0 to under max_seconds, not {self.min_seconds} with "
                f"{self.max_seconds}."
            )

    @functools.cached_property
    def key_parts(self) -> list[object]:
        """The options' part of a cut's key. Defaults that finished cuts lack are not in it."""
        limits = float(self.min_seconds), float(self.max_seconds)
        parts: list[object] = [self.language, _model_key(self.model), limits]
        if self.speaker or self.second_model != SECOND_RECOGNIZER:
            parts += [self.speaker, _model_key(self.second_model)]
        return parts


def _model_key(model: PathLike | None) -> str | None:
    """Return a key of a folder's weights, or a hub id, which stands for any commit."""
    name = model_named(model) if model else None
    return weights_key(name) if name and os.path.isdir(name) else name


def segment_recordings(
    recordings: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    text: PathLike | None = None,
    language: str = "en",
    speaker: str | None = None,
    model: PathLike | None = None,
    second_model: PathLike | None = SECOND_RECOGNIZER,
    min_seconds: float = 1,
    max_seconds: float = 12,
    encoding: str = "utf-8-sig",
    executor: Literal["local", "ray"] = "local",
    progress: bool | None = None,
) -> Corpus:
    """Cut long recordings at their pauses into a corpus of slices, each with its text.

    A clip's `extras["confidence"]` is the recogniser's probability for its words, times how alike
    the written and the heard letters are. One under 0.6 is left out. What is left out is in
    `problems`, with its time. If none of the recordings gives a clip, that is a CorpusError.

    A clip never spans two speakers, two paragraphs or a pause of over 1.5 s. It keeps up to 0.15 s
    of the pause before it, and 0.25 s of the one after it. The models run on all GPUs, or else on
    all cores. They are downloaded when first needed: wav2vec 2.0 has 380 MB, whisper-base 290 MB
    and whisper-small 970 MB.

    Args:
        recordings: audio or video files, or folders of them.
        output: a folder for the manifest, the problems and a page to listen on. A later call
            keeps the recordings that are finished there and every edit to the manifest, and
            does not hear again what a killed one has heard.
        text: what is read: a text or subtitle file, or a folder with one for each recording.
            None takes the subtitles or `.txt` of a recording's name, or else transcribes it.
        language: of the speech.
        speaker: the name of the one person who speaks wherever the text has no label. None tells
            the voices apart by their sound.
        model: the hub id or folder of Whisper or a CTC model. None is wav2vec 2.0 for an English
            text, and otherwise openai/whisper-small.
        second_model: the recogniser that is asked where a CTC model disagrees with the text.
            None asks no other.
        min_seconds: of a clip. A shorter sentence joins its neighbour.
        max_seconds: of a clip. A longer sentence is cut at its clauses.
        encoding: of the texts.
        executor: "ray" has the cluster at `RAY_ADDRESS` run the recognisers. It is sent the sound,
            so its machines need only reach the models.
        progress: show a bar. None shows one once the work has taken a while.
    """
    check_type("output", output, str | os.PathLike | None)
    check_executor(executor, None)
    options = _Options(
        language=language,
        speaker=speaker,
        model=model,
        second_model=second_model,
        min_seconds=min_seconds,
        max_seconds=max_seconds,
        encoding=encoding,
    )
    paths = find_texts(find_recordings(recordings), text, language)
    load_detector()
    # Every text is read first, so that a broken one does not cost hours of listening.
    read = functools.cache(lambda path: read_text(path, language, encoding))
    texts = {recording: read(path) if path else None for recording, path in paths.items()}
    with ExitStack() as stack:
        place = stack.enter_context(tempfile.TemporaryDirectory()) if output is None else output
        folder = stack.enter_context(open_folder(Path(place).expanduser().resolve(), list(texts)))
        if executor == "ray":
            cluster = stack.enter_context(open_executor("ray", None, clips=0))
            options = replace(options, cluster=cluster)
        is_alone = len(texts.keys() | folder.records.keys()) == 1
        with progress_bar("Recordings", len(texts), shown=progress) as advance:
            for recording, own_text in texts.items():
                _cut_and_save(recording, own_text, folder, options, is_alone=is_alone)
                advance(1)
        for own_text in {each.path: each for each in texts.values() if each}.values():
            _note_unread(own_text, folder)
        folder.save_records()
        remove_stale_scratch(folder.path, {record.key for record in folder.records.values()})
        problems = _problems_in(folder)
        write_whole(folder.path / PROBLEMS, "".join(f"{p.kind}: {p}\n" for p in problems).encode())
        _report([folder.records[recording] for recording in texts])
        corpus = _corpus(folder, problems, is_kept=output is not None)
        if output is not None:
            write_whole(folder.path / PAGE, render(corpus, folder).encode())
        return corpus


def _cut_and_save(
    recording: Path, text: Text | None, folder: OutputFolder, options: _Options, *, is_alone: bool
) -> None:
    """Cut a recording and save the result, unless that is saved already."""
    file = CutRecording.of(recording)
    record = Record(folder.name_for(recording), file=file, text=text.key if text else "")
    key = digest(file.checksum, record.text, *options.key_parts)
    scratch = Scratch(folder.path, file, key)
    saved = folder.records.get(recording)
    if saved and saved.key == key:
        saved.failures = []
        remove_scratch(scratch.path)
        return
    try:
        clips, voices = _cut(recording, text, record, options, scratch)
    except AudioError as error:
        cause = str(error).removeprefix(f"{recording}: ")
        faults = [Omission(error.kind, 0.0, record.seconds, cause), *record.omissions]
        folder.put_failure(recording, faults)
    else:
        names = name_voices(list(voices.values()), folder.voices(), record.name)
        record.voices = dict(zip(names, voices.values(), strict=True))
        name_of = dict(zip(voices, names, strict=True))
        for n, clip in enumerate(clips):
            speaker = clip.speaker or options.speaker or name_of.get((clip.channel, clip.voice))
            if clip.speaker and is_numbered(clip.speaker) and not is_alone:
                speaker = f"{record.name}/{clip.speaker}"  # SPEAKER_00 is another in each recording
            clips[n] = clip._replace(speaker=speaker)
        record.key = key
        record.clips = len(clips)
        folder.put(recording, record, clips, options.language)
    remove_scratch(scratch.path)


def _cut(
    recording: Path, text: Text | None, record: Record, options: _Options, scratch: Scratch
) -> tuple[list[Clip], _Voices]:
    """Return the clips, and the voices of those without a label. All else goes into `record`."""
    clips = []
    voices: _Voices = {}
    failures = []
    channels = find_channels(recording)
    for channel in channels:
        try:
            own, turns = _cut_channel(channel, text, record, options, scratch)
        except AudioError as error:
            failures.append(error)
            if len(failures) == len(channels):
                raise
            continue
        clips += own
        for clip in own:
            if clip.voice is not None and not clip.speaker:
                voices[clip.channel, clip.voice] = turns.voices[clip.voice]
    for failure in failures:
        message = f"one channel gave no clip: {failure}"
        record.omissions.append(Omission(failure.kind, 0.0, record.seconds, message))
    return sorted(clips, key=lambda clip: clip.start), voices


def _cut_channel(
    channel: Channel, text: Text | None, record: Record, options: _Options, scratch: Scratch
) -> tuple[list[Clip], Turns]:
    has_english_text = text is not None and base_language(options.language) == "en"
    model = options.model or (DEFAULT_RECOGNIZER if has_english_text else DEFAULT_WHISPER)
    load = functools.partial(
        Listener, language=options.language, scratch=scratch, cluster=options.cluster
    )
    listener = load(model)
    encoder = None if options.speaker else VoiceEncoder()
    with progress_step(f"Finding the speech in {channel.path.name}"):
        speech = Speech(channel.blocks, listener.window_seconds, is_exact=listener.is_exact)
    turns = find_turns(channel, speech, encoder)
    heard = transcribe(channel, speech, listener, turns.changes())
    record.seconds = heard.seconds
    if text is None:
        stretches, omissions = believed_words(heard, options.language)
    else:
        faults = text.timing_faults(heard.seconds)
        record.omissions += [fault for fault in faults if fault not in record.omissions]
        second = None
        if options.second_model and heard.speller:
            second = functools.partial(load, options.second_model)
        stretches, omissions, read = compare_with_text(text, heard, second)
        record.read += read
    cutter = Cutter(heard, turns, options.min_seconds, options.max_seconds)
    for stretch in stretches:
        cutter.cut(stretch)
    record.omissions += [*omissions, *cutter.omissions]
    if text is None or channel.number is not None:
        return cutter.clips, turns
    clips, crosstalk = text.without_crosstalk(cutter.clips)
    record.omissions += crosstalk
    return clips, turns


def _note_unread(text: Text, folder: OutputFolder) -> None:
    """Note the passages of a text that none of its recordings has, where the reader skips them."""
    records = [record for record in folder.records.values() if record.text == text.key]
    for record in records:
        record.unread = []
    read = [(passage, record) for record in records for passage in record.read]
    if not read:
        return
    read.sort(key=lambda item: item[0])
    first, reader = read[0]
    time = first.start
    reached = 0
    the_end = Passage(len(text.script.words), len(text.script.words), 0.0, 0.0)
    for passage, record in [*read, (the_end, reader)]:
        words = range(reached, passage.first)
        if words:
            message = (
                f"nobody read {text.script.quoted(words)} ({len(words):,} word(s) from "
                f"{text.path.name}, line {text.script.line_of(words.start)})."
            )
            reader.unread.append(Omission("unread_text", time, time, message))
        if passage.after > reached:
            reached = passage.after
            reader = record
            time = passage.end


def _corpus(folder: OutputFolder, problems: list[Problem], *, is_kept: bool) -> Corpus:
    if not folder.manifest.read_bytes().strip():
        raise CorpusError(
            f"Every clip was deleted from {folder.manifest}, and stays deleted. To start anew, "
            "delete that file."
        )
    clips = read_corpus(folder.manifest)
    known = folder.confidences()
    confidences = pa.array(map(known.get, clips.table["id"].to_pylist()), pa.float64())
    rows = [asdict(problem) for problem in [*problems, *clips.problems]]
    skipped = pa.Table.from_pylist(rows, SKIPPED_SCHEMA)
    table = clips.table.append_column("confidence", confidences)
    return Corpus(table, skipped, clips.origin if is_kept else None)


def _problems_in(folder: OutputFolder) -> list[Problem]:
    problems = []
    for recording, record in folder.records.items():
        for kind, start, end, message in record.all_omissions():
            until = f" to {clock(end)}" if end > start else ""
            where = f"{recording.name}, {clock(start)}{until}"
            problems.append(
                Problem(f"{record.name}-{start * 1000:08.0f}-{kind}", kind, where, message)
            )
    return problems


def _report(records: list[Record]) -> None:
    """Refuse a run without a clip, and warn of what else was left out."""
    failed = [record for record in records if record.failures or not record.clips]
    failures = [f"{record.name} gave no clip: {_main_causes(record)}" for record in failed]
    if len(failures) == len(records):
        more = [f"So did {len(failures) - 5:,} more."] if len(failures) > 5 else []
        raise CorpusError("\n".join([*failures[:5], *more]))
    for failure in failures:
        warn(failure)
    finished = [record for record in records if record not in failed]
    kinds = Counter(o.kind for record in finished for o in [*record.omissions, *record.unread])
    if kinds:
        warn(f"Not everything is in a clip. The problems give each one's time: {_list(kinds)}.")
    kinds = Counter(note.kind for record in finished for note in record.notes)
    if kinds:
        warn(
            "Some of your edits do not fit the new cut. They stay in the manifest or, if the "
            f"audio has changed, in {REPLACED}. The problems give each one's time: {_list(kinds)}."
        )


def _list(kinds: Counter[str]) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())


def _main_causes(record: Record) -> str:
    """Return the longest omission's message, and any fault of the subtitles behind it."""
    omissions = record.failures or record.omissions
    faults = [o for o in omissions if o.kind == "subtitle_times"]
    others = sorted(set(omissions) - set(faults), key=lambda o: (o.start - o.end, o))
    return " Also, ".join(omission.message for omission in [*others[:1], *faults])
