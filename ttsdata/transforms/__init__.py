"""Ours for `augment=` and `transforms=`, a file for each."""

from ttsdata.transforms.crop import Crop
from ttsdata.transforms.noise import Noise
from ttsdata.transforms.reference import Reference
from ttsdata.transforms.reverb import Reverb
from ttsdata.transforms.speed import Speed
from ttsdata.transforms.standardize import Standardize
from ttsdata.transforms.tokenize import Tokenize

__all__ = ["Crop", "Noise", "Reference", "Reverb", "Speed", "Standardize", "Tokenize"]
