"""Tells which system a folder or a file is from, and has it read."""

from orchestrator.errors import TorporError
from orchestrator.life.moving.foreign import hermes, layout, openseed, prose, typeclaw
from orchestrator.life.moving.foreign.estate import Estate
from orchestrator.life.moving.foreign.source import Source

MARKDOWN = (".md", ".markdown", ".txt")
_TYPECLAW = ("memory/topics", "memory/streams", "memory/skills", "topics", "typeclaw.json")
_OPENCLAW = ("SOUL.md", "IDENTITY.md", "USER.md", "AGENTS.md", "MEMORY.md", "memory", "skills")


def read_folder(source: Source) -> Estate:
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
        layout.read_workspace(source, estate := Estate("OpenClaw"))
        return estate
    raise TorporError(
        f"{source.root} is no OpenSeed creature, and no OpenClaw, TypeClaw or Hermes workspace. "
        "Name the folder of one agent, or one Markdown file."
    )


def read_file(source: Source, name: str) -> Estate:
    """A memory file by itself."""
    if "§" in map(str.strip, source.text(name).split("\n")):
        return Estate("Hermes", observations=list(hermes.entries(source, name)))
    return Estate("Markdown", observations=prose.statements(source, name))
