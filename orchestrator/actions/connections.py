"""Connecting a home to Telegram or Matrix, so that its operator can use it from a phone."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime

from orchestrator.actions.callbacks import OnText, log_warning
from orchestrator.clock import Clock
from orchestrator.errors import NotFound, TorporError
from orchestrator.home.disk import Busy, lock
from orchestrator.home.paths import Home
from orchestrator.messengers.connection import SERVICES, Connection, ConnectionFile, Disconnected
from orchestrator.messengers.protocol import Unavailable

Secret = str | Callable[[], str]
_RETRY_SECONDS = 2


@dataclass(frozen=True)
class PhoneConnection:
    """A connection to a messenger, without its token."""

    service: str
    api: str
    bot: str
    state: str
    """`pairing` until the code has come, then `paired`, or `expired` if it never did."""
    operator: str | None
    """The paired account."""
    paired_at: datetime | None
    code: str | None
    """The one-time code to send to the bot, while the state is `pairing`."""
    code_expires: datetime | None
    trouble: str
    """Why the orchestrator could not use it when it last tried. It is empty if it could."""


class ConnectionActions:
    """`home.connections`: the bots through which the operator's phone reaches every creature."""

    def __init__(self, home: Home, clock: Clock) -> None:
        self._home = home
        self._clock = clock

    def all(self) -> list[PhoneConnection]:
        """Lists the connections, without asking any service."""
        found = {service: ConnectionFile(self._home, service).read() for service in SERVICES}
        return [self._shown(service, stored) for service, stored in found.items() if stored]

    def telegram(self, token: Secret, *, api: str | None = None) -> PhoneConnection:
        """Checks a bot's token, and gives the code to pair with. A paired bot stays paired.

        A function given as `token` is called once the rest is known to be valid.
        """
        from orchestrator.messengers import bots

        file = ConnectionFile(self._home, "telegram")
        earlier = file.read()
        address = bots.api_address(api or (earlier.api if earlier else bots.TELEGRAM_API))
        return self._store(file, bots.sign_in_to_telegram(address, _given(token)))

    def matrix(
        self, secret: Secret, *, api: str, user: str, login: str | None = None
    ) -> PhoneConnection:
        """Has a bot invite `user` to a room, and gives the code to pair with there.

        The secret is the bot's access token, or with `login` the password of that account.
        """
        from orchestrator.messengers import bots

        file = ConnectionFile(self._home, "matrix")
        earlier = file.read()
        address = bots.api_address(api)
        bots.require_matrix_user(user)
        if earlier and earlier.paired_at and earlier.operator != user:
            raise _paired_already(file, earlier)
        new = bots.sign_in_to_matrix(address, _given(secret), login, user)
        try:
            stored = self._store(file, new)
        except TorporError:
            with suppress(TorporError):
                bots.sign_out_of_matrix(new, leave=False)
            raise
        if earlier and earlier.token != new.token:
            with suppress(TorporError):  # Its token may be the very reason for a new one.
                bots.sign_out_of_matrix(earlier, leave=not _is_same_chat(earlier, new))
        return stored

    def wait_until_paired(
        self, service: str, *, on_warning: OnText = log_warning
    ) -> PhoneConnection:
        """Waits for the code, with or without a running orchestrator. Raises if it expires."""
        from orchestrator.messengers import bots, pairing

        file = ConnectionFile(self._home, service)
        first = self._existing(file)
        last_warning = ""
        with closing(bots.open_messenger(service, first)) as messenger, suppress(Disconnected):
            while not (stored := file.current(first.id)).paired_at:
                if pairing.has_expired(stored, self._clock.now()):
                    raise TorporError(f"The code has expired. Run `torpor connect {service}` anew.")
                try:
                    with lock(file.polling_lock, busy="The orchestrator listens."):
                        if not file.current(first.id).paired_at:
                            pairing.listen_for_code(file, first.id, messenger, self._clock)
                except Busy:
                    continue
                except Unavailable as error:
                    if str(error) != last_warning:
                        on_warning(f"{error} Trying again.")
                    last_warning = str(error)
                    time.sleep(max(error.wait, _RETRY_SECONDS))
            return self._shown(service, stored)
        raise TorporError("The connection was removed or replaced meanwhile.")

    def remove(self, service: str, *, on_warning: OnText = log_warning) -> None:
        """Forgets a connection and its token. A Matrix bot also leaves its room."""
        from orchestrator.messengers import bots

        file = ConnectionFile(self._home, service)
        if not file.path.exists():
            raise _not_connected(file)
        stored = None
        with suppress(TorporError):  # A damaged file can be removed too.
            stored = file.read()
        file.remove()
        if stored and service == "matrix":
            try:
                bots.sign_out_of_matrix(stored)
            except TorporError as error:
                on_warning(f"The bot is still in its room, and logged in. {error}")

    def _store(self, file: ConnectionFile, new: Connection) -> PhoneConnection:
        from orchestrator.messengers import bots, pairing

        earlier = file.read()
        if earlier and earlier.paired_at:
            if earlier.bot != new.bot:
                raise _paired_already(file, earlier)
            with file.changing(earlier.id) as kept:
                kept.id = new.id
                kept.api = new.api
                kept.token = new.token
                kept.has_own_session = new.has_own_session
                kept.trouble = {}
            return self._shown(file.service, kept)
        if earlier and _is_same_chat(earlier, new):
            new.chat = earlier.chat  # A second try needs no second room.
            new.received = earlier.received
        elif file.service == "matrix":
            bots.invite_operator(new)
        pairing.issue_code(new, self._clock.now())
        file.create(new)
        return self._shown(file.service, new)

    def _existing(self, file: ConnectionFile) -> Connection:
        stored = file.read()
        if stored is None:
            raise _not_connected(file)
        return stored

    def _shown(self, service: str, stored: Connection) -> PhoneConnection:
        state = "paired" if stored.paired_at else "pairing"
        if stored.code_expires and self._clock.now() >= stored.code_expires:
            state = "expired"
        return PhoneConnection(
            service=service,
            api=stored.api,
            bot=stored.bot_name,
            state=state,
            operator=stored.operator if stored.paired_at else None,
            paired_at=stored.paired_at,
            code=stored.code if state == "pairing" else None,
            code_expires=stored.code_expires,
            trouble=next(iter(stored.trouble.values()), ""),
        )


def _is_same_chat(earlier: Connection, new: Connection) -> bool:
    return (earlier.bot, earlier.operator) == (new.bot, new.operator)


def _given(secret: Secret) -> str:
    value = (secret() if callable(secret) else secret).strip()
    if not value:
        raise TorporError("No token or password was given. Type it when asked, or pipe it in.")
    return value


def _not_connected(file: ConnectionFile) -> NotFound:
    return NotFound(f"This home is not connected to {file.service.title()}.")


def _paired_already(file: ConnectionFile, earlier: Connection) -> TorporError:
    return TorporError(
        f"This home is paired with {earlier.operator} through {earlier.bot_name}. "
        f"For another bot or account, first run: torpor connect remove {file.service}"
    )
