"""The vocoders' names, apart so that `--help` needs no torch."""

GRIFFIN_LIM = "griffin-lim"
HIFIGAN = "microsoft/speecht5_hifigan"
