"""A home's connection to one messenger: its token, its operator, and how far it has got.

All of it is one file of mode 0600, so that each step is stored whole or not at all.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from pydantic import AwareDatetime, BaseModel, Field

from orchestrator.errors import NotFound, TorporError
from orchestrator.home import versions
from orchestrator.home.disk import lock, write_file
from orchestrator.home.paths import Home
from orchestrator.home.versions import require_known_version
from orchestrator.messengers.protocol import Block
from orchestrator.text import brief

SERVICES = ("telegram", "matrix")
_REMEMBERED_TOPICS = 1000
_REMEMBERED_KEYS = 300
"""Telegram delivers again only what it gave last, which is at most 100 updates."""


class Disconnected(Exception):
    """The connection has been removed or replaced since it was read."""


class Topic(BaseModel):
    """What a message in the chat is about, and so where a reply to it goes."""

    creature: str = ""
    decision: str = ""
    choice: str = ""
    """The choice for which a reply gives the reason."""
    is_partial: bool = False
    """Whether more of the decision follows in later messages."""
    is_question: bool = False
    """Whether a reply is still worth passing on once the decision is gone."""


class Notice(BaseModel):
    """An answer of Torpor's own that has yet to be sent."""

    key: str
    blocks: list[Block]
    topic: Topic = Topic()


class Place(BaseModel):
    """How far a creature's messages have been sent."""

    born: datetime
    """It tells the creature from an earlier one of the same name."""
    event: int


class Received(BaseModel):
    cursor: str = ""
    keys: list[str] = []
    """What has been dealt with, and may yet be delivered again."""
    deciding: str = ""
    """The key of what last began to carry out a decision."""
    talking_to: str = ""

    def finish_batch(self, cursor: str) -> None:
        self.cursor = cursor
        self.keys = self.keys[-_REMEMBERED_KEYS:]


class Sent(BaseModel):
    has_begun: bool = False
    """Whether what was there before the pairing has been set aside."""
    places: dict[str, Place] = {}
    alerts: list[str] = []
    decisions: dict[str, str] = {}
    """For each waiting decision that was sent, the message that has its buttons, if any."""
    round: int = 0
    """How often the operator has asked to see the waiting decisions again."""
    parts: dict[str, int] = {}
    """For what takes several messages and is under way, how many have gone."""
    in_doubt: list[str] = []
    """The messages that were on their way, and to which the service's answer never came."""
    last_speaker: str = ""


class Connection(BaseModel):
    format: int = versions.CONNECTION
    id: str
    """It is new with each `connect`, which ends the work of whoever holds the earlier one."""
    api: str
    token: str = Field(repr=False)
    bot: str
    bot_name: str
    has_own_session: bool = False
    """Whether Torpor logged in for this token, and so may log out."""
    code: str = Field(default="", repr=False)
    code_expires: AwareDatetime | None = None
    operator: str = ""
    """Before the pairing, it is the only account that may pair, if there is such a one."""
    chat: str = ""
    paired_at: AwareDatetime | None = None
    trouble: dict[str, str] = {}
    """Why receiving or sending fails, while it does."""
    received: Received = Received()
    sent: Sent = Sent()
    notices: list[Notice] = []
    topics: dict[str, Topic] = {}

    def remember(self, message: str, topic: Topic) -> None:
        self.topics[message] = topic
        for oldest in list(self.topics)[:-_REMEMBERED_TOPICS]:
            if self.topics[oldest].decision not in self.sent.decisions:
                del self.topics[oldest]


class ConnectionFile:
    def __init__(self, home: Home, service: str) -> None:
        if service not in SERVICES:
            raise NotFound(f"Torpor connects to telegram or matrix, not {brief(service, 40)!r}.")
        self.service = service
        self.path = home.root / f"{service}.json"
        self.polling_lock = home.root / ".locks" / f"{service}-polling"
        """Its holder is the one process that talks to the service."""
        self._lock = home.root / ".locks" / service

    def read(self) -> Connection | None:
        try:
            data = self.path.read_bytes()
        except FileNotFoundError:
            return None
        try:
            values = json.loads(data)
            require_known_version(self.path, values["format"], versions.CONNECTION)
            return Connection.model_validate(values)
        except (ValueError, LookupError, TypeError):
            raise TorporError(
                f"{self.path} is damaged. Run `torpor connect remove {self.service}`, "
                "and connect again."
            ) from None

    def current(self, id: str) -> Connection:
        found = self.read()
        if found is None or found.id != id:
            raise Disconnected
        return found

    @contextmanager
    def changing(self, id: str) -> Iterator[Connection]:
        with lock(self._lock):
            connection = self.current(id)
            before = connection.model_dump_json()
            yield connection
            if connection.model_dump_json() != before:
                self._write(connection)

    def create(self, connection: Connection) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with lock(self._lock):
            self._write(connection)

    def remove(self) -> None:
        with lock(self._lock):
            self.path.unlink(missing_ok=True)

    def _write(self, connection: Connection) -> None:
        write_file(self.path, json.dumps(connection.model_dump(mode="json")).encode(), 0o600)
