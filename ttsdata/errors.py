"""Every error and warning that ttsdata raises on purpose."""

import importlib
import inspect
import itertools
import re
import traceback
import unicodedata
import warnings
from types import ModuleType

# A secret key often has a slash. Digits alone after the colon are a port.
_PASSWORD_WITH_SLASH = r"[^/\s:@\[]{2,}:(?:\d*[^/\s:\d][^/\s:]*)?/[^\s@]*@"
#: The user and password of a URL, and its query, which may hold a signature.
SECRETS = rf"(://)(?:[^/\s]*@|{_PASSWORD_WITH_SLASH})?([^\s?]*)(?:\?\S*)?"
_UNPRINTABLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}  # Unicode's categories


class TTSDataError(Exception):
    """The base of all our errors. The command line prints these without a traceback."""

    def __str__(self) -> str:
        return printable(without_secrets(super().__str__()))  # a message may quote a corpus


class UsageError(TTSDataError, ValueError):
    """A wrong call: an option with a bad value, or options that do not go together."""


class UsageTypeError(UsageError, TypeError):
    """An argument of the wrong type."""


class PathError(UsageError, FileNotFoundError):
    """A path that leads nowhere."""


class MissingExtraError(UsageError, RuntimeError, ImportError):
    """An optional dependency is not installed."""


class DataError(TTSDataError, ValueError):
    """The call was right and the data is not."""


class CorpusError(DataError):
    """A corpus cannot be read, or too little of it can."""


class TextError(DataError):
    """A text or a vocabulary cannot be used."""


class StoreError(DataError):
    """A feature store cannot be opened or written."""


class RemoteError(TTSDataError, OSError):
    """A server refused a request, or did not answer although it was tried again."""


class AudioError(DataError):
    """One clip cannot be used. `kind` is the kind of Problem that it becomes."""

    def __init__(self, message: str, kind: str = "unreadable_audio") -> None:
        super().__init__(message)
        self.kind = kind


class TTSDataWarning(UserWarning):
    """Something was skipped or changed, and the work went on."""

    def __str__(self) -> str:
        return printable(without_secrets(super().__str__()))


def warn(message: str) -> None:
    """Give a TTSDataWarning, at the nearest line that is not this package's."""
    callers = traceback.walk_stack(inspect.currentframe())
    modules = (frame.f_globals.get("__name__", "") for frame, _ in callers)
    ours = itertools.takewhile(lambda module: module.startswith("ttsdata."), modules)
    warnings.warn(message, TTSDataWarning, stacklevel=len(list(ours)) + 1)


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs {package} ({error}). Install the extra ttsdata[{extra}], as in "
            f'`pip install ".[{extra}]"` in a clone, or with [{extra}] after the path of the wheel.'
        ) from error
    except (OSError, RuntimeError) as error:  # PyPI's torchaudio beside a CPU build of torch
        raise UsageError(
            f"{purpose} needs {package}, which is installed but does not load ({error}). If that "
            f"names torchaudio, install it and torch from the same index, so that both are built "
            f"for the CPU or for one CUDA."
        ) from error


def without_secrets(text: str) -> str:
    """A URL, or a message that quotes one, as it may be shown or stored."""
    return re.sub(SECRETS, r"\1\2", text)


def shortened(text: str, most: int = 40) -> str:
    """Cut users' text to fit in a message."""
    return text if len(text) <= most else text[: most - 1] + "…"


def one_line(text: str) -> str:
    """As `printable`, with the line breaks escaped too."""
    return printable(text).replace("\n", "\\n")


def printable(text: str) -> str:
    """Escape the characters in users' text that a terminal would obey instead of show."""
    return "".join(
        ascii(c)[1:-1] if c != "\n" and unicodedata.category(c) in _UNPRINTABLE else c for c in text
    )
