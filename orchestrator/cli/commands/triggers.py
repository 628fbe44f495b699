"""Commands for a creature's standing reasons to wake."""

from typing import Annotated

import typer

from orchestrator.cli.arguments import Json, Name, creature_of
from orchestrator.cli.help import Listing
from orchestrator.cli.terminal import emit, near, say, table, warn, warn_if

commands = typer.Typer()
trigger = typer.Typer(
    cls=Listing, no_args_is_help=True, help="Wake a creature on a cron line, a change or a webhook."
)
commands.add_typer(trigger, name="trigger")


@trigger.command()
def add(
    context: typer.Context,
    name: Name,
    cron: Annotated[
        str | None, typer.Option("--cron", metavar="CRON", help='Repeats, as in "0 8 * * 1-5".')
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="Once: 2030-01-31T08:00, or 90m, 2h, 3d.")
    ] = None,
    command: Annotated[
        str | None, typer.Option(metavar="CMD", help="When its output, in a sandbox, changes.")
    ] = None,
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="When its content changes.")
    ] = None,
    webhook: Annotated[
        bool, typer.Option("--webhook", help="When a secret address gets a POST.")
    ] = False,
    every: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Between looks. Default: 300.")
    ] = None,
    text: Annotated[str, typer.Option("--text", metavar="TEXT", help="What to do then.")] = "",
    as_json: Json = False,
) -> None:
    """Set a reason to wake that stands until you remove it.

    Times are in the creature's zone.
    """
    creature = creature_of(context, name)
    new = creature.triggers.add(
        text, cron=cron, at=at, command=command, url=url, webhook=webhook, every=every
    )
    if as_json:
        emit(new)
        return
    first = f", first {near(new.next)}" if new.kind == "cron" and new.next else ""
    say("Set ", (new.id, "bold"), f". It wakes {name} {new.when}{first}.")
    if new.url:
        say("POST to this address, which is shown only now: ", (new.url, "bold"))
    warn_if(new.trouble)
    if delay := creature.why_not_now():
        warn(delay)


@trigger.command("list")
def list_(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """List a creature's triggers, yours and its own."""
    rows = creature_of(context, name).triggers.all()
    if as_json:
        emit(rows)
    elif rows:
        lines = []
        for row in rows:
            about = "\n".join(filter(None, (row.when, row.text, row.trouble)))
            lines.append([row.id, row.kind, row.owner, near(row.next), about])
        table(["ID", "KIND", "OWNER", "NEXT", "WHEN AND WHAT"], lines)
    else:
        say(f"{name} has no triggers. To set one: torpor trigger add {name} --help")


@trigger.command()
def remove(
    context: typer.Context,
    name: Name,
    trigger_id: Annotated[str, typer.Argument(metavar="ID", help="The trigger, such as t1.")],
    as_json: Json = False,
) -> None:
    """Remove a trigger, whoever set it."""
    row = creature_of(context, name).triggers.remove(trigger_id)
    if as_json:
        emit(row)
    else:
        say(f"Removed {row.id}, which woke {name} {row.when}.")
