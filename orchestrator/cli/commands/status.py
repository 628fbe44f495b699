"""Commands that show what creatures are doing, have done, and remember."""

from typing import Annotated

import typer

from orchestrator.cli.arguments import AnyName, Follow, Json, Last, Name, home_of, open_records
from orchestrator.cli.terminal import emit, progress, say, warn
from orchestrator.clock import Clock

commands = typer.Typer()


@commands.command()
def ls(context: typer.Context, as_json: Json = False) -> None:
    """List the creatures."""
    from orchestrator.cli.show.status import NOT_UP, show_glances
    from orchestrator.daemon import process as daemon
    from orchestrator.views.spending import overcommitment
    from orchestrator.views.summary import creature_summaries

    home = home_of(context)
    found = creature_summaries(home, Clock())
    if as_json:
        return emit(found)
    show_glances(found)
    if any(glance.next_wake for glance in found) and not daemon.is_up(home):
        warn(NOT_UP)
    if warning := overcommitment(home):
        warn(warning)
    return None


@commands.command()
def status(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Show one creature's state, and what needs your attention."""
    from orchestrator.cli.show.status import show_status
    from orchestrator.views.status import status

    with open_records(context, name) as records:
        (emit if as_json else show_status)(status(records))


@commands.command()
def logs(
    context: typer.Context,
    name: Name,
    follow: Follow = False,
    last: Last = None,
    full: Annotated[bool, typer.Option("--full", help="Do not shorten long output.")] = False,
    as_json: Json = False,
) -> None:
    """Show the journal: every thought, command and result."""
    from orchestrator.cli.show.events import Feed
    from orchestrator.views.event_feed import events

    with open_records(context, name) as records:
        feed = Feed(records.creature, as_json, full=full, live=False)
        for event in events(records, 50 if follow and last is None else last, follow):
            feed.show(event)


@commands.command()
def dreams(
    context: typer.Context,
    name: Name,
    follow: Follow = False,
    last: Last = None,
    as_json: Json = False,
) -> None:
    """Show each dream: what was checked, kept and refused."""
    from orchestrator.cli.show.dreams import show_dream, show_dreaming
    from orchestrator.journal.events import Event
    from orchestrator.views import event_feed

    shown = False
    with open_records(context, name) as records:
        if follow and not as_json:
            progress(f"Following the dreams of {name}. Ctrl-C stops.")
        for news in event_feed.dreams(records, last, follow):
            if not isinstance(news, Event):
                (emit if as_json else show_dream)(news)
                shown = True
            elif not as_json:
                show_dreaming(news)
    if not (shown or as_json):
        say(f"No dreams yet. One follows each wake in which {name} does something.")


@commands.command()
def cost(
    context: typer.Context,
    name: AnyName = None,
    days: Annotated[int, typer.Option(min=1, max=3660, metavar="N", help="How far back.")] = 30,
    as_json: Json = False,
) -> None:
    """Show spending by creature, day and phase."""
    from orchestrator.cli.show.spending_and_digest import show_spending
    from orchestrator.views.spending import overcommitment, spending

    home = home_of(context)
    only = None if name is None else home.creature(name).name
    (emit if as_json else show_spending)(spending(home, Clock(), days, only))
    if warning := overcommitment(home):
        warn(warning)


@commands.command()
def digest(
    context: typer.Context,
    name: AnyName = None,
    since: Annotated[str, typer.Option(metavar="TIME", help="As in 12h, 1d or 2030-01-31.")] = "1d",
    as_json: Json = False,
) -> None:
    """Show what happened while you were away. Calls no model."""
    from orchestrator.cli.show.spending_and_digest import show_digest
    from orchestrator.views.digest import digest, parse_since

    home, clock = home_of(context), Clock()
    only = None if name is None else home.creature(name).name
    (emit if as_json else show_digest)(digest(home, clock, parse_since(since, clock.now()), only))


@commands.command()
def recall(
    context: typer.Context,
    name: Name,
    query: Annotated[list[str], typer.Argument(help="Any words.")],
    limit: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="How many hits.")] = 10,
    as_json: Json = False,
) -> None:
    """Search a creature's journal and memory, retired entries too."""
    from orchestrator.cli.show.memory import show_hits

    with open_records(context, name) as records:
        (emit if as_json else show_hits)(records.recall(" ".join(query), limit))
