"""What version 1 of segment's folder held, but for the page and the log. It is never regenerated.

The recording is four sentences of the sample corpus.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.models.hub import WAV2VEC2, downloaded
from ttsdata import read_corpus, segment_recordings
from ttsdata.corpus.finding.recordings import CutRecording
from ttsdata.errors import TTSDataWarning
from ttsdata.segment.folder import Record, open_folder
from ttsdata.segment.results import Clip

CLIPS = [
    Clip(0.0, 2.682, "The kettle clicked off just as the rain began.", 0.999),
    Clip(2.866, 5.498, "Please leave the gate as you found it.", 1.0),
    Clip(5.682, 9.17, "The ferry leaves on Monday, if the wind drops by then.", 0.992),
    Clip(9.354, 13.018, "Fold the paper twice, then cut along the crease.", 0.99),
]
HALVES = [
    Clip(9.354, 11.0, "Fold the paper twice,", 0.99),
    Clip(11.2, 13.018, "then cut along the crease.", 0.99),
]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).parent / "segment_1", tmp_path / "corpus")


def edit(folder, **changes):
    """Change the first row, delete the second, and give the last a speaker."""
    manifest = folder / "manifest.jsonl"
    first, _, third, fourth = map(json.loads, manifest.read_text().splitlines())
    rows = [first | changes, third, fourth | {"speaker": "Anna"}]
    manifest.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return rows


def cut(folder, clips, *, seconds=13.2965, audio=None):
    recording = folder / "talk.ogg"
    with open_folder(folder) as output:
        file = CutRecording(str(recording), audio) if audio else CutRecording.of(recording)
        record = Record("talk", file=file, seconds=seconds)
        output.put(recording, record, clips, "en")
    return record.notes


def test_the_folder_opens_whole_and_is_not_cut_again(folder):
    corpus = segment_recordings(folder / "talk.ogg", folder, text=folder / "talk.txt")
    assert [clip.text for clip in corpus] == [clip.text for clip in CLIPS]
    assert list(read_corpus(folder, keep=["confidence"])) == list(corpus)
    assert json.loads((folder / ".segment-state").read_text())["records"]["talk.ogg"]["cut"] is None


@pytest.mark.parametrize(
    "changes",
    [
        {"text": "The kettle clicked off just as the rain"},
        {"text": "The kettle clicked off, just as the rain began."},
        {"duration": 2.6},
        {"mood": "calm"},
        {"language": "en-GB"},
    ],
)
def test_its_edits_outlive_new_cuts(folder, changes):
    first, *_ = edit(folder, **changes)
    joined = Clip(2.866, 9.17, f"{CLIPS[1].text} {CLIPS[2].text}", 0.99)
    for middle in ([joined], CLIPS[1:3]):
        cut(folder, [CLIPS[0], *middle, *HALVES])
        rows = list(map(json.loads, (folder / "manifest.jsonl").read_text().splitlines()))
        assert rows[0] == first
        assert [(row["text"], row.get("speaker")) for row in rows[1:]] == [
            (CLIPS[2].text, None),
            (HALVES[0].text, "Anna"),
            (HALVES[1].text, "Anna"),
        ]


def test_no_clip_of_a_longer_recording_is_taken_for_a_deleted_one(folder):
    later = [clip._replace(start=clip.start + 20, end=clip.end + 20) for clip in CLIPS]
    notes = cut(folder, later, seconds=33.3, audio="another")
    assert len((folder / "manifest.jsonl").read_text().splitlines()) == 4
    assert {note.kind for note in notes} == {"unplaced_edit"}


@pytest.mark.slow
def test_its_edits_outlive_a_changed_option(folder):
    edit(folder, text="The kettle clicked.")
    with pytest.warns(TTSDataWarning, match="1 kept_edit"):
        corpus = segment_recordings(
            folder / "talk.ogg", folder, model=downloaded(WAV2VEC2), max_seconds=9
        )
    assert [(clip.text, clip.speaker) for clip in corpus] == [
        ("The kettle clicked.", None),
        (CLIPS[2].text, None),
        (CLIPS[3].text, "Anna"),
    ]
