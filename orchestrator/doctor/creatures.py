"""Opens every creature as a cycle would, and reads all of its files."""

from collections.abc import Iterator, Sequence
from functools import partial

from orchestrator.clock import Clock
from orchestrator.doctor.findings import Finding, run_check
from orchestrator.errors import FAULTS, CheckWarning, TorporError
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.host import Records
from orchestrator.journal.events import Phase
from orchestrator.life import lost_events
from orchestrator.memory.embedding import ModelUnavailable, embedder
from orchestrator.model.budget import BudgetReached
from orchestrator.model.prices import UnknownPrice, find_model
from orchestrator.repair.run import Repair, all_creatures, creature_damage, home_damage
from orchestrator.views.status import status


def check_creatures(home: Home, clock: Clock) -> Iterator[Finding]:
    of_home: list[Repair] = []

    def home_files() -> str:
        of_home.extend(home_damage(home))
        _raise_for(of_home, "torpor repair")
        return "the home's own files are sound"

    yield run_check("files", home_files)
    for creature in all_creatures(home):
        yield run_check("creature", partial(_open, creature, of_home, clock))


def _open(creature: CreaturePaths, of_home: Sequence[Repair], clock: Clock) -> str:
    name = creature.name
    cure = f"torpor repair {name}"
    damage = creature_damage(creature, of_home)
    _raise_for([each for each in damage if each.stops_cycles], cure)
    if any(each.stops_cycles for each in of_home):
        _raise_for(damage, cure)
        raise CheckWarning(f"{name} can be opened only once the home's files are mended.")
    try:
        obstacle = _try_what_a_cycle_reads(creature, clock)
    except FAULTS as error:
        if damage:
            raise TorporError(_describe(damage, cure)) from error
        raise TorporError(f"{name}: {error}") from error
    _raise_for(damage, cure)
    if obstacle:
        raise CheckWarning(f"{name}: {obstacle}")
    return f"{name}: journal, git, memory, secrets and workspace are sound"


def _try_what_a_cycle_reads(creature: CreaturePaths, clock: Clock) -> str:
    """Says what the creature waits for or lacks, if it opens."""
    with Records(creature, clock) as records:
        lost_events.catch_up(records)
        app = status(records).app
        records.prompt(records.memory.read())
        if parked := records.index.summary(creature.name).parked:
            return f"It is parked. {parked} Then run `torpor resume {creature.name}`."
        try:
            model = find_model(records.settings.model.of(Phase.WAKE), records.settings)
            records.budget.require_a_wake(model)
        except BudgetReached as reached:
            return str(reached)
        except UnknownPrice:
            pass  # The check of the prices names it.
        if app and app.trouble:
            return f"{app.trouble} See: torpor app logs {creature.name}"
        return _why_no_meaning(records)


def _why_no_meaning(records: Records) -> str:
    try:
        if model := records.settings.memory.meaning_model:
            embedder(model, records.creature.home.root)
    except ModelUnavailable as error:
        return f"Recall goes by words alone. {error} Run `torpor memory index {records.name}`."
    return ""


def _raise_for(damage: Sequence[Repair], cure: str) -> None:
    if any(each.stops_cycles for each in damage):
        raise TorporError(_describe(damage, cure))
    if damage:
        raise CheckWarning(_describe(damage, cure))


def _describe(damage: Sequence[Repair], cure: str) -> str:
    return f"{' '.join(each.problem for each in damage)} Run `{cure}`."
