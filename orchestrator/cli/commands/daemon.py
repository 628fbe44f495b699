"""Commands that start and stop the orchestrator, and steer who it wakes."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.arguments import AnyName, Json, Name, creature_of, torpor_of
from orchestrator.cli.exits import stop_signals
from orchestrator.cli.help import Listing
from orchestrator.cli.terminal import Piece, emit, live_table, progress, say, warn, warn_if
from orchestrator.errors import FAULTS, TorporError

if TYPE_CHECKING:
    from orchestrator.actions.creature import Creature
    from orchestrator.actions.home import Torpor

commands = typer.Typer()
service_commands = typer.Typer(
    cls=Listing, no_args_is_help=True, help="Keep the orchestrator up across reboots."
)
commands.add_typer(service_commands, name="service")
Everyone = Annotated[bool, typer.Option("--all", help="Every creature.")]
Port = Annotated[
    int | None,
    typer.Option(
        min=0, max=65_535, metavar="P", help="The dashboard's. Default: 8677 if it is free."
    ),
]
NoWeb = Annotated[bool, typer.Option("--no-web", help="Serve no dashboard.")]
_LIVE_ROWS = 30


@commands.command()
def up(
    context: typer.Context,
    detach: Annotated[bool, typer.Option("--detach", "-d", help="In the background.")] = False,
    port: Port = None,
    no_web: NoWeb = False,
    as_service: Annotated[bool, typer.Option("--service", hidden=True)] = False,
    as_json: Json = False,
) -> None:
    """Run every creature on its schedule, and serve the dashboard.

    It runs until `down` or Ctrl-C. New creatures and changed settings need no restart.
    """
    home = torpor_of(context)
    _require_one_choice(port, no_web)
    if as_service:
        home.daemon.load_service_environment()
    home.daemon.require_ready()
    warn_if(home.budget_warning())
    if detach:
        _start_detached(home, port, no_web, as_json)
        return
    with nullcontext() if no_web else _dashboard(home, port) as served:
        # A service's output is a log, and no place for a token.
        _run_here(home, served, as_json, shows_link=not as_service)


@commands.command()
def web(
    context: typer.Context,
    port: Port = None,
    new_token: Annotated[
        bool, typer.Option("--new-token", help="Make every earlier link useless.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Serve the dashboard alone, waking nobody.

    If the orchestrator serves it already, this only prints the link.
    """
    home = torpor_of(context)
    home.daemon.dashboard_token(new=new_token)
    running = home.daemon.dashboard_port()
    if running and port in (None, running):
        _show_link(home, running, as_json)
        return
    for number in (signal.SIGINT, signal.SIGTERM):  # Either lets a running request finish.
        signal.signal(number, signal.default_int_handler)
    with _dashboard(home, port) as served, suppress(KeyboardInterrupt):
        _show_link(home, served, as_json)
        progress("Ctrl-C stops.")
        threading.Event().wait()


@contextmanager
def _dashboard(home: "Torpor", port: int | None) -> Iterator[int]:
    """Serves the dashboard during the block, and gives its port."""
    from orchestrator.web.address import listen
    from orchestrator.web.server import serving

    with listen(port) as listener, serving(home.paths, home.clock, listener):
        yield listener.getsockname()[1]


def _link(home: "Torpor", port: int) -> str:
    from orchestrator.web.address import link

    return link(home.paths, port)


def _show_link(home: "Torpor", port: int, as_json: bool) -> None:
    if as_json:
        emit({"url": _link(home, port)})
    else:
        say("The dashboard: ", (_link(home, port), "bold"))


def _require_one_choice(port: int | None, no_web: bool) -> None:
    if no_web and port is not None:
        raise TorporError("--port is the dashboard's, so it does not go with --no-web.")


def _start_detached(home: "Torpor", port: int | None, no_web: bool, as_json: bool) -> None:
    started = home.daemon.start(port=port, web=not no_web)
    url = _link(home, started.port) if started.port else None
    if as_json:
        emit({"pid": started.pid, "log": str(started.log), "url": url})
        return
    say(f"Up, with its log in {started.log}")
    if url:
        say(f"The dashboard: {url}")


def _run_here(home: "Torpor", port: int | None, as_json: bool, *, shows_link: bool) -> None:
    """Runs the orchestrator in this process. A terminal gets a live table, and a pipe the log."""
    from orchestrator.phone.bridge import serving_phones

    closing = threading.Event()
    cut_short = threading.Event()
    _stop_on_signals(closing, cut_short)
    is_watched = sys.stdout.isatty() and not as_json
    phones = ExitStack()

    def announce() -> None:
        phones.enter_context(serving_phones(home))  # Not before this is the one orchestrator.
        if port and shows_link:
            _show_link(home, port, as_json)

    view = _live_view(home, closing) if is_watched else nullcontext(lambda: None)
    with view as refresh, phones:
        home.daemon.run(
            closing,
            cut_short=cut_short,
            on_start=announce,
            on_tick=refresh,
            echo=not (is_watched or as_json),
            dashboard_port=port,
        )


