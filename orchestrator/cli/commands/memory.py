"""Commands that show, question and change what a creature remembers."""

from typing import Annotated

import typer

from orchestrator.cli.arguments import Json, Last, Name, creature_of, torpor_of
from orchestrator.cli.commands.erase import erase
from orchestrator.cli.edit_output import output_edit
from orchestrator.cli.help import Listing
from orchestrator.cli.terminal import emit, output, progress, say, warn
from orchestrator.errors import TorporError

commands = typer.Typer()
memory = typer.Typer(
    cls=Listing, no_args_is_help=True, help="See, question and change a creature's memory."
)
pool = typer.Typer(
    cls=Listing, no_args_is_help=True, help="See and prune a group's shared insights."
)
commands.add_typer(memory, name="memory")
commands.add_typer(pool, name="pool")

Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="Such as o12, r3 or s1.")]
Candidates = Annotated[list[str], typer.Argument(metavar="ID...", help="Such as c5.")]
Held = Annotated[list[str] | None, typer.Argument(metavar="[ID...]", help="Default: all.")]
Why = Annotated[str, typer.Option(metavar="TEXT", help="The reason, for the log.")]
TierName = Annotated[str | None, typer.Option("--tier", metavar="TIER", help="RED, YLW or GRN.")]
Group = Annotated[str, typer.Argument(help="The group.")]


@memory.command("list")
def list_memory(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Show the purpose, rules, observations and skills, with their evidence.

    With --json, the observations alone.
    """
    from orchestrator.cli.show.memory import show_memory
    from orchestrator.views.memory_lists import observation_json

    creature = creature_of(context, name)
    found = creature.memory.read()
    if as_json:
        emit([observation_json(found, entry) for entry in found.observations.values()])
    else:
        show_memory(found, name)
    for note in creature.memory.notes():
        warn(note)


@memory.command()
def why(
    context: typer.Context,
    name: Name,
    id: Annotated[str, typer.Argument(help="Such as o12, r3, s1, c5 or purpose.")],
    as_json: Json = False,
) -> None:
    """Show an entry's whole story, also if it is retired."""
    from orchestrator.cli.show.memory_history import show_entry_history

    output(creature_of(context, name).memory.why(id), as_json, show_entry_history)


@memory.command()
def log(context: typer.Context, name: Name, last: Last = None, as_json: Json = False) -> None:
    """Show every promotion, retirement and refusal."""
    from orchestrator.cli.show.memory_history import show_log

    output(creature_of(context, name).memory.log(last=last), as_json, show_log)


@memory.command()
def undo(
    context: typer.Context,
    name: Name,
    change: Annotated[list[str], typer.Argument(help="From the log, such as dream-3 or night-2.")],
    as_json: Json = False,
) -> None:
    """Reverse one dream, pass or edit. What came later stands."""
    result = creature_of(context, name).memory.undo(" ".join(change))
    output_edit(result, name, as_json)


@memory.command()
def add(
    context: typer.Context,
    name: Name,
    text: Annotated[list[str], typer.Argument(help="One fact.")],
    tier: TierName = None,
    pin: Annotated[bool, typer.Option("--pin", help="Keep every model from changing it.")] = False,
    check: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Exits 0 while it is true. Run nightly.")
    ] = None,
    rule: Annotated[bool, typer.Option("--rule", help="Add a rule instead.")] = False,
    as_json: Json = False,
) -> None:
    """Add a fact in your own words, as YLW unless you say otherwise."""
    if rule and (tier or check):
        raise TorporError("A rule has no tier and no check. Leave out --rule, or those.")
    creature = creature_of(context, name)
    words = " ".join(text)
    if rule:
        result = creature.memory.add_rule(words, pin=pin)
    else:
        result = creature.memory.add(words, tier=tier, pin=pin, check=check, progress=progress)
    output_edit(result, name, as_json)


@memory.command()
def pin(context: typer.Context, name: Name, ids: Ids, as_json: Json = False) -> None:
    """Keep every model from changing an entry, and put it first in line for the prompt."""
    result = creature_of(context, name).memory.pin(*ids)
    output_edit(result, name, as_json)


@memory.command()
def unpin(context: typer.Context, name: Name, ids: Ids, as_json: Json = False) -> None:
    """Take a pin away."""
    result = creature_of(context, name).memory.unpin(*ids)
    output_edit(result, name, as_json)


