"""The dreamer's entry point. One run of this file is one wake."""

import os
import sys
from pathlib import Path

from channel import Channel
from mind import Mind
from shell import Shell


def main() -> None:
    channel = Channel()
    own_tools_first = {"PATH": f"{Path.home()}/.local/bin:{os.environ['PATH']}"}
    shell = Shell(lifeline=sys.stdin.fileno(), environment=own_tools_first)
    Mind(channel, shell, wake=channel.receive()).live()


if __name__ == "__main__":
    main()
