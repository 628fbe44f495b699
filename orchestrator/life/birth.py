"""Spawns a new creature from a purpose, a genome and perhaps some files."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from orchestrator import bundled
from orchestrator.clock import Clock
from orchestrator.creator import sources
from orchestrator.creator.gate import Gate, failure
from orchestrator.creator.patch import Patch
from orchestrator.creator.throwaway_creature import ThrowawayCreatures
from orchestrator.errors import TorporError
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.host import Records, create_records
from orchestrator.journal.events import PAID_PHASES
from orchestrator.life import workspace_access
from orchestrator.life.draft import SPAWN, drafted, require_free, write_settings
from orchestrator.life.spawn_options import SpawnOptions
from orchestrator.memory.entries import PURPOSE_LIMIT
from orchestrator.memory.files import tidy
from orchestrator.model.prices import UnknownPrice, find_model
from orchestrator.repository.address import parse_address
from orchestrator.repository.connecting import Connection, connect
from orchestrator.sandbox import layout
from orchestrator.sandbox.backends import choose_sandbox, recorded_settings
from orchestrator.sandbox.operator_folders import mountable_folders
from orchestrator.sandbox.probe import try_equipment
from orchestrator.sandbox.protocol import Network, Progress
from orchestrator.sandbox.transfer import Copied
from orchestrator.settings.files import home_settings, overlay, read_values, validate
from orchestrator.settings.schema import FORMAT, Settings
from orchestrator.text import brief, storable
from orchestrator.views.spending import overcommitment


@dataclass(frozen=True)
class Newborn:
    creature: CreaturePaths
    settings: Settings
    warnings: list[str]
    inherited: int


def spawn(
    home: Home,
    name: str,
    purpose: str,
    chosen: Mapping[str, Any],
    clock: Clock,
    progress: Progress,
    paused: bool = False,
    genome: str | None = None,
    folder: str | None = None,
    repository: str | None = None,
    skip_ignored: bool = False,
) -> Newborn:
    """`chosen` holds settings, nested as in creature.toml. `genome` is a folder or a git URL.

    The workspace starts as a copy of `folder`, or as a clone of `repository`.
    """
    creature = home.place_for(name)
    purpose = tidy(storable(purpose))
    require_free(creature)
    require_valid_purpose(purpose)
    shared = home_settings(home)
    settings = validate(overlay(read_values(home.settings), chosen), "Cannot spawn")
    if folder is not None and repository is not None:
        raise TorporError("A workspace starts from a folder or from a repository, not from both.")
    if skip_ignored and folder is None and repository is None:
        raise TorporError("--skip-ignored goes with --from.")
    source = None if genome is None else sources.read_genome(genome)
    patch = Patch.checked({}, source.files, by_operator=True) if source else None
    home.root.mkdir(parents=True, exist_ok=True)
    limits = settings.sandbox
    with closing(choose_sandbox(home, shared.sandbox.backend, progress, settings)) as sandbox:
        mountable_folders(limits.mounts, home, sandbox)
        sandbox.provide(layout.image(limits), Network(settings.network.mode))
        own = overlay({"format": FORMAT, **chosen}, recorded_settings(sandbox))
        with drafted(creature, SPAWN, sandbox, limits, clock, paused=paused) as draft:
            write_settings(draft, own)
            if not sandbox.capabilities.workspaces_in_home:
                progress("Trying its image, its storage and its network.")
                try_equipment(sandbox, draft, settings)
            if patch:
                progress("Running the gate on that genome.")
                gate = Gate(ThrowawayCreatures(draft, sandbox, clock), settings)
                if failed := failure(gate(patch)):
                    raise TorporError(f"That genome fails the gate's check {failed}")
                create_records(draft, purpose, patch.after, clock, ancestor=bundled.genome_files())
            else:
                create_records(draft, purpose, bundled.genome_files(), clock)
            copied = None
            notes: list[str] = []
            if folder is not None:
                progress("Copying the folder into its workspace.")
                copied = workspace_access.fill(
                    sandbox,
                    draft,
                    limits,
                    folder,
                    skip_ignored=skip_ignored,
                    on_warning=notes.append,
                )
            elif repository is not None:
                progress("Cloning the repository into its workspace.")
                notes = connect(draft, sandbox, Connection(parse_address(repository)), clock)
    with Records(creature, clock) as records:
        warnings = [sandbox.caveat, unpriced(records.settings), overcommitment(home)]
        warnings += [*_left_out(copied, source), *notes]
        return Newborn(
            creature, records.settings, list(filter(None, warnings)), len(records.pool())
        )


def _left_out(copied: Copied | None, source: sources.GenomeSource | None) -> Iterator[str]:
    if copied and copied.left_out:
        yield f"Special files were not copied: {brief(', '.join(copied.left_out), 300)}"
    if source and source.left_out:
        yield f"Left out of the genome: {brief(', '.join(source.left_out), 300)}"


def require_valid_purpose(purpose: str) -> None:
    if not purpose:
        raise TorporError('The purpose is empty. Say what the creature is for: --purpose "…"')
    if len(purpose) > PURPOSE_LIMIT:
        raise TorporError(
            f"The purpose has {len(purpose):,} characters and the limit is {PURPOSE_LIMIT:,}, "
            "because it is in every prompt. Shorten it."
        )


def chosen_settings(model: str | None, budget: float | None) -> dict[str, Any]:
    return SpawnOptions(model, budget).settings()


def require_prices(settings: Settings) -> None:
    for phase in PAID_PHASES:
        find_model(settings.model.of(phase), settings)


def unpriced(settings: Settings) -> str:
    try:
        require_prices(settings)
    except UnknownPrice as error:
        return str(error)
    return ""
