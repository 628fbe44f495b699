"""What all imports share: a place aside until the creature is whole, and the report."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from orchestrator.archive.consent import Consent, ConsentItem, ImportedSettings
from orchestrator.archive.container import ByteProgress, LeftOut
from orchestrator.clock import Clock
from orchestrator.home.disk import make_folder
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.host import Records
from orchestrator.life import birth
from orchestrator.life.draft import IMPORT, drafted, write_settings
from orchestrator.sandbox.backends import choose_sandbox, recorded_settings
from orchestrator.sandbox.protocol import Progress, Sandbox
from orchestrator.settings.files import creature_settings, home_settings, overlay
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
    """Gives a draft with settings. It becomes the creature, paused, unless the block raises."""
    home = creature.home
    limits = home_settings(home).sandbox
    home.root.mkdir(parents=True, exist_ok=True)
    with closing(choose_sandbox(home, limits.backend, request.progress)) as sandbox:
        offer.fit_to(sandbox)
        own = overlay({"format": FORMAT}, offer.values())
        with drafted(creature, IMPORT, sandbox, limits, request.clock, paused=True) as draft:
            write_settings(draft, overlay(own, recorded_settings(sandbox)))
            yield draft, sandbox
    report.notes += filter(None, [sandbox.caveat, birth.unpriced(creature_settings(creature))])


def staged_records(draft: CreaturePaths, clock: Clock, settings: Settings | None = None) -> Records:
    """Opens a draft's records with their own index, so that a failure leaves no row behind."""
    make_folder(draft.cache)
    return Records(draft, clock, settings, Home(draft.cache))
