"""Carries the files of a creature's trial tasks into an archive, and out of it."""

import os
from pathlib import PurePosixPath

from pydantic import BaseModel, Field

from orchestrator.archive.container import TASKS, InvalidArchive, LeftOut, Reader, Writer
from orchestrator.archive.redaction import ExportRedactor
from orchestrator.errors import TorporError
from orchestrator.home.disk import write_file
from orchestrator.home.paths import CreaturePaths
from orchestrator.text import brief

_MOST_TASK_FILES = 10_000


class _TaskFile(BaseModel):
    path: str = Field(max_length=1000)
    executable: bool = False


def _is_safe(path: str) -> bool:
    """Tells whether a path stays inside the tasks' folder and cannot pass for a file of git's."""
    parts = path.split("/")
    return all(
        part not in ("", ".", "..") and part.lower() not in (".git", "head") for part in parts
    )


def write_tasks(creature: CreaturePaths, archive: Writer, scrub: ExportRedactor) -> list[LeftOut]:
    left_out = []
    with archive.member(TASKS) as put:
        for file in sorted(path for path in creature.tasks.rglob("*") if not path.is_dir()):
            name = os.fsencode(file.relative_to(creature.tasks)).decode(errors="replace")
            if file.is_symlink() or not file.is_file() or not _is_safe(name):
                left_out.append(LeftOut(where=f"tasks/{name}", why="It is a link, or git's own."))
                continue
            data = file.read_bytes()
            if secret := scrub.found_in(data):
                why = f"It holds the secret {secret}."
                left_out.append(LeftOut(where=f"tasks/{name}", why=why))
            else:
                put(_TaskFile(path=name, executable=bool(file.stat().st_mode & 0o100)), data)
    return left_out


def task_names(archive: Reader) -> list[str]:
    """Gives the tasks' names. Raises InvalidArchive unless all their files are safe to write."""
    names = []
    for number, (file, _) in enumerate(archive.records(TASKS, _TaskFile)):
        if not _is_safe(file.path):
            raise InvalidArchive(f"its tasks have the forbidden path {brief(file.path, 100)!r}")
        if number >= _MOST_TASK_FILES:
            raise InvalidArchive(f"its tasks may have {_MOST_TASK_FILES:,} files")
        names.append(PurePosixPath(file.path).parts[0].removesuffix(".toml"))
    return sorted(set(names))


def restore_tasks(archive: Reader, creature: CreaturePaths) -> None:
    for file, data in archive.records(TASKS, _TaskFile):
        try:
            write_file(creature.tasks / file.path, data, 0o755 if file.executable else 0o644)
        except OSError as error:
            raise TorporError(f"Could not write its tasks: {error.strerror}.") from None
