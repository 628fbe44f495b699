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
    comparable_text,
    number_of,
)
from orchestrator.memory.observations_file import Line

CiteEdit = Callable[[str], Citation]
"""Puts an operator's edit on record, and gives the citation for it."""
_Match = tuple[Line, Observation | None]


def apply_edits(
    memory: Memory, text: str, now: datetime, cite: CiteEdit, retired: Iterable[Retirement]
) -> None:
    """Makes the memory's observations agree with the text of observations.md."""
    unclaimed = dict(memory.observations)
    returning = _retired_but_named(text, memory, retired)
    known_texts = {entry.text for entry in (*unclaimed.values(), *returning)}
    lines, memory.unread = observations_file.read(text, known_texts)
    # A line that comes back, as from an editor's old buffer, has the origin that it had.
    for old in returning:
        if any(line.id == old.id and line.text == old.text for line in lines):
            unclaimed.setdefault(old.id, old)

    kept: dict[str, Observation] = {}
    matches = _match_lines(lines, unclaimed)
    for line, entry in _without_copies(matches, unclaimed):
        if entry is None:
            earlier = unclaimed.pop(line.id or "", None)
            if earlier:
                memory.retired.append(by_hand(earlier, now, "Edited by hand."))
            entry = _new_observation(memory, line, earlier, now, cite)
        elif entry.tier != line.tier:
            entry = entry.but(tier=line.tier, confirmed=now)  # Made GRN, it has 48 hours from here.
        kept[entry.id] = entry.but(pinned=line.pinned)

    newest = observations_file.written_up_to(text)
    for entry in unclaimed.values():
        if newest is None or number_of(entry.id) <= newest or entry.author == Author.OPERATOR:
            memory.retired.append(by_hand(entry, now, "Removed by hand."))
        else:  # It came while the file was open in an editor, so nobody deleted it.
            kept[entry.id] = entry
            for old in returning:
                if old.id in entry.supersedes and kept.get(old.id) == old:
                    del kept[old.id]
    memory.observations = {key: kept[key] for key in sorted(kept, key=number_of)}


def _retired_but_named(
    text: str, memory: Memory, retired: Iterable[Retirement]
) -> list[Observation]:
    """Gives the retired observations whose ids are in the text."""
    unknown_ids = set(re.findall(r"\[(o\d+)\]", text)) - memory.observations.keys()
    if not unknown_ids:
        return []
    entries = (retirement.entry for retirement in retired)
    return [old for old in entries if isinstance(old, Observation) and old.id in unknown_ids]


def by_hand(entry: AnyEntry, now: datetime, reason: str) -> Retirement:
    return Retirement(entry=entry, at=now, by=Author.OPERATOR, reason=reason)


def _match_lines(lines: list[Line], unclaimed: dict[str, Observation]) -> list[_Match]:
    """Pairs each line with the entry that has its text, and takes that entry out of `unclaimed`.

    Unchanged lines claim their entries first, so a copied line cannot take its original's id.
    """
    unchanged: list[Observation | None] = []
    for line in lines:
        entry = unclaimed.get(line.id or "")
        if entry and entry.text == line.text:
            unchanged.append(unclaimed.pop(entry.id))
        else:
            unchanged.append(None)
    id_by_text = {entry.text: entry.id for entry in unclaimed.values()}
    matches: list[_Match] = []
    for line, entry in zip(lines, unchanged, strict=True):
        if entry is None and line.text in id_by_text:
            entry = unclaimed.pop(id_by_text[line.text], None)
        matches.append((line, entry))
    return matches


def _without_copies(matches: list[_Match], unclaimed: dict[str, Observation]) -> list[_Match]:
    """Drops each new line that repeats another, keeping its pin, and its tier if that is higher."""
    first = {comparable_text(line.text): at for at, (line, entry) in enumerate(matches) if entry}
    merged = dict(enumerate(matches))
    for at, (line, entry) in enumerate(matches):
        if entry or line.id in unclaimed:
            continue
        original_at = first.setdefault(comparable_text(line.text), at)
        if original_at != at:
            original, its_entry = merged[original_at]
            tier = min(line.tier, original.tier, key=list(Tier).index)
            pinned = line.pinned or original.pinned
            merged[original_at] = (replace(original, tier=tier, pinned=pinned), its_entry)
            del merged[at]
    return list(merged.values())


def _new_observation(
    memory: Memory, line: Line, earlier: Observation | None, now: datetime, cite: CiteEdit
) -> Observation:
    text = line.text
    at = now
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
