"""Gets a picture ready for the model: small enough for the channel, and for the API."""

import base64
import shlex
from pathlib import Path

from shell import Shell
from tools import BadCall

SCALER = "/opt/torpor/kit/picture.py"  # The host puts it in every sandbox.
MOST_BYTES = 700_000
READY = Path("/tmp/picture-for-the-model")


def look(shell: Shell, path: str) -> tuple[str, str]:
    """A caption, and the picture in base64. A command does the work, so it cannot hang the mind."""
    result = shell.run(shlex.join(["python3", SCALER, path, str(READY)]), 60)
    if result.status != 0:
        raise BadCall(f"Cannot show {path}: {result.output[-300:]}")
    return result.output, base64.b64encode(READY.read_bytes()[:MOST_BYTES]).decode()
