"""Commands for a creature's pages."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.arguments import Json, Name, creature_of
from orchestrator.cli.edit_output import output_edit
from orchestrator.cli.help import Listing
from orchestrator.cli.terminal import emit, moment, near, output, say, table
from orchestrator.cli.typed_input import read_file, read_standard_input
from orchestrator.errors import TorporError
from orchestrator.text import decode

commands = typer.Typer()
page = typer.Typer(cls=Listing, no_args_is_help=True, help="Read and change a creature's notes.")
commands.add_typer(page, name="page")

PageName = Annotated[str, typer.Argument(metavar="PAGE", help="The page's name.")]


@page.command("list")
def list_(
    context: typer.Context,
    name: Name,
    board: Annotated[bool, typer.Option("--board", help="What its group shares instead.")] = False,
    as_json: Json = False,
) -> None:
    """List the pages, the one that changed last first."""
    pages = creature_of(context, name).pages
    rows = pages.board() if board else pages.list()
    if as_json:
        emit(rows)
    elif rows:
        lines = []
        for row in rows:
            marks = {"shared": row.shared and not board, "no dream has read it": row.unread}
            about = "".join(f" ({mark})" for mark, applies in marks.items() if applies)
            lines.append([row.name, row.author, near(row.at), row.description + about])
        table(["PAGE", "BY", "CHANGED", "DESCRIPTION"], lines)
    elif board:
        say(f"Nobody shares a page with {name}.")
    else:
        say(f"{name} has no pages. To give it one: torpor page write {name} PAGE FILE")


@page.command()
def show(context: typer.Context, name: Name, page: PageName, as_json: Json = False) -> None:
    """Show a page. One from the board is named CREATURE/PAGE."""
    found = creature_of(context, name).pages.read(page)
    if as_json:
        emit(found)
        return
    about = f"{found.name}: {found.description} (by the {found.author}, {moment(found.at)})"
    say((about, "dim"), stderr=True)
    say(found.text)


@page.command()
def write(
    context: typer.Context,
    name: Name,
    page: PageName,
    file: Annotated[Path, typer.Argument(help="A Markdown file, or - for standard input.")],
    description: Annotated[str, typer.Option(metavar="TEXT", help="When to read it.")] = "",
    as_json: Json = False,
) -> None:
    """Add or replace a page."""
    from orchestrator.memory import page_file

    pages = creature_of(context, name).pages
    given, text = page_file.split(_text_of(file))
    output_edit(pages.write(page, text, description=description or given), name, as_json)


@page.command()
def edit(context: typer.Context, name: Name, page: PageName, as_json: Json = False) -> None:
    """Open a page in your editor."""
    from orchestrator.cli.editor import editing
    from orchestrator.memory import page_file

    pages = creature_of(context, name).pages
    old = pages.read(page)
    with editing({"page.md": page_file.write(old)}) as saved:
        description, text = page_file.read(saved.get("page.md", b""))
        result = pages.write(page, text, description=description, replaces=pages.version_of(old))
    output_edit(result, name, as_json)


@page.command()
def remove(
    context: typer.Context,
    name: Name,
    pages: Annotated[list[str], typer.Argument(metavar="PAGE...", help="Their names.")],
    as_json: Json = False,
) -> None:
    """Remove pages. They stay in the history."""
    output_edit(creature_of(context, name).pages.remove(*pages), name, as_json)


@page.command()
def share(
    context: typer.Context,
    name: Name,
    page: PageName,
    off: Annotated[bool, typer.Option("--off", help="Take it off the board.")] = False,
    as_json: Json = False,
) -> None:
    """Put a page on the board of the creature's group."""
    output_edit(creature_of(context, name).pages.share(page, shared=not off), name, as_json)


@page.command()
def log(context: typer.Context, name: Name, page: PageName, as_json: Json = False) -> None:
    """Show who changed a page, with the ids that `memory undo` takes."""
    from orchestrator.cli.show.memory_history import show_log

    output(creature_of(context, name).pages.log(page), as_json, show_log)


def _text_of(file: Path) -> str:
    saved = read_standard_input() if str(file) == "-" else read_file(file)
    text = decode(saved, file)
    if b"\0" in saved and "\ufffd" in text:
        raise TorporError(f"{file} is not text. To hand over any file, use `torpor tell --file`.")
    return text
