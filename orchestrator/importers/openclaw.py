"""Reads the files that several systems have in common: a soul, rules, skills and daily notes."""

import re
from collections.abc import Iterator
from dataclasses import replace

from orchestrator.importers import markdown
from orchestrator.importers.folder_reader import FolderReader
from orchestrator.importers.parsed_agent import Item, ParsedAgent, PastEvent, day_in

_FIRM = re.compile(r"\b(?:never|always|must|do not|don.t|ask (?:first|before))\b", re.IGNORECASE)
_TITLE = re.compile(
    r"\A(?:#*[ \t]*\**purpose\**:?[ \t#]*|#[ \t]*\w+\.md\b.*)(?:\n=+)?$", re.I | re.M
)


def whole(source: FolderReader, *names: str) -> list[Item]:
    """Gives one item for each of these files that is there and says something."""
    items = []
    for name in filter(None, map(source.find, names)):
        item = Item(markdown.without_debris(source, name), source.changed(name), name)
        if item.text.strip():
            items.append(item)
    return items


def purpose(source: FolderReader, *names: str) -> list[Item]:
    return [
        replace(item, text=_TITLE.sub("", item.text.lstrip())) for item in whole(source, *names)
    ]


def statements(source: FolderReader, *names: str) -> list[Item]:
    items = []
    for name in filter(None, map(source.find, names)):
        items += markdown.statements(source, name)
    return items


def read_workspace(source: FolderReader, estate: ParsedAgent) -> None:
    """Reads the Markdown files of OpenClaw's layout, which the others have taken up in part."""
    for debris in ("DREAMS.md", "memory/dreaming", "memory/.dreams"):
        source.skip(debris, markdown.DEBRIS)
    estate.purpose += purpose(source, "IDENTITY.md", "SOUL.md")
    estate.observations += statements(source, "MEMORY.md", "USER.md")
    # There is room for few rules, so what it must or must not do goes before advice.
    estate.rules += sorted(statements(source, "AGENTS.md"), key=lambda r: not _FIRM.search(r.text))
    estate.diary += whole(source, "DIARY.md")
    for folder in ("skills", "memory/skills"):
        estate.skills += skills(source, folder)
    documents = whole(source, "TOOLS.md", "HEARTBEAT.md")
    for name in source.files("memory", ".md"):
        if name.lower().startswith("memory/skills/"):
            continue
        day = day_in(name.rpartition("/")[2])
        for item in whole(source, name):
            if day:
                estate.notes.append(replace(item, at=day))
            else:
                documents.append(item)
    estate.history.append([PastEvent(d.at, "document", f"{d.file}\n{d.text}") for d in documents])


def skills(source: FolderReader, folder: str) -> Iterator[Item]:
    for name in source.files(folder, "/skill.md"):
        text = source.text(name)
        if text.strip():
            yield Item(text, source.changed(name), name, name=name.split("/")[-2])
