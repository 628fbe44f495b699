"""Reads the files that several systems have in common: a soul, rules, skills and notes."""

import re
from dataclasses import replace

from orchestrator.errors import TorporError
from orchestrator.importers import markdown
from orchestrator.importers.folder_reader import FolderReader
from orchestrator.importers.parsed_agent import Item, ParsedAgent, day_in
from orchestrator.memory.skill_source import SkillFolder, find_skills

_TITLE = re.compile(
    r"\A(?:#*[ \t]*\**purpose\**:?[ \t#]*|#[ \t]*\w+\.md\b.*)(?:\n=+)?$", re.I | re.M
)
_INDEX_LINE = re.compile(r"\[[^\]]*\]\([^):]+\.md\)")
_FROM_A_REGISTRY = (".clawhub", ".clawdhub")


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
        replace(item, text=_TITLE.sub("", markdown.without_comments(item.text).lstrip()))
        for item in whole(source, *names)
    ]


def read_memory(source: FolderReader, agent: ParsedAgent, *names: str) -> None:
    """Keeps files of facts whole. A line that only points to another file is no fact."""
    for file in whole(source, *names):
        agent.pages.append(file)
        agent.observations += (f for f in markdown.facts(file) if not _INDEX_LINE.search(f.text))


def read_workspace(source: FolderReader, estate: ParsedAgent) -> None:
    """Reads the Markdown files of OpenClaw's layout, which the others have taken up in part."""
    for debris in ("DREAMS.md", "memory/dreaming", "memory/.dreams"):
        source.skip(debris, markdown.DEBRIS)
    estate.purpose += purpose(source, "IDENTITY.md", "SOUL.md")
    for file in whole(source, "AGENTS.md"):
        estate.pages.append(file)
        for section in markdown.sections(file):
            text = f"{section.heading}:\n{section.item.text}".removeprefix(":\n")
            estate.rules.append(replace(section.item, text=text, name=section.heading))
    read_memory(source, estate, "MEMORY.md", "USER.md")
    estate.diary += whole(source, "DIARY.md")
    read_skills(source, estate, "memory/skills", "skills")
    for file in whole(source, *source.files("", ".md", deepest=0), *source.files("memory", ".md")):
        if day := day_in(file.file.rpartition("/")[2]):
            estate.notes.append(replace(file, at=day))
        else:
            estate.pages.append(file)


def read_skills(source: FolderReader, agent: ParsedAgent, *folders: str) -> None:
    """Reads the agent's own skills first, the newest of them first, and then the stock ones."""
    for top in filter(source.is_folder, filter(None, map(source.find, folders))):
        try:
            found = find_skills(str(source.root / top))
        except TorporError as error:
            source.leave_out(top, str(error))
            continue
        for path, why in found.left_out.items():
            source.leave_out(f"{top}/{path}", why)
        manifest = source.find(f"{top}/.bundled_manifest")  # Hermes lists what it ships there.
        shipped = re.findall(r"(?m)^[^:\s]+", source.text(manifest)) if manifest else []
        skills = [replace(s, folder=f"{top}/{s.folder}".removesuffix("/.")) for s in found.skills]
        skills.sort(key=lambda skill: source.changed(skill.folder), reverse=True)
        agent.skills += sorted(skills, key=lambda s: _is_stock(source, s, shipped))
        for skill in skills:
            source.claim(skill.folder)


def _is_stock(source: FolderReader, skill: SkillFolder, shipped: list[str]) -> bool:
    marks = (source.find(f"{skill.folder}/{mark}") for mark in _FROM_A_REGISTRY)
    return skill.name in shipped or any(marks)
