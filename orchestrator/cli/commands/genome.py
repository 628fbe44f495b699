"""Commands that evaluate, try, take back and compare genomes."""

import csv
import sys
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from orchestrator.cli.arguments import AnyName, Json, Last, Name, ProposalId, home_of, open_records
from orchestrator.cli.help import Listing
from orchestrator.cli.terminal import emit, paged, progress, say, table, warn
from orchestrator.errors import TorporError
from orchestrator.text import brief, count, visible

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
    from orchestrator.actions.genome_by_hand import evaluate_now
    from orchestrator.cli.show.events import Feed
    from orchestrator.model.endpoint import Endpoint

    with open_records(context, name) as records:
        records.journal.listener = None if as_json else Feed(records.creature, False).show
        words = " ".join([asked, *(question or [])])
        result = evaluate_now(records, words, Endpoint.from_environment(), progress)
    if result.outcome in ("failed", "postponed"):
        raise TorporError(f"The evaluation came to nothing. {result.diagnosis}")
    if as_json:
        emit(result)
    elif result.proposal:
        say(f"\nSee: torpor review {name} {result.proposal}")


@commands.command()
def evaluations(
    context: typer.Context, name: Name, last: Last = None, as_json: Json = False
) -> None:
    """Show every evaluation, also those that changed nothing."""
    from orchestrator.cli.show.genomes import show_evaluations
    from orchestrator.creator.evaluation_log import evaluations

    with open_records(context, name) as records:
        (emit if as_json else show_evaluations)(evaluations(records.journal, last))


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
) -> None:
    """Run the present and the patched genome on your tasks, and count."""
    from orchestrator.actions.genome_by_hand import trial_now
    from orchestrator.cli.show.proposals import show_trial
    from orchestrator.model.endpoint import Endpoint

    with open_records(context, name) as records:
        done = trial_now(records, proposal_id, runs, budget, Endpoint.from_environment(), progress)
    if not any(task.runs for task in done.tasks):
        raise TorporError(f"The trial finished no pair of runs. {done.stopped}")
    (emit if as_json else show_trial)(done)


@tasks.command("list")
def list_tasks(context: typer.Context, name: AnyName = None, as_json: Json = False) -> None:
    """List the home's tasks, and with a name that creature's own too."""
    from orchestrator.creator.tasks import tasks

    home = home_of(context)
    found = tasks(home, None if name is None else home.creature(name))
    if as_json:
        keys = ("name", "path", "purpose", "check")
        return emit(
            [{**{k: getattr(task, k) for k in keys}, "files": list(task.files)} for task in found]
        )
    if not found:
        return say(f"No tasks in {home.tasks}. Start from Torpor's own: torpor tasks examples")
    return table(
        ["TASK", "FILES", "PURPOSE"],
        ([t.name, str(len(t.files)), brief(t.purpose, 200)] for t in found),
    )


@tasks.command()
def examples(context: typer.Context, as_json: Json = False) -> None:
    """Copy the example tasks into the home."""
    from orchestrator.creator.tasks import add_examples

    home = home_of(context)
    added = list(map(str, add_examples(home)))
    return emit(added) if as_json else say(f"Added {count(len(added), 'task')} to {home.tasks}")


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
    from orchestrator.creator.probation import roll_back

    with open_records(context, name) as records:
        (emit if as_json else show_rollback)(roll_back(records, proposal_id, why))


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
) -> None:
    """Copy a sleeping creature with its memory, history and workspace."""
    from orchestrator.life.birth import chosen_settings
    from orchestrator.life.fork import fork
    from orchestrator.views.spending import overcommitment

    born, chosen = [], chosen_settings(model, budget)
    with open_records(context, name) as records:
        for child in fork(records, new, number, chosen, paused, progress):
            born.append({"name": child.name, "folder": str(child.root), "parent": name})
            if not as_json:
                say("Forked ", (child.name, "bold"), f" from {name}.")
    if as_json:
        emit(born)
    if warning := overcommitment(home_of(context)):
        warn(warning)


