"""Checks everything that a creature needs, and says how to mend what is missing."""

import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from orchestrator import alerts
from orchestrator.clock import Deadline
from orchestrator.daemon import process as daemon
from orchestrator.errors import TorporError
from orchestrator.home.disk import write_file
from orchestrator.home.disk_space import free_mb, require_space
from orchestrator.home.git import run_git
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.home.secrets import read_secrets
from orchestrator.host import make_workspace
from orchestrator.journal.events import PAID_PHASES
from orchestrator.model.endpoint import Endpoint
from orchestrator.model.prices import Usage, find_model
from orchestrator.sandbox import layout
from orchestrator.sandbox.backends import open_sandbox, pick_sandbox
from orchestrator.sandbox.command_runner import CommandRunner
from orchestrator.sandbox.lines import LineFault
from orchestrator.sandbox.operator_folders import operator_folders
from orchestrator.sandbox.protocol import Bind, Network, Progress, Sandbox, SandboxUnavailable
from orchestrator.settings.files import creature_settings, home_settings
from orchestrator.settings.schema import Settings
from orchestrator.text import brief, count, dollars
from orchestrator.views.spending import overcommitment

Grade = Literal["ok", "warning", "failed"]
_MOUNT_CURE = (
    "The engine must run on this machine and be allowed to mount the home: add the home to its "
    "file sharing, turn off userns-remap, or choose another folder with --home."
)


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
    shared, used = (everyone or [Settings()])[0], everyone[1:] or everyone or [Settings()]
    yield _check("git", lambda: run_git(home.root, "version").decode().strip())
    yield _check("disk", lambda: _disk(home, shared))
    for backend in sorted({each.sandbox.backend or "" for each in used}):
        yield from _sandbox(home, backend, shared, progress)
    yield (key := _check("key", _key))
    for model, each in sorted(
        {s.model.of(phase): s for s in used for phase in PAID_PHASES}.items()
    ):
        yield _check("price", partial(_price, model, each))
        if key.grade == "ok":
            yield _check("model", partial(_model, model))
    if everyone:
        yield _check("budget", lambda: _budget(home, shared))
    yield _check("alerts", lambda: _alerts(shared, test_alerts))
    yield _check("orchestrator", lambda: _orchestrator(home))


def _disk(home: Home, settings: Settings) -> str:
    require_space(home.root)
    if (free := free_mb(home.root)) < settings.sandbox.workspace_mb:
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
        yield (ready := _check("image", image))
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
    creature = CreaturePaths(
        home, ".doctor", Path(tempfile.mkdtemp(dir=home.root, prefix=".doctor-"))
    )
    word = secrets.token_hex(8)
    try:
        write_file(creature.memory / "probe", word.encode())
        make_workspace(creature)
        mounts = [layout.workspace(creature, writable=True), Bind(creature.memory, layout.MEMORY)]
        command = "cp ../.self/probe . && ! touch ../.self/x 2>/dev/null && git --version"
        try:
            with CommandRunner(sandbox, creature, settings.sandbox, mounts, Deadline(120)) as bench:
                result = bench.run(command, 60)
        except (LineFault, SandboxUnavailable) as fault:
            raise TorporError(f"A sandbox did not start ({fault}). {_MOUNT_CURE}") from None
        copy = creature.workspace / "probe"  # Written by the command above, and by no creature.
        if result.status != 0 or not copy.is_file() or copy.read_text() != word:
            raise TorporError(f"The probe failed ({brief(result.output, 200)}). {_MOUNT_CURE}")
    finally:
        shutil.rmtree(creature.root, ignore_errors=True)
    return "from inside, memory is read-only and the workspace is writable"


def _key() -> str:
    Endpoint.from_environment()
    return "ANTHROPIC_API_KEY is set"


def _price(model: str, settings: Settings) -> str:
    cost = find_model(model, settings).cost
    rates = (dollars(cost(usage) * 1000) for usage in (Usage(input=1000), Usage(output=1000)))
    return "{}: {} in, {} out, per million tokens".format(model, *rates)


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
