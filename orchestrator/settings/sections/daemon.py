"""The settings of the orchestrator and its alerts."""

from pydantic import Field

from orchestrator.settings.sections.base import Section


class OrchestratorSettings(Section):
    max_awake: int = Field(default=4, ge=1, description="Creatures that wake or dream at one time.")
    stop_seconds: float = Field(default=60, ge=0, description="How long `down` lets them finish.")


class AlertSettings(Section):
    urls: list[str] = Field(default=[], description="Apprise addresses that get the alerts.")
    reports_per_day: int = Field(
        default=3, ge=0, description="A creature's calls to `notify` and `ask` in 24 hours."
    )
