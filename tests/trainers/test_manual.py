"""The manual's page on other trainers, with tiny models in folders named as the hub's are."""

import json
import os
from pathlib import Path

import soundfile
import transformers

from tests.manual import ROOT, follow, write_sample
from tests.targets.test_csm import tiny_csm, tiny_tokenizer
from tests.trainers.test_piper import TINY

LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_the_examples_run(trainers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_sample(Path("my-corpus"))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT), trainers]))
    tokenizer = tiny_tokenizer()
    csm = tiny_csm(tokenizer, codebooks=32)
    csm.save_pretrained("sesame/csm-1b")
    csm.codec_model.save_pretrained("kyutai/mimi")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes)
    transformers.LlamaForCausalLM(config).save_pretrained(LANGUAGE_MODEL)
    for name in ("sesame/csm-1b", LANGUAGE_MODEL):
        tokenizer.save_pretrained(name)

    names = follow(ROOT / "docs/trainers.md", [("model_for(data", f"model_for(data, **{TINY}")])
    assert names["loss"].isfinite()
    assert names["codes"].shape[1] == 8
    assert json.loads(Path("voice.onnx.json").read_text())["num_speakers"] == 3
    assert soundfile.info("hello.wav").frames > 0
    assert len(Path("for-piper/metadata.csv").read_text().splitlines()) == 7
