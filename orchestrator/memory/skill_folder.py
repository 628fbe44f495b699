"""The scripts and references beside a SKILL.md. They come, go and return with their skill."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from orchestrator.home.history import Author, History
from orchestrator.home.snapshot import Snapshot
from orchestrator.memory import skill_file
from orchestrator.memory.changes import ChangeRecord
from orchestrator.memory.entries import Memory, Skill
from orchestrator.memory.page_undo import commits_around

FileChanges = dict[str, bytes | None]
"""New content by path in the memory's folder, or None to delete."""


def contents(memory_folder: Path, name: str) -> dict[str, bytes]:
    """Gives a skill's other files, by their paths in its folder."""
    files = Snapshot(memory_folder / "skills" / name)
    return {path: data for path, data in files.items() if path.lower() != "skill.md"}


def placed(name: str, files: Mapping[str, bytes | None]) -> FileChanges:
    return {f"skills/{name}/{path}": data for path, data in files.items()}


def orphaned(before: Memory, memory: Memory, present: Iterable[str]) -> FileChanges:
    """Deletes the files of the skills that have left memory, but none that were put by hand."""
    copied = {s.name for s in before.skills.values() if s.source or s.author == Author.IMPORT}
    gone = copied - _names(memory)
    return dict.fromkeys(_belonging_to(gone, present)) if gone else {}


def rescued(memory: Memory, edits: Mapping[str, bytes | None], history: History) -> FileChanges:
    """Brings back the files of a folder that the last commit deleted, if its skill stays."""
    names = {name for name in _names(memory) if edits.get(skill_file.path(name), b"") is None}
    paths = [path for path in _belonging_to(names, edits) if edits[path] is None]
    before = history.parent(history.head()) if paths else ""
    return {path: history.file(f".self/{path}", before) for path in paths}


def undone(before: Memory, memory: Memory, target: ChangeRecord, history: History) -> FileChanges:
    """Gives the skills that an undo has put back the files that they had then."""
    touched = {step.item.name for step in target.steps if isinstance(step.item, Skill)}
    back = {skill.name for skill in memory.skills.values() if skill != before.skill(skill.name)}
    commits = commits_around(history, target) if touched & back else None
    if commits is None:
        return {}
    changed = history.changed_paths(*commits, ".self")
    paths = _belonging_to(touched & back, (path.removeprefix(".self/") for path in changed))
    return {path: history.file(f".self/{path}", commits[0]) for path in paths}


def _names(memory: Memory) -> set[str]:
    return {skill.name for skill in memory.skills.values()}


def _belonging_to(names: set[str], paths: Iterable[str]) -> list[str]:
    folders = tuple(f"skills/{name}/" for name in names)
    inside = (path for path in paths if path.startswith(folders))
    return [path for path in inside if not skill_file.PATH.fullmatch(path)]
