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
from typing import Any, TypeVar

from ttsdata.errors import MissingExtraError, PathError, RemoteError, UsageError
from ttsdata.errors import without_secrets as without_secrets

Result = TypeVar("Result")

# How long a request is tried again: at the first contact, and once the server has answered.
_FIRST_PATIENCE_SECONDS = 5.0
_PATIENCE_SECONDS = 180.0
_CONNECTIONS = 64
_WITH_BUCKETS = ("s3://", "s3a://", "gs://", "gcs://", "az://", "abfs://", "abfss://")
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
    server = "/".join(url.split("/")[:3])
    started, pause = time.monotonic(), 0.1
    while True:
        system, path = file_system(url)
        try:
            result = action(system, path)
        except FileNotFoundError:
            if not must_exist or time.monotonic() - started > _FIRST_PATIENCE_SECONDS * 4:
                raise FileNotFoundError(f"There is no {without_secrets(url)}") from None
        except Exception as error:  # each client has its own kinds
            if "range" in str(error).lower() and getattr(error, "errno", None) == errno.EINVAL:
                raise RangeError(f"{without_secrets(url)} is shorter than expected") from None
            is_refusal = isinstance(error, PermissionError) or "credential" in repr(error).lower()
            is_known = server in _answered and not is_refusal
            patience = _PATIENCE_SECONDS if is_known else _FIRST_PATIENCE_SECONDS
            is_final = isinstance(error, _FINAL) or (is_refusal and server not in _answered)
            # Python waits for our threads before it exits, so they must not wait for the server.
            is_final = is_final or getattr(threading, "_SHUTTING_DOWN", False)
            if is_final or time.monotonic() - started > patience:
                raise RemoteError(_failure(url, error, is_refusal)) from None
        else:
            _answered.add(server)
            return result
        time.sleep(pause * random.SystemRandom().uniform(0.5, 1))
        pause = min(2 * pause, 5.0)


def is_in_bucket(url: str) -> bool:
    """Whether this is object storage, which has no folders."""
    return url.startswith(_WITH_BUCKETS)


def check_bucket(url: str) -> None:
    """Raise PathError if the URL's bucket does not exist."""

    def look(system: Any, path: str) -> None:
        with suppress(PermissionError):  # credentials may be for one of its folders alone
            system.info(bucket)

    if is_in_bucket(url) and (bucket := file_system(url)[1].partition("/")[0]):
        try:
            request(url, look)
        except FileNotFoundError:
            shown = without_secrets(url)
            raise PathError(f"There is no bucket {bucket!r} for {shown}. Check its name.") from None


_FINAL = (IsADirectoryError, NotADirectoryError, NotImplementedError, TypeError, ValueError)


def _failure(url: str, error: Exception, is_refusal: bool) -> str:
    if is_refusal:  # without the server's words, which may quote the key
        return (
            f"Access to {without_secrets(url)} was refused ({type(error).__name__}). Check the "
            f"credentials that fsspec finds, such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    return without_secrets(f"Cannot reach {url} ({type(error).__name__}: {error}).")
