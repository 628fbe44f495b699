"""Commands that evaluate, try, take back and compare genomes."""

import csv
import sys
from dataclasses import fields
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.arguments import AnyName, Json, Last, Name, ProposalId, creature_of, torpor_of
from orchestrator.cli.help import Listing
from orchestrator.cli.terminal import emit, output, paged, progress, say, table, warn_if
from orchestrator.errors import TorporError
from orchestrator.text import brief, count, visible

if TYPE_CHECKING:
    from orchestrator.actions.creature import Creature
    from orchestrator.creator.metrics import WakeRow
    from orchestrator.creator.proposals import Proposal
    from orchestrator.creator.tasks import Task

commands = typer.Typer()
genome = typer.Typer(
    cls=Listing, no_args_is_help=True, help="Compare, extract and upgrade a creature's genome."
)
tasks = typer.Typer(cls=Listing, no_args_is_help=True, help="The tasks that trials run.")
commands.add_typer(genome, name="genome")
commands.add_typer(tasks, name="tasks")


@commands.command()
def evaluate(
    context: typer.Context,
    name: Name,
    question: Annotated[list[str] | None, typer.Argument(help="Something to ask it.")] = None,
    asked: Annotated[str, typer.Option("--question", hidden=True)] = "",
    as_json: Json = False,
) -> None:
    """Run the Creator now."""
    from orchestrator.cli.show.events import Feed

    creature = creature_of(context, name)
    words = " ".join([asked, *(question or [])])
    on_event = None if as_json else Feed(creature.paths, as_json=False).show
    evaluation = creature.genome.evaluate(words, progress=progress, on_event=on_event)
    if as_json:
        emit(evaluation)
    elif evaluation.proposal:
        say(f"\nSee: torpor review {name} {evaluation.proposal}")


@commands.command()
def evaluations(
    context: typer.Context, name: Name, last: Last = None, as_json: Json = False
) -> None:
    """Show every evaluation, also those that changed nothing."""
    from orchestrator.cli.show.genomes import show_evaluations

    output(creature_of(context, name).genome.evaluations(last=last), as_json, show_evaluations)


@commands.command()
def trial(
    context: typer.Context,
    name: Name,
    proposal_id: ProposalId,
    runs: Annotated[
        int | None, typer.Option(min=1, max=100, metavar="N", help="For each task. Default: 3.")
    ] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="USD", help="The most that it spends. Default: 2.")
    ] = None,
    as_json: Json = False,
    task: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this task. Can be repeated.")
    ] = None,
    with_memory: Annotated[
        bool, typer.Option("--with-memory", help="Give each run a copy of the creature's memory.")
    ] = False,
    own_task: Annotated[
        bool, typer.Option("--own-task", help="Run the Creator's own task in place of yours.")
    ] = False,
) -> None:
    """Run the present and the patched genome on your tasks, and count."""
    from orchestrator.cli.show.proposals import show_trial

    proposals = creature_of(context, name).proposals
    result = proposals.trial(
        proposal_id,
        runs=runs,
        budget=budget,
        tasks=task or (),
        with_memory=with_memory,
        own_task=own_task,
        progress=progress,
    )
    output(result, as_json, show_trial)


@tasks.command("list")
def list_tasks(context: typer.Context, name: AnyName = None, as_json: Json = False) -> None:
    """List the home's tasks, and with a name that creature's own too."""
    home = torpor_of(context)
    found = home.tasks.all(name)
    if as_json:
        emit([_task_json(task) for task in found])
    elif found:
        rows = [[task.name, str(len(task.files)), brief(task.purpose, 200)] for task in found]
        table(["TASK", "FILES", "PURPOSE"], rows)
    else:
        say(f"No tasks in {home.tasks.folder}. Start from Torpor's own: torpor tasks examples")


def _task_json(task: "Task") -> dict[str, object]:
    return {
        "name": task.name,
        "path": task.path,
        "purpose": task.purpose,
        "check": task.check,
        "files": list(task.files),
    }


@tasks.command()
def examples(context: typer.Context, as_json: Json = False) -> None:
    """Copy the example tasks into the home."""
    home = torpor_of(context)
    added = home.tasks.add_examples()
    if as_json:
        emit([str(path) for path in added])
    else:
        say(f"Added {count(len(added), 'task')} to {home.tasks.folder}")


@commands.command()
def rollback(
    context: typer.Context,
    name: Name,
    proposal_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Go back to just before this merge.")
    ] = None,
    why: Annotated[str, typer.Option(metavar="TEXT", help="The Creator reads it.")] = "",
    as_json: Json = False,
) -> None:
    """Return to the last good genome. Memory stays as it is."""
    from orchestrator.cli.show.genomes import show_rollback

    result = creature_of(context, name).genome.roll_back(proposal_id, why=why)
    output(result, as_json, show_rollback)


