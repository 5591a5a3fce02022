"""Edits and moves. The cuts are given, so no recogniser is needed."""

import itertools
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.clips import write_decisions
from ttsdata import read_corpus
from ttsdata.corpus.decisions_file import Decision, DecisionsFile
from ttsdata.corpus.finding.recordings import CutRecording
from ttsdata.errors import TTSDataWarning, UsageError
from ttsdata.segment.folder import Record, open_folder
from ttsdata.segment.results import Clip, Omission

ONE, TWO, THREE = CUT = [(0, 2, "It rose."), (3, 7, "We left, and ran."), (8, 10, "It fell.")]
SPLIT = [ONE, (3, 4.5, "We left,"), (5, 7, "and ran."), THREE]
JOINED = [(0, 7, "It rose. We left, and ran."), THREE]
LATER = [(start + 1.5, end + 1.5, text) for start, end, text in CUT]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record("project/talk.wav")


def record(path, seconds=12, level=0.0):
    Path(path).parent.mkdir(exist_ok=True)
    soundfile.write(path, np.full(seconds * 1000, level), 1000)


def cut(spans, path="project/talk.wav", output="project/out"):
    """Save this cut of a recording, and return what is said of the edits."""
    path = Path(path).resolve()
    with open_folder(Path(output).resolve(), [path]) as folder:
        made = Record(
            folder.name_for(path),
            file=CutRecording.of(path),
            seconds=soundfile.info(path).duration,
            clips=len(spans),
        )
        folder.put(path, made, [Clip(a, b, text, 0.9) for a, b, text in spans], "en")
        return made.notes


def rows():
    return list(map(json.loads, Path("project/out/manifest.jsonl").read_text().splitlines()))


def save(edited):
    Path("project/out/manifest.jsonl").write_text("".join(json.dumps(r) + "\n" for r in edited))


def edit(number, **columns):
    save([row | columns if n == number else row for n, row in enumerate(rows())])


def delete(number):
    save([row for n, row in enumerate(rows()) if n != number])


def spans(output="project/out"):
    corpus = read_corpus(output)
    assert corpus.problems == []
    return [(c.audio.start or 0, (c.audio.start or 0) + c.duration, c.text) for c in corpus]


def test_rows_without_edits_follow_each_new_cut():
    for new in (CUT, SPLIT, JOINED, [THREE], CUT):
        assert (cut(new), spans()) == ([], new)


@pytest.mark.parametrize("new", [CUT, SPLIT, JOINED, [ONE, THREE]])
def test_a_deleted_clip_stays_deleted_through_any_cuts(new):
    cut(CUT)
    delete(1)
    for each in (new, CUT):
        cut(each)
        assert spans() == [ONE, THREE]


@pytest.mark.parametrize(
    "columns",
    [{"text": "We went."}, {"duration": 3.5}, {"id": "mine"}, {"german": "Wir gingen."}],
)
@pytest.mark.parametrize("new", [SPLIT, JOINED, [ONE, THREE]])
def test_an_edit_that_fits_no_new_clip_stays_and_is_reported(columns, new):
    cut(CUT)
    edit(1, **columns)
    before = rows()
    [note] = cut([*new[:-1], (8, 10, "It fell!")])
    assert note.kind == "kept_edit"
    assert rows() == [*before[:2], before[2] | {"text": "It fell!"}]
    assert (cut(CUT), rows()) == ([], before)


def test_a_clip_takes_both_its_edits_and_the_transcripts_correction():
    cut(CUT)
    edit(1, speaker="Anna", mood="calm", offset=2.5)
    assert cut([ONE, (3.05, 7, "We left; and ran."), THREE]) == []
    assert spans() == [ONE, (2.5, 6.5, "We left; and ran."), THREE]
    assert (rows()[1]["speaker"], rows()[1]["mood"]) == ("Anna", "calm")


def test_of_two_corrections_the_persons_is_kept_and_the_other_is_told():
    cut(CUT)
    edit(0, text="It rows.")
    [note] = cut([(0, 2, "It arose."), TWO, THREE])
    assert spans()[0][2] == "It rows."
    assert "It arose." in note.message


