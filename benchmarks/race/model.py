"""A model on loopback that costs almost nothing, in a process of its own. It keeps the time."""

import itertools
import json
import multiprocessing
import os
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, Self

from race import work

_CALL = b"toolu_race"
_SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


class Arrival(NamedTuple):
    at: float
    """The time by `time.monotonic`, which all processes share."""
    body: bytes


class InstantModel:
    """Asks each conversation for `steps` commands and then ends it. A dream ends at once."""

    def __init__(self, steps: int = work.STEPS, delay: float = 0) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, steps, delay), daemon=True)
        self._process.start()
        self._conversations: dict[int, list[Arrival]] = defaultdict(list)
        others = {k: v for k, v in os.environ.items() if not k.startswith("ANTHROPIC_")}
        self.environment = others | {
            "ANTHROPIC_API_KEY": "instant",
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self._pipe.recv()}",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }
        """The variables with which a contestant's process reaches this model."""

    def conversations(self) -> list[list[Arrival]]:
        """Returns the requests so far, oldest conversation first, without those of dreams."""
        self._pipe.send(None)
        for number, arrival in self._pipe.recv():
            self._conversations[number].append(arrival)
        return list(self._conversations.values())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()


def gaps(requests: list[Arrival]) -> list[float]:
    return [later.at - earlier.at for earlier, later in itertools.pairwise(requests)]


def _serve(pipe: Connection, steps: int, delay: float) -> None:
    server = _Server(steps, delay)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    pipe.send(server.server_port)
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            pipe.recv()
            pipe.send([server.news.popleft() for _ in range(len(server.news))])


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, steps: int, delay: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.steps = steps
        self.delay = delay
        self.news: deque[tuple[int, Arrival]] = deque()
        self._numbers = itertools.count()

    def call(self, arrival: Arrival) -> dict[str, Any]:
        """The last call's id tells the conversation and the step, so no request is parsed."""
        body = arrival.body
        at = body.rfind(_CALL) + len(_CALL)
        if at >= len(_CALL):
            number = int(body[at : at + 10])
            step = int(body[at + 10 : at + 20]) + 1
        elif b'"finish_dream"' in body:
            return {"id": "toolu_dream", "name": "finish_dream", "input": {"reflection": "None."}}
        else:
            number = next(self._numbers)
            step = 0
        self.news.append((number, arrival))
        call = {"id": f"{_CALL.decode()}{number:010}{step:010}", "name": "bash"}
        if step < self.steps:
            return call | {"input": {"command": work.command(step)}}
        if b'"name":"sleep"' in body:
            return call | {"name": "sleep", "input": {"seconds": 7 * 86_400}}
        return call | {"input": {"command": _SUBMIT}}

    def handle_error(self, *_: object) -> None:
        """A contestant that is stopped hangs up."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        call = self.server.call(Arrival(time.monotonic(), body))
        message = {
            "id": "msg_instant",
            "type": "message",
            "role": "assistant",
            "model": "instant",
            "content": [{"type": "tool_use", **call}],
            "stop_reason": "tool_use",
            "usage": {"input_tokens": len(body) // 4, "output_tokens": 20},
        }
        kind = "application/json"
        text = json.dumps(message)
        if b'"stream":true' in body:
            events = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _events(message))
            kind = "text/event-stream"
            text = "".join(events)
        if self.server.delay:
            time.sleep(self.server.delay)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: object) -> None:
        """Keeps requests out of the output."""


def _events(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    (call,) = message["content"]
    given = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    yield {"type": "content_block_start", "index": 0, "content_block": call | {"input": {}}}
    yield {"type": "content_block_delta", "index": 0, "delta": given}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": message["usage"]}
    yield {"type": "message_stop"}
