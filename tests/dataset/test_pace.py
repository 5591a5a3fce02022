import numpy as np
import pyarrow as pa
import pytest

from tests.clips import edit_row
from ttsdata import ASRDataModule, TTSDataError, TTSDataModule, TTSDataset, TTSDataWarning
from ttsdata.dataset.limits import has_too_much_text


@pytest.mark.parametrize(
    ("text", "seconds"),  # about how long it takes to read aloud
    [
        ("The river rose in the night, and we carried the boats uphill. ", 3.6),
        ("Ночью река поднялась, и мы понесли лодки в гору. ", 3.4),
        ("夜里河水涨了，我们把船抬上了山。", 3.2),
        ("よるにかわがあふれて、ふねをおかへはこびました。", 3.0),
        ("밤에 강물이 불어서 우리는 배를 언덕으로 옮겼다. ", 3.2),
        ("रात में नदी बढ़ गई और हम नावों को ऊपर ले गए। ", 2.8),
        ("ðə ɹˈɪvɚ ɹˈoʊz ɪnðə nˈaɪt ", 1.6),
        ("DH AH0 R IH1 V ER0 R OW1 Z IH0 N DH AH0 N AY1 T ", 1.6),
    ],
)
def test_twice_the_usual_pace_passes_and_eight_times_does_not(text, seconds):
    lengths = 10 * seconds / np.array([1, 2, 8])
    assert has_too_much_text(pa.array([text * 10] * 3), lengths).tolist() == [False, False, True]


def test_digits_take_time_and_sound_notes_do_not():
    texts = ["1234567 7654321 9876543 1357924 " * 4, "Well. " + "(laughs) [door slams] " * 9]
    assert has_too_much_text(pa.array(texts), np.array([1.2, 1.2])).tolist() == [True, False]


def test_punctuation_and_spaces_take_no_time():
    assert not has_too_much_text(pa.array(["Well" + " ." * 200]), np.array([0.3]))[0]


@pytest.mark.parametrize(
    "open_clips",
    [
        TTSDataset,
        lambda *a, **k: TTSDataModule(*a, val_size=0, **k),
        lambda *a, **k: ASRDataModule(*a, val_size=0, **k),
    ],
)
def test_a_text_that_nobody_could_say_is_left_out_and_reported(corpus_folder, open_clips):
    edit_row(corpus_folder, 3, text="the river rose in the night " * 5)
    with pytest.raises(TTSDataError, match="1 of 12 rows"):
        len(open_clips(corpus_folder).problems)
    with pytest.warns(TTSDataWarning, match="line 4: 'c003'.*nobody could say"):  # noqa: PT031
        opened = open_clips(corpus_folder, max_skipped=0.1)
        assert [(p.id, p.kind) for p in opened.problems] == [("c003", "too_much_text")]
    ids = [example.id for example in getattr(opened, "train_dataset", opened)[:]]
    assert ids == [f"c{n:03}" for n in range(12) if n != 3]


@pytest.mark.filterwarnings("ignore:Skipped")
def test_a_data_module_judges_the_text_as_it_is_spoken(corpus_folder):
    edit_row(corpus_folder, 3, text="777,777,777")
    data = TTSDataModule(corpus_folder, max_skipped=0.1)
    assert [(p.id, p.kind) for p in data.problems] == [("c003", "too_much_text")]
