"""Puts what should run beside what does, and says how an app stands."""

import time
from collections.abc import Callable
from dataclasses import replace

from orchestrator.apps import orders
from orchestrator.apps.process import INNER_PORT
from orchestrator.apps.report import Report, read_report
from orchestrator.home import app_files
from orchestrator.home.app_files import AppState, AppStatus
from orchestrator.home.disk import is_locked
from orchestrator.home.paths import orchestrator_lock
from orchestrator.host import Records
from orchestrator.journal import accounts
from orchestrator.journal.payloads import AppStarted

_START_SECONDS = 60
_PORT_SECONDS = 10
_STOP_SECONDS = 30


def app_status(records: Records) -> AppStatus:
    order = orders.standing(records.journal)
    last = order or records.journal.last(AppStarted)
    report = read_report(records.creature)
    if report:
        state, detail = _as_reported(report)
        if order and order.id != report.order:
            report = Report(order=order.id, state="starting", since=order.at, port=report.port)
            state, detail = _as_reported(report)
    else:
        state, detail = _why_nothing_runs(records)
    settings = records.settings.app
    port = report.port if report else settings.port if settings.enabled else None
    status = AppStatus(
        state,
        detail,
        command=last.text if last else None,
        started_by=orders.owner_of(last) if last else None,
        url=_url(port) if port else None,
    )
    if report is None:
        return status
    is_listening = INNER_PORT in report.inner_ports
    return replace(status, listening=is_listening, since=report.since, crashes=report.crashes)


def _url(port: int) -> str:
    return f"http://127.0.0.1:{port}/"


def _as_reported(report: Report) -> tuple[AppState, str]:
    if report.state == "starting":
        return "starting", "Its sandbox is starting."
    if report.state != "running":
        return report.state, report.trouble
    if INNER_PORT in report.inner_ports:
        return "running", "It listens on its port."
    if report.inner_ports:
        others = ", ".join(map(str, report.inner_ports))
        return "running", f"It listens on {others}, but only $PORT ({INNER_PORT}) can be reached."
    return "running", f"Nothing listens on $PORT ({INNER_PORT})."


def _why_nothing_runs(records: Records) -> tuple[AppState, str]:
    name = records.name
    journal = records.journal
    if not records.settings.app.enabled:
        return "not_granted", f"{name} may not keep an app. To let it: torpor app grant {name}"
    if orders.is_stopped_by_operator(journal):
        return "stopped", f"The operator stopped it. To run it again: torpor app start {name}"
    if not orders.standing(journal):
        if journal.last(AppStarted):
            return "stopped", f"It runs again when {name} starts it, or: torpor app start {name}"
        return "none", f"{name} may keep an app, and has started none."
    if accounts.is_paused(journal):
        return "paused", f"It runs again after: torpor resume {name}"
    if is_locked(records.creature.lock(app_files.HOLD_LOCK)):
        return "paused", "It runs again once its workspace has been copied."
    if not app_files.folder(records.creature).is_dir():
        return "stopped", f"Its folder was deleted. To run it again: torpor app start {name}"
    if is_locked(orchestrator_lock(records.creature.home)):
        return "starting", "The orchestrator is about to start it."
    return "down", "It runs while the orchestrator does: torpor up -d"


def wait_for_start(records: Records, check: Callable[[], object] = lambda: None) -> AppStatus:
    """Waits until a new command listens or fails, or has had time to. `check` may raise."""
    began = time.monotonic()
    wanted_port = records.settings.app.port
    ran_since = None
    while True:
        check()
        status = app_status(records)
        now = time.monotonic()
        has_moved = wanted_port is not None and status.url != _url(wanted_port)
        if status.state == "running" and not has_moved:
            ran_since = ran_since or now
            is_over = status.listening or now > ran_since + _PORT_SECONDS
        else:
            is_coming = status.state in ("down", "starting", "running")
            is_over = not is_coming or now > began + _START_SECONDS
        if is_over:
            return status
        time.sleep(0.05)


def wait_for_stop(records: Records) -> AppStatus:
    end = time.monotonic() + _STOP_SECONDS
    while read_report(records.creature) and time.monotonic() < end:
        time.sleep(0.05)
    return app_status(records)
