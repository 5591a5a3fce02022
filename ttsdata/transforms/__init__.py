"""The steps that ttsdata has for `augment=` and `transforms=`."""

from ttsdata.transforms.augmentations import Noise, Reverb, Speed
from ttsdata.transforms.crop import Crop
from ttsdata.transforms.pair import Pair
from ttsdata.transforms.reference import Reference
from ttsdata.transforms.standardize import Standardize
from ttsdata.transforms.tokenize import Tokenize

__all__ = ["Crop", "Noise", "Pair", "Reference", "Reverb", "Speed", "Standardize", "Tokenize"]