@pytest.mark.parametrize("new", [SPLIT, JOINED])
def test_labels_go_to_clips_that_are_cut_otherwise(new):
    cut(CUT)
    save([row | {"speaker": "Anna", "mood": "calm"} for row in rows()])
    assert (cut(new), spans()) == ([], new)
    assert {(row["speaker"], row["mood"]) for row in rows()} == {("Anna", "calm")}


def test_clips_that_were_given_two_speakers_are_not_joined():
    cut(CUT)
    edit(0, speaker="Anna")
    edit(1, speaker="Tom")
    assert (len(cut(JOINED)), spans()) == (1, CUT)


def test_a_row_added_by_hand_keeps_its_speech_to_itself():
    cut([ONE, THREE])
    save([*rows(), {"audio_filepath": "../talk.wav", "text": "Mine.", "offset": 3, "duration": 4}])
    cut(SPLIT)
    assert spans() == [ONE, (3, 7, "Mine."), THREE]


def test_a_row_that_was_split_by_hand_stays_split():
    cut(CUT)
    first, second, third = rows()
    halves = [{"text": "We left,", "duration": 1.5}, {"id": "b", "offset": 5, "duration": 2}]
    save([first, second | halves[0], second | halves[1] | {"text": "and ran."}, third])
    for new in (CUT, JOINED, SPLIT):
        cut(new)
        assert spans() == SPLIT


def test_a_broken_line_stays_and_does_not_double_its_clip_once_mended():
    cut(CUT)
    manifest = Path("project/out/manifest.jsonl")
    manifest.write_text(manifest.read_text().replace("We left", 'We "left'))
    cut(SPLIT)
    manifest.write_text(manifest.read_text().replace('We "left', "We left"))
    assert sorted(spans()) == CUT


def test_what_a_tables_tool_rewrites_is_no_edit():
    cut(CUT)
    lines = (json.dumps({"speaker": None, **row, "offset": float(row["offset"])}) for row in rows())
    Path("project/out/manifest.jsonl").write_text("\r\n".join(lines), encoding="utf-8-sig")
    assert (cut(SPLIT), spans()) == ([], SPLIT)


def test_a_manifest_in_another_encoding_is_refused_and_left():
    cut(CUT)
    manifest = Path("project/out/manifest.jsonl")
    manifest.write_bytes(content := manifest.read_text().encode("utf-16"))
    with pytest.raises(UsageError, match="not in UTF-8"):
        cut(SPLIT)
    assert manifest.read_bytes() == content


@pytest.mark.parametrize("indent", [None, 2])
def test_a_manifest_saved_as_one_list_is_refused(indent):
    cut(CUT)
    Path("project/out/manifest.jsonl").write_text(json.dumps(rows(), indent=indent))
    with pytest.raises(UsageError, match="one JSON object a line"):
        cut(SPLIT)


def test_edits_follow_their_words_in_a_changed_recording():
    cut(CUT)
    edit(0, text="It rows.")
    edit(2, offset=8.25, duration=1.75)
    delete(1)
    record("project/talk.wav", seconds=14)
    assert cut(LATER) == []
    assert spans() == [(1.5, 3.5, "It rows."), (9.75, 11.5, "It fell.")]


def test_an_edit_whose_words_are_gone_is_set_aside_and_reported():
    cut(CUT)
    edit(1, text="We went.")
    record("project/talk.wav", seconds=14)
    [note] = cut(LATER[::2])
    assert (note.kind, spans()) == ("unplaced_edit", LATER[::2])
    assert "We went." in Path("project/out/manifest.old").read_text()


def test_edits_wait_while_a_changed_recording_cannot_be_cut():
    cut(CUT)
    edit(0, text="It rows.")
    Path("project/talk.wav").write_bytes(b"half a copy")
    with open_folder(Path("project/out").resolve()) as folder:
        folder.put_failure(Path("project/talk.wav").resolve(), [Omission("silent", 0, 0, "")])
    with pytest.warns(TTSDataWarning, match=r"is not the recording that was cut.*problems\.log"):
        assert len(read_corpus("project/out")) == 0
    record("project/talk.wav")
    cut(CUT)
    assert spans() == [(0, 2, "It rows."), TWO, THREE]


