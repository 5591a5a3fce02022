"""Real SpeechT5s and Trainers, as small and quiet as they go."""

import torch
import transformers
from lightning.pytorch import Trainer

TINY = {
    "hidden_size": 16,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 16,
    "decoder_ffn_dim": 16,
    "speech_decoder_prenet_units": 16,
    "speech_decoder_postnet_units": 8,
    "speech_decoder_postnet_layers": 2,
    "conv_dim": [8] * 7,
    "num_conv_pos_embeddings": 8,
    "num_conv_pos_embedding_groups": 2,
    "encoder_layerdrop": 0.0,
    "decoder_layerdrop": 0.0,
}


def tiny_model(name="SpeechT5ForTextToSpeech", **changes):
    torch.manual_seed(0)
    return getattr(transformers, name)(transformers.SpeechT5Config(**TINY | changes))


def tiny_vocoder():
    config = transformers.SpeechT5HifiGanConfig(
        upsample_initial_channel=16, resblock_kernel_sizes=[3], resblock_dilation_sizes=[[1]]
    )
    return transformers.SpeechT5HifiGan(config)


def quiet_trainer(**options):
    quiet = {
        "accelerator": "cpu",
        "devices": 1,
        "logger": False,
        "enable_checkpointing": any(hasattr(c, "dirpath") for c in options.get("callbacks", [])),
        "enable_progress_bar": False,
        "enable_model_summary": False,
    }
    return Trainer(**quiet | options)
