"""Where GitHub differs from Gitea."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from pydantic import AliasPath, BaseModel, Field

from orchestrator.forge.api import Declined, ForgeFailed
from orchestrator.forge.items import Check, Comment, Words
from orchestrator.forge.service import (
    Forge,
    RawComment,
    RawReview,
    check_state,
    items_in,
    parsed,
    with_query,
)
from orchestrator.text import brief

_PAGE_SIZE = 50
_EDITORS = """
query($ids: [ID!]!) {
  nodes(ids: $ids) {
    ... on Comment {
      id body lastEditedAt author { login }
      userContentEdits(first: 100) { totalCount nodes { editor { login } } }
    }
  }
}
"""


class _Run(BaseModel):
    name: Words
    conclusion: str | None = None
    title: Words = Field(default="", validation_alias=AliasPath("output", "title"))
    summary: Words = Field(default="", validation_alias=AliasPath("output", "summary"))


class _Edit(BaseModel):
    editor: str | None = Field(default=None, validation_alias=AliasPath("editor", "login"))


class _History(BaseModel):
    id: str
    body: Words
    edited_at: str | None = Field(validation_alias="lastEditedAt")
    author: str = Field(default="", validation_alias=AliasPath("author", "login"))
    total: int = Field(default=0, validation_alias=AliasPath("userContentEdits", "totalCount"))
    edits: list[_Edit] = Field([], validation_alias=AliasPath("userContentEdits", "nodes"))

    @property
    def is_the_authors(self) -> bool:
        if self.edited_at is None:
            return True
        is_complete = 0 < self.total == len(self.edits)
        return is_complete and all(edit.editor == self.author for edit in self.edits)


class _Complaint(BaseModel):
    type: str = ""
    message: str = ""


class _Histories(BaseModel):
    nodes: list[_History | None] = Field([], validation_alias=AliasPath("data", "nodes"))
    errors: list[_Complaint] = []


def is_githubs(site: str) -> bool:
    """Says whether GitHub runs this site itself. GitHub Enterprise Server can be anywhere."""
    return site.lower() == "https://github.com" or site.lower().endswith(".ghe.com")


class GitHub(Forge):
    title = "GitHub"
    headers: ClassVar = {
        "Accept": "application/vnd.github+json",
        "X-GitHub-Api-Version": "2022-11-28",
    }
    _latest_first: ClassVar = {"sort": "updated", "direction": "desc"}

    @staticmethod
    def api_of(site: str) -> str:
        return site.replace("://", "://api.") if is_githubs(site) else f"{site}/api/v3"

    def _pages(self, url: str, query: Mapping[str, str], key: str) -> Iterator[list[Any]]:
        page: str | None = with_query(url, {**query, "per_page": _PAGE_SIZE})
        while page:
            if not page.lower().startswith(f"{self.api.base.lower()}/"):
                raise ForgeFailed("The forge's next page is elsewhere, where the token may not go.")
            answer = self.api.get(page)
            yield items_in(answer, key)
            page = answer.next_page

    def _issue_comments(self, number: int) -> list[RawComment]:
        return list(self._list(RawComment, f"issues/{number}/comments"))

    def _line_comments(self, number: int, reviews: Sequence[RawReview]) -> list[RawComment]:
        return list(self._list(RawComment, f"pulls/{number}/comments"))

    def checks(self, commit: str) -> list[Check]:
        try:
            runs = list(self._list(_Run, f"commits/{commit}/check-runs", key="check_runs"))
        except Declined:  # A fine-grained token may be able to read Actions, and not checks.
            runs = list(self._list(_Run, "actions/runs", key="workflow_runs", head_sha=commit))
        found = [Check(r.name, check_state(r.conclusion), f"{r.title}\n{r.summary}") for r in runs]
        return [*found, *super().checks(commit)]

    def in_authors_words(self, comments: Sequence[Comment]) -> list[Comment]:
        """Asks GraphQL, since REST names no editor, and does not show that a review was edited."""
        texts: dict[str, str] = {}
        for start in range(0, len(comments), _PAGE_SIZE):
            histories = self._histories([c.node for c in comments[start : start + _PAGE_SIZE]])
            texts |= {found.id: found.body for found in histories if found.is_the_authors}
        return [replace(c, text=texts[c.node]) for c in comments if c.node in texts]

    def _histories(self, nodes: list[str]) -> list[_History]:
        url = f"{self.api.base.removesuffix('/v3')}/graphql"
        answer = self.api.send("POST", url, {"query": _EDITORS, "variables": {"ids": nodes}})
        found = parsed(_Histories, answer.json())
        for error in found.errors:
            if error.type != "NOT_FOUND":  # That comment has just been deleted.
                raise ForgeFailed(f"GitHub did not say who edited: {brief(error.message, 200)}")
        return [history for history in found.nodes if history]
