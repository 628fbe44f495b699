"""Tells which system a folder or a file is from, and has it read."""

from orchestrator.errors import TorporError
from orchestrator.importers import hermes, openclaw, openseed, typeclaw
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
        is_only_notes = not has(*set(_OPENCLAW) - {"MEMORY.md"})
        agent = ParsedAgent("Claude Code" if is_only_notes and _has_index(source) else "OpenClaw")
        openclaw.read_workspace(source, agent)
        return agent
    raise TorporError(
        f"{source.root} is no OpenSeed creature, no OpenClaw, TypeClaw or Hermes workspace, "
        "and no memory of Claude Code. Name the folder of one agent, or one Markdown file."
    )


def _has_index(source: FolderReader) -> bool:
    """Tells whether MEMORY.md names a file beside it, as that of Claude Code names its topics."""
    text = source.text(source.find("MEMORY.md") or "")
    return any(name in text for name in source.files("", ".md", deepest=0))


def read_file(source: FolderReader, name: str) -> ParsedAgent:
    """Reads one memory file by itself."""
    if "§" in map(str.strip, source.text(name).split("\n")):
        entries = list(hermes.entries(source, name))
        return ParsedAgent("Hermes", observations=entries, pages=openclaw.whole(source, name))
    agent = ParsedAgent("Markdown")
    openclaw.read_memory(source, agent, name)
    return agent
