"""A decoded recording to the samples that a model is trained on."""

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.decode import Recording, Samples
from ttsdata.audio.mel import LogMel
from ttsdata.errors import AudioError


def training_samples(recording: Recording, mel: LogMel, cleaning: Cleaning) -> Samples:
    """Resample and clean. A clip that nothing can be learnt from is an AudioError."""
    samples = recording.at(mel.sample_rate)
    mel.check_length(len(samples))
    if not (recording.samples[::1024].any() or recording.samples.any()):
        raise AudioError("every sample is zero, once the channels are mixed", "silent")
    samples = cleaning.apply(samples, mel.sample_rate)
    mel.check_length(len(samples))
    return samples
