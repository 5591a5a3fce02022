"""The decisions file, and what `read_corpus` makes of it."""

import json
import subprocess
import sys

import pytest

from tests.clips import edit_row, write_corpus, write_decisions
from ttsdata import TTSDataset, prepare, read_corpus
from ttsdata.corpus import as_corpus, read_in_parts
from ttsdata.corpus.decisions_file import FILE_NAME, Decision, DecisionsFile
from ttsdata.errors import CorpusError, PathError, TTSDataWarning, UsageError

pytestmark = pytest.mark.filterwarnings("ignore:Obeying")
DROP = '{"id": "c001", "action": "drop"}'


def ids(corpus):
    return corpus.table["id"].to_pylist()


def test_the_last_line_for_an_id_is_obeyed_and_that_is_said(corpus_folder):
    plain = read_corpus(corpus_folder)
    write_decisions(
        corpus_folder,
        ("c000", "drop"),
        ("c001", "drop"),
        ("c002", {"text": "lost"}),
        ("c002", {"speaker": "linda"}),
        ("c003", {"text": "new words"}),
        ("c000", "keep"),
        ("c999", "drop"),
    )
    with pytest.warns(TTSDataWarning, match=r"(?s)1 clip\(s\) dropped and 2 .*'c999' \(line 7\)"):
        corpus = read_corpus(corpus_folder)
    assert ids(corpus) == [id for id in ids(plain) if id != "c001"]
    assert (corpus["c002"].text, corpus["c002"].speaker) == (plain["c002"].text, "linda")
    assert corpus["c003"].text == "new words"
    assert corpus.problems == []
    assert list(read_corpus(corpus_folder / "manifest.jsonl")) == list(corpus)
    assert [c for part in read_in_parts(corpus_folder, clips=5) for c in part] == list(corpus)
    assert list(read_corpus(corpus_folder, decisions=False)) == list(plain)


def test_a_dropped_row_is_no_problem(corpus_folder):
    (corpus_folder / "c001.wav").unlink()
    write_decisions(corpus_folder, ("c001", "drop"))
    assert read_corpus(corpus_folder).problems == []


def test_a_named_file_replaces_the_corpus_s_own_and_must_be_there(corpus_folder):
    write_decisions(corpus_folder, ("c001", "drop"))
    other = write_decisions(corpus_folder, ("c002", {"text": "other"}), name="mine.jsonl")
    corpus = read_corpus(corpus_folder, decisions=other)
    assert (len(corpus), corpus["c002"].text) == (12, "other")
    with pytest.raises(PathError, match=r"absent\.jsonl"):
        read_corpus(corpus_folder, decisions="absent.jsonl")


def test_the_file_is_no_manifest_beside_pairs_of_files(tmp_path):
    folder = write_corpus(tmp_path / "pairs", 3)
    (folder / "manifest.jsonl").unlink()
    for clip in folder.glob("*.wav"):
        clip.with_suffix(".txt").write_text("a stone")
    write_decisions(folder, ("c000", {"text": "a river"}), ("c001", "drop"))
    assert [clip.text for clip in read_corpus(folder)] == ["a river", "a stone"]


@pytest.mark.parametrize("names", [("a", "b"), ("a/data", "b/data")])
def test_in_a_list_each_file_is_about_its_own_corpus(tmp_path, names):
    first, second = (write_corpus(tmp_path / name, 3) for name in names)
    write_decisions(first, ("c000", "drop"))
    write_decisions(second, ("c001", "drop"))
    left = [clip.audio.path for clip in read_corpus([first, second])]
    expected = [first / "c001.wav", first / "c002.wav", second / "c000.wav", second / "c002.wav"]
    assert left == list(map(str, expected))


