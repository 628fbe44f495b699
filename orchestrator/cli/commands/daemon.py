"""Commands that start and stop the orchestrator, and steer who it wakes."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.arguments import AnyName, Json, Name, home_of, open_records
from orchestrator.cli.help import Listing
from orchestrator.cli.terminal import emit, live_table, progress, say, warn
from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.home.paths import Home

if TYPE_CHECKING:
    from orchestrator.host import Records
    from orchestrator.life.scheduler import Scheduler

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
    from orchestrator.daemon import autostart
    from orchestrator.daemon import process as daemon
    from orchestrator.life.scheduler import Scheduler
    from orchestrator.model.endpoint import Endpoint
    from orchestrator.views.spending import overcommitment
    from orchestrator.web.address import link

    home, options = home_of(context), _web_options(port, no_web)
    if as_service:
        autostart.load_environment(home)
    endpoint = Endpoint.from_environment()
    if warning := overcommitment(home):
        warn(warning)
    if detach:
        started = {"pid": daemon.detach(home, *options), "log": str(daemon.log_file(home))}
        url = link(home, port) if (port := daemon.dashboard_port(home)) else None
        if as_json:
            return emit({**started, "url": url})
        return say(f"Up, with its log in {started['log']}", f"\nThe dashboard: {url}" * bool(url))
    daemon.require_down(home)
    watched = sys.stdout.isatty() and not as_json
    home.root.mkdir(parents=True, exist_ok=True)
    with (
        nullcontext() if no_web else _dashboard(home, port) as served,
        Scheduler(home, endpoint, Clock()) as scheduler,
    ):
        _stop_on_signals(scheduler)
        with daemon.claim(home, echo=not watched and not as_json, port=served):
            if served and not as_service:  # A service's output is a log, and no place for a token.
                _show_link(link(home, served), as_json)
            return _run_in_view(home, scheduler) if watched else scheduler.run()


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
    from orchestrator.daemon import process as daemon
    from orchestrator.home.web_token import issue_token
    from orchestrator.web.address import link

    home = home_of(context)
    issue_token(home, new=new_token)
    if (running := daemon.dashboard_port(home)) and port in (None, running):
        return _show_link(link(home, running), as_json)
    for number in (signal.SIGINT, signal.SIGTERM):  # Either lets a running request finish.
        signal.signal(number, signal.default_int_handler)
    with _dashboard(home, port) as served, suppress(KeyboardInterrupt):
        _show_link(link(home, served), as_json)
        progress("Ctrl-C stops.")
        threading.Event().wait()
    return None


@contextmanager
def _dashboard(home: Home, port: int | None) -> Iterator[int]:
    from orchestrator.web.address import listen
    from orchestrator.web.server import serving

    with listen(port) as listener, serving(home, Clock(), listener):
        yield listener.getsockname()[1]


def _show_link(url: str, as_json: bool) -> None:
    return emit({"url": url}) if as_json else say("The dashboard: ", (url, "bold"))


def _web_options(port: int | None, no_web: bool) -> list[str]:
    if no_web and port is not None:
        raise TorporError("--port is the dashboard's, so it does not go with --no-web.")
    return ["--no-web"] if no_web else [] if port is None else [f"--port={port}"]


def _stop_on_signals(scheduler: "Scheduler") -> None:
    def stop(number: int, _frame: object) -> None:
        if number == signal.SIGQUIT or (number == signal.SIGINT and scheduler.closing.is_set()):
            scheduler.stop.set()
        scheduler.closing.set()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)


def _run_in_view(home: Home, scheduler: "Scheduler") -> None:
    from orchestrator.cli.show.status import HEADINGS, glance_row
    from orchestrator.views.summary import busiest_first, creature_summaries

    drawn = 0.0
    with live_table(HEADINGS) as draw:

        def show() -> None:
            nonlocal drawn
            if time.monotonic() - drawn >= 1:
                drawn = time.monotonic()
                found = busiest_first(creature_summaries(home, Clock()))
                more = f"{len(found) - _LIVE_ROWS} more. " * (len(found) > _LIVE_ROWS)
                stopping = scheduler.closing.is_set()
                hint = "Stopping. Ctrl-C again cuts it short." if stopping else "Ctrl-C stops."
                draw(map(glance_row, found[:_LIVE_ROWS]), more + hint)

        scheduler.run(show)


@commands.command()
def down(
    context: typer.Context,
    now: Annotated[bool, typer.Option("--now", help="Do not wait for running wakes.")] = False,
    as_json: Json = False,
) -> None:
    """Stop the orchestrator. Running wakes get a last turn."""
    from orchestrator.daemon import process as daemon

    home = home_of(context)
    if daemon.is_up(home) and not now:
        progress("Stopping. Running wakes get a last turn; --now does not wait for them.")
    stopped = daemon.stop(home, now=now)
    return emit({"stopped": stopped}) if as_json else say("Down." if stopped else "It was not up.")


def _steer(
    context: typer.Context,
    name: str | None,
    everyone: bool,
    as_json: bool,
    act: Callable[["Records"], None],
    done: str,
) -> None:
    from orchestrator.actions.control import why_not_now
    from orchestrator.views.status import status

    if (name is not None) == everyone:
        raise TorporError("Name one creature, or pass --all.")
    results = []
    for each in home_of(context).names() if name is None else [name]:
        with open_records(context, each) as records:
            act(records)
            if as_json:
                results.append(status(records))
            else:
                say(f"{each} {done} {why_not_now(records) * (done != 'is paused.')}".strip())
    if as_json:
        emit(results if everyone else results[0])


@commands.command()
def wake(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Rouse a sleeping creature now."""
    from orchestrator.actions import control

    _steer(context, name, False, as_json, control.rouse, "is due to wake now.")


@commands.command()
def pause(
    context: typer.Context, name: AnyName = None, everyone: Everyone = False, as_json: Json = False
) -> None:
    """Keep a creature asleep until you resume it."""
    from orchestrator.actions import control

    _steer(context, name, everyone, as_json, control.pause, "is paused.")


@commands.command()
def resume(
    context: typer.Context, name: AnyName = None, everyone: Everyone = False, as_json: Json = False
) -> None:
    """Let a paused or parked creature go on."""
    from orchestrator.actions import control

    _steer(context, name, everyone, as_json, control.resume, "may wake again.")


@service_commands.command()
def install(
    context: typer.Context, port: Port = None, no_web: NoWeb = False, as_json: Json = False
) -> None:
    """Run the orchestrator under systemd or launchd.

    Stores your API key in the home, readable only by you. Run it again after changing the key.
    """
    from orchestrator.daemon import autostart
    from orchestrator.settings.files import home_settings

    home = home_of(context)
    patience = home_settings(home).orchestrator.stop_seconds
    unit = autostart.install(home, patience, warn, *_web_options(port, no_web))
    key = autostart.environment_file(home)
    if as_json:
        return emit({"unit": str(unit), "key_file": str(key)})
    return say(f"Installed and started {unit}\nThe key is in {key}, which only you can read.")


@service_commands.command()
def uninstall(context: typer.Context, as_json: Json = False) -> None:
    """Stop the service, and delete it and the stored key."""
    from orchestrator.daemon import autostart

    autostart.uninstall(home_of(context))
    return emit({"installed": False}) if as_json else say("The service and its key are gone.")