@commands.command()
def metrics(
    context: typer.Context,
    names: Annotated[list[str] | None, typer.Argument(help="Creatures. Default: all.")] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with every column.")] = False,
    as_json: Json = False,
) -> None:
    """Show one row a wake, for comparing creatures and genomes."""
    from orchestrator.cli.show.genomes import show_wakes
    from orchestrator.creator.metrics import WakeRow, own_wakes

    rows: list[WakeRow] = []
    for name in names or home_of(context).names():
        with open_records(context, name) as records:
            rows += own_wakes(records)
    if not as_csv:
        return emit(rows) if as_json else show_wakes(rows)
    writer = csv.DictWriter(
        sys.stdout, [column.name for column in fields(WakeRow)], lineterminator="\n"
    )
    writer.writeheader()
    return writer.writerows({key: _cell(value) for key, value in vars(row).items()} for row in rows)


def _cell(value: Any) -> Any:
    """A spreadsheet would run a text that begins like a formula."""
    if isinstance(value, str):
        return "'" * value.startswith(("=", "+", "-", "@")) + visible(value)
    return value.isoformat(timespec="seconds") if hasattr(value, "isoformat") else value


@genome.command()
def log(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Show each genome that a creature has had."""
    from orchestrator.cli.show.genomes import show_generations
    from orchestrator.creator import lineage, probation

    with open_records(context, name) as records:
        left = probation.wakes_left(records)
        with records.history.exclusive():
            found = lineage.generations(records)
    return emit(found) if as_json else show_generations(found, left)


@genome.command()
def diff(
    context: typer.Context,
    name: Name,
    other: Annotated[str | None, typer.Argument(help="Another creature to start from.")] = None,
    as_json: Json = False,
) -> None:
    """Show how a genome has drifted from its birth, or from another creature's."""
    from orchestrator.cli.show.proposals import show_diff
    from orchestrator.creator.patch import Patch

    with open_records(context, name) as records, open_records(context, other or name) as start:
        patch = Patch(start.genome(at_birth=other is None), records.genome())
    if as_json:
        return emit({"files": list(patch.changes), "lines": patch.size, "diff": patch.diff()})
    with paged():
        origin = f"the genome of {other}" if other else "its birth"
        say(f"{name} differs from {origin} by {count(patch.size, 'line')}.")
        return show_diff(patch.diff())


@genome.command()
def extract(
    context: typer.Context,
    name: Name,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    as_json: Json = False,
) -> None:
    """Write a creature's genome to a folder, from which others can be spawned."""
    from orchestrator.creator.sources import extract

    with open_records(context, name) as records:
        extract(files := records.genome(), folder)
    if as_json:
        return emit({"folder": str(folder.resolve()), "files": list(files)})
    return say(f"Wrote {count(len(files), 'file')}. Next: torpor spawn NAME --genome {folder} …")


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
    from orchestrator.actions.genome_by_hand import upgrade_now
    from orchestrator.cli.show.proposals import show_gate

    with open_records(context, name) as records:
        proposal = upgrade_now(records, source, progress)
    if as_json:
        return emit(proposal or {"id": None, "state": "up_to_date"})
    if proposal is None:
        return say(f"{name} has all of that already.")
    show_gate(proposal.gate, indent=2)
    needs_mending = proposal.state == "failed"
    state = "failed the gate" if needs_mending else f"is {proposal.state}"
    command = "edit" if needs_mending and proposal.commit else "review"
    return say(f"{proposal.id} {state}. Next: torpor {command} {name} {proposal.id}")


@genome.command()
def check(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Gate and commit your edits in genome/ now, instead of before the next wake."""
    from orchestrator.actions.genome_by_hand import gate_for
    from orchestrator.cli.show.proposals import show_gate
    from orchestrator.creator.edits import Edit, commit_edits

    with open_records(context, name) as records:
        edit = commit_edits(records, gate_for(records, progress), again=True) or Edit([], [], False)
    if as_json:
        emit(edit)
    else:
        show_gate(edit.gate, indent=2)
    if edit.files and not edit.committed:
        raise TorporError("Your edit is not taken in. It stays on disk, and wakes do not run it.")
    if not as_json:
        say(f"Committed {', '.join(edit.files)}." if edit.files else "There is no edit in genome/.")
