import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from tests.clips import write_rows
from tests.tiny_models import TINY
from ttsdata.cli.main import main

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """A folder with two corpora of different recordings, `book` and `pod`."""
    for seed, name in enumerate(["book", "pod"]):
        folder = tmp_path / "project" / name
        folder.mkdir(parents=True)
        for n, noise in enumerate(np.random.default_rng(seed).uniform(-0.3, 0.3, (4, 8000))):
            soundfile.write(folder / f"{n}.wav", noise, 16_000)
        rows = [{"audio": f"{n}.wav", "text": "Hi.", "speaker": "ab"[n % 2]} for n in range(4)]
        rows = [{**row, "language": "en" if n < 2 else "de"} for n, row in enumerate(rows)]
        write_rows(folder, rows)
    monkeypatch.chdir(tmp_path / "project")


@pytest.fixture
def fit(capsys):
    """Train for one step, and return what is said on stderr."""

    def run(data, voice, *flags, status=0):
        command = "fit --config tiny --trainer.max_steps 1 --data.val_size 0 --data.num_workers 0"
        command += f" --trainer.accelerator cpu --model.output_dir {voice}"
        more = ["--data.data", data, "--model.config", json.dumps(TINY), *flags]
        result = main([*command.split(), *more])
        said = capsys.readouterr().err
        assert result == status, said
        return said

    return run


@pytest.fixture
def resumed(fit):
    """The run whose checkpoint "last" takes, such as "version_0". It saves none of its own."""

    def run(*arguments):
        said = fit(*arguments, "--ckpt_path", "last", "--trainer.enable_checkpointing", "false")
        if "Starting afresh" in said:
            assert "Nothing was trained" not in said
            return None
        assert "Nothing was trained: the run began at step 1" in said
        return Path(said.partition("Resuming from ")[2].splitlines()[0]).parents[1].name

    return run


def drop_records():
    """Leave the checkpoints as earlier releases wrote them."""
    for path in sorted(Path("runs").rglob("*.ckpt")):
        content = torch.load(path)
        del content["ttsdata_fit"], content["conditioning"]
        torch.save(content, path)


@pytest.mark.parametrize("is_recorded", [True, False])
@pytest.mark.parametrize("voices", [("book-voice", "pod-voice"), ("null",) * 2, ("voice",) * 2])
def test_last_is_this_voices_own(fit, resumed, voices, is_recorded):
    fit("book", voices[0])
    fit("pod", voices[1])
    if not is_recorded:
        drop_records()
    assert resumed("./book/", voices[0]) == "version_0"


def test_a_new_voice_starts_afresh_but_never_from_other_recordings(fit, resumed):
    fit("book", "voice")
    before = Path("voice/model.safetensors").read_bytes()
    assert "other recordings" in fit("pod", "voice", "--ckpt_path", "last", status=2)
    assert Path("voice/model.safetensors").read_bytes() == before
    assert resumed("pod", "pod-voice") is None
    assert resumed("book", "second-try") is None
    fit("book", "discarded")
    shutil.rmtree("discarded")
    assert resumed("book", "voice") == "version_0"


def test_an_earlier_releases_checkpoint_of_another_corpus_is_refused(fit, resumed):
    fit("book", "voice")
    drop_records()
    assert "other recordings" in fit("pod", "voice", "--ckpt_path", "last", status=2)
    Path("book").rename("novel")
    assert resumed("novel", "voice") == "version_0"


@pytest.mark.parametrize(("key", "names"), [("speakers", "ab"), ("languages", ["en", "de"])])
def test_two_selections_of_one_corpus_are_two_voices(fit, resumed, key, names):
    one, other = (["--data.select", json.dumps({key: [name]})] for name in names)
    fit("book", "null", *one)
    fit("book", "null", *other)
    assert resumed("book", "null", *one) == "version_0"
    assert (
        resumed("book", "null", "--data.select", json.dumps({key: [names[0]], "max_duration": 9}))
        == "version_0"
    )
    assert resumed("book", "null") is None


def test_a_resumed_run_cannot_forget_the_models_settings(fit):
    relu = ["--model.config", json.dumps({**TINY, "hidden_act": "relu"})]
    fit("book", "voice", *relu)
    again = ["--ckpt_path", "last", "--trainer.max_steps", "2"]
    assert 'has {"hidden_act": "relu"}' in fit("book", "voice", *again, status=2)
    changed = {**TINY, "hidden_act": "relu", "hidden_dropout": 0.3}
    assert "The checkpoint" not in fit(
        "book", "voice", *again, "--model.config", json.dumps(changed)
    )
    assert changed.items() <= json.loads(Path("voice/config.json").read_text()).items()


