"""The settings of the orchestrator and its alerts."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from orchestrator.settings.sections.base import Section


def _web_address(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/@]+(/[!-~]*)?", url):
        raise ValueError("it should be an http:// or https:// address, with no user name in it")
    return url


class OrchestratorSettings(Section):
    max_awake: int = Field(default=4, ge=1, description="Creatures that wake or dream at one time.")
    stop_seconds: float = Field(default=60, ge=0, description="How long `down` lets them finish.")
    heartbeat_url: Annotated[str, AfterValidator(_web_address)] | None = Field(
        default=None, description="A monitor's URL, which is requested while the orchestrator runs."
    )
    heartbeat_seconds: float = Field(default=60, ge=1, description="The time between heartbeats.")
    webhook_port: int | None = Field(
        default=None, ge=1, le=65_535, description="The port for webhooks. Unset means none."
    )
    webhook_address: str = Field(
        default="127.0.0.1", min_length=1, description="The address at which that port is open."
    )


class AlertSettings(Section):
    urls: list[str] = Field(default=[], description="Apprise addresses that get the alerts.")
    reports_per_day: int = Field(
        default=3,
        ge=0,
        description="Unprompted reports that each get an alert in 24 hours. The rest are gathered.",
    )
