import numpy as np
import pytest

from tests.clips import read_rows, write_rows
from ttsdata import ASRDataModule, ByteTokenizer, TTSDataError, TTSDataModule


def first_batch(folder, module=TTSDataModule, **options):
    return next(iter(module(folder, val_size=0, batch_size=12, **options).train_dataloader()))


def spectrograms(figure):
    return [axes.images[0].get_array().T for axes in figure.axes if axes.get_title("left")]


@pytest.mark.slow
@pytest.mark.parametrize("on_device", [False, True])
def test_each_row_shows_its_frames_and_hides_its_padding(corpus_folder, on_device):
    batch = first_batch(corpus_folder)
    shown = spectrograms(first_batch(corpus_folder, features_on_device=on_device).plot(3))
    assert len(shown) == 3
    for picture, labels in zip(shown, batch["labels"].numpy(), strict=False):
        np.testing.assert_allclose(picture.filled(-100), labels, atol=1e-3)


def test_a_batch_for_recognition_shows_its_samples_as_spectrograms(corpus_folder):
    batch = first_batch(corpus_folder, ASRDataModule)
    frames = [picture[:, 0].count() for picture in spectrograms(batch.plot(20))]
    assert frames == np.ceil(batch["attention_mask"].sum(1).numpy() / 256).tolist()


def test_dollar_signs_start_no_formula_and_a_notebook_gets_a_picture(corpus_folder):
    text = r"from $5 \nosuch{ to $6"
    write_rows(corpus_folder, [{**row, "text": text} for row in read_rows(corpus_folder)])
    figure = first_batch(corpus_folder, tokenizer=ByteTokenizer(), normalizer=None).plot(1)
    assert figure.axes[0].get_title("left") == text
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.filterwarnings("error:Glyph")
def test_letters_that_the_font_lacks_are_drawn_as_latin_ones(corpus_folder):
    write_rows(corpus_folder, [{**row, "text": "çay чай 茶"} for row in read_rows(corpus_folder)])
    figure = first_batch(corpus_folder, tokenizer=ByteTokenizer(), normalizer=None).plot(1)
    assert figure.axes[0].get_title("left") == "çay чай Cha"
    assert figure._repr_png_()


@pytest.mark.parametrize("rows", [0, 1000])
def test_too_few_or_too_many_rows_are_refused(corpus_folder, rows):
    with pytest.raises(TTSDataError, match="from 1 to 50"):
        first_batch(corpus_folder).plot(rows)
