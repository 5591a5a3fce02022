import json
import pickle
import re

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from tests.tokenizers.kinds import hub_file, transcripts
from ttsdata import PhonemeTokenizer, TextFrontend
from ttsdata.errors import TextError, UsageError

pytestmark = pytest.mark.filterwarnings("error::ttsdata.TTSDataWarning")

PIPER_VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
# Harvard sentences, lists 1 and 2 (IEEE, 1969).
SENTENCES = """The birch canoe slid on the smooth planks.
Glue the sheet to the dark blue background.
It's easy to tell the depth of a well.
These days a chicken leg is a rare dish.
Rice is often served in round bowls.
The juice of lemons makes fine punch.
The box was thrown beside the parked truck.
The hogs were fed chopped corn and garbage.
Four hours of steady work faced us.
A large size in stockings is hard to sell.
The boy was there when the sun rose.
A rod is used to catch pink salmon.
The source of the huge river is the clear spring.
Kick the ball straight and follow through.
Help the woman get back to her feet.
A pot of tea helps to pass the evening.
Smoky fires lack flame and heat.
The soft cushion broke the man's fall.
The salt breeze came across from the sea.
The girl at the booth sold fifty bonds.""".splitlines()


@pytest.mark.parametrize(
    ("language", "written", "phonemes"),
    [
        ("en", "Hello, world!", "həlˈoʊ, wˈɜːld!"),
        ("en-GB", "water", "wˈɔːtə"),
        ("es", "¿2 niños?", "dˈos nˈiɲos?"),
        ("es_MX", "cielo", "sjˈelo"),
        ("hi", "पास। पास?", "pˈaːs. pˈaːs?"),
        ("de", "Baby", "bˈeɪbi"),
    ],
)
def test_each_language_gets_its_phonemes_and_keeps_its_stops(language, written, phonemes):
    assert TextFrontend("phonemes", language=language).spoken(written) == phonemes
    assert TextFrontend("phonemes").read_batch([written], [language]) == [phonemes]


def test_numbers_are_spelled_out_by_our_rules_first():
    frontend = TextFrontend("phonemes")
    assert frontend.spoken("£5 in 1850") == frontend.spoken("five pounds in eighteen fifty")


@pytest.mark.parametrize("normalizer", ["auto", None])
def test_the_dot_of_a_title_or_an_initial_ends_nothing(normalizer):
    spoken = TextFrontend("phonemes", normalizer=normalizer).spoken("Mrs. J. Lee left. So did I.")
    assert [word.endswith(".") for word in spoken.split()].count(True) == 2


def test_what_espeak_reads_by_itself_is_a_doubt():
    read = TextFrontend("phonemes").read(["Это computer", "a 😀", "Да"], ["ru", "en", "ru"])
    assert read.doubts.to_pylist() == ["computer", "😀", ""]
    assert "(" not in read.texts[0].as_py()


@pytest.mark.parametrize(
    ("language", "cause"), [("tlh", "lacks"), ("JP", "kanji"), ("cmn", "tone"), ("th", "tones")]
)
def test_a_language_that_espeak_lacks_or_garbles_is_named(language, cause):
    with pytest.raises(TextError, match=cause) as error:
        TextFrontend("phonemes", language=language)
    assert repr(language) in str(error.value)
    read = TextFrontend("phonemes").read(["a", "a"], ["en", language], ids=["c0", "c1"])
    with pytest.raises(TextError, match=f"1 text. c1: .*{language}"):
        read.report.enforce()


@pytest.mark.parametrize(
    ("language", "text", "cause"),
    [
        (None, "Привет", "Привет.*language="),
        ("ko", "안녕 漢", "漢"),
        ("ar", "مرحبا", "vowel marks"),
        ("en", "x" * 5000, "garbles"),
    ],
)
def test_a_text_that_espeak_would_garble_is_refused(language, text, cause):
    with pytest.raises(TextError, match=cause):
        TextFrontend("phonemes").spoken(text, language)


def test_ipa_stays_as_it_is():
    assert TextFrontend("ipa").spoken("pʰã  ma55 5") == "pʰã  ma55 5"
    TextFrontend(PhonemeTokenizer(separator=" ")).read(["HH AH0 L OW1"]).report.enforce()


