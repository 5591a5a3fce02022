"""Run every check on a corpus or a store."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.batch.spec import BatchSpec, as_spec
from ttsdata.check.audio_rules import judge_audio, judge_durations
from ttsdata.check.duplicates import group_copies, judge_duplicates
from ttsdata.check.findings import Findings
from ttsdata.check.measures import measure_corpus, measure_store
from ttsdata.check.mismatches import judge_speaking_rate, judge_transcripts
from ttsdata.check.networks import Listener, listening_extractors
from ttsdata.check.report import CheckReport
from ttsdata.check.texts import judge_texts
from ttsdata.common.executors import check_executor, open_executor
from ttsdata.common.progress import progress_bar
from ttsdata.common.type_checks import check_type
from ttsdata.corpus import SKIPPED_SCHEMA, Corpus, as_corpus
from ttsdata.corpus.decisions import Decisions, DecisionsOption
from ttsdata.corpus.finding.recordings import heard_readings
from ttsdata.corpus.rows.schema import CorpusTables
from ttsdata.errors import UsageError, UsageTypeError
from ttsdata.frontend import Normalizer, as_frontend
from ttsdata.io.files import cache_root
from ttsdata.models.recognizers import load_recognizer
from ttsdata.store.decisions import decisions_of
from ttsdata.store.store import Store, check_same_settings, is_stored
from ttsdata.store.write.writer import StoreWriter


def check_corpus(
    source: Any,
    *,
    tokenizer: Any = None,
    normalizer: Normalizer = "auto",
    language: str | None = None,
    fold_letters: bool = False,
    lowercase: bool | None = None,
    keep: str | Sequence[str] | None = None,
    mel: LogMel | None = None,
    cleaning: Cleaning | None = None,
    spec: BatchSpec | None = None,
    asr: bool | str | os.PathLike[str] | None = None,
    asr_language: str = "en",
    listen: bool | Literal["cached"] = False,
    scorer: str | Callable[..., Any] | None = None,
    speaker_encoder: Any = None,
    cache_dir: str | os.PathLike[str] | None = None,
    executor: Literal["local", "ray"] = "local",
    num_workers: int | None = None,
    progress: bool | None = None,
    decisions: DecisionsOption = None,
) -> CheckReport:
    """Find what is wrong with a corpus. However many of its rows are bad, there is a report.

    Give it the settings that you will train with: its errors are then what training would
    skip or refuse. Without `asr`, a wrong text of the right length passes. A store's clips are
    listened to only while their original files are there.

    Args:
        source: a path or URL, a list of them, a Corpus, a `datasets.Dataset` or a store.
        tokenizer: a Tokenizer, what `load_tokenizer` takes, or a whole TextFrontend.
            None is SpeechT5's.
        normalizer, fold_letters, lowercase: as for TextFrontend.
        language: of the clips that name none. None is a saved tokenizer's, or else English.
        keep: other columns of the manifest, as for `read_corpus`.
        mel: the spectrogram. None is a store's own, or else SpeechT5's.
        cleaning: trimming and loudness, as for `prepare`.
        spec: the model's limits. None is SpeechT5's.
        asr: compare the transcripts with a recogniser's: a hub id, a folder, or True for
            facebook/wav2vec2-base-960h. None is `listen`. A text is flagged if over about 16% of
            its letters differ. Clips in a language that the model lacks are only counted.
        asr_language: the language of a recogniser that knows only one.
        listen: look for noise, reverberation and wrong voices too. It needs the extra `curate`.
            "cached" listens only to a corpus that has been listened to before.
        scorer: what gives `quality`, on which no finding rests: "dnsmos-p808", which None is,
            "dnsmos-p835", which is twenty times as slow, or a function from a 16 kHz tensor to a
            number that is higher for better clips.
        speaker_encoder: a SpeechBrain model's hub id or folder, or a function from a 16 kHz
            tensor to a vector. None is Resemblyzer's. With another, no finding about voices is
            certain, so `curate` drops nothing for one.
        cache_dir: keeps what the networks heard, so that a run that was stopped goes on.
            None is the cache that datasets use.
        executor: where the networks run: on this machine's cores or GPUs, or on Ray as for
            `prepare`. Its machines must all see the corpus and `cache_dir`.
        num_workers: processes that decode audio. None is one for each core.
        progress: show a bar. None shows one once the work has taken a while.
        decisions: as for `read_corpus`. A clip that is dropped is not checked.
    """
    check_executor(executor, num_workers)
    check_type("mel", mel, LogMel | None)
    check_type("cleaning", cleaning, Cleaning | None)
    spec = as_spec(spec)
    if not isinstance(asr, bool | str | os.PathLike | None) or asr == "":
        raise UsageTypeError(f"asr is a hub id, a folder or True, not {asr!r:.60}.")
    check_type("listen", listen, bool | Literal["cached"])
    if not listen and (scorer is not None or speaker_encoder is not None):
        raise UsageError("scorer= and speaker_encoder= are for listening. Add listen=True.")
    frontend = as_frontend(tokenizer, normalizer, language, fold_letters, lowercase)
    if is_stored(source):
        if keep is not None:
            raise UsageError("keep is for reading a corpus, and a store is checked whole.")
        store = source if isinstance(source, Store) else Store(source)
        check_same_settings(store, mel, cleaning, advice="check the corpus that it was made from.")
        skipped = pa.Table.from_pylist(list(map(asdict, store.problems)), SKIPPED_SCHEMA)
        obeyed = decisions_of(store, decisions, Decisions.find(decisions))
        (tables,) = obeyed.over([CorpusTables(store.corpus().table, skipped)])
        obeyed.report()
        corpus = Corpus(*tables, repr([str(store.path)]))
        mel = store.mel
        cleaning = store.cleaning
    else:
        store = None
        corpus = as_corpus(source, keep=keep, decisions=decisions)
        mel = LogMel() if mel is None else mel
        cleaning = cleaning or Cleaning()
    writer = StoreWriter(executor=executor, num_workers=num_workers, progress=progress)
    listener = Listener(corpus, cache_root(cache_dir), writer)
    default_asr: bool | str | None = listen
    if listen == "cached":
        listen, default_asr = listener.done_before()
    if asr is None:
        asr = default_asr
    # Loaded first, so that a wrong name does not cost a pass over the audio.
    extractors = listening_extractors(scorer, speaker_encoder) if listen else {}
    recognizer = load_recognizer(None if asr is True else asr) if asr else None

    table = corpus.table
    found = Findings(corpus)
    heard = heard_readings(corpus.origin)
    texts = judge_texts(table, frontend, spec, found, heard=heard, num_workers=num_workers)
    with open_executor("local", num_workers, clips=len(table)) as workers:
        with progress_bar("Measuring", len(table), shown=progress) as advance:
            if store is None:
                clips = measure_corpus(table["audio"], mel, cleaning, workers, advance, found)
            else:
                rows = pc.index_in(table["id"], store.index["id"]).to_numpy()
                clips = measure_store(store, rows, workers, advance, found)
        judge_durations(table["duration"].to_numpy(), clips, found)
        has_speech = judge_audio(clips, texts.letters, mel, spec, found)
        copies = group_copies(table["audio"], clips, has_speech, workers)
    is_paired = has_speech & (texts.letters > 0)
    misfit = judge_speaking_rate(table["speaker"], texts, clips["speech"], is_paired, found)
    fits = has_speech & (spec.kept_frames(clips["frames"]) <= spec.max_frames)
    gone = int((fits & clips["is_gone"]).sum())
    if gone and (recognizer or listen):
        found.notes.append(f"Not listened to, as their audio has moved or changed: {gone:,}.")
    fits &= ~clips["is_gone"]
    if listen:
        is_ours = speaker_encoder is None
        listener.judge(fits, extractors, clips["speech"], found, is_calibrated=is_ours)
    if recognizer:
        judge_transcripts(listener, texts, fits & is_paired, recognizer, asr_language, found)
    judge_duplicates(table, clips["hash"], copies, misfit, found)
    return CheckReport(corpus, clips, texts.letters, found)
