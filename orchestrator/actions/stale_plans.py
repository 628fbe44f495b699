"""Brings the schedule up to date after a change of settings, so that `ls` tells the truth."""

from contextlib import suppress

from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.home.paths import Home
from orchestrator.home.torpor_db import TorporDb
from orchestrator.settings.files import settings_stamps


def replan_stale(home: Home, clock: Clock) -> None:
    """Replans each creature whose plan is missing, or older than its settings or the home's."""
    stamps = settings_stamps(home)
    if not stamps:
        return
    with TorporDb(home) as index:
        seen = index.settings_seen()
    for name, stamp in stamps.items():
        if seen.get(name) != stamp:
            _replan(home, name, clock)


def _replan(home: Home, name: str, clock: Clock) -> None:
    from orchestrator.host import Records  # Here, because `ls` seldom needs it and should be quick.
    from orchestrator.schedule.plan import replan

    # One damaged creature must not hide the others. Whatever opens it says what is wrong.
    with suppress(TorporError, OSError), Records(home.place_for(name), clock) as records:
        replan(records)
