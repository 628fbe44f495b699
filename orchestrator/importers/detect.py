"""Tells which system a folder or a file is from, and has it read."""

from orchestrator.errors import TorporError
from orchestrator.importers import hermes, markdown, openclaw, openseed, typeclaw
from orchestrator.importers.folder_reader import FolderReader
from orchestrator.importers.parsed_agent import ParsedAgent

MARKDOWN = (".md", ".markdown", ".txt")
_TYPECLAW = ("memory/topics", "memory/streams", "memory/skills", "topics", "typeclaw.json")
_OPENCLAW = ("SOUL.md", "IDENTITY.md", "USER.md", "AGENTS.md", "MEMORY.md", "memory", "skills")


def read_folder(source: FolderReader) -> ParsedAgent:
    def has(*names: str) -> bool:
        return any(map(source.find, names))

    if has("BIRTH.json", ".self/observations.md", ".sys/events.jsonl"):
        return openseed.read(source)
    if has("memories/MEMORY.md", "memories/USER.md", "memory_store.db"):
        return hermes.read(source)
    if has(*_TYPECLAW):
        return typeclaw.read(source)
    if has("openclaw.json") and has("workspace"):
        raise TorporError(f"That is all of OpenClaw. Name the agent: {source.root / 'workspace'}")
    if has(*_OPENCLAW):
        agent = ParsedAgent("OpenClaw")
        openclaw.read_workspace(source, agent)
        return agent
    raise TorporError(
        f"{source.root} is no OpenSeed creature, and no OpenClaw, TypeClaw or Hermes workspace. "
        "Name the folder of one agent, or one Markdown file."
    )


def read_file(source: FolderReader, name: str) -> ParsedAgent:
    """Reads one memory file by itself."""
    if "§" in map(str.strip, source.text(name).split("\n")):
        return ParsedAgent("Hermes", observations=list(hermes.entries(source, name)))
    return ParsedAgent("Markdown", observations=markdown.statements(source, name))
