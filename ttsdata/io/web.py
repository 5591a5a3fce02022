"""Read from a web server by RFC 9110.

fsspec's own client takes any answer for the range that it asked for, and any failure of `info`
for a missing file. Here a status that is not a success is raised as aiohttp's error.
"""

import mmap
import re
import tempfile
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from typing import Any

from aiohttp import ClientResponse, ClientResponseError, ClientTimeout
from fsspec.implementations.http import HTTPFileSystem

from ttsdata.common.lru import RecentValues
from ttsdata.errors import RemoteError

Info = dict[str, Any]

_CONTENT_RANGE = re.compile(r"bytes[ =](\d+)-(\d+)/(?:(\d+)|\*)", re.IGNORECASE)
_COMPRESSIONS = ("gzip", "deflate", "br", "zstd")
_TIMEOUT = ClientTimeout(sock_connect=30, sock_read=60)  # a long download is no failure
_COPIES_KEPT = 4
_BEYOND_THE_END = 416
_WITH_CONTENT = (200, 203, 206)


class WebFileSystem(HTTPFileSystem):  # type: ignore[misc]
    """Where a server sends no ranges, the last few files are kept whole, in temporary files."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._copies: RecentValues[mmap.mmap | bytes] = RecentValues(_COPIES_KEPT)

    async def _info(self, url: str, **_: Any) -> Info:
        try:
            async with self._ask("HEAD", url) as response:
                info = _describe(url, response)
            if info["size"]:
                return info
        except FileNotFoundError:
            pass
        except ClientResponseError as error:  # HEAD may be unknown, or outside a URL's signature
            if error.status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
                raise
        async with self._ask("GET", url, "0-0") as response:
            info = _describe(url, response)
            if info["size"] is not None and response.status != _BEYOND_THE_END:
                return info
        async with self._ask("GET", url) as response:
            info = _describe(url, response)
            return info | {"size": len(await self._copy(response, info))}

    async def _cat_file(
        self,
        url: str,
        start: int | None = None,
        end: int | None = None,
        seen: Info | None = None,
        **_: Any,
    ) -> bytes:
        """The whole file, or `start` to `end`. It must still be the file that `seen` describes."""
        if seen and (copy := self._copies.take((url, seen["key"]))) is not None:
            self._copies.put((url, seen["key"]), copy)
            return copy[start:end]
        if start is None or end is None:
            async with self._ask("GET", url) as response:
                body = await response.read()
            if response.content_length is None and "Transfer-Encoding" not in response.headers:
                # A broken connection looks like the end of such a body.
                _check_length(len(body), (await self._info(url))["size"])
            return body[start:end]
        data = await self._read_range(url, start, end, seen)
        if data is not None:
            return data
        async with self._ask("GET", url) as response:
            info = _describe(url, response, seen)
            return (await self._copy(response, seen or info))[start:end]

    async def _read_range(self, url: str, start: int, end: int, seen: Info | None) -> bytes | None:
        """The bytes, or None if the server's ranges are of no use. Each may be another size."""
        data = bytearray()
        while start + len(data) < end:
            position = start + len(data)
            async with self._ask("GET", url, f"{position}-{end - 1}") as response:
                if response.status == _BEYOND_THE_END:  # perhaps of the compressed bytes alone
                    return None
                info = _describe(url, response, seen)
                if not _is_partial(response):
                    return (await self._copy(response, seen or info))[start:end]
                span = _span(response)
                if position not in span or _is_compressed(url, response):
                    return None
                body = await response.read()
            _check_length(len(body), len(span))
            data += body[position - span.start : end - span.start]
            end = min(end, info["size"] or end)
            seen = seen or info
        return bytes(data)

    @asynccontextmanager
    async def _ask(self, method: str, url: str, span: str = "") -> AsyncIterator[ClientResponse]:
        options = {"timeout": self.client_kwargs.get("timeout", _TIMEOUT), **self.kwargs}
        options["headers"] = {**options.get("headers", {}), "Accept-Encoding": "identity"}
        if span:
            options["headers"]["Range"] = f"bytes={span}"
        if _is_named_gzip(url):
            options["auto_decompress"] = False
        session = await self.set_session()
        async with session.request(method, self.encode_url(url), **options) as response:
            if response.status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
                raise FileNotFoundError(url)
            if response.status not in _WITH_CONTENT and not (
                span and response.status == _BEYOND_THE_END
            ):
                response.raise_for_status()
                raise RemoteError(f"The server answers {response.status} and does not send {url}")
            is_unasked = _is_partial(response) and not span
            if is_unasked and len(_span(response)) != _describe(url, response)["size"]:
                raise RemoteError(f"The server sends a range of {url} when asked for all of it.")
            yield response

    async def _copy(self, response: ClientResponse, info: Info) -> mmap.mmap | bytes:
        """The body of a response, which is not downloaded if it is here already."""
        key = info["name"], info["key"]
        copy = self._copies.take(key)
        if copy is None:
            with tempfile.TemporaryFile() as file:
                async for chunk in response.content.iter_any():
                    file.write(chunk)
                file.flush()
                _check_length(file.tell(), info["size"])
                copy = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.tell() else b""
        self._copies.put(key, copy)
        return copy


