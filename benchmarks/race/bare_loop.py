"""The floor of a step: the SDK and local bash, with no sandbox, budget, record or streaming."""

import subprocess
import sys
from typing import Any

import anthropic

BASH: Any = {
    "name": "bash",
    "input_schema": {"type": "object", "properties": {"command": {"type": "string"}}},
}


def main(steps: int) -> None:
    client = anthropic.Anthropic()
    messages: list[Any] = [{"role": "user", "content": "Read the files."}]
    for _ in range(steps + 1):
        reply = client.messages.create(
            model="claude-sonnet-5-6", max_tokens=8192, tools=[BASH], messages=messages
        )
        # As plain data, or the SDK would convert each earlier reply again at every step.
        call: Any = reply.content[0].to_dict()
        ran = subprocess.run(["bash", "-c", call["input"]["command"]], capture_output=True)
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": ran.stdout.decode()}
        messages += [
            {"role": "assistant", "content": [call]},
            {"role": "user", "content": [result]},
        ]


if __name__ == "__main__":
    main(int(sys.argv[1]))
