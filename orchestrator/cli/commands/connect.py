"""Commands that connect a home to a phone, through Telegram or Matrix."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.arguments import Json, torpor_of
from orchestrator.cli.help import Listing
from orchestrator.cli.terminal import ask, emit, moment, progress, say, table, warn
from orchestrator.cli.typed_input import read_secret
from orchestrator.errors import TorporError

if TYPE_CHECKING:
    from orchestrator.actions.connections import PhoneConnection
    from orchestrator.actions.home import Torpor

commands = typer.Typer()
connect_commands = typer.Typer(cls=Listing)
commands.add_typer(connect_commands, name="connect")
NoWait = Annotated[
    bool, typer.Option("--no-wait", help="Print the code, and leave pairing to the orchestrator.")
]
_NOT_UP = "No orchestrator is running, so the bot does not answer. Start one with: torpor up -d"


@connect_commands.callback(invoke_without_command=True)
def connect(context: typer.Context, as_json: Json = False) -> None:
    """Talk and decide from a phone, through Telegram or Matrix. Alone, it lists the connections."""
    if context.invoked_subcommand is None:
        list_(context, as_json)


@connect_commands.command()
def telegram(
    context: typer.Context,
    api: Annotated[
        str | None, typer.Option(metavar="URL", help="The Bot API's address. Default: Telegram's.")
    ] = None,
    no_wait: NoWait = False,
    as_json: Json = False,
) -> None:
    """Connect a Telegram bot, and pair it with your account.

    The bot's token is asked for, or read from standard input. Run it again to change the token.
    """
    home = torpor_of(context)
    if sys.stdin.isatty():
        say("In Telegram, send /newbot to @BotFather, which answers with a token.", stderr=True)
    begun = home.connections.telegram(lambda: read_secret("The bot's token"), api=api)
    link = f"https://t.me/{begun.bot.removeprefix('@')}?start={begun.code}"
    _pair(home, begun, f"On your phone, open {link}, or write to {begun.bot}.", no_wait, as_json)


@connect_commands.command()
def matrix(
    context: typer.Context,
    api: Annotated[str | None, typer.Option(metavar="URL", help="The bot's homeserver.")] = None,
    user: Annotated[
        str | None, typer.Option(metavar="@YOU:SERVER", help="Your account, which the bot invites.")
    ] = None,
    login: Annotated[
        str | None, typer.Option(metavar="BOT", help="Log in as this account, with its password.")
    ] = None,
    no_wait: NoWait = False,
    as_json: Json = False,
) -> None:
    """Connect a Matrix bot, and pair it with your account.

    The bot's access token, or with --login its password, is asked for or read from standard input.
    """
    home = torpor_of(context)
    if sys.stdin.isatty() and not (api and user):
        say("The bot needs a Matrix account of its own. Register one first.", stderr=True)
        api = api or ask("The bot's homeserver, such as https://matrix.example.org:")
        login = login or ask("The bot's user name, or nothing if you have its access token:")
        user = user or ask("Your own account, such as @you:example.org:")
    if not (api and user):
        raise TorporError("Give the bot's homeserver with --api, and your account with --user.")
    wanted = "The bot's password" if login else "The bot's access token"
    begun = home.connections.matrix(
        lambda: read_secret(wanted), api=api, user=user, login=login or None
    )
    _pair(home, begun, f"On your phone, accept the invitation from {begun.bot}.", no_wait, as_json)


def _pair(
    home: "Torpor", connection: "PhoneConnection", how: str, no_wait: bool, as_json: bool
) -> None:
    """With JSON, standard output gets only the outcome, and the code is on standard error."""
    if connection.code:
        say(how, stderr=as_json)
        until = f"It works once, until {moment(connection.code_expires)}."
        say("Send this code there: ", (connection.code, "bold"), f"\n{until}", stderr=as_json)
        if not no_wait:
            progress("Waiting for the code.")
            connection = home.connections.wait_until_paired(connection.service, on_warning=warn)
    if as_json:
        emit(connection)
    elif connection.operator:
        say(f"{connection.bot} is paired with {connection.operator}, and ignores everyone else.")
    if not home.daemon.is_up():
        warn(_NOT_UP)


@connect_commands.command("list")
def list_(context: typer.Context, as_json: Json = False) -> None:
    """List the connections, and say whether they work."""
    home = torpor_of(context)
    connections = home.connections.all()
    if as_json:
        emit(connections)
    elif not connections:
        say("No phone is connected. Try `torpor connect telegram` or `torpor connect matrix`.")
    else:
        rows = [
            [each.service, each.bot, each.operator or "-", _state(each)] for each in connections
        ]
        table(["SERVICE", "BOT", "OPERATOR", "STATE"], rows)
        if not home.daemon.is_up():
            warn(_NOT_UP)


def _state(connection: "PhoneConnection") -> str:
    if connection.state == "expired":
        return f"The code has expired: torpor connect {connection.service}"
    if connection.state == "pairing":
        return f"It waits for the code {connection.code}. {connection.trouble}"
    return connection.trouble or f"Paired since {moment(connection.paired_at)}."


@connect_commands.command()
def remove(
    context: typer.Context,
    service: Annotated[str, typer.Argument(help="telegram or matrix.")],
    as_json: Json = False,
) -> None:
    """End a connection, and forget its token."""
    torpor_of(context).connections.remove(service, on_warning=warn)
    if as_json:
        emit({"removed": service})
    else:
        say(f"This home is no longer connected to {service.title()}.")
