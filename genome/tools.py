"""The tools that the mind runs itself, and the checking of their input."""

from datetime import datetime
from typing import Any

DEFAULT_TIMEOUT = 120
DEFAULT_WATCH = 300
TYPES: dict[str, tuple[type, ...]] = {"string": (str,), "number": (int, float), "boolean": (bool,)}


class BadCall(Exception):
    """Tells the model what was wrong with a call."""


def tool(name: str, description: str, required: list[str], **fields: tuple[str, str]) -> Any:
    properties = {key: {"type": kind, "description": say} for key, (kind, say) in fields.items()}
    schema = {"type": "object", "properties": properties, "required": required}
    return {"name": name, "description": description, "input_schema": schema}


DEFINITIONS = [
    tool(
        "bash",
        "Run a command. Each one starts in a new shell in /creature/workspace, with no input, "
        "so cd and variables do not carry over. A failure ends in [exit status N].",
        ["command"],
        command=("string", "The bash command."),
        timeout=("number", f"Seconds until it is killed. Default {DEFAULT_TIMEOUT}."),
    ),
    tool(
        "sleep",
        "End this wake. Give seconds or until, also with a watch. Later calls are not run.",
        [],
        seconds=("number", "How long to sleep."),
        until=("string", "When to wake, in your time zone, such as 2030-01-31T08:00."),
        summary=("string", "For your next wake and your operator: what is done, what is next."),
        idle=("boolean", "True if you only looked and found nothing to do."),
        watch_command=(
            "string",
            "To wait for something at no cost: a command that the host runs while you sleep, in "
            "your workspace, read-only. You are woken with its output when that changes. It must "
            "exit 0 only if it could look, and print no times or progress, as with `curl -fsS`. "
            "Run that very command with bash first.",
        ),
        watch_url=("string", "The same with a GET to one of your services. Call it once first."),
        watch_every=("number", f"Seconds between looks. Default {DEFAULT_WATCH}."),
    ),
    tool("see", "Look at a picture.", ["path"], path=("string", "An image file.")),
    tool(
        "progress",
        "Answer a progress check. Call it only when a message asks for one.",
        ["result"],
        result=("string", "What now exists or works that did not before. Empty if nothing."),
    ),
]


def checked(name: str, given: dict[str, Any]) -> dict[str, Any]:
    """The input of a call to one of our tools, if it fits the tool's schema."""
    schema = next(known["input_schema"] for known in DEFINITIONS if known["name"] == name)
    values = {key: given[key] for key in schema["properties"] if given.get(key) is not None}
    for key in schema["required"]:
        if key not in values:
            raise BadCall(f"{name} needs `{key}`. It takes: {', '.join(schema['properties'])}.")
    for key, value in values.items():
        kind = schema["properties"][key]["type"]
        if type(value) not in TYPES[kind]:
            raise BadCall(f"`{key}` must be a {kind}, and you gave {repr(value)[:80]}.")
        if kind == "number" and not 0 <= value < 1e12:
            raise BadCall(f"`{key}` must be a number of seconds, zero or more.")
    return values


def watch(given: dict[str, Any], services: list[str]) -> dict[str, Any] | None:
    command = given.get("watch_command", "").strip()
    url = given.get("watch_url", "").strip()
    if (command and url) or len(command + url) > 2000:
        raise BadCall("Give either `watch_command` or `watch_url`, in 2,000 characters at most.")
    if url and not url.startswith(tuple(services)):
        known = ", ".join(services) or "you have none"
        raise BadCall(f"`watch_url` must be at one of your services ({known}). Or watch a command.")
    every = min(given.get("watch_every") or DEFAULT_WATCH, 10**8)
    return {"command": command, "url": url, "every": every} if command or url else None


def sleep_seconds(given: dict[str, Any], now: str) -> float:
    if ("seconds" in given) == bool(given.get("until")):
        raise BadCall('sleep needs exactly one of `seconds` and `until`, as in {"seconds": 3600}.')
    if "seconds" in given:
        return float(given["seconds"])
    present = datetime.fromisoformat(now)
    try:
        until = datetime.fromisoformat(given["until"].strip())
    except ValueError:
        raise BadCall(f"`until` must be an ISO 8601 time, such as {now}.") from None
    # The sandbox's own zone knows when the clocks change, which a fixed offset does not.
    in_local_zone = present.astimezone().utcoffset() == present.utcoffset()
    if until.tzinfo is None and not (in_local_zone and present.year <= until.year < 9999):
        until = until.replace(tzinfo=present.tzinfo)
    seconds = until.timestamp() - present.timestamp()
    if seconds < 0:
        raise BadCall(f"That time has passed. It is now {now}.")
    return seconds
