"""What carries the messages of one MCP connection, and how much it may bring for one request."""

from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal
    from mcp.client import Transport

MOST_BYTES = 20_000_000
TOO_MUCH = f"sent more than {MOST_BYTES // 1_000_000} MB for one request"


class Link(Protocol):
    trouble: str
    """What it has noticed since `begin_request` that explains a failure."""

    def transport(self) -> "Transport":
        """Gives the side of it that the library uses, in the library's thread."""

    def begin_request(self) -> None: ...

    def carry(self, portal: "BlockingPortal", awaited: Future[Any]) -> None:
        """Moves messages for a moment, in the caller's thread. Raises ServerFailed."""
