"""Reads the address of a repository as the operator typed it, and takes credentials out of it."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from orchestrator.errors import TorporError
from orchestrator.home.paths import expand_user
from orchestrator.repository.upstream import require_operators_own
from orchestrator.text import brief

_WITH_CREDENTIALS = re.compile(r"(https?://)(?:([^/@]*)@)?(.*)", re.IGNORECASE | re.DOTALL)
_AMBIGUOUS = re.compile(r"https?://(?:[^/@]*[#?][^/]*@|[^/]*@[^/]*@)", re.IGNORECASE)
_SHORTEST_LONE_TOKEN = 20
"""Anything shorter before the @, with no password after it, is taken for a user's name."""


@dataclass(frozen=True)
class Address:
    url: str
    branch: str | None = None
    username: str | None = None
    token: str | None = field(default=None, repr=False)

    @property
    def server(self) -> str:
        return server_of(self.url)


def server_of(url: str) -> str:
    """Gives the scheme, the host and the port of a web address, and nothing for any other."""
    found = re.match(r"https?://[^/]+", url)
    return found[0].lower() if found else ""


def parse_address(typed: str) -> Address:
    """Reads a path or a URL, either of which may end in #BRANCH."""
    if _AMBIGUOUS.match(typed):
        raise TorporError("In that URL's credentials, write # as %23, ? as %3F and @ as %40.")
    place, _, branch = typed.strip().partition("#")
    if web := _WITH_CREDENTIALS.fullmatch(place):
        username, token = _credentials(web[2] or "")
        return Address(web[1].lower() + web[3], branch or None, username, token)
    path = expand_user(place.removeprefix("file://"))
    if place and path.exists():
        require_operators_own(path)
        return Address(str(path.resolve()), branch or None)
    if ":" not in place.removeprefix("file://"):
        raise TorporError(f"There is no folder {brief(place, 200)!r}, and that is no URL either.")
    if re.match(r"\w+://[^/]*:[^/]*@", place):
        raise TorporError("Only an http or https address can carry a password.")
    return Address(place, branch or None)


def _credentials(written: str) -> tuple[str | None, str | None]:
    user, _, password = map(unquote, written.partition(":"))
    if password == "x-oauth-basic" or (not password and len(user) >= _SHORTEST_LONE_TOKEN):
        return None, user
    return user or None, password or None
