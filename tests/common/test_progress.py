"""What is on stderr while `prepare` is busy: in a log, on a terminal and in a notebook."""

import os
import re
import subprocess
import sys

import pytest

from ttsdata import TTSDataset, prepare
from ttsdata.common.progress import progress_bar, progress_step

# It stands still half-way, until the test has seen that on stderr.
PROGRAM = """
import io, sys
from ttsdata.common import progress

progress._REDRAWN_SECONDS = progress._LOGGED_SECONDS = (0.01, 0.01)
if sys.argv[1] == "notebook":
    stream = type("OutStream", (io.TextIOWrapper,), {"__module__": "ipykernel.iostream"})
    sys.stderr = stream(sys.stderr.buffer)
with progress.progress_bar("Preparing"), progress.progress_step("All [red]\\x1b", 8) as outer:
    outer(2)
    with progress.progress_step("Some", 2000) as advance:
        advance(1000)
        input()
        advance(1000)
"""
HALF_WAY = re.compile(rb"Some \[#####\.{5}\] 50% 1,000/2,000, \d:\d\d:\d\d left")


@pytest.mark.parametrize("place", ["log", "terminal", "notebook"])
def test_work_that_stands_still_is_shown_with_the_time_left(place):
    reading, writing = os.openpty() if place == "terminal" else os.pipe()
    command = [sys.executable, "-c", PROGRAM, place]
    wide = os.environ | {"COLUMNS": "200"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=writing, env=wide) as process:
        os.close(writing)
        seen = b""
        while not HALF_WAY.search(seen):
            more = os.read(reading, 4096)
            assert more, seen
            seen += more
        process.communicate(b"\n")
    os.close(reading)
    assert b"All [red]\\x1b [##........] 25% 2/8" in seen
    assert (b"\r" in seen, b"\x1b" in seen) == (place != "log", False)


def test_a_step_is_silent_unless_its_work_is_shown(capsys):
    with progress_step("Alone", 3), progress_bar("Within", 3, shown=True):
        pass
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("progress", [True, False])
def test_prepare_names_its_steps(corpus_folder, tmp_path, capsys, progress):
    prepare(corpus_folder, tmp_path / "store", progress=progress, num_workers=2)
    shown = capsys.readouterr().err
    assert ("Looking at the files [##########] 100% 12/12" in shown) == progress
    assert ("Computing features [##########] 100% 12/12" in shown) == progress
    assert bool(shown) == progress


def test_a_dataset_shows_the_same_steps(corpus_folder, tmp_path, capsys):
    with progress_bar("Opening", shown=True):
        TTSDataset(corpus_folder, cache_dir=tmp_path / "cache", precompute=True)
    assert "Computing features [##########] 100% 12/12" in capsys.readouterr().err
