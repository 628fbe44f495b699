"""Measures what a step takes beyond the model's own time, with 50 creatures awake at once."""

from statistics import median, quantiles

from race import homes, work
from race.model import Arrival, InstantModel, gaps
from race.result import Result

_CREATURES = 50
_MODEL_SECONDS = 2
_STEPS = 12


def crowd() -> list[Result]:
    with homes.scratch_home() as home, InstantModel(delay=_MODEL_SECONDS) as model:
        for creature in homes.multiply(homes.spawn(home), _CREATURES):
            work.lay_out(creature.workspace)
        with homes.orchestrator_up(home, model.environment):
            homes.wait_until(lambda: _has_enough(model.conversations()), "all to work", 180)
            wakes = model.conversations()
    for requests in wakes:
        work.verify("A creature", requests[-1].body, len(requests) - 1)
    steps = [1000 * gap for requests in _together(wakes) for gap in gaps(requests)]
    floor = 1000 * _MODEL_SECONDS
    note = (
        f"Of {len(steps)} steps with all {_CREATURES} awake, 95% took "
        f"{quantiles(steps, n=20)[-1]:.0f} ms or less, and the slowest {max(steps):.0f} ms."
    )
    what = f"A step, {_CREATURES} awake"
    beside = f"the model alone: {floor} ms"
    return [Result(what, "ms", median(steps), beside, "10% more", 1.1 * floor, note)]


def _together(wakes: list[list[Arrival]]) -> list[list[Arrival]]:
    """Returns the requests since the last creature woke."""
    start = max(requests[0].at for requests in wakes)
    return [[arrival for arrival in requests if arrival.at >= start] for requests in wakes]


def _has_enough(wakes: list[list[Arrival]]) -> bool:
    return len(wakes) == _CREATURES and min(map(len, _together(wakes))) > _STEPS
