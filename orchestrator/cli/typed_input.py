"""Reads what the operator gives a command: free words, a file, standard input or a secret."""

import getpass
import re
import sys
from pathlib import Path
from typing import Any

from typer.core import TyperCommand

from orchestrator.cli.terminal import progress
from orchestrator.errors import TorporError
from orchestrator.home.paths import expand_user, refuse_workspace
from orchestrator.text import decode

_NO_OPTION = re.compile(r"-(?!-?[a-zA-Z][\w-]*(=|$)|-?$)")
_MASK = "\0"
"""No argument can hold it, so it can stand before one that must not be read as an option."""
_MOST_BYTES = 1 << 20


class TakesFreeText(TyperCommand):
    """Takes an argument such as "- milk" or "-5 degrees" as text. A mistyped option still fails."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        masked = [_MASK + word if _NO_OPTION.match(word) else word for word in args]
        rest = super().parse_args(ctx, masked)
        ctx.params = {name: _unmasked(value) for name, value in ctx.params.items()}
        return rest


def _unmasked(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_unmasked(item) for item in value]
    return value.removeprefix(_MASK) if isinstance(value, str) else value


def read_file(file: Path) -> bytes:
    """Gives the start of a file. No text that a command takes is as long as that."""
    path = expand_user(file)
    try:
        refuse_workspace(path)
        with path.open("rb") as opened:
            return opened.read(_MOST_BYTES)
    except OSError as error:
        raise TorporError(f"{file} cannot be read: {error.strerror}.") from None


def read_standard_input(if_too_long: str = "") -> bytes:
    """`if_too_long` is advice for the error."""
    if sys.stdin.isatty():
        progress("Type the text, and end it with Ctrl-D.")
    piped = sys.stdin.buffer.read(_MOST_BYTES + 1)
    if len(piped) > _MOST_BYTES:
        raise TorporError(f"The input is far too long for this. {if_too_long}".strip())
    return piped


def read_secret(what: str) -> str:
    """Asks on a terminal without showing what is typed, and otherwise takes all of the input."""
    if sys.stdin.isatty():
        return getpass.getpass(f"{what} (not shown): ")
    return decode(read_standard_input())
