"""A corpus to a store."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.mel import LogMel
from ttsdata.corpus import read_in_parts
from ttsdata.errors import UsageError
from ttsdata.extract import Extractor
from ttsdata.frontend import as_frontend
from ttsdata.store.header import Header, recover_header
from ttsdata.store.job import make_job
from ttsdata.store.location import files_at
from ttsdata.store.options import ContentOptions, PrepareOptions
from ttsdata.store.parting import Pieces, update_in_parts
from ttsdata.store.skipped import report
from ttsdata.store.store import Store, is_stored


def prepare(
    source: Any,
    output: str | os.PathLike[str],
    *,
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
) -> Store:
    """Compute what the store at `output` lacks of `source`, and open it.

    The store then holds exactly this corpus with these settings, and nothing from before.

    Args:
        source: a path, a list of paths, a Corpus or a `datasets.Dataset`.
        output: a new or empty folder or URL, or a store.
        mel: the spectrogram. None is SpeechT5's.
        num_workers: processes. None is one for each core.
        dtype: of the stored features. None is float32.
        max_skipped: the share of unusable rows above which nothing is committed.
        cleaning: trimming and loudness.
        waveforms: True also stores the samples, at the spectrogram's rate.
        speaker_embeddings: a vector, a mapping, a folder of .npy files, or an encoder.
        executor: "ray" spreads the work over a Ray cluster.
        verify: check every shard's checksum, hash the audio again, and compute what is wrong.
            Options that are left out are then the store's own.
        progress: show a bar. None shows one on a terminal.
        features: False leaves the spectrogram out.
        extract: Extractors by name, whose results become the examples' `extras`.
        keep: the manifest's other columns to keep as `extras`, or "all".
        tokenizer: for extractors that use the text's ids. None is SpeechT5's.
    """
    options = PrepareOptions(
        num_workers=num_workers,
        executor=executor,
        verify=verify,
        progress=progress,
        max_skipped=max_skipped,
    )
    files = files_at(output)
    given = {"mel": mel, "cleaning": cleaning, "dtype": dtype, "waveforms": waveforms}
    given = {name: v for name, v in (given | {"features": features}).items() if v is not None}
    # A repair must not turn it into another store.
    if verify and (made := recover_header(files)):
        _ask_for_what_is_not_saved(made, given, extract, speaker_embeddings)
        given, keep = _options_of(made) | given, made.kept or None if keep is None else keep
    content = ContentOptions(
        **given,  # type: ignore[arg-type]
        extract=extract,
        speaker_embeddings=speaker_embeddings,
        frontend=None if tokenizer is None else as_frontend(tokenizer),
    )
    job = make_job(content)
    if is_stored(source):
        raise UsageError("The source is a store already. Give the corpus that it was made from.")
    if not isinstance(source, Pieces):
        source = Pieces(partial(read_in_parts, source, keep=keep))
    store = update_in_parts(files, source, job, options, speaker_embeddings)
    report(store.problems, store.notes, kept=len(store))
    return store


def _options_of(made: Header) -> dict[str, Any]:
    return {
        "mel": LogMel(**made.mel),
        "cleaning": Cleaning(**made.cleaning),
        "dtype": made.dtype,
        "features": "features" in made.products,
        "waveforms": "waveform" in made.products,
    }


def _ask_for_what_is_not_saved(
    made: Header, given: dict[str, Any], extract: Any, speaker_embeddings: Any
) -> None:
    extras = ", ".join(name for name, p in made.products.items() if p.prefix.startswith("extra-"))
    for is_lacking, what, option in (
        (
            made.speaker_vectors and speaker_embeddings is None,
            "speaker vectors",
            "speaker_embeddings= (--speaker-embeddings or --xvectors)",
        ),
        (extras and extract is None, f"the extras {extras}", "extract="),
        (made.mel_subclass and "mel" not in given, "features from a subclass of LogMel", "mel="),
    ):
        if is_lacking:
            raise UsageError(
                f"The store has {what}. To keep them through the repair, give {option} as when "
                f"it was made."
            )
