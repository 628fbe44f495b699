"""Spawning. A creature is made aside and moved into place, so it is whole or absent."""

import shutil
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import tomlkit

from orchestrator import bundled
from orchestrator.clock import Clock
from orchestrator.creator import sources
from orchestrator.creator.gate import Gate, failure
from orchestrator.creator.patch import Patch
from orchestrator.creator.throwaway_creature import ThrowawayCreatures
from orchestrator.errors import TorporError
from orchestrator.home.disk import lock, write_file
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.home.torpor_db import TorporDb
from orchestrator.host import Records, create_records
from orchestrator.journal.events import PAID_PHASES
from orchestrator.life import workspace_access
from orchestrator.life.spawn_options import SpawnOptions
from orchestrator.memory.entries import PURPOSE_LIMIT
from orchestrator.memory.files import tidy
from orchestrator.memory.pool import Pools
from orchestrator.model.prices import UnknownPrice, find_model
from orchestrator.sandbox import layout
from orchestrator.sandbox.backends import choose_sandbox
from orchestrator.sandbox.operator_folders import operator_folders
from orchestrator.sandbox.protocol import Network, Progress, Sandbox
from orchestrator.sandbox.workspaces import remove_workspace
from orchestrator.schedule.plan import replan
from orchestrator.settings.files import home_settings, overlay, read_values, validate
from orchestrator.settings.schema import FORMAT, SandboxSettings, Settings
from orchestrator.text import brief, storable
from orchestrator.views.spending import overcommitment

_HOME_HEADER = "# Settings for every creature here. Each creature.toml overrides them.\n"
_HEADER = "# This creature's settings. They override ../torpor.toml, from its next wake on.\n"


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
) -> Newborn:
    """`chosen` holds settings, nested as in creature.toml. `genome` is a folder or a git URL.

    The workspace starts as a copy of `folder`, or as a clone of `repository`.
    """
    creature, purpose = home.place_for(name), tidy(storable(purpose))
    require_free(creature)
    require_valid_purpose(purpose)
    shared = home_settings(home)
    settings = validate(overlay(read_values(home.settings), chosen), "Cannot spawn")
    if folder is not None and repository is not None:
        raise TorporError("A workspace starts from a folder or from a repository, not from both.")
    source = None if genome is None else sources.read_genome(genome)
    patch = Patch.checked({}, source.files, by_operator=True) if source else None
    home.root.mkdir(parents=True, exist_ok=True)
    draft = replace(creature, root=home.root / ".newborn")
    with (
        closing(choose_sandbox(home, shared.sandbox.backend, progress)) as sandbox,
        lock(home.root / ".locks" / "birth"),
    ):
        own = overlay({"format": FORMAT, **chosen}, {"sandbox": {"backend": sandbox.name}})
        require_free(creature)
        limits, copied = settings.sandbox, None
        operator_folders(limits.mounts, home, sandbox.socket)
        sandbox.provide(layout.image(limits), Network(settings.network.mode))
        discard(draft, sandbox, limits)
        try:
            draft.root.mkdir(mode=0o700)
            write_settings(draft, own)
            if patch:
                progress("Running the gate on that genome.")
                if failed := failure(
                    Gate(ThrowawayCreatures(draft, sandbox, clock), settings)(patch)
                ):
                    raise TorporError(f"That genome fails the gate's check {failed}")
                create_records(draft, purpose, patch.after, clock, ancestor=bundled.genome_files())
            else:
                create_records(draft, purpose, bundled.genome_files(), clock)
            if folder is not None:
                progress("Copying the folder into its workspace.")
                copied = workspace_access.fill(sandbox, draft, limits, folder)
            elif repository is not None:
                progress("Cloning the repository into its workspace.")
                workspace_access.clone(sandbox, draft, limits, repository)
            clear_name(creature, clock, paused)
            draft.root.rename(creature.root)
        finally:
            discard(draft, sandbox, limits)
        ensure_home_settings(home)
    with Records(creature, clock) as records:
        replan(records)
    warnings = [sandbox.caveat, unpriced(records.settings), overcommitment(home)]
    if copied and copied.left_out:
        warnings.append(f"Special files were not copied: {brief(', '.join(copied.left_out), 300)}")
    if source and source.left_out:
        warnings.append(f"Left out of the genome: {brief(', '.join(source.left_out), 300)}")
    return Newborn(creature, records.settings, list(filter(None, warnings)), len(records.pool()))


def require_valid_purpose(purpose: str) -> None:
    if not purpose:
        raise TorporError('The purpose is empty. Say what the creature is for: --purpose "…"')
    if len(purpose) > PURPOSE_LIMIT:
        raise TorporError(
            f"The purpose has {len(purpose):,} characters and the limit is {PURPOSE_LIMIT:,}, "
            "because it is in every prompt. Shorten it."
        )


def write_settings(creature: CreaturePaths, values: Mapping[str, Any]) -> None:
    write_file(creature.settings, (_HEADER + tomlkit.dumps(values)).encode())


def ensure_home_settings(home: Home) -> None:
    if not home.settings.exists():
        write_file(home.settings, f"{_HOME_HEADER}format = {FORMAT}\n".encode())


def chosen_settings(model: str | None, budget: float | None) -> dict[str, Any]:
    return SpawnOptions(model, budget).settings()


def clear_name(creature: CreaturePaths, clock: Clock, paused: bool) -> None:
    """Parts a newborn from what an earlier creature of its name left in the home."""
    Pools(creature.home, clock).disown(creature.name)
    with TorporDb(creature.home) as index:
        index.forget(creature.name)
        index.update(creature.name, paused=paused)


def discard(draft: CreaturePaths, sandbox: Sandbox, limits: SandboxSettings) -> None:
    if draft.root.exists():
        remove_workspace(sandbox, draft, limits)
        shutil.rmtree(draft.root)


def require_prices(settings: Settings) -> None:
    for phase in PAID_PHASES:
        find_model(settings.model.of(phase), settings)


def unpriced(settings: Settings) -> str:
    try:
        require_prices(settings)
    except UnknownPrice as error:
        return str(error)
    return ""


def require_free(creature: CreaturePaths, cure: str = "Choose another name.") -> None:
    if creature.settings.exists():
        raise TorporError(f"There is a creature named {creature.name} already. {cure}")
    if creature.root.exists():
        raise TorporError(f"{creature.root} exists and is no creature. {cure}")
