"""A real HTTP server on 127.0.0.1 that says what a test tells it to.

with Loopback() as server:
    server.serve(Reply(status=500), {"price": 1}, path="/quote")
    ...  # Point the code at server.url, then look at server.requests.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass(frozen=True)
class Reply:
    body: Any = b""
    """Bytes, text, a file's path, or anything else as JSON."""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    hang: bool = False
    """Say nothing until the server stops."""
    cut: bool = False
    """Announce the whole body, and hang up half way through it."""
    trickle: float = 0
    """Seconds between one byte of the body and the next."""


class Asked(NamedTuple):
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes = b""


def as_bytes(body):
    if isinstance(body, Path):
        return body.read_bytes()
    if isinstance(body, bytes):
        return body
    return (body if isinstance(body, str) else json.dumps(body)).encode()


class Loopback:
    def __init__(self):
        self.requests = []
        self.stopped = Event()
        self._routes = {}
        self._lock = Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.loopback = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopped.set()
        self._server.shutdown()
        self._server.server_close()

    def serve(self, *answers, path="/"):
        """Answer requests below `path` with each answer in turn, and then with the last for ever.

        An answer is a `Reply`, a body, or a function from `Asked` to either.
        """
        self._routes[path] = list(answers)

    def answer(self, asked):
        with self._lock:
            self.requests.append(asked)
            paths = [path for path in self._routes if asked.path.startswith(path)]
            answers = self._routes[max(paths, key=len)] if paths else [Reply(status=404)]
            answer = answers.pop(0) if len(answers) > 1 else answers[0]
        answer = answer(asked) if callable(answer) else answer
        return answer if isinstance(answer, Reply) else Reply(answer)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        loopback, url = self.server.loopback, urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        asked = Asked(unquote(url.path), dict(parse_qsl(url.query)), self.headers, sent)
        reply = loopback.answer(asked)
        if reply.hang:
            loopback.stopped.wait()
            return
        body = as_bytes(reply.body)
        with suppress(ConnectionError):  # The client is free to give up.
            self.send_response_only(reply.status)
            usual = {"Content-Length": len(body), "Date": self.date_time_string()}
            for name, value in (usual | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            if reply.trickle:
                for byte in body:
                    self.wfile.write(bytes([byte]))
                    loopback.stopped.wait(reply.trickle)
            else:
                self.wfile.write(body[: len(body) // 2] if reply.cut else body)

    def do_POST(self):
        self.do_GET()
