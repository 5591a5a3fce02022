"""A page on which to hear what is in no clip. It is one file, which loads nothing else."""

import base64
import io
from pathlib import Path

import soundfile

from ttsdata.audio.decode import load_audio
from ttsdata.audio.source import AudioSource
from ttsdata.common.html import Markup, document, tag
from ttsdata.corpus import Corpus
from ttsdata.errors import AudioError
from ttsdata.segment.folder import OutputFolder
from ttsdata.segment.results import clock

# So many problems have their sound in the page. The others link to their recording.
_MOST_PLAYED = 100
_PLAYED_SECONDS = 20
_CONTEXT_SECONDS = 1.0
_RATE = 16_000


def render(corpus: Corpus, folder: OutputFolder) -> str:
    """Return a page with every omission, in the order of each recording."""
    kept = sum(clip.duration or 0.0 for clip in corpus)
    whole = sum(record.seconds for record in folder.records.values())
    title = f"The cuts in {folder.path.name}"
    tables = []
    count = 0
    for name, record in folder.records.items():
        path = Path(record.file.path or name)
        rows = []
        for omission in record.all_omissions():
            start = max(omission.start - _CONTEXT_SECONDS, 0.0)
            end = min(omission.end + _CONTEXT_SECONDS, start + _PLAYED_SECONDS, record.seconds)
            count += 1
            link = tag("a", clock(omission.start), href=f"{path.as_uri()}#t={start:.2f}")
            player = _player(path, start, end) if count <= _MOST_PLAYED and start < end else ""
            length = f"{omission.end - omission.start:.1f} s"
            cells = (link, length, player, omission.kind, omission.message)
            rows.append(tag("tr", *(tag("td", cell) for cell in cells)))
        if rows:
            tables += [tag("h2", path.name), tag("table", *rows)]
    summary = tag(
        "p",
        f"{len(corpus):,} clips hold {clock(kept)} of {clock(whole)}. To hear them, run ",
        tag("code", "ttsdata review"),
        f" on this folder. The {count:,} problems below play with a second more on each side.",
    )
    return document(title, tag("h1", title), summary, *tables)


def _player(path: Path, start: float, end: float) -> Markup:
    try:
        samples = load_audio(AudioSource(str(path), start=start, duration=end - start), _RATE)
    except AudioError as error:
        return tag("span", "unreadable", title=error)
    file = io.BytesIO()
    options = {"format": "MP3", "compression_level": 0.8, "bitrate_mode": "CONSTANT"}
    soundfile.write(file, samples.clip(-1, 1), _RATE, **options)
    sound = f"data:audio/mpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
    return tag("audio", src=sound, controls="", preload="none")
