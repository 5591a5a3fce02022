import os

import pytest

from ttsdata import TextFrontend
from ttsdata.common.progress import progress_bar

TEXTS = ["a", "on 3/4/2021", "naïve", "the longest of all texts"]


@pytest.fixture
def cache():
    tables = {}

    def cached(key, make):
        if key not in tables:
            tables[key] = make()
        return tables[key]

    return cached


@pytest.mark.slow
@pytest.mark.parametrize("tokenizer", [None, "phonemes"])
def test_workers_give_what_one_process_does(tokenizer):
    texts = [TEXTS[row % 4] if row % 301 == 0 else "a" for row in range(3100)]
    alone, shared = (TextFrontend(tokenizer).read(texts, num_workers=n) for n in (0, 2))
    assert (shared.texts, shared.doubts, shared.report) == (alone.texts, alone.doubts, alone.report)
    assert shared.report.rows == 3100


@pytest.mark.slow
def test_a_lambda_runs_in_the_workers():
    frontend = TextFrontend("byte", normalizer=lambda text: str(os.getpid()))
    assert len(set(frontend.read(["a"] * 3000, num_workers=2).texts.to_pylist())) > 1


def test_a_cached_reading_is_the_same_and_follows_the_languages(cache):
    fresh = TextFrontend().read(TEXTS)
    for _ in range(2):
        kept = TextFrontend().read(TEXTS, cache=cache)
        assert (kept.texts, kept.report) == (fresh.texts, fresh.report)
        assert kept.tokens.tolist() == fresh.tokens.tolist()
    for language, two in [("de", "zwei"), ("fr", "deux")]:
        assert TextFrontend().read(["2"], [language], cache=cache).texts[0].as_py() == two


def test_reading_counts_its_texts_within_a_progress_bar(capsys):
    with progress_bar("Starting", shown=True):
        TextFrontend().read(["a"] * 2500)
    assert "Reading the texts [##########] 100% 2,500/2,500" in capsys.readouterr().err


def test_a_function_is_cached_until_its_results_change(cache):
    calls, ending = [], ["."]

    def normalize(text):
        calls.append(text)
        return text + ending[0]

    def first_text():
        return TextFrontend("byte", normalizer=normalize).read(TEXTS, cache=cache).texts[0].as_py()

    assert first_text() == "a."
    calls.clear()
    assert (first_text(), calls) == ("a.", [TEXTS[0], TEXTS[3]])
    ending[0] = "!"
    assert first_text() == "a!"
