"""What comes before a database is changed to a newer format."""

import os
import sqlite3
from pathlib import Path

from orchestrator.errors import TorporError
from orchestrator.home.disk import is_locked
from orchestrator.home.paths import Home, orchestrator_lock


def older_torpor_may_run(home: Home) -> bool:
    """Says whether another process is the home's orchestrator, or runs one of its creatures."""
    if _orchestrator_is_up(home):
        return not _is_the_orchestrator(home)
    return any(is_locked(home.place_for(name).lock("life")) for name in home.names())


def prepare_migration(db: sqlite3.Connection, path: Path, version: int) -> None:
    """Refuses while an older orchestrator needs the old format, and otherwise keeps a copy."""
    home = Home(path.parent)
    if path != home.index:
        home = Home(path.parent.parent)
    if older_torpor_may_run(home):
        raise TorporError(
            f"{path} needs a migration, which waits until the older Torpor in this home has "
            "stopped. Run `torpor down`, end any `torpor run`, and try again."
        )
    draft = path.with_name(f".copying-{path.name}")
    draft.unlink(missing_ok=True)
    draft.touch(mode=path.stat().st_mode & 0o777)
    db.execute("VACUUM INTO ?", (str(draft),))
    with draft.open("rb") as file:
        os.fsync(file.fileno())
    draft.replace(path.with_name(f"{path.name}.format-{version}"))


def _orchestrator_is_up(home: Home) -> bool:
    return is_locked(orchestrator_lock(home))


def _is_the_orchestrator(home: Home) -> bool:
    return orchestrator_lock(home).read_text() == str(os.getpid())
