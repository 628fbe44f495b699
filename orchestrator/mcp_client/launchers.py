"""Splits a command such as `uvx PACKAGE`, which downloads and runs, into those two steps.

The server then needs no network to start, and stays at the version that the operator was shown.
"""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from orchestrator.errors import TorporError
from orchestrator.mcp_client.servers import McpSandbox

_PIP = ["python3", "-m", "pip", "install", "--user", "--quiet", "--no-cache-dir"]
_WITHOUT_EFFECT = ("-q", "--quiet", "-y", "--yes")


def without_launcher(command: Sequence[str], sandbox: McpSandbox) -> tuple[list[str], McpSandbox]:
    """An operator who gives an image or an `install` has said where the program comes from."""
    program = PurePosixPath(command[0]).name
    words = list(command[1:])
    if program in ("docker", "podman"):
        raise TorporError(
            "A server runs in a sandbox already, where there is no Docker. Give the command that "
            "its image runs, with --image or --install."
        )
    if sandbox.image or sandbox.install:
        return list(command), sandbox
    if program == "uvx":
        return _from_pip(words, sandbox)
    if program == "pipx" and words[:1] == ["run"]:
        return _from_pip(words[1:], sandbox)
    if program == "npx":
        return _from_npm(words, sandbox)
    if program == "python":  # Debian has only the longer name.
        return ["python3", *words], sandbox
    return list(command), sandbox


def _from_pip(words: list[str], sandbox: McpSandbox) -> tuple[list[str], McpSandbox]:
    options, rest = _split_options(words, ("--from", "--spec", "--with"))
    requirement = rest[0].removesuffix("@latest").replace("@", "==")
    packages = [value for _, value in options]
    if all(option == "--with" for option, _ in options):
        packages.append(requirement)
    program = re.split(r"[\[=<>~!]", requirement)[0]
    install = shlex.join([*_PIP, "--no-warn-script-location", *packages])
    return [program, *rest[1:]], replace(sandbox, install=install)


def _from_npm(words: list[str], sandbox: McpSandbox) -> tuple[list[str], McpSandbox]:
    options, rest = _split_options(words, ("--package", "-p"))
    named = [f"--package={value}" for _, value in options]
    install = shlex.join(["npx", "--yes", *(named or [f"--package={rest[0]}"]), "--", "true"])
    packages = tuple(dict.fromkeys([*sandbox.packages, "nodejs", "npm"]))
    command = ["npx", "--yes", "--offline", *named, *rest]
    return command, replace(sandbox, install=install, packages=packages)


def _split_options(
    words: list[str], known: Sequence[str]
) -> tuple[list[tuple[str, str]], list[str]]:
    """Gives the launcher's options with their values, and the words from the program on."""
    options = []
    rest = list(words)
    while rest and rest[0].startswith("-"):
        option, _, value = rest.pop(0).partition("=")
        if option in known and (value or rest):
            options.append((option, value or rest.pop(0)))
        elif option not in _WITHOUT_EFFECT:
            raise TorporError(
                f"Torpor does not know the launcher's option {option}. Say how the server is "
                "installed with --install, and give the command that then runs it."
            )
    if not rest:
        raise TorporError("The command names no package to run.")
    return options, rest
