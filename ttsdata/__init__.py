"""From a speech corpus to padded, masked batches that SpeechT5 trains on.

The names here are the public interface. Each is imported when it is first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ttsdata.audio.clean import Cleaning as Cleaning
    from ttsdata.audio.decode import load_audio as load_audio
    from ttsdata.audio.griffin_lim import GriffinLim as GriffinLim
    from ttsdata.audio.mel import LogMel as LogMel
    from ttsdata.check import check_corpus as check_corpus
    from ttsdata.corpus import Corpus as Corpus
    from ttsdata.corpus import Problem as Problem
    from ttsdata.corpus import Utterance as Utterance
    from ttsdata.corpus import export_corpus as export_corpus
    from ttsdata.corpus import read_corpus as read_corpus
    from ttsdata.errors import TTSDataError as TTSDataError
    from ttsdata.errors import TTSDataWarning as TTSDataWarning
    from ttsdata.extract import Extractor as Extractor
    from ttsdata.extract import ExtractorInput as ExtractorInput
    from ttsdata.extract import ExtraLayout as ExtraLayout
    from ttsdata.extract.codec import Codec as Codec
    from ttsdata.extract.durations import Durations as Durations
    from ttsdata.extract.energy import Energy as Energy
    from ttsdata.extract.pitch import Pitch as Pitch
    from ttsdata.frontend import TextFrontend as TextFrontend
    from ttsdata.frontend import load_tokenizer as load_tokenizer
    from ttsdata.loading.batch import ASRBatch as ASRBatch
    from ttsdata.loading.batch import TTSBatch as TTSBatch
    from ttsdata.loading.collators import ASRCollator as ASRCollator
    from ttsdata.loading.collators import TTSCollator as TTSCollator
    from ttsdata.loading.dataset import TTSDataset as TTSDataset
    from ttsdata.loading.example import Example as Example
    from ttsdata.loading.mix import Mix as Mix
    from ttsdata.loading.modules.tasks import ASRDataModule as ASRDataModule
    from ttsdata.loading.modules.tasks import TTSDataModule as TTSDataModule
    from ttsdata.loading.sampler import BucketSampler as BucketSampler
    from ttsdata.recipes.asr import SpeechT5ASR as SpeechT5ASR
    from ttsdata.recipes.evaluation import Evaluation as Evaluation
    from ttsdata.recipes.evaluation import evaluate_voice as evaluate_voice
    from ttsdata.recipes.listening import EvaluateVoice as EvaluateVoice
    from ttsdata.recipes.throughput import Throughput as Throughput
    from ttsdata.recipes.tts import SpeechT5TTS as SpeechT5TTS
    from ttsdata.recipes.voice import Voice as Voice
    from ttsdata.segment import segment_recordings as segment_recordings
    from ttsdata.spec import BatchSpec as BatchSpec
    from ttsdata.store.copying import copy_store as copy_store
    from ttsdata.store.encoders import SpeakerEncoder as SpeakerEncoder
    from ttsdata.store.encoders import XVectorEncoder as XVectorEncoder
    from ttsdata.store.prepare import prepare as prepare
    from ttsdata.store.store import Store as Store
    from ttsdata.text import TextNormalizer as TextNormalizer
    from ttsdata.tokenizers import ByteTokenizer as ByteTokenizer
    from ttsdata.tokenizers import NullTokenizer as NullTokenizer
    from ttsdata.tokenizers import PhonemeTokenizer as PhonemeTokenizer
    from ttsdata.tokenizers import PretrainedTextTokenizer as PretrainedTextTokenizer
    from ttsdata.tokenizers import SpeechT5Tokenizer as SpeechT5Tokenizer
    from ttsdata.tokenizers import SPieceTokenizer as SPieceTokenizer
    from ttsdata.tokenizers import Tokenizer as Tokenizer
    from ttsdata.tokenizers import WordPieceTokenizer as WordPieceTokenizer
    from ttsdata.transforms import Crop as Crop
    from ttsdata.transforms import Noise as Noise
    from ttsdata.transforms import Reference as Reference
    from ttsdata.transforms import Reverb as Reverb
    from ttsdata.transforms import Speed as Speed
    from ttsdata.transforms import Standardize as Standardize
    from ttsdata.transforms import Tokenize as Tokenize

_EXPORTS = {
    "audio.clean": ["Cleaning"],
    "audio.decode": ["load_audio"],
    "audio.griffin_lim": ["GriffinLim"],
    "audio.mel": ["LogMel"],
    "check": ["check_corpus"],
    "corpus": ["Corpus", "Problem", "Utterance", "export_corpus", "read_corpus"],
    "errors": ["TTSDataError", "TTSDataWarning"],
    "extract": ["ExtraLayout", "Extractor", "ExtractorInput"],
    "extract.codec": ["Codec"],
    "extract.durations": ["Durations"],
    "extract.energy": ["Energy"],
    "extract.pitch": ["Pitch"],
    "frontend": ["TextFrontend", "load_tokenizer"],
    "loading.batch": ["ASRBatch", "TTSBatch"],
    "loading.collators": ["ASRCollator", "TTSCollator"],
    "loading.modules.tasks": ["ASRDataModule", "TTSDataModule"],
    "loading.dataset": ["TTSDataset"],
    "loading.example": ["Example"],
    "loading.mix": ["Mix"],
    "loading.sampler": ["BucketSampler"],
    "recipes.asr": ["SpeechT5ASR"],
    "recipes.evaluation": ["Evaluation", "evaluate_voice"],
    "recipes.listening": ["EvaluateVoice"],
    "recipes.throughput": ["Throughput"],
    "recipes.tts": ["SpeechT5TTS"],
    "recipes.voice": ["Voice"],
    "segment": ["segment_recordings"],
    "spec": ["BatchSpec"],
    "store.copying": ["copy_store"],
    "store.encoders": ["SpeakerEncoder", "XVectorEncoder"],
    "store.prepare": ["prepare"],
    "store.store": ["Store"],
    "text": ["TextNormalizer"],
    "tokenizers": [
        "ByteTokenizer",
        "NullTokenizer",
        "PhonemeTokenizer",
        "PretrainedTextTokenizer",
        "SPieceTokenizer",
        "SpeechT5Tokenizer",
        "Tokenizer",
        "WordPieceTokenizer",
    ],
    "transforms": ["Crop", "Noise", "Reference", "Reverb", "Speed", "Standardize", "Tokenize"],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'ttsdata' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"ttsdata.{_MODULES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
