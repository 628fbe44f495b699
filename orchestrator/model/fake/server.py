"""A scripted model behind a real Messages API on loopback, for the demo, the gate and tests."""

import json
import secrets
import socket
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import urlsplit

from orchestrator.clock import Clock
from orchestrator.model.endpoint import Endpoint
from orchestrator.model.fake.api_rules import Json, complaints, fingerprints, sign
from orchestrator.model.fake.script import (
    NO_OPINION,
    OPTIONAL_PHASES,
    ROUTINE_THINKING,
    Answer,
    Failure,
    Request,
    Script,
    Turn,
)
from orchestrator.model.images import with_images_as_tokens
from orchestrator.model.prices import Usage
from orchestrator.settings.schema import ModelFacts, ModelSettings, Settings

_PIECE = 400
_CACHE_LIFE = timedelta(minutes=5)
_REFUSAL = {"type": "refusal", "category": "cyber", "explanation": "This could enable harm."}


def as_scripted(settings: Settings) -> Settings:
    """Gives the same settings with the scripted model, which is free, in every phase."""
    free = ModelFacts(input=0, output=0, context_window=1_000_000)
    model = ModelSettings(default="scripted", retries=0)
    return settings.model_copy(update={"model": model, "models": {"scripted": free}})


class ScriptedModel:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.key = f"scripted-{secrets.token_hex(12)}"
        """Set it to "" for a server that takes any key, as a local one does."""
        self.headers: deque[Message] = deque(maxlen=100)
        """Those of the latest requests."""
        self.requests: list[Request] = []
        self.complaints: list[str] = []
        """Why requests were refused, as the real API would have refused them."""
        self.unknown: set[str] = set()
        """Models that it denies knowing."""
        self.crashes: list[Exception] = []
        self.declined: list[str] = []
        """Texts that draw a refusal wherever they stand in a request. The script is not asked."""
        self.workspace: str | None = None
        """The workspace that every request must name, as for a key that is scoped to none."""
        self.unknown_fields: set[str] = set()
        """Parameters that it rejects, as another vendor's server may."""
        self.longest_reply = 128_000
        self.counts_tokens = True
        self.renewals: list[Request] = []
        """The requests that asked for no reply, to keep the cache alive."""
        self.clock = Clock()
        self._cached: dict[str, tuple[int, datetime]] = {}
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.endpoint = Endpoint(self.key, self.url, direct=True)

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.endpoint.close()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, body: Json) -> Answer:
        try:
            if complaint := next(complaints(body), None):
                self.complaints.append(complaint)
                return Failure(400, complaint)
            request = Request(body)
            self.requests.append(request)
            if any(text in json.dumps(body, ensure_ascii=False) for text in self.declined):
                return Turn(thinking="", stop_reason="refusal")
            return _within(body["max_tokens"], self._line_for(request))
        except Exception as error:
            self.crashes.append(error)
            return Failure(400, f"The script failed: {error!r}")

    def objection(self, body: Json, workspace: str | None) -> Failure | None:
        """Gives the error that this account, model or server has for a request."""
        if self.workspace and workspace != self.workspace:
            return Failure(400, "anthropic-workspace-id is required for this API key")
        if body["model"] in self.unknown:
            return Failure(404, f"model: {body['model']}")
        for field in self.unknown_fields & body.keys():
            return Failure(400, f"{field}: Extra inputs are not permitted")
        if body.get("max_tokens", 0) > self.longest_reply:
            return Failure(400, f"max_tokens: {body['max_tokens']} > {self.longest_reply}")
        if not body["messages"]:
            return Failure(400, "messages: at least one message is required")
        if body.get("max_tokens") == 0 and body.get("stream"):
            return Failure(400, "stream: not supported when no output is asked for")
        return None

    def renewal(self, body: Json) -> Json:
        self.renewals.append(Request(body))
        usage = self._usage(body, fingerprints(body), Turn())
        return {"content": [], "stop_reason": "max_tokens", "usage": _counts(usage, output=0)}

    def _line_for(self, request: Request) -> Answer:
        try:
            return self.script(request)
        except (LookupError, StopIteration):
            if request.phase in OPTIONAL_PHASES:
                return NO_OPINION
            raise

    def events(self, body: Json, turn: Turn) -> Iterator[Json]:
        prefixes = fingerprints(body)
        usage = turn.usage or self._usage(body, prefixes, turn)
        counts = _counts(usage, output=1)
        message = {"id": "msg_scripted", "type": "message", "role": "assistant", "content": []}
        yield {
            "type": "message_start",
            "message": {**message, "model": body["model"], "usage": counts},
        }
        yield {"type": "ping"}
        summarised = body.get("thinking", {}).get("display") == "summarized"
        for index, (block, deltas) in enumerate(_content(turn, prefixes[-1], summarised)):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            for delta in deltas:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        if turn.fault == "error":
            yield {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
        if turn.fault is None:
            usual_reason = "tool_use" if turn.calls else "end_turn"
            stop: Json = {"stop_reason": turn.stop_reason or usual_reason}
            if turn.stop_reason == "refusal":
                stop["stop_details"] = _REFUSAL
            yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": usage.output}}
            yield {"type": "message_stop"}

    def _usage(self, body: Json, prefixes: list[str], turn: Turn) -> Usage:
        """Counts four bytes a token, with a cache that hits only on a prefix seen lately."""
        read_parts = [body.get("tools"), body.get("system"), body["messages"]]
        prompt = len(json.dumps(with_images_as_tokens(read_parts))) // 4
        output = turn.tokens_needed or len(repr(turn)) // 4
        if "cache_control" not in body:
            return Usage(prompt, output)
        now = self.clock.now()
        known = [self._cached[prefix] for prefix in prefixes if prefix in self._cached]
        read = max((tokens for tokens, used in known if now - used < _CACHE_LIFE), default=0)
        self._cached[prefixes[-1]] = (prompt, now)
        return Usage(0, output, max(0, prompt - read), read)


def _within(max_tokens: int, answer: Answer) -> Answer:
    if isinstance(answer, Turn) and answer.tokens_needed > max_tokens:
        return replace(
            answer, calls=(), text="", stop_reason="max_tokens", tokens_needed=max_tokens
        )
    return answer


def _counts(usage: Usage, *, output: int) -> Json:
    return {
        "input_tokens": usage.input,
        "output_tokens": output,
        "cache_creation_input_tokens": usage.cache_write,
        "cache_read_input_tokens": usage.cache_read,
    }


def _content(turn: Turn, prefix: str, summarised: bool) -> Iterator[tuple[Json, list[Json]]]:
    if turn.thinking:
        shown = turn.thinking if summarised and turn.thinking != ROUTINE_THINKING else ""
        signature = {"type": "signature_delta", "signature": sign(prefix, shown)}
        deltas = [*_pieces("thinking_delta", "thinking", shown), signature]
        yield {"type": "thinking", "thinking": "", "signature": ""}, deltas
    if turn.text:
        yield {"type": "text", "text": ""}, _pieces("text_delta", "text", turn.text)
    for call in turn.calls:
        given = call.input if isinstance(call.input, str) else json.dumps(call.input)
        block = {"type": "tool_use", "id": f"toolu_{secrets.token_hex(12)}", "name": call.name}
        yield {**block, "input": {}}, _pieces("input_json_delta", "partial_json", given)


def _pieces(kind: str, key: str, text: str) -> list[Json]:
    return [{"type": kind, key: text[at : at + _PIECE]} for at in range(0, len(text), _PIECE)]


class _Server(ThreadingHTTPServer):
    model: ScriptedModel
    request_queue_size = 128

    def handle_error(self, *_: object) -> None:
        """Prints nothing, since a client that hangs up is no news."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        model = self.server.model
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = urlsplit(self.path).path
        is_count = model.counts_tokens and path == "/v1/messages/count_tokens"
        model.headers.append(self.headers)
        if path != "/v1/messages" and not is_count:
            return self._fail(Failure(404, "Not found"))
        if model.key and self.headers["Authorization"] != f"Bearer {model.key}":
            return self._fail(Failure(401, "invalid bearer token"))
        if objection := model.objection(body, self.headers["anthropic-workspace-id"]):
            return self._fail(objection)
        if is_count:
            return self._json(200, {"input_tokens": len(json.dumps(body)) // 4}, {})
        if body["max_tokens"] == 0:
            return self._json(200, model.renewal(body), {})
        answer = model.answer(body)
        if isinstance(answer, Failure):
            return self._fail(answer)
        self._begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        events = model.events(body, answer)
        data = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode()
        ending = b"" if answer.fault == "drop" else b"0\r\n\r\n"
        self.wfile.write(b"%x\r\n%b\r\n%b" % (len(data), data, ending))
        if answer.fault == "drop":
            self.close_connection = True
            with suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)
        return None

    def _fail(self, failure: Failure) -> None:
        error: Json = {"type": "api_error", "message": failure.message}
        if failure.error_code:
            error["details"] = {"error_code": failure.error_code}
        self._json(failure.status, {"type": "error", "error": error}, failure.headers)

    def _json(self, status: int, body: Json, more_headers: dict[str, str]) -> None:
        data = json.dumps(body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": str(len(data))}
        self._begin(status, headers | more_headers)
        self.wfile.write(data)

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """Keeps requests out of the terminal."""
