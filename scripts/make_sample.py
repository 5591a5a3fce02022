"""Synthesise the audio of the shipped sample from its manifest.

pip install piper-tts huggingface_hub soundfile
python scripts/make_sample.py
"""

import json
from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice

SAMPLE = Path(__file__).parent.parent / "ttsdata" / "sample"
VOICES = {
    "piper-ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "piper-john": "en/en_US/john/medium/en_US-john-medium",
    "piper-cori": "en/en_GB/cori/high/en_GB-cori-high",
}


def main() -> None:
    lines = (SAMPLE / "manifest.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    (SAMPLE / "clips").mkdir(exist_ok=True)
    for speaker, name in VOICES.items():
        files = [hf_hub_download("rhasspy/piper-voices", name + e) for e in (".onnx", ".onnx.json")]
        voice = PiperVoice.load(*files)
        for row in rows:
            if row["speaker"] == speaker:
                samples = np.concatenate(
                    [c.audio_float_array for c in voice.synthesize(row["text"])]
                )
                soundfile.write(
                    SAMPLE / row["audio_filepath"], 0.7 * samples, voice.config.sample_rate
                )


if __name__ == "__main__":
    main()
