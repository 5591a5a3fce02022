import random

import pytest

from ttsdata.errors import UsageError
from ttsdata.text import TextNormalizer


@pytest.mark.parametrize(
    ("table", "written", "spoken"),
    [
        ({"GIF": "jif"}, "A GIF, a gif, GIFT", "A jif, a gif, GIFT"),
        ({"New York": "NY", "New": "old"}, "New York, New", "NY, old"),
        ({"St.": "Street"}, "St. Louis", "Street Louis"),
        ({"C++": r"see \g"}, "C++ code", r"see \g code"),
        ({"5": "a few"}, "5, 15 and 5.5", "a few, fifteen and five point five"),
        ({"meters": "metres"}, "5 m", "five metres"),
        ({"left": "right", "right": "left"}, "left, right, 1", "right, left, one"),
        ({"um": ""}, "um", ""),
    ],
)
def test_replacements_are_literal_whole_words_and_longest_first(table, written, spoken):
    normalize = TextNormalizer(replacements=table)
    assert normalize(written) == spoken


@pytest.mark.parametrize(
    ("table", "written", "spoken"),
    [
        ({"Bill": "Bill Gates"}, "Bill, 5", "Bill Gates, five"),
        ({"dollars": "US dollars"}, "$5", "five US dollars"),
        ({"Lee": "Dr. Lee"}, "Lee", "Doctor Lee"),
        ({"WD": "WD 40"}, "WD", "WD forty"),
    ],
)
def test_a_replacement_that_holds_its_own_word_is_made_once(table, written, spoken):
    normalize = TextNormalizer(replacements=table)
    assert normalize(written) == normalize(spoken) == spoken


def replaced_one_by_one(text, table):
    """At each place, try every written form, the longest first."""

    def is_edge(at):
        pair = text[max(at - 1, 0) : at + 1]
        return len(pair) < 2 or not all(c.isalpha() and c != "中" for c in pair)

    said = ""
    at = 0
    while at < len(text):
        for written in sorted(table, key=len, reverse=True):
            if text.startswith(written, at) and is_edge(at) and is_edge(at + len(written)):
                said += table[written]
                at += len(written)
                break
        else:
            said += text[at]
            at += 1
    return said


@pytest.mark.parametrize("seed", range(10))
def test_forms_that_start_alike_are_replaced_as_if_each_were_tried_in_turn(seed):
    rng = random.Random(seed)
    parts = ["a", "a", "b", "ab", "é", "中", " ", " ", " ", "\n", "-", "!"]

    def some_text(most):
        return "".join(rng.choices(parts, k=rng.randint(1, most)))

    for _ in range(20):
        forms = sorted({some_text(5).strip() for _ in range(rng.randint(1, 60))} - {""})
        table = {form: f"({chr(0x410 + number)})" for number, form in enumerate(forms)}
        normalize = TextNormalizer(replacements=table)
        for _ in range(20):
            text = some_text(30)
            assert normalize(text) == replaced_one_by_one(text, table), (text, table)


def test_replacements_apply_to_spell_out_and_to_other_languages():
    normalize = TextNormalizer("de", replacements={"z. B.": "zum Beispiel"})
    assert normalize.spell_out("z. B. 5") == "zum Beispiel fünf"


def test_a_later_change_to_the_table_has_no_effect():
    table = {"a": "b"}
    normalize = TextNormalizer(replacements=table)
    table["a"] = normalize.replacements["a"] = "c"
    assert normalize("a") == "b"


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (["a"], "must map written forms"),
        ({"a": None}, "must be a string, not None"),
        ({5: "five"}, "must be a string, not int"),
        ({"": "a"}, "must not be empty"),
        ({" a": "b"}, "start or end with a space"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(table, message):
    with pytest.raises(UsageError, match=message):
        TextNormalizer(replacements=table)
