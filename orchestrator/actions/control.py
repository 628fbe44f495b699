"""What the operator can do to a living creature's schedule and reach."""

import json

from orchestrator.daemon import process as daemon
from orchestrator.errors import TorporError
from orchestrator.home.disk import is_locked
from orchestrator.host import Records
from orchestrator.journal import inbox
from orchestrator.journal.events import Event, Phase
from orchestrator.journal.payloads import Paused, Resumed, Roused
from orchestrator.model.budget import BudgetReached
from orchestrator.model.prices import UnknownPrice, find_model
from orchestrator.schedule.plan import replan
from orchestrator.settings.edit import change_setting
from orchestrator.settings.files import validate


def tell(records: Records, text: str) -> Event:
    message = inbox.post(records.journal, text)
    replan(records, held_until=None, held_why="")
    return message


def rouse(records: Records) -> None:
    summary = records.index.summary(records.name)
    if summary.paused or summary.parked:
        why = f"is parked. {summary.parked} Then" if summary.parked else "is paused. First"
        raise TorporError(f"{records.name} {why} run `torpor resume {records.name}`.")
    records.journal.append(Phase.OPERATOR, Roused)
    replan(records, held_until=None, held_why="")


def pause(records: Records) -> None:
    """A wake that is under way gets a last turn."""
    if not records.index.summary(records.name).paused:
        records.journal.append(Phase.OPERATOR, Paused)
    replan(records, paused=True)


def resume(records: Records) -> None:
    summary = records.index.summary(records.name)
    if summary.paused or summary.parked:
        records.journal.append(Phase.OPERATOR, Resumed)
    replan(records, paused=False, parked="", held_until=None, held_why="", setbacks=0)


def why_not_now(records: Records) -> str:
    """What stands between a creature and its next turn, if anything does."""
    summary = records.index.summary(records.name)
    if is_locked(records.creature.lock("life")):
        return ""
    if summary.paused or summary.parked:
        return f"It is {'parked' if summary.parked else 'paused'}: torpor resume {records.name}"
    try:
        model = find_model(records.settings.model.of(Phase.WAKE), records.settings)
        records.budget.require_a_wake(model)
    except (BudgetReached, UnknownPrice) as reason:
        return str(reason)
    if not daemon.is_up(records.creature.home):
        return f"No orchestrator is running: torpor up -d, or torpor run {records.name}"
    return ""


def allow(records: Records, hosts: list[str]) -> list[str]:
    """Gives the whole allowlist."""
    creature, network = records.creature, records.settings.network
    if network.mode == "open":
        raise TorporError(
            f"The network of {records.name} is open. For an allowlist, first set network.mode."
        )
    if records.settings.sandbox.backend != "docker":
        raise TorporError(f"{records.name} runs in bubblewrap, which cannot enforce an allowlist.")
    added = validate({"network": {"hosts": hosts}}, "Not allowed").network.hosts
    allowed = list(dict.fromkeys([*network.hosts, *added]))
    change_setting(creature.home, creature, "network.hosts", json.dumps(allowed))
    change_setting(creature.home, creature, "network.mode", "allowlist")
    return allowed
