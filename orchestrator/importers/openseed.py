"""Reads an OpenSeed creature's folder."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from orchestrator.importers import markdown, openclaw
from orchestrator.importers.folder_reader import FolderReader
from orchestrator.importers.parsed_agent import (
    Item,
    ParsedAgent,
    PastEvent,
    day_in,
    is_only_a_day,
    parse_time,
)
from orchestrator.memory.entries import Tier
from orchestrator.memory.observations_file import TIERS
from orchestrator.text import brief, fold

_MARKS = {**TIERS, "!": Tier.RED, ".": Tier.GRN, "🔴": Tier.RED, "🟡": Tier.YLW, "🟢": Tier.GRN}
_BULLET = re.compile(r"(?:[-*+]\s|[•\u2013]|\d+[.)]\s)\s*")
_TIME = r"[*(\[]*(?P<{}>(?:[01]?\d|2[0-3]):[0-5]\d|HH:MM)(?::\d\d)?(?:Z| UTC)?[*)\]]*(?=[\s:]|$)"
_GAP = r"(?:\s*[:|]|\s+[-\u2013—](?=\s))?\s*"
_ENTRY = re.compile(
    rf"(?:{_TIME.format('early')}{_GAP})?"
    r"(?:[*_`]*(?P<word>RED|YLW|GRN|YELLOW|GREEN|(?i:ylw|grn))\b[*_`:]*"
    r"|[*_]*\[(?P<mark>[!.]|(?i:red|ylw|grn|yellow|green))\][*_]*|(?P<dot>[🔴🟡🟢])"
    # In lower case, a colour is a tier only where it cannot be the first word of a sentence.
    r"|[*_]*(?P<colour>(?i:red|yellow|green))[*_]*(?=:|\s+\d\d?:\d\d))"
    rf"{_GAP}(?:{_TIME.format('late')}{_GAP})?(?P<text>.*)"
)
_HEADING = re.compile(r"#+(?!\d+\s).*|\*\*[^*]*\*\*:?|\W*\d{4}-\d\d-\d\d(?:T[\d:.Z]+)?\W*")
_LAYOUT = re.compile(r"[-=*_`~\s]*|```\w*")
_DIRECTIVE = re.compile(r"creator\s+directive:\s*(\[(?:mail|system)\b[^\]]*\])?\s*", re.IGNORECASE)
_TIMED_OUT = re.compile(r"Consolidation timed out after \d+ turns", re.IGNORECASE)
_NOT_IMPORTED = {
    ".self/browser-profile": "It holds a browser's cookies.",
    ".self/memory.jsonl": "It holds only heartbeats.",
    "src": "It is OpenSeed's genome. The creature gets the dreamer.",
}


def read(source: FolderReader) -> ParsedAgent:
    agent = ParsedAgent("OpenSeed", openclaw.purpose(source, "PURPOSE.md"))
    for unwanted, why in _NOT_IMPORTED.items():
        source.skip(unwanted, why)
    _read_settings(source, agent)
    if name := source.find(".self/observations.md"):
        agent.observations += _observations(source, name)
    if name := source.find(".self/rules.md"):
        agent.rules += _rules(source, name)
    agent.rules += openclaw.whole(source, *source.files(".self/rules", ".md"))
    openclaw.read_skills(source, agent, ".self/skills")
    agent.briefing += openclaw.whole(source, ".self/briefing.md")
    agent.diary += openclaw.whole(source, ".self/diary.md", "self/diary.md", "workspace/diary.md")
    for log, describe in _LOGS.items():
        if name := source.find(log):
            agent.history.append(_history(source, name, describe))
    name = source.find("workspace")
    if name and source.is_folder(name):
        source.claim(name)
        agent.workspace = name
    return agent


def _read_settings(source: FolderReader, agent: ParsedAgent) -> None:
    birth = source.find("BIRTH.json")
    model = source.document(birth).get("model") if birth else None
    if birth and model:
        source.leave_out(birth, f"Its model was {brief(str(model), 60)}. It gets this home's.")
    if name := source.find("config.json"):
        values = source.document(name)
        cap = values.pop("spending_cap", None)
        daily = cap.get("daily_usd") if isinstance(cap, dict) else None
        if isinstance(daily, int | float) and not isinstance(daily, bool) and 0 <= daily < 1e9:
            agent.settings["budget"] = {"daily_usd": float(daily)}
        elif cap is not None:
            source.leave_out(name, "Its spending_cap.daily_usd is no amount.")
        if values:
            source.leave_out(name, f"Torpor has no use for {brief(', '.join(values), 200)}.")


def _lines(source: FolderReader, name: str) -> Iterator[tuple[int, str, bool]]:
    """Gives each line's number, its text without a bullet, and whether it is set apart.

    A line is set apart by a bullet, or by a gap or a heading before it.
    """
    after_a_gap = True
    for number, raw in enumerate(source.text(name).split("\n"), 1):
        line = fold(raw).removeprefix("> ")
        if _LAYOUT.fullmatch(line):
            after_a_gap = True
            continue
        if bullet := _BULLET.match(line):
            yield number, line[bullet.end() :], True
            after_a_gap = False
        else:
            yield number, line, after_a_gap
            after_a_gap = _is_heading(line) and (after_a_gap or line[0] in "#*")


def _is_heading(line: str) -> bool:
    return bool(_HEADING.fullmatch(line)) and not _ENTRY.match(line)


def _observations(source: FolderReader, name: str) -> Iterator[Item]:
    for item, lines in _lines_by_observation(source, name):
        text = fold(" ".join(lines))
        if _TIMED_OUT.match(text.lstrip("([")):
            source.leave_out(name, markdown.DEBRIS, item.line)
        elif text:
            yield replace(item, text=_attributed(text))
        else:
            source.leave_out(name, "It has a tier and no fact.", item.line)


def _lines_by_observation(source: FolderReader, name: str) -> list[tuple[Item, list[str]]]:
    """Gives each observation as an item that has no text yet, with the lines that it spans."""
    found: list[tuple[Item, list[str]]] = []
    day = None
    section = None
    for number, line, is_apart in _lines(source, name):
        start = _ENTRY.fullmatch(line.lstrip("# "))
        if start and (line[0] != "#" or start["late"]):
            mark = start["word"] or start["mark"] or start["dot"] or start["colour"]
            at = _at_time_of_day(day, start["early"] or start["late"]) or source.changed(name)
            found.append((Item("", at, name, number, _MARKS[mark.lower()]), [start["text"]]))
        elif _is_heading(line) and (is_apart or line[0] in "#*"):  # Else a wrapped line's date.
            day = _date_of_heading(line) or day
            words = line.strip("#*: ").lower()
            section = TIERS.get(words.partition(" ")[0])
            if not (is_only_a_day(words) or words in (*TIERS, "observations")):
                source.leave_out(name, "It is a heading. Only a date or a tier is read.", number)
        elif found and not is_apart and not _TIMED_OUT.match(line):
            found[-1][1].append(line)
        else:  # A model forgot the tier.
            at = day or source.changed(name)
            found.append((Item("", at, name, number, section or Tier.YLW), [line]))
    return found


def _date_of_heading(line: str) -> datetime | None:
    stamp = re.search(r"\d{4}-\d\d-\d\dT\d\d:\d\d", line)
    exact = parse_time(stamp[0]) if stamp else None
    return exact or day_in(line.strip("#*: "))


def _at_time_of_day(day: datetime | None, clock: str | None) -> datetime | None:
    if day and clock and clock[0].isdigit():
        return day.replace(hour=int(clock[:-3]), minute=int(clock[-2:]))
    return day


def _attributed(text: str) -> str:
    """Says who really gave a "creator directive".

    OpenSeed calls the operator its creator, and files mail and notices under that name too.
    """
    directive = _DIRECTIVE.match(text)
    if not directive:
        return text
    who = f"{directive[1]} Not from its operator" if directive[1] else "Its operator said"
    return f"{who}: {text[directive.end() :]}"


def _rules(source: FolderReader, name: str) -> Iterator[Item]:
    found: list[tuple[int, list[str]]] = []
    for number, line, is_apart in _lines(source, name):
        if line.startswith("#"):
            if line.strip("#: ").lower() not in ("rules", "learned rules"):
                source.leave_out(name, "It is a heading.", number)
        elif is_apart or re.match(r"\**(?:NEVER|ALWAYS)\**:", line) or not found:
            found.append((number, [line]))
        else:
            found[-1][1].append(line)
    for number, lines in found:
        yield Item(" ".join(lines), source.changed(name), name, number)


Telling = Callable[[dict[str, Any]], tuple[str, list[Any]]]
"""Gives what kind of thing a record is, and the parts of its text."""


def _history(source: FolderReader, name: str, describe: Telling) -> Iterator[PastEvent]:
    at = source.changed(name)
    for number, record in source.records(name):
        at = parse_time(record.get("t")) or at
        what, parts = describe(record)
        if text := "\n".join(_as_text(part) for part in parts if part not in (None, "")):
            yield PastEvent(at, what, source.clean(text, name, number))
        else:
            source.leave_out(name, "The record has no text to search.", number)


def _as_text(value: Any) -> str:
    """Writes a value without JSON's escapes, which would hide words and credentials."""
    if isinstance(value, dict) and all(isinstance(item, str) for item in value.values()):
        return "\n".join(f"{key}: {item}" for key, item in value.items())
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _event(record: dict[str, Any]) -> tuple[str, list[Any]]:
    match record.get("type"):
        case "creature.thought":
            return "thought", [record.get("text")]
        case "creature.message":
            sender = None
            if record.get("source") and record.get("text"):
                sender = f"From {record['source']}:"
            return "message", [sender, record.get("text")]
        case "creature.tool_call":
            failed = "(failed)" if record.get("ok") is False else None
            return "action", [record.get("tool"), record.get("input"), failed, record.get("output")]
    rest = {key: value for key, value in record.items() if key not in ("t", "type")}
    if not rest:
        return "event", []
    return "event", [record.get("type"), rest]


_LOGS: dict[str, Telling] = {
    ".sys/events.jsonl": _event,
    ".self/dreams.jsonl": lambda r: ("dream", [r.get("reflection"), r.get("priority")]),
    ".self/creator-log.jsonl": lambda r: ("evaluation", [r.get("trigger"), r.get("reasoning")]),
}
