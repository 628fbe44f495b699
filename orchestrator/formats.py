"""Tells the formats of a home by reading alone, before anything in it is opened."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from orchestrator.clock import Clock
from orchestrator.home import torpor_db, versions
from orchestrator.home.damage import Damaged
from orchestrator.home.database import stored_version
from orchestrator.home.migration import older_torpor_may_run
from orchestrator.home.paths import Home
from orchestrator.home.versions import require_known_version
from orchestrator.journal import numbering
from orchestrator.journal import store as journal

_HEAD = 16_384
_IN_TOML = re.compile(r"""(?m)^[ \t]*(?:["']?format["']?[ \t]*=[ \t]*(\d{1,18})|\[)""")
_IN_JSON = re.compile(r'"format"\s*:\s*(\d{1,18})')
_IN_A_POOL = re.compile(r"(?m)^<!-- Format (\d{1,18})")


@cache  # Once, and so before this process has a database open. See `stored_version`.
def require_known(home: Home) -> None:
    """Refuses a newer home, and migrates the databases of an older one."""
    older = []
    for path, found, known in _versions(home):
        require_known_version(path, found, known)
        if path.endswith(".db") and 0 < found < known:
            older.append(Path(path))
    # All at once, so that whatever runs beside an older file is known to be an older Torpor.
    # While one does, this is no error, because `torpor down` must be able to stop it.
    if older and not older_torpor_may_run(home):
        for database in older:
            _migrate(home, database)


def _migrate(home: Home, path: Path) -> None:
    with suppress(Damaged):  # Whoever needs the file says what is wrong with it.
        if path == home.index:
            torpor_db.TorporDb(home).close()
        else:
            journal.Journal(path, Clock()).close()


def _ascii_in(head: bytes) -> str:
    """Keeps only ASCII, which is all that a version needs, so that no encoding is detected."""
    return head.replace(b"\0", b"").replace(b"\r", b"\n").decode("ascii", "ignore")


def _versions(home: Home) -> Iterator[tuple[str, int, int]]:
    """Each file, its version, and ours. Every command pays for this, so nothing is parsed whole."""

    def text(path: str, pattern: re.Pattern[str], known: int) -> tuple[str, int, int]:
        try:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                found = pattern.search(_ascii_in(file.read(_HEAD)))
        except OSError:  # Whoever needs the file says what is wrong with it.
            found = None
        return path, int((found and found[1]) or 0), known

    yield text(str(home.settings), _IN_TOML, versions.SETTINGS)
    yield str(home.index), stored_version(str(home.index)), torpor_db.FORMAT
    yield text(f"{home.root}/service.json", _IN_JSON, versions.SERVICE)
    yield text(f"{home.root}/web.json", _IN_JSON, versions.WEB_TOKEN)
    yield text(f"{home.root}/telegram.json", _IN_JSON, versions.CONNECTION)
    yield text(f"{home.root}/matrix.json", _IN_JSON, versions.CONNECTION)
    for pool in home.groups.glob("pools/*.md"):
        yield text(str(pool), _IN_A_POOL, versions.MEMORY)
    for name in home.names():
        root = f"{home.root}/{name}"
        yield text(f"{root}/creature.toml", _IN_TOML, versions.SETTINGS)
        yield f"{root}/journal.db", stored_version(f"{root}/journal.db"), journal.FORMAT
        yield text(f"{root}/.self/provenance/state.json", _IN_JSON, versions.MEMORY)
        yield text(f"{root}/{numbering.FILE}", _IN_JSON, versions.NUMBERING)
        yield text(f"{root}/secrets.json", _IN_JSON, versions.SECRETS)
        yield text(f"{root}/mcp.json", _IN_JSON, versions.MCP_SERVERS)
        yield text(f"{root}/watch.json", _IN_JSON, versions.WATCH)
