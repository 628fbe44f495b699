"""Reads a TypeClaw agent's topics and streams."""

import re
from collections.abc import Iterator

from orchestrator.importers import markdown, openclaw
from orchestrator.importers.folder_reader import FolderReader
from orchestrator.importers.parsed_agent import Item, ParsedAgent, PastEvent, day_in, parse_time

_FIELD = re.compile(r"(?m)^[ \t]*(\w+) *:(.*(?:\n(?![ \t]*\w+ *:).*)*)")
_CITATIONS = re.compile(r"(?im)^[#* \t]*(?:fragments|references|superseded)\**:\**[ \t]*(?:\[.*)?$")
_CITATION = re.compile(r"\s*+(?:[-*+]\s+\S+)?\s*")


def read(source: FolderReader) -> ParsedAgent:
    agent = ParsedAgent("TypeClaw")
    memory = "" if source.find("topics") else "memory/"
    topics = list(source.files(f"{memory}topics", ".md"))
    agent.observations += [item for name in topics for item in _topic(source, name)]
    agent.history += [_stream(source, name) for name in source.files(f"{memory}streams", ".jsonl")]
    openclaw.read_workspace(source, agent)
    return agent


def _topic(source: FolderReader, name: str) -> Iterator[Item]:
    """Gives the belief that a topic's file holds, without its citations."""
    fields, text = _split_front_matter(source.text(name))
    belief, *lists = _CITATIONS.split(text)
    more = [line for part in lists for line in part.split("\n") if not _CITATION.fullmatch(line)]
    at = parse_time(fields.get("lastreinforced")) or source.changed(name)
    heading = " ".join(fields.get("heading", "").split())
    body = " ".join([belief, *more])
    if any(map(str.isalnum, body)):
        found = list(markdown.entry(body, at, name, 0, context=heading))
    else:
        found = list(markdown.entry(heading, at, name, 0))
    if not found:
        source.leave_out(name, "It holds no belief.")
    yield from found


def _split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """Gives the fields of the front matter, and the text after it.

    The fields are read line by line, since a heading with a colon makes them invalid YAML.
    """
    front = markdown.FRONT_MATTER.match(text)
    if not front:
        return {}, text
    fields = {key.lower(): value.strip().strip("\"'") for key, value in _FIELD.findall(front[1])}
    return fields, text[front.end() :]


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
