"""The handle of a home, with which every use of Torpor begins.

Each operation imports what only it needs, because every command waits for this module.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.actions.callbacks import OnText, log_progress, log_warning
from orchestrator.actions.inputs import MOST_DAYS, require_number
from orchestrator.actions.stale_plans import replan_stale
from orchestrator.clock import Clock
from orchestrator.daemon import process as daemon
from orchestrator.errors import FAULTS
from orchestrator.formats import require_known
from orchestrator.home.paths import Home
from orchestrator.views import spending
from orchestrator.views.spending import Spending
from orchestrator.views.summary import CreatureSummary, creature_summaries

if TYPE_CHECKING:
    from orchestrator.actions.alerts import RaisedAlert
    from orchestrator.actions.connections import ConnectionActions
    from orchestrator.actions.creature import Creature
    from orchestrator.actions.daemon import DaemonActions
    from orchestrator.actions.exams import ExamActions
    from orchestrator.actions.pools import PoolActions
    from orchestrator.actions.settings import SettingActions
    from orchestrator.actions.tasks import TaskActions
    from orchestrator.archive.consent import Consent
    from orchestrator.archive.container import ByteProgress
    from orchestrator.archive.staging import ImportReport
    from orchestrator.creator.proposals import Proposal
    from orchestrator.decisions.decision import Decision, DecisionResult
    from orchestrator.doctor.findings import Finding
    from orchestrator.journal.events import Event
    from orchestrator.model.endpoint import Endpoint
    from orchestrator.repair.run import Repair
    from orchestrator.views.attention import AttentionItem
    from orchestrator.views.digest import Digest

# The check reads database files directly, and closing one drops this process's SQLite locks on
# it. So it runs once for each home, and no thread may open a database until it has finished.
_CHECKING_FORMATS = threading.Lock()


class Torpor:
    """A home of creatures. Without a path, it is the home that the torpor command would use.

    Without an `endpoint`, model calls use ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL. It holds
    nothing open between calls, so it can be kept, and shared between threads.
    """

    def __init__(
        self,
        path: str | Path | None = None,
        *,
        clock: Clock | None = None,
        endpoint: Endpoint | None = None,
    ) -> None:
        self.paths = Home.locate(Path(path) if path else None)
        with _CHECKING_FORMATS:
            require_known(self.paths)
        self.clock = clock or Clock()
        self._endpoint = endpoint

    def __repr__(self) -> str:
        return f"Torpor({str(self.paths.root)!r})"

    @property
    def settings(self) -> SettingActions:
        """The settings that every creature here inherits."""
        from orchestrator.actions.settings import SettingActions

        return SettingActions(self.paths, clock=self.clock)

    @property
    def daemon(self) -> DaemonActions:
        """The orchestrator, which runs every creature on its schedule."""
        from orchestrator.actions.daemon import DaemonActions

        return DaemonActions(self.paths, self.clock, self._endpoint)

    @property
    def connections(self) -> ConnectionActions:
        """The Telegram and Matrix bots through which the operator's phone reaches this home."""
        from orchestrator.actions.connections import ConnectionActions

        return ConnectionActions(self.paths, self.clock)

    @property
    def tasks(self) -> TaskActions:
        """The tasks that trials run."""
        from orchestrator.actions.tasks import TaskActions

        return TaskActions(self.paths)

    @property
    def exams(self) -> ExamActions:
        """The exams that measure whether memory helps a model learn."""
        from orchestrator.actions.exams import ExamActions

        return ExamActions(self.paths, self.clock, self._endpoint)

    @property
    def pools(self) -> PoolActions:
        """The insights that groups of creatures share."""
        from orchestrator.actions.pools import PoolActions

        return PoolActions(self.paths, self.clock)

    def names(self) -> list[str]:
        """Names the creatures, in alphabetical order."""
        return self.paths.names()

    def creature(self, name: str) -> Creature:
        """Gives the creature of this name, or raises NotFound."""
        from orchestrator.actions.creature import Creature
        from orchestrator.actions.operation import Target

        return Creature(Target(self.paths.creature(name), self.clock, self._endpoint))

    def spawn(
        self,
        name: str,
        purpose: str,
        *,
        folder: str | Path | None = None,
        skip_ignored: bool = False,
        repo: str | None = None,
        network: str | None = None,
        allow: Sequence[str] = (),
        mounts: Sequence[str | Path] = (),
        packages: Sequence[str] = (),
        image: str | None = None,
        browser: bool = False,
        model: str | None = None,
        budget: float | None = None,
        schedule: str | Sequence[str] | None = None,
        timezone: str | None = None,
        genome: str | Path | None = None,
        group: str | None = None,
        paused: bool = False,
        progress: OnText = log_progress,
        on_warning: OnText = log_warning,
    ) -> Creature:
        """Makes a creature. The arguments are the options of `torpor spawn`."""
        from orchestrator.life import birth
        from orchestrator.life.spawn_options import SpawnOptions

        options = SpawnOptions(
            model=model,
            budget=budget,
            schedule=schedule,
            timezone=timezone,
            group=group,
            network=network,
            allow=_texts(allow),
            mounts=_texts(mounts),
            packages=_texts(packages),
            image=image,
            browser=browser,
        )
        newborn = birth.spawn(
            self.paths,
            name,
            purpose,
            options.settings(),
            self.clock,
            progress,
            paused=paused,
            genome=None if genome is None else str(genome),
            folder=None if folder is None else str(folder),
            repository=repo,
            skip_ignored=skip_ignored,
        )
        for warning in newborn.warnings:
            on_warning(warning)
        return self.creature(name)

    def import_creature(
        self,
        path: str | Path,
        *,
        name: str | None = None,
        purpose: str | None = None,
        accept: bool | Consent = False,
        fresh_genome: bool = False,
        dry_run: bool = False,
        progress: OnText = log_progress,
        on_bytes: ByteProgress = lambda title, done, total: None,
    ) -> ImportReport:
        """Restores an archive, or takes over another system's agent. The creature arrives paused.

        `accept` grants the network, the budget and whatever else it asks for. It may be a
        function, which is shown those items and decides.
        """
        from orchestrator.archive.staging import ImportRequest
        from orchestrator.importers.dispatch import import_creature

        request = ImportRequest(
            home=self.paths,
            name=name,
            clock=self.clock,
            consent=accept if callable(accept) else lambda items: accept,
            progress=progress,
            gauge=on_bytes,
            dry_run=dry_run,
            purpose=purpose,
            fresh_genome=fresh_genome,
        )
        return import_creature(Path(path), request)

    def demo(
        self,
        *,
        narrate: OnText = log_progress,
        progress: OnText = log_progress,
        on_warning: OnText = log_warning,
        on_event: Callable[[Creature, Event], None] = lambda creature, event: None,
    ) -> Creature:
        """Plays a whole life cycle with a scripted model, and gives the new creature."""
        from orchestrator.demo.play import play, spawn_demo

        paths, warnings = spawn_demo(self.paths, self.clock, progress)
        for warning in warnings:
            on_warning(warning)
        creature = self.creature(paths.name)
        play(paths, self.clock, narrate, lambda event: on_event(creature, event))
        return creature

    def setup(self, *, progress: OnText = log_progress) -> str:
        """Gets a sandbox ready now instead of at the first spawn, and names its back end."""
        from orchestrator.sandbox.backends import choose_sandbox

        backend = self.settings.read().sandbox.backend
        with closing(choose_sandbox(self.paths, backend, progress)) as sandbox:
            return sandbox.name

    def kubernetes_manifest(self, namespace: str | None = None) -> str:
        """Gives the YAML that a cluster needs: a namespace, a role and the network policies."""
        from orchestrator.sandbox.backends import cluster_manifest

        return cluster_manifest(self.settings.read(), namespace)

    def doctor(
        self,
        *,
        alert: bool = False,
        progress: OnText = log_progress,
        on_finding: Callable[[Finding], None] = lambda finding: None,
    ) -> list[Finding]:
        """Checks the machine, the model and every creature's files. `alert` sends a test."""
        from orchestrator.doctor.checks import examine

        findings = []
        for finding in examine(self.paths, progress, alert, self.clock):
            findings.append(finding)
            on_finding(finding)
        return findings

    def repair(
        self, name: str | None = None, *, dry_run: bool = False, progress: OnText = log_progress
    ) -> list[Repair]:
        """Mends the home's own files, and those of one creature or of all. It keeps the old ones.

        `dry_run` only says what it would do. It raises Busy while such a creature runs.
        """
        from orchestrator.repair import run

        if dry_run:
            return run.plan(self.paths, name)
        return run.repair(self.paths, name, self.clock, progress)

    def summaries(self) -> list[CreatureSummary]:
        """Gives the rows of `torpor ls`. It opens only creatures whose settings have changed."""
        if not daemon.is_up(self.paths):  # An orchestrator notices an edit within seconds.
            replan_stale(self.paths, self.clock)
        return creature_summaries(self.paths, self.clock)

    def attention(self, summaries: Sequence[CreatureSummary] | None = None) -> list[AttentionItem]:
        """Gives what waits for the operator, most pressing first, for all or for these."""
        from orchestrator.views.attention import attention_items

        return attention_items(self.paths, self.summaries() if summaries is None else summaries)

    def alerts(self, *, since: str | datetime = "1d") -> list[RaisedAlert]:
        """Gives the alerts that were raised since a time, oldest first."""
        from orchestrator.actions.alerts import alerts_since

        return alerts_since(self.paths, self._time(since), self.clock.now())

    def decisions(self, creature: str | None = None) -> list[Decision]:
        """Gives all that waits for a decision, the most pressing first, for all or for one."""
        from orchestrator.actions.decisions import waiting

        return waiting(self, creature)

    def decisions_behind(self, items: Iterable[AttentionItem]) -> list[Decision]:
        """Gives the decisions that some items of `attention` stand for, as for one page."""
        from orchestrator.decisions.waiting import decisions_behind

        return decisions_behind(self.paths, self.clock, items)

    def decision(self, id: str) -> Decision:
        """Gives one decision, or raises StaleDecision if it no longer waits as it was shown."""
        from orchestrator.actions.decisions import find

        return find(self, id)

    def decide(
        self, id: str, choice: str = "", *, text: str = "", progress: OnText = log_progress
    ) -> DecisionResult:
        """Decides on exactly what was shown under this id, or raises StaleDecision.

        `choice` is a choice's key. `text` is its reason, or a question's answer in free text.
        """
        from orchestrator.actions.decisions import decide

        return decide(self, id, choice, text, progress)

    def proposals(self, creature: str | None = None) -> list[Proposal]:
        """Gives the proposals of one creature, or of all. A damaged one hides no other's."""
        if creature is not None:
            return self.creature(creature).proposals.all()
        found = []
        for name in self.names():
            try:
                found += self.creature(name).proposals.all()
            except FAULTS as error:
                log_warning(f"Cannot list the proposals of {name}. {error}")
        return found

    def latest_reflections(self, names: Iterable[str]) -> dict[str, str]:
        """Gives what each of these creatures made of its latest dream."""
        from orchestrator.views import digest

        return digest.latest_reflections(self.paths, self.clock, names)

    def digest(self, *, since: str | datetime = "1d", creature: str | None = None) -> Digest:
        """Says what has happened since a time, which may be written as 12h, 1d or 2030-01-31."""
        from orchestrator.views import digest

        name = self._known(creature)
        return digest.digest(self.paths, self.clock, self._time(since), name)

    def digest_page(
        self, summaries: list[CreatureSummary], part: slice, *, since: str | datetime = "1d"
    ) -> Digest:
        """Gives a digest of only a part of these creatures, counted from the biggest spender."""
        from orchestrator.views import digest

        return digest.digest_of(self.paths, self.clock, self._time(since), summaries, part)

    def cost(self, *, days: int = 30, creature: str | None = None) -> Spending:
        """Gives the spending by creature, by day and by phase."""
        require_number("days", days, 1, MOST_DAYS)
        return spending.spending(self.paths, self.clock, days, self._known(creature))

    def cost_by_day(
        self, *, days: int = 30, creature: str | None = None
    ) -> dict[str, dict[str, float]]:
        """Gives the dollars of each phase on each day, also on days that cost nothing."""
        require_number("days", days, 1, MOST_DAYS)
        return spending.by_day_and_phase(self.paths, self.clock, days, self._known(creature))

    def budget_warning(self) -> str:
        """Warns if the creatures' caps add up to more than the home's, and is otherwise empty."""
        return spending.overcommitment(self.paths)

    def _known(self, name: str | None) -> str | None:
        return None if name is None else self.paths.creature(name).name

    def _time(self, since: str | datetime) -> datetime:
        from orchestrator.views import digest

        if isinstance(since, datetime):
            return since.astimezone()
        return digest.parse_since(since, self.clock.now())


def _texts(given: Sequence[str | Path]) -> list[str]:
    """Takes a lone string for one item, and not for a sequence of letters."""
    return [given] if isinstance(given, str) else [str(item) for item in given]