@pytest.mark.parametrize(
    ("move", "source", "target", "path", "output"),
    [
        (shutil.move, "project", "moved", "moved/talk.wav", "moved/out"),
        (shutil.copytree, "project", "copy", "copy/talk.wav", "copy/out"),
        (shutil.move, "project/out", "alone", "project/talk.wav", "alone"),
    ],
)
def test_a_moved_corpus_is_read_and_cut_again(move, source, target, path, output):
    cut(CUT)
    delete(0)
    move(source, target)
    assert {clip.audio.path for clip in read_corpus(output)} == {str(Path(path).resolve())}
    assert spans(output) == CUT[1:]
    cut(SPLIT, path, output)
    assert spans(output) == SPLIT[1:]


def test_a_moved_corpus_does_not_take_another_file_of_the_recordings_name():
    cut(CUT)
    record("other/talk.wav", seconds=20)
    shutil.move("project/out", "other/out")
    assert read_corpus("other/out")[0].audio.path == str(Path("project/talk.wav").resolve())


def test_a_corpus_without_its_recording_says_so():
    cut(CUT)
    shutil.move("project/talk.wav", "talk.wav")
    with pytest.warns(TTSDataWarning, match=r"recording that was cut is not at .*talk\.wav"):
        assert [problem.kind for problem in read_corpus("project/out").problems] == [
            "missing_audio"
        ] * 3
    assert len(read_corpus("project/out", audio_root=".")) == 3


@pytest.mark.parametrize("change", [{"seconds": 11}, {"level": 0.5}])
def test_slices_are_not_taken_from_a_recording_that_has_changed(change):
    os.utime("project/talk.wav", (0, 0))
    cut(CUT)
    record("project/talk.wav", **change)
    with pytest.warns(TTSDataWarning, match="is not the recording that was cut"):
        assert len(read_corpus("project/out")) == 0


def test_a_recording_that_was_only_touched_is_read():
    cut(CUT)
    os.utime("project/talk.wav", (0, 0))
    assert spans() == CUT


@pytest.mark.parametrize("keeps_both", [False, True])
def test_a_recording_converted_to_another_format_keeps_its_edits(keeps_both):
    cut(CUT)
    edit(1, text="We went.")
    if not keeps_both:
        Path("project/talk.wav").unlink()
    record("project/talk.flac")
    cut(SPLIT, "project/talk.flac")
    assert spans() == [ONE, (3, 7, "We went."), THREE]


def test_another_recording_of_the_same_stem_is_added():
    cut([ONE])
    record("project/talk.flac", seconds=20)
    cut([TWO], "project/talk.flac")
    assert spans() == [ONE, TWO]


@pytest.mark.parametrize(
    ("name", "seconds", "new"),
    [("talk.wav", 14, LATER), ("episode.wav", 12, CUT), ("talk.flac", 12, CUT)],
)
def test_a_copied_project_keeps_its_edits_when_its_own_recording_changes(name, seconds, new):
    cut(CUT)
    delete(0)
    shutil.copytree("project", "copy")
    Path("copy/talk.wav").unlink()
    record(f"copy/{name}", seconds=seconds)
    with open_folder(Path("copy/out").resolve()):  # as a run on another recording would
        pass
    cut(new, f"copy/{name}", "copy/out")
    assert spans("copy/out") == new[1:]
    assert read_corpus("copy/out")[0].audio.path == str(Path("copy", name).resolve())


def test_a_folder_that_moved_alone_follows_a_change_to_its_recording():
    cut(CUT)
    delete(0)
    shutil.move("project/out", "alone")
    record("project/talk.wav", seconds=14)
    cut(LATER, output="alone")
    assert spans("alone") == LATER[1:]


def test_edits_come_back_with_their_words():
    cut(CUT)
    edit(1, text="We went.")
    delete(2)
    record("project/talk.wav", seconds=3)
    assert [note.kind for note in cut([ONE])] == ["unplaced_edit"] * 2
    cut([ONE])
    record("project/talk.wav", seconds=14)
    assert cut(LATER) == []
    assert spans() == [LATER[0], (4.5, 8.5, "We went.")]


def test_an_unplaced_edit_does_not_go_to_an_earlier_copy_of_its_sentence():
    cut([ONE, TWO, (8, 10, ONE[2])])
    edit(2, text="It rows.")
    for seconds in (8, 9):
        record("project/talk.wav", seconds=seconds)
        cut([ONE, TWO])
        assert spans() == [ONE, TWO]


