"""The web server of the page. Every address begins with a token, and none names a file."""

import asyncio
import functools
import json
import secrets
import socket
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from ttsdata.audio.decode import Recording
from ttsdata.errors import TTSDataError, UsageError
from ttsdata.review import media
from ttsdata.review.clips import ReviewedClips

_HOST = "127.0.0.1"
_FILES = {"page.html": "text/html", "page.css": "text/css", "page.js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; media-src blob:; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_NUMBER = "[0-9]{1,15}"


class ReviewServer:
    """A server that listens at `url` from the start, and answers once `run` is called.

    Args:
        recording: gives the sound of a row.
        port: 0 takes any that is free.
    """

    def __init__(
        self, clips: ReviewedClips, recording: Callable[[int], Recording], *, title: str, port: int
    ) -> None:
        self._clips = clips
        self._recording = functools.lru_cache(maxsize=2)(recording)
        self._title = title
        self._token = secrets.token_hex(16)
        try:
            self._socket = socket.create_server((_HOST, port))
        except (OSError, OverflowError) as error:
            raise UsageError(f"--port {port} cannot be used: {error}. Leave it out.") from None
        self.url = f"http://{_HOST}:{self._socket.getsockname()[1]}/{self._token}/"

    def run(self) -> None:
        """Answer until the process is interrupted."""
        app = web.Application(middlewares=[self._guarded])
        row = f"{{row:{_NUMBER}}}"
        for method, path, answer in [
            ("GET", "{name:|page.css|page.js}", self._file),
            ("GET", "overview", self._overview),
            ("GET", "rows", self._rows),
            ("GET", "clips", self._describe),
            ("GET", f"clips/{row}/sound.wav", self._sound),
            ("GET", f"clips/{row}/spectrogram.png", self._spectrogram),
            ("POST", f"clips/{row}", self._decide),
            ("POST", f"undo/{{number:{_NUMBER}}}", self._undo),
        ]:
            app.router.add_route(method, f"/{{token}}/{path}", _in_thread(answer))
        web.run_app(app, sock=self._socket, print=None, access_log=None, shutdown_timeout=1)

    @web.middleware
    async def _guarded(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Refuse a request without the token, or from another site, and word our errors."""
        token = request.raw_path.removeprefix("/").partition("/")[0]
        has_token = secrets.compare_digest(token.encode(errors="replace"), self._token.encode())
        is_local = request.host.partition(":")[0] in (_HOST, "localhost")
        own = f"http://{request.host}"
        response: web.StreamResponse
        if not (has_token and is_local and request.headers.get("Origin", own) == own):
            advice = "Open the whole address that `ttsdata review` printed. It is new each time."
            response = web.Response(status=403, text=advice)
        else:
            try:
                response = await handler(request)
            except (TTSDataError, OSError) as error:
                response = web.Response(status=409, body=str(error).encode(errors="replace"))
            except (ValueError, LookupError):
                response = web.Response(status=400, text="The page makes no such request.")
        response.headers.update(_HEADERS)
        return response

    def _file(self, request: web.Request, sent: Any) -> web.Response:
        name = request.match_info["name"] or "page.html"
        text = files(__package__).joinpath(name).read_text("utf-8")
        return web.Response(text=text, content_type=_FILES[name])

    def _overview(self, request: web.Request, sent: Any) -> web.Response:
        return web.json_response(self._clips.overview() | {"title": self._title})

    def _rows(self, request: web.Request, sent: Any) -> web.Response:
        names = ("search", "state", "kind", "speaker", "order")
        choices = {name: request.query.get(name, "") for name in names}
        return web.json_response(self._clips.find(**choices))

    def _describe(self, request: web.Request, sent: Any) -> web.Response:
        rows = [int(row) for row in request.query.getall("row", [])]
        return web.json_response(self._clips.describe(rows))

    def _sound(self, request: web.Request, sent: Any) -> web.Response:
        recording = self._recording(int(request.match_info["row"]))
        notes = {"X-Notes": json.dumps(recording.notes)}
        return web.Response(body=media.wav(recording), content_type="audio/wav", headers=notes)

    def _spectrogram(self, request: web.Request, sent: Any) -> web.Response:
        recording = self._recording(int(request.match_info["row"]))
        return web.Response(body=media.spectrogram(recording), content_type="image/png")

    def _decide(self, request: web.Request, sent: Any) -> web.Response:
        if not isinstance(sent, dict):
            raise ValueError(sent)
        row = int(request.match_info["row"])
        corrections = {name: sent.get(name) for name in ("text", "speaker")}
        return web.json_response(self._clips.decide(row, sent["action"], **corrections))

    def _undo(self, request: web.Request, sent: Any) -> web.Response:
        self._clips.undo(int(request.match_info["number"]))
        return web.json_response(None)


def _in_thread(answer: Callable[[web.Request, Any], web.Response]) -> Handler:
    """Call `answer` with the JSON that was sent, in a thread so that it holds up no other."""

    async def handler(request: web.Request) -> web.Response:
        sent = await request.json() if request.can_read_body else None
        return await asyncio.to_thread(answer, request, sent)

    return handler
