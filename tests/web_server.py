"""A web server on 127.0.0.1 with the habits of real ones, each of which can be switched on."""

import gzip
import http.server
import re
import threading
import zlib
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field


@dataclass
class Site:
    """`files` are by path and query. `failures` are the next answers, as (status, headers)."""

    files: dict = field(default_factory=dict)
    ranges: str = "exact"  # or "ignored", "capped", "aligned", "from the start", "without total"
    etag: str = "strong"  # or "weak", which never changes, or ""
    modified: str = ""
    range_status: int = 206
    head_status: int = 200
    missing_status: int = 404
    is_gzipped: bool = False
    has_length: bool = True
    cuts: int = 0  # so many bodies are cut off
    headers: dict = field(default_factory=dict)
    failures: list = field(default_factory=list)
    asked: list = field(default_factory=list)
    url: str = ""

    def answer(self, method, path, span):
        self.asked.append((method, path))
        if self.failures:
            return *self.failures.pop(0), b""
        if method == "HEAD" and self.head_status != 200:
            return self.head_status, {}, b""
        if path not in self.files:
            return self.missing_status, {}, b""
        body = self.files[path]
        etag = {"strong": f'"{zlib.crc32(body)}"', "weak": 'W/"1"', "": ""}[self.etag]
        headers = {"ETag": etag, "Last-Modified": self.modified, **self.headers}
        if self.is_gzipped:
            body = gzip.compress(body, 1, mtime=0)
            headers["Content-Encoding"] = "gzip"
        if not span or self.ranges == "ignored":
            return 200, headers, body
        first, last = map(int, re.findall(r"\d+", span))
        if first >= len(body):
            return 416, {}, b""
        first, last = {
            "capped": (first, min(last, first + 30_000)),
            "aligned": (first - first % 5000, last + 777),
            "from the start": (0, last - first),
        }.get(self.ranges, (first, last))
        last = min(last, len(body) - 1)
        total = "*" if self.ranges == "without total" else len(body)
        headers["Content-Range"] = f"bytes {first}-{last}/{total}"
        return self.range_status, headers, body[first : last + 1]


@contextmanager
def serving(site):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = site.answer(self.command, self.path, self.headers["Range"])
            self.send_response(status)
            if site.has_length:
                self.send_header("Content-Length", len(body))
            for name, value in headers.items():
                if value:
                    self.send_header(name, value)
            if self.command == "HEAD":
                body = b""
            elif site.cuts and len(body) > 1:
                site.cuts -= 1
                body = body[: len(body) // 2]
            with suppress(ConnectionError):
                self.end_headers()
                self.wfile.write(body)

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        site.url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield site
        finally:
            server.shutdown()
