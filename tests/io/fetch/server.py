"""A local web server whose replies a test chooses."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.io.fetch.isolation import LOOPBACK


@dataclass
class Call:
    method: str
    path: str
    query: str
    headers: dict
    body: bytes


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    half: bool = False
    announce_length: bool = True
    stall: threading.Event | None = None


class Server(ThreadingHTTPServer):
    """Passes each call to `answer`, and keeps it in `calls`."""

    def __init__(self):
        super().__init__((LOOPBACK, 0), Handler)
        self.url = f"http://{LOOPBACK}:{self.server_port}"
        self.calls = []
        self.answer = lambda call: Reply(status=404)


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = Call(self.command, path, query, dict(self.headers), body)
        self.server.calls.append(call)
        reply = self.server.answer(call)
        self.send_response(reply.status)
        length = {"Content-Length": len(reply.body)} if reply.announce_length else {}
        for name, value in (reply.headers | length).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body[: len(reply.body) // 2] if reply.half else reply.body)
        if reply.stall:
            reply.stall.wait(60)

    do_GET = do_POST = do_HEAD = respond

    def handle(self):
        # A client may hang up once it has seen the status.
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *args):
        pass
