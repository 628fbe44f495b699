"""Commands for a creature's skills."""

from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.arguments import Json, Name, Yes, creature_of
from orchestrator.cli.help import Listing
from orchestrator.cli.terminal import confirm, emit, output, say, table
from orchestrator.text import brief, count, indent

if TYPE_CHECKING:
    from orchestrator.memory.skill_source import FoundSkills, SkillFolder

commands = typer.Typer()
skill = typer.Typer(cls=Listing, no_args_is_help=True, help="Install and list a creature's skills.")
commands.add_typer(skill, name="skill")


@skill.command()
def install(
    context: typer.Context,
    name: Name,
    source: Annotated[str, typer.Argument(help="A folder, or a git URL with an optional #TAG.")],
    only: Annotated[
        list[str] | None, typer.Option(metavar="SKILL", help="Take this one of several.")
    ] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Show the skills in a folder or a repository, ask, and copy them in with their scripts."""
    from orchestrator.cli.show.memory_history import show_edit

    skills = creature_of(context, name).skills
    found = skills.preview(source, only=only or [])
    _show_found(found, {known.name for known in skills.list()}, with_steps=not yes)
    if not yes:
        what = count(len(found.skills), "skill")
        confirm(f"Install {what}? {name} will follow the steps, and run scripts in its sandbox.")
    output(skills.install(found), as_json, lambda done: show_edit(done, name))


@skill.command("list")
def list_(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """List the skills, with where each came from."""
    rows = creature_of(context, name).skills.list()
    if as_json:
        emit(rows)
    elif rows:
        lines = [
            [r.id, r.name, str(len(r.files) + 1), r.source or r.author, brief(r.description, 80)]
            for r in rows
        ]
        table(["ID", "SKILL", "FILES", "FROM", "DESCRIPTION"], lines)
    else:
        say(f"{name} has no skills. To give it one: torpor skill install {name} SOURCE")


@skill.command()
def remove(
    context: typer.Context,
    name: Name,
    skills: Annotated[list[str], typer.Argument(metavar="SKILL...", help="Their names.")],
    as_json: Json = False,
) -> None:
    """Remove skills with their files. They stay in the history."""
    from orchestrator.cli.show.memory_history import show_edit

    result = creature_of(context, name).skills.remove(*skills)
    output(result, as_json, lambda done: show_edit(done, name))


def _show_found(found: "FoundSkills", known: set[str], with_steps: bool) -> None:
    for one in found.skills:
        replaces = "  (replaces the one that it has)" if one.name in known else ""
        say((one.name, "bold"), (replaces, "yellow"), stderr=True)
        say(indent(one.steps if with_steps else one.description, "  | "), stderr=True)
        _show_files(one)
    for path, why in found.left_out.items():
        say(("Left out: ", "yellow"), f"{path!r}. {why}", stderr=True)
    if len(found.skills) > 1 and with_steps:
        names = ", ".join(one.name for one in found.skills)
        say(f"To take only some of {names}, pass --only SKILL for each.", stderr=True)


def _show_files(one: "SkillFolder") -> None:
    for path, data in one.files.items():
        kind = ", a script" if data.startswith(b"#!") else ", not text" if b"\0" in data else ""
        say((f"  {path}", "cyan"), (f"  {count(len(data), 'byte')}{kind}", "dim"), stderr=True)
    if paths := one.possible_credentials():
        say((f"  What may be a credential stays in: {', '.join(paths)}", "yellow"), stderr=True)
