"""Commands that start and stop the orchestrator, and steer who it wakes."""

import signal
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.arguments import AnyName, Json, Name, home_of, open_records
from orchestrator.cli.terminal import emit, live_table, progress, say, warn
from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.home.paths import Home

if TYPE_CHECKING:
    from orchestrator.host import Records
    from orchestrator.life.scheduler import Scheduler

commands = typer.Typer()
service_commands = typer.Typer(
    no_args_is_help=True, help="Keep the orchestrator up across reboots."
)
commands.add_typer(service_commands, name="service")
Everyone = Annotated[bool, typer.Option("--all", help="Every creature.")]
_LIVE_ROWS = 30


@commands.command()
def up(
    context: typer.Context,
    detach: Annotated[bool, typer.Option("--detach", "-d", help="In the background.")] = False,
    as_service: Annotated[bool, typer.Option("--service", hidden=True)] = False,
    as_json: Json = False,
) -> None:
    """Run every creature on its schedule, until `down` or Ctrl-C.

    New creatures and changed settings are picked up without a restart.
    """
    from orchestrator.life import daemon, service
    from orchestrator.life.scheduler import Scheduler
    from orchestrator.life.spending import overcommitment
    from orchestrator.model.endpoint import Endpoint

    home = home_of(context)
    if as_service:
        service.load_environment(home)
    endpoint = Endpoint.from_environment()
    if warning := overcommitment(home):
        warn(warning)
    if detach:
        started = {"pid": daemon.detach(home), "log": str(daemon.log_file(home))}
        return emit(started) if as_json else say(f"Up, with its log in {started['log']}")
    watched = sys.stdout.isatty() and not as_json
    home.root.mkdir(parents=True, exist_ok=True)
    with Scheduler(home, endpoint, Clock()) as scheduler:
        _stop_on_signals(scheduler)
        with daemon.claim(home, echo=not watched and not as_json):
            return _run_in_view(home, scheduler) if watched else scheduler.run()


def _stop_on_signals(scheduler: "Scheduler") -> None:
    def stop(number: int, _frame: object) -> None:
        if number == signal.SIGQUIT or (number == signal.SIGINT and scheduler.closing.is_set()):
            scheduler.stop.set()
        scheduler.closing.set()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)


def _run_in_view(home: Home, scheduler: "Scheduler") -> None:
    from orchestrator.cli.show_status import HEADINGS, glance_row
    from orchestrator.life.glance import glances

    drawn = 0.0
    with live_table(HEADINGS) as draw:

        def show() -> None:
            nonlocal drawn
            if time.monotonic() - drawn >= 1:
                drawn = time.monotonic()
                found = sorted(
                    glances(home, Clock()), key=lambda g: g.state in ("asleep", "paused")
                )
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
    from orchestrator.life import daemon

    home = home_of(context)
    if daemon.is_up(home) and not now:
        progress("Stopping. Running wakes get a last turn; --now does not wait for them.")
    stopped = daemon.stop(home, now=now)
    return emit({"stopped": stopped}) if as_json else say("Down." if stopped else "It was not up.")


def why_not_now(records: "Records") -> str:
    """What stands between a creature and its next turn, if anything does."""
    from orchestrator.home.disk import is_locked
    from orchestrator.life import daemon

    summary = records.index.summary(records.name)
    if is_locked(records.creature.lock("life")):
        return ""
    if summary.paused or summary.parked:
        return f"It is {'parked' if summary.parked else 'paused'}: torpor resume {records.name}"
    if not daemon.is_up(records.creature.home):
        return f"No orchestrator is running: torpor up -d, or torpor run {records.name}"
    return ""


def _steer(
    context: typer.Context,
    name: str | None,
    everyone: bool,
    as_json: bool,
    act: Callable[["Records"], None],
    done: str,
) -> None:
    from orchestrator.life.status import status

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
    from orchestrator.life import control

    _steer(context, name, False, as_json, control.rouse, "is due to wake now.")


@commands.command()
def pause(
    context: typer.Context, name: AnyName = None, everyone: Everyone = False, as_json: Json = False
) -> None:
    """Keep a creature asleep until you resume it."""
    from orchestrator.life import control

    _steer(context, name, everyone, as_json, control.pause, "is paused.")


@commands.command()
def resume(
    context: typer.Context, name: AnyName = None, everyone: Everyone = False, as_json: Json = False
) -> None:
    """Let a paused or parked creature go on."""
    from orchestrator.life import control

    _steer(context, name, everyone, as_json, control.resume, "may wake again.")


@service_commands.command()
def install(context: typer.Context, as_json: Json = False) -> None:
    """Run the orchestrator under systemd or launchd.

    Stores your API key in the home, readable only by you. Run it again after changing the key.
    """
    from orchestrator.home.settings_files import home_settings
    from orchestrator.life import service

    home = home_of(context)
    unit = service.install(home, home_settings(home).orchestrator.stop_seconds, warn)
    key = service.environment_file(home)
    if as_json:
        return emit({"unit": str(unit), "key_file": str(key)})
    return say(f"Installed and started {unit}\nThe key is in {key}, which only you can read.")


@service_commands.command()
def uninstall(context: typer.Context, as_json: Json = False) -> None:
    """Stop the service, and delete it and the stored key."""
    from orchestrator.life import service

    service.uninstall(home_of(context))
    return emit({"installed": False}) if as_json else say("The service and its key are gone.")
