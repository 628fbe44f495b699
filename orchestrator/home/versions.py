"""The version of each stored format, apart from its code so that checking them loads little.

A database's version is the number of its migrations.
"""

from orchestrator.errors import TorporError

SETTINGS = 1
CONNECTION = 1
MCP_SERVERS = 1
MEMORY = 1
NUMBERING = 1
SECRETS = 1
SERVICE = 1
WATCH = 1
WEB_TOKEN = 1


class TooNew(TorporError):
    def __init__(self, path: object) -> None:
        super().__init__(f"{path} was written by a newer Torpor. Upgrade Torpor to open it.")


def require_known_version(what: object, found: object, known: int) -> None:
    """Refuses a newer format. A version that is no number is for the caller's parser to report."""
    if isinstance(found, int | float) and found > known:
        raise TooNew(what)
