"""What all imports share: a place aside until the creature is whole, and the report."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace

from orchestrator.archive.consent import Consent, ConsentItem, ImportedSettings
from orchestrator.archive.container import ByteProgress, LeftOut
from orchestrator.clock import Clock
from orchestrator.creator.throwaway_creature import ThrowawayCreatures
from orchestrator.home.disk import lock, make_folder
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.host import Records
from orchestrator.life import birth
from orchestrator.sandbox.backends import choose_sandbox
from orchestrator.sandbox.protocol import Progress, Sandbox
from orchestrator.schedule.plan import replan
from orchestrator.settings.files import home_settings, overlay
from orchestrator.settings.schema import FORMAT, Settings


@dataclass(frozen=True)
class ImportRequest:
    """What the operator asked of an import, and the ways to reach them."""

    home: Home
    name: str | None
    clock: Clock
    consent: Consent
    progress: Progress
    gauge: ByteProgress
    dry_run: bool = False
    purpose: str | None = None
    fresh_genome: bool = False


@dataclass
class ImportReport:
    name: str
    source: str
    """The system that it came from."""
    dry_run: bool
    purpose: str = ""
    taken: dict[str, int] = field(default_factory=dict)
    left_out: list[LeftOut] = field(default_factory=list)
    settings: dict[str, object] = field(default_factory=dict)
    """Those that need no consent."""
    terms: list[ConsentItem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@contextmanager
def staged_import(
    creature: CreaturePaths, offer: ImportedSettings, request: ImportRequest, report: ImportReport
) -> Iterator[tuple[CreaturePaths, Sandbox]]:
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
                birth.clear_name(creature, request.clock, paused=True)
                draft.root.rename(creature.root)
        finally:
            _discard(draft, sandbox, request)
    birth.ensure_home_settings(home)
    with Records(creature, request.clock) as records:
        replan(records)
    report.notes += filter(None, [sandbox.caveat, birth.unpriced(records.settings)])


def _discard(draft: CreaturePaths, sandbox: Sandbox, request: ImportRequest) -> None:
    if draft.root.exists():
        limits = home_settings(draft.home).sandbox
        ThrowawayCreatures(draft, sandbox, request.clock).clear(limits)
        birth.discard(draft, sandbox, limits)


def staged_records(draft: CreaturePaths, clock: Clock, settings: Settings | None = None) -> Records:
    """A draft's records, with an index of their own, so that a failure leaves no row behind."""
    make_folder(draft.cache)
    return Records(draft, clock, settings, Home(draft.cache))
