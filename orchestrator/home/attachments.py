"""The files that went with a creature's messages, in either direction. The host keeps a copy."""

import re
from collections.abc import Sequence
from pathlib import Path

from orchestrator.errors import TorporError
from orchestrator.home.disk import write_file
from orchestrator.home.paths import CreaturePaths, expand_user, is_a_home, refuse_workspace
from orchestrator.text import brief, short_hash

FOLDER = "attachments"
MOST_FILES = 10
MOST_MB = 20
MOST_BYTES = MOST_MB << 20
_NAME_BYTES = 120

Upload = tuple[str, bytes]
"""A file's name and its content."""


def safe_name(name: str) -> str:
    """Gives a name that is one plain part of a path, and harmless in a shell and on a terminal."""
    last = name.replace("\\", "/").rpartition("/")[2]
    plain = re.sub(r"[^\w.+-]", "_", last)
    ending = plain.encode()[-_NAME_BYTES:].decode(errors="ignore")
    return ending.lstrip(".-") or "file"


def path_of(creature: CreaturePaths, id: str, name: str) -> Path:
    return creature.root / FOLDER / safe_name(id) / safe_name(name)


def store(creature: CreaturePaths, upload: Upload) -> tuple[str, str]:
    """Keeps a file, and gives the id and the name by which `path_of` finds it."""
    name, content = upload
    id = short_hash(content)
    write_file(path_of(creature, id, name), content, 0o600)
    return id, safe_name(name)


def read_uploads(files: Sequence[str | Path | Upload]) -> list[Upload]:
    """Reads what the operator wants to send, and holds it to the limits."""
    if isinstance(files, str | Path):
        files = [files]
    if len(files) > MOST_FILES:
        raise TorporError(f"A message can carry {MOST_FILES} files. Send the rest in another.")
    uploads = [file if isinstance(file, tuple) else _read(file) for file in files]
    for name, content in uploads:
        if len(content) > MOST_BYTES:
            raise TorporError(
                f"{brief(name, 100)} is over the limit of {MOST_MB} MB for a file in a message, "
                "so nothing was sent. Use `torpor cp` for it."
            )
    return uploads


def _read(typed: str | Path) -> Upload:
    path = expand_user(typed)
    shown = brief(str(typed), 200)
    try:
        refuse_workspace(path)
        if path.is_dir():
            raise TorporError(f"{shown} is a folder. Name its files, or use `torpor cp`.")
        if not path.is_file():
            raise TorporError(f"There is no file {shown}.")
        folders = path.resolve().parents
        was_sent_before = len(folders) > 1 and folders[1].name == FOLDER
        if any(map(is_a_home, folders)) and not was_sent_before:
            raise TorporError(f"{shown} is in a home of Torpor's, which no creature may be shown.")
        with path.open("rb") as file:
            return path.name, file.read(MOST_BYTES + 1)
    except OSError as error:
        raise TorporError(f"Cannot read {shown}: {error.strerror}.") from None
