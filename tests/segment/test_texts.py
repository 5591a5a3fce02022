import pytest

from ttsdata.segment.texts import read_text


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("It is _very_ fine, _is it\r\nnot?_ “_Yes_.”", "It is very fine, is it not? “Yes.”"),
        ("An _un_likely **bold** and *light* ***word***", "An unlikely bold and light word"),
        ("_**Both**_ and **_both_** in __1850__", "Both and both in 1850"),
        ("## One\n> * Two\n* * *\nThree", "One Two Three"),
        ("snake_case_name, 2 * 3 * 4 and 5*6*7", "snake_case_name, 2 * 3 * 4 and 5*6*7"),
        ("_One\n \nTwo_", "_One Two_"),
    ],
)
def test_marks_of_emphasis_and_layout_are_no_part_of_a_text(written, kept, tmp_path):
    (tmp_path / "book.txt").write_bytes(written.encode())
    script = read_text(tmp_path / "book.txt", "en", "utf-8").script
    assert script.written(range(len(script.words))).strip() == kept
    assert script.tokens[-1].line == written.count("\n") + 1
