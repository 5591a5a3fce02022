"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

from tests.clips import read_rows, write_rows
from ttsdata.cli.demo import SAMPLE

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page) and page.name != "other-models.md"],  # has its own
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    corpus = shutil.copytree(SAMPLE, tmp_path / "my-corpus")
    if page.name == "extras.md":
        write_rows(corpus, [{**row, "emotion": "calm"} for row in read_rows(corpus)])
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for number, code in enumerate(examples(page), 1):
        exec(compile(code, f"{page.name}, example {number}", "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_reference_has_every_public_names_docstring():
    page = runpy.run_path(str(ROOT / "scripts/make_reference.py"))["page"]()
    assert page == (ROOT / "docs/reference.md").read_text("utf-8"), "Run scripts/make_reference.py"


def test_an_entry_of_the_reference_has_one_list_of_arguments_and_no_html():
    for entry in (ROOT / "docs/reference.md").read_text("utf-8").split("\n### "):
        assert entry.count("\nArgs:") <= 1
        assert not re.search(r"<\w+>", re.sub(r"`[^`]*`", "", entry))


def test_the_reference_has_every_name_that_the_manual_imports():
    entries = re.findall(r"^### (.*)", (ROOT / "docs/reference.md").read_text("utf-8"), re.M)
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    imports = re.findall(r"^from ttsdata[\w.]* import ([\w, ]+)", manual, re.M)
    assert {name.strip() for names in imports for name in names.split(",")} <= set(entries)
