"""Checks a settings file, and turns the lines that cannot be used into comments."""

import tomllib
from contextlib import closing
from pathlib import Path

import tomlkit

from orchestrator.errors import TorporError
from orchestrator.home.damage import Damaged
from orchestrator.home.disk import write_file
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.home.versions import TooNew
from orchestrator.repair.workshop import Workshop
from orchestrator.sandbox.backends import pick_sandbox
from orchestrator.settings.files import check_file, creature_settings, read_values
from orchestrator.settings.schema import FORMAT
from orchestrator.text import brief, decode

_MOST_BYTES = 100_000
_LONGEST_VALUE_LINES = 100


def check_home(home: Home) -> None:
    _check(home.settings)


def check_creature(creature: CreaturePaths) -> None:
    if not creature.settings.exists():
        raise Damaged(creature.settings, "is missing")
    _check(creature.settings)


def _check(path: Path) -> None:
    try:
        read_values(path)
    except TooNew:
        raise
    except TorporError as error:
        problem = str(error).removeprefix(str(path)).rstrip(".")
        if problem.startswith(": "):
            problem = f"cannot be used{problem}"
        raise Damaged(path, problem.strip()) from error


def check_backend(creature: CreaturePaths) -> None:
    if creature_settings(creature).sandbox.backend is None:
        raise Damaged(creature.settings, "names no sandbox")


def mend_home(home: Home, workshop: Workshop) -> str:
    return _mend(home.settings, workshop)


def mend_creature(creature: CreaturePaths, workshop: Workshop) -> str:
    if creature.settings.exists():
        return _mend(creature.settings, workshop)
    write_file(creature.settings, f"format = {FORMAT}\n".encode())
    return "Its own settings, such as its budget and its network. The home's apply."


def mend_backend(creature: CreaturePaths, workshop: Workshop) -> str:
    document = tomlkit.parse(decode(creature.settings.read_bytes()))
    with closing(pick_sandbox(creature.home, None, workshop.progress)) as sandbox:
        document.setdefault("sandbox", {})["backend"] = sandbox.name
    write_file(creature.settings, tomlkit.dumps(document).encode())
    return f"Any other setting that the file had lost. See `torpor config show {creature.name}`."


def _mend(path: Path, workshop: Workshop) -> str:
    ahead = decode(path.read_bytes()[:_MOST_BYTES]).splitlines()
    kept: list[str] = []
    dropped = []
    while ahead:
        size = _usable_lines(path, kept, ahead)
        if size:
            kept += ahead[:size]
        else:
            dropped.append(len(kept) + 1)
            kept.append("# " + "".join(filter(str.isprintable, ahead[0])))
        del ahead[: size or 1]
    workshop.keep_copy(path)
    write_file(path, "".join(f"{line}\n" for line in kept).encode(), path.stat().st_mode & 0o777)
    lines = brief(", ".join(map(str, dropped)), 100)
    return f"The settings in these lines, which are comments now: {lines}." if dropped else ""


def _usable_lines(path: Path, kept: list[str], ahead: list[str]) -> int:
    """Counts the lines ahead that make one valid statement, which is 0 if none do."""
    most = _LONGEST_VALUE_LINES if "=" in ahead[0] else 1
    for size in range(1, min(len(ahead), most) + 1):
        try:
            check_file(tomllib.loads("\n".join(kept + ahead[:size])), path, str(path))
        except tomllib.TOMLDecodeError:
            continue
        except TorporError:
            return 0
        return size
    return 0
