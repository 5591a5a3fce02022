"""`ttsdata review` in a process of its own."""

import http.client
import json
import subprocess
import sys
import time
from urllib.parse import urlencode, urlsplit


class Server:
    def __init__(self, *arguments):
        command = [sys.executable, "-m", "ttsdata", "review", *map(str, arguments), "--json"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE)
        self.url = json.loads(self.process.stdout.readline())["url"]
        self.address = urlsplit(self.url)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def request(self, path, sent=None, headers=()):
        """Return the status and the body. A path without a leading slash follows the token."""
        connection = http.client.HTTPConnection(self.address.netloc)
        whole = path if path.startswith("/") else self.address.path + path
        body = None if sent is None else json.dumps(sent)
        connection.request("GET" if sent is None else "POST", whole, body, dict(headers))
        with connection.getresponse() as response:
            answer = response.status, response.read()
        connection.close()
        return answer

    def json(self, path, sent=None):
        status, body = self.request(path, sent)
        assert status == 200, body
        return json.loads(body)

    def rows(self, **choices):
        return self.json(f"rows?{urlencode(choices)}")

    def checked(self):
        """Wait for the findings, and return the overview."""
        while (overview := self.json("overview"))["checking"]:
            time.sleep(0.1)
        return overview
