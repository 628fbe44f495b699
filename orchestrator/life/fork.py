"""Forking: a new creature with another's memory, history and workspace."""

import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import count, islice
from typing import Any

import tomlkit

from orchestrator.creator import probation
from orchestrator.creator.proposals import ProposalState, settled
from orchestrator.home.disk import lock, write_file
from orchestrator.home.history import History
from orchestrator.home.paths import CreaturePaths
from orchestrator.host import GENOME, Records, make_workspace
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import Forked
from orchestrator.journal.store import Journal
from orchestrator.life.birth import clear_name, discard, require_free
from orchestrator.life.run_lock import run_lock
from orchestrator.sandbox.protocol import Progress, Sandbox
from orchestrator.sandbox.workspaces import copy_workspace
from orchestrator.schedule.plan import replan
from orchestrator.settings.files import validate
from orchestrator.text import decode
from orchestrator.waking.ending import close_interrupted_wake

# A list of what comes along, so that nothing added later, such as a secret, does by accident.
_COPIED = (".git", ".self", GENOME, "tasks")


def fork(
    parent: Records,
    name: str | None,
    number: int | None,
    chosen: Mapping[str, Mapping[str, Any]],
    paused: bool,
    progress: Progress,
) -> Iterator[CreaturePaths]:
    """Gives each child as it is born. Each is made aside and moved into place, whole."""
    home = parent.creature.home
    if name and not number:
        children = [home.place_for(name)]
    else:
        places = (home.place_for(f"{name or parent.name}-{n}") for n in count(1))
        children = list(islice((p for p in places if not p.root.exists()), number or 1))
    require_free(children[0])
    validate(chosen, "Cannot fork")
    with run_lock(parent.creature, progress) as sandbox:
        close_interrupted_wake(parent)
        probation.enforce(parent)
        for child in children:
            draft = replace(child, root=home.root / ".forked")
            with lock(home.root / ".locks" / "birth"):
                require_free(child)
                discard(draft, sandbox, parent.settings.sandbox)
                try:
                    _copy(parent, draft, chosen, sandbox)
                    clear_name(
                        child, parent.clock, paused or parent.index.summary(parent.name).paused
                    )
                    draft.root.rename(child.root)
                finally:
                    discard(draft, sandbox, parent.settings.sandbox)
            with Records(child, parent.clock) as records:
                replan(records)
            yield child


def _copy(
    parent: Records, draft: CreaturePaths, chosen: Mapping[str, Mapping[str, Any]], sandbox: Sandbox
) -> None:
    source = parent.creature
    draft.root.mkdir(mode=0o700)
    settings = tomlkit.parse(decode(source.settings.read_bytes()))
    for section, values in chosen.items():
        settings.setdefault(section, {}).update(values)
    if "model" in chosen and parent.settings.model.wake:  # It would outrank the new default.
        settings["model"]["wake"] = chosen["model"]["default"]
    write_file(draft.settings, tomlkit.dumps(settings).encode())
    with parent.history.exclusive():
        waiting = [p.id for p in settled(parent).values() if p.state == ProposalState.PENDING]
        for folder in (folder for folder in _COPIED if (source.root / folder).is_dir()):
            shutil.copytree(source.root / folder, draft.root / folder, symlinks=True)
        with (
            closing(sqlite3.connect(source.journal)) as old,
            closing(sqlite3.connect(draft.journal)) as new,
        ):
            old.backup(new)
    for proposal_id in waiting:
        History(draft, parent.clock).drop_branch(f"proposal/{proposal_id}")
    with Journal(draft.journal, parent.clock) as journal:
        journal.append(Phase.OPERATOR, Forked, parent.name, waiting=waiting)
    make_workspace(draft)
    copy_workspace(sandbox, source, draft, parent.settings.sandbox)
