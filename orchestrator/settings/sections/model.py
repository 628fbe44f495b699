"""The settings of models, their prices and the budget."""

import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import Field, StringConstraints, field_validator, model_validator

from orchestrator.journal.events import Phase, main_phase
from orchestrator.settings.sections.base import Effort, Section

ModelId = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\S{1,200}$")]
ANTHROPIC_ADDRESS = "https://api.anthropic.com"
ANTHROPIC_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")


def is_web_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_host and bool(re.fullmatch(r"https?://\S+", text)) and text.isprintable()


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
    fallback: ModelId | None = Field(
        default=None, description="The model that takes over a phase when its retries run out."
    )
    effort: Effort | None = Field(
        default=None, description="How hard the model thinks. Unset leaves it to the model."
    )
    referee_effort: Effort | None = Field(
        default=None, description="How hard the referee thinks. Unset means as the dream does."
    )
    reader_effort: Effort | None = Field(
        default=None, description="How hard the second reader thinks. Unset means as the Creator."
    )
    retries: int = Field(
        default=12, ge=0, le=20, description="Further tries after a passing fault."
    )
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
    base_url: str | None = Field(
        default=None, description="The address of its server. Unset means ANTHROPIC_BASE_URL."
    )
    key_variable: str | None = Field(
        default=None,
        description="The environment variable with its key. Unset, a `base_url` is sent no key.",
    )
    thinking: bool | None = Field(
        default=None,
        description="Whether to ask for summarised thinking. Unset asks only Claude models.",
    )

    @field_validator("base_url")
    @classmethod
    def _check_address(cls, address: str | None) -> str | None:
        if address is not None and not is_web_address(address):
            raise ValueError("it should be an address that starts with http:// or https://")
        return address

    @field_validator("key_variable")
    @classmethod
    def _check_variable(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", name):
            raise ValueError("it should be the name of a variable, such as OPENROUTER_API_KEY")
        return name

    @model_validator(mode="after")
    def _keep_anthropic_key_at_home(self) -> Self:
        is_elsewhere = self.base_url and self.base_url.rstrip("/") != ANTHROPIC_ADDRESS
        if is_elsewhere and self.key_variable in ANTHROPIC_KEYS:
            raise ValueError(
                f"{self.key_variable} never goes to a model's own base_url. Name another variable"
            )
        return self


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
