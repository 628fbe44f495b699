"""Forking: a new creature with another's memory, history and workspace."""

import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import count, islice
from typing import Any

import tomlkit

from orchestrator.creator import probation
from orchestrator.creator.proposals import ProposalState, sync_with_git
from orchestrator.daemon import process as daemon
from orchestrator.home import attachments
from orchestrator.home.app_files import app_held
from orchestrator.home.disk import is_locked, write_file
from orchestrator.home.history import History
from orchestrator.home.paths import CreaturePaths
from orchestrator.host import GENOME, Records
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import Forked
from orchestrator.journal.store import Journal
from orchestrator.life import lost_events
from orchestrator.life.draft import FORK, drafted, require_free
from orchestrator.life.run_lock import require_workspace, run_lock
from orchestrator.sandbox.protocol import Progress, Sandbox
from orchestrator.sandbox.workspaces import copy_workspace
from orchestrator.settings.files import validate
from orchestrator.text import decode
from orchestrator.waking.ending import close_interrupted_wake
from orchestrator.waking.triggers import consent

# A list of what comes along, so that nothing added later, such as a secret, does by accident.
_COPIED = (".git", ".self", GENOME, "tasks", attachments.FOLDER)


def fork(
    parent: Records,
    name: str | None,
    number: int | None,
    chosen: Mapping[str, Mapping[str, Any]],
    paused: bool,
    progress: Progress,
    with_triggers: bool = False,
) -> Iterator[CreaturePaths]:
    """Gives each child as it is born."""
    children = _places(parent, name, number)
    require_free(children[0])
    validate(chosen, "Cannot fork")
    # The orchestrator lets go after each cycle, though it may be only for an instant.
    waits = daemon.is_up(parent.creature.home)
    if waits and is_locked(parent.creature.lock("life")):
        progress(f"Waiting for {parent.name} to sleep.")
    with run_lock(parent.creature, progress, wait=waits) as sandbox:
        require_workspace(parent.creature, sandbox)
        parent.journal.require_intact()
        lost_events.catch_up(parent)
        close_interrupted_wake(parent)
        probation.enforce(parent)
        for child in children:
            starts_paused = paused or parent.index.summary(parent.name).paused
            limits = parent.settings.sandbox
            with drafted(child, FORK, sandbox, limits, parent.clock, paused=starts_paused) as draft:
                _copy(parent, draft, chosen, sandbox)
                if with_triggers:
                    with Records(draft, parent.clock) as records:
                        consent.set_again(records, consent.of_creature(parent))
            yield child


def _places(parent: Records, name: str | None, number: int | None) -> list[CreaturePaths]:
    """Gives the name that was asked for, or else the first free ones with a number."""
    home = parent.creature.home
    if name and not number:
        return [home.place_for(name)]
    numbered = (home.place_for(f"{name or parent.name}-{suffix}") for suffix in count(1))
    free = (place for place in numbered if not place.root.exists())
    return list(islice(free, number or 1))


def _copy(
    parent: Records, draft: CreaturePaths, chosen: Mapping[str, Mapping[str, Any]], sandbox: Sandbox
) -> None:
    source = parent.creature
    settings = tomlkit.parse(decode(source.settings.read_bytes()))
    for section, values in chosen.items():
        settings.setdefault(section, {}).update(values)
    if "model" in chosen and parent.settings.model.wake:  # It would outrank the new default.
        settings["model"]["wake"] = chosen["model"]["default"]
    permissions = settings.get("permissions", {})
    for granted in [name for name, value in permissions.items() if value == "allow"]:
        del permissions[granted]  # The operator gave that right to the parent alone.
    settings.pop("forge", None)  # The same goes for its pull requests and its reviewers.
    settings.pop("app", None)  # And for its app, whose port the two could not share.
    write_file(draft.settings, tomlkit.dumps(settings).encode())
    with parent.history.exclusive():
        waiting = [p.id for p in sync_with_git(parent).values() if p.state == ProposalState.PENDING]
        for folder in _COPIED:
            if (source.root / folder).is_dir():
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
    with app_held(source):
        copy_workspace(sandbox, source, draft, parent.settings.sandbox)
