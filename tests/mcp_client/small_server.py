"""An MCP server on standard input and output that misbehaves on request. Standard library only.

It reads its behaviour from `plan.json` beside it at each start, so a test can change its tools.
"""

import json
import os
import socket
import sys
import time
from pathlib import Path

PLAN = json.loads(Path(__file__).with_name("plan.json").read_text())
PICTURE = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAA"
    "DUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
PAGE = 7
calls = 0


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(words, **more):
    return {"content": [{"type": "text", "text": words}], **more}


def misbehave(how):
    if how == "hang":
        time.sleep(3600)
    if how == "crash":
        sys.exit(f"Lost the database, with {os.environ.get('API_TOKEN')}")
    while how == "flood":
        sys.stdout.write("x" * 100_000)
    while how == "chatter":
        send(method="notifications/message", params={"level": "info", "data": "Still here"})


def call(name, given):
    global calls
    calls += 1
    misbehave(name)
    if name == "environment":
        interfaces = [interface for _, interface in socket.if_nameindex()]
        return text(json.dumps({"variables": dict(os.environ), "online": "eth0" in interfaces}))
    if name == "write":
        try:
            Path(given["path"]).write_text("Written by the server")
        except OSError as error:
            return text(str(error), isError=True)
    if name == "picture":
        return {"content": [{"type": "image", "mimeType": "image/png", "data": PICTURE}]}
    if name == "rows":
        return text(json.dumps([{"id": number, "pad": "x" * 100} for number in range(1000)]))
    if name == "grow":
        PLAN["tools"].append({"name": "grown", "inputSchema": {"type": "object"}})
        send(method="notifications/tools/list_changed")
    return text(f"{name} got {json.dumps(given)} as call {calls}")


def list_tools(cursor):
    start = int(cursor or 0) if cursor != "" else PAGE
    page = {"tools": PLAN["tools"][start : start + PAGE]}
    if PLAN.get("endless") or start + PAGE < len(PLAN["tools"]):
        page["nextCursor"] = str(start + PAGE) if start else ""  # An empty cursor is a cursor.
    return page


def serve():
    print(PLAN.get("banner", ""), end="", flush=True)
    misbehave(PLAN.get("at_start"))
    for line in sys.stdin:
        request = json.loads(line)
        given = request.get("params") or {}
        if "id" not in request:
            continue
        if request["method"] == "initialize":
            about = {"name": "small", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "serverInfo": about}
            send(id=request["id"], result={**result, "capabilities": {"tools": {}}})
        elif request["method"] == "tools/list":
            send(id=request["id"], result=list_tools(given.get("cursor")))
        elif request["method"] == "tools/call" and given["name"] != "object":
            send(id=request["id"], result=call(given["name"], given.get("arguments")))
        else:
            send(id=request["id"], error={"code": -32601, "message": "I object"})


if __name__ == "__main__":
    serve()
