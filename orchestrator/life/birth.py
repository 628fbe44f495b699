"""Spawning. A creature is made aside and moved into place, so it is whole or absent."""

import shutil
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import tomlkit

from orchestrator import bundled
from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.home.disk import lock, write_file
from orchestrator.home.events import PAID_PHASES
from orchestrator.home.index import Index
from orchestrator.home.paths import Creature, Home
from orchestrator.home.settings import FORMAT, Settings
from orchestrator.home.settings_files import home_settings, overlay, validate
from orchestrator.host import Records, found
from orchestrator.life.planning import replan
from orchestrator.life.spending import overcommitment
from orchestrator.memory.entries import PURPOSE_LIMIT
from orchestrator.memory.files import tidy
from orchestrator.memory.pool import Pools
from orchestrator.model.prices import UnknownPrice, find_model
from orchestrator.sandbox.backends import choose_sandbox
from orchestrator.sandbox.protocol import Progress
from orchestrator.text import storable

_HOME_HEADER = "# Settings for every creature here. Each creature.toml overrides them.\n"
_HEADER = "# This creature's settings. They override ../torpor.toml, from its next wake on.\n"


@dataclass(frozen=True)
class Newborn:
    creature: Creature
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
) -> Newborn:
    """`chosen` holds settings, nested as in creature.toml."""
    creature, purpose = home.place_for(name), tidy(storable(purpose))
    _require_free(creature)
    if not purpose:
        raise TorporError('The purpose is empty. Say what the creature is for: --purpose "…"')
    if len(purpose) > PURPOSE_LIMIT:
        raise TorporError(
            f"The purpose has {len(purpose):,} characters and the limit is {PURPOSE_LIMIT:,}, "
            "because it is in every prompt. Shorten it."
        )
    shared = home_settings(home)
    validate(chosen, "Cannot spawn")
    home.root.mkdir(parents=True, exist_ok=True)
    with closing(choose_sandbox(home, shared.sandbox.backend, progress)) as sandbox:
        own = overlay({"format": FORMAT, **chosen}, {"sandbox": {"backend": sandbox.name}})

    draft = replace(creature, root=home.root / ".newborn")
    with lock(home.root / ".locks" / "birth"), Index(home) as index:
        _require_free(creature)
        shutil.rmtree(draft.root, ignore_errors=True)
        try:
            draft.root.mkdir(mode=0o700)
            write_file(draft.settings, (_HEADER + tomlkit.dumps(own)).encode())
            found(draft, purpose, bundled.genome_files(), clock)
            index.forget(name)
            Pools(home, clock).disown(name)
            index.update(name, paused=paused)
            draft.root.rename(creature.root)
        finally:
            shutil.rmtree(draft.root, ignore_errors=True)
        if not home.settings.exists():
            write_file(home.settings, f"{_HOME_HEADER}format = {FORMAT}\n".encode())
    with Records(creature, clock) as records:
        replan(records)
    warnings = [sandbox.caveat, _unpriced(records.settings), overcommitment(home)]
    return Newborn(creature, records.settings, list(filter(None, warnings)), len(records.pool()))


def require_prices(settings: Settings) -> None:
    for phase in PAID_PHASES:
        find_model(settings.model.of(phase), settings)


def _unpriced(settings: Settings) -> str:
    try:
        require_prices(settings)
    except UnknownPrice as error:
        return str(error)
    return ""


def _require_free(creature: Creature) -> None:
    if creature.settings.exists():
        raise TorporError(
            f"There is a creature named {creature.name} already. Choose another name."
        )
    if creature.root.exists():
        raise TorporError(f"{creature.root} exists and is no creature. Choose another name.")
