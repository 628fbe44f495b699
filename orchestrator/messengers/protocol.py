"""What every messenger can do, and what passes through one."""

from dataclasses import dataclass
from typing import Literal, Protocol

from orchestrator.errors import TorporError

TORPOR = "⚙ Torpor"
"""It heads Torpor's own messages. No creature's name can look like it."""
EDIT_PROBLEM = "An edit is not passed on. Send the correction as a new message."
KIND_PROBLEM = "Only text, pictures and files are passed on."


class Unavailable(TorporError):
    """The service cannot be used just now. The same request may work later."""

    def __init__(
        self, text: str, *, wait: float = 0, needs_operator: bool = False, is_unsure: bool = False
    ) -> None:
        super().__init__(text)
        self.wait = wait
        """The seconds for which the service asked to be left alone."""
        self.needs_operator = needs_operator
        self.is_unsure = is_unsure
        """Whether the service may have acted on the request all the same."""


class Rejected(TorporError):
    """The service will never take this request."""


class TooLarge(Rejected):
    """A file is over a limit."""


@dataclass(frozen=True)
class RemoteFile:
    """A file that waits on the service. Its name and size are only what the sender says."""

    address: str
    name: str
    size: int


@dataclass(frozen=True)
class Press:
    """A tap on the button with this index."""

    index: int
    decision: str = ""
    """It is empty where a button carries nothing, and only its message tells."""
    receipt: str = ""


@dataclass(frozen=True)
class Incoming:
    """Something that anyone at all sent to the bot."""

    key: str
    """It is the same each time that the service delivers this."""
    sender: str
    chat: str
    is_private: bool = True
    message: str = ""
    reply_to: str = ""
    """The message that it answers, or whose button was pressed."""
    text: str = ""
    file: RemoteFile | None = None
    press: Press | None = None
    is_forwarded: bool = False
    problem: str = ""
    """Why it cannot be passed on, in words for its sender."""


@dataclass(frozen=True)
class Batch:
    items: list[Incoming]
    cursor: str
    """To be stored once every item has been dealt with."""


@dataclass(frozen=True)
class Block:
    """A part of a post. Only the style `own` is for Torpor's words. The others are set apart."""

    text: str
    style: Literal["own", "quote", "code"] = "own"


@dataclass(frozen=True)
class Post:
    """One message, whose heading is always Torpor's."""

    heading: str
    blocks: tuple[Block, ...] = ()
    wants_reply: bool = False
    decision: str = ""
    buttons: tuple[str, ...] = ()
    is_silent: bool = False


@dataclass(frozen=True)
class Upload:
    heading: str
    name: str
    data: bytes
    is_silent: bool = False


class Messenger(Protocol):
    """One bot on one service. One thread may poll while another sends."""

    command_prefix: str
    seconds_per_message: float
    drops_repeats: bool
    """Whether a second `send` with the same key makes no second message."""

    def poll(self, cursor: str, seconds: int) -> Batch:
        """Waits for news. A batch comes again until it is confirmed and its cursor is passed."""

    def confirm(self) -> None:
        """Lets the next `poll` tell the service that the last batch has been dealt with."""

    def download(self, file: RemoteFile, limit: int) -> bytes: ...

    def send(self, chat: str, key: str, part: Post | Upload) -> str:
        """Sends one message, and gives its id."""

    def acknowledge(self, press: Press) -> None: ...

    def mark_read(self, chat: str, message: str) -> None:
        """Shows that a message has arrived, without a sound."""

    def remove_buttons(self, chat: str, message: str) -> None: ...

    def close(self) -> None: ...


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def picture_type(data: bytes) -> str | None:
    """Names the kind of picture that a phone would show, going by the content alone."""
    if data.startswith(b"\x89PNG\r\n\x1a\n"):
        return "image/png"
    if data.startswith(b"\xff\xd8\xff"):
        return "image/jpeg"
    return None
