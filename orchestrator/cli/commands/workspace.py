"""Commands that give a creature files, secrets and a way out, and that let you in."""

import re
import shlex
import sys
from typing import Annotated

import typer

from orchestrator.cli.arguments import Json, Name, creature_of, torpor_of
from orchestrator.cli.help import Listing
from orchestrator.cli.terminal import emit, progress, say, table, warn
from orchestrator.cli.typed_input import read_secret
from orchestrator.errors import TorporError
from orchestrator.text import brief, count, decode

commands = typer.Typer()
secret = typer.Typer(cls=Listing, no_args_is_help=True, help="Give a creature credentials.")
commands.add_typer(secret, name="secret")
SecretName = Annotated[str, typer.Argument(metavar="KEY", help="Its name, such as github.")]
_REMOTE = re.compile(r"([a-z0-9][\w-]*):(.*)", re.DOTALL)


@commands.command()
def cp(
    context: typer.Context,
    source: Annotated[str, typer.Argument(help="A path here, or NAME:PATH.")],
    target: Annotated[str, typer.Argument(metavar="DEST", help="The other of the two.")],
    force: Annotated[bool, typer.Option("--force", help="Write over files that differ.")] = False,
    as_json: Json = False,
) -> None:
    """Copy a file or a folder into or out of a workspace."""
    out = _REMOTE.fullmatch(source)
    into = _REMOTE.fullmatch(target)
    if out and not into:
        workspace = creature_of(context, out[1]).workspace
        copied = workspace.fetch(out[2], target, force=force, progress=progress)
    elif into and not out:
        copied = creature_of(context, into[1]).workspace.put(source, into[2], progress=progress)
    else:
        raise TorporError(
            "Exactly one side must be in a workspace, as in: torpor cp moth:report.md ."
        )
    if copied.left_out:
        names = brief(", ".join(copied.left_out), 300)
        warn(f"Left out, as special files or as links that lead out of the copy: {names}")
    if out and copied.has_git:
        warn("The copy has a .git of the creature's. Git may run its hooks and filters as you.")
    if as_json:
        emit({key: getattr(copied, key) for key in ("to", "files", "size", "left_out")})
    else:
        say(f"Copied {count(copied.files, 'file')} ({count(copied.size, 'byte')}) to {copied.to}")


@commands.command()
def shell(
    context: typer.Context,
    name: Name,
    command: Annotated[list[str] | None, typer.Argument(help="After --, one command.")] = None,
) -> None:
    """Open a terminal in a sandbox like the creature's, or run one command there."""
    from orchestrator.cli.attach import attach
    from orchestrator.cli.passing import passing_to

    workspace = creature_of(context, name).workspace
    if not command and sys.stdin.isatty() and sys.stdout.isatty():
        with workspace.terminal(progress=progress) as process:
            status = attach(process, name)
        raise typer.Exit(status)
    words = command or [decode(sys.stdin.buffer.read())]
    line = words[0] if len(words) == 1 else shlex.join(words)
    status = workspace.pipe(
        line,
        source=sys.stdin.fileno() if command and not sys.stdin.isatty() else None,
        on_output=passing_to(sys.stdout),
        on_errors=passing_to(sys.stderr),
        progress=progress,
    )
    raise typer.Exit(status)


@commands.command()
def allow(
    context: typer.Context,
    name: Name,
    hosts: Annotated[
        list[str], typer.Argument(help="As in example.org, *.example.org or db:5432.")
    ],
    as_json: Json = False,
) -> None:
    """Add hosts to a creature's allowlist, and turn that on if it has no network."""
    allowed = creature_of(context, name).allow(*hosts)
    if as_json:
        emit(allowed)
    else:
        say(f"From its next wake, {name} reaches: {', '.join(allowed)}")


@secret.command("set")
def set_(
    context: typer.Context,
    name: Name,
    key: SecretName,
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="The service to which it is bound.")
    ] = None,
    header: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Default: 'Authorization: Bearer {}'.")
    ] = None,
    env: Annotated[
        str | None,
        typer.Option(metavar="VARIABLE", help="Let its commands read it, under this name."),
    ] = None,
) -> None:
    """Store a secret, read from a prompt or from standard input.

    To replace only the value of one, leave the options out.
    """
    secrets = torpor_of(context).creature(name).secrets
    use = secrets.set(
        key, lambda: read_secret(f"The value of {key}"), url=url, header=header, env=env
    )
    if use.url:
        say(f"From its next wake, {name} can call {use.url} with its http tool.")
    if use.url and use.url.startswith("http:"):
        warn("That address is not https, so the secret travels in the clear.")
    if use.variable:
        warn(f"{name} can read ${use.variable}, and send it wherever its network reaches.")


@secret.command("list")
def list_(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """List a creature's secrets, without their values."""
    uses = torpor_of(context).creature(name).secrets.all()
    if as_json:
        emit(uses)
    elif uses:
        rows = [[use.name, use.variable or "-", use.url or "-"] for use in uses]
        table(["NAME", "VARIABLE", "SERVICE"], rows)
    else:
        say(f"{name} has no secrets.")


@secret.command()
def remove(context: typer.Context, name: Name, key: SecretName) -> None:
    """Delete a secret. A wake that is under way keeps it."""
    torpor_of(context).creature(name).secrets.remove(key)
    say(f"Removed {key}.")
