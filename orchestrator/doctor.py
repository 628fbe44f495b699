"""Checks everything that a creature needs, and says how to mend what is missing."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from orchestrator import alerts
from orchestrator.daemon import process as daemon
from orchestrator.errors import TorporError
from orchestrator.home.disk_space import free_mb, require_space
from orchestrator.home.git import run_git
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.home.secrets import read_secrets
from orchestrator.journal.events import PAID_PHASES
from orchestrator.model.endpoint import Endpoint
from orchestrator.model.prices import Usage, find_model
from orchestrator.sandbox import layout
from orchestrator.sandbox.backends import capabilities, open_sandbox, pick_sandbox
from orchestrator.sandbox.operator_folders import operator_folders
from orchestrator.sandbox.probe import probe_mounts
from orchestrator.sandbox.protocol import Network, Progress, Sandbox
from orchestrator.settings.files import creature_settings, home_settings
from orchestrator.settings.schema import Settings
from orchestrator.text import count, dollars
from orchestrator.views.spending import overcommitment

Grade = Literal["ok", "warning", "failed"]


@dataclass(frozen=True)
class Finding:
    check: str
    grade: Grade
    text: str


class _Warning(Exception):
    pass


def _check(name: str, look: Callable[[], str]) -> Finding:
    try:
        return Finding(name, "ok", look())
    except _Warning as warning:
        return Finding(name, "warning", str(warning))
    except (TorporError, OSError) as error:
        return Finding(name, "failed", str(error))


def examine(home: Home, progress: Progress, test_alerts: bool) -> Iterator[Finding]:
    """Makes no call that costs money."""
    home.root.mkdir(parents=True, exist_ok=True)
    everyone: list[Settings] = []

    def settings() -> str:
        everyone.append(home_settings(home))
        everyone.extend(creature_settings(home.place_for(name)) for name in home.names())
        return f"{count(len(everyone) - 1, 'creature')} in {home.root}"

    yield _check("settings", settings)
    shared = everyone[0] if everyone else Settings()
    used = everyone[1:] or [shared]
    yield _check("git", lambda: run_git(home.root, "version").decode().strip())
    yield _check("disk", lambda: _disk(home, shared, used))
    for backend in sorted({each.sandbox.backend or "" for each in used}):
        yield from _sandbox(home, backend, shared, progress)
    key = _check("key", _key)
    yield key
    models = {each.model.of(phase): each for each in used for phase in PAID_PHASES}
    for model, each in sorted(models.items()):
        yield _check("price", partial(_price, model, each))
        if key.grade == "ok":
            yield _check("model", partial(_model, model))
    if everyone:
        yield _check("budget", lambda: _budget(home, shared))
    yield _check("alerts", lambda: _alerts(shared, test_alerts))
    yield _check("orchestrator", lambda: _orchestrator(home))


def _disk(home: Home, settings: Settings, used: list[Settings]) -> str:
    require_space(home.root)
    free = free_mb(home.root)
    holds_workspaces = any(capabilities(each.sandbox.backend).workspaces_in_home for each in used)
    if holds_workspaces and free < settings.sandbox.workspace_mb:
        raise _Warning(
            f"{free:,} MB free is less than one workspace may take. Lower sandbox.workspace_mb."
        )
    return f"{free >> 10:,} GB free"


def _sandbox(home: Home, backend: str, settings: Settings, progress: Progress) -> Iterator[Finding]:
    try:
        sandbox = open_sandbox(backend, home) if backend else pick_sandbox(home, None, progress)
    except TorporError as error:
        yield Finding("engine", "failed", str(error))
        return

    def image() -> str:
        sandbox.prepare(progress)
        return sandbox.image

    with closing(sandbox):
        yield Finding(
            "engine", "warning" if sandbox.caveat else "ok", sandbox.caveat or sandbox.engine
        )
        ready = _check("image", image)
        yield ready
        if ready.grade == "ok":
            yield _check("mounts", lambda: _probe(home, sandbox, settings))
            for name in home.names():
                found = _check("equipment", partial(_equipment, home.place_for(name), sandbox))
                if found.grade != "ok":
                    yield replace(found, text=f"{name}: {found.text}")


def _equipment(creature: CreaturePaths, sandbox: Sandbox) -> str:
    try:
        settings = creature_settings(creature)
    except TorporError:
        return ""  # The check of the settings has named it.
    if settings.sandbox.backend == sandbox.name:
        read_secrets(creature)
        operator_folders(settings.sandbox.mounts, creature.home, sandbox.socket)
        sandbox.provide(layout.image(settings.sandbox), Network(settings.network.mode))
    return ""


def _probe(home: Home, sandbox: Sandbox, settings: Settings) -> str:
    probe_mounts(sandbox, home, settings.sandbox)
    return "from inside, memory is read-only and the workspace is writable"


def _key() -> str:
    Endpoint.from_environment()
    return "ANTHROPIC_API_KEY is set"


def _price(model: str, settings: Settings) -> str:
    cost = find_model(model, settings).cost
    rate_in = dollars(cost(Usage(input=1000)) * 1000)
    rate_out = dollars(cost(Usage(output=1000)) * 1000)
    return f"{model}: {rate_in} in, {rate_out} out, per million tokens"


def _model(model: str) -> str:
    with closing(Endpoint.from_environment()) as endpoint:
        if endpoint.knows(model):
            return f"the API accepts the key, and knows {model}"
    raise _Warning(f"This server cannot be asked about {model} for free. Try `torpor run`.")


def _budget(home: Home, settings: Settings) -> str:
    if warning := overcommitment(home):
        raise _Warning(warning)
    return f"at most {dollars(settings.budget.home_daily_usd)} a day for the whole home"


def _alerts(settings: Settings, test: bool) -> str:
    urls = settings.alerts.urls
    if not urls:
        raise _Warning("Alerts go nowhere. Run: torpor config set alerts.urls APPRISE_URL")
    for number, url in enumerate(urls, 1):
        if not alerts.is_address(url):
            raise TorporError(f"Address {number} of alerts.urls is no Apprise URL. Correct it.")
        if test and not alerts.deliver(url, "Torpor: a test", "Alerts reach you."):
            raise TorporError(f"Address {number} of alerts.urls did not take a test. Check it.")
    return f"{len(urls)} set" + (", and a test was sent" if test else "; --alert sends a test")


def _orchestrator(home: Home) -> str:
    if not daemon.is_up(home):
        raise _Warning(
            "Not running, so nobody wakes. Run `torpor up -d` or `torpor service install`."
        )
    return "running"
