"""Commands that take a creature out of a home, and bring one in."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.arguments import Json, Name, home_of, open_records
from orchestrator.cli.terminal import emit, gauge, progress
from orchestrator.clock import Clock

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
    from orchestrator.archive.export import export
    from orchestrator.cli.show.archive import show_export

    with open_records(context, name) as records:
        (emit if as_json else show_export)(export(records, file.expanduser(), force, progress))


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
    from orchestrator.archive.staging import ImportRequest
    from orchestrator.cli.show.archive import ask_for, show_import
    from orchestrator.importers.dispatch import import_creature

    home, consent = (
        home_of(context),
        partial(ask_for, answer=accept or (False if dry_run else None)),
    )
    with gauge() as moved:
        request = ImportRequest(
            home, name, Clock(), consent, progress, moved, dry_run, purpose, fresh_genome
        )
        report = import_creature(path, request)
    (emit if as_json else show_import)(report)
