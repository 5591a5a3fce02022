import itertools
import textwrap

import pytest

from ttsdata.segment.inputs import read_text
from ttsdata.segment.results import Clip


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("It is _very_ fine, _is it\r\nnot?_ “_Yes_.”", "It is very fine, is it not? “Yes.”"),
        ("An _un_likely **bold** and *light* ***word***", "An unlikely bold and light word"),
        ("_**Both**_ and **_both_** in __1850__", "Both and both in 1850"),
        ("## One\n> * Two\n* * *\nThree", "One Two Three"),
        ("snake_case_name, 2 * 3 * 4 and 5*6*7", "snake_case_name, 2 * 3 * 4 and 5*6*7"),
        ("One.[1] Two[3-5], three[a] four.[*] five[^n] six{2}", "One. Two, three four. five six"),
        ("One.¹ Two² three.* Four† five,‡ six<sup>3</sup>", "One. Two three. Four five, six"),
        ("It ended.1 He said,2 “Go.”3 Then(4) *so*", "It ended. He said, “Go.” Then so"),
        (
            "5 km², 3.5, vol.2, book[s], [T]he f*** (1)",
            "5 km², 3.5, vol.2, book[s], [T]he f*** (1)",
        ),
        ("_One\n \nTwo_", "_One Two_"),
    ],
)
def test_marks_of_emphasis_and_layout_are_no_part_of_a_text(written, kept, tmp_path):
    (tmp_path / "book.txt").write_bytes(written.encode())
    script = read_text(tmp_path / "book.txt", "en", "utf-8").script
    assert script.written(range(len(script.words))).strip() == kept
    assert script.tokens[-1].line == written.count("\n") + 1


def paragraphs(written, tmp_path, name="book.txt"):
    (tmp_path / name).write_bytes(written.encode())
    tokens = read_text(tmp_path / name, "en", "utf-8").script.tokens
    groups = itertools.groupby(tokens, lambda token: token.paragraph)
    return [(key.speaker, "".join(token.text for token in own).strip()) for key, own in groups]


PROSE = (
    "The river rose in the night. We carried the boats uphill. No. Nobody slept until morning, "
    "and nobody ate. Then the rain stopped at last. Why? We never knew. It was Sunday."
)


@pytest.mark.parametrize("between", ["\n\n", "\r\n \r\n", "\n* * *\n", "\n"])
def test_paragraphs_are_kept_apart(between, tmp_path):
    texts = [PROSE, "Nine.", PROSE]
    assert paragraphs(between.join(texts), tmp_path) == [(None, text) for text in texts]


def test_wrapped_prose_is_one_paragraph_at_any_width(tmp_path):
    for width in range(20, 130):
        assert paragraphs(textwrap.fill(PROSE, width), tmp_path) == [(None, PROSE)]


def test_an_indented_line_starts_a_paragraph(tmp_path):
    written = textwrap.fill(PROSE, 60, initial_indent="   ")
    assert paragraphs(f"{written}\n{written}", tmp_path) == [(None, PROSE)] * 2


def test_a_gap_within_a_sentence_starts_no_paragraph(tmp_path):
    assert paragraphs(PROSE.replace("the boats", "the\n\nboats"), tmp_path) == [(None, PROSE)]


def test_a_transcripts_labels_are_speakers_and_its_markup_is_not_read(tmp_path):
    written = "[00:01] HOST: Was it[1] cold?\nTOM: *coughs* It was, and\nwet.\n\nVery. [laughs]\n"
    assert paragraphs(written, tmp_path) == [
        ("HOST", "Was it cold?"),
        ("TOM", "It was, and wet."),
        ("TOM", "Very."),
    ]


def test_a_sentence_runs_on_over_lines_of_times(tmp_path):
    written = "0:00\nThe river rose and\n0:02\nAnna woke\n0:04\nat once."
    assert paragraphs(written, tmp_path) == [(None, "The river rose and Anna woke at once.")]


def test_cues_are_parted_where_the_speaker_changes(tmp_path):
    cues = [
        "The river rose",
        "in the night. [thunder]",
        "- Did it?\n- Yes.",
        "TOM: So did",
        "TOM: Anna.",
    ]
    written = "".join(f"00:00:0{n},000 --> 00:00:0{n},900\n{c}\n\n" for n, c in enumerate(cues))
    assert paragraphs(written, tmp_path, "talk.srt") == [
        (None, "The river rose in the night."),
        (None, "Did it?"),
        (None, "Yes."),
        ("TOM", "So did Anna."),
    ]


def test_a_clip_is_left_out_where_a_cue_lies_within_another_speakers(tmp_path):
    (tmp_path / "talk.vtt").write_text(
        "WEBVTT\n\n00:00.000 --> 00:09.000\n<v Anna>It rose. We left.\n\n"
        "00:06.000 --> 00:07.000\n<v Tom>Right.\n"
    )
    clips = [Clip(0.0, 4.0, "It rose.", 1.0, "Anna"), Clip(5.0, 9.0, "We left.", 1.0, "Anna")]
    kept, [omission] = read_text(tmp_path / "talk.vtt", "en", "utf-8").without_crosstalk(clips)
    assert (kept, omission.kind, omission.start) == (clips[:1], "several_speakers", 5.0)
