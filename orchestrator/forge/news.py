"""Looks for what has happened on the forge, and records what trusted reviewers wrote."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from pydantic import AwareDatetime, BaseModel

from orchestrator.forge.access import branch_prefix
from orchestrator.forge.api import Declined
from orchestrator.forge.items import Comment, PullRequest
from orchestrator.forge.service import Forge
from orchestrator.host import Records
from orchestrator.journal.events import Phase
from orchestrator.journal.inbox import MESSAGE_LIMIT
from orchestrator.journal.payloads import ReviewerSaid
from orchestrator.text import brief, clip, short_hash, storable, visible

_OVERLAP = timedelta(minutes=1)
"""Each look goes back this far before the last, because a forge may list a change late."""
_MOST_REMEMBERED = 1000
_MOST_LINES = 20
News = Iterator[tuple[str, str]]
"""Pairs of a key, under which something is told only once, and a sentence."""


class Cursor(BaseModel):
    """How far the looks have got. It holds nobody's words."""

    since: AwareDatetime | None = None
    """By the forge's clock. It stays while all is quiet, so that each request can be a 304."""
    heads: dict[int, str] = {}
    """The commit of each open pull request of the creature's."""
    told: list[str] = []
    rests_until: AwareDatetime | None = None


def look(records: Records, forge: Forge, cursor: Cursor) -> tuple[str, Cursor]:
    """Gives the news in Torpor's own words, and the cursor for the next look."""
    settings = records.settings.forge
    is_first = cursor.since is None
    listed = list(forge.open_pull_requests()) if is_first else []
    since = cursor.since or _start_of_overlap(records, forge)
    listed += forge.pull_requests_changed(since)
    own = {pull.number: pull for pull in listed if pull.comes_from(branch_prefix(records.name))}
    anywhere = forge.comments_anywhere(since) if settings.reviewers else []
    issues = forge.issues_opened(since) if "issues" in settings.wake_for else []
    heads = cursor.heads | {number: pull.commit for number, pull in own.items()}
    heads = {n: commit for n, commit in heads.items() if n not in own or own[n].state == "open"}
    comments = [comment for pull in own.values() for comment in forge.comments(pull)]
    comments += [c for c in anywhere if c.number not in own and _addresses(records.name, c)]

    news = {f"issue {i.number}": f"{i.author} opened the issue #{i.number}." for i in issues}
    if "merges" in settings.wake_for:
        news.update(_endings(list(own.values()), cursor, since))
    if "checks" in settings.wake_for:
        news.update(_failed_checks(forge, heads))
    news.update(_take_comments(records, forge, comments, since))

    fresh = {key: line for key, line in news.items() if key not in cursor.told}
    lines = list(dict.fromkeys(fresh.values()))
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"And {len(lines) - _MOST_LINES} more."]
    if listed or anywhere or issues:
        since = _start_of_overlap(records, forge)
    told = [*cursor.told, *fresh][-_MOST_REMEMBERED:]
    return "\n".join(lines), Cursor(since=since, heads=heads, told=told)


def _start_of_overlap(records: Records, forge: Forge) -> datetime:
    return (forge.api.time or records.clock.now()) - _OVERLAP


def _addresses(name: str, comment: Comment) -> bool:
    """Looks for /NAME at the start of a line. @NAME would call on whoever has that account."""
    return bool(re.search(rf"(?im)^\s*/{re.escape(name)}(?![\w/-])", comment.text))


def _endings(pulls: Sequence[PullRequest], cursor: Cursor, since: datetime) -> News:
    for pull in pulls:
        was_open = pull.number in cursor.heads or pull.created_at >= since
        if pull.state == "closed" and was_open:
            how = "merged" if pull.merged_at else "closed without a merge"
            key = f"{pull.outcome} {pull.number} {pull.commit[:10]}"
            yield key, f"Your pull request #{pull.number} was {how}."


def _failed_checks(forge: Forge, heads: dict[int, str]) -> News:
    for number, commit in heads.items():
        with suppress(Declined):  # A token that cannot read checks must still hear reviewers.
            for check in forge.checks(commit):
                if check.state == "failed":
                    key = f"check {commit[:10]} {short_hash(storable(check.name).encode())}"
                    yield key, f"A check of your pull request #{number} failed at {commit[:10]}."


def _take_comments(
    records: Records, forge: Forge, comments: Sequence[Comment], since: datetime
) -> News:
    """Journals the trusted reviewers' words. That is a look's last step, so none is half done."""
    if not comments:
        return
    settings = records.settings.forge
    # What the token's own account wrote may be the creature's, and must never come back trusted.
    own_account = forge.own_account.lower()
    comments = [comment for comment in comments if comment.author.lower() != own_account]
    trusted = set(map(str.lower, settings.reviewers))
    recorded = {event.data["key"] for event in records.journal.since(0, ReviewerSaid)}
    signed = [c for c in comments if c.author.lower() in trusted and _key(c) not in recorded]
    genuine = forge.in_authors_words(signed)
    for comment in genuine:
        if _key(comment) not in recorded:
            _record(records, comment)
            yield _key(comment), f"The reviewer {comment.author} wrote on #{comment.number}."
    genuine_ids = {comment.id for comment in genuine}
    for comment in signed:
        if comment.id not in genuine_ids:
            edited = f"A comment by {comment.author} on #{comment.number} was edited"
            yield comment.id, f"{edited}, perhaps by someone else, so it is only material."
    for comment in comments:
        is_anothers = comment.author.lower() not in trusted
        if is_anothers and comment.at >= since and "comments" in settings.wake_for:
            who = f"{comment.author}, who is no trusted reviewer,"
            yield comment.id, f"{who} wrote on #{comment.number}."


def _key(comment: Comment) -> str:
    """A comment that its author has reworded is delivered again."""
    return f"{comment.id}-{short_hash(storable(comment.text).encode())}"


def _record(records: Records, comment: Comment) -> None:
    words = visible(comment.text.replace("\r\n", "\n")).strip()
    records.journal.append(
        Phase.HOST,
        ReviewerSaid,
        clip(words, MESSAGE_LIMIT) or "[no words]",
        account=brief(comment.author, 100),
        key=_key(comment),
        number=comment.number,
        about=visible(comment.about),
    )
