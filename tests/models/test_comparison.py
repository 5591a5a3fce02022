import pytest
from hypothesis import given
from hypothesis import strategies as st
from torchaudio.functional import edit_distance

from ttsdata.models.comparison import ErrorCounts, count_errors, spoken_form


@pytest.mark.parametrize(
    ("written", "heard", "language"),
    [
        ("Dr. Müller paid $5 in 1850.", "DOCTOR MULLER PAID FIVE DOLLARS IN EIGHTEEN FIFTY", "en"),
        ("forty-two “lines” — for ever", " 42 lines, forever.", "en"),
        ("£86, or 5%", "EIGHTY SIX POUNDS OR FIVE PER CENT", "en"),
        ("It’s the U.S.A.", "its the usa", "en"),
        ("Es sind 21 Straßen.", "es sind einundzwanzig strassen", "de"),
        ("Добар дан!", "dobar dan", "sr"),
        ("你好，世界。", "你好 世界", "zh"),
    ],
)
def test_spelling_that_is_not_heard_makes_no_difference(written, heard, language):
    assert spoken_form(written, language) == spoken_form(heard, language) != ""
    errors = count_errors(written, heard, language)
    assert (errors.wer, errors.cer) == (0, 0)


def test_a_split_word_beside_a_wrong_one_is_one_error():
    assert count_errors("about 5%", "about nine per cent").word_errors == 1


WORDS = st.lists(st.sampled_from(["cat", "dog", "hen", "cow"]), max_size=8)


@pytest.mark.slow
@given(WORDS, WORDS)
def test_errors_agree_with_torchaudio(wanted, found):
    assert count_errors(" ".join(wanted), " ".join(found)) == ErrorCounts(
        edit_distance(wanted, found),
        len(wanted),
        edit_distance("".join(wanted), "".join(found)),
        3 * len(wanted),
    )


def test_rates_are_over_all_words_and_not_a_mean_of_sentences():
    counts = [count_errors("yes", "no"), count_errors("we saw them", "we saw them")]
    assert sum(counts, ErrorCounts()).wer == 1 / 4
