"""The settings of the command that a creature may keep running between wakes."""

from pydantic import Field

from orchestrator.settings.sections.base import Section


class AppSettings(Section):
    enabled: bool = Field(
        default=False, description="Whether it may keep an app running. `torpor app grant` sets it."
    )
    port: int | None = Field(
        default=None,
        ge=1,
        le=65_535,
        description="The app's port on this machine's loopback. Unset means any free one.",
    )
    crashes_to_wake: int = Field(
        default=3, ge=1, le=100, description="So many crashes in a row wake the creature."
    )
    max_backoff_seconds: float = Field(
        default=300, gt=0, le=86_400, description="The longest wait before a restart."
    )
    log_kb: int = Field(default=1024, ge=16, le=100_000, description="The size of its log.")
