"""What is published holds the project, all of it, and nothing else."""

import shutil
import tarfile
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

import ttsdata
from ttsdata.cli.main import main

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent


def unpacked_sdist(project, folder):
    (sdist,) = SdistBuilder(str(project)).build(directory=str(folder))
    with tarfile.open(sdist) as archive:
        archive.extractall(folder, filter="data")
    return Path(sdist.removesuffix(".tar.gz"))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return unpacked_sdist(ROOT, tmp_path_factory.mktemp("sdist"))


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (path,) = WheelBuilder(str(source)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(path) as archive:
        yield archive


def test_a_wheel_built_from_the_sdist_has_the_package_and_the_configs(wheel):
    files = [path for path in ROOT.glob("ttsdata/**/*") if path.is_file()]
    expected = {path.relative_to(ROOT).as_posix() for path in files if path.suffix != ".pyc"}
    expected |= {f"ttsdata/configs/{path.name}" for path in ROOT.glob("configs/*")}
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_a_corpus_in_the_checkout_is_not_published(source, tmp_path):
    checkout = shutil.copytree(source, tmp_path / "checkout")
    (checkout / "my-corpus").mkdir()
    (checkout / "my-corpus/private.txt").write_text("A transcript.")
    assert not list(unpacked_sdist(checkout, tmp_path).rglob("private.txt"))


def test_the_command_the_package_and_the_wheel_have_one_version(wheel, capsys):
    (metadata,) = [name for name in wheel.namelist() if name.endswith("/METADATA")]
    version = message_from_bytes(wheel.read(metadata))["Version"]
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"{version}\n"
    assert ttsdata.__version__ == version
