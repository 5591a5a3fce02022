"""The manual builds as a site, whose links hold and whose reference is whole."""

import inspect
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

import ttsdata
from ttsdata import errors

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
PUBLIC = {name: getattr(ttsdata, name) for name in ttsdata.__all__}


def build(project, site):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", site]
    return subprocess.run(command, cwd=project, capture_output=True, text=True)


def read(page):
    return BeautifulSoup(page.read_text("utf-8"), "html.parser")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    done = build(ROOT, folder)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="module")
def entries(site):
    """The reference's entries, by name."""
    article = read(site / "docs/reference/index.html").article
    return {one["id"].rpartition(".")[2]: one.parent for one in article.select("h3.doc-heading")}


def members(entry):
    return {heading["id"].rpartition(".")[2] for heading in entry.select("h4.doc-heading")}


def test_the_readme_is_the_home_page_and_every_page_can_be_searched(site):
    assert read(site / "index.html").h1.contents[0] == "ttsdata"
    index = json.loads((site / "search/search_index.json").read_text("utf-8"))
    pages = {f"docs/{page.stem}/" for page in ROOT.glob("docs/*.md")}
    assert {"", "CHANGELOG/", "CONTRIBUTING/", *pages} <= {one["location"] for one in index["docs"]}


def test_no_page_loads_anything_from_another_host(site):
    for page in site.rglob("*.html"):
        loads = r"<(?:link|script|img|iframe)\b[^>]*\b(?:href|src)=\"(?:https?:)?//[^>]*>"
        assert not re.findall(loads, page.read_text("utf-8")), page


@pytest.mark.parametrize(
    ("link", "complaint"),
    [
        ("[a](docs/page.md#a-heading)", None),
        ("[a](docs/gone.md)", "'docs/gone.md'"),
        ("[a](docs/page.md#gone)", "'#gone'"),
        ("![a](docs/gone.png)", "'docs/gone.png'"),
    ],
)
def test_a_broken_link_or_anchor_fails_the_build(link, complaint, tmp_path):
    project = tmp_path / "project"
    for folder in ("docs", "scripts", "ttsdata"):
        (project / folder).mkdir(parents=True)
    shutil.copy(ROOT / "scripts/make_site.py", project / "scripts")
    shutil.copy(ROOT / "mkdocs.yml", project / "ours.yml")
    (project / "mkdocs.yml").write_text(
        "INHERIT: ours.yml\nnav: [README.md, docs/page.md]\nwatch: []"
    )
    (project / "docs/page.md").write_text("# A heading")
    (project / "README.md").write_text(link)
    done = build(project, tmp_path / "site")
    assert done.returncode == (1 if complaint else 0), done.stderr
    assert not complaint or complaint in done.stderr


def test_every_public_name_and_every_name_that_the_manual_imports_has_an_entry(entries):
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    manual = "".join(page.read_text("utf-8") for page in pages)
    imports = re.findall(r"^from ttsdata[\w.]* import ([\w, ]+)", manual, re.MULTILINE)
    names = {name.strip() for line in imports for name in line.split(",")}
    names |= {name for name in vars(errors) if name.endswith("Error")}
    assert not {*PUBLIC, *names} - set(entries), "Add them to docs/reference.md"
    for name, entry in entries.items():
        assert entry.select(".first > p:not(.doc-class-bases)"), f"{name} has no docstring"


def test_an_entry_shows_every_argument(entries):
    missing = []
    for name, thing in PUBLIC.items():
        function = thing.__init__ if inspect.isclass(thing) else thing
        is_called = name != "Corpus" and not getattr(thing, "_is_protocol", False)
        if is_called and inspect.isfunction(function):
            shown = entries[name].select_one(":scope > .doc-signature")
            words = re.findall(r"\w+", shown.text if shown else "")
            arguments = inspect.signature(function).parameters.keys() - {"self", *words}
            missing += [f"{name}({argument})" for argument in arguments]
    assert missing == []


@pytest.mark.parametrize("name", ["TTSDataModule", "ASRDataModule"])
def test_arguments_and_members_of_a_base_without_an_entry_are_described(entries, name):
    described = {item.code.text for item in entries[name].select("li.doc-section-item")}
    assert set(inspect.signature(PUBLIC[name]).parameters) <= described
    assert "train_dataset" in members(entries[name])


def test_members_are_shown_unless_they_are_internal(entries):
    internal = 0
    for name, thing in PUBLIC.items():
        for key, member in vars(thing).items():
            function = getattr(member, "fget", member)
            is_own = getattr(function, "__qualname__", "") == f"{name}.{key}"  # and no alias
            if is_own and member.__doc__ and not key.startswith("_"):
                is_internal = member.__doc__.startswith("Internal:")
                assert (key in members(entries[name])) != is_internal, (name, key)
                internal += is_internal
    assert internal
    assert [name for name, entry in entries.items() if "Internal:" in entry.text] == []


def test_tags_in_docstrings_stay_text(entries):
    found = 0
    for name, thing in PUBLIC.items():
        for tag in re.findall(r"<[^<>\s]+>", thing.__doc__):
            assert tag in entries[name].text, name
            found += 1
    assert found


def test_names_that_share_a_description_are_not_taken_for_a_type(entries):
    items = entries["CheckReport"].select("li.doc-section-item")
    assert ["errors,", "warnings"] in [item.code.text.split() for item in items]
