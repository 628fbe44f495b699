"""Prompt notice of writes to a folder, with polling behind it for when no notice comes."""

import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from watchdog.events import FileModifiedEvent, FileMovedEvent, FileSystemEventHandler
from watchdog.observers import Observer

POLL_SECONDS = 1.0
_MOMENT = 0.02


class FileWatcher(FileSystemEventHandler):
    """Of the folder's own files only, so never of a workspace."""

    def __init__(self, folder: Path) -> None:
        self.changed = threading.Event()
        self._looks_again = False
        self._observer = Observer()
        with suppress(OSError):  # The system is out of watches; polling still works.
            wanted = [FileModifiedEvent, FileMovedEvent]
            self._observer.schedule(self, str(folder), event_filter=wanted)
            self._observer.start()

    def on_any_event(self, event: object) -> None:
        self.changed.set()

    def wait(self, seconds: float = POLL_SECONDS) -> None:
        """Returns at once for a change, and again a moment later.

        SQLite writes its log just before readers can see the commit, so one look may be too early.
        """
        if self._looks_again:
            time.sleep(_MOMENT)
        self._looks_again = self.changed.wait(0 if self._looks_again else seconds)
        if self._looks_again:
            self.changed.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._observer.is_alive():
            self._observer.stop()
            self._observer.join()
