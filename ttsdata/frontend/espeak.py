"""Words to IPA with eSpeak NG, keeping the marks that end clauses and sentences."""

import logging
import os
import re
import threading
import unicodedata
from functools import cache, lru_cache
from typing import Any
from unittest import mock

from anyascii import anyascii

from ttsdata.common.languages import parse_tag
from ttsdata.errors import TextError, require
from ttsdata.frontend.scripts import (
    may_be_spoken,
    other_script,
    script_of,
    scripts_of,
    sentence_mark,
)
from ttsdata.text.tables import word_table

_GARBLED = {
    "ja": "it reads every kanji as the words 'Chinese letter'",
    "zh": "it gives the first and the fourth tone the same number",
    "th": "it reads letter by letter, with wrong vowels and tones",
    "my": "it drops most vowels",
    "he": "it leaves out the vowels",
}
_WAY_OUT = 'Make the phonemes with a library for that language, and pass tokenizer="ipa"'
_VOICES = {"en": "en-us", "fr": "fr-fr", "no": "nb"}
_REGIONAL_VOICES = {
    **{f"en-{region}": "en-gb" for region in ("UK", "IE", "AU", "NZ", "ZA", "IN")},
    **{f"es-{region}": "es-419" for region in ("MX", "AR", "CO", "CL", "PE", "VE", "US", "CU")},
}

_CLAUSE_END = re.compile(r"([,.;:!?][,.;:!?]*+)[\"'”’»)\]]*+(?:\s|$)|—")
# The dot of a title, an initial or "e.g." ends nothing, unless the text ends there.
_ABBREVIATION = re.compile(r"\b(?:(?i:mrs?|ms|dr|prof|st|sra?)|[A-HJ-ZА-Ю]|\w\.\w)$")
# Outside English these reach eSpeak as they are written, and it may say "Dr." as "de er".
_SHORTENED = re.compile(
    r"\b(?:(?:[a-zа-я]\. ?[^\W\d_]|Dra?|Prof|Sra?|St|etc|usw|bzw|ул|им|др)\.|(?:Mme|Mlle)\b)"
)
# Where eSpeak itself ends a clause, which Piper follows. Of several marks, the first counts.
_PIPER_CLAUSE_END = re.compile(
    r"""(\.{3,}|[–—](?=\s)|[,.;:!?](?=[,.!?]*+(?:[\s"“”‘’«»()\[\]]|'(?!\w)|$)))[,.;:!?]*+"""
)
_PIPER_MARKS = {",": ", ", ";": "; ", ":": ": ", "–": "; ", "—": "; "}
_PIPER_MARKS |= {mark: f"{mark}\n" for mark in ".!?"}
# Piper's newer eSpeak writes the glide in "the end". Ours leaves an empty phoneme there.
_GLIDE = re.compile("([iɪ]ː?)_(?=[_ ][ˈˌ]?[aeiouæɐɑɒɔəɚɛɜɪʊʌᵻ])")
_MATCHA_WORDS = word_table("""
    capt=captain; co=company; col=colonel; dr=doctor; drs=doctors; esq=esquire; ft=fort;
    gen=general; hon=honorable; jr=junior; lt=lieutenant; ltd=limited; maj=major; mr=mister;
    mrs=misess; rev=reverend; sgt=sergeant; st=saint""")
_DASH = re.compile(r"\s[-–]\s|--+|―")
_NOT_ASCII = re.compile(r"[^ -~]")
_LANGUAGE_FLAG = re.compile(r"\([a-z][a-z0-9-]+\)")
_ARABIC_VOWEL = re.compile("[\u064b-\u0652]")

_LONGEST_WORD = 150  # eSpeak drops the end of a much longer one

_is_sign = lru_cache(maxsize=1 << 14)(may_be_spoken)
# eSpeak keeps its state in globals.
_LOCK = threading.Lock()


def needs_rules(text: str, style: str | None) -> bool:
    """Whether to spell the text out first. A trainer's abbreviations are read as it reads them."""
    return style == "espeak" or (style is not None and any(map(_is_sign, text)))


def phonemize(text: str, tag: str, style: str, *, dash: str) -> tuple[str, list[str]]:
    """The phonemes, and the words whose reading was eSpeak's guess.

    `style` is a value of `g2p=`. In our own, `dash` stands for "—".
    """
    voice_for(tag)  # a lacking language is the first fault to name
    text = unicodedata.normalize("NFC", text)
    _check_script(text, tag)
    if style != "espeak":
        text = " ".join(text.split())
        as_trainer = _as_piper if style == "piper" else _as_matcha
        return as_trainer(text, tag), _guesses(text, tag)
    text = _NOT_ASCII.sub(lambda found: _plain_mark(found[0]), _DASH.sub("—", text)).strip()
    clauses = []
    start = 0
    for end in _CLAUSE_END.finditer(text):
        words = text[start : end.start()]
        if end[0] != ". " or end.end() == len(text) or not _ABBREVIATION.search(words[-5:]):
            clauses.append((words, end[1] or dash))
            start = end.end()
    clauses.append((text[start:], ""))
    said = " ".join(_clause(words, tag) + mark for words, mark in clauses)
    return " ".join(said.split()), _guesses(text, tag)


def _as_piper(text: str, tag: str) -> str:
    """Return the phonemes as Piper writes them, with a line for each sentence."""
    text = _NOT_ASCII.sub(lambda found: _plain_mark(found[0]), text)
    said = ""
    start = 0
    for end in _PIPER_CLAUSE_END.finditer(text):
        if end[1] == "." and text[end.end() :].lstrip()[:1].islower():
            continue
        if phonemes := _clause(text[start : end.end()], tag, glides=True):
            said += phonemes + _PIPER_MARKS.get(end[1], "")
        start = end.end()
    return (said + _clause(text[start:], tag, glides=True)).removesuffix("\n")


