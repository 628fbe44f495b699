"""What all sections of the settings have in common."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Effort = Literal["low", "medium", "high", "xhigh", "max"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class PhaseSettings(Section):
    max_minutes: float = Field(
        default=60, gt=0, le=10_000, description="The host's limit on its time."
    )
    max_output_tokens: int = Field(
        default=32_000,
        ge=64,
        description="The limit on one reply, thinking included. It doubles after a cut-off.",
    )
    effort: Effort | None = Field(
        default=None, description="How hard its model thinks. Unset means `model.effort`."
    )
