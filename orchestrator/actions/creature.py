"""The handle of one creature.

Each operation imports what only it needs, because most commands wait for this module.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.actions.callbacks import OnEvent, OnText, log_progress
from orchestrator.actions.conversation import ConversationActions
from orchestrator.actions.inputs import MOST_DAYS, require_number
from orchestrator.actions.model import open_endpoint
from orchestrator.actions.operation import Target
from orchestrator.daemon import process as daemon
from orchestrator.errors import TorporError
from orchestrator.home import app_files
from orchestrator.home.addresses import refuse_loopback
from orchestrator.home.disk import is_locked
from orchestrator.home.paths import expand_user
from orchestrator.journal.events import Phase
from orchestrator.journal.payloads import Paused, Resumed, Roused
from orchestrator.sandbox.backends import capabilities
from orchestrator.settings.files import validate
from orchestrator.views.summary import CreatureSummary, creature_summary

if TYPE_CHECKING:
    from orchestrator.actions.app import AppActions
    from orchestrator.actions.dreams import DreamActions
    from orchestrator.actions.forge import ForgeActions
    from orchestrator.actions.genome import GenomeActions
    from orchestrator.actions.journal import JournalActions
    from orchestrator.actions.mcp import McpActions
    from orchestrator.actions.memory import MemoryActions
    from orchestrator.actions.pages import PageActions
    from orchestrator.actions.permissions import PermissionActions
    from orchestrator.actions.proposals import ProposalActions
    from orchestrator.actions.repository import RepositoryActions
    from orchestrator.actions.secrets import SecretActions
    from orchestrator.actions.settings import SettingActions
    from orchestrator.actions.skills import SkillActions
    from orchestrator.actions.triggers import TriggerActions
    from orchestrator.actions.workspace import WorkspaceActions
    from orchestrator.archive.export import Exported
    from orchestrator.creator.metrics import WakeRow
    from orchestrator.views.status import Status
    from orchestrator.views.trends import Figures


class Creature(ConversationActions):
    """One creature, from `Torpor.spawn` or `Torpor.creature`.

    It holds nothing open between calls, so it can be kept, and shared between threads.
    """

    def __init__(self, target: Target) -> None:
        self.name = target.paths.name
        self.paths = target.paths
        self._target = target

    def __repr__(self) -> str:
        return f"<Creature {self.name} in {self.paths.home.root}>"

    @property
    def journal(self) -> JournalActions:
        """Every thought, command and result."""
        from orchestrator.actions.journal import JournalActions

        return JournalActions(self._target)

    @property
    def dreams(self) -> DreamActions:
        """What each dream checked, kept and refused."""
        from orchestrator.actions.dreams import DreamActions

        return DreamActions(self._target)

    @property
    def memory(self) -> MemoryActions:
        """Its purpose, rules, observations, skills and candidates."""
        from orchestrator.actions.memory import MemoryActions

        return MemoryActions(self._target)

    @property
    def pages(self) -> PageActions:
        """Its notes, one Markdown page for each subject."""
        from orchestrator.actions.pages import PageActions

        return PageActions(self._target)

    @property
    def skills(self) -> SkillActions:
        """Its procedures, each a folder with its scripts."""
        from orchestrator.actions.skills import SkillActions

        return SkillActions(self._target)

    @property
    def genome(self) -> GenomeActions:
        """The code that its wakes run, and the Creator that reviews that code."""
        from orchestrator.actions.genome import GenomeActions

        return GenomeActions(self._target)

    @property
    def proposals(self) -> ProposalActions:
        """The patches that have been proposed for its genome."""
        from orchestrator.actions.proposals import ProposalActions

        return ProposalActions(self._target)

    @property
    def workspace(self) -> WorkspaceActions:
        """Its files."""
        from orchestrator.actions.workspace import WorkspaceActions

        return WorkspaceActions(self._target)

    @property
    def repository(self) -> RepositoryActions:
        """Its git repository: upstream, and its own branches."""
        from orchestrator.actions.repository import RepositoryActions

        return RepositoryActions(self._target)

    @property
    def forge(self) -> ForgeActions:
        """Its pull requests, and its trusted reviewers."""
        from orchestrator.actions.forge import ForgeActions

        return ForgeActions(self._target)

    @property
    def secrets(self) -> SecretActions:
        """Its credentials."""
        from orchestrator.actions.secrets import SecretActions

        return SecretActions(self._target)

    @property
    def mcp(self) -> McpActions:
        """Its MCP servers."""
        from orchestrator.actions.mcp import McpActions

        return McpActions(self._target)

    @property
    def permissions(self) -> PermissionActions:
        """Which of its outward tools may act freely, must ask first, or are denied."""
        from orchestrator.actions.permissions import PermissionActions

        return PermissionActions(self._target)

    @property
    def triggers(self) -> TriggerActions:
        """Its standing reasons to wake."""
        from orchestrator.actions.triggers import TriggerActions

        return TriggerActions(self._target)

    @property
    def app(self) -> AppActions:
        """The command that it may keep running between wakes."""
        from orchestrator.actions.app import AppActions

        return AppActions(self._target)

    @property
    def settings(self) -> SettingActions:
        """Its settings, which override the home's."""
        from orchestrator.actions.settings import SettingActions

        return SettingActions(self.paths.home, self._target)

    def status(self) -> Status:
        """Gives its state in full, and what needs the operator's attention."""
        from orchestrator.life import lost_events
        from orchestrator.views.status import status

        with self._target.reading() as records:
            loss = lost_events.catch_up(records)
            found = status(records)
        if loss:
            found.attention.append(loss.text)
        return found

    def summary(self) -> CreatureSummary:
        """Gives its row of `torpor ls`."""
        with self._target.reading() as records:
            return creature_summary(records)

    def metrics(self) -> list[WakeRow]:
        """Gives one row for each wake. Those of a fork begin with its own life."""
        from orchestrator.creator.metrics import own_wakes

        with self._target.reading() as records:
            return list(own_wakes(records))

    def figures(self, *, last: int = 50) -> Figures:
        """Gives the metrics of the latest wakes, and the genome's changes among them."""
        from orchestrator.views.trends import latest_figures

        require_number("last", last, 1)
        with self._target.reading() as records:
            return latest_figures(records, last)

    def cost_by_day(self, days: int) -> dict[str, dict[str, float]]:
        """Gives what it spent in each phase on each of the last days."""
        from orchestrator.views.spending import by_day_and_phase

        require_number("days", days, 1, MOST_DAYS)
        return by_day_and_phase(self.paths.home, self._target.clock, days, self.name)

    def why_not_now(self) -> str:
        """Says what stands between it and its next turn. The text is empty if nothing does."""
        if reason := self.why_no_answer():
            return reason
        if not (is_locked(self.paths.lock("life")) or daemon.is_up(self.paths.home)):
            return f"No orchestrator is running: torpor up -d, or torpor run {self.name}"
        return ""

    def run(
        self,
        cycles: int = 1,
        *,
        progress: OnText = log_progress,
        on_event: OnEvent | None = None,
    ) -> None:
        """Runs cycles back to back in this thread, skipping the waits between them."""
        from orchestrator.life import cycle

        require_number("cycles", cycles, 1)
        creature = self._target.existing()
        with open_endpoint(self._target.endpoint) as endpoint:
            # A cycle locks, replans and raises alerts by itself, as it does under the scheduler.
            cycle.run(creature, cycles, endpoint, self._target.clock, progress, on_event)

    def wake(self) -> None:
        """Makes it due now, for the orchestrator to wake."""
        with self._target.changing() as operation:
            row = operation.records.index.summary(self.name)
            if row.paused or row.parked:
                why = f"is parked. {row.parked} Then" if row.parked else "is paused. First"
                raise TorporError(f"{self.name} {why} run `torpor resume {self.name}`.")
            operation.records.journal.append(Phase.OPERATOR, Roused)
            operation.lift_hold()

    def pause(self) -> None:
        """Keeps it asleep, and its app stopped, until `resume`. A running wake gets a last turn."""
        with self._target.changing() as operation:
            if not operation.records.index.summary(self.name).paused:
                operation.records.journal.append(Phase.OPERATOR, Paused)
            operation.schedule.update(paused=True)
        app_files.announce_change(self.paths)

    def after_pausing(self) -> str:
        """Says how it stands after `pause`, which does not end what is running."""
        doing = self.activity()
        if doing.doing in ("asleep", "lingering"):
            return f"{self.name} is paused."
        if doing.doing == "dreaming":
            return f"{self.name} is dreaming, and is paused once that ends."
        running = f" It is running `{doing.command}`." if doing.command else ""
        return (
            f"{self.name} is still awake, and is paused once this wake ends.{running} "
            f"To end it now: torpor stop {self.name}"
        )

    def resume(self) -> None:
        """Lets a paused or parked creature go on."""
        with self._target.changing() as operation:
            row = operation.records.index.summary(self.name)
            if row.paused or row.parked:
                operation.records.journal.append(Phase.OPERATOR, Resumed)
            operation.schedule.update(paused=False, parked="", setbacks=0)
            operation.lift_hold()
        app_files.announce_change(self.paths)

    def can_have_an_allowlist(self) -> bool:
        """Says whether its sandbox can hold a network to a list of hosts."""
        return capabilities(self.settings.read().sandbox.backend).allowlist

    def allow(self, *hosts: str) -> list[str]:
        """Adds hosts to its allowlist, turns that on if it had no network, and gives the list."""
        from orchestrator.settings.edit import change_setting

        with self._target.changing() as operation:
            settings = operation.records.settings
            if settings.network.mode == "open":
                raise TorporError(
                    f"The network of {self.name} is open. For an allowlist, first set network.mode."
                )
            backend = settings.sandbox.backend
            if not capabilities(backend).allowlist:
                raise TorporError(
                    f"{self.name} runs in {backend}, which cannot enforce an allowlist."
                )
            added = validate({"network": {"hosts": list(hosts)}}, "Not allowed").network.hosts
            refuse_loopback(added)
            allowed = list(dict.fromkeys([*settings.network.hosts, *added]))
            change_setting(self.paths.home, self.paths, "network.hosts", json.dumps(allowed))
            change_setting(self.paths.home, self.paths, "network.mode", "allowlist")
        return allowed

    def fork(
        self,
        name: str | None = None,
        *,
        count: int | None = None,
        model: str | None = None,
        budget: float | None = None,
        paused: bool = False,
        triggers: bool = False,
        progress: OnText = log_progress,
        on_fork: Callable[[Creature], None] = lambda child: None,
    ) -> list[Creature]:
        """Copies a sleeping creature with its memory, history and workspace, and gives the copies.

        With `count`, or with no name, they are numbered. `on_fork` gets each as it is born.
        Only with `triggers` do they get its triggers, and even then no webhook.
        """
        from orchestrator.life import birth
        from orchestrator.life.fork import fork

        require_number("count", count, 1, 100)
        chosen = birth.chosen_settings(model, budget)
        children = []
        with self._target.changing() as operation:
            for paths in fork(operation.records, name, count, chosen, paused, progress, triggers):
                child = Creature(replace(self._target, paths=paths))
                children.append(child)
                on_fork(child)
        return children

    def export(
        self, file: str | Path, *, force: bool = False, progress: OnText = log_progress
    ) -> Exported:
        """Writes it to one archive, without its secrets. Only `force` writes over a file."""
        from orchestrator.archive.export import export

        with self._target.reading() as records:
            return export(records, expand_user(file), force, progress)

    def destroy(self, *, progress: OnText = log_progress) -> None:
        """Deletes it for good, with its memory, history and workspace."""
        from orchestrator.life import death

        death.destroy(self._target.existing(), progress)
