"""Commands that make, run, address and destroy creatures."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.arguments import Json, Name, Yes, torpor_of
from orchestrator.cli.terminal import complain, confirm, emit, hang, progress, say, warn
from orchestrator.cli.typed_input import read_file
from orchestrator.errors import TorporError
from orchestrator.text import count, decode, dollars

if TYPE_CHECKING:
    from orchestrator.actions.creature import Creature
    from orchestrator.journal.events import Event

commands = typer.Typer()


def _command() -> str:
    """Gives the name of the torpor command as the user typed it."""
    return os.environ.get("TORPOR_COMMAND", "torpor")


@commands.command()
def demo(context: typer.Context, as_json: Json = False) -> None:
    """Watch a whole life cycle. Needs no API key.

    Only the model is scripted. Each run leaves a new creature, with a proposal for you to review.
    """
    from orchestrator.cli.show.events import Feed

    def narrate(text: str) -> None:
        if not as_json:
            say()
            hang([("» ", "bold magenta")], (text, "magenta"))

    def show_event(creature: "Creature", event: "Event") -> None:
        Feed(creature.paths, as_json, terse=True).show(event)

    narrate(
        "In this demo only the model is scripted, so it shows the machinery and not how well a "
        "real model learns. Sandboxes, commands, memory and the gate are real. It costs nothing."
    )
    creature = torpor_of(context).demo(
        narrate=narrate, progress=progress, on_warning=warn, on_event=show_event
    )
    torpor = _command()
    name = creature.name
    narrate(
        f"The patch waits for you. Nothing changes until you approve it:\n"
        f"    {torpor} review {name}\n"
        f"Look around, or clear up:\n"
        f"    {torpor} web\n"
        f"    {torpor} memory list {name}\n"
        f"    {torpor} destroy {name}\n"
        f"To spawn a real creature:\n"
        f"    export ANTHROPIC_API_KEY=...\n"
        f'    {torpor} spawn moth --purpose "Keep the tests of my project green"\n'
        f"    {torpor} run moth --cycles 5"
    )


@commands.command()
def setup(context: typer.Context) -> None:
    """Get a sandbox ready now, instead of at the first spawn."""
    backend = torpor_of(context).setup(progress=progress)
    progress(f"The {backend} sandbox is ready.")


@commands.command()
def spawn(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="Lower-case letters, digits, - and _.")],
    purpose: Annotated[str, typer.Option(metavar="TEXT", help="What the creature is for.")] = "",
    purpose_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The same, from a file.")
    ] = None,
    folder: Annotated[
        str | None, typer.Option("--from", metavar="DIR", help="Fills its workspace with a copy.")
    ] = None,
    repo: Annotated[
        str | None,
        typer.Option(metavar="URL", help="A clone, fetched at each wake. URL#NAME picks a branch."),
    ] = None,
    network: Annotated[
        str | None, typer.Option(metavar="MODE", help="none, allowlist or open. Default: none.")
    ] = None,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="HOST", help="A host for its allowlist. Repeatable.")
    ] = None,
    mount: Annotated[
        list[str] | None, typer.Option(metavar="DIR", help="Shown read-only in /mnt. Repeatable.")
    ] = None,
    package: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="One more from Debian. Repeatable.")
    ] = None,
    image: Annotated[
        str | None, typer.Option(metavar="NAME", help="A Docker image of your own.")
    ] = None,
    browser: Annotated[bool, typer.Option("--browser", help="Gives it Chromium.")] = False,
    model: Annotated[
        str | None, typer.Option(metavar="ID", help="Its model. Default: claude-sonnet-5-6.")
    ] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="USD_PER_DAY", help="Its daily cap. Default: 5.")
    ] = None,
    schedule: Annotated[
        list[str] | None,
        typer.Option(metavar="CRON", help='Times to wake at, as in "0 8 * * *". Repeatable.'),
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The schedule's zone, as in Asia/Tokyo.")
    ] = None,
    genome: Annotated[
        str | None, typer.Option(metavar="DIR_OR_URL", help="Its genome. Default: the dreamer.")
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="NAME", help="A group, whose insights it inherits.")
    ] = None,
    as_json: Json = False,
    skip_ignored: Annotated[
        bool, typer.Option("--skip-ignored", help="Leaves out of --from what git ignores.")
    ] = False,
) -> None:
    """Make a creature. It first wakes under `run` or `up`."""
    if purpose and purpose_file:
        raise TorporError("Give --purpose or --purpose-file, not both.")
    if purpose_file:
        purpose = decode(read_file(purpose_file), purpose_file)
    home = torpor_of(context)
    creature = home.spawn(
        name,
        purpose,
        folder=folder,
        skip_ignored=skip_ignored,
        repo=repo,
        network=network,
        allow=allow or (),
        mounts=mount or (),
        packages=package or (),
        image=image,
        browser=browser,
        model=model,
        budget=budget,
        schedule=schedule or None,
        timezone=timezone,
        genome=genome,
        group=group,
        progress=progress,
        on_warning=warn,
    )
    if as_json:
        emit(creature.status())
        return
    _introduce(creature)
    if home.daemon.is_up():
        say(f"The orchestrator wakes it now. Watch: {_command()} logs {name} -f")
    else:
        say(f"Next: {_command()} run {name} --cycles 1, or {_command()} up")


def _introduce(creature: "Creature") -> None:
    settings = creature.settings.read()
    say("Spawned ", (creature.name, "bold"), f" in {creature.paths.root}")
    say(
        f"It uses {settings.model.default}, spends at most {dollars(settings.budget.daily_usd)} a "
        f"day, and runs in {settings.sandbox.backend}."
    )
    say(_reach(creature))
    if settings.group:
        inherited = count(len(creature.memory.inherited()), "insight")
        say(f"It inherits {inherited} from the group {settings.group}.")


def _reach(creature: "Creature") -> str:
    network = creature.settings.read().network
    if network.mode == "open":
        return "Its network is open: it reaches the internet, your local network and this machine."
    if network.mode == "allowlist":
        return f"It reaches only: {', '.join(network.hosts) or 'nothing yet'}"
    if creature.can_have_an_allowlist():
        return f"It has no network. To let it reach a host: {_command()} allow {creature.name} HOST"
    return "It has no network. For one, spawn it on Docker with --allow."


@commands.command()
def run(
    context: typer.Context,
    name: Name,
    cycles: Annotated[int, typer.Option(min=1, metavar="N", help="How many wakes.")] = 1,
    as_json: Json = False,
) -> None:
    """Run cycles back to back in the foreground, skipping the waits.

    Each is a wake and its dream, and every fifth dream brings the Creator. Ctrl-C loses nothing:
    the next run dreams what was cut off. A crashed wake or a failed dream is shown, and the run
    goes on.
    """
    from orchestrator.cli.show.events import Feed

    creature = torpor_of(context).creature(name)
    try:
        creature.run(cycles, progress=progress, on_event=Feed(creature.paths, as_json).show)
    except KeyboardInterrupt:
        complain(f"Stopped. Nothing is lost: `torpor run {name}` picks up from here.")
        raise typer.Exit(130) from None


@commands.command()
def destroy(context: typer.Context, name: Name, yes: Yes = False, as_json: Json = False) -> None:
    """Delete a creature for good: memory, history and workspace. Asks first."""
    creature = torpor_of(context).creature(name)
    if not yes:
        confirm(f"Delete {name} with its memory, history and workspace? This cannot be undone.")
    creature.destroy(progress=progress)
    if as_json:
        emit({"name": name, "state": "destroyed"})
    else:
        say(f"Destroyed {name}.")
