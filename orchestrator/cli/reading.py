"""Commands that show what creatures are doing, have done, and remember."""

from typing import Annotated

import typer

from orchestrator.cli.arguments import Follow, Json, Last, Name, home_of, open_records
from orchestrator.cli.terminal import emit, progress, say, warn
from orchestrator.clock import Clock

commands = typer.Typer()
memory_commands = typer.Typer(no_args_is_help=True, help="See what a creature remembers.")
commands.add_typer(memory_commands, name="memory")


@commands.command()
def ls(context: typer.Context, as_json: Json = False) -> None:
    """List the creatures."""
    from orchestrator.cli.show_status import show_glances
    from orchestrator.life.status import glances

    (emit if as_json else show_glances)(glances(home_of(context), Clock()))


@commands.command()
def status(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Show one creature's state, and what needs your attention."""
    from orchestrator.cli.show_status import show_status
    from orchestrator.life.status import status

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
    from orchestrator.cli.show_events import Feed
    from orchestrator.life.following import events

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
    from orchestrator.cli.show_dreams import show_dream, show_dreaming
    from orchestrator.home.events import Event
    from orchestrator.life import following

    shown = False
    with open_records(context, name) as records:
        if follow and not as_json:
            progress(f"Following the dreams of {name}. Ctrl-C stops.")
        for news in following.dreams(records, last, follow):
            if not isinstance(news, Event):
                (emit if as_json else show_dream)(news)
                shown = True
            elif not as_json:
                show_dreaming(news)
    if not (shown or as_json):
        say(f"No dreams yet. One follows each wake in which {name} does something.")


@memory_commands.command("list")
def memory_list(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Show the purpose, rules and observations, with their evidence.

    With --json, the observations alone.
    """
    from orchestrator.cli.show_memory import observation_json, show_memory
    from orchestrator.life.status import memory_notes

    with open_records(context, name) as records:
        memory = records.memory.read()
        if as_json:
            emit([observation_json(entry) for entry in memory.observations.values()])
        else:
            show_memory(memory)
        for note in memory_notes(records, memory):
            warn(note)


@commands.command()
def recall(
    context: typer.Context,
    name: Name,
    query: Annotated[list[str], typer.Argument(help="Any words.")],
    limit: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="How many hits.")] = 10,
    as_json: Json = False,
) -> None:
    """Search a creature's journal and memory, retired entries too."""
    from orchestrator.cli.show_memory import show_hits

    with open_records(context, name) as records:
        (emit if as_json else show_hits)(records.recall(" ".join(query), limit))
