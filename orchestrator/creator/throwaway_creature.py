"""A throwaway creature that runs a genome for the gate or a trial, so nothing real is touched."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from orchestrator.clock import Clock
from orchestrator.creator.patch import Files
from orchestrator.home.disk import lock, make_folder
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.host import Records, create_records
from orchestrator.sandbox import layout
from orchestrator.sandbox.protocol import Sandbox
from orchestrator.sandbox.workspaces import make_workspace, remove_workspace
from orchestrator.settings.schema import NetworkSettings, SandboxSettings, Settings
from orchestrator.settings.sections.app import AppSettings
from orchestrator.settings.sections.repository import RepositorySettings

_ROLES = ("gate", "trial")


@dataclass(frozen=True)
class ThrowawayCreatures:
    creature: CreaturePaths
    sandbox: Sandbox
    clock: Clock

    @contextmanager
    def stand_in(
        self, role: str, purpose: str, genome: Files, settings: Settings
    ) -> Iterator[Records]:
        """Gives a new creature with no group, network, mounts, upstream, secrets or alerts."""
        with self.empty_place(role, settings) as (throwaway, apart):
            create_records(throwaway, purpose, genome, self.clock)
            with Records(throwaway, self.clock, apart, Home(throwaway.root)) as records:
                yield records

    @contextmanager
    def empty_place(
        self, role: str, settings: Settings
    ) -> Iterator[tuple[CreaturePaths, Settings]]:
        """Gives a folder with only an empty workspace, and settings that reach nothing real."""
        limits = settings.sandbox.model_copy(update={"mounts": []})
        apart: dict[str, object] = {"group": None, "network": NetworkSettings(), "sandbox": limits}
        apart["app"] = AppSettings()
        apart["repository"] = RepositorySettings()
        throwaway = self._paths(role)
        settings = settings.model_copy(update=apart)
        with lock(self.creature.lock(role)):
            self._clear(throwaway, settings.sandbox)
            try:
                make_folder(throwaway.root)
                make_workspace(self.sandbox, throwaway)
                yield throwaway, settings
            finally:
                self._clear(throwaway, settings.sandbox)

    def clear(self, limits: SandboxSettings) -> None:
        """Removes what a killed host left behind."""
        for role in _ROLES:
            with lock(
                self.creature.lock(role), busy=f"The {role} of {self.creature.name} is running."
            ):
                self._clear(self._paths(role), limits)

    def _paths(self, role: str) -> CreaturePaths:
        real = self.creature
        return replace(real, name=f"{real.name}.{role}", root=real.cache / role)

    def _clear(self, throwaway: CreaturePaths, limits: SandboxSettings) -> None:
        if throwaway.root.exists():
            self.sandbox.remove(layout.labels(throwaway))
            remove_workspace(self.sandbox, throwaway, limits)
            shutil.rmtree(throwaway.root)
