"""Reach an fsspec URL: with retries, after a fork too, and with errors that hold no credentials."""

import errno
import os
import random
import re
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any, TypeVar

from ttsdata.errors import (
    MissingExtraError,
    PathError,
    RemoteError,
    StoreError,
    UsageError,
    without_secrets,
)

Result = TypeVar("Result")

# How long a request is tried again: at the first contact, and once the server has answered.
_FIRST_PATIENCE_SECONDS = 5.0
_PATIENCE_SECONDS = 180.0
_CONNECTIONS = 64
_WITH_BUCKETS = ("s3://", "s3a://", "gs://", "gcs://", "az://", "abfs://", "abfss://")
# HTTP statuses
_REFUSED = (401, 403, 407)
_TEMPORARY = (408, 425, 429, 500, 502, 503, 504, *range(520, 525))
_FINAL = (IsADirectoryError, NotADirectoryError, NotImplementedError, TypeError, ValueError)
_URL = re.compile(r"([a-z][\w+.-]*::)*[a-z][\w+.-]+://", re.IGNORECASE)
_COLLAPSED_URL = re.compile(r"[a-z][\w+.-]+:[/\\][^/\\]", re.IGNORECASE)
_KEYS_BEFORE_BUCKET = re.compile(r"\b(s3a?|gc?s)://[^/]*:.*@", re.IGNORECASE)
_answered: set[str] = set()
# A forked process keeps its parent's clients. Closing them there fails, and prints tracebacks.
_clients: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_inherited: list[Any] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: _inherited.extend(_clients.values()), after_in_parent=_inherited.clear
    )


class RangeError(RemoteError):
    """A request for bytes beyond a file's end."""


class RefusalError(RemoteError):
    """A server does not accept the credentials, or wants some."""


def is_url(path: object) -> bool:
    """Whether this names something for fsspec. A URL that `Path` has mangled is an error."""
    if isinstance(path, str):
        return "://" in path and bool(_URL.match(path))
    if not isinstance(path, os.PathLike):
        return False
    text = os.fsdecode(path)
    if _COLLAPSED_URL.match(text) and not os.path.exists(text):
        shown = without_secrets(re.sub(r":[/\\]", "://", text, count=1))
        raise UsageError(f"Pass {shown} as a string: pathlib takes a URL for a local folder.")
    return bool(_URL.match(text))


def is_on_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def file_system(url: str) -> tuple[Any, str]:
    """fsspec's file system for a URL, and the path within it.

    Ask again for every use, which is cheap: a client that is kept does not survive a fork.
    """
    import fsspec

    if _KEYS_BEFORE_BUCKET.search(url):  # the client would quote them, as a bucket's name
        raise UsageError(
            f"The URL of {without_secrets(url)} holds credentials, which fsspec does not read "
            f"there. Put them in the environment, such as in AWS_SECRET_ACCESS_KEY."
        )
    options: dict[str, Any] = {"use_listings_cache": False}
    if url.startswith("s3://"):  # with botocore's ten connections, a batch's clips wait in line
        configured = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
        options["config_kwargs"] = {"max_pool_connections": _CONNECTIONS, **configured}
    try:
        if is_on_web(url):
            from ttsdata.io.web import WebFileSystem  # aiohttp is slow to import

            system = WebFileSystem()
            path = url
        else:
            system, path = fsspec.core.url_to_fs(url, **options)
    except ImportError as error:
        extra = " Install the extra ttsdata[s3]." if url.startswith("s3") else ""
        raise MissingExtraError(f"Cannot open {without_secrets(url)}: {error}.{extra}") from None
    except ValueError as error:
        raise PathError(without_secrets(f"Cannot open {url}: {error}.")) from None
    _clients[id(system)] = system
    return system, path


