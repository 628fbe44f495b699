"""The settings of memory, and of the dreams, night passes and reflections that tend it."""

from typing import Literal

from pydantic import Field

from orchestrator.settings.sections.base import PhaseSettings, Section


class DreamSettings(PhaseSettings):
    turns: int = Field(default=30, ge=1, description="Model calls in one dream.")
    batch: int = Field(
        default=1,
        ge=0,
        le=50,
        description="Routine wakes that share one dream, waiting a day at most. 0 or 1 is off.",
    )
    copy_limit_mb: int = Field(
        default=1024,
        ge=1,
        description="Where no overlay can be mounted, a larger workspace is read-only, not copied.",
    )
    guidance: str = Field(
        default="", max_length=4000, description="Your standing advice on what dreams should keep."
    )


class MemorySettings(Section):
    observation_characters: int = Field(
        default=12_000, ge=500, description="The observations' share of the prompt."
    )
    green_hours: float = Field(
        default=48, gt=0, le=100_000, description="How long a GRN entry lasts."
    )
    max_rules: int = Field(default=15, ge=1, description="Rules at one time.")
    new_per_dream: int = Field(default=10, ge=1, description="New observations in one dream.")
    red_per_dream: int = Field(default=2, ge=0, description="New RED observations in one dream.")
    hold_share: float = Field(
        default=0.25, ge=0, le=1, description="A dream that retires a larger share is held back."
    )
    max_skills: int = Field(default=20, ge=0, description="Skills at one time.")
    skill_characters: int = Field(
        default=6000, ge=0, description="The skill list's share of the prompt."
    )
    page_characters: int = Field(
        default=4000, ge=0, description="The page list's share of the prompt."
    )
    reminder_characters: int = Field(
        default=4000, ge=0, description="Room for what a wake brings up because of why it woke."
    )
    meaning_model: str = Field(
        default="",
        max_length=1000,
        description="An ONNX model, by Hugging Face name or folder, for recall by meaning.",
    )
    pool_characters: int = Field(
        default=2000, ge=0, description="The group's pool's share of the prompt."
    )
    promote: Literal["review", "auto"] = Field(
        default="review", description="With auto, the night pass itself promotes ready candidates."
    )
    referee: bool = Field(
        default=True, description="Has a second model rule whether evidence shows each claim."
    )
    review: Literal["none", "lasting", "all"] = Field(
        default="none",
        description="Which changes wait for you. Lasting: RED, rules, skills, pages, purpose.",
    )
    lock_purpose: bool = Field(
        default=False, description="Forbids the creature to rewrite its purpose."
    )


class NightSettings(Section):
    hour: int = Field(default=3, ge=0, le=23, description="The local hour of the night pass.")
    min_sightings: int = Field(
        default=3, ge=1, le=12, description="The sightings that make a candidate ready."
    )
    min_contexts: int = Field(
        default=3, ge=1, le=12, description="The separate contexts that it must come from."
    )
    min_days: int = Field(
        default=2, ge=1, le=6, description="The separate days that it must come from."
    )
    min_score: float = Field(default=0.8, ge=0, description="The score that it must reach.")
    sightings_weight: float = Field(
        default=0.35, ge=0, description="What four sightings add to the score."
    )
    days_weight: float = Field(default=0.3, ge=0, description="What three days add.")
    contexts_weight: float = Field(default=0.2, ge=0, description="What three contexts add.")
    recency_weight: float = Field(default=0.15, ge=0, description="What a sighting just now adds.")
    half_life_days: float = Field(default=14, gt=0, description="How soon that last part halves.")
    lesson_days: int = Field(
        default=7, ge=1, le=366, description="How far back notes are read for lessons."
    )
    stale_days: int = Field(
        default=60,
        ge=1,
        le=100_000,
        description="The silence that brings the question: still relevant?",
    )
    rechecks: int = Field(
        default=50, ge=0, description="Checks in one night. More than that take turns."
    )
    recheck_seconds: int = Field(
        default=120, ge=1, le=86_400, description="The time for one check."
    )


class ReflectionSettings(PhaseSettings):
    every_days: float = Field(
        default=7, ge=0, le=100_000, description="Days between reflections. 0 turns them off."
    )
    min_entries: int = Field(default=10, ge=2, description="The lasting entries that it takes.")
    max_entries: int = Field(default=100, ge=2, description="The most that it is shown.")
    max_insights: int = Field(default=5, ge=0, description="New insights in one reflection.")
    min_confidence: float = Field(
        default=0.7, ge=0, le=1, description="A less confident insight is dropped."
    )
    share_confidence: float = Field(
        default=0.85, ge=0, le=1, description="From here on, it goes to the group's pool."
    )
