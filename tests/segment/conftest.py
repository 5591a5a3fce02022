import pytest

from tests.models.hub import WAV2VEC2, WHISPER, downloaded
from tests.segment.recordings import Reading
from ttsdata.models.recognizers import load_recognizer


def remembering(model, method):
    """The real model, which works out each window of sound only once."""
    folder = downloaded(model)
    name = model if model == WAV2VEC2 else folder  # only under its own name does it run in int8
    recognizer, results = load_recognizer(name, may_round=True), {}
    compute = getattr(recognizer, method)

    def remembered(sound, *arguments):
        recordings = sound if isinstance(sound, list) else [sound]
        key = (*(one.samples.tobytes() for one in recordings), *arguments)
        if key not in results:
            results[key] = compute(sound, *arguments)
        return results[key]

    setattr(recognizer, method, remembered)
    yield name
    delattr(recognizer, method)


@pytest.fixture(scope="session")
def wav2vec2():
    yield from remembering(WAV2VEC2, "emissions")


@pytest.fixture(scope="session")
def whisper():
    yield from remembering(WHISPER, "listen_batch")


@pytest.fixture(scope="session")
def reading(reference):
    """24 s in three sentences, of which the second is too long for a clip."""
    return Reading(reference, ["LJ001-0009", "LJ001-0007", "LJ001-0008", "LJ001-0011"])


@pytest.fixture(scope="session")
def short_reading(reference):
    return Reading(reference, ["LJ001-0013"])
