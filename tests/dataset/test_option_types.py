"""An option of the wrong type is refused by its name, and never taken for true."""

import inspect

import pytest

from ttsdata import TTSDataError, TTSDataModule, TTSDataset, prepare

# These take many kinds of value, and their errors say which.
OPEN = {"val_data", "test_data", "speaker_embeddings"}


@pytest.mark.parametrize("call", [TTSDataModule, TTSDataset, prepare])
def test_every_option_refuses_a_wrong_type(corpus_folder, tmp_path, call):
    places = [corpus_folder, tmp_path / "store"][: 1 + (call is prepare)]
    for name, option in inspect.signature(call).parameters.items():
        if option.kind == option.KEYWORD_ONLY and name not in OPEN:
            for value in [object(), *["false"] * isinstance(option.default, bool)]:
                with pytest.raises(TTSDataError, match=name):
                    call(*places, **{name: value}).setup()
