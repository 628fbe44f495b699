"""Reverses what one change did to pages. Their earlier texts come from the git history."""

from functools import partial

from orchestrator.home.history import Author, History
from orchestrator.memory.changes import Action, ChangeRecord
from orchestrator.memory.page_writing import says_the_same
from orchestrator.memory.pages import Pages
from orchestrator.memory.undo import UNDID


def pages_at(history: History, commit: str) -> Pages:
    return Pages(partial(_file, history, commit))


def _file(history: History, commit: str, path: str) -> bytes | None:
    return history.file(f".self/{path}", commit)


def undo_pages(pages: Pages, target: ChangeRecord, history: History) -> list[str]:
    """Gives notes on the pages that stay as they are."""
    names = [step.name for step in target.pages if step.action != Action.REFEREED]
    if not names:
        return []
    commits = commits_around(history, target)
    if commits is None:
        return [f"The history no longer has the pages as they were before {target.id}."]
    before = pages_at(history, commits[0])
    after = pages_at(history, commits[1])
    notes = []
    for name in names:
        if not says_the_same(pages.get(name), after.get(name)):
            notes.append(f"The page {name} stays as it is, because it was changed since.")
            continue
        pages.set(name, before.get(name), Author.OPERATOR, f"{UNDID} {target.id}.")
        if name in before.unread:
            pages.unread[name] = before.unread[name]
        if pages.held.get(name) == after.held.get(name):
            pages.held.pop(name, None)
            if name in before.held:
                pages.held[name] = before.held[name]
    return notes


def commits_around(history: History, change: ChangeRecord) -> tuple[str, str] | None:
    """Gives the commits before and after a change to pages or skills."""
    found = history.commits_saying(f"Change: {change.id}")
    if not found or not found[0].parents:
        return None
    parent = found[0].parents[0]
    # A hand edit takes two commits: the files as they were saved, and then their record.
    return history.parent(parent) if change.is_hand_edit else parent, found[0].id
