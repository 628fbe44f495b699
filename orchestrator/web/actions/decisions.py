"""Deciding on what waits, and choosing which tools must ask first."""

from orchestrator.actions.creature import Creature
from orchestrator.decisions.decision import DecisionResult
from orchestrator.text import count
from orchestrator.tools.permissions import ToolPermission
from orchestrator.web.actions.result import ActionResult
from orchestrator.web.routing import CREATURE, Handlers, Site

ACTIONS: Handlers[ActionResult[object]] = Handlers()


@ACTIONS.at("/decisions/{id}")
def decide(site: Site, id: str, choice: str = "", text: str = "") -> ActionResult[DecisionResult]:
    """Decides on what was shown, as `torpor decide` does. `text` is a reason, or an answer."""
    with site.long_request():
        result = site.torpor.decide(id, choice, text=text)
    return ActionResult(result, result.message, page="/needs")


@ACTIONS.at(f"{CREATURE}/permissions")
def set_permission(
    creature: Creature, permission: str, value: str
) -> ActionResult[list[ToolPermission]]:
    """Sets a permission to allow, ask or deny, as `torpor permission set` does."""
    rows = creature.permissions.set(permission, value)
    return ActionResult(rows, f"Set {count(len(rows), 'permission')} to {value}.")
