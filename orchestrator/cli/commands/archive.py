"""Commands that take a creature out of a home, and bring one in."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.arguments import Json, Name, creature_of, torpor_of
from orchestrator.cli.terminal import gauge, output, progress

commands = typer.Typer()


@commands.command()
def export(
    context: typer.Context,
    name: Name,
    file: Annotated[Path, typer.Argument(help="The archive to write, such as moth.torpor.")],
    force: Annotated[bool, typer.Option("--force", help="Write over a file of that name.")] = False,
    as_json: Json = False,
) -> None:
    """Write a creature to one archive, without its secrets."""
    from orchestrator.cli.show.archive import show_export

    exported = creature_of(context, name).export(file, force=force, progress=progress)
    output(exported, as_json, show_export)


@commands.command("import")
def import_(
    context: typer.Context,
    path: Annotated[
        Path, typer.Argument(help="An archive, another system's folder, or a Markdown file.")
    ],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Default: the one in the archive.")
    ] = None,
    purpose: Annotated[
        str | None, typer.Option(metavar="TEXT", help="In place of what the other system had.")
    ] = None,
    accept: Annotated[
        bool,
        typer.Option(
            "--accept", "--yes", "-y", help="Grant the network, budget and so on unasked."
        ),
    ] = False,
    fresh_genome: Annotated[
        bool, typer.Option("--fresh-genome", help="The bundled genome in place of the archive's.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only report.")] = False,
    as_json: Json = False,
) -> None:
    """Restore an archive, or take over an OpenSeed, OpenClaw, TypeClaw or Hermes agent.

    The creature arrives paused. The source is only read.
    """
    from orchestrator.cli.show.archive import ask_for, show_import

    home = torpor_of(context)
    asks = not (accept or dry_run)
    with gauge() as moved:
        report = home.import_creature(
            path,
            name=name,
            purpose=purpose,
            accept=partial(ask_for, answer=None) if asks else accept,
            fresh_genome=fresh_genome,
            dry_run=dry_run,
            progress=progress,
            on_bytes=moved,
        )
    output(report, as_json, show_import)
