"""Finds the skills in a folder or a git repository, and reads each one's folder whole."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath

from orchestrator.errors import Refused, TorporError
from orchestrator.home.file_listing import URL, Listed, listing
from orchestrator.home.git_clone import without_credentials
from orchestrator.memory import skill_file
from orchestrator.memory.entries import SKILL_LIMIT
from orchestrator.memory.files import tidy
from orchestrator.memory.page_file import page_name
from orchestrator.redaction.credential_shapes import holds_a_credential
from orchestrator.text import brief, decode

LONGEST_STEPS = 4 * SKILL_LIMIT
LARGEST_MB = 5
MOST_FILES = 500
_MOST_LISTED = 50_000
_MOST_MB_IN_ALL = 200
_NEVER_WANTED = (".git", "__pycache__", "node_modules", ".venv")
# The history and its archives keep no hidden file, no editor's backup and no part of a repository.
_NOT_KEPT = re.compile(
    r"(?:^|/)(?:[.#]|git~\d|HEAD$)|(?:~|\.swp)(?:/|$)"
    r"|[\x00-\x1f\\\u200c-\u206f\ufeff\ud800-\udfff]",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class SkillFolder:
    """A skill as it was found, with all that installing it would copy."""

    name: str
    description: str
    source: str
    folder: str
    """Where it is in its source."""
    steps: str
    """All of SKILL.md."""
    files: dict[str, bytes]
    """Its other files, by their paths in its folder."""

    def possible_credentials(self) -> list[str]:
        """Names the files with what looks like a credential, and may be an example or code."""
        texts = {path: data.decode("latin-1") for path, data in self.files.items()}
        texts["SKILL.md"] = self.steps
        return sorted(path for path, text in texts.items() if holds_a_credential(text))


@dataclass
class FoundSkills:
    skills: list[SkillFolder] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """The reason for each path that cannot come along."""


def find_skills(given: str, only: Collection[str] = ()) -> FoundSkills:
    """Reads the skills with these names, or all, however deep they lie. It follows no link."""
    source = without_credentials(given) if URL.match(given) else str(Path(given).absolute())
    wanted = set(map(page_name, only))
    found = FoundSkills()
    with listing(given, "skill", _NEVER_WANTED.__contains__) as files:
        listed = list(islice(files, _MOST_LISTED))
        if len(listed) == _MOST_LISTED:
            raise TorporError(f"{source} has too many files. Name the folder of one skill.")
        folders = _by_skill(listed, found)
        names = {folder: _name(folder, source, items) for folder, items in folders.items()}
        if unknown := wanted - set(names.values()):
            known = brief(", ".join(sorted(names.values())), 1000) or "none"
            raise TorporError(f"{source} has no skill {min(unknown)}. Its skills: {known}")
        room = _MOST_MB_IN_ALL << 20
        for folder, items in folders.items():
            if wanted and names[folder] not in wanted:
                continue
            try:
                if room < 0:
                    raise Refused(f"The skills before it take over {_MOST_MB_IN_ALL} MB.")
                skill = _read(names[folder], source, folder, items, found)
            except Refused as refusal:
                found.left_out[folder] = str(refusal)
            else:
                found.skills.append(skill)
                room -= sum(map(len, skill.files.values()))
    return found


def _by_skill(listed: list[Listed], found: FoundSkills) -> dict[str, dict[str, Listed]]:
    """Groups files under the outermost folder that has a SKILL.md, by their paths in that."""
    paths = [PurePosixPath(item.path) for item in listed]
    tops = {path.parent for path in paths if path.name.lower() == "skill.md"}
    folders: dict[str, dict[str, Listed]] = {}
    for path, item in zip(paths, listed, strict=True):
        top = next((parent for parent in reversed(path.parents) if parent in tops), None)
        if top is not None:
            inside = str(path.relative_to(top))
            key = "SKILL.md" if inside.lower() == "skill.md" else inside
            folders.setdefault(str(top), {})[key] = item
        elif item.read is None:
            found.left_out[item.path] = "It is a link or a special file, and none is followed."
    return folders


def _name(folder: str, source: str, items: dict[str, Listed]) -> str:
    """A skill has its folder's name. One that is the whole source may state a better one."""
    if folder != ".":
        return page_name(PurePosixPath(folder).name) or "skill"
    try:
        stated = skill_file.fields(_steps(items["SKILL.md"])).get("name", "")
    except Refused:
        stated = ""
    last = PurePosixPath(source.partition("#")[0]).name.removesuffix(".git")
    return page_name(stated) or page_name(last) or "skill"


def _read(
    name: str, source: str, folder: str, items: dict[str, Listed], found: FoundSkills
) -> SkillFolder:
    if any(other.name == name for other in found.skills):
        raise Refused("Another skill has its name.")
    steps = _steps(items["SKILL.md"])
    kept = {path: item for path, item in items.items() if not _NOT_KEPT.search(path)}
    if len(kept) > MOST_FILES or sum(item.size for item in kept.values()) > LARGEST_MB << 20:
        raise Refused(f"A skill may have {MOST_FILES} files and {LARGEST_MB} MB.")
    files = {}
    for path, item in items.items():
        if path not in kept:
            found.left_out[item.path] = "Memory keeps no hidden file, and none of such a name."
        elif path != "SKILL.md":
            try:
                files[path] = _content(item)
            except Refused as refusal:
                found.left_out[item.path] = str(refusal)
    return SkillFolder(name, skill_file.description(steps), source, folder, steps, files)


def _steps(item: Listed) -> str:
    too_long = f"Its SKILL.md is over {LONGEST_STEPS:,} characters."
    if item.size > 4 * LONGEST_STEPS:
        raise Refused(too_long)
    steps = tidy(decode(_content(item)))
    if len(steps) > LONGEST_STEPS:
        raise Refused(too_long)
    if not steps:
        raise Refused("Its SKILL.md is empty.")
    return steps


def _content(item: Listed) -> bytes:
    if item.read is None:
        raise Refused("It is a link or a special file, and none is followed.")
    try:
        return item.read()
    except OSError as error:
        raise Refused(f"It cannot be read: {error.strerror}.") from None
