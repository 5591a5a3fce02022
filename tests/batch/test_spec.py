import dataclasses
import json

import numpy as np
import pytest

from ttsdata import BatchSpec, TTSDataError


def test_numpy_numbers_become_pythons():
    spec = BatchSpec(max_frames=np.int64(600), max_tokens=50.0, pad_value=np.float32(0.5))
    written = json.dumps(dataclasses.asdict(spec))
    assert '"max_tokens": 50, "max_frames": 600, "pad_value": 0.5' in written


@pytest.mark.parametrize("value", ["x", None, True, [1]])
@pytest.mark.parametrize("name", [field.name for field in dataclasses.fields(BatchSpec)])
def test_a_value_that_is_no_number_is_refused_by_name(name, value):
    with pytest.raises(TTSDataError, match=name):
        BatchSpec(**{name: value})


@pytest.mark.parametrize("value", [0, 1, 2.5])
def test_a_limit_that_no_clip_fits_is_refused(value):
    with pytest.raises(TTSDataError, match="max_frames"):
        BatchSpec(max_frames=value)
