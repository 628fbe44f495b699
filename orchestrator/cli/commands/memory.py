"""Commands that show, question and change what a creature remembers."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.arguments import Json, Last, Name, home_of, open_records
from orchestrator.cli.help import Listing
from orchestrator.cli.terminal import emit, progress, say, warn
from orchestrator.clock import Clock
from orchestrator.errors import TorporError

if TYPE_CHECKING:
    from orchestrator.memory.entries import Tier
    from orchestrator.memory.operator_edits import EditResult, MemoryEditor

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


def _curate(
    context: typer.Context, name: str, as_json: bool, work: "Callable[[MemoryEditor], EditResult]"
) -> None:
    from orchestrator.actions.memory import curating
    from orchestrator.cli.show.memory_history import show_done

    with open_records(context, name) as records, curating(records) as curator:
        done = work(curator)
    return emit(done) if as_json else show_done(done, name)


def _tier(typed: str) -> "Tier":
    from orchestrator.memory.observations_file import TIERS

    if typed.strip().lower() not in TIERS:
        raise TorporError(f"{typed[:20]!r} is no tier. Choose RED, YLW or GRN.")
    return TIERS[typed.strip().lower()]


@memory.command("list")
def list_memory(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Show the purpose, rules, observations and skills, with their evidence.

    With --json, the observations alone.
    """
    from orchestrator.cli.show.memory import show_memory
    from orchestrator.views.memory_lists import observation_json
    from orchestrator.views.memory_quality import memory_notes

    with open_records(context, name) as records:
        found = records.memory.read()
        if as_json:
            emit([observation_json(found, entry) for entry in found.observations.values()])
        else:
            show_memory(found, name)
        for note in memory_notes(records, found):
            warn(note)


@memory.command()
def why(
    context: typer.Context,
    name: Name,
    id: Annotated[str, typer.Argument(help="Such as o12, r3, s1, c5 or purpose.")],
    as_json: Json = False,
) -> None:
    """Show an entry's whole story, also if it is retired."""
    from orchestrator.cli.show.memory_history import show_story
    from orchestrator.views.memory_history import entry_history

    with open_records(context, name) as records:
        (emit if as_json else show_story)(entry_history(records, id))


@memory.command()
def log(context: typer.Context, name: Name, last: Last = None, as_json: Json = False) -> None:
    """Show every promotion, retirement and refusal."""
    from orchestrator.cli.show.memory_history import show_log
    from orchestrator.views.memory_history import memory_log

    with open_records(context, name) as records:
        (emit if as_json else show_log)(memory_log(records, last))


@memory.command()
def undo(
    context: typer.Context,
    name: Name,
    change: Annotated[list[str], typer.Argument(help="From the log, such as dream-3 or night-2.")],
    as_json: Json = False,
) -> None:
    """Reverse one dream, pass or edit. What came later stands."""
    _curate(context, name, as_json, lambda curator: curator.undo(" ".join(change)))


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
    words = " ".join(text)
    if not (rule or tier) and (line := re.fullmatch(r"(?s)(RED|YLW|GRN):?\s+(.+)", words)):
        tier, words = line.groups()  # As it would stand in the file.
    chosen = _tier(tier or "YLW")
    if rule:
        return _curate(context, name, as_json, lambda curator: curator.add_rule(words, pin))
    if check:
        from orchestrator.actions.run_now import try_check

        with open_records(context, name) as records:
            try_check(records, check, progress)
    return _curate(context, name, as_json, lambda c: c.add(words, chosen, pin, check or None))


@memory.command()
def pin(context: typer.Context, name: Name, ids: Ids, as_json: Json = False) -> None:
    """Keep every model from changing an entry, and put it first in line for the prompt."""
    _curate(context, name, as_json, lambda curator: curator.pin(ids, True))


@memory.command()
def unpin(context: typer.Context, name: Name, ids: Ids, as_json: Json = False) -> None:
    """Take a pin away."""
    _curate(context, name, as_json, lambda curator: curator.pin(ids, False))


