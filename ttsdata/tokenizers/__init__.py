"""Text to ids and back."""

from ttsdata.tokenizers.base import Tokenizer
from ttsdata.tokenizers.byte import ByteTokenizer
from ttsdata.tokenizers.null import NullTokenizer
from ttsdata.tokenizers.phoneme import PhonemeTokenizer
from ttsdata.tokenizers.pretrained import PretrainedTextTokenizer
from ttsdata.tokenizers.speecht5 import SpeechT5Tokenizer
from ttsdata.tokenizers.spiece import SPieceTokenizer
from ttsdata.tokenizers.wordpiece import WordPieceTokenizer

__all__ = [
    "ByteTokenizer",
    "NullTokenizer",
    "PhonemeTokenizer",
    "PretrainedTextTokenizer",
    "SPieceTokenizer",
    "SpeechT5Tokenizer",
    "Tokenizer",
    "WordPieceTokenizer",
]