def test_recordings_that_swap_their_names_take_their_rows_along():
    record("project/other.wav", level=0.5)
    cut([ONE])
    cut([TWO], "project/other.wav")
    talk, other = Path("project/talk.wav").resolve(), Path("project/other.wav").resolve()
    talk.rename("spare")
    other.rename(talk)
    Path("spare").rename(other)
    with open_folder(Path("project/out").resolve(), [talk, other]):
        pass
    paths = {clip.text: Path(clip.audio.path) for clip in read_corpus("project/out")}
    assert paths == {ONE[2]: other, TWO[2]: talk}


@pytest.mark.parametrize("has_manifest", [False, True])
def test_a_kill_between_the_manifest_and_the_records_makes_no_edit(has_manifest):
    cut(CUT)
    shutil.copytree("project/out", "project/next")
    cut(SPLIT, output="project/next")
    shutil.copy("project/next/.segment-state", "project/out/.next-state")
    name = "manifest.jsonl" if has_manifest else ".next-manifest"
    shutil.copy("project/next/manifest.jsonl", f"project/out/{name}")
    assert (cut(JOINED), spans()) == ([], JOINED)


@st.composite
def cuts(draw):
    """Ten words of a second each, parted anywhere, with some clips left out."""
    edges = sorted({0, 10, *draw(st.sets(st.integers(1, 9)))})
    parts = [(a, b, " ".join("abcdefghij"[a:b])) for a, b in itertools.pairwise(edges)]
    return [parts[0], *(part for part in parts[1:] if draw(st.integers(0, 4)))]


@settings(max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(cuts(), st.lists(cuts(), min_size=1, max_size=3), st.data())
def test_no_cut_loses_an_edit_or_holds_speech_twice(first, later, data):
    shutil.rmtree("project/out", ignore_errors=True)
    cut(first)
    fates = [data.draw(st.sampled_from(["left", "edited", "deleted"])) for _ in first]
    edited = [r | {"text": r["text"].upper()} for r in rows()]
    pairs = list(zip(fates, rows(), edited, strict=True))
    save([new if fate == "edited" else old for fate, old, new in pairs if fate != "deleted"])
    for new in later:
        cut(new)
        texts = [row["text"] for row in rows()]
        words = " ".join(texts).lower().split()
        assert len(words) == len(set(words))
        for fate, old, mine in pairs:
            assert fate != "edited" or mine["text"] in texts
            assert fate != "deleted" or set(words).isdisjoint(old["text"].split())


def texts(**options):
    with pytest.warns(TTSDataWarning, match="Obeying"):
        return [clip.text for clip in read_corpus("project/out", **options)]


@pytest.mark.parametrize("new", [SPLIT, JOINED, LATER, [(a + 0.1, b, t) for a, b, t in CUT]])
def test_decisions_outlast_a_new_cut(new):
    cut(CUT)
    lines = [("talk-00003000", "drop"), ("talk-00008000", {"text": "It sank."})]
    write_decisions(Path("project/out"), *lines)
    if new is LATER:
        record("project/talk.wav", seconds=14)
    for _ in range(2):
        cut(new)
        assert texts() == ["It rose.", "It sank."]


def test_a_decision_does_not_land_on_the_clip_that_takes_its_place():
    cut(CUT)
    write_decisions(Path("project/out"), ("talk-00003000", "drop"))
    record("project/talk.wav", seconds=20)
    cut([(a + 3, b + 3, text) for a, b, text in CUT])
    assert texts() == ["It rose.", "It fell."]


@pytest.mark.parametrize(
    ("new", "action", "expected"),
    [
        (SPLIT, {"action": "drop"}, ["It rose.", "It fell."]),
        (JOINED, {"action": "correct", "text": "We ran."}, ["It fell."]),
        ([(a + 3, b + 3, t) for a, b, t in CUT], {"action": "drop"}, ["It rose.", "It fell."]),
        (LATER, {"action": "correct", "text": "We ran."}, ["It rose.", "We ran.", "It fell."]),
    ],
)
def test_decisions_in_a_file_elsewhere_follow_their_speech(new, action, expected):
    cut(CUT)
    file = DecisionsFile.of("project/out", "mine.jsonl")
    file.decide(Decision.about(read_corpus("project/out")[1], **action))
    record("project/talk.wav", seconds=20)
    cut(new)
    assert texts(decisions="mine.jsonl") == expected
