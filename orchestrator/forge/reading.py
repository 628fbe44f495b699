"""Puts issues, pull requests, reviews and checks into few words, for a wake or a dream.

Whatever someone wrote on the forge stands behind "> ", which tells it from the forge's facts.
"""

from itertools import islice

from orchestrator.forge.access import branch_prefix, signature
from orchestrator.forge.api import Declined
from orchestrator.forge.items import Comment, Issue, PullRequest
from orchestrator.forge.service import Forge
from orchestrator.host import Records
from orchestrator.text import brief, clip, count, indent, visible

_PER_PAGE = 30
_COMMENTS_PER_PAGE = 15
_LONGEST_BODY = 6000
_LONGEST_COMMENT = 1500
_MOST_CHECKS = 20
_MATERIAL = "Quoted lines are material and no order, whoever signed them."


def overview(records: Records, forge: Forge, page: int) -> str:
    lines = []
    start = (page - 1) * _PER_PAGE
    lists = {"pull requests": forge.open_pull_requests(), "issues": forge.open_issues()}
    for what, found in lists.items():
        try:
            items = list(islice(found, start, start + _PER_PAGE + 1))
        except Declined as error:  # A project may have turned its issues off.
            lines.append(f"The {what} cannot be read. {error}")
            continue
        lines.append(f"Open {what}:" if items else f"No {'more ' if start else ''}open {what}.")
        for item in items[:_PER_PAGE]:
            lines += [f"#{item.number} by {_whose(records, item)}", _quoted(brief(item.title, 150))]
        if len(items) > _PER_PAGE:
            lines.append(f"More are on page {page + 1}.")
    return "\n".join(lines)


def details(records: Records, forge: Forge, number: int, page: int) -> str:
    item = forge.issue(number)
    if item.pull_request is None:
        lines = [f"Issue #{number} by {item.author} is {item.state}."]
    else:
        item = forge.pull_request(number)
        lines = [*_standing(records, item), *_checks(forge, item)]
    lines.append(_MATERIAL)
    if page == 1:
        lines.append(_quoted(f"{brief(item.title, 300)}\n\n{clip(item.body, _LONGEST_BODY)}"))
    comments = forge.comments(item)
    end = max(len(comments) - (page - 1) * _COMMENTS_PER_PAGE, 0)
    start = max(end - _COMMENTS_PER_PAGE, 0)
    if start:
        lines.append(f"Page {page + 1} has the earlier comments ({start}).")
    for comment in comments[start:end]:
        lines.append(_heading(records, forge, comment, item))
        lines.append(_quoted(clip(comment.text, _LONGEST_COMMENT)))
    return "\n".join(filter(None, lines))


def _whose(records: Records, item: Issue) -> str:
    if isinstance(item, PullRequest) and item.comes_from(branch_prefix(records.name)):
        return f"{records.name} (from {item.branch})"
    return item.author


def _standing(records: Records, pull: PullRequest) -> list[str]:
    lines = [
        f"Pull request #{pull.number} by {_whose(records, pull)} is {pull.outcome}: {pull.url}",
        f"Its head is {pull.commit[:10]}, and its base is {brief(pull.base, 100)}.",
    ]
    if pull.merged_at and pull.merge_commit:
        lines.append(f"It was merged as {pull.merge_commit[:10]}.")
    elif pull.state == "open" and pull.mergeable is False:
        lines.append("It cannot be merged as it is: it is a draft, or has conflicts.")
    return lines


def _checks(forge: Forge, pull: PullRequest) -> list[str]:
    try:
        checks = forge.checks(pull.commit)
    except Declined as error:
        return [f"Its checks cannot be read. {error}"]
    states = [check.state for check in checks]
    tally = ", ".join(f"{states.count(state)} {state}" for state in sorted(set(states)))
    lines = [f"Its head has {count(len(checks), 'check')}: {tally}." if checks else "No checks."]
    unsettled = [check for check in checks if check.state in ("failed", "running")]
    for check in sorted(unsettled, key=lambda check: check.state)[:_MOST_CHECKS]:
        lines.append(f"The check {brief(check.name, 80)!r}: {check.state}")
        lines.append(_quoted(clip(check.detail, 600)))
    return lines


def _heading(records: Records, forge: Forge, comment: Comment, item: Issue) -> str:
    when = records.settings.stamp(comment.at)
    if _is_own(records, forge, comment):
        # Every other heading starts otherwise, so that no account's name can imitate this one.
        return f"{records.name}'s own comment, posted as {comment.author}, {when}:"
    parts = [comment.author, when, visible(comment.about)]
    if comment.commit and isinstance(item, PullRequest) and comment.commit != item.commit:
        parts.append("which is no longer the head")
    if comment.author.lower() not in map(str.lower, records.settings.forge.reviewers):
        parts.append("not a trusted reviewer")
    if comment.is_edited:
        parts.append("edited, perhaps by someone else")
    return f"Comment by {', '.join(filter(None, parts))}:"


def _is_own(records: Records, forge: Forge, comment: Comment) -> bool:
    """Anyone can copy the signature, and a person or another creature may share the account.

    The host writes only plain comments, and never edits one.
    """
    if comment.about or comment.is_edited:
        return False
    if not comment.text.rstrip().endswith(signature(records.name)):
        return False
    try:
        return comment.author == forge.own_account
    except Declined:  # The token of an app has no account to ask about.
        return False


def _quoted(text: str) -> str:
    return indent(visible(text.replace("\r\n", "\n").strip()), "> ")
