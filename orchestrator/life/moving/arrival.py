"""What all imports share: a place aside until the creature is whole, and the report."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace

from orchestrator.clock import Clock
from orchestrator.creator.stand_in import Stage
from orchestrator.home.disk import lock, make_folder
from orchestrator.home.paths import Creature, Home
from orchestrator.home.settings import FORMAT, Settings
from orchestrator.home.settings_files import home_settings, overlay
from orchestrator.host import Records
from orchestrator.life import birth
from orchestrator.life.moving.archive import Gauge, LeftOut
from orchestrator.life.moving.terms import Consent, Offer, Term
from orchestrator.life.planning import replan
from orchestrator.sandbox.backends import choose_sandbox
from orchestrator.sandbox.protocol import Progress, Sandbox


@dataclass(frozen=True)
class Request:
    """What the operator asked of an import, and the ways to reach them."""

    home: Home
    name: str | None
    clock: Clock
    consent: Consent
    progress: Progress
    gauge: Gauge
    dry_run: bool = False
    purpose: str | None = None
    fresh_genome: bool = False


@dataclass
class Report:
    name: str
    source: str
    """The system that it came from."""
    dry_run: bool
    purpose: str = ""
    taken: dict[str, int] = field(default_factory=dict)
    left_out: list[LeftOut] = field(default_factory=list)
    settings: dict[str, object] = field(default_factory=dict)
    """Those that need no consent."""
    terms: list[Term] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@contextmanager
def arriving(
    creature: Creature, offer: Offer, request: Request, report: Report
) -> Iterator[tuple[Creature, Sandbox]]:
    """A draft with its settings. It becomes the creature, paused, unless the block raises."""
    home, shared = creature.home, home_settings(creature.home).sandbox
    # Under another name, so that nothing in the home takes it for an earlier bearer of its own.
    draft = replace(creature, name=f"{creature.name}.import", root=home.root / ".imported")
    home.root.mkdir(parents=True, exist_ok=True)
    with (
        closing(choose_sandbox(home, shared.backend, request.progress)) as sandbox,
        lock(home.root / ".locks" / "import", busy="Another import is under way in this home."),
    ):
        offer.fit_to(sandbox)
        _discard(draft, sandbox, request)
        try:
            draft.root.mkdir(mode=0o700)
            own = overlay({"format": FORMAT}, offer.values())
            birth.write_settings(draft, overlay(own, {"sandbox": {"backend": sandbox.name}}))
            yield draft, sandbox
            shutil.rmtree(draft.cache, ignore_errors=True)
            with lock(home.root / ".locks" / "birth"):
                birth.require_free(creature)
                birth.make_way(creature, request.clock, paused=True)
                draft.root.rename(creature.root)
        finally:
            _discard(draft, sandbox, request)
    birth.furnish(home)
    with Records(creature, request.clock) as records:
        replan(records)
    report.notes += filter(None, [sandbox.caveat, birth.unpriced(records.settings)])


def _discard(draft: Creature, sandbox: Sandbox, request: Request) -> None:
    if draft.root.exists():
        limits = home_settings(draft.home).sandbox
        Stage(draft, sandbox, request.clock).clear(limits)
        birth.discard(draft, sandbox, limits)


def aside(draft: Creature, clock: Clock, settings: Settings | None = None) -> Records:
    """A draft's records, with an index of their own, so that a failure leaves no row behind."""
    make_folder(draft.cache)
    return Records(draft, clock, settings, Home(draft.cache))
