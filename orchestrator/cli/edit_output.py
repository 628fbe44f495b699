"""Prints what a command changed in memory, without making `--help` import memory's code."""

from typing import TYPE_CHECKING

from orchestrator.cli.terminal import output

if TYPE_CHECKING:
    from orchestrator.memory.operator_edits import EditResult


def output_edit(result: "EditResult", name: str, as_json: bool) -> None:
    from orchestrator.cli.show.memory_history import show_edit

    output(result, as_json, lambda done: show_edit(done, name))
