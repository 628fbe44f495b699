"""Reads a TypeClaw agent's topics and streams."""

import re
from collections.abc import Iterator

from orchestrator.importers import markdown, openclaw
from orchestrator.importers.folder_reader import FolderReader
from orchestrator.importers.parsed_agent import Item, ParsedAgent, PastEvent, day_in, parse_time
from orchestrator.memory.entries import OBSERVATION_LIMIT
from orchestrator.text import fold

_FIELD = re.compile(r"(?m)^[ \t]*(\w+) *:(.*(?:\n(?![ \t]*\w+ *:).*)*)")
_CITATIONS = re.compile(r"(?im)^[#* \t]*(?:fragments|references|superseded)\**:\**[ \t]*(?:\[.*)?$")


def read(source: FolderReader) -> ParsedAgent:
    agent = ParsedAgent("TypeClaw")
    memory = "" if source.find("topics") else "memory/"
    topics = openclaw.whole(source, *source.files(f"{memory}topics", ".md"))
    agent.observations += [belief for topic in topics for belief in _belief(topic)]
    agent.history += [_stream(source, name) for name in source.files(f"{memory}streams", ".jsonl")]
    openclaw.read_workspace(source, agent)
    agent.pages += topics
    return agent


def _belief(topic: Item) -> Iterator[Item]:
    """Gives what a topic says before its citations, if that fits one observation."""
    front = markdown.FRONT_MATTER.match(topic.text)
    # The fields are read line by line, since a heading with a colon makes them invalid YAML.
    pairs = _FIELD.findall(front[1]) if front else []
    fields = {key.lower(): fold(value).strip("\"'") for key, value in pairs}
    belief = _CITATIONS.split(markdown.without_comments(topic.text))[0].strip()
    at = parse_time(fields.get("lastreinforced")) or topic.at
    heading = fields.get("heading", "")
    found = markdown.entry(belief or heading, at, topic.file, 0, heading if belief else "")
    return (item for item in found if len(item.text) <= OBSERVATION_LIMIT)


def _stream(source: FolderReader, name: str) -> Iterator[PastEvent]:
    day = day_in(name.rpartition("/")[2]) or source.changed(name)
    for number, record in source.records(name):
        parts = [str(record[key]) for key in ("topic", "body", "text") if record.get(key)]
        if record.get("type") == "watermark":
            source.leave_out(name, "It is a watermark, which only TypeClaw needs.", number)
        elif parts:
            text = source.clean("\n".join(parts), name, number)
            yield PastEvent(parse_time(record.get("ts")) or day, "fragment", text)
        else:
            source.leave_out(name, "The record has no text to search.", number)
