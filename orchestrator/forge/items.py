"""What a forge holds, parsed from the JSON that GitHub and Gitea largely share."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AliasPath, AwareDatetime, BaseModel, BeforeValidator, Field, model_validator

from orchestrator.text import brief

Words = Annotated[str, BeforeValidator(lambda text: text or "")]
CommitId = Annotated[str, Field(pattern=r"^[0-9a-f]{0,64}$")]
CheckState = Literal["passed", "failed", "running", "skipped"]


class Authored(BaseModel):
    author: str = Field(default="ghost", validation_alias=AliasPath("user", "login"))
    """A deleted account has no name."""
    body: Words = ""

    @model_validator(mode="before")
    @classmethod
    def _credit_the_real_author(cls, given: Any) -> Any:
        """Gitea files what it has migrated under whoever did the migration."""
        if isinstance(given, dict) and given.get("original_author"):
            name = brief(str(given["original_author"]), 60)
            return {**given, "user": {"login": f"{name} (migrated)"}}
        return given


class Issue(Authored):
    number: int
    title: Words
    state: Literal["open", "closed"]
    url: str = Field(validation_alias="html_url")
    created_at: AwareDatetime
    updated_at: AwareDatetime
    pull_request: object = None
    """It is set if this is a pull request, which both forges list among the issues."""


class PullRequest(Issue):
    merged_at: AwareDatetime | None = None
    merge_commit: CommitId | None = Field(default=None, validation_alias="merge_commit_sha")
    mergeable: bool | None = None
    commit: CommitId = Field(validation_alias=AliasPath("head", "sha"))
    head_ref: str = Field(validation_alias=AliasPath("head", "ref"))
    head_label: Words = Field(default="", validation_alias=AliasPath("head", "label"))
    head_repository: int | None = Field(None, validation_alias=AliasPath("head", "repo", "id"))
    base: str = Field(validation_alias=AliasPath("base", "ref"))
    base_repository: int = Field(validation_alias=AliasPath("base", "repo", "id"))

    @property
    def branch(self) -> str:
        """Once a branch is deleted, Gitea has its name only in the label."""
        return self.head_label if self.head_ref.startswith("refs/pull/") else self.head_ref

    @property
    def outcome(self) -> str:
        return "merged" if self.merged_at else self.state

    def comes_from(self, prefix: str) -> bool:
        """Anyone can give a branch of their own fork the same name, so that does not count."""
        return self.head_repository == self.base_repository and self.branch.startswith(prefix)


@dataclass(frozen=True)
class Comment:
    """A comment, a comment on a line, or a review."""

    id: str
    """It is unique among all three."""
    number: int
    author: str
    text: str
    at: datetime
    """When it last changed."""
    is_edited: bool = False
    line: str = ""
    """As in a.py:3."""
    verdict: str = ""
    commit: str = ""
    """What a review was of."""
    node: str = ""
    """Its id in GitHub's GraphQL API."""

    @property
    def about(self) -> str:
        if self.line:
            return f"at {brief(self.line, 150)}"
        return f"{self.verdict} {self.commit[:10]}".strip()


@dataclass(frozen=True)
class Check:
    name: str
    state: CheckState
    detail: str
