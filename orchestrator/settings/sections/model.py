"""The settings of models, their prices and the budget."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from orchestrator.journal.events import Phase, main_phase
from orchestrator.settings.sections.base import Section

ModelId = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\S{1,200}$")]


class ModelSettings(Section):
    default: ModelId = Field(default="claude-sonnet-5-6", description="The model of every phase.")
    wake: ModelId | None = Field(default=None, description="Another model for wakes.")
    dream: ModelId | None = Field(default=None, description="Another model for dreams.")
    creator: ModelId | None = Field(default=None, description="Another model for the Creator.")
    reflection: ModelId | None = Field(default=None, description="Another model for reflections.")
    referee: ModelId | None = Field(
        default=None, description="Another model for the referee. Unset means the dream's."
    )
    reader: ModelId | None = Field(
        default=None, description="Another model for the second reader. Unset means the Creator's."
    )
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = Field(
        default=None, description="How hard the model thinks. Unset leaves it to the model."
    )
    retries: int = Field(default=4, ge=0, le=20, description="Further tries after a passing fault.")
    long_conversation_tokens: int = Field(
        default=100_000,
        ge=1000,
        description="Past this size a conversation goes on from a summary.",
    )

    def of(self, phase: Phase) -> str:
        return getattr(self, phase) or getattr(self, main_phase(phase)) or self.default


class ModelFacts(Section):
    """What the operator states about one model, under [models."ID"]."""

    input: float | None = Field(default=None, ge=0, description="USD per million input tokens.")
    output: float | None = Field(default=None, ge=0, description="USD per million output tokens.")
    cache_write: float | None = Field(
        default=None, ge=0, description="Unset means 1.25 times input."
    )
    cache_read: float | None = Field(default=None, ge=0, description="Unset means the input price.")
    context_window: int | None = Field(default=None, ge=1000, description="In tokens.")
    max_output_tokens: int | None = Field(
        default=None, ge=64, description="The longest reply that it can give."
    )


class BudgetSettings(Section):
    daily_usd: float = Field(
        default=5.0, ge=0, description="The most one creature spends in a day."
    )

    home_daily_usd: float = Field(
        default=20.0, ge=0, description="The most that all spend in a day."
    )
    lifetime_usd: float | None = Field(
        default=None, ge=0, description="The most one creature ever spends."
    )
