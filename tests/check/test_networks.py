import os
import signal
import subprocess
import sys

import pytest

from tests.clips import write_corpus
from tests.models.hub import save_tiny_recognizer
from tests.processes import result_of
from ttsdata.check import check_corpus
from ttsdata.models.recognizers import load_recognizer

pytestmark = pytest.mark.slow

KILLED_AT_THE_30TH_CLIP = """
import itertools, os, signal, sys
from ttsdata.check import check_corpus
from ttsdata.models.recognizers import load_recognizer

corpus, model = sys.argv[1:]
count = itertools.count(1)
load_recognizer(model)._model.register_forward_hook(
    lambda *_: os.kill(os.getpid(), signal.SIGKILL) if next(count) == 30 else None
)
check_corpus(corpus, asr=model, num_workers=1)
"""


def test_a_check_that_was_killed_hears_only_the_rest(tmp_path):
    corpus = write_corpus(tmp_path / "corpus", 40)
    model = save_tiny_recognizer(tmp_path / "model", "A")
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_THE_30TH_CLIP, corpus, model])
    assert killed.returncode == -signal.SIGKILL
    calls = []
    load_recognizer(model)._model.register_forward_hook(lambda *_: calls.append(1))
    assert check_corpus(corpus, asr=model).clips["heard"].to_pylist() == ["A"] * 40
    assert 11 <= len(calls) <= 20


def test_on_ray_the_workers_run_the_recogniser(corpus_folder, tmp_path):
    os.environ.pop("RAY_ADDRESS", None)  # so the cluster is a private one
    model = save_tiny_recognizer(tmp_path / "model", "B")

    def check():
        calls = []
        load_recognizer(model)._model.register_forward_hook(lambda *_: calls.append(1))
        report = check_corpus(corpus_folder, asr=model, executor="ray", num_workers=1)
        return report.clips["heard"].to_pylist(), calls

    # A process that has started Ray cannot fork one that starts it again, as other tests do.
    assert result_of(check) == (["B"] * 12, [])
