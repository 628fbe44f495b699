"""What Torpor asks of a forge. It has no way to merge, or to edit or delete a comment."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice, takewhile
from typing import Any, ClassVar, TypeVar
from urllib.parse import quote, urlencode

from pydantic import AliasChoices, AwareDatetime, BaseModel, Field, ValidationError

from orchestrator.forge.api import Answer, Api, Unanswered
from orchestrator.forge.items import (
    Authored,
    Check,
    CheckState,
    Comment,
    CommitId,
    Issue,
    PullRequest,
    Words,
)

Shape = TypeVar("Shape", bound=BaseModel)
MOST_PAGES = 40
_VERDICTS = {
    "APPROVED": "approving",
    "CHANGES_REQUESTED": "asking for changes to",
    "REQUEST_CHANGES": "asking for changes to",
    "COMMENTED": "reviewing",
    "COMMENT": "reviewing",
}
_STATES: dict[str, CheckState] = {
    "success": "passed",
    "warning": "passed",
    "failure": "failed",
    "error": "failed",
    "timed_out": "failed",
    "startup_failure": "failed",
    "skipped": "skipped",
    "neutral": "skipped",
    "cancelled": "skipped",
    "stale": "skipped",
}


class _Account(BaseModel):
    login: str


class _Rights(BaseModel):
    push: bool = False


class _Repository(BaseModel):
    permissions: _Rights = _Rights()


class RawComment(Authored):
    id: int
    node_id: str = ""
    created_at: AwareDatetime
    updated_at: AwareDatetime
    issue_url: Words = ""
    pull_request_url: Words = ""
    html_url: Words = ""
    path: Words = ""
    line: int | None = Field(default=None, validation_alias=AliasChoices("line", "position"))
    old_line: int | None = Field(
        default=None, validation_alias=AliasChoices("original_line", "original_position")
    )

    def as_comment(self) -> Comment:
        number = (self.issue_url or self.pull_request_url).rpartition("/")[2]
        line = self.line or self.old_line
        return Comment(
            id=f"{'line' if self.path else 'comment'}-{self.id}",
            number=int(number) if number.isdecimal() else 0,
            author=self.author,
            text=self.body,
            at=self.updated_at,
            is_edited=self.updated_at != self.created_at,
            line=f"{self.path}:{line}" if line else self.path,
            node=self.node_id,
        )


class RawReview(Authored):
    id: int
    node_id: str = ""
    state: str
    dismissed: bool = False
    commit_id: CommitId | None = None
    comments_count: int = 0
    at: AwareDatetime | None = Field(
        default=None, validation_alias=AliasChoices("updated_at", "submitted_at")
    )

    @property
    def stands(self) -> bool:
        """Says whether it is no draft, no request for a review, and not dismissed."""
        return self.state in _VERDICTS and not self.dismissed


class _Status(BaseModel):
    context: Words
    state: str = Field(validation_alias=AliasChoices("state", "status"))
    description: Words = ""


def parsed(shape: type[Shape], given: object) -> Shape:
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"])) or "content"
        raise Unanswered(f"The forge's answer has an unexpected {field}.") from None


def check_state(word: str | None) -> CheckState:
    return _STATES.get(word or "", "running")


class Forge(ABC):
    """One repository on a forge."""

    title: ClassVar[str]
    headers: ClassVar[Mapping[str, str]] = {}
    _latest_first: ClassVar[Mapping[str, str]]
    _only_issues: ClassVar[Mapping[str, str]] = {}

    def __init__(self, api: Api, repository: str) -> None:
        self.api = api
        self._root = f"{api.base}/repos/{repository}"

    @staticmethod
    @abstractmethod
    def api_of(site: str) -> str:
        """Gives the address of the API that belongs to a web site."""

    @abstractmethod
    def _pages(self, url: str, query: Mapping[str, str], key: str) -> Iterator[list[Any]]:
        """Gives each page of a list, and asks for one only when it is needed."""

    @abstractmethod
    def _issue_comments(self, number: int) -> list[RawComment]: ...

    @abstractmethod
    def _line_comments(self, number: int, reviews: Sequence[RawReview]) -> list[RawComment]: ...

    @abstractmethod
    def in_authors_words(self, comments: Sequence[Comment]) -> list[Comment]:
        """Gives those of the comments that nobody but their author can have edited."""

    def account(self, name: str | None = None) -> str:
        """Gives an account's name as the forge spells it. Without a name, that of the token."""
        path = f"users/{quote(name, safe='')}" if name else "user"
        return parsed(_Account, self.api.get(f"{self.api.base}/{path}").json()).login

    @cached_property
    def own_account(self) -> str:
        return self.account()

    def may_push(self) -> bool:
        return parsed(_Repository, self.api.get(self._root).json()).permissions.push

    def issue(self, number: int) -> Issue:
        return parsed(Issue, self.api.get(f"{self._root}/issues/{number}").json())

    def pull_request(self, number: int) -> PullRequest:
        return parsed(PullRequest, self.api.get(f"{self._root}/pulls/{number}").json())

    def open_issues(self, **query: str) -> Iterator[Issue]:
        found = self._list(Issue, "issues", state="open", **self._only_issues, **query)
        return (issue for issue in found if issue.pull_request is None)

    def issues_opened(self, since: datetime) -> list[Issue]:
        return [i for i in self.open_issues(since=_stamp(since)) if i.created_at >= since]

    def open_pull_requests(self) -> Iterator[PullRequest]:
        return self._list(PullRequest, "pulls", state="open")

    def pull_requests_changed(self, since: datetime) -> list[PullRequest]:
        found = self._list(PullRequest, "pulls", state="all", **self._latest_first)
        return list(takewhile(lambda pull: pull.updated_at >= since, found))

    def comments_anywhere(self, since: datetime) -> list[Comment]:
        """Gives the plain comments on all issues and pull requests, without reviews."""
        found = self._list(RawComment, "issues/comments", since=_stamp(since))
        return [raw.as_comment() for raw in found]

    def comments(self, item: Issue) -> list[Comment]:
        """Gives all that was said under an issue or a pull request, oldest first."""
        raw = self._issue_comments(item.number)
        comments: list[Comment] = []
        if isinstance(item, PullRequest):
            reviews = list(self._list(RawReview, f"pulls/{item.number}/reviews"))
            raw += self._line_comments(item.number, reviews)
            comments += filter(None, (_as_comment(review, item.number) for review in reviews))
        comments += [comment.as_comment() for comment in raw]
        return sorted(comments, key=lambda comment: comment.at)

    def checks(self, commit: str) -> list[Check]:
        found = self._list(_Status, f"commits/{commit}/status", key="statuses")
        return [Check(s.context, check_state(s.state), s.description) for s in found]

    def open_pull_request(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        wish = {"head": branch, "base": base, "title": title, "body": body}
        return parsed(PullRequest, self.api.send("POST", f"{self._root}/pulls", wish).json())

    def update_pull_request(self, number: int, changes: Mapping[str, str]) -> PullRequest:
        answer = self.api.send("PATCH", f"{self._root}/pulls/{number}", changes)
        return parsed(PullRequest, answer.json())

    def comment(self, number: int, text: str) -> str:
        """Gives the new comment's address."""
        answer = self.api.send("POST", f"{self._root}/issues/{number}/comments", {"body": text})
        return parsed(RawComment, answer.json()).html_url

    def _list(self, shape: type[Shape], path: str, key: str = "", **query: str) -> Iterator[Shape]:
        for page in islice(self._pages(f"{self._root}/{path}", query, key), MOST_PAGES):
            yield from (parsed(shape, item) for item in page)


def with_query(url: str, query: Mapping[str, object]) -> str:
    return f"{url}?{urlencode(query)}"


def items_in(answer: Answer, key: str = "") -> list[Any]:
    """Gives the list that an answer is, or that it holds under a key."""
    found = answer.json()
    if key and isinstance(found, dict):
        found = found.get(key)
    if found is not None and not isinstance(found, list):
        raise Unanswered("The forge's answer is not the list that was asked for.")
    return found or []


def _as_comment(review: RawReview, number: int) -> Comment | None:
    """Leaves out a review that only holds comments on lines, and says nothing itself."""
    has_verdict = not review.state.startswith("COMMENT")
    if not (review.stands and review.at and (review.body.strip() or has_verdict)):
        return None
    return Comment(
        id=f"review-{review.id}",
        number=number,
        author=review.author,
        text=review.body,
        at=review.at,
        verdict=_VERDICTS[review.state],
        commit=review.commit_id or "",
        node=review.node_id,
    )


def _stamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
