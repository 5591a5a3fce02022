import subprocess
import sys

import pytest

import ttsdata
from ttsdata.cli.main import COMMANDS, main


def imported_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return subprocess.check_output([sys.executable, "-c", script], text=True).split()


@pytest.mark.slow
def test_help_imports_no_torch():
    commands = [[], *([name] for name in COMMANDS if name != "fit")]
    code = f"""
import contextlib
from ttsdata.cli.main import main
for command in {commands}:
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
"""
    modules = imported_by(code)
    assert "ttsdata.cli.prepare" in modules
    assert "torch" not in modules


@pytest.mark.slow
def test_the_plain_pytorch_parts_import_neither_lightning_nor_transformers():
    names = "SpeechT5Tokenizer, prepare, TTSDataset, BucketSampler, TTSCollator, Voice"
    modules = imported_by(f"from ttsdata import {names}\nTTSCollator()")
    assert not {"lightning", "transformers"} & set(modules)


def test_every_public_name_exists():
    assert [getattr(ttsdata, name).__name__ for name in ttsdata.__all__] == ttsdata.__all__


def test_an_unknown_command_is_a_wrong_call(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["train"])
    assert stop.value.code == 2
    assert "'fit'" in capsys.readouterr().err
