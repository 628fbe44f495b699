"""SKILL.md in the Agent Skills format: a name and a description in YAML, then the steps."""

import json
import re
from datetime import datetime

from orchestrator import bundled
from orchestrator.home.history import Author
from orchestrator.memory.entries import Skill
from orchestrator.text import fold

PATH = re.compile(r"skills/([^/]+)/SKILL\.md", re.IGNORECASE)
_FRONT = re.compile(r"---\n(.*?)\n---(?:\n|\Z)", re.DOTALL)


def path(name: str) -> str:
    return f"skills/{name}/SKILL.md"


def write(name: str, description: str, body: str) -> str:
    described = json.dumps(description, ensure_ascii=False)  # A JSON string is a YAML string.
    return f'---\nname: "{name}"\ndescription: {described}\n---\n\n{body}'


def fields(file: str) -> dict[str, str]:
    """Reads the texts in the front matter, even where that is not quite YAML."""
    import yaml

    front = _FRONT.match(file)
    header = front[1] if front else ""
    try:
        found = yaml.load(header[:10_000], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        found = dict(re.findall(r"(?m)^(\w+):(.*(?:\n[ \t].*)*)", header))
    pairs = found.items() if isinstance(found, dict) else ()
    return {key.lower(): fold(value) for key, value in pairs if isinstance(value, str)}


def description(file: str) -> str:
    """Gives the description in a skill's front matter, or else the first line of its body."""
    front = _FRONT.match(file)
    body = file[front.end() :] if front else file
    first_line = fold(body.strip().partition("\n")[0].lstrip("#"))
    return fields(file).get("description") or first_line or "No description."


def bundled_skill(name: str, at: datetime) -> Skill:
    """Gives a skill that comes with Torpor. It is offered beside the memory, and never stored."""
    file = bundled.prompt(f"memory/{name}.md")
    return Skill(
        id="s0",
        name=name,
        text=description(file),
        file=file,
        at=at,
        author=Author.HOST,
        pinned=True,
    )