def request(url: str, action: Callable[[Any, str], Result], *, must_exist: bool = False) -> Result:
    """Return `action(file system, path)`, and try again with backoff if the server fails.

    FileNotFoundError passes through. With `must_exist` it is tried again first, because a server
    that is starting may not know its files yet. Every other failure becomes a RemoteError.
    """
    started = time.monotonic()
    pause = 0.1
    while True:
        system, path = file_system(url)
        wait = pause * random.SystemRandom().uniform(0.5, 1)
        try:
            result = action(system, path)
        except FileNotFoundError:
            if not must_exist or time.monotonic() - started > _FIRST_PATIENCE_SECONDS * 4:
                raise FileNotFoundError(f"There is no {without_secrets(url)}") from None
        except StoreError:  # the action's own, and no failure of the server
            raise
        except RemoteError as error:
            raise RemoteError(str(error)) from None  # without the URL's secrets
        except Exception as error:  # each client has its own kinds
            asked_wait = _retry_after(error)
            if time.monotonic() - started + asked_wait >= _patience(url, error):
                raise _failure(url, error) from None
            wait = max(wait, asked_wait)
        else:
            _answered.add(server_of(url))
            return result
        time.sleep(wait)
        pause = min(2 * pause, 5.0)


def is_in_bucket(url: str) -> bool:
    """Whether this is object storage, which has no folders."""
    return url.startswith(_WITH_BUCKETS)


def check_bucket(url: str) -> None:
    """Raise PathError if the URL's bucket does not exist."""

    def look(system: Any, path: str) -> None:
        with suppress(PermissionError):  # credentials may be for one of its folders alone
            system.info(bucket)

    bucket = file_system(url)[1].partition("/")[0] if is_in_bucket(url) else ""
    if bucket:
        try:
            request(url, look)
        except FileNotFoundError:
            shown = without_secrets(url)
            raise PathError(f"There is no bucket {bucket!r} for {shown}. Check its name.") from None


def server_of(url: str) -> str:
    return "/".join(url.split("/")[:3])


def _status(error: Exception) -> int | None:
    """The HTTP status in an error of aiohttp, gcsfs or Azure's client."""
    values = (getattr(error, name, None) for name in ("status", "code", "status_code"))
    return next((value for value in values if isinstance(value, int)), None)


def _is_refusal(error: Exception) -> bool:
    """Whether access was refused. The error's words do not count, as they may quote the URL."""
    lacks_credentials = "Credential" in type(error).__name__
    return isinstance(error, PermissionError) or lacks_credentials or _status(error) in _REFUSED


def _is_beyond_the_end(error: Exception) -> bool:
    return getattr(error, "errno", None) == errno.EINVAL and "range" in str(error).lower()


def _retry_after(error: Exception) -> float:
    """The seconds that a server asks us to wait. It gives a number or a date."""
    value = (getattr(error, "headers", None) or {}).get("Retry-After", "")
    if value.isdecimal():
        return float(value)
    date = parsedate_tz(value)
    return max(mktime_tz(date) - time.time(), 0) if date else 0


def _patience(url: str, error: Exception) -> float:
    """For how many seconds a request that fails in this way is tried."""
    # Python waits for our threads before it exits, so they must not wait for the server.
    if getattr(threading, "_SHUTTING_DOWN", False):
        return 0
    if isinstance(error, _FINAL) or _is_beyond_the_end(error):
        return 0
    if _status(error) not in (None, *_TEMPORARY):
        return 0
    has_answered = server_of(url) in _answered
    if _is_refusal(error):  # a bucket's server that is starting may not know its users yet
        return _FIRST_PATIENCE_SECONDS if has_answered else 0
    if has_answered or _retry_after(error):
        return _PATIENCE_SECONDS
    return _FIRST_PATIENCE_SECONDS


def _failure(url: str, error: Exception) -> RemoteError:
    shown = without_secrets(url)
    status = _status(error)
    if _is_beyond_the_end(error):
        return RangeError(f"{shown} is shorter than expected")
    if _is_refusal(error):  # without the server's words, which may quote the key
        advice = "that fsspec finds, such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        if is_on_web(url):
            advice = "in the URL, and whether its signature has expired"
        return RefusalError(
            f"Access to {shown} was refused ({status or type(error).__name__}). "
            f"Check the credentials {advice}."
        )
    if status in _TEMPORARY:
        wait = _retry_after(error)
        when = f"in {wait:.0f} s, as it asks" if wait else "later"
        return RemoteError(f"The server of {shown} is busy or down ({status}). Try again {when}.")
    if status and is_on_web(url):
        return RemoteError(f"The server answers {status} and does not send {shown}. Check the URL.")
    return RemoteError(without_secrets(f"Cannot reach {url} ({type(error).__name__}: {error})."))