def _stop_on_signals(closing: threading.Event, cut_short: threading.Event) -> None:
    def stop(number: int, _frame: object) -> None:
        is_second_ctrl_c = number == signal.SIGINT and closing.is_set()
        if number == signal.SIGQUIT or is_second_ctrl_c:
            cut_short.set()
        closing.set()

    for number in (*stop_signals(), signal.SIGQUIT):
        signal.signal(number, stop)


@contextmanager
def _live_view(home: "Torpor", closing: threading.Event) -> Iterator[Callable[[], None]]:
    """Gives a function that draws the table of creatures again, at most once a second."""
    from orchestrator.cli.show.status import HEADINGS, summary_row
    from orchestrator.views.summary import busiest_first

    drawn_at = 0.0
    with ExitStack() as screen:

        @cache  # The table takes the screen at its first use, which is after the link is shown.
        def drawer() -> Callable[[Iterable[Sequence[Piece]], str], None]:
            return screen.enter_context(live_table(HEADINGS))

        def refresh() -> None:
            nonlocal drawn_at
            if time.monotonic() - drawn_at < 1:
                return
            drawn_at = time.monotonic()
            summaries = busiest_first(home.summaries())
            caption = _caption(len(summaries) - _LIVE_ROWS, closing.is_set())
            drawer()(map(summary_row, summaries[:_LIVE_ROWS]), caption)

        yield refresh


def _caption(hidden_rows: int, is_stopping: bool) -> str:
    hint = "Stopping. Ctrl-C again cuts it short." if is_stopping else "Ctrl-C stops."
    return f"{hidden_rows} more. {hint}" if hidden_rows > 0 else hint


@commands.command()
def down(
    context: typer.Context,
    now: Annotated[bool, typer.Option("--now", help="Do not wait for running wakes.")] = False,
    as_json: Json = False,
) -> None:
    """Stop the orchestrator. Running wakes get a last turn."""
    daemon = torpor_of(context).daemon
    if daemon.is_up() and not now:
        progress("Stopping. Running wakes get a last turn; --now does not wait for them.")
    stopped = daemon.stop(now=now)
    if as_json:
        emit({"stopped": stopped})
    else:
        say("Down." if stopped else "It was not up.")


def _steer(
    context: typer.Context, name: str | None, everyone: bool, act: Callable[["Creature"], None]
) -> list["Creature"]:
    """Acts on one creature or on all. A failure is raised only once the others have been done."""
    if (name is not None) == everyone:
        raise TorporError("Name one creature, or pass --all.")
    names = torpor_of(context).names() if name is None else [name]
    creatures = []
    failures = []
    for each in names:
        try:
            creature = creature_of(context, each)
            act(creature)
        except FAULTS as error:
            failures.append(error)
        else:
            creatures.append(creature)
    for failure in failures[:-1]:
        warn(str(failure))
    if failures:
        raise failures[-1]
    return creatures


def _emit_statuses(creatures: list["Creature"], everyone: bool) -> None:
    statuses = [creature.status() for creature in creatures]
    emit(statuses if everyone else statuses[0])


@commands.command()
def wake(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Rouse a sleeping creature now."""
    creature = creature_of(context, name)
    creature.wake()
    if as_json:
        emit(creature.status())
    else:
        say(f"{name} is due to wake now. {creature.why_not_now()}".strip())


@commands.command()
def pause(
    context: typer.Context, name: AnyName = None, everyone: Everyone = False, as_json: Json = False
) -> None:
    """Keep a creature asleep until you resume it."""

    def act(creature: "Creature") -> None:
        creature.pause()
        if not as_json:
            say(creature.after_pausing())
            if creature.settings.read().app.enabled and creature.app.status().command:
                say("Its app is stopped meanwhile.")

    creatures = _steer(context, name, everyone, act)
    if as_json:
        _emit_statuses(creatures, everyone)


@commands.command()
def resume(
    context: typer.Context, name: AnyName = None, everyone: Everyone = False, as_json: Json = False
) -> None:
    """Let a paused or parked creature go on."""

    def act(creature: "Creature") -> None:
        creature.resume()
        if not as_json:
            say(f"{creature.name} may wake again. {creature.why_not_now()}".strip())

    creatures = _steer(context, name, everyone, act)
    if as_json:
        _emit_statuses(creatures, everyone)


@service_commands.command()
def install(
    context: typer.Context, port: Port = None, no_web: NoWeb = False, as_json: Json = False
) -> None:
    """Run the orchestrator under systemd or launchd.

    Stores your API key in the home, readable only by you. Run it again after changing the key.
    """
    daemon = torpor_of(context).daemon
    _require_one_choice(port, no_web)
    service = daemon.install_service(port=port, web=not no_web, on_warning=warn)
    if as_json:
        emit({"unit": str(service.unit), "key_file": str(service.key_file)})
    else:
        say(f"Installed and started {service.unit}")
        say(f"The key is in {service.key_file}, which only you can read.")


@service_commands.command()
def uninstall(context: typer.Context, as_json: Json = False) -> None:
    """Stop the service, and delete it and the stored key."""
    torpor_of(context).daemon.uninstall_service()
    if as_json:
        emit({"installed": False})
    else:
        say("The service and its key are gone.")
