"""Carries the files of messages into a workspace and out of it, through a sandbox for files."""

import shlex
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from orchestrator.errors import Refused, TorporError
from orchestrator.home import attachments
from orchestrator.home.attachments import Upload
from orchestrator.host import Host
from orchestrator.journal import thread
from orchestrator.journal.events import Event
from orchestrator.journal.payloads import MessagePosted
from orchestrator.model.images import image_block
from orchestrator.model.reply import Block
from orchestrator.sandbox import layout, transfer
from orchestrator.sandbox.command_runner import CommandRunner
from orchestrator.sandbox.inside.picture import MOST_BYTES as MOST_PICTURE_BYTES
from orchestrator.sandbox.protocol import SandboxUnavailable
from orchestrator.sandbox.workspaces import open_workspace
from orchestrator.text import brief

_PICTURE_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")
_PICTURE_STARTS = (b"\x89PNG", b"\xff\xd8\xff")
_SCALING_SECONDS = 60


@dataclass
class Delivery:
    pictures: list[Block] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What the model should know of files that did not arrive, or cannot be shown."""


def deliver_files(host: Host, message: Event[MessagePosted]) -> Delivery:
    """Puts a message's files where its text says that they are, and readies its pictures."""
    delivery = Delivery()
    contents = {}
    places = thread.places_inside(message)
    for file, place in zip(message.data.get("files", []), places, strict=True):
        try:
            stored = attachments.path_of(host.records.creature, file["id"], file["name"])
            contents[PurePosixPath(place)] = stored.read_bytes()
        except OSError:
            delivery.notes.append(f"{place} did not arrive. Ask your operator to send it again.")
    if not contents:
        return delivery
    try:
        with _workspace(host, writable=True) as runner:
            for path, content in contents.items():
                transfer.write_in(runner, path.parent, transfer.as_parts({path.name: content}, ()))
                _add_if_a_picture(delivery, runner, path, content)
    except SandboxUnavailable:
        raise
    except TorporError as error:
        delivery.notes.append(f"Not all files of {message.label} arrived. {error}")
    return delivery


def _add_if_a_picture(
    delivery: Delivery, runner: CommandRunner, path: PurePosixPath, content: bytes
) -> None:
    if not (path.suffix.lower() in _PICTURE_ENDINGS or content.startswith(_PICTURE_STARTS)):
        return
    if len(content) <= MOST_PICTURE_BYTES:
        with suppress(Refused):
            delivery.pictures.append(image_block(content))
            return
    scaled = f"/tmp/picture-{len(delivery.pictures)}-{len(delivery.notes)}"
    command = shlex.join(["python3", "-I", f"{layout.KIT}/picture.py", str(path), scaled])
    try:
        result = runner.run(command, _SCALING_SECONDS)
        if result.status != 0:
            raise Refused(brief(result.output, 200))
        delivery.pictures.append(image_block(_read(runner, scaled, MOST_PICTURE_BYTES)))
    except Refused as refusal:
        delivery.notes.append(f"{path.name} cannot be shown as a picture: {refusal}")


def read_files(host: Host, typed: Sequence[str]) -> list[Upload]:
    """Reads the files that the creature wants to send. It refuses all if one cannot go."""
    if not typed:
        return []
    try:
        paths = list(dict.fromkeys(map(transfer.inside, typed)))
        with _workspace(host, writable=False) as runner:
            uploads = [(p.name, _read(runner, str(p), attachments.MOST_BYTES)) for p in paths]
    except (Refused, TorporError) as error:
        raise Refused(f"Nothing was sent. {error}") from None
    for name, content in uploads:
        text = content.decode(errors="replace")
        if host.records.journal.redact(text) != text:
            raise Refused(f"Nothing was sent. {name} holds one of the operator's secrets.")
    return uploads


def _read(runner: CommandRunner, path: str, limit: int) -> bytes:
    content = bytearray()
    for part in runner.pack(path, with_top=True):
        if part.kind == "folder":
            raise Refused(f"{brief(path, 200)} is a folder. Make an archive of it.")
        if part.kind not in ("file", "more"):
            raise Refused(f"{brief(path, 200)} is no file that can be read in the workspace.")
        content += part.data
        if len(content) > limit:
            raise Refused(f"{brief(path, 200)} is over the limit of {limit / (1 << 20):.3g} MB.")
    return bytes(content)


def _workspace(host: Host, *, writable: bool) -> AbstractContextManager[CommandRunner]:
    records = host.records
    limits = records.settings.sandbox
    return open_workspace(host.sandbox, records.creature, limits, writable=writable)
