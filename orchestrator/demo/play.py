"""Plays the demo, taking the operator's part."""

from collections.abc import Callable
from itertools import count

from orchestrator.clock import Clock, Deadline
from orchestrator.demo import project, script
from orchestrator.errors import TorporError
from orchestrator.home.disk import write_folder
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.host import Host, Records
from orchestrator.journal import inbox
from orchestrator.journal.events import Event, Phase
from orchestrator.life.birth import spawn
from orchestrator.life.cycle import BY_HAND, cycle
from orchestrator.life.run_lock import run_lock
from orchestrator.model.fake.server import ScriptedModel, as_scripted
from orchestrator.sandbox import layout
from orchestrator.sandbox.command_runner import CommandRunner
from orchestrator.sandbox.protocol import Mount, Progress, StaticFiles
from orchestrator.settings.schema import Settings

_PROJECT = "/opt/torpor/project"


def spawn_demo(home: Home, clock: Clock, progress: Progress) -> tuple[CreaturePaths, list[str]]:
    """A new creature each time, so that an earlier demo and its proposal stay as they are."""
    names = ("demo" if number == 1 else f"demo-{number}" for number in count(1))
    name = next(name for name in names if not home.place_for(name).root.exists())
    # Paused, or an orchestrator would go on with it at the real model's price.
    newborn = spawn(
        home, name, "Keep the tests of my project green.", {}, clock, progress, paused=True
    )
    return newborn.creature, newborn.warnings


def play(
    creature: CreaturePaths,
    clock: Clock,
    narrate: Callable[[str], None],
    listener: Callable[[Event], None],
) -> None:
    with (
        run_lock(creature, narrate) as sandbox,
        ScriptedModel(script.demo_script()) as model,
        Records(creature, clock, as_scripted(Settings())) as records,
    ):
        host = Host(records, sandbox, model.endpoint)
        _hand_over_project(host)
        records.journal.listener = listener
        narrate("The creature will claim that its tests pass. Watch its dream check that.")
        cycle(host, BY_HAND)
        narrate(
            "The dream overstated a result too, with a real quote. The referee, which sees only "
            "claims and their evidence, kept that out of memory."
        )
        narrate(f'You read the dream and answer: torpor tell {creature.name} "…"')
        inbox.post(records.journal, script.REBUKE)
        cycle(host, BY_HAND)
        cycle(host, BY_HAND)
        narrate(f"That wake's prompt, as the model received it, held:\n{_lessons(model)}")
        cycle(host, BY_HAND)
        narrate("The fifth sleep is a deep one: the Creator will look for a pattern.")
        cycle(host, BY_HAND)


def _hand_over_project(host: Host) -> None:
    creature = host.records.creature
    limits = host.records.settings.sandbox
    source = write_folder(creature.cache / "project", project.FILES)
    mounts: list[Mount] = [
        StaticFiles(source, _PROJECT),
        layout.workspace_mount(creature, writable=True),
    ]
    with CommandRunner(host.sandbox, creature, limits, mounts, Deadline(60)) as runner:
        runner.copy(_PROJECT, layout.WORKSPACE)


def _lessons(model: ScriptedModel) -> str:
    prompt = [request for request in model.requests if request.phase == Phase.WAKE][-1].system
    wanted = (script.LESSON, script.RULE, script.PURPOSE)
    lines = [line for text in wanted for line in prompt.splitlines() if text in line]
    if len(lines) != len(wanted):
        raise TorporError("The demo went wrong: the rebuke did not reach the next wake's prompt.")
    return "\n".join(lines)
