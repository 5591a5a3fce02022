"""The benchmark for a GPU runs on the CPU too."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers

from scripts.benchmarks import random_networks

ROOT = Path(__file__).parent.parent


@pytest.mark.slow
def test_the_gpu_part_gives_its_rows_although_a_peer_is_broken(tmp_path):
    (tmp_path / "datasets.py").write_text("raise ImportError('no datasets here')")
    paths = os.pathsep.join(map(str, (tmp_path, ROOT / "scripts", ROOT)))
    options = ["--only", "gpu", "--hours", "0.001", "--rounds", "1", "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks", *options],
        env=os.environ | {"PYTHONPATH": paths, "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    assert "Not measured, for the reasons above: transformers recipe, 4 workers\n" in done.stderr
    assert done.returncode == 1
    rows = {row["work"]: row["values"] for row in json.loads(done.stdout)["gpu"]}
    for loader in ("ttsdata, from a store", "ttsdata, on the fly"):
        assert 0 < rows["the device waits"][loader] < 100
    assert [work for work in rows if work.endswith("(tiny, random weights)")] == [
        "Codec with kyutai/mimi (tiny, random weights)",
        "Durations with facebook/wav2vec2-base-960h (tiny, random weights)",
        "check with openai/whisper-base (tiny, random weights)",
    ]


@pytest.mark.slow
def test_a_random_whisper_writes_as_many_tokens_as_it_is_told(tmp_path):
    random_networks.save_whisper(tmp_path, is_tiny=True, tokens=7)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(tmp_path)
    ids = model.generate(torch.randn(1, 80, 3000), language="en", task="transcribe")
    text = transformers.AutoTokenizer.from_pretrained(tmp_path).decode(ids[0])
    assert len(text.split()) == 7
