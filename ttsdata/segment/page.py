"""A page on which to hear the cuts. It is one file, which loads nothing from elsewhere."""

from collections import defaultdict
from pathlib import Path

from ttsdata.audio.decode import load_audio
from ttsdata.audio.preview import PLAYED_SECONDS, RATE, sound_url
from ttsdata.audio.source import AudioSource
from ttsdata.common.arrays import ceil_div
from ttsdata.common.html import Markup, document, tag
from ttsdata.corpus import Corpus, Utterance
from ttsdata.errors import AudioError
from ttsdata.segment.folder import MANIFEST, OutputFolder
from ttsdata.segment.results import Omission, clock

# So many have their sound in the page, at about 25 kB each. The others link to their recording.
_PLAYED_CLIPS = 200
_PLAYED_OMISSIONS = 100
_CONTEXT_SECONDS = 1.0
_STYLE = """
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
th { text-align: start }
td, th { padding: .35rem .6rem; border-bottom: 1px solid #8884; overflow-wrap: anywhere }
td:not(:last-child), th { white-space: nowrap; width: 1%; font-variant-numeric: tabular-nums }
td:last-child { width: 100% }
audio { height: 2rem; width: 15rem; vertical-align: middle }
small { display: block; opacity: .65 }
.omitted { background: #e8890c22 }
body:has(#only:checked) .clip { display: none }
"""


def render(corpus: Corpus, folder: OutputFolder) -> str:
    """Every clip and every omission, in the order of each recording."""
    rows: dict[Path, list[tuple[float, Markup]]] = defaultdict(list)
    clips = list(corpus)
    played = _played(clips)
    for clip in clips:
        row = _clip_row(clip, is_played=clip.id in played)
        rows[Path(str(clip.audio.path))].append((clip.audio.start or 0.0, row))
    omissions = [
        (Path(record.file.path or path), record, omission)
        for path, record in folder.records.items()
        for omission in record.all_omissions()
    ]
    for number, (path, record, omission) in enumerate(omissions):
        start = max(omission.start - _CONTEXT_SECONDS, 0.0)
        end = min(omission.end + _CONTEXT_SECONDS, start + PLAYED_SECONDS, record.seconds)
        audio = AudioSource(str(path), start=start, duration=max(end - start, 0.0))
        row = _omission_row(omission, _player(audio, is_played=number < _PLAYED_OMISSIONS))
        rows[path].append((omission.start, row))

    kept = sum(clip.duration or 0.0 for clip in clips)
    summary = (
        f"{len(clips):,} clips hold {clock(kept)} of "
        f"{clock(sum(record.seconds for record in folder.records.values()))}. To correct or "
        f"remove a clip, edit its line in {MANIFEST}. The {len(omissions):,} shaded rows are "
        "problems, and play with a second more on each side."
    )
    title = f"The cuts in {folder.path.name}"
    body = [tag("h1", title), tag("p", summary)]
    body.append(tag("label", Markup('<input type="checkbox" id="only">'), " Only the problems"))
    heads = tag("tr", *(tag("th", name) for name in ("Time", "Sound", "Confidence", "Text")))
    for path, own in rows.items():
        body += tag("h2", path.name), tag("table", heads, *(row for _, row in sorted(own)))
    return document(title, *body, style=_STYLE)


def _played(clips: list[Utterance]) -> set[str]:
    """Choose the clips to embed: half are the least sure, and half are spread over the rest."""
    ranked = sorted(clips, key=lambda clip: clip.extras.get("confidence") or 0.0)
    half = _PLAYED_CLIPS // 2
    step = max(ceil_div(len(ranked) - half, half), 1)
    return {clip.id for clip in ranked[:half] + ranked[half::step]}


def _clip_row(clip: Utterance, *, is_played: bool) -> Markup:
    start = clip.audio.start or 0.0
    confidence = clip.extras.get("confidence")
    return tag(
        "tr",
        tag("td", clock(start), tag("small", f"{clip.duration or 0:.1f} s")),
        tag("td", _player(clip.audio, is_played=is_played)),
        tag("td", "" if confidence is None else f"{confidence:.2f}"),
        tag("td", tag("div", clip.text, dir="auto"), tag("small", clip.id)),
        class_="clip",
    )


def _omission_row(omission: Omission, player: Markup) -> Markup:
    return tag(
        "tr",
        tag("td", clock(omission.start), tag("small", f"{omission.end - omission.start:.1f} s")),
        tag("td", player),
        tag("td", omission.kind),
        tag("td", omission.message),
        class_="omitted",
    )


def _player(audio: AudioSource, *, is_played: bool) -> Markup:
    """The sound is decoded as training will decode it, so its ends are exact."""
    start = audio.start or 0.0
    seconds = audio.duration or 0.0
    if is_played and 0 < seconds <= PLAYED_SECONDS:
        try:
            return tag("audio", src=sound_url(load_audio(audio, RATE)), controls="", preload="none")
        except AudioError as error:
            return tag("span", "unreadable", title=error)
    link = f"{Path(str(audio.path)).as_uri()}#t={start:.2f},{start + seconds:.2f}"
    return tag("a", "in the recording", href=link, target="recording")
