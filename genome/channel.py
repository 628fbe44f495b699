"""The mind's only link to the host: JSON lines on standard input and output.

The host holds the conversation, the memory and the budget. It speaks first, with `wake`.
"""

import json
import sys
from typing import Any

VERSION = 1
Message = dict[str, Any]


class Channel:
    def __init__(self) -> None:
        # A stray print() would break the protocol, so it goes to standard error.
        self.out = sys.stdout
        sys.stdout = sys.stderr

    def receive(self) -> Message:
        line = sys.stdin.readline()
        if not line:
            raise SystemExit("The host has gone.")
        message: Message = json.loads(line)
        return message

    def send(self, kind: str, **fields: Any) -> None:
        self.out.write(json.dumps({"v": VERSION, "type": kind, **fields}) + "\n")
        self.out.flush()

    def open(self, system: str, tools: list[Message]) -> None:
        """Starts the conversation. The host adds the creature's memory to the system prompt."""
        self.send("open", system=system, tools=tools)

    def ask(self, text: str = "") -> Message:
        """The model's next reply, with its `text`, its `calls` and the time `now`."""
        self.send("ask", text=text)
        return self.receive()

    def result(self, call: Message, output: str, error: bool = False, **more: Any) -> None:
        self.send("result", id=call["id"], output=output, error=error, **more)

    def delegate(self, call: Message) -> Message:
        """Has the host run and answer a call to one of its own tools."""
        self.send("delegate", id=call["id"])
        return self.receive()

    def sleep(
        self, seconds: float, summary: str, idle: bool = False, forced: str = "", **more: Any
    ) -> None:
        """Ends the wake. `forced` says why, when the creature did not choose to sleep."""
        self.send("sleep", seconds=seconds, summary=summary, idle=idle, forced=forced, **more)
