"""`prepare`: from a corpus and flat options to a store."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.batch.target import Target, as_target
from ttsdata.common.type_checks import check_type
from ttsdata.corpus.decisions import DecisionsOption
from ttsdata.corpus.skipped import report
from ttsdata.errors import UsageError
from ttsdata.extract import Extractor
from ttsdata.extract.array_spec import ArraySpec
from ttsdata.extract.textgrids import tokenizer_of
from ttsdata.frontend import as_frontend
from ttsdata.store.header import recover_header
from ttsdata.store.location import files_at
from ttsdata.store.store import Store, is_stored
from ttsdata.store.write.corpus_parts import Source
from ttsdata.store.write.previous_store import PreviousStore, record_of
from ttsdata.store.write.writer import StoreWriter


def prepare(
    source: Any,
    output: str | os.PathLike[str],
    *,
    target: Target | str | None = None,
    mel: LogMel | None = None,
    num_workers: int | None = None,
    dtype: Literal["float32", "float16"] | None = None,
    max_skipped: float = 0.05,
    cleaning: Cleaning | None = None,
    waveforms: bool | None = None,
    speaker_embeddings: Any = None,
    executor: Literal["local", "ray"] = "local",
    verify: bool = False,
    progress: bool | None = None,
    features: bool | None = None,
    extract: Mapping[str, Extractor] | None = None,
    keep: str | Sequence[str] | None = None,
    tokenizer: Any = None,
    reset: bool = False,
    decisions: DecisionsOption = None,
) -> Store:
    """Compute what the store at `output` lacks of `source`, and open it.

    A store that is there keeps its selection, its options of reading, its kept columns, its
    extras' tokenizer, and its `mel`, `dtype`, `cleaning` and `waveforms`, unless you give others.
    Its extractors and speaker vectors must be given again.

    After a crash or Ctrl-C the store opens as it was, and the next run keeps all finished shards.
    A job may train from the store meanwhile.

    Args:
        source: a path, a list of paths, a Corpus or a `datasets.Dataset`.
        output: a new or empty folder or URL, or a store.
        target: the trainer that the store is for, as for TTSDataModule.
        mel: the spectrogram. None is the target's, or SpeechT5's.
        num_workers: processes. None is one for each core.
        dtype: of the stored features. None is float32. "float16" halves the size, with an error of
            0.002.
        max_skipped: the share of unusable rows above which nothing is committed.
        cleaning: trimming and loudness.
        waveforms: True also stores the samples, at the spectrogram's rate.
        speaker_embeddings: a vector, a mapping, a folder of .npy files, or an encoder.
        executor: "ray" spreads the work over the cluster at `RAY_ADDRESS`, whose nodes must reach
            the corpus and the store by the same paths. A speaker encoder runs in this process.
        verify: check every shard's checksum, hash the audio again, and compute what is wrong.
        progress: show a bar. None shows one once the work has taken a while: in a log, as a line
            every 30 s.
        features: False leaves the spectrogram out.
        extract: Extractors by name, whose results become the examples' `extras`.
        keep: the manifest's other columns to keep as `extras`, or "all".
        tokenizer: for extractors that use the text's ids. None is the store's, or SpeechT5's.
        reset: take over no option from the store that is there. Its arrays are still reused.
        decisions: as for `read_corpus`. The store lacks the clips that are dropped now.
    """
    writer = StoreWriter(
        num_workers=num_workers,
        executor=executor,
        verify=verify,
        progress=progress,
        max_skipped=max_skipped,
    )
    check_type("reset", reset, bool)
    files = files_at(output)
    if not isinstance(source, Source):
        source = Source(source)
    if is_stored(source.data):
        raise UsageError("The source is a store already. Give the corpus that it was made from.")
    if keep is not None:
        check_type("keep", keep, str | Sequence[str])
        source = replace(source, reading={**source.reading, "keep": keep})
    if decisions is not None:
        source = replace(source, reading={**source.reading, "decisions": decisions})
    if target is not None:
        target = as_target(target).with_options(
            mel=mel,
            features=features,
            waveforms=waveforms,
            extract=extract,
            speaker_embeddings=speaker_embeddings is not None,
        )
        mel = target.mel
        extract = dict(target.extract)
        features = features if target.features else False
        waveforms = target.waveforms or waveforms
        if source.frontend_for is as_frontend:
            source = replace(source, frontend_for=target.text_frontend)
    given: dict[str, Any] = {"mel": mel, "cleaning": cleaning, "dtype": dtype}
    given |= {"waveforms": waveforms, "features": features}
    settings = {name: one for name, one in given.items() if one is not None}
    spec = ArraySpec(**settings, extract=extract, speaker_embeddings=speaker_embeddings)
    uses_text = spec.uses_text
    if tokenizer is not None and not uses_text:
        raise UsageError(
            "tokenizer= (--tokenizer) is for extractors that use the text, and none is given. A "
            "store keeps its texts as they are written, so give the tokenizer to training."
        )
    if dtype == "float16" and not spec.features:
        raise UsageError("dtype= is that of the features, which features=False leaves out.")

    frontend = None
    previous = None
    if not reset and (header := recover_header(files)):
        previous = PreviousStore(files, header, is_repair=writer.verify)
        if previous.is_replaced_by(source, spec):
            previous = None
    if tokenizer is None:
        tokenizer = tokenizer_of(extract)
    if previous:
        previous.check_code_is_given(spec)
        spec = replace(spec, **previous.settings(settings))
        source = previous.completed(source)
        if uses_text and tokenizer is None:
            tokenizer, frontend = previous.tokenizer(source, spec)
    if uses_text and frontend is None:
        frontend = source.frontend_for(tokenizer, language=source.reading.get("language"))

    spec = replace(spec, frontend=frontend)
    pieces = previous.pieces_of(source) if previous else source.pieces()
    is_held = False
    if previous and previous.must_check(source):
        source = previous.with_language(source)
        pieces = previous.checked_pieces(source)
        is_held = writer.verify
    recorded = record_of(source, tokenizer, is_held=is_held)
    if target is not None and target.name != Target.name:
        recorded["target"] = target.name
    elif previous and previous.target and target is None and mel is None:
        recorded["target"] = previous.target
    store = writer.update(
        files, pieces, spec, speaker_embeddings=speaker_embeddings, recorded=recorded
    )
    report(store.problems, store.notes, kept=len(store))
    return store
