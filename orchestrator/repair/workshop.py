"""Where a repair builds new files and keeps the damaged ones.

The steps are ordered so that a repair can be killed at any moment, and run again.
"""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from orchestrator.clock import Clock
from orchestrator.home.damage import KEPT_BY_A_REPAIR
from orchestrator.sandbox.protocol import Progress


class Workshop:
    """Serves one repair of one folder, which is a creature's or the home's."""

    def __init__(self, root: Path, clock: Clock, progress: Progress) -> None:
        self.clock = clock
        self.progress = progress
        self.kept_in: Path | None = None
        """The folder with the damaged files, once there are any."""
        self._root = root

    @cached_property
    def _shelf(self) -> Path:
        folder = self._root / KEPT_BY_A_REPAIR
        folder.mkdir(mode=0o700, exist_ok=True)
        self.kept_in = Path(tempfile.mkdtemp(dir=folder, prefix=f"{self.clock.now():%Y%m%d-%H%M-}"))
        return self.kept_in

    def keep_copy(self, path: Path) -> None:
        if path.is_file():
            shutil.copy2(path, self._shelf)

    def put_aside(self, *paths: Path) -> None:
        for path in paths:
            if path.exists():
                path.rename(self._shelf / path.name)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Gives an empty folder on the same disk, and removes what a killed repair left in it."""
        folder = self._root / ".repairing"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def replace(self, target: Path, new: Path, companions: Sequence[Path] = ()) -> None:
        """Puts `target` and its companions aside, and `new` in its place."""
        ready = _ready(target)
        if ready.is_dir():
            shutil.rmtree(ready)
        new.replace(ready)
        self.put_aside(target)
        self.finish_replacing(target, companions)

    def finish_replacing(self, target: Path, companions: Sequence[Path] = ()) -> bool:
        """Completes a `replace` that has put `target` aside, and says whether there was one."""
        if target.exists() or not _ready(target).exists():
            return False
        self.put_aside(*companions)
        _ready(target).rename(target)
        return True


def sqlite_companions(database: Path) -> list[Path]:
    """Gives the files that SQLite would apply to whatever next has the database's name."""
    return [database.with_name(database.name + suffix) for suffix in ("-wal", "-shm")]


def _ready(target: Path) -> Path:
    return target.with_name(f".mended-{target.name.lstrip('.')}")