@pytest.mark.parametrize(
    ("options", "text", "symbol"),
    [
        ({"tokenizer": "ipa"}, "Hello", "H"),
        ({"tokenizer": PhonemeTokenizer("kæt"), "g2p": "espeak"}, "cat", "ˈ"),
        ({"tokenizer": "speecht5", "g2p": "espeak"}, "cat", "ˈ"),
    ],
)
def test_a_symbol_without_an_id_is_named_with_its_clip(options, text, symbol):
    with pytest.raises(TextError, match=f"clip7.*{symbol}"):
        TextFrontend(**options).read([text], ids=["clip7"]).report.enforce()


def test_options_that_do_not_fit_phonemes_are_refused():
    for tokenizer, options, cause in [
        ("ipa", {"fold_letters": True}, "never folded"),
        (None, {"g2p": "festival"}, "festival"),
        (PhonemeTokenizer(separator=" "), {"g2p": "espeak"}, "separator"),
    ]:
        with pytest.raises(UsageError, match=cause):
            TextFrontend(tokenizer, **options)


def test_a_saved_or_pickled_frontend_still_makes_phonemes(tmp_path):
    frontend = TextFrontend("phonemes", language="es")
    frontend.save(tmp_path)
    for copy in (TextFrontend(tmp_path), pickle.loads(pickle.dumps(frontend))):
        assert copy.spoken("2") == "dˈos"


def test_pipers_layout_comes_from_its_config(tmp_path):
    symbols = {"_": [0], "^": [1], "$": [2], "s": [9], "ˈ": [7], "o": [5], "l": [4], "ol": [3]}
    config, file = {"espeak": {"voice": "es"}, "phoneme_id_map": symbols}, tmp_path / "v.onnx.json"
    file.write_text(json.dumps(config))
    assert TextFrontend.from_piper(file).encode("sol").tolist() == [1, 0, 9, 0, 7, 0, 5, 0, 4, 0, 2]
    for wrong, cause in [(config | {"phoneme_type": "text"}, "'text'"), ({}, "Piper voice")]:
        file.write_text(json.dumps(wrong))
        with pytest.raises(TextError, match=cause):
            TextFrontend.from_piper(file)


@pytest.fixture(scope="module")
def piper():
    from piper import PiperVoice

    model, config = hub_file(*PIPER_VOICE), hub_file(PIPER_VOICE[0], PIPER_VOICE[1] + ".json")
    return PiperVoice.load(model, config), TextFrontend.from_piper(config)


def share_unlike_pipers(piper, texts):
    voice, frontend = piper
    theirs = [
        [i for s in voice.phonemize(text) for i in voice.phonemes_to_ids(s)] for text in texts
    ]
    ours = [frontend.encode(text).tolist() for text in texts]
    return sum(map(Levenshtein.distance, ours, theirs)) / sum(map(len, theirs))


@pytest.mark.slow
def test_ids_are_pipers_own(piper):
    assert share_unlike_pipers(piper, SENTENCES) < 0.02


@pytest.mark.slow
def test_ids_of_ljspeech_are_pipers_own(piper, reference):
    assert share_unlike_pipers(piper, transcripts(reference)[2][::20]) < 0.02


@pytest.mark.slow
def test_a_recogniser_understands_pipers_voice_on_our_ids(piper):
    import soxr
    import transformers
    from piper import SynthesisConfig

    hub_file("facebook/wav2vec2-base-960h", "config.json")
    recognize = transformers.pipeline(model="facebook/wav2vec2-base-960h", device="cpu")
    voice, frontend = piper
    steady = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0)
    errors = words = 0
    for text in SENTENCES:
        samples = voice.phoneme_ids_to_audio(frontend.encode(text).tolist(), steady)
        samples = soxr.resample(np.pad(samples, 4000), voice.config.sample_rate, 16_000)
        expected = re.findall(r"[A-Z']+", text.upper())
        errors += Levenshtein.distance(recognize(samples)["text"].split(), expected)
        words += len(expected)
    assert errors / words < 0.1


@pytest.mark.parametrize(("text", "language"), [("ni3 hao3", "en"), ("мол+око хл+еб", "ru")])
def test_tones_and_stress_marks_are_not_spelled_out_in_silence(text, language):
    report = TextFrontend("phonemes", language=language).read([text] * 30).report
    assert "signs inside" in report.refusal()


def test_an_abbreviation_that_is_left_to_espeak_is_a_doubt():
    read = TextFrontend("phonemes").read(["Dr. Lee kam z.B. heute.", "Dr. Lee came."], ["de", "en"])
    assert read.doubts.to_pylist() == ["Dr.\nz.B.", ""]
