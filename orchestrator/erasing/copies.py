"""Names the copies of a text that erasing it from one creature does not reach."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from orchestrator.clock import Clock
from orchestrator.erasing.databases import ErasableJournal
from orchestrator.erasing.eraser import Eraser
from orchestrator.erasing.git_objects import Rewrite
from orchestrator.errors import FAULTS
from orchestrator.home import attachments
from orchestrator.home.damage import KEPT_BY_A_REPAIR
from orchestrator.home.paths import CreaturePaths
from orchestrator.host import GENOME

_NOT_SEARCHED = {"workspace", ".git", ".self", GENOME, ".cache", ".locks", attachments.FOLDER}


def remaining_copies(creature: CreaturePaths, eraser: Eraser, clock: Clock) -> list[str]:
    home = creature.home
    others = [home.place_for(name) for name in home.names() if name != creature.name]
    notes = [note for other in others for note in _in_another_creature(other, eraser, clock)]
    if (home.groups / ".git").is_dir() and Rewrite(home.groups, eraser).holding:
        notes.append(f"The git history of the groups' pools holds it: {home.groups}")
    skipped = [other.root for other in others]
    notes += [f"This file holds it: {path}" for path in _other_files(creature, eraser, skipped)]
    for kept in (creature.root / KEPT_BY_A_REPAIR, home.root / KEPT_BY_A_REPAIR):
        if kept.is_dir():
            notes.append(f"Damaged files cannot be searched in full. Delete them: {kept}")
    return [
        *notes,
        f"The workspace was not searched. Look with: torpor shell {creature.name}",
        "Archives, backups, alerts already sent and the model's provider keep what they have. "
        "If it is a credential, revoke it.",
    ]


def _in_another_creature(other: CreaturePaths, eraser: Eraser, clock: Clock) -> Iterator[str]:
    """Searches a creature such as a fork, in its journal and in its present memory."""
    try:
        with closing(ErasableJournal(other.journal, clock)) as journal:
            holds = journal.events_holding(eraser) or any(
                files_holding(folder, eraser)
                for folder in (other.memory, other.root / attachments.FOLDER)
            )
    except FAULTS:
        yield f"The creature {other.name} could not be searched."
        return
    if holds:
        yield f"The creature {other.name} holds it too. Run: torpor memory erase {other.name}"


def files_holding(folder: Path, eraser: Eraser) -> list[Path]:
    """Gives the files below a folder, hidden ones too, whose content holds the text."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and not path.is_symlink())
    return [path for path in files if eraser.is_in(path.read_bytes())]


def _other_files(creature: CreaturePaths, eraser: Eraser, skipped: list[Path]) -> list[Path]:
    """Searches the rest of the home: settings, secrets, tasks, logs and kept copies."""
    home = creature.home
    # Closing a database's file would drop the locks that this process has on it.
    databases = {
        f"{db}{end}" for db in (home.index, creature.journal) for end in ("", "-wal", "-shm")
    }
    found = []
    for folder, subfolders, names in os.walk(home.root):
        subfolders[:] = [
            name
            for name in subfolders
            if name not in _NOT_SEARCHED and Path(folder, name) not in skipped
        ]
        for path in (Path(folder, name) for name in names):
            if str(path) in databases or path == creature.watch or not path.is_file():
                continue
            with suppress(FileNotFoundError):
                if eraser.is_in(path.read_bytes()):
                    found.append(path)
    return sorted(found)
