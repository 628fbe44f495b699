"""Keeps in the journal which command should run. No order outlasts a fork or an import."""

from typing import Literal

from orchestrator.errors import TorporError
from orchestrator.home import app_files
from orchestrator.home.disk import make_folder
from orchestrator.host import Records
from orchestrator.journal.accounts import own_life_began
from orchestrator.journal.events import Event, Phase
from orchestrator.journal.payloads import AppStarted, AppStopped
from orchestrator.journal.store import Journal
from orchestrator.sandbox.backends import require_apps
from orchestrator.text import storable

Owner = Literal["operator", "creature"]
LONGEST_COMMAND = 4000
_PHASES = {"operator": Phase.OPERATOR, "creature": Phase.WAKE}


def standing(journal: Journal) -> Event[AppStarted] | None:
    """Gives the order to run a command, unless it has been taken back."""
    started = journal.last(AppStarted)
    stopped = journal.last(AppStopped)
    if started is None or started.id < own_life_began(journal):
        return None
    return None if stopped and stopped.id > started.id else started


def owner_of(order: Event) -> Owner:
    return "operator" if order.phase == Phase.OPERATOR else "creature"


def is_stopped_by_operator(journal: Journal) -> bool:
    """Says whether the operator's stop is the last word, which the creature cannot overrule."""
    stopped = journal.last(AppStopped)
    if stopped is None or stopped.id < own_life_began(journal) or standing(journal):
        return False
    return stopped.data["holds"]


def start(records: Records, command: str, by: Owner) -> Event[AppStarted]:
    """Orders a command to run, in place of whatever ran before."""
    name = records.name
    require_apps(records.settings.sandbox.backend)
    if not records.settings.app.enabled:
        raise TorporError(f"{name} may not keep an app. To let it: torpor app grant {name}")
    command = storable(command).replace("\r\n", "\n").removeprefix("\ufeff").strip()
    if not command:
        raise TorporError("The command is empty.")
    if len(command) > LONGEST_COMMAND:
        raise TorporError(
            f"The command has {len(command):,} characters and the limit is {LONGEST_COMMAND:,}. "
            "Put it into a script in the workspace."
        )
    if records.journal.redact(command) != command:
        raise TorporError("The command holds a secret. Name the secret's variable instead.")
    make_folder(app_files.folder(records.creature))
    order = records.journal.append(_PHASES[by], AppStarted, command)
    app_files.announce_change(records.creature)
    return order


def stop(records: Records, by: Owner, *, holds: bool = False) -> None:
    """Takes the order back. With `holds`, only the operator can give the next one."""
    records.journal.append(_PHASES[by], AppStopped, holds=holds)
    app_files.announce_change(records.creature)