def test_a_resumed_run_is_refused_other_inputs_and_names_the_weights_that_it_ignores(fit):
    np.save("vector.npy", np.eye(512)[0])
    text, vectors = ["--data.normalizer", "null"], ["--data.speaker_embeddings", "vector.npy"]
    fit("book", "voice", *text, *vectors)
    said = fit("book", "voice", "--ckpt_path", "last", *vectors, status=2)
    assert "other text options: TextFrontend(SpeechT5Tokenizer, normalizer=None" in said
    said = fit("book", "voice", "--ckpt_path", "last", *text, status=2)
    assert "other speaker vectors: those of speaker_embeddings=" in said
    said = fit("book", "voice", *text, *vectors, "--ckpt_path=last", "--model.pretrained=./voice")
    assert "the checkpoint's weights, and not with those of ./voice" in said
    assert not Path("voice/earlier").exists()


def test_a_shared_dirpath_is_searched_and_loses_no_file_of_another_voice(fit):
    options = {"dirpath": "shared", "every_n_train_steps": 1}
    callback = {"class_path": "ModelCheckpoint", "init_args": options}
    shared = ["--trainer.callbacks", json.dumps([callback])]
    fit("book", "book-voice", *shared)
    (step,) = Path("shared").glob("*step=1.ckpt")
    named = ["--ckpt_path", "shared/final.ckpt", "--trainer.max_steps", "2"]
    fit("pod", "pod-voice", *shared, *named)
    assert step.exists()
    said = fit("book", "book-voice", *shared, "--ckpt_path", "last")
    assert "final-earlier-1.ckpt\n" in said.partition("Resuming from")[2]


def test_a_mix_that_has_grown_is_the_same_voice(fit, resumed):
    def mix(*names):
        sources = {name: name for name in names}
        return json.dumps({"class_path": "ttsdata.Mix", "init_args": {"sources": sources}})

    fit(mix("book"), "null")
    fit(mix("pod"), "pod-voice")
    assert resumed(mix("book", "pod"), "null") == "version_0"
    fit(mix("book", "pod"), "null")
    assert resumed(mix("book"), "null") == "version_0"


def test_the_project_the_corpus_and_the_voice_may_each_move(fit, resumed):
    fit("book", "voice")
    fit("book", "voice")
    fit("pod", "pod-voice")
    shutil.copytree(".", "../copy")
    os.chdir("../copy")
    for path in Path("runs").rglob("version_0/**/*.ckpt"):
        path.touch()
    shutil.rmtree("voice")
    assert resumed("book", "voice") == "version_1"
    os.chdir("../project")
    Path("book").rename("novel")
    assert resumed("novel", "voice") == "version_1"
    Path("pod-voice").rename("host")
    assert resumed("pod", "host") == "version_2"


def test_another_tasks_checkpoint_and_other_files_are_passed_over(fit, resumed):
    fit("book", "null")
    fit("book", "null", "--task", "asr")
    (recognizer,) = Path("runs").rglob("version_1/**/final.ckpt")
    cut, weights = (Path("runs/speecht5_tiny", name) for name in ("cut.ckpt", "weights.ckpt"))
    cut.write_bytes(recognizer.read_bytes()[:9999])
    torch.save({"weight": torch.zeros(1)}, weights)
    assert resumed("book", "null") == "version_0"
    assert "task asr" in fit("book", "null", "--ckpt_path", str(recognizer), status=2)
    assert "not a whole checkpoint" in fit("book", "null", "--ckpt_path", str(cut), status=1)


def test_a_named_checkpoint_of_another_voice_costs_no_model(fit):
    fit("book", "book-voice")
    fit("pod", "pod-voice")
    book = Path("book-voice/model.safetensors").read_bytes()
    (pod,) = Path("runs").rglob("version_1/**/final.ckpt")
    said = fit("book", "book-voice", "--ckpt_path", str(pod), "--model.learning_rate", "0.5")
    assert Path("book-voice/earlier/1/model.safetensors").read_bytes() == book
    assert "checkpoint's learning_rate, 0.002" in said


def test_runs_that_share_a_folder_keep_their_final_checkpoints(fit):
    fit("book", "book-voice", "--trainer.logger", "false")
    (final,) = Path("runs").rglob("final.ckpt")
    book = final.read_bytes()
    fit("pod", "pod-voice", "--trainer.logger", "false")
    assert final.with_name("final-earlier-1.ckpt").read_bytes() == book != final.read_bytes()
