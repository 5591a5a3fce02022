"""Follow a page of the manual as its reader would, beside the files that it speaks of."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import urllib.request
from pathlib import Path

from tests.clips import read_rows, write_rows
from ttsdata import read_corpus
from ttsdata.cli.demo import SAMPLE
from ttsdata.cli.main import main

ROOT = Path(__file__).parent.parent
BRIEFLY = {"fit": ["--trainer.max_steps", "2"], "demo": ["--steps", "2"]}


def blocks(page):
    """Each block of code, with its language."""
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def examples(page):
    return [code for language, code in blocks(page) if language == "python"]


def write_sample(folder, start=0):
    """Seven of the sample's clips, from the shortest on, with a column `emotion`."""
    shutil.copytree(SAMPLE, folder)
    rows = sorted(read_rows(folder), key=lambda row: len(row["text"]))[start : start + 7]
    write_rows(folder, [{**row, "emotion": "calm"} for row in rows])
    return folder


def follow(page, replacements=()):
    """Run every block in the current folder, and return the names that the examples leave."""
    names = {"__name__": "__main__"}
    for number, (language, code) in enumerate(blocks(page), 1):
        for old, new in replacements:
            code = code.replace(old, new)
        if language == "python":
            exec(compile(code, f"{page.name}, block {number}", "exec"), names)
        elif language == "sh":
            for line in code.splitlines():
                run_line(line)
        elif language == "yaml":
            Path(code.split()[1]).write_text(code, "utf-8")  # its first line is "# name.yaml"
        else:
            assert language == "json"
            obey(code)
    return names


def run_line(line):
    program, *arguments = shlex.split(line, comments=True)
    if program == "pip":
        project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
        assert set(re.findall(r"\w+", arguments[1])) <= set(project["optional-dependencies"])
    elif program != "ttsdata":
        subprocess.run(line, shell=True, check=True)
    elif arguments[0] == "review":
        open_review(arguments)
    else:
        if "--trainer.max_steps" not in arguments:
            arguments += BRIEFLY.get(arguments[0], [])
        try:
            status = main(arguments)
        except SystemExit as stop:  # after --help
            status = stop.code
        assert status == 0, line


def obey(lines):
    """Read a corpus that has these decisions, and the clips that they name."""
    decisions = [json.loads(line) for line in lines.splitlines()]
    folder = write_sample(Path("decided"))
    rows = [row | {"id": one["id"]} for row, one in zip(read_rows(folder), decisions, strict=False)]
    write_rows(folder, rows)
    (folder / "ttsdata-decisions.jsonl").write_text(lines, "utf-8")
    kept = [one["id"] for one in decisions if one["action"] != "drop"]
    assert [clip.id for clip in read_corpus(folder)] == kept


def open_review(arguments):
    command = [sys.executable, "-m", "ttsdata", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with urllib.request.urlopen(re.search(r"http\S+", server.stdout.readline())[0]) as page:
                assert b"<html" in page.read()
        finally:
            server.terminate()