def test_a_decision_stays_with_its_clip_whichever_subsets_are_read(tmp_path):
    for name in ("dev", "train"):
        edit_row(write_corpus(tmp_path / name, 3), 0, text=f"of {name}")
    both = read_corpus(tmp_path, subsets="dev,train")
    file = DecisionsFile.of(tmp_path)
    file.decide(Decision.about(both["c000"], "drop"))
    file.decide(Decision.about(both["train/c001"], "drop"))
    assert ids(read_corpus(tmp_path, subsets="train")) == ["c000", "c002"]
    assert ids(read_corpus(tmp_path / "dev")) == ["c001", "c002"]
    write_decisions(tmp_path / "dev", ("c002", "drop"))
    assert ids(read_corpus(tmp_path, subsets="dev")) == ["c001"]


@pytest.mark.parametrize("form", ["\ufeff{}\r\n", "\n \n{}", "{}\r", "\t{} \n\n"])
def test_a_file_as_editors_save_it_is_read_and_can_be_added_to(corpus_folder, form):
    (corpus_folder / FILE_NAME).write_bytes(form.format(DROP).encode())
    DecisionsFile.of(corpus_folder).decide(Decision("c002", "drop"))
    assert ids(read_corpus(corpus_folder))[:2] == ["c000", "c003"]


@pytest.mark.parametrize(
    "line",
    [
        DROP[:-5],
        '["c001"]',
        '{"id": "c001"}',
        '{"id": "c001", "action": "delete"}',
        '{"id": null, "action": "drop"}',
        '{"id": "c001", "action": "correct"}',
        '{"id": "c001", "action": "correct", "text": " "}',
        '{"id": "c001", "action": "correct", "text": "a", "speakr": "b"}',
        '{"id": "c001", "action": "keep", "text": "a"}',
        '{"id": "c001", "id": "c002", "action": "drop"}',
        '{"id": "c001", "action": "drop", "was": 3}',
        '{"id": "café", "action": "drop"}',
    ],
)
def test_a_malformed_line_stops_the_run_and_is_named(corpus_folder, line):
    (corpus_folder / FILE_NAME).write_bytes(f"{DROP}\n\n{line}".encode("latin-1"))
    with pytest.raises(CorpusError, match=f"{FILE_NAME}, line 3"):
        read_corpus(corpus_folder)


def test_a_correction_outlasts_later_decisions_until_it_is_undone(corpus_folder):
    clip = read_corpus(corpus_folder)[0]
    file = DecisionsFile.of(corpus_folder)
    written = [
        file.decide(Decision.about(clip, "correct", text="new")),
        file.decide(Decision.about(clip, "correct", speaker="linda")),
        file.decide(Decision.about(clip, "drop")),
        file.decide(Decision.about(clip, "keep")),
    ]
    now = read_corpus(corpus_folder)[0]
    assert (now.id, now.text, now.speaker) == (clip.id, "new", "linda")
    assert all(map(file.undo, reversed(written)))
    assert read_corpus(corpus_folder)[0] == clip
    assert not file.undo(written[0])