@commands.command()
def fork(
    context: typer.Context,
    name: Name,
    new: Annotated[str | None, typer.Argument(help="Its name. Default: NAME-1.")] = None,
    number: Annotated[
        int | None, typer.Option("--count", min=1, max=100, metavar="N", help="Make N, numbered.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="ID", help="Another model.")] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="USD_PER_DAY", help="Another daily cap.")
    ] = None,
    paused: Annotated[bool, typer.Option("--paused", help="Until you resume it.")] = False,
    as_json: Json = False,
    triggers: Annotated[bool, typer.Option("--triggers", help="Give it the triggers too.")] = False,
) -> None:
    """Copy a sleeping creature with its memory, history and workspace."""

    def announce(child: "Creature") -> None:
        if not as_json:
            say("Forked ", (child.name, "bold"), f" from {name}.")

    children = creature_of(context, name).fork(
        new,
        count=number,
        model=model,
        budget=budget,
        paused=paused,
        triggers=triggers,
        progress=progress,
        on_fork=announce,
    )
    if as_json:
        emit(
            [
                {"name": child.name, "folder": str(child.paths.root), "parent": name}
                for child in children
            ]
        )
    warn_if(torpor_of(context).budget_warning())


@commands.command()
def metrics(
    context: typer.Context,
    names: Annotated[list[str] | None, typer.Argument(help="Creatures. Default: all.")] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with every column.")] = False,
    as_json: Json = False,
) -> None:
    """Show one row a wake, for comparing creatures and genomes."""
    from orchestrator.cli.show.genomes import show_wakes

    rows = []
    for name in names or torpor_of(context).names():
        rows += creature_of(context, name).metrics()
    if as_csv:
        _print_csv(rows)
    else:
        output(rows, as_json, show_wakes)


def _print_csv(rows: list["WakeRow"]) -> None:
    from orchestrator.creator.metrics import WakeRow

    columns = [column.name for column in fields(WakeRow)]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        writer.writerow(_cell(getattr(row, column)) for column in columns)


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    if not isinstance(value, str):
        return value
    # A spreadsheet would run a text that begins like a formula.
    quote = "'" if value.startswith(("=", "+", "-", "@")) else ""
    return quote + visible(value)


@genome.command()
def log(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Show each genome that a creature has had."""
    from orchestrator.cli.show.genomes import show_generations

    creature = creature_of(context, name)
    generations = creature.genome.log()
    if as_json:
        emit(generations)
    else:
        show_generations(generations, creature.genome.probation_wakes_left())


@genome.command()
def diff(
    context: typer.Context,
    name: Name,
    other: Annotated[str | None, typer.Argument(help="Another creature to start from.")] = None,
    as_json: Json = False,
) -> None:
    """Show how a genome has drifted from its birth, or from another creature's."""
    from orchestrator.cli.show.proposals import show_diff

    patch = creature_of(context, name).genome.diff(other)
    if as_json:
        emit({"files": list(patch.changes), "lines": patch.size, "diff": patch.diff()})
        return
    origin = f"the genome of {other}" if other else "its birth"
    with paged():
        say(f"{name} differs from {origin} by {count(patch.size, 'line')}.")
        show_diff(patch.diff())


@genome.command()
def extract(
    context: typer.Context,
    name: Name,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    as_json: Json = False,
) -> None:
    """Write a creature's genome to a folder, from which others can be spawned."""
    files = creature_of(context, name).genome.extract(folder)
    if as_json:
        emit({"folder": str(folder.resolve()), "files": files})
    else:
        say(f"Wrote {count(len(files), 'file')}. Next: torpor spawn NAME --genome {folder} …")


@genome.command()
def upgrade(
    context: typer.Context,
    name: Name,
    source: Annotated[
        str | None, typer.Option("--from", metavar="DIR_OR_URL", help="Default: the bundled one.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Propose a newer genome, merged with the creature's own changes."""
    from orchestrator.cli.show.proposals import show_gate

    proposal = creature_of(context, name).genome.upgrade(source, progress=progress)
    if as_json:
        emit(proposal or {"id": None, "state": "up_to_date"})
    elif proposal is None:
        say(f"{name} has all of that already.")
    else:
        show_gate(proposal.gate, indent=2)
        say(_next_step(proposal))


def _next_step(proposal: "Proposal") -> str:
    has_failed = proposal.state == "failed"
    state = "failed the gate" if has_failed else f"is {proposal.state}"
    command = "edit" if has_failed and proposal.commit else "review"
    return f"{proposal.id} {state}. Next: torpor {command} {proposal.creature} {proposal.id}"


@genome.command()
def check(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Gate and commit your edits in genome/ now, instead of before the next wake."""
    from orchestrator.cli.show.proposals import show_gate

    edit = creature_of(context, name).genome.check(progress=progress)
    if as_json:
        emit(edit)
    else:
        show_gate(edit.gate, indent=2)
    if edit.files and not edit.committed:
        raise TorporError("Your edit is not taken in. It stays on disk, and wakes do not run it.")
    if not as_json:
        say(f"Committed {', '.join(edit.files)}." if edit.files else "There is no edit in genome/.")
