"""The released readers of another system's files, on top of today's."""

from collections.abc import Iterator

from orchestrator.importers import markdown, openclaw
from orchestrator.importers.folder_reader import FolderReader
from orchestrator.importers.parsed_agent import Item


def statements(source: FolderReader, *names: str) -> list[Item]:
    return [fact for file in openclaw.whole(source, *names) for fact in markdown.facts(file)]


def statements_of_one(source: FolderReader, name: str) -> list[Item]:
    return statements(source, name)


def skills(source: FolderReader, folder: str) -> Iterator[Item]:
    for name in source.files(folder, "/skill.md"):
        text = source.text(name)
        if text.strip():
            yield Item(text, source.changed(name), name, name=name.split("/")[-2])
