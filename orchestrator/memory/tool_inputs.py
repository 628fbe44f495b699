"""What a model may ask of memory. The docstrings and descriptions here are prompts."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints

from orchestrator.memory.entries import (
    DESCRIPTION_LIMIT,
    OBSERVATION_LIMIT,
    PURPOSE_LIMIT,
    RULE_LIMIT,
    SKILL_LIMIT,
    Citation,
    Tier,
)


def _as_id(value: object) -> object:
    return str(value).strip(" []").lower() if isinstance(value, str | int) else value


def _as_list(value: object) -> object:
    if not isinstance(value, str | dict):
        return value
    return [value] if value else []


def _as_name(value: object) -> object:
    return "-".join(value.lower().replace("_", " ").split()) if isinstance(value, str) else value


def _upper(value: object) -> object:
    return value.strip().upper() if isinstance(value, str) else value


Id = Annotated[str, BeforeValidator(_as_id), Field(max_length=40)]
Ids = Annotated[list[Id], BeforeValidator(_as_list)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Reason = Annotated[Text, Field(max_length=1000)]


class Quote(BaseModel):
    event: Id = ""
    quote: str = ""


Evidence = Annotated[list[Quote], BeforeValidator(_as_list), Field(max_length=5)]


class Observe(BaseModel):
    """Keep one fact, in a sentence or two. RED is for the operator's corrections and standing
    orders, a reviewer's rejection and other costly lessons."""

    text: Text = Field(max_length=OBSERVATION_LIMIT)
    tier: Annotated[Tier, BeforeValidator(_upper)]
    evidence: Evidence = []
    supersedes: Ids = Field(default=[], max_length=10, description="Observation ids.")
    check: str | None = Field(
        default=None,
        max_length=1000,
        description="If it can change unnoticed: a quick command that exits 0 only while it is "
        "true. It runs now and every night, on the files as the creature left them.",
    )


class Confirm(BaseModel):
    """Add new evidence to an observation, which lifts a doubt."""

    id: Id
    evidence: Evidence
    check: str | None = Field(
        default=None,
        max_length=1000,
        description='Replaces a broken one. "" removes it.',
    )


class Sight(BaseModel):
    """Note that a candidate's claim came up again in this wake, in whatever words."""

    id: Id
    evidence: Evidence = Field(
        description="Where. The creature's own words will do, unless it read them in its memory."
    )


class Keep(BaseModel):
    """Promote a ready candidate into memory, as a claim that recurs."""

    id: Id


class Refute(BaseModel):
    """What a refuting verdict asks of memory."""

    claim: Text
    candidate: Id | None
    evidence: list[Citation]


class Retire(BaseModel):
    """Remove a wrong or useless observation, skill or candidate. RED needs evidence."""

    id: Id
    reason: Reason
    evidence: Evidence = []


class SetRule(BaseModel):
    """Add a habit ("When X, do Y") to every later prompt, if it would have prevented a real mistake
    or the operator wants it. Quote its source exactly, with the event id if you saw one."""

    text: Text = Field(max_length=RULE_LIMIT)
    replaces: Id | None = Field(default=None, description="A rule's id.")
    evidence: Evidence = []


class ExamineRule(BaseModel):
    """What a dream asks of the referee about a rule that the creature set."""

    id: Id
    set_in: Id


class DropRule(BaseModel):
    """Remove a rule that is wrong or no longer useful."""

    id: Id
    reason: Reason
    evidence: Evidence = []


class RuleOutcome(BaseModel):
    """Count that a rule clearly helped in this wake, or that the creature broke it."""

    id: Id
    outcome: Annotated[Literal["helped", "broken"], BeforeValidator(_as_id)]
    evidence: Evidence = Field(description="Where. A command as it was typed will do.")


class WriteSkill(BaseModel):
    """Write down a procedure of several steps that has worked in two or more wakes. Later wakes
    see its name and description, and load the steps. An existing name is rewritten."""

    name: Annotated[str, BeforeValidator(_as_name)] = Field(
        pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$", max_length=64, description="Such as cut-a-release."
    )
    description: Text = Field(
        max_length=DESCRIPTION_LIMIT, description="One sentence: what it does, and when to use it."
    )
    body: Text = Field(
        max_length=SKILL_LIMIT,
        description="Markdown: the steps, their exact commands, the pitfalls.",
    )
    evidence: Evidence = Field(
        description="Commands of the creature's that exited 0, from two different wakes."
    )


class LoadSkill(BaseModel):
    """Read the steps of a skill that your memory lists. Do so before a task that one describes."""

    name: Text = Field(max_length=255)


class RewritePurpose(BaseModel):
    """Sharpen your purpose. Your operator is told, and their own wording stays beside yours."""

    text: Text = Field(max_length=PURPOSE_LIMIT, description="The whole new purpose.")
    reason: str = Field(default="", max_length=1000)


class Remember(BaseModel):
    """Hand a fact to your next dream, which keeps it if it finds evidence."""

    text: Text = Field(max_length=1000)


class Diary(BaseModel):
    """Write in your diary, in your own voice. It can be searched, and is never evidence."""

    text: Text = Field(max_length=32_000)


class Recall(BaseModel):
    """Search all wakes, pages and memory, retired entries too, by keywords. Hits are excerpts:
    open an event with `read_event`."""

    query: Text = Field(max_length=1000)
