"""Lays out how a creature's app stands."""

from typing import TYPE_CHECKING

from orchestrator.cli.terminal import hang, moment, near, say
from orchestrator.text import brief

if TYPE_CHECKING:
    from orchestrator.home.app_files import AppStatus

_STYLES = {"running": "green", "restarting": "red", "blocked": "red", "down": "yellow"}


def show_app(name: str, app: "AppStatus") -> None:
    if app.state in ("not_granted", "none"):
        say(app.detail)
    else:
        say(
            f"The app of {name} is ", (app.state, _STYLES.get(app.state, "bold")), f". {app.detail}"
        )
    rows = {
        "command": app.command,
        "started by": app.started_by,
        "address": app.url,
        "since": f"{moment(app.since)} ({near(app.since)})" if app.since else None,
        "crashes": f"{app.crashes} in a row" if app.crashes else None,
    }
    for label, text in rows.items():
        if text and app.state != "not_granted":
            hang([(f"  {label:<12}", "dim")], text)


def app_row(app: "AppStatus | None") -> str:
    """Gives the app's row in `torpor status`."""
    if app is None:
        return ""
    if app.command is None:
        return "granted, and none started"
    where = f" at {app.url}" if app.listening else ""
    return f"{app.state}{where}: {brief(app.command, 100)}"