@pytest.mark.slow
def test_processes_that_decide_and_undo_at_once_lose_nothing(tmp_path):
    program = (
        "import sys\nfrom ttsdata.corpus.decisions_file import Decision, DecisionsFile\n"
        "file = DecisionsFile.of(sys.argv[1])\nprint(flush=True)\ninput()\n"
        "for n in range(30):\n"
        "    file.decide(Decision(f'{sys.argv[2]}{n}', 'drop'))\n"
        "    assert file.undo(file.decide(Decision(f'{sys.argv[2]}{n}', 'keep')))\n"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    runs = [subprocess.Popen([sys.executable, "-c", program, tmp_path, n], **pipes) for n in "ab"]
    for run in runs:
        run.stdout.readline()
    for run in runs:
        run.stdin.write(b"\n")
        run.stdin.close()
    assert [run.wait() for run in runs] == [0, 0]
    lines = map(json.loads, (tmp_path / FILE_NAME).read_text().splitlines())
    expected = sorted((f"{name}{n}", "drop") for name in "ab" for n in range(30))
    assert sorted((line["id"], line["action"]) for line in lines) == expected
    assert [path.name for path in tmp_path.iterdir()] == [FILE_NAME]


def test_a_file_that_cannot_be_written_names_the_flag(tmp_path):
    with pytest.raises(UsageError, match="--decisions"):
        DecisionsFile(str(tmp_path / "absent" / FILE_NAME)).decide(Decision("c000", "drop"))


@pytest.mark.parametrize(
    ("line", "is_by_person"),
    [
        ({"action": "drop", "reason": "noisy"}, False),
        ({"action": "correct", "reason": "uncertain_reading", "text": "twelve"}, False),
        ({"action": "keep", "reason": "noisy"}, True),
        ({"action": "correct", "reason": "transcript_mismatch", "text": "mended"}, True),
        ({"action": "correct", "reason": "wrong_speaker", "speaker": "linda"}, True),
    ],
)
def test_a_line_of_curate_s_that_was_edited_is_a_person_s(tmp_path, line, is_by_person):
    (tmp_path / FILE_NAME).write_text(json.dumps({"id": "c001", "by": "curate", **line}))
    file = DecisionsFile.of(tmp_path)
    added = file.add([Decision("c001", "drop", by="curate")], known=0)
    assert (added == []) == is_by_person


def test_a_manifest_in_a_subfolder_obeys_the_folder_that_holds_its_audio(corpus_folder):
    manifest = corpus_folder / "lists" / "all.jsonl"
    manifest.parent.mkdir()
    (corpus_folder / "manifest.jsonl").rename(manifest)
    write_decisions(corpus_folder, ("c001", "drop"), ("c002", "drop"))
    write_decisions(manifest.parent, ("c002", "keep"))
    corpus = read_corpus(manifest, audio_root=corpus_folder)
    assert (len(corpus), "c001" in corpus) == (11, False)
    another = write_corpus(corpus_folder / "another", 4)
    assert len(read_corpus(another / "manifest.jsonl")) == 4


def test_decisions_far_below_the_opened_folder_are_not_passed_over(tmp_path):
    folder = write_corpus(tmp_path / "voices" / "anna", 4)
    assert len(read_corpus(tmp_path)) == 4
    write_decisions(folder, ("c001", "drop"))
    with pytest.raises(UsageError, match="anna itself"):
        read_corpus(tmp_path)
    with pytest.raises(UsageError, match="anna itself"):
        next(read_in_parts(tmp_path, clips=2))
    assert len(read_corpus(tmp_path, decisions=False)) == 4
    assert [len(read_corpus(place)) for place in (folder, folder.parent)] == [3, 3]


@pytest.mark.parametrize("name", [FILE_NAME, "mine.jsonl"])
def test_a_corpus_that_was_read_earlier_obeys_later_decisions(corpus_folder, tmp_path, name):
    file = write_decisions(corpus_folder, name=name)
    early = read_corpus(corpus_folder, decisions=None if name == FILE_NAME else file)[:4]
    ignoring = read_corpus(corpus_folder, decisions=False)
    write_decisions(corpus_folder, ("c001", "drop"), ("c002", {"text": "new words"}), name=name)
    store = prepare(early, tmp_path / "store")
    for clips in (store.index, as_corpus(early).table):
        assert clips["id"].to_pylist() == ["c000", "c002", "c003"]
        assert clips["text"][1].as_py() == "new words"
    assert [example.text for example in TTSDataset(early)] == store.index["text"].to_pylist()
    assert len(as_corpus(ignoring)) == 12


def test_a_corpus_that_holds_a_correction_which_was_taken_back_is_refused(corpus_folder):
    file = write_decisions(corpus_folder, ("c002", {"text": "wrong words"}))
    corpus = read_corpus(corpus_folder)
    assert list(as_corpus(corpus)) == list(corpus)
    file.write_text("")
    with pytest.raises(UsageError, match="Call read_corpus again"):
        as_corpus(corpus)
