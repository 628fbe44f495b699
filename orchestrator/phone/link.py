"""What the two threads that serve one connection share."""

import threading
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from orchestrator.actions.home import Torpor
from orchestrator.messengers.connection import Connection, ConnectionFile
from orchestrator.messengers.protocol import Messenger


@dataclass(frozen=True)
class Link:
    home: Torpor
    file: ConnectionFile
    id: str
    messenger: Messenger
    closing: threading.Event = field(default_factory=threading.Event)
    has_news: threading.Event = field(default_factory=threading.Event)
    """Set to have the sender look at once."""
    sending: threading.Lock = field(default_factory=threading.Lock)
    """Held from sending a message until its id is stored, so that a quick reply finds it."""
    acting: threading.Lock = field(default_factory=threading.Lock)
    """Held while something from the operator is carried out."""

    @property
    def service(self) -> str:
        return self.file.service

    @property
    def prefix(self) -> str:
        return self.messenger.command_prefix

    def read(self) -> Connection:
        """Raises Disconnected once the connection has been removed or replaced."""
        return self.file.current(self.id)

    def changing(self) -> AbstractContextManager[Connection]:
        return self.file.changing(self.id)
