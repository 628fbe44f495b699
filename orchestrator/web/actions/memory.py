"""Changing a creature's memory and its pages."""

from contextlib import nullcontext

from orchestrator.actions.creature import Creature
from orchestrator.errors import TorporError
from orchestrator.memory.operator_edits import EditResult
from orchestrator.web.actions.result import ActionResult
from orchestrator.web.routing import CREATURE, Handlers, Site

ACTIONS: Handlers[ActionResult[object]] = Handlers()
_ENTRY = f"{CREATURE}/memory/{{id}}"


def _edited(creature: Creature, edit: EditResult, notice: str) -> ActionResult[EditResult]:
    if edit.id is None:
        return ActionResult(edit, " ".join(["Nothing had to change.", *edit.notes]))
    undo_path = f"/creatures/{creature.name}/changes/{edit.id}/undo"
    return ActionResult(edit, " ".join([notice, *edit.notes]), undo=undo_path)


@ACTIONS.at(f"{CREATURE}/memory")
def add_entry(
    site: Site,
    creature: Creature,
    text: str,
    tier: str | None = None,
    pin: bool = False,
    check: str | None = None,
    rule: bool = False,
) -> ActionResult[EditResult]:
    """Adds a fact, or with `rule` a rule, as `torpor memory add` does."""
    if rule and (tier or check):
        raise TorporError("A rule has no tier and no check. Leave out `rule`, or those.")
    if rule:
        return _edited(creature, creature.memory.add_rule(text, pin=pin), "Added the rule.")
    with site.long_request() if check else nullcontext():
        edit = creature.memory.add(text, tier=tier, pin=pin, check=check)
    return _edited(creature, edit, "Added that to memory.")


@ACTIONS.at(f"{_ENTRY}/pin")
def pin_entry(creature: Creature, id: str) -> ActionResult[EditResult]:
    """Keeps every model from changing an entry, as `torpor memory pin` does."""
    return _edited(creature, creature.memory.pin(id), f"Pinned {id}. No model can change it.")


@ACTIONS.at(f"{_ENTRY}/unpin")
def unpin_entry(creature: Creature, id: str) -> ActionResult[EditResult]:
    """Takes a pin away, as `torpor memory unpin` does."""
    return _edited(creature, creature.memory.unpin(id), f"Unpinned {id}.")


@ACTIONS.at(f"{_ENTRY}/forget")
def forget_entry(creature: Creature, id: str, why: str = "") -> ActionResult[EditResult]:
    """Retires an entry, as `torpor memory forget` does."""
    return _edited(creature, creature.memory.forget(id, why=why), f"Retired {id}.")


@ACTIONS.at(f"{_ENTRY}/keep")
def keep_claim(creature: Creature, id: str) -> ActionResult[EditResult]:
    """Promotes a candidate, as `torpor memory keep` does."""
    return _edited(creature, creature.memory.keep(id), f"Kept {id}.")


@ACTIONS.at(f"{_ENTRY}/reject")
def reject_claim(creature: Creature, id: str, why: str = "") -> ActionResult[EditResult]:
    """Closes a candidate, as `torpor memory reject` does."""
    return _edited(creature, creature.memory.reject(id, why=why), f"Rejected {id}.")


@ACTIONS.at(f"{_ENTRY}/accept")
def accept_retirement(
    creature: Creature, id: str, decision: str | None = None
) -> ActionResult[EditResult]:
    """Carries out a held change, as `torpor memory accept` does. With `decision`, only as shown."""
    done = "Accepted" if _is_held_addition(creature, id) else "Retired"
    return _edited(creature, creature.memory.accept(id, decision=decision), f"{done} {id}.")


@ACTIONS.at(f"{_ENTRY}/decline")
def decline_retirement(
    creature: Creature, id: str, decision: str | None = None
) -> ActionResult[EditResult]:
    """Turns a held change down, as `torpor memory decline` does. With `decision`, only as shown."""
    notice = f"Declined {id}." if _is_held_addition(creature, id) else f"{id} stays."
    return _edited(creature, creature.memory.decline(id, decision=decision), notice)


def _is_held_addition(creature: Creature, id: str) -> bool:
    return any(hold.entry_id == id and hold.proposed for hold in creature.memory.held())


@ACTIONS.at(f"{CREATURE}/changes/{{id}}/undo")
def undo_change(creature: Creature, id: str) -> ActionResult[EditResult]:
    """Reverses a change of memory, as `torpor memory undo` does."""
    return _edited(creature, creature.memory.undo(id), f"Undid {id}.")


@ACTIONS.at(f"{CREATURE}/pages")
def write_page(
    creature: Creature,
    page: str = "",
    text: str = "",
    description: str = "",
    replaces: str | None = None,
) -> ActionResult[EditResult]:
    """Adds or replaces a page, as `torpor page write` does. The edit form sets `replaces`."""
    edit = creature.pages.write(page, text, description=description, replaces=replaces)
    return _edited(creature, edit, "Saved.")


@ACTIONS.at(f"{CREATURE}/pages/{{id}}/remove")
def remove_page(creature: Creature, id: str) -> ActionResult[EditResult]:
    """Removes a page, as `torpor page remove` does."""
    return _edited(creature, creature.pages.remove(id), f"Removed {id}.")
