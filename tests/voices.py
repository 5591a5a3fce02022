"""Real voices and recognisers with random weights, whose behaviour a test can set."""

import json

import torch
import transformers

from tests.tiny_models import tiny_model
from ttsdata import TextFrontend
from ttsdata.training.speecht5 import write_model


def save_voice(folder, *, stops=True, **config):
    """It ends each sentence after one step of two frames, or else never."""
    model = tiny_model(**config)
    torch.nn.init.constant_(model.speech_decoder_postnet.prob_out.bias, 50 if stops else -50)
    torch.nn.init.constant_(model.speech_decoder_postnet.feat_out.bias, -3)
    speakers = {"anna": torch.eye(512)[0], "7": torch.eye(512)[1]}
    write_model(folder, model, TextFrontend(), speakers)
    return folder


def save_recognizer(folder):
    """A wav2vec 2.0 that writes "A" whatever it hears."""
    folder.mkdir()
    (folder / "vocab.json").write_text(json.dumps({"<pad>": 0, "<unk>": 1, "|": 2, "A": 3}))
    transformers.Wav2Vec2CTCTokenizer(str(folder / "vocab.json")).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "conv_dim": [8] * 7, "vocab_size": 4}
    config = transformers.Wav2Vec2Config(**sizes, num_hidden_layers=1, num_attention_heads=1)
    model = transformers.Wav2Vec2ForCTC(config)
    model.lm_head.bias.data[3] = 50
    model.save_pretrained(folder)
    return folder
