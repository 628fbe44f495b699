"""The files of `http` and MCP calls, which cross only through a sandbox's bounded transfer."""

import hashlib
from contextlib import suppress
from pathlib import PurePosixPath

from orchestrator.errors import Refused, TorporError
from orchestrator.host import Host
from orchestrator.sandbox import layout, transfer
from orchestrator.sandbox.workspaces import open_workspace
from orchestrator.text import clip
from orchestrator.waking import json_pick
from orchestrator.waking.message_files import read_files

_SHOWN = 20_000


def read_to_send(host: Host, typed: str) -> tuple[bytes, dict[str, str]]:
    """Gives a workspace file's bytes, and what the operator is shown of them."""
    ((name, content),) = read_files(host, [typed])
    digest = hashlib.sha256(content).hexdigest()
    facts = {"File, as it was when asked": f"{name}, {len(content):,} bytes, SHA-256 {digest}"}
    with suppress(UnicodeDecodeError):
        text = content.decode()
        heading = "Its text" if len(text) <= _SHOWN else "The start and the end of its text"
        facts[heading] = clip(text, _SHOWN)
    return content, facts


def require_valid_options(save_to: str, pick: str) -> None:
    """Refuses a wrong `save_to` or `pick` before the call whose result they are for."""
    if save_to:
        place_to_save(save_to)
    if pick:
        try:
            json_pick.require_valid(pick)
        except json_pick.CannotPick as error:
            raise Refused(f"`pick` must be JMESPath, as in [].title: {error}") from None


def place_to_save(typed: str) -> PurePosixPath:
    try:
        path = transfer.inside(typed)
    except TorporError as error:
        raise Refused(str(error)) from None
    if typed.endswith("/") or path == PurePosixPath(layout.WORKSPACE):
        raise Refused("`save_to` must name a file, and not a folder.")
    return path


def save(host: Host, typed: str, content: bytes) -> str:
    """Writes a response into the workspace without its secrets, and says what was written."""
    records = host.records
    path = place_to_save(typed)
    # These error handlers carry any bytes through unchanged, be they text or not.
    text = content.decode(errors="surrogateescape")
    content = records.journal.redact(text).encode(errors="surrogateescape")
    limits = records.settings.sandbox
    with open_workspace(host.sandbox, records.creature, limits, writable=True) as runner:
        transfer.write_in(runner, path.parent, transfer.as_parts({path.name: content}, ()))
    digest = hashlib.sha256(content).hexdigest()
    return f"[saved {len(content):,} bytes to {path}, SHA-256 {digest}]"
