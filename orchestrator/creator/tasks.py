"""The operator's small tasks for trials. Their folders are mounted in no sandbox."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from orchestrator.errors import NotFound, TorporError
from orchestrator.home.disk import write_file
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.home.versions import require_known_version
from orchestrator.memory.entries import PURPOSE_LIMIT
from orchestrator.text import brief, decode

FORMAT = 1
COMMAND = r"^[^\x00]*[^\s\x00][^\x00]*$"
_EXAMPLES = Path(__file__).with_name("examples")
_MAX_BYTES = 20_000_000
_MAX_FILES = 2000
_LONGEST_NAME = 255


class _TaskFile(BaseModel):
    model_config = ConfigDict(extra="forbid")
    format: int = FORMAT
    purpose: str = Field(pattern=r"\S", max_length=PURPOSE_LIMIT)
    check: str = Field(pattern=COMMAND, max_length=50_000)
    files: dict[str, str] = {}


@dataclass(frozen=True)
class Task:
    name: str
    path: str
    purpose: str
    check: str
    files: dict[str, bytes]
    executable: frozenset[str]


def tasks(home: Home, creature: CreaturePaths | None) -> list[Task]:
    """Gives the home's tasks and the creature's own. Of two with one name, its own wins."""
    folders = [home.tasks]
    if creature:
        folders.append(creature.tasks)
    paths = {path.stem: path for folder in folders for path in folder.glob("[!.#]*.toml")}
    try:
        return [_read(paths[name]) for name in sorted(paths)]
    except OSError as error:
        raise TorporError(f"Cannot read the task {error.filename}: {error.strerror}.") from None


def require_tasks(creature: CreaturePaths) -> list[Task]:
    found = tasks(creature.home, creature)
    if not found:
        raise TorporError(
            f"There are no tasks for a trial. Put some in {creature.home.tasks}, or start from "
            "Torpor's own: torpor tasks examples"
        )
    return found


def picked(found: list[Task], names: Sequence[str]) -> list[Task]:
    """Gives the tasks with these names, or all of them if there are no names."""
    wanted = {name.strip().removesuffix(".toml") for name in names}
    if unknown := wanted - {task.name for task in found}:
        known = brief(", ".join(task.name for task in found), 500)
        raise NotFound(f"There is no task {brief(min(unknown), 80)!r}. The tasks are: {known}.")
    return [task for task in found if task.name in wanted or not wanted]


def add_examples(home: Home) -> list[Path]:
    """Copies Torpor's example tasks into the home, and leaves one of the same name as it is."""
    new = [
        path for path in sorted(_EXAMPLES.glob("*.toml")) if not (home.tasks / path.name).exists()
    ]
    for path in new:
        write_file(home.tasks / path.name, path.read_bytes())
    return [home.tasks / path.name for path in new]


def _read(path: Path) -> Task:
    """Reads a task from its TOML file, and from the folder of the same name beside it."""
    folder = path.with_suffix("")
    beside = [file for file in sorted(folder.rglob("*")) if file.is_file()]
    if len(beside) > _MAX_FILES or sum(p.stat().st_size for p in (path, *beside)) > _MAX_BYTES:
        raise TorporError(f"{path}: a task may have {_MAX_FILES:,} files and 20 MB. Keep it small.")
    written = _parse(path)
    named = {file.relative_to(folder).as_posix(): file for file in beside}
    files = checked_files(path, written.files, {n: file.read_bytes() for n, file in named.items()})
    executable = frozenset(name for name, file in named.items() if file.stat().st_mode & 0o100)
    return Task(path.stem, str(path), written.purpose, written.check, files, executable)


def checked_files(task: Path, texts: Mapping[str, str], more: dict[str, bytes]) -> dict[str, bytes]:
    """Puts a task's files together, and refuses those that a workspace cannot hold."""
    files = more | {_path_in_workspace(task, name): text.encode() for name, text in texts.items()}
    for name in files:
        if any(str(parent) in files for parent in PurePosixPath(name).parents):
            raise TorporError(f"{task}: the folder of {brief(name, 80)!r} is a file too.")
    return files


def _parse(path: Path) -> _TaskFile:
    try:
        values = tomllib.loads(decode(path.read_bytes(), path))
        require_known_version(path, values.get("format"), FORMAT)
        return _TaskFile.model_validate(values)
    except tomllib.TOMLDecodeError as error:
        raise TorporError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        problem = error.errors()[-1]
        key = ".".join(map(str, problem["loc"]))
        raise TorporError(
            f"{path}: `{key}` is missing, unknown, empty or too long. A task has `purpose`, "
            '`check` and, under [files], texts by quoted name: "a.py" = "…".'
        ) from None


def _path_in_workspace(task: Path, name: str) -> str:
    """Normalises the name of a task's file, and refuses one that a workspace cannot hold."""
    inside = PurePosixPath(name)
    if inside.is_absolute() or ".." in inside.parts or not inside.parts or "\0" in name:
        raise TorporError(f"{task}: the file {brief(name, 80)!r} is not inside the workspace.")
    if len(name.encode()) > _LONGEST_NAME:
        raise TorporError(f"{task}: the file {brief(name, 80)!r} has too long a name.")
    return str(inside)
