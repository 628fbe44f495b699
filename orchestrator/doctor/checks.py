"""Runs all of the doctor's checks on a home."""

from collections.abc import Iterator

from orchestrator import alerts
from orchestrator.clock import Clock
from orchestrator.daemon import process as daemon
from orchestrator.doctor.creatures import check_creatures
from orchestrator.doctor.findings import Finding, run_check
from orchestrator.doctor.models import check_models
from orchestrator.doctor.phones import check_phones, has_a_phone
from orchestrator.doctor.sandboxes import check_sandbox
from orchestrator.errors import CheckWarning, TorporError
from orchestrator.home.disk_space import free_mb, require_space
from orchestrator.home.git import run_git
from orchestrator.home.paths import Home
from orchestrator.sandbox.backends import capabilities, places
from orchestrator.sandbox.protocol import Progress
from orchestrator.settings.files import creature_settings, home_settings
from orchestrator.settings.schema import Settings
from orchestrator.text import count, dollars
from orchestrator.views.spending import overcommitment


def examine(
    home: Home, progress: Progress, test_alerts: bool, clock: Clock | None = None
) -> Iterator[Finding]:
    """Makes no call that costs money."""
    home.root.mkdir(parents=True, exist_ok=True)
    everyone: list[Settings] = []

    def settings() -> str:
        everyone.append(home_settings(home))
        everyone.extend(creature_settings(home.place_for(name)) for name in home.names())
        return f"{count(len(everyone) - 1, 'creature')} in {home.root}"

    yield run_check("settings", settings)
    shared = everyone[0] if everyone else Settings()
    used = everyone[1:] or [shared]
    yield run_check("git", lambda: run_git(home.root, "version").decode().strip())
    yield run_check("disk", lambda: _disk(home, shared, used))
    yield from check_creatures(home, clock or Clock())
    for backend, place in places(shared, used):
        yield from check_sandbox(home, backend, place, progress)
    yield from check_models(used)
    if everyone:
        yield run_check("budget", lambda: _budget(home, shared))
    if shared.alerts.urls or not has_a_phone(home):
        yield run_check("alerts", lambda: _alerts(shared, test_alerts))
    yield from check_phones(home, test_alerts)
    yield run_check("orchestrator", lambda: _orchestrator(home))


def _disk(home: Home, settings: Settings, used: list[Settings]) -> str:
    require_space(home.root)
    free = free_mb(home.root)
    holds_workspaces = any(capabilities(each.sandbox.backend).workspaces_in_home for each in used)
    if holds_workspaces and free < settings.sandbox.workspace_mb:
        raise CheckWarning(
            f"{free:,} MB free is less than one workspace may take. Lower sandbox.workspace_mb."
        )
    return f"{free >> 10:,} GB free"


def _budget(home: Home, settings: Settings) -> str:
    if warning := overcommitment(home):
        raise CheckWarning(warning)
    return f"at most {dollars(settings.budget.home_daily_usd)} a day for the whole home"


def _alerts(settings: Settings, test: bool) -> str:
    urls = settings.alerts.urls
    if not urls:
        raise CheckWarning("Alerts go nowhere. Run: torpor config set alerts.urls APPRISE_URL")
    for number, url in enumerate(urls, 1):
        if not alerts.is_address(url):
            raise TorporError(f"Address {number} of alerts.urls is no Apprise URL. Correct it.")
        if test and not alerts.deliver(url, "Torpor: a test", "Alerts reach you."):
            raise TorporError(f"Address {number} of alerts.urls did not take a test. Check it.")
    return f"{len(urls)} set" + (", and a test was sent" if test else "; --alert sends a test")


def _orchestrator(home: Home) -> str:
    if not daemon.is_up(home):
        raise CheckWarning(
            "Not running, so nobody wakes. Run `torpor up -d` or `torpor service install`."
        )
    return "running"
