"""Finds a course by its name or its file, and makes it for a seed."""

import random
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from orchestrator.errors import FAULTS, NotFound, TorporError
from orchestrator.exam.course import FORMAT, Course
from orchestrator.exam.courses import database, quirks, reviews
from orchestrator.home.paths import Home, refuse_workspace
from orchestrator.home.versions import require_known_version
from orchestrator.text import brief, decode

CourseMaker = Callable[[int, int], Course]
"""Makes a course from a seed and a number of episodes."""
BUNDLED = {"reviews": reviews, "quirks": quirks, "database": database}
_DEFAULT_EPISODES = 8
_MOST_BYTES = 20_000_000
_MOST_FILES = 2000


@dataclass(frozen=True)
class CourseListing:
    """A course that `torpor exam --course` takes by name. A bundled one has no path."""

    name: str
    about: str
    path: str | None
    problem: str = ""
    """Why its file cannot be used, if it cannot."""


def listings(home: Home) -> list[CourseListing]:
    found = {name: CourseListing(name, module.ABOUT, None) for name, module in BUNDLED.items()}
    for name, path in _own(home).items():
        try:
            found[name] = CourseListing(name, brief(_read(path, 0).purpose, 200), str(path))
        except FAULTS as error:
            found[name] = CourseListing(name, "", str(path), problem=str(error))
    return list(found.values())


def make_course(
    home: Home, given: str | Path | Course | CourseMaker, seed: int, episodes: int | None
) -> Course:
    """Without a number of episodes, a written course has all of its own."""
    source = _find(home, str(given), seed) if isinstance(given, str | Path) else given
    if not isinstance(source, Course):
        source = source(seed, episodes or _DEFAULT_EPISODES)
    return source.model_copy(update={"episodes": source.episodes[:episodes]})


def _own(home: Home) -> dict[str, Path]:
    return {_name_of(path): path for path in sorted(home.courses.glob("[!.#]*.toml"))}


def _name_of(path: Path) -> str:
    return "-".join(path.stem.lower().split())


def _find(home: Home, given: str, seed: int) -> Course | CourseMaker:
    own = _own(home)
    if given in own:
        return _read(own[given], seed)
    if given in BUNDLED:
        maker: CourseMaker = BUNDLED[given].make
        return maker
    if Path(given).is_file():
        refuse_workspace(Path(given))
        return _read(Path(given), seed)
    known = ", ".join(BUNDLED | own)
    raise NotFound(f"There is no course {brief(given, 80)!r}. Name a TOML file, or: {known}.")


def _read(path: Path, seed: int) -> Course:
    """Reads a course's TOML file, and `files/` and `hidden/` in the folder of the same name."""
    folder = path.with_suffix("")
    beside = [file for file in sorted(folder.rglob("*")) if file.is_file()]
    size = sum(file.stat().st_size for file in (path, *beside))
    if len(beside) > _MOST_FILES or size > _MOST_BYTES:
        raise TorporError(f"{path}: a course may have {_MOST_FILES:,} files and 20 MB.")
    try:
        values = tomllib.loads(decode(path.read_bytes(), path))
    except tomllib.TOMLDecodeError as error:
        raise TorporError(f"{path} is not valid TOML: {error}.") from None
    require_known_version(path, values.get("format"), FORMAT)
    shuffles = values.pop("shuffle", False)
    if not isinstance(shuffles, bool):
        raise TorporError(f"{path}: `shuffle` should be true or false, without quotes.")
    try:
        course = Course.model_validate({"name": _name_of(path), **values})
    except ValidationError as error:
        raise TorporError(f"{path}: {_first_problem(error)}") from None
    episodes = list(course.episodes)
    if shuffles:
        random.Random(seed).shuffle(episodes)
    inside = partial(_files_in, beside)
    return course.model_copy(
        update={
            "episodes": episodes,
            "files": inside(folder / "files") | course.files,
            "hidden": inside(folder / "hidden") | course.hidden,
        }
    )


def _files_in(files: list[Path], folder: Path) -> dict[str, bytes]:
    within = (file for file in files if file.is_relative_to(folder))
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in within}


def _first_problem(error: ValidationError) -> str:
    problems = error.errors()
    # A misspelt key is also reported as a missing one, which says less.
    problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
    key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return f"`{brief(key, 80)}` is unknown. docs/exam.md lists the keys of a course."
    return f"`{brief(key, 80)}`: {problem['msg'].removeprefix('Value error, ')}."