def _describe(url: str, response: ClientResponse, seen: Info | None = None) -> Info:
    """fsspec's `info` of a file, which is an error if it contradicts what was `seen` before.

    `version` is empty unless it changes with the bytes. `key` names a copy of them.
    """
    size = response.content_length
    if _is_partial(response):
        match = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
        size = int(match[3]) if match and match[3] else None
    if _is_compressed(url, response):
        size = None
    validators = {name: response.headers.get(name, "") for name in ("ETag", "Last-Modified")}
    if validators["ETag"] and not validators["ETag"].startswith("W/"):
        del validators["Last-Modified"]
    elif not _is_settled(response):
        validators = {}
    version = " ".join(filter(None, validators.values()))
    if seen:
        now = {name: response.headers.get(name) for name in seen["validators"]} | {"size": size}
        before = {**seen["validators"], "size": seen["size"]}
        if any(value and now[name] and now[name] != value for name, value in before.items()):
            raise RemoteError(f"{url} was replaced while it was read. Read it again.")
    return {
        "name": url,
        "type": "file",
        "size": size,
        "validators": validators,
        "version": version,
        "key": f"{size} {version}" if version else uuid.uuid4().hex,
    }


def _is_settled(response: ClientResponse) -> bool:
    """Whether Last-Modified lies in a second that is over, so that a change would move it."""
    modified = parsedate_tz(response.headers.get("Last-Modified", ""))
    now = parsedate_tz(response.headers.get("Date", ""))
    return modified is not None and now is not None and mktime_tz(modified) < mktime_tz(now)


def _is_partial(response: ClientResponse) -> bool:
    """Whether the body is a range. Some servers give one the status 200."""
    span = _span(response)
    is_all = span.start == 0 and response.headers.get("Content-Range", "").endswith(f"/{len(span)}")
    holds_span = bool(span) and response.content_length in (None, len(span))
    return response.status == HTTPStatus.PARTIAL_CONTENT or (holds_span and not is_all)


def _span(response: ClientResponse) -> range:
    match = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
    return range(int(match[1]), int(match[2]) + 1) if match else range(0)


def _is_compressed(url: str, response: ClientResponse) -> bool:
    """Whether sizes and ranges count other bytes than the file's."""
    coding = response.headers.get("Content-Encoding", "").lower()
    return coding in _COMPRESSIONS and not _is_named_gzip(url)


def _is_named_gzip(url: str) -> bool:
    """Servers declare such a file's own compression as its Content-Encoding."""
    return url.partition("?")[0].lower().endswith((".gz", ".tgz"))


def _check_length(received: int, expected: int | None) -> None:
    if expected is not None and received != expected:
        raise ConnectionError(f"the server sent {received} bytes of {expected}")
