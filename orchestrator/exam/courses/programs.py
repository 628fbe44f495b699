"""Gives a bundled course its hidden program."""

from pathlib import Path


def hidden_program(name: str) -> dict[str, bytes]:
    return {name: (Path(__file__).with_name("inside") / name).read_bytes()}