def _as_matcha(text: str, tag: str) -> str:
    """Return the phonemes as Matcha writes them, with every mark but brackets kept in place."""
    if parse_tag(tag).language == "en":
        text = _NOT_ASCII.sub(_in_ascii, text).lower()
        text = re.sub(r"\b(\w+)\.", lambda found: _MATCHA_WORDS.get(found[1], found[0]), text)
    text = text.lower()
    if not _clause(text, tag):  # which also refuses what eSpeak garbles
        return ""
    with _LOCK:
        (said,) = _backend(voice_for(tag)).phonemize([text], strip=True)
    return re.sub(r"\s+", " ", re.sub(r"[][(){}]", "", said))


def _in_ascii(found: re.Match[str]) -> str:
    """Return a character in ASCII. A sign that our rules left, such as an emoji, is dropped."""
    if found[0] == "—":
        return "--"
    return "" if unicodedata.category(found[0]) == "So" else anyascii(found[0])


@cache
def _backend(voice: str) -> Any:
    wrapper = _wrapper_class()()
    paths = {
        "PHONEMIZER_ESPEAK_LIBRARY": str(wrapper.library_path),
        "PHONEMIZER_ESPEAK_DATA_PATH": str(wrapper.data_path),
    }
    backends = require("phonemizer.backend", extra="phonemes", purpose="Matcha's phonemes")
    with mock.patch.dict(os.environ, paths):  # a backend takes no wrapper of ours
        return backends.EspeakBackend(
            voice,
            preserve_punctuation=True,
            with_stress=True,
            language_switch="remove-flags",
            logger=logging.Logger(__name__, logging.ERROR),
        )


def _clause(words: str, tag: str, *, glides: bool = False) -> str:
    if not words.strip():
        return ""
    with _LOCK:
        said: str = _speaker(voice_for(tag)).text_to_phonemes(words)
    if glides and parse_tag(tag).language == "en":
        said = _GLIDE.sub(r"\1ʲ", said)
    said = _LANGUAGE_FLAG.sub("", said).replace("_", "").strip()
    # Two question marks stand for a sound that eSpeak has no IPA for, and one for a glottal stop.
    is_cut = max(map(len, words.split())) > _LONGEST_WORD
    if "??" in said or is_cut or (not said and any(map(str.isalnum, words))):
        raise TextError(f"eSpeak's {tag!r} garbles {words!r:.60} as {said!r:.60}")
    return said.replace("?", "ʔ")


@lru_cache(maxsize=1 << 14)
def _plain_mark(character: str) -> str:
    mark = "..." if character == "…" else sentence_mark(character)
    if mark:
        return f"{mark} "
    category = unicodedata.category(character)
    if category == "Cf" and character not in "\u200c\u200d":
        return ""
    return " " if category in ("Cc", "Zs", "Zl", "Zp") else character


def _check_script(text: str, tag: str) -> None:
    """Refuse a foreign letter, for which eSpeak would say its name or that of its script."""
    if text.isascii():
        return
    allowed = {None, "LATIN", *scripts_of(tag)}
    for word in text.split():
        foreign = [script for script in map(script_of, word) if script not in allowed]
        if foreign and foreign != ["GREEK"] and (scripts_of(tag) or "CJK" in foreign):
            raise TextError(
                f"eSpeak's {tag!r} cannot read {word!r:.40}, which is in another script. If the "
                "text is in another language, pass language= or --language"
            )
    is_arabic = parse_tag(tag).language == "ar" and other_script(text)
    if is_arabic and not _ARABIC_VOWEL.search(text):
        raise TextError(f"eSpeak garbles Arabic ({tag!r}) without vowel marks. Add them")


def _guesses(text: str, tag: str) -> list[str]:
    """Words with a digit or a sign still in them, abbreviations, and foreign Latin words."""
    signs = set(filter(_is_sign, set(text)))
    found = [word for word in text.split() if not signs.isdisjoint(word)] if signs else []
    if parse_tag(tag).language != "en":
        found += _SHORTENED.findall(text)
    if scripts_of(tag) and "LATIN" not in scripts_of(tag):
        found += re.findall("[A-Za-z]+(?:[ '-][A-Za-z]+)*", text)
    return found


@cache
def voice_for(tag: str) -> str:
    """Return eSpeak's voice for a language. Raise TextError if it lacks or garbles that."""
    language, _, region = parse_tag(tag)
    if language in _GARBLED:
        raise TextError(f"eSpeak garbles the language {tag!r}: {_GARBLED[language]}. {_WAY_OUT}")
    choices = (
        tag.strip().lower().replace("_", "-"),
        _REGIONAL_VOICES.get(f"{language}-{region}", f"{language}-{region.lower()}"),
        _VOICES.get(language, language),
    )
    for voice in choices:
        if voice in _available_voices():
            return voice
    raise TextError(f"eSpeak lacks the language {tag!r}. {_WAY_OUT}, or correct language=")


@cache
def _available_voices() -> frozenset[str]:
    return frozenset(voice.language for voice in _wrapper_class()().available_voices())


@cache
def _speaker(voice: str) -> Any:
    speaker = _wrapper_class()()
    speaker.set_voice(voice)
    return speaker


@cache
def _wrapper_class() -> Any:
    needs = {"extra": "phonemes", "purpose": "Turning text into phonemes"}
    files = require("espeakng_loader", **needs)
    base = require("phonemizer.backend.espeak.wrapper", **needs).EspeakWrapper
    # A class of our own, so that the paths do not change other users of phonemizer.
    wrapper: Any = type("BundledEspeak", (base,), {})
    wrapper.set_library(files.get_library_path())
    wrapper.set_data_path(files.get_data_path())
    return wrapper
