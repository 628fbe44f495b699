"""The work that every contestant does: to print one file after another with bash."""

import argparse
import difflib
import inspect
import json
from functools import cache
from pathlib import Path
from typing import Any

STEPS = 80
OUTPUT_BYTES = 2000


class Void(Exception):
    """A contestant did not do the work, so its time means nothing."""


@cache
def outputs() -> list[str]:
    """Returns pieces of source code, which costs more to index and escape than digits would."""
    source = inspect.getsource(argparse) + inspect.getsource(difflib)
    text = source.encode("ascii", "replace").decode()
    size = OUTPUT_BYTES - 2
    # Between bars, since a contestant may strip the white space at the ends.
    return [f"|{text[step * size : (step + 1) * size]}|" for step in range(STEPS)]


def command(step: int) -> str:
    return f"cat {step}.txt"


def lay_out(folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    for step, output in enumerate(outputs()):
        file = folder / f"{step}.txt"
        file.write_text(output)
        file.chmod(0o644)
    return folder


def verify(who: str, request: bytes, steps: int) -> None:
    """Raises unless the request holds the whole output of each of the first steps, in order."""
    blocks = (
        block
        for message in json.loads(request)["messages"]
        if isinstance(message["content"], list)
        for block in message["content"]
    )
    found = [_output(block["content"]) for block in blocks if block["type"] == "tool_result"]
    if found != outputs()[:steps]:
        raise Void(f"{who} did not send the whole output of {steps} commands.")


def _output(content: str | list[dict[str, Any]]) -> str:
    text = content if isinstance(content, str) else content[0]["text"]
    if text.startswith("{"):  # mini-swe-agent wraps an output in JSON.
        return str(json.loads(text)["output"])
    return text
