"""Installing and listing a creature's skills."""

from __future__ import annotations

import builtins
import os
from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.actions.operation import CreatureActions
from orchestrator.errors import NotFound, TorporError
from orchestrator.memory import skill_folder
from orchestrator.memory.operator_edits import EditResult, MemoryEditor
from orchestrator.memory.skill_source import FoundSkills, find_skills
from orchestrator.text import brief


@dataclass(frozen=True)
class SkillSummary:
    id: str
    name: str
    description: str
    author: str
    source: str
    """Where it was installed from, or ""."""
    files: list[str]
    """The files beside its SKILL.md."""


class SkillActions(CreatureActions):
    """`creature.skills`: its procedures, each a folder."""

    def list(self) -> builtins.list[SkillSummary]:
        """Gives every skill with the names of its files."""
        with self._target.reading() as records:
            return [
                SkillSummary(
                    id=skill.id,
                    name=skill.name,
                    description=skill.text,
                    author=skill.author,
                    source=skill.source,
                    files=[*skill_folder.contents(records.memory.folder, skill.name)],
                )
                for skill in records.memory.read().skills.values()
            ]

    def preview(self, source: str | os.PathLike[str], *, only: Sequence[str] = ()) -> FoundSkills:
        """Reads the skills in a folder or at a git URL, or `only` some. It changes nothing."""
        found = find_skills(os.fspath(source), only)
        if not found.skills:
            reasons = [f"{path}: {why}".removeprefix(".: ") for path, why in found.left_out.items()]
            why = " ".join(reasons[:3]) or "A skill is a folder with a SKILL.md."
            raise TorporError(f"There is no skill to install. {why}")
        return found

    def install(
        self, source: str | os.PathLike[str] | FoundSkills, *, only: Sequence[str] = ()
    ) -> EditResult:
        """Copies skills in, in the place of those with their names.

        Given what `preview` found, it installs exactly that.
        """
        found = source if isinstance(source, FoundSkills) else self.preview(source, only=only)
        with self._target.changing() as operation:
            records = operation.records
            editor = MemoryEditor(records.memory, records.name, records.settings, records.clock)
            return editor.install_skills(found.skills)

    def remove(self, *names: str) -> EditResult:
        """Retires skills, and deletes their files. `memory.undo` brings both back."""
        with self._target.changing() as operation:
            records = operation.records
            memory = records.memory.read()
            for name in names:
                if not (memory.skill(name) or name in memory.skills):
                    raise NotFound(
                        f"{records.name} has no skill {brief(name, 80)}. "
                        f"`torpor skill list {records.name}` shows them."
                    )
            editor = MemoryEditor(records.memory, records.name, records.settings, records.clock)
            return editor.forget(names, "")
