"""A real S3 server on loopback: SeaweedFS."""

import fcntl
import json
import multiprocessing
import os
import signal
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, suppress

KEY, SECRET = "testkey", "testsecret"
GUEST_KEY = "guestkey"  # for nothing but what lies below s3://test/guest
_PIECE = 1 << 20


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for one in sockets:
            one.bind(("127.0.0.1", 0))
        return [one.getsockname()[1] for one in sockets]


class S3Server:
    def __init__(self, program, folder):
        self.program, self.folder = program, folder
        roles = [f"{r}.port{g}" for r in ("master", "volume", "filer", "s3") for g in ("", ".grpc")]
        self.ports = dict(zip(roles, free_ports(len(roles)), strict=True))
        self.port = self.ports["s3.port"]
        credentials = [{"accessKey": KEY, "secretKey": SECRET}]
        actions = ["Admin", "Read", "Write", "List"]
        identity = {"name": "test", "actions": actions, "credentials": credentials}
        guest = {
            "name": "guest",
            "actions": [f"{action}:test/guest/*" for action in actions[1:]],
            "credentials": [{"accessKey": GUEST_KEY, "secretKey": SECRET}],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity, guest]}))

    @property
    def environment(self):
        """With these, no client looks anywhere but at this server."""
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def start(self):
        """Return once it has taken a write to the bucket `test`."""
        import s3fs

        flags = [f"-{name}={port}" for name, port in self.ports.items()]
        flags += [f"-dir={self.folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3"]
        flags += ["-master.telemetry=false", "-master.volumeSizeLimitMB=1024", "-volume.max=60"]
        flags += [f"-s3.config={self.folder}/s3.json", "-s3.port.iceberg=0"]
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                [self.program, "server", *flags], stdout=log, stderr=log, cwd=self.folder
            )
        url = self.environment["AWS_ENDPOINT_URL"]
        client = s3fs.S3FileSystem(key=KEY, secret=SECRET, endpoint_url=url, skip_instance_cache=1)
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline and self.process.poll() is None:
            with suppress(Exception):
                if not client.exists("test"):
                    client.mkdir("test")
                client.pipe_file("test/ready", b"yes")
                return
            time.sleep(0.3)
        self.kill()
        raise RuntimeError(f"SeaweedFS did not start: {(self.folder / 'log').read_text()[-2000:]}")

    def kill(self):
        with suppress(ProcessLookupError):
            os.kill(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Relay:
    """Passes requests on to a port, after a delay, and counts the bytes that return. On Linux."""

    def __init__(self, port, delay=0.0):
        context = multiprocessing.get_context("fork")
        self._port, self._delay, self._received = port, delay, context.Value("q", 0)
        with socket.create_server(("127.0.0.1", 0), backlog=512) as listener:
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            self._process = context.Process(target=self._run, args=(listener,), daemon=True)
            self._process.start()

    @property
    def received(self):
        return self._received.value

    def _run(self, listener):
        while True:
            threading.Thread(target=self._connect, args=(listener.accept()[0],)).start()

    def _connect(self, client):
        with (
            suppress(OSError),
            client,
            socket.create_connection(("127.0.0.1", self._port)) as server,
        ):
            for one in (client, server):
                one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            (asking := threading.Thread(target=self._ask, args=(client, server))).start()
            with suppress(OSError):
                self._answer(server, client)
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
            asking.join()

    def _ask(self, client, server):
        with suppress(OSError):
            while data := client.recv(_PIECE):
                if data.startswith((b"GET ", b"HEAD ", b"PUT ", b"POST ")):
                    time.sleep(self._delay)
                server.sendall(data)
        with suppress(OSError):
            server.shutdown(socket.SHUT_RDWR)

    def _answer(self, server, client):
        """Without copying, since the relay shares its cores with whatever is being measured."""
        outlet, inlet = os.pipe()
        with open(outlet, "rb"), open(inlet, "wb"):
            with suppress(PermissionError):  # a user has only so much memory for pipes
                fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, _PIECE)
            while size := os.splice(server.fileno(), inlet, _PIECE):
                with self._received.get_lock():
                    self._received.value += size
                while size:
                    size -= os.splice(outlet, client.fileno(), size)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.join()
