"""Commands that give a creature files, secrets and a way out, and that let you in."""

import getpass
import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.arguments import Json, Name, home_of, open_records
from orchestrator.cli.help import Listing
from orchestrator.cli.terminal import emit, progress, say, table, warn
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
    force: Annotated[bool, typer.Option("--force", help="Write over a file here.")] = False,
    as_json: Json = False,
) -> None:
    """Copy a file or a folder into or out of a workspace."""
    from orchestrator.life import workspace_access

    out, into = _REMOTE.fullmatch(source), _REMOTE.fullmatch(target)
    if (remote := out or into) is None or (out and into):
        raise TorporError(
            "Exactly one side must be in a workspace, as in: torpor cp moth:report.md ."
        )
    with open_records(context, remote[1]) as records:
        if out:
            copied = workspace_access.fetch(records, out[2], Path(target), force, progress)
        else:
            copied = workspace_access.put(records, source, remote[2], progress)
    if copied.left_out:
        warn(f"Left out, as links or special files: {brief(', '.join(copied.left_out), 300)}")
    if out and copied.has_git:
        warn("The copy has a .git of the creature's. Git may run its hooks and filters as you.")
    if as_json:
        return emit({key: getattr(copied, key) for key in ("to", "files", "size", "left_out")})
    return say(
        f"Copied {count(copied.files, 'file')} ({count(copied.size, 'byte')}) to {copied.to}"
    )


@commands.command()
def shell(
    context: typer.Context,
    name: Name,
    command: Annotated[list[str] | None, typer.Argument(help="After --, one command.")] = None,
) -> None:
    """Open a terminal in a sandbox like the creature's, or run one command there."""
    from orchestrator.cli.attach import attach
    from orchestrator.life import workspace_access

    with open_records(context, name) as records:
        if not command and sys.stdin.isatty() and sys.stdout.isatty():
            with workspace_access.terminal(records, progress) as process:
                raise typer.Exit(attach(process, name))
        words = command or [decode(sys.stdin.buffer.read())]
        result = workspace_access.run_command(
            records, shlex.join(words) if words[1:] else words[0], progress
        )
    say(result.output)
    raise typer.Exit(1 if result.status is None else result.status % 256)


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
    from orchestrator.actions.control import allow

    with open_records(context, name) as records:
        allowed = allow(records, hosts)
    return (
        emit(allowed)
        if as_json
        else say(f"From its next wake, {name} reaches: {', '.join(allowed)}")
    )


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
    from orchestrator.home import secrets

    creature = home_of(context).creature(name)
    known = None if url or header or env else secrets.read_secrets(creature).get(key)
    use = known or secrets.describe(key, url, header, env)
    if sys.stdin.isatty():
        value = getpass.getpass(f"The value of {key} (not shown): ")
    else:
        value = decode(sys.stdin.buffer.read(4 * secrets.LONGEST + 100))
    secrets.set_secret(creature, key, use, value)
    if use.url:
        say(f"From its next wake, {name} can call {use.url} with its http tool.")
    if use.url and use.url.startswith("http:"):
        warn("That address is not https, so the secret travels in the clear.")
    if use.variable:
        warn(f"{name} can read ${use.variable}, and send it wherever its network reaches.")


@secret.command("list")
def list_(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """List a creature's secrets, without their values."""
    from orchestrator.home.secrets import read_secrets

    known = read_secrets(home_of(context).creature(name))
    if as_json:
        return emit([{"name": k, **s.model_dump(exclude={"value"})} for k, s in known.items()])
    if not known:
        return say(f"{name} has no secrets.")
    return table(
        ["NAME", "VARIABLE", "SERVICE"],
        ([k, s.variable or "-", s.url or "-"] for k, s in known.items()),
    )


@secret.command()
def remove(context: typer.Context, name: Name, key: SecretName) -> None:
    """Delete a secret. A wake that is under way keeps it."""
    from orchestrator.home.secrets import remove_secret

    remove_secret(home_of(context).creature(name), key)
    say(f"Removed {key}.")
