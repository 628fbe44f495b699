"""A whole genome: it runs the model's commands, and passes the host's tools on."""

import json
import subprocess
import sys
from typing import Any

SYSTEM = "You are a creature. Work toward your purpose with bash, then call sleep."


def send(kind: str, **fields: Any) -> None:
    print(json.dumps({"v": 1, "type": kind, **fields}), flush=True)


def receive() -> Any:
    return json.loads(sys.stdin.readline() or sys.exit())


def tool(name: str, description: str, **types: str) -> dict[str, Any]:
    schema = {"type": "object", "properties": {key: {"type": types[key]} for key in types}}
    return {"name": name, "description": description, "input_schema": schema}


def bash(command: str) -> tuple[str, bool]:
    script = 'timeout 100 bash -c "$0" < /dev/null > /tmp/output 2>&1'
    status = subprocess.call(["bash", "-c", script, command.replace("\0", "")])
    output = subprocess.check_output(["tail", "-c", "10000", "/tmp/output"])
    return output.decode(errors="replace"), status != 0


wake = receive()
own = [
    tool("bash", "Run a command.", command="string"),
    tool("sleep", "End this wake.", seconds="number", summary="string"),
]
send("open", system=SYSTEM, tools=own + wake["tools"])
text = f"It is {wake['now']}. {wake['reason']}"
while True:  # The host ends a wake that goes on for too long.
    send("ask", text=text)
    calls = receive()["calls"]
    text = "" if calls else "Call a tool."
    for call in calls:
        given = call["input"]
        if call["name"] == "bash":
            output, failed = bash(str(given.get("command", "")))
            send("result", id=call["id"], output=output, error=failed)
        elif call["name"] != "sleep":
            send("delegate", id=call["id"])
            receive()
        elif isinstance(seconds := given.get("seconds"), int | float) and seconds >= 0:
            send("result", id=call["id"], output="Going to sleep.")
            send("sleep", seconds=seconds, summary=str(given.get("summary", "")))
            sys.exit()
        else:
            send("result", id=call["id"], output="sleep needs `seconds`.", error=True)