@memory.command()
def forget(
    context: typer.Context, name: Name, ids: Ids, why: Why = "", as_json: Json = False
) -> None:
    """Retire an entry. It stays in the history, and recall finds it marked as retired."""
    result = creature_of(context, name).memory.forget(*ids, why=why)
    output_edit(result, name, as_json)


memory.command()(erase)


@memory.command()
def held(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Show the changes that wait for you."""
    from orchestrator.cli.show.memory_history import show_held
    from orchestrator.views.memory_lists import held_json

    creature = creature_of(context, name)
    found = creature.memory.read()
    pages = creature.pages.held()
    if as_json:
        emit([*map(held_json, found.held.values()), *pages])
    else:
        show_held(list(found.held.values()), name, found, pages)


@memory.command()
def accept(context: typer.Context, name: Name, ids: Held = None, as_json: Json = False) -> None:
    """Carry out held changes."""
    result = creature_of(context, name).memory.accept(*(ids or []))
    output_edit(result, name, as_json)


@memory.command()
def decline(context: typer.Context, name: Name, ids: Held = None, as_json: Json = False) -> None:
    """Turn held changes down, so that memory stays as it is."""
    result = creature_of(context, name).memory.decline(*(ids or []))
    output_edit(result, name, as_json)


@memory.command()
def report(
    context: typer.Context,
    name: Name,
    whole: Annotated[bool, typer.Option("--all", help="Do not stop at one page.")] = False,
    as_json: Json = False,
) -> None:
    """Show what is ready, waiting, duplicated, stale or full. Changes nothing."""
    from orchestrator.cli.show.nights import show_report

    found = creature_of(context, name).memory.report()
    if as_json:
        emit(found)
    else:
        show_report(found, name, whole)


@memory.command()
def sight(
    context: typer.Context,
    name: Name,
    claim: Annotated[list[str], typer.Argument(help="A candidate's id, or a claim.")],
    as_json: Json = False,
) -> None:
    """Record that you have seen a claim hold."""
    result = creature_of(context, name).memory.sight(" ".join(claim))
    output_edit(result, name, as_json)


@memory.command()
def keep(
    context: typer.Context,
    name: Name,
    ids: Candidates,
    tier: TierName = None,
    as_json: Json = False,
) -> None:
    """Promote a candidate. One that is not ready enters on your word."""
    result = creature_of(context, name).memory.keep(*ids, tier=tier)
    output_edit(result, name, as_json)


@memory.command()
def reject(
    context: typer.Context, name: Name, ids: Candidates, why: Why = "", as_json: Json = False
) -> None:
    """Close a candidate for good."""
    result = creature_of(context, name).memory.reject(*ids, why=why)
    output_edit(result, name, as_json)


@memory.command()
def night(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Run the night pass now, with its rechecks. Calls no model."""
    from orchestrator.cli.show.nights import show_night

    result = creature_of(context, name).memory.night_pass(progress=progress)
    if as_json:
        emit(result)
    else:
        show_night(result, name)


@memory.command()
def index(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Update recall's index now, and get the model if memory.meaning_model is set."""
    from orchestrator.cli.show.memory import show_indexed

    output(creature_of(context, name).memory.index(progress=progress), as_json, show_indexed)


@commands.command()
def reflect(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Reflect on the whole memory now: insights, contradictions and lessons."""
    from orchestrator.cli.show.nights import show_reflection

    result = creature_of(context, name).memory.reflect(progress=progress)
    if as_json:
        emit(result)
    else:
        show_reflection(result, name)


@pool.command("list")
def list_pool(context: typer.Context, group: Group, as_json: Json = False) -> None:
    """Show a group's shared insights, with their origins."""
    from orchestrator.cli.show.nights import show_pool

    pools = torpor_of(context).pools
    if as_json:
        emit(pools.read(group))
    else:
        show_pool(pools.read(group), pools.groups())


@pool.command()
def remove(
    context: typer.Context,
    group: Group,
    number: Annotated[int, typer.Argument(help="As `pool list` shows it.")],
    as_json: Json = False,
) -> None:
    """Take an insight out of a group's pool. Its creature keeps it."""
    removed = torpor_of(context).pools.remove(group, number)
    if as_json:
        emit(removed)
    else:
        say(f"Removed: {removed.text}")
