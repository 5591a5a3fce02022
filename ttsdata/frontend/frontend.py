"""TextFrontend: the one way from written text to ids, in training and in inference."""

import contextlib
import copy
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Self

import pyarrow as pa
from torch import Tensor

from ttsdata.common.code_keys import keeping_key
from ttsdata.common.text_checks import checked_text, checked_texts
from ttsdata.common.type_checks import check_type
from ttsdata.errors import UsageError
from ttsdata.frontend import espeak
from ttsdata.frontend.converter import TextColumns, TextConverter, TextSlice
from ttsdata.frontend.report import RunningLosses
from ttsdata.frontend.scripts import count_letters
from ttsdata.frontend.settings import (
    ASSUMED_ENGLISH,
    AssumedLanguage,
    Normalizer,
    TextSettings,
    checked_folder,
)
from ttsdata.frontend.spoken_texts import SpokenTexts, corpus_key, read_all
from ttsdata.frontend.tokenizer_lookup import piper_tokenizer, settings_of
from ttsdata.text import TextNormalizer
from ttsdata.tokenizers import Tokenizer
from ttsdata.tokenizers.base import as_tensor
from ttsdata.tokenizers.files import PathLike, read_json

TableCache = Callable[[str, Callable[[], pa.Table]], pa.Table]


