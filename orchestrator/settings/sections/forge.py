"""The settings of the forge where a creature opens pull requests."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from orchestrator.settings.sections.base import Section

ForgeKind = Literal["github", "gitea"]
_ACCOUNT = re.compile(r"\w[\w.-]{0,99}(?:\[bot\])?", re.ASCII)
_OTHER_SPEAKERS = ("operator", "creature", "you")


def _valid_account(name: str) -> str:
    if not _ACCOUNT.fullmatch(name):
        raise ValueError("it should be the name of an account on the forge, without the @")
    if name.lower() in _OTHER_SPEAKERS:
        raise ValueError(f"an account named {name} could not be told from you or the creature")
    return name


class ForgeSettings(Section):
    kind: ForgeKind | None = Field(
        default=None, description="`github`, or `gitea` for Forgejo too. `forge set` sets it."
    )
    url: str | None = Field(
        default=None, description="The forge is used only while `repository.url` is this address."
    )
    reviewers: list[Annotated[str, AfterValidator(_valid_account)]] = Field(
        default=[], description="The accounts whose comments wake it, and can become lessons."
    )
    wake_for: list[Literal["merges", "checks", "issues", "comments"]] = Field(
        default=["merges", "checks"], description="What else on the forge wakes it."
    )
    poll_seconds: int = Field(
        default=120, ge=1, le=86_400, description="The time between looks for news there."
    )
    ci_paths: list[Annotated[str, Field(min_length=1)]] = Field(
        default=[], description="More files or folders whose change makes a push ask."
    )
