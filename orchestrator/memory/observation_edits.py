"""Works out what the operator did to the observations, from the file as they saved it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta

from orchestrator.home.history import Author
from orchestrator.memory import observations_file
from orchestrator.memory.entries import (
    AnyEntry,
    Citation,
    Memory,
    Observation,
    Retirement,
    Tier,
    number_of,
    plain,
)
from orchestrator.memory.observations_file import Line

CiteEdit = Callable[[str], Citation]
"""Puts an operator's edit on record, and gives the citation for it."""
_Match = tuple[Line, Observation | None]


def take(
    memory: Memory, text: str, now: datetime, cite: CiteEdit, retired: Iterable[Retirement]
) -> None:
    unclaimed = dict(memory.observations)
    # A line that comes back, as from an editor's old buffer, has the origin that it had.
    strangers = set(re.findall(r"\[(o\d+)\]", text)) - unclaimed.keys()
    gone = (retirement.entry for retirement in (retired if strangers else ()))
    back = [old for old in gone if isinstance(old, Observation) and old.id in strangers]
    whole = {entry.text for entry in (*unclaimed.values(), *back)}
    lines, memory.unread = observations_file.read(text, whole)
    for old in back:
        if any((line.id, line.text) == (old.id, old.text) for line in lines):
            unclaimed.setdefault(old.id, old)
    kept: dict[str, Observation] = {}
    for line, entry in _without_copies(_matches(lines, unclaimed), unclaimed):
        if entry is None:
            if earlier := unclaimed.pop(line.id or "", None):
                memory.retired.append(by_hand(earlier, now, "Edited by hand."))
            entry = _written(memory, line, earlier, now, cite)
        elif entry.tier != line.tier:
            entry = entry.but(tier=line.tier, confirmed=now)  # Made GRN, it has 48 hours from here.
        kept[entry.id] = entry.but(pinned=line.pinned)
    newest = observations_file.written_up_to(text)
    for entry in unclaimed.values():
        if newest is None or number_of(entry.id) <= newest or entry.author == Author.OPERATOR:
            memory.retired.append(by_hand(entry, now, "Removed by hand."))
        else:  # It came while the file was open in an editor, so nobody deleted it.
            kept[entry.id] = entry
            for outdated in (old for old in back if old.id in entry.supersedes):
                if kept.get(outdated.id) == outdated:
                    del kept[outdated.id]
    memory.observations = {key: kept[key] for key in sorted(kept, key=number_of)}


def by_hand(entry: AnyEntry, now: datetime, reason: str) -> Retirement:
    return Retirement(entry=entry, at=now, by=Author.OPERATOR, reason=reason)


def _matches(lines: list[Line], unclaimed: dict[str, Observation]) -> list[_Match]:
    """Unchanged texts claim their entries first, so a copied line cannot take its original's id."""
    same = {(entry.id, entry.text): entry.id for entry in unclaimed.values()}
    exact = [unclaimed.pop(same.pop((line.id or "", line.text), ""), None) for line in lines]
    by_text = {entry.text: entry.id for entry in unclaimed.values()}
    return [
        (line, entry or unclaimed.pop(by_text.get(line.text, ""), None))
        for line, entry in zip(lines, exact, strict=True)
    ]


def _without_copies(matches: list[_Match], unclaimed: dict[str, Observation]) -> list[_Match]:
    """A new line that repeats another only adds its pin, or its tier if that is higher."""
    first = {plain(line.text): at for at, (line, entry) in enumerate(matches) if entry}
    merged = dict(enumerate(matches))
    for at, (line, entry) in enumerate(matches):
        if entry or line.id in unclaimed:
            continue
        if (original := first.setdefault(plain(line.text), at)) != at:
            other, its_entry = merged[original]
            tier = min(line.tier, other.tier, key=list(Tier).index)
            merged[original] = (
                replace(other, tier=tier, pinned=line.pinned or other.pinned),
                its_entry,
            )
            del merged[at]
    return list(merged.values())


def _written(
    memory: Memory, line: Line, earlier: Observation | None, now: datetime, cite: CiteEdit
) -> Observation:
    text, at = line.text, now
    if line.day and not line.id and line.day > now.date() + timedelta(days=1):
        text = f"{line.day} {text}"  # A day to come cannot be the day on which it was written.
    elif line.day and not earlier and line.day < now.date():
        at = datetime.combine(line.day, time(), UTC)
    return Observation(
        id=earlier.id if earlier else memory.new_id("o"),
        text=text,
        tier=line.tier,
        at=at,
        confirmed=now,
        author=Author.OPERATOR,
        evidence=[cite(text)],
    )