class TextFrontend:
    """A tokenizer with its normaliser. No character becomes the unknown token in silence.

    A saved folder as the tokenizer brings its own settings, for the options that are left out.

    Args:
        tokenizer: a Tokenizer, or what `load_tokenizer` takes. None is SpeechT5's.
        normalizer: "auto" spells out the digits and signs that the tokenizer lacks. A
            TextNormalizer or a function is applied to every text instead. After either, lacking
            punctuation is folded, and so are Latin letters in English. Sound notes, such as
            (sighs), are taken out unless the tokenizer has them as tokens. None changes nothing.
            A function's results are cached by its code: if a file that it reads changes, use
            another `cache_dir`.
        language: of texts that name none. A TextNormalizer's own takes the place of "en".
        fold_letters: fold every lacking letter to ASCII, in any language and however many.
        lowercase: True writes every text in lower case. None warns of a corpus in capitals,
            and False takes it as it is.
        g2p: "espeak" turns the spelled-out text into phonemes, with eSpeak NG. "piper" and
            "matcha" do so with the punctuation of those trainers, for their targets. eSpeak NG
            and phonemizer are under the GPL, and no speaker has checked their phonemes here.
    """

    def __init__(
        self,
        tokenizer: Tokenizer | PathLike | None = None,
        *,
        normalizer: Normalizer = "auto",
        language: str | None = ASSUMED_ENGLISH,
        fold_letters: bool = False,
        lowercase: bool | None = None,
        g2p: str | None = None,
    ) -> None:
        brought = settings_of(tokenizer, normalizer)
        check_type("fold_letters", fold_letters, bool | None)
        if language is None or isinstance(language, AssumedLanguage):
            language = brought.language
        if isinstance(normalizer, TextNormalizer) and normalizer.language != "en":
            is_open = language == "en" or isinstance(language, AssumedLanguage)
            language = normalizer.language if is_open else language
        self.tokenizer = brought.tokenizer
        self.normalizer = brought.normalizer if normalizer == "auto" else normalizer
        self._language = language
        self.fold_letters = bool(fold_letters) or (brought.fold_letters and normalizer is not None)
        self.lowercase = brought.lowercase if lowercase is None else lowercase
        self.g2p = g2p or brought.g2p
        self.settings.check()
        if self.g2p:
            espeak.voice_for(self.language)  # refuses a language that eSpeak lacks or garbles
        self._losses = RunningLosses()
        self._cached: tuple[tuple[Any, ...], TextConverter] | None = None

    @classmethod
    def from_piper(cls, config: PathLike, **options: Any) -> Self:
        """The phonemes and ids of a Piper voice, from its .onnx.json. Options are as above.

        Several sentences get one row of ids, where Piper makes a row for each.
        """
        tokenizer, language = piper_tokenizer(read_json(config), config)
        options = {"language": language, "g2p": "espeak"} | options
        return cls(tokenizer, **options)

    @property
    def language(self) -> str:
        """The language of texts that name none."""
        return str(self._language)

    @language.setter
    def language(self, tag: str) -> None:
        self._language = tag

    @property
    def settings(self) -> TextSettings:
        """Internal: the options as they are now. Its language tells whether it was only assumed."""
        return TextSettings(
            self.tokenizer,
            self.normalizer,
            self._language,
            self.fold_letters,
            self.lowercase,
            self.g2p,
        )

    @property
    def has_phonemes(self) -> bool:
        """Whether `spoken` gives phonemes, and not words."""
        return self.settings.has_phonemes

    def spoken(self, text: str, language: str | None = None) -> str:
        """The text as the ids hold it. Warns of a loss, and refuses a grave one."""
        if self._converter().needs_nothing([checked_text(text)]):
            return text
        columns = TextColumns([text], languages=[language], ids=[""])
        return self._judged(columns, RunningLosses(told={"doubt"}))[0]

    def encode(self, text: str, language: str | None = None) -> Tensor:
        """int64 [L] for inference: the ids of `spoken`, without subword sampling."""
        rows = self.tokenizer.encode_rows([self.spoken(text, language)], sample=False)
        return as_tensor(rows.ids)

    def read(
        self,
        texts: Any,
        languages: Any = None,
        *,
        ids: Any = None,
        num_workers: int | None = 0,
        cache: TableCache | None = None,
    ) -> SpokenTexts:
        """Read a corpus, given as lists or Arrow arrays. Losses wait for `.report.enforce()`.

        The result has an entry for each row in `texts` (as spoken), `tokens` (a count), `unknown`
        and `folded` (characters), `doubts` (guessed stretches) and `faults` (why it is unreadable).

        Args:
            ids: the clips' names, for messages.
            num_workers: processes to read in. None is one for each core, where that pays.
            cache: `cache(key, make)` returns the table that it keeps under `key`, or `make()`.
        """
        converter = self._converter()
        columns = TextColumns(texts, languages, ids)
        function = converter.settings.function
        with contextlib.nullcontext() if function is None else keeping_key(function):
            make = partial(read_all, converter, columns, num_workers)
            table = make() if cache is None else cache(corpus_key(converter, columns), make)
        return SpokenTexts.from_table(table)

    def read_batch(
        self,
        texts: Sequence[str],
        languages: Sequence[str | None] | None = None,
        *,
        ids: Sequence[str] | None = None,
    ) -> list[str]:
        """`spoken` for one batch of many. The share of lost letters is taken over all so far."""
        return self._judged(TextColumns(texts, languages, ids), self._losses)

    def batch_encode(
        self, spoken: Iterable[str], *, max_tokens: int | None = None, sample: bool = True
    ) -> tuple[Tensor, Tensor]:
        """int64 [B, L] ids and their bool mask, for text that has been read. Nothing is cut.

        A sampled segmentation longer than `max_tokens` gives way to the plain one.
        """
        return self.tokenizer.padded_rows(
            checked_texts(spoken), sample=sample, max_tokens=max_tokens
        )

    @property
    def fingerprint(self) -> str:
        """Changes with the vocabulary, the settings, the rules, and most edits to your code."""
        return self.settings.fingerprint()

    @property
    def settings_key(self) -> str:
        """Internal: what stored extras are filed under. It is the same under any rules."""
        return self.settings.fingerprint(rules=[5, 4])  # as when stores first held extras

    @property
    def has_user_code(self) -> bool:
        """Whether the normaliser is a function, or the tokenizer a class, of your own."""
        return self.settings.has_user_code

    @property
    def samples_subwords(self) -> bool:
        """Whether the tokenizer splits a text differently each time."""
        return self.tokenizer.samples_subwords

    def save(self, folder: PathLike) -> None:
        """Write the tokenizer and the settings, beside whatever else the folder holds.

        Of a function as the normaliser only the name is kept, and `load` asks for it.
        """
        self.settings.save(folder)

    @classmethod
    def load(cls, folder: PathLike, **options: Any) -> Self:
        """Open what `save` wrote. The options are the constructor's, and win over saved ones."""
        return cls(checked_folder(folder), **options)

    def differences(self, folder: PathLike) -> list[str]:
        """Where this frontend departs from the one saved in a folder, apart from its language."""
        return self.settings.differences(checked_folder(folder))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cached": None}

    def __repr__(self) -> str:
        optional = {"lowercase": self.lowercase, "g2p": self.g2p}
        more = "".join(f", {name}={value!r}" for name, value in optional.items() if value)
        return (
            f"TextFrontend({type(self.tokenizer).__name__}, normalizer={self.normalizer!r}, "
            f"language={self.language!r}, fold_letters={self.fold_letters}{more})"
        )

    def _converter(self) -> TextConverter:
        # Tokens can be added, and attributes set, after the first text was read.
        settings = self.settings
        state = (*settings, type(self._language), len(self.tokenizer))
        if self._cached is None or self._cached[0] != state:
            self._cached = state, TextConverter(settings)
        return self._cached[1]

    def _judged(self, columns: TextColumns, losses: RunningLosses) -> list[str]:
        """The spoken texts, after `losses` has warned of what they lose, or refused them."""
        written = TextSlice(columns, range(len(columns.texts)), self._language)
        converter = self._converter()
        if converter.needs_nothing(written.texts):
            losses.letters += count_letters("".join(written.texts))
            return written.texts
        report = converter.new_report()
        spoken, _, _ = converter.convert(written, report)
        report.enforce(losses)
        return spoken


def as_frontend(
    tokenizer: Any = None,
    normalizer: Normalizer = "auto",
    language: str | None = None,
    fold_letters: bool = False,
    lowercase: bool | None = None,
) -> TextFrontend:
    """The frontend for whatever was passed as `tokenizer=`, with the options beside it."""
    if not isinstance(tokenizer, TextFrontend):
        return TextFrontend(
            tokenizer,
            normalizer=normalizer,
            language=language or None,
            fold_letters=fold_letters,
            lowercase=lowercase,
        )
    is_stated = bool(language) and not isinstance(language, AssumedLanguage)
    # A stated language takes the place of a default or saved one, and of no other.
    adopts = is_stated and isinstance(tokenizer.settings.language, AssumedLanguage)
    conflicts = is_stated and not adopts and language not in (tokenizer.language, "en")
    if normalizer != "auto" or fold_letters or conflicts:
        raise UsageError(
            "A TextFrontend has its own normalizer=, language= and fold_letters=. Give them to it."
        )
    if not adopts and lowercase in (None, tokenizer.lowercase):
        return tokenizer
    changed = copy.copy(tokenizer)
    if language and adopts:
        changed.language = language
    if lowercase is not None:
        changed.lowercase = lowercase
    changed.settings.check()
    return changed