@memory.command()
def forget(
    context: typer.Context, name: Name, ids: Ids, why: Why = "", as_json: Json = False
) -> None:
    """Retire an entry. It stays in the history, and recall finds it marked as retired."""
    _curate(context, name, as_json, lambda curator: curator.forget(ids, why))


@memory.command()
def held(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Show the retirements that wait for you."""
    from orchestrator.cli.show.memory_history import show_held
    from orchestrator.views.memory_lists import held_json

    with open_records(context, name) as records:
        waiting = list(records.memory.read().held.values())
    return emit(list(map(held_json, waiting))) if as_json else show_held(waiting, name)


@memory.command()
def accept(context: typer.Context, name: Name, ids: Held = None, as_json: Json = False) -> None:
    """Carry out held retirements."""
    _curate(context, name, as_json, lambda curator: curator.accept(ids or []))


@memory.command()
def decline(context: typer.Context, name: Name, ids: Held = None, as_json: Json = False) -> None:
    """Turn held retirements down, so that the entries stay."""
    _curate(context, name, as_json, lambda curator: curator.decline(ids or []))


@memory.command()
def report(
    context: typer.Context,
    name: Name,
    whole: Annotated[bool, typer.Option("--all", help="Do not stop at one page.")] = False,
    as_json: Json = False,
) -> None:
    """Show what is ready, waiting, duplicated, stale or full. Changes nothing."""
    from orchestrator.cli.show.nights import show_report
    from orchestrator.memory.night_report import preview

    with open_records(context, name) as records:
        found = preview(
            records.memory.read(), records.memory.folder, records.settings, Clock().now()
        )
    return emit(found) if as_json else show_report(found, name, whole)


@memory.command()
def sight(
    context: typer.Context,
    name: Name,
    claim: Annotated[list[str], typer.Argument(help="A candidate's id, or a claim.")],
    as_json: Json = False,
) -> None:
    """Record that you have seen a claim hold."""
    _curate(context, name, as_json, lambda curator: curator.sight(" ".join(claim)))


@memory.command()
def keep(
    context: typer.Context,
    name: Name,
    ids: Candidates,
    tier: TierName = None,
    as_json: Json = False,
) -> None:
    """Promote a candidate. One that is not ready enters on your word."""
    _curate(context, name, as_json, lambda c: c.keep(ids, _tier(tier) if tier else None))


@memory.command()
def reject(
    context: typer.Context, name: Name, ids: Candidates, why: Why = "", as_json: Json = False
) -> None:
    """Close a candidate for good."""
    _curate(context, name, as_json, lambda curator: curator.reject(ids, why))


@memory.command()
def night(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Run the night pass now, with its rechecks. Calls no model."""
    from orchestrator.actions.run_now import night_pass_now
    from orchestrator.cli.show.nights import show_night

    with open_records(context, name) as records:
        found = night_pass_now(records, progress)
    return emit(found) if as_json else show_night(found, name)


@commands.command()
def reflect(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Reflect on the whole memory now: insights, contradictions and lessons."""
    from orchestrator.actions.run_now import reflect_now
    from orchestrator.cli.show.nights import show_reflection
    from orchestrator.model.endpoint import Endpoint

    with open_records(context, name) as records:
        found = reflect_now(records, Endpoint.from_environment(), progress)
    return emit(found) if as_json else show_reflection(found, name)


@pool.command("list")
def list_pool(context: typer.Context, group: Group, as_json: Json = False) -> None:
    """Show a group's shared insights, with their origins."""
    from orchestrator.cli.show.nights import show_pool
    from orchestrator.memory.pool import Pools

    pools = Pools(home_of(context), Clock())
    return emit(pools.read(group)) if as_json else show_pool(pools.read(group), pools.groups())


@pool.command()
def remove(
    context: typer.Context,
    group: Group,
    number: Annotated[int, typer.Argument(help="As `pool list` shows it.")],
    as_json: Json = False,
) -> None:
    """Take an insight out of a group's pool. Its creature keeps it."""
    from orchestrator.memory.pool import Pools

    removed = Pools(home_of(context), Clock()).take_out(group, number)
    return emit(removed) if as_json else say(f"Removed: {removed.text}")
