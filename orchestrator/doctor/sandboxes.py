"""Checks the engine, the image, and what each creature's sandbox needs."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

from orchestrator.doctor.findings import Finding, run_check
from orchestrator.errors import CheckWarning, TorporError
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.home.secrets import read_secrets
from orchestrator.sandbox import layout
from orchestrator.sandbox.backends import cluster_checks, open_sandbox, pick_sandbox
from orchestrator.sandbox.operator_folders import mountable_folders
from orchestrator.sandbox.probe import probe_mounts
from orchestrator.sandbox.protocol import Network, Progress, Sandbox
from orchestrator.settings.files import creature_settings
from orchestrator.settings.schema import Settings


def check_sandbox(
    home: Home, backend: str, settings: Settings, progress: Progress
) -> Iterator[Finding]:
    try:
        sandbox = (
            open_sandbox(backend, home, settings) if backend else pick_sandbox(home, None, progress)
        )
    except TorporError as error:
        yield Finding("engine", "failed", str(error))
        return

    with closing(sandbox):
        if sandbox.capabilities.workspaces_in_home:
            findings = _check_engine(home, sandbox, settings, progress)
        else:
            findings = _check_cluster(home, sandbox, settings)
        has_image = False
        for finding in findings:
            yield finding
            has_image |= (finding.check, finding.grade) == ("image", "ok")
        for name in home.names() if has_image else ():
            found = run_check("equipment", partial(_equipment, home.place_for(name), sandbox))
            if found.grade != "ok":
                yield replace(found, text=f"{name}: {found.text}")


def _check_engine(
    home: Home, sandbox: Sandbox, settings: Settings, progress: Progress
) -> Iterator[Finding]:
    def image() -> str:
        sandbox.prepare(progress)
        return sandbox.image

    yield Finding("engine", "warning" if sandbox.caveat else "ok", sandbox.caveat or sandbox.engine)
    ready = run_check("image", image)
    yield ready
    if ready.grade == "ok":
        yield run_check("mounts", lambda: _probe(home, sandbox, settings))


def _check_cluster(home: Home, sandbox: Sandbox, settings: Settings) -> Iterator[Finding]:
    yield Finding("engine", "ok", sandbox.engine)
    for name, check in cluster_checks(home, sandbox, settings).items():
        finding = run_check(name, check)
        yield finding
        if finding.grade == "failed":
            return


def _equipment(creature: CreaturePaths, sandbox: Sandbox) -> str:
    try:
        settings = creature_settings(creature)
    except TorporError:
        return ""  # The check of the settings has named it.
    if settings.sandbox.backend == sandbox.name:
        read_secrets(creature)
        mountable_folders(settings.sandbox.mounts, creature.home, sandbox)
        sandbox.provide(layout.image(settings.sandbox), Network(settings.network.mode))
    return ""


def _probe(home: Home, sandbox: Sandbox, settings: Settings) -> str:
    why_no_view = probe_mounts(sandbox, home, settings.sandbox)
    if why_no_view:
        raise CheckWarning(
            f"There is no copy-on-write view of a workspace ({why_no_view}). Dreams copy it "
            f"instead, and get one over {settings.dream.copy_limit_mb:,} MB read-only."
        )
    return "from inside, memory is read-only and the workspace is writable"
