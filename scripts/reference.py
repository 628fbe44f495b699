"""Rewrites the tables of commands, settings, routes and events in docs/ from the code."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer
from pydantic.fields import FieldInfo

from orchestrator.cli.main import app
from orchestrator.settings.files import described
from orchestrator.web.actions import ACTIONS
from orchestrator.web.api import READS
from scripts.event_reference import event_lines

DOCS = Path(__file__).resolve().parent.parent / "docs"


def command_rows(group: Any, prefix: str) -> Iterator[str]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from command_rows(command, f"{prefix} {name}")
        else:
            shown = [
                parameter for parameter in command.params if not getattr(parameter, "hidden", False)
            ]
            usage = " ".join([prefix, name, *map(spelling, shown)]).replace(" [--json]", "")
            yield f"| `{usage}` | {command.help.splitlines()[0]} |"


def spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        word = (parameter.metavar or parameter.name).strip("[]").upper()
    else:
        word = f"{parameter.opts[0]} {parameter.metavar or ''}".strip()
    return word if parameter.required else f"[{word}]"


def setting_rows() -> Iterator[str]:
    for key, field in described():
        default = "" if field.default is None else f"`{json.dumps(field.default)}`"
        yield f"| `{key}` | {default} | {field.description} |"


def input_spelling(key: str, field: FieldInfo) -> str:
    if field.is_required() or not field.default:
        return f"`{key}`"
    return f"`{key}` ({field.default})"


def route_rows() -> Iterator[str]:
    for method, handlers in (("GET", READS), ("POST", ACTIONS)):
        for handler in handlers:
            inputs = [
                input_spelling(key, field)
                for key, field in handler.inputs.model_fields.items()
                if f"{{{key}}}" not in handler.path
            ]
            summary = (handler.function.__doc__ or "").splitlines()[0]
            yield f"| `{method} /api{handler.path}` | {', '.join(inputs)} | {summary} |"


def pages() -> dict[Path, str]:
    commands = command_rows(typer.main.get_command(app), "torpor")
    tables = {
        DOCS / "commands.md": ["| command | does |", "|---|---|", *commands],
        DOCS / "settings.md": ["| setting | default | meaning |", "|---|---|---|", *setting_rows()],
        DOCS / "api.md": ["| route | takes (default) | does |", "|---|---|---|", *route_rows()],
        DOCS / "events.md": list(event_lines()),
    }
    written = {}
    for path, rows in tables.items():
        before, _, after = re.split(r"<!-- (?:generated|end) -->", path.read_text("utf-8"))
        written[path] = "\n".join([f"{before}<!-- generated -->", *rows, f"<!-- end -->{after}"])
    return written


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, "utf-8")
