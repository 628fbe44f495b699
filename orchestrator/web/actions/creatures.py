"""Making creatures, and steering when they run."""

from orchestrator.actions.creature import Creature
from orchestrator.actions.triggers import NewTrigger
from orchestrator.views.status import Status
from orchestrator.views.triggers import TriggerRow
from orchestrator.web.actions.result import ActionResult
from orchestrator.web.routing import CREATURE, Handlers, Site, UpToAHundred
from orchestrator.web.schemas import Fork, StopResult

ACTIONS: Handlers[ActionResult[object]] = Handlers()


@ACTIONS.at("/creatures")
def spawn_creature(
    site: Site,
    name: str = "",
    purpose: str = "",
    budget: float | None = None,
    model: str | None = None,
    schedule: str | None = None,
    allow: str = "",
) -> ActionResult[Status]:
    """Makes a creature, as `torpor spawn` does. `allow` holds hosts, with commas between."""
    warnings: list[str] = []
    creature = site.torpor.spawn(
        name.strip(),
        purpose,
        budget=budget,
        model=model,
        schedule=schedule,
        allow=[allow] if allow.strip() else [],
        on_warning=warnings.append,
    )
    notes = [f"Spawned {creature.name}.", creature.why_not_now(), *warnings]
    return ActionResult(creature.status(), " ".join(notes), page=f"/creatures/{creature.name}")


@ACTIONS.at(f"{CREATURE}/fork")
def fork_creature(
    site: Site,
    creature: Creature,
    new: str | None = None,
    count: UpToAHundred = None,
    model: str | None = None,
    budget: float | None = None,
    paused: bool = False,
) -> ActionResult[list[Fork]]:
    """Copies it, as `torpor fork` does. `new` is the copy's name."""
    with site.long_request():
        children = creature.fork(new, count=count, model=model, budget=budget, paused=paused)
    forks = [Fork(child.name, str(child.paths.root), creature.name) for child in children]
    names = ", ".join(fork.name for fork in forks)
    notice = f"Forked {names} from {creature.name}. {site.torpor.budget_warning()}"
    return ActionResult(forks, notice)


@ACTIONS.at(f"{CREATURE}/wake")
def wake_creature(creature: Creature) -> ActionResult[Status]:
    """Makes it due now, as `torpor wake` does."""
    creature.wake()
    notice = f"{creature.name} is due to wake now. {creature.why_not_now()}"
    return ActionResult(creature.status(), notice)


@ACTIONS.at(f"{CREATURE}/stop")
def stop_creature(creature: Creature) -> ActionResult[StopResult]:
    """Ends its wake at once, as `torpor stop` does."""
    stopped = creature.stop()
    notice = f"Stopped {creature.name}." if stopped else f"{creature.name} is not awake."
    return ActionResult(StopResult(creature.name, stopped), notice)


@ACTIONS.at(f"{CREATURE}/pause")
def pause_creature(creature: Creature) -> ActionResult[Status]:
    """Keeps it asleep, as `torpor pause` does."""
    creature.pause()
    return ActionResult(creature.status(), creature.after_pausing())


@ACTIONS.at(f"{CREATURE}/resume")
def resume_creature(creature: Creature) -> ActionResult[Status]:
    """Lets it wake again, as `torpor resume` does."""
    creature.resume()
    notice = f"{creature.name} may wake again. {creature.why_not_now()}"
    return ActionResult(creature.status(), notice)


@ACTIONS.at(f"{CREATURE}/triggers")
def add_trigger(
    creature: Creature,
    text: str = "",
    cron: str | None = None,
    at: str | None = None,
    command: str | None = None,
    url: str | None = None,
    webhook: bool = False,
    every: float | None = None,
) -> ActionResult[NewTrigger]:
    """Sets a trigger, as `torpor trigger add` does."""
    new = creature.triggers.add(
        text, cron=cron, at=at, command=command, url=url, webhook=webhook, every=every
    )
    return ActionResult(new, f"Set {new.id}. It wakes {creature.name} {new.when}.")


@ACTIONS.at(f"{CREATURE}/triggers/{{id}}/remove")
def remove_trigger(creature: Creature, id: str) -> ActionResult[TriggerRow]:
    """Removes a trigger, as `torpor trigger remove` does."""
    row = creature.triggers.remove(id)
    return ActionResult(row, f"Removed {row.id}.")
