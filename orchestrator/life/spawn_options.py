"""What the operator asks for at a birth, as the settings that it comes to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from orchestrator.errors import TorporError
from orchestrator.home.addresses import refuse_loopback
from orchestrator.home.paths import expand_user
from orchestrator.settings.files import validate


@dataclass(frozen=True)
class SpawnOptions:
    """Whatever is left out is inherited from the home."""

    model: str | None = None
    budget: float | None = None
    schedule: str | Sequence[str] | None = None
    timezone: str | None = None
    group: str | None = None
    network: str | None = None
    allow: Sequence[str] = ()
    mounts: Sequence[str] = ()
    packages: Sequence[str] = ()
    image: str | None = None
    browser: bool = False

    def settings(self) -> dict[str, Any]:
        """Gives the settings, nested as in creature.toml."""
        if self.allow and self.network not in (None, "allowlist"):
            raise TorporError(
                f"--allow makes an allowlist, so it does not go with --network {self.network}."
            )
        if "" in self.mounts:
            raise TorporError("--mount is empty. Name a folder.")
        hosts = [host for typed in self.allow for host in typed.replace(",", " ").split()]
        refuse_loopback(validate({"network": {"hosts": hosts}}, "Cannot spawn").network.hosts)
        cron = self.schedule if isinstance(self.schedule, str | None) else "; ".join(self.schedule)
        sections: dict[str, dict[str, object]] = {
            "model": {"default": self.model},
            "budget": {"daily_usd": self.budget},
            "schedule": {"cron": cron, "timezone": self.timezone},
            "network": {
                "mode": "allowlist" if self.allow else self.network,
                "hosts": hosts or None,
            },
            "sandbox": {
                "mounts": [str(expand_user(m).absolute()) for m in self.mounts] or None,
                "packages": list(self.packages) or None,
                "image": self.image,
                "browser": self.browser or None,
            },
        }
        chosen: dict[str, Any] = {} if self.group is None else {"group": self.group}
        for section, values in sections.items():
            if given := {key: value for key, value in values.items() if value is not None}:
                chosen[section] = given
        return chosen
