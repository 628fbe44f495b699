"""Plans a repair, and carries it out."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from orchestrator.clock import Clock
from orchestrator.daemon import process as daemon
from orchestrator.errors import TorporError
from orchestrator.home.damage import Damaged
from orchestrator.home.disk import Busy, lock
from orchestrator.home.disk_space import require_space
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.repair.other_files import reschedule
from orchestrator.repair.parts import (
    CREATURE_PARTS,
    DATABASE,
    HOME_PARTS,
    Owner,
    Part,
    damaged_parts,
)
from orchestrator.repair.workshop import Workshop
from orchestrator.sandbox.protocol import Progress

_SECONDS_FOR_A_RETRY = 20
"""An orchestrator keeps trying a damaged creature, and holds its lock while each try fails."""


@dataclass(frozen=True)
class Repair:
    """One damaged file, and what a repair does about it."""

    creature: str | None
    """None for a file of the whole home."""
    file: str
    problem: str
    action: str
    stops_cycles: bool
    done: bool = False
    lost: str = ""
    """What could not be saved, which is known once it is done."""
    kept_in: str | None = None
    """The folder that now holds the damaged files."""


def all_creatures(home: Home) -> list[CreaturePaths]:
    """Gives every creature, also one that has lost its settings."""
    return [home.place_for(name) for name in sorted(home.names() + home.names_without_settings())]


def home_damage(home: Home) -> list[Repair]:
    return [_planned(None, *found) for found in damaged_parts(home, HOME_PARTS)]


def creature_damage(creature: CreaturePaths, of_home: Sequence[Repair]) -> list[Repair]:
    """Leaves out the damage `of_home`, which a creature's checks can meet too."""
    found = damaged_parts(creature, CREATURE_PARTS, home_is_damaged=bool(of_home))
    known = {repair.file for repair in of_home}
    return [_planned(creature.name, *each) for each in found if str(each[1].path) not in known]


def plan(home: Home, name: str | None) -> list[Repair]:
    """Gives what a repair would do to the home's own files, and to one creature's or to all."""
    creatures = all_creatures(home)
    if name is not None:
        creatures = [each for each in creatures if each.name == name] or [home.creature(name)]
    of_home = home_damage(home)
    repairs = of_home + [each for one in creatures for each in creature_damage(one, of_home)]
    for creature in creatures:
        is_meant = name is not None or any(each.creature == creature.name for each in repairs)
        if is_meant and creature.lock("life").exists():
            with _sole_charge(creature):  # To refuse now, and not after the operator's yes.
                pass
    return repairs


def repair(home: Home, name: str | None, clock: Clock, progress: Progress) -> list[Repair]:
    planned = plan(home, name)
    if not planned:
        return []
    require_space(home.root)
    concerns_all = any(each.creature is None and each.stops_cycles for each in planned)
    damaged = {each.creature for each in planned}
    creatures = [each for each in all_creatures(home) if concerns_all or each.name in damaged]
    with ExitStack() as held:
        held.enter_context(lock(home.root / ".locks" / "repair", busy="A repair is under way."))
        if DATABASE.damage(home) and daemon.is_up(home):
            raise Busy(f"The orchestrator has {home.index} open. First run `torpor down`.")
        for creature in creatures:
            held.enter_context(_sole_charge(creature))
        done = list(_mend(home, None, HOME_PARTS, Workshop(home.root, clock, progress)))
        failures = []
        for creature in creatures:
            if name not in (None, creature.name):
                continue
            workshop = Workshop(creature.root, clock, progress)
            try:
                done += _mend(creature, creature.name, CREATURE_PARTS, workshop)
                reschedule(creature, workshop)
            except TorporError as error:  # The other creatures can still be mended.
                failures.append(_failed(creature, error))
    return done + failures


def _mend(
    owner: Owner, name: str | None, parts: Sequence[Part[Owner]], workshop: Workshop
) -> Iterator[Repair]:
    """Checks each part afresh, because mending one can bring out damage in a later one."""
    for part in parts:
        if damage := part.damage(owner):
            lost = part.mend(owner, workshop)
            kept_in = str(workshop.kept_in) if workshop.kept_in else None
            yield replace(_planned(name, part, damage), done=True, lost=lost, kept_in=kept_in)


def _planned(name: str | None, part: Part[Owner], damage: Damaged) -> Repair:
    return Repair(name, str(damage.path), damage.cause, part.action, part.stops_cycles)


def _failed(creature: CreaturePaths, error: TorporError) -> Repair:
    problem = error.cause if isinstance(error, Damaged) else str(error)
    action = "Restore the creature from a backup."
    return Repair(creature.name, str(creature.root), problem, action, stops_cycles=True)


@contextmanager
def _sole_charge(creature: CreaturePaths) -> Iterator[None]:
    busy = (
        f"{creature.name} is running, so it cannot be repaired. First run `torpor down`, or end "
        "its `torpor run`."
    )
    deadline = time.monotonic() + (_SECONDS_FOR_A_RETRY if daemon.is_up(creature.home) else 0)
    with ExitStack() as held:
        while True:
            try:
                held.enter_context(lock(creature.lock("life"), busy=busy))
                break
            except Busy:
                if time.monotonic() >= deadline:
                    raise
        yield
