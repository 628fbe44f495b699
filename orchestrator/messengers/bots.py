"""Signs a bot in to its service, and out again."""

import re
import secrets
from contextlib import closing
from urllib.parse import urlsplit

from orchestrator.errors import TorporError
from orchestrator.messengers.connection import Connection, Received
from orchestrator.messengers.matrix import Matrix, log_in
from orchestrator.messengers.protocol import Messenger, Rejected
from orchestrator.messengers.telegram import Telegram

TELEGRAM_API = "https://api.telegram.org"
_ADDRESS = re.compile(
    r"https?://(?:[a-z0-9.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?(?:/[\w.~/-]*)?", re.A | re.I
)
_MATRIX_USER = re.compile(r"@[!-9;-~]{1,200}:[\w.:\[\]-]{1,200}", re.ASCII)


def open_messenger(service: str, connection: Connection) -> Messenger:
    if service == "telegram":
        return Telegram(connection.api, connection.token)
    return Matrix(connection.api, connection.token, connection.bot)


def api_address(given: str) -> str:
    address = given.strip().rstrip("/")
    if "://" not in address:
        address = f"https://{address}"
    try:
        is_usable = _ADDRESS.fullmatch(address) and urlsplit(address).port != 0
    except ValueError:
        is_usable = False
    if not is_usable:  # What was given is not repeated, since it may hold the token.
        raise TorporError("--api must be a server's address such as https://example.org, no more.")
    return address


def require_matrix_user(user: str) -> None:
    if not _MATRIX_USER.fullmatch(user):
        raise TorporError("--user must be your own Matrix account in full, as in @you:example.org.")


def sign_in_to_telegram(api: str, token: str) -> Connection:
    with closing(Telegram(api, token)) as telegram:
        bot, name = telegram.identify()
    return Connection(id=secrets.token_hex(8), api=api, token=token, bot=bot, bot_name=name)


def sign_in_to_matrix(api: str, secret: str, login: str | None, user: str) -> Connection:
    token = log_in(api, login, secret) if login else secret
    with closing(Matrix(api, token)) as matrix:
        bot = matrix.identify()
        if bot == user:
            if login:
                matrix.log_out()
            raise TorporError(f"{user} is your own account. The bot needs one of its own.")
    return Connection(
        id=secrets.token_hex(8),
        api=api,
        token=token,
        bot=bot,
        bot_name=bot,
        has_own_session=bool(login),
        operator=user,
    )


def invite_operator(connection: Connection) -> None:
    """Makes the Matrix room. Nothing that the bot's account received before it is ever read."""
    with closing(Matrix(connection.api, connection.token, connection.bot)) as matrix:
        try:
            connection.chat = matrix.make_room(connection.operator)
        except Rejected as error:
            raise TorporError(f"Cannot invite {connection.operator}. {error}") from None
        connection.received = Received(cursor=matrix.poll("", 0).cursor)


def sign_out_of_matrix(connection: Connection, *, leave: bool = True) -> None:
    with closing(Matrix(connection.api, connection.token)) as matrix:
        if leave:
            matrix.leave(connection.chat)
        if connection.has_own_session:
            matrix.log_out()
