"""How a command is stopped, and how its failure is told."""

import os
import signal
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from orchestrator.cli.terminal import complain
from orchestrator.errors import TorporError


def stop_signals() -> list[signal.Signals]:
    """Lists the signals that ask a command to stop. Under nohup, a hang-up is not one of them."""
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        return [signal.SIGINT, signal.SIGTERM]
    return [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def _replace_closed_streams() -> None:
    """Python gives None for a stream that the command was started without, as with `<&-`."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115


@contextmanager
def orderly() -> Iterator[None]:
    """Makes every request to stop act as Ctrl-C, and turns a failure into a line and a status."""
    for number in stop_signals():
        signal.signal(number, signal.default_int_handler)
    _replace_closed_streams()
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except (TorporError, OSError) as error:
        complain(str(error))
        sys.exit(1)
    except sqlite3.DatabaseError as error:
        complain(f"A database of the home cannot be used: {error}.")
        sys.exit(1)
