import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sentencepiece
import soundfile
import torch
import transformers
import yaml

from tests.clips import WORDS, read_rows, write_rows
from tests.processes import result_of
from tests.store.test_speakers import save_x_vector_model
from tests.tiny_models import TINY, tiny_model, tiny_vocoder
from tests.web_server import Site, serving
from ttsdata import Cleaning, TextFrontend, TTSDataModule, TTSDataset, prepare
from ttsdata.cli.main import main

ROOT = Path(__file__).parents[2]
SMALL = ["--model.config", json.dumps(TINY), "--trainer.accelerator", "cpu"]


@pytest.fixture
def fit(corpus_folder, monkeypatch, capsys):
    """Run `ttsdata fit` beside the folder `corpus`, and return what it prints."""
    monkeypatch.chdir(corpus_folder.parent)

    def run(config, *flags):
        assert main(["fit", "--config", config, "--json", *flags]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.slow
def test_the_tiny_config_needs_nothing_else(fit):
    result = fit("tiny", "--trainer.max_steps", "1")
    assert (result["steps"], result["train_loss"] > 1) == (1, True)
    again = fit("tiny", "--trainer.max_steps", "1", "--ckpt_path", "last")
    assert "train_loss" not in again
    first, second = (Path(r["model"], "model.safetensors") for r in (result, again))
    assert first != second
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.slow
def test_the_fine_tune_resumes_and_ends_in_a_wav(fit):
    tiny_model().save_pretrained("start")
    tiny_vocoder().save_pretrained("vocoder")
    flags = "--data.data corpus --model.pretrained start --model.vocoder vocoder --ckpt_path last"
    flags += " --data.speaker_embeddings null --trainer.val_check_interval 2 --trainer.max_steps"
    fit("finetune", *flags.split(), "2")
    result = fit("finetune", *flags.split(), "4")
    run = Path(result["model"]).parent
    assert [path.name for path in sorted(run.glob("samples/*.wav"))] == ["step-0000004.wav"]
    arguments = [result["model"], "I have 3 boats.", "out.wav", "--vocoder", "vocoder"]
    assert main(["speak", *arguments]) == 0
    assert soundfile.info("out.wav").frames >= 512


@pytest.mark.slow
def test_the_fine_tune_saves_each_speakers_x_vector(fit):
    def run():
        save_x_vector_model(Path("xvector"))
        tiny_model().save_pretrained("start")
        flags = "--data.data corpus --model.pretrained start --model.vocoder null"
        flags += " --data.speaker_embeddings.source xvector --trainer.max_steps 1"
        return fit("finetune", *flags.split())["model"]

    folder = result_of(run)  # keeps SpeechBrain out of this process
    assert "Traceback" not in folder, folder
    assert list(Path(os.environ["TTSDATA_CACHE"]).glob("shards/vector-*"))
    np.testing.assert_allclose(
        np.linalg.norm(np.load(f"{folder}/speakers.npy"), axis=1), [1] * 3, 1e-5
    )


@pytest.mark.slow
def test_the_fine_tune_trains_on_no_long_silence(fit, capsys):
    for path in Path("corpus").rglob("*.wav"):
        samples, rate = soundfile.read(path)
        soundfile.write(path, np.pad(samples, (0, 5 * rate)), rate)
    tiny_model().save_pretrained("start")
    flags = "--model.pretrained start --model.vocoder null --data.speaker_embeddings null"
    flags += " --trainer.max_steps 1 --trainer.precision 32 --data.data"
    fit("finetune", *flags.split(), "corpus")
    (index,) = Path(os.environ["TTSDATA_CACHE"]).rglob("store.json")
    assert max(len(clip.features) for clip in TTSDataset(index.parent)) < 3 * 62.5

    prepare("corpus", "levelled", cleaning=Cleaning(trim=True, loudness=-23))
    assert fit("finetune", *flags.split(), "levelled")["steps"] == 1
    prepare("corpus", "plain")
    assert main(["fit", "--config", "finetune", *flags.split(), "plain"]) == 2
    assert "--data.cleaning null" in capsys.readouterr().err
    assert fit("finetune", *flags.split(), "plain", "--data.cleaning", "null")["steps"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("is_mix", [False, True])
def test_no_file_of_a_run_holds_a_urls_password_or_signature(fit, corpus_folder, is_mix):
    rows = read_rows(corpus_folder)
    clips = corpus_folder.rglob("*.wav")
    files = {f"/{path.relative_to(corpus_folder)}": path.read_bytes() for path in clips}
    files["/clips.jsonl?sig=hush2"] = "\n".join(map(json.dumps, rows)).encode()
    with serving(Site(files)) as site:
        data = url = site.url.replace("://", "://me:hush1@") + "/clips.jsonl?sig=hush2"
        if is_mix:
            data = json.dumps({"class_path": "ttsdata.Mix", "init_args": {"sources": {"a": url}}})
        fit("tiny", "--data.data", data, "--trainer.max_steps", "1", *SMALL)
    written = {path.name: path.read_bytes() for path in Path("runs").rglob("*") if path.is_file()}
    assert {"hparams.yaml", "final.ckpt"} < written.keys()
    assert f"{site.url}/clips.jsonl\n" in written["ttsdata-fit.yaml"].decode()
    assert [name for name, content in written.items() if b"hush" in content] == []


@pytest.mark.slow
def test_the_saved_config_repeats_the_run(fit):
    first = fit("tiny", "--data.data", "corpus", "--trainer.max_steps", "1", *SMALL)
    (saved,) = Path("runs").rglob("ttsdata-fit.yaml")
    assert fit(str(saved))["train_loss"] == first["train_loss"]


@pytest.mark.slow
def test_a_url_is_no_folder_for_the_model(fit, capsys):
    flags = ["--data.data", "corpus", "--model.output_dir", "memory://me:hush@models/voice"]
    assert main(["fit", "--config", "tiny", *flags, *SMALL]) == 2
    assert "memory://models/voice because that is a URL" in capsys.readouterr().err
    assert not list(Path().glob("memory*"))
    assert not any(b"hush" in path.read_bytes() for path in Path("runs").rglob("*.yaml"))


@pytest.mark.slow
def test_without_the_extra_the_error_is_all_that_is_printed(tmp_path):
    code = "import sys, lightning; from ttsdata.cli.main import main\n"
    code += "sys.modules['transformers'] = None; sys.exit(main(['fit', '--config', 'tiny']))"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    (line,) = done.stderr.splitlines()
    assert line.startswith("ttsdata fit: error: Training needs transformers")
    assert (done.returncode, done.stdout) == (2, "")


@pytest.mark.slow
def test_a_file_under_data_is_not_taken_for_a_config(fit):
    vocabularies()
    np.save("vector.npy", np.eye(512, dtype=np.float32)[3])
    flags = "--data.data corpus/manifest.jsonl --data.speaker_embeddings vector.npy"
    flags += " --data.tokenizer pieces.model --trainer.max_steps 1"
    result = fit("tiny", *flags.split(), *SMALL)
    assert np.load(f"{result['model']}/speakers.npy").argmax(axis=1).tolist() == [3, 3, 3]
    assert type(TextFrontend.load(result["model"]).tokenizer).__name__ == "SPieceTokenizer"


def test_null_on_the_command_line_means_none(capsys):
    keys = ["data.tokenizer", "data.normalizer", "data.cache_dir", "data.audio_root"]
    keys += ["model.pretrained", "model.vocoder", "model.output_dir"]
    with pytest.raises(SystemExit):
        main(["fit", "--data.data=corpus", *(f"--{key}=null" for key in keys), "--print_config"])
    config = yaml.safe_load(capsys.readouterr().out)
    assert [config[part][name] for part, name in (key.split(".") for key in keys)] == [None] * 7


def test_a_file_goes_before_a_packaged_config_and_a_folder_does_not(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("tiny").mkdir()
    Path("asr").write_text("trainer: {max_steps: 7}")
    with pytest.raises(SystemExit):
        main(["fit", "-c", "tiny", "--config", "asr", "--print_config"])
    config = yaml.safe_load(capsys.readouterr().out)
    assert (config["task"], config["data"]["val_size"]) == ("tts", 2)
    assert config["trainer"]["max_steps"] == 7


@pytest.mark.slow
def test_recognition_has_a_config(fit):
    tiny_model("SpeechT5ForSpeechToText").save_pretrained("start")
    flags = "--data.data corpus --model.pretrained start --trainer.max_steps 1"
    result = fit("asr", *flags.split())
    assert result["train_loss"] > 1
    assert TextFrontend.load(result["model"]).spoken("THE END") == "the end"


@pytest.mark.slow
def test_the_config_for_many_gpus_starts_real_processes(corpus_folder):
    configs = [f"--config={ROOT}/configs/speecht5_tiny.yaml", "--config=multi_gpu"]
    flags = [
        "--data.data",
        "corpus",
        "--trainer.devices",
        "2",
        "--trainer.max_steps",
        "2",
        "--json",
    ]
    command = [sys.executable, "-m", "ttsdata", "fit", *configs, *flags, *SMALL]
    done = subprocess.run(command, cwd=corpus_folder.parent, capture_output=True, text=True)
    assert "Starting with 2 processes" in done.stderr
    assert json.loads(done.stdout)["steps"] == 2


def vocabularies():
    """Write a small vocabulary for each tokenizer that needs one."""
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(WORDS),
        model_prefix="pieces",
        vocab_size=24,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    Path("vocab.txt").write_text("\n".join(["[UNK]", "[CLS]", "[SEP]", "[PAD]", *WORDS]))
    transformers.BertTokenizer("vocab.txt", bos_token="[CLS]").save_pretrained("bert")


SIX = {
    "SpeechT5Tokenizer": {},
    "ByteTokenizer": {},
    "NullTokenizer": {"vocab_size": 40},
    "SPieceTokenizer": {"tokenizer_path": "pieces.model"},
    "WordPieceTokenizer": {"vocab": "vocab.txt"},
    "PretrainedTextTokenizer": {"tokenizer": "bert"},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SIX)
def test_each_tokenizer_trains_from_a_config(fit, corpus_folder, name):
    vocabularies()
    if name == "NullTokenizer":
        write_rows(corpus_folder, [{**row, "text": "3 39 0"} for row in read_rows(corpus_folder)])
    data = {
        "data": "corpus",
        "tokenizer": {"class_path": f"ttsdata.{name}", "init_args": SIX[name]},
    }
    Path("mine.yaml").write_text(yaml.safe_dump({"data": data}))
    result = fit("tiny", "--config", "mine.yaml", "--trainer.max_steps", "2", *SMALL)
    assert 1 < result["train_loss"] < 20
    frontend = TextFrontend.load(result["model"])
    config = transformers.SpeechT5Config.from_pretrained(result["model"])
    assert type(frontend.tokenizer).__name__ == name
    assert config.vocab_size == len(frontend.tokenizer)
    assert config.pad_token_id == frontend.tokenizer.pad_token_id
    (batch,) = TTSDataModule("corpus", tokenizer=result["model"]).val_dataloader()
    assert torch.equal(batch["input_ids"][0], frontend.encode(batch.texts[0]))


@pytest.mark.slow
def test_options_that_are_objects_can_be_written_in_yaml(fit):
    Path("corpus").rename("007")
    Path("mine.yaml").write_text("""
data:
  data: 007
  cleaning: {trim: true, loudness: -23}
  spec: {frame_multiple: 8}
  select: {speakers: [s0, s1]}
  normalizer:
    class_path: ttsdata.TextNormalizer
    init_args: {replacements: {river: stream}}
""")
    result = fit("tiny", "--config", "mine.yaml", "--trainer.max_steps", "1", *SMALL)
    assert TextFrontend.load(result["model"]).spoken("a river") == "a stream"
    speakers = json.loads(Path(result["model"], "ttsdata_model.json").read_text())["speakers"]
    assert sorted(speakers) == ["s0", "s1"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "required: data.data"),
        ("--data.data nowhere", "no corpus at"),
        ("--data.data corpus --data.val_size 1.5", "val_size"),
        ("--data.data corpus --data.tokenizer nowhere.model", "nowhere.model"),
        ("--data.data corpus --ckpt_path nowhere", "no checkpoint at"),
        ("--data.data corpus --trainer.precision 7", "precision"),
        ("--data.data corpus --trainer.accelerator tpu", "xla"),
        ("--data.data corpus --trainer.val_check_interval 99 --trainer.max_steps 1", "interval"),
        ("--config nowhere.yaml", "nowhere.yaml"),
        ("--config fine-tune", "asr, finetune, tiny"),
    ],
)
def test_a_wrong_call_gets_a_message(fit, capsys, flags, message):
    try:
        status = main(["fit", *flags.split()])
    except SystemExit as stop:
        status = stop.code
    assert status == 2
    assert message in capsys.readouterr().err.rpartition("error:")[2]
