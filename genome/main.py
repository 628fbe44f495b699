"""The dreamer's entry point. One run of this file is one wake."""

import os
import sys
from typing import TYPE_CHECKING

from channel import Channel
from mind import Mind

if TYPE_CHECKING:
    from shell import Shell


def make_shell() -> "Shell":
    """Its imports are half of the start-up, so they wait until the model is thinking."""
    from pathlib import Path

    from shell import Shell

    own_tools_first = {"PATH": f"{Path.home()}/.local/bin:{os.environ['PATH']}"}
    return Shell(lifeline=sys.stdin.fileno(), environment=own_tools_first)


def main() -> None:
    channel = Channel()
    Mind(channel, make_shell, wake=channel.receive()).live()


if __name__ == "__main__":
    main()
