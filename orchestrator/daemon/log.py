"""Where the orchestrator's log goes: a rotated file, and the terminal if asked."""

import logging
import sys
from logging.handlers import RotatingFileHandler
from pathlib import Path

from orchestrator.text import visible


class _SafeFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return visible(super().format(record))


def open_log(path: Path, *, echo: bool) -> logging.Logger:
    log = logging.getLogger("torpor")
    log.setLevel(logging.INFO)
    logging.raiseExceptions = False  # As when the disk is full.
    file = RotatingFileHandler(path, maxBytes=2_000_000, backupCount=2)
    handlers: list[logging.Handler] = [logging.StreamHandler(sys.stdout)] if echo else []
    for handler in (file, *handlers):
        handler.setFormatter(_SafeFormatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        log.addHandler(handler)
    return log
