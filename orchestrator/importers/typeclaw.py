"""A TypeClaw agent's topics and streams."""

import re
from collections.abc import Iterator

from orchestrator.importers import markdown, openclaw
from orchestrator.importers.folder_reader import FolderReader
from orchestrator.importers.parsed_agent import Item, ParsedAgent, PastEvent, day_in, moment

_FIELD = re.compile(r"(?m)^[ \t]*(\w+) *:(.*(?:\n(?![ \t]*\w+ *:).*)*)")
_CITATIONS = re.compile(r"(?im)^[#* \t]*(?:fragments|references|superseded)\**:\**[ \t]*(?:\[.*)?$")
_CITATION = re.compile(r"\s*+(?:[-*+]\s+\S+)?\s*")


def read(source: FolderReader) -> ParsedAgent:
    estate, memory = ParsedAgent("TypeClaw"), "memory/" * (not source.find("topics"))
    topics = list(source.files(f"{memory}topics", ".md"))
    estate.observations += [item for name in topics for item in _topic(source, name)]
    estate.history += [_stream(source, name) for name in source.files(f"{memory}streams", ".jsonl")]
    openclaw.read_workspace(source, estate)
    return estate


def _topic(source: FolderReader, name: str) -> Iterator[Item]:
    """The front matter is read line by line, as a heading with a colon makes it no YAML."""
    text = source.text(name)
    front = markdown.FRONT_MATTER.match(text)
    fields = {
        k.lower(): v.strip().strip("\"'") for k, v in _FIELD.findall(front[1] if front else "")
    }
    belief, *lists = _CITATIONS.split(text[front.end() if front else 0 :])
    more = [line for part in lists for line in part.split("\n") if not _CITATION.fullmatch(line)]
    at = moment(fields.get("lastreinforced")) or source.changed(name)
    heading, body = " ".join(fields.get("heading", "").split()), " ".join([belief, *more])
    has_both = any(map(str.isalnum, body))
    found = list(markdown.entry(body if has_both else heading, at, name, 0, heading * has_both))
    if not found:
        source.leave_out(name, "It holds no belief.")
    yield from found


def _stream(source: FolderReader, name: str) -> Iterator[PastEvent]:
    day = day_in(name.rpartition("/")[2]) or source.changed(name)
    for number, record in source.records(name):
        parts = [str(record[key]) for key in ("topic", "body", "text") if record.get(key)]
        if record.get("type") == "watermark":
            source.leave_out(name, "It is a watermark, which only TypeClaw needs.", number)
        elif parts:
            text = source.clean("\n".join(parts), name, number)
            yield PastEvent(moment(record.get("ts")) or day, "fragment", text)
        else:
            source.leave_out(name, "The record has no text to search.", number)
