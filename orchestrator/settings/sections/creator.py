"""The settings of the Creator and of trials."""

from typing import Literal

from pydantic import Field

from orchestrator.settings.sections.base import PhaseSettings, Section


class CreatorSettings(PhaseSettings):
    every: int = Field(default=5, ge=1, description="Dreams between evaluations.")
    turns: int = Field(default=100, ge=1, description="Model calls in one evaluation.")
    max_waiting: int = Field(
        default=3, ge=1, description="The Creator pauses at this many proposals."
    )
    gate_seconds: int = Field(default=120, ge=1, description="The time for each step of the gate.")
    max_patch_lines: int = Field(
        default=400, ge=1, description="The lines that one patch may add and remove."
    )
    merge: Literal["review", "gate", "trials"] = Field(
        default="review",
        description="What a merge takes: your review, only the gate, or the gate and a trial.",
    )
    probation_wakes: int = Field(
        default=3, ge=0, description="Wakes in which a crash rolls a new genome back."
    )


class TrialSettings(Section):
    every_proposal: bool = Field(
        default=False, description="Runs a trial of each proposal that passes the gate."
    )
    own_task: bool = Field(
        default=True, description="Runs the task that the Creator attaches to a proposal."
    )
    runs: int = Field(default=3, ge=1, le=100, description="Runs of each task by each genome.")
    budget_usd: float = Field(
        default=2.0, ge=0, description="The most that one trial spends, within the other caps."
    )
    actions: int = Field(default=30, ge=1, description="Actions in one run.")
    max_minutes: float = Field(default=10, gt=0, le=10_000, description="The time for one run.")
    check_seconds: int = Field(
        default=60, ge=1, le=86_400, description="The time for a task's check."
    )
