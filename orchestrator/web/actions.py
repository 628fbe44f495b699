"""What a form or the JSON API can change. The first line of each docstring goes into the manual."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from orchestrator.actions import control
from orchestrator.actions import review as deciding
from orchestrator.actions.memory import curating
from orchestrator.creator import probation
from orchestrator.creator.proposals import Proposal, find
from orchestrator.host import Records
from orchestrator.life import birth
from orchestrator.life.spawn_options import SpawnOptions
from orchestrator.memory.operator_edits import EditResult, MemoryEditor
from orchestrator.text import count
from orchestrator.views.status import status
from orchestrator.web.routing import CREATURE, Handlers, Site

_progress = logging.getLogger("torpor").info


@dataclass(frozen=True)
class ActionResult:
    result: object
    """For the API."""
    notice: str
    """For the page."""
    page: str | None = None
    """Where the browser goes next, if not back."""
    undo: str | None = None
    """The action that takes it back."""


ACTIONS: Handlers[ActionResult] = Handlers()
_ENTRY, _PROPOSAL = f"{CREATURE}/memory/{{id}}", f"{CREATURE}/proposals/{{id}}"


@ACTIONS.at("/creatures")
def spawn(
    site: Site,
    name: str = "",
    purpose: str = "",
    budget: float | None = None,
    model: str | None = None,
    schedule: str | None = None,
    allow: str = "",
) -> ActionResult:
    """As `torpor spawn`. `allow` holds hosts, with commas between."""
    outfit = SpawnOptions(model, budget, schedule, allow=[allow] if allow.strip() else [])
    newborn = birth.spawn(
        site.home, name.strip(), purpose, outfit.settings(), site.clock, _progress
    )
    with Records(newborn.creature, site.clock) as records:
        notes = [f"Spawned {records.name}.", control.why_not_now(records), *newborn.warnings]
        return ActionResult(status(records), " ".join(notes), f"/creatures/{records.name}")


@ACTIONS.at(f"{CREATURE}/tell")
def tell(records: Records, text: str = "") -> ActionResult:
    """As `torpor tell`."""
    message = control.tell(records, text)
    notice = f"{records.name} will read that at its next turn. {control.why_not_now(records)}"
    return ActionResult(message.as_json(), notice)


@ACTIONS.at(f"{CREATURE}/wake")
def wake(records: Records) -> ActionResult:
    """As `torpor wake`."""
    control.rouse(records)
    notice = f"{records.name} is due to wake now. {control.why_not_now(records)}"
    return ActionResult(status(records), notice)


@ACTIONS.at(f"{CREATURE}/pause")
def pause(records: Records) -> ActionResult:
    """As `torpor pause`."""
    control.pause(records)
    return ActionResult(status(records), f"{records.name} is paused.")


@ACTIONS.at(f"{CREATURE}/resume")
def resume(records: Records) -> ActionResult:
    """As `torpor resume`."""
    control.resume(records)
    return ActionResult(
        status(records), f"{records.name} may wake again. {control.why_not_now(records)}"
    )


def _curate(
    records: Records, notice: str, work: Callable[[MemoryEditor], EditResult]
) -> ActionResult:
    with curating(records) as curator:
        done = work(curator)
    if done.id is None:
        return ActionResult(done, " ".join(["Nothing had to change.", *done.notes]))
    undo = f"/creatures/{records.name}/changes/{done.id}/undo"
    return ActionResult(done, " ".join([notice, *done.notes]), undo=undo)


@ACTIONS.at(f"{_ENTRY}/pin")
def pin(records: Records, id: str) -> ActionResult:
    """As `torpor memory pin`."""
    return _curate(records, f"Pinned {id}. No model can change it.", lambda c: c.pin([id], True))


@ACTIONS.at(f"{_ENTRY}/unpin")
def unpin(records: Records, id: str) -> ActionResult:
    """As `torpor memory unpin`."""
    return _curate(records, f"Unpinned {id}.", lambda c: c.pin([id], False))


@ACTIONS.at(f"{_ENTRY}/forget")
def forget(records: Records, id: str, why: str = "") -> ActionResult:
    """As `torpor memory forget`."""
    return _curate(records, f"Retired {id}.", lambda c: c.forget([id], why))


@ACTIONS.at(f"{_ENTRY}/keep")
def keep(records: Records, id: str) -> ActionResult:
    """As `torpor memory keep`."""
    return _curate(records, f"Kept {id}.", lambda c: c.keep([id]))


@ACTIONS.at(f"{_ENTRY}/reject")
def reject_candidate(records: Records, id: str, why: str = "") -> ActionResult:
    """As `torpor memory reject`."""
    return _curate(records, f"Rejected {id}.", lambda c: c.reject([id], why))


@ACTIONS.at(f"{_ENTRY}/accept")
def accept(records: Records, id: str) -> ActionResult:
    """As `torpor memory accept`."""
    return _curate(records, f"Retired {id}.", lambda c: c.accept([id]))


@ACTIONS.at(f"{_ENTRY}/decline")
def decline(records: Records, id: str) -> ActionResult:
    """As `torpor memory decline`."""
    return _curate(records, f"{id} stays.", lambda c: c.decline([id]))


@ACTIONS.at(f"{CREATURE}/changes/{{id}}/undo")
def undo(records: Records, id: str) -> ActionResult:
    """As `torpor memory undo`."""
    return _curate(records, f"Undid {id}.", lambda c: c.undo(id))


def _decided(records: Records, proposal: Proposal) -> ActionResult:
    return ActionResult(proposal, deciding.consequence(records, proposal))


@ACTIONS.at(f"{_PROPOSAL}/approve")
def approve(records: Records, id: str, commit: str | None = None) -> ActionResult:
    """As `torpor approve --yes`. With `commit`, only if the proposal has that one."""
    return _decided(records, deciding.approve(records, find(records, id), _progress, commit))


@ACTIONS.at(f"{_PROPOSAL}/reject")
def reject(records: Records, id: str, why: str = "") -> ActionResult:
    """As `torpor reject`."""
    return _decided(records, deciding.reject(records, find(records, id), why, send_back=False))


@ACTIONS.at(f"{_PROPOSAL}/send-back")
def send_back(records: Records, id: str, why: str = "") -> ActionResult:
    """As `torpor send-back`."""
    return _decided(records, deciding.reject(records, find(records, id), why, send_back=True))


@ACTIONS.at(f"{_PROPOSAL}/rollback")
def rollback(records: Records, id: str, why: str = "") -> ActionResult:
    """As `torpor rollback NAME ID`."""
    done = probation.roll_back(records, id, why)
    saved = f" Your uncommitted edits are on the branch {done.saved_edits}."
    notice = f"Took back {count(len(done.undone), 'change')} of the genome."
    return ActionResult(done, notice + saved * bool(done.saved_edits))
