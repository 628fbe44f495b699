"""Serves a home's connections in threads beside the scheduler, as they come and go."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from orchestrator.actions.home import Torpor
from orchestrator.errors import TorporError
from orchestrator.home.disk import Busy, lock
from orchestrator.messengers.connection import SERVICES, Connection, ConnectionFile, Disconnected
from orchestrator.messengers.trouble import Trouble
from orchestrator.phone.link import Link

log = logging.getLogger("torpor")
LOOK_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 10
_LAST_WORDS_SECONDS = 5


@contextmanager
def serving_phones(home: Torpor) -> Iterator[None]:
    """Passes messages between the home and its operator's phone for the length of the block."""
    ending = threading.Event()
    threads = [_start(_follow, home, service, ending) for service in SERVICES]
    try:
        yield
    finally:
        ending.set()
        for thread in threads:
            thread.join()


def _follow(home: Torpor, service: str, ending: threading.Event) -> None:
    """Serves whichever connection the service's file holds."""
    file = ConnectionFile(home.paths, service)
    complaint = ""
    while not ending.is_set():
        try:
            connection = file.read()
            if connection:
                with (
                    suppress(Busy, Disconnected),
                    lock(file.polling_lock, busy="`torpor connect` waits for the code."),
                    _serving(home, file, connection),
                ):
                    while not ending.wait(LOOK_SECONDS):
                        file.current(connection.id)
        except (TorporError, OSError) as error:
            if str(error) != complaint:
                log.warning("%s", error)
            complaint = str(error)
        ending.wait(LOOK_SECONDS)


@contextmanager
def _serving(home: Torpor, file: ConnectionFile, connection: Connection) -> Iterator[None]:
    # A home without a connection does not pay for these.
    from orchestrator.messengers.bots import open_messenger
    from orchestrator.phone.receiver import Receiver
    from orchestrator.phone.sender import Sender

    link = Link(home, file, connection.id, open_messenger(file.service, connection))
    post = Sender(link)
    sender = _start(
        _repeat, link, "sending", post.send_all, lambda: _await_news(link, post.seconds_to_look)
    )
    receiver = _start(_repeat, link, "receiving", Receiver(link).receive, lambda: None)
    log.info("%s: listening as %s.", file.service.title(), connection.bot_name)
    try:
        yield
    finally:
        # A poll that is under way is not waited for. What it brings will come again.
        link.closing.set()
        link.has_news.set()
        if link.acting.acquire(timeout=_LAST_WORDS_SECONDS):
            link.acting.release()
        sender.join(_LAST_WORDS_SECONDS)
        _start(_close_after, link, sender, receiver)


def _start(job: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=job, args=arguments, daemon=True)
    thread.start()
    return thread


def _close_after(link: Link, *threads: threading.Thread) -> None:
    """A thread whose socket is closed under it goes on to wait on whatever gets that number."""
    for thread in threads:
        thread.join()
    link.messenger.close()


def _await_news(link: Link, seconds_to_look: float) -> None:
    """In a large and busy home, it looks less often, so that looking takes a tenth of its time."""
    link.has_news.wait(min(max(LOOK_SECONDS, 9 * seconds_to_look), _LONGEST_PAUSE_SECONDS))
    link.has_news.clear()


def _repeat(link: Link, job: str, step: Callable[[], None], pause: Callable[[], None]) -> None:
    """No failure ends it, and none makes it spin."""
    trouble = Trouble(link.home.paths, link.home.clock, link.file, link.id, job)
    while not link.closing.is_set():
        try:
            pause()
            step()
            trouble.worked()
        except Disconnected:
            return
        except Exception as error:
            if not link.closing.is_set():
                link.closing.wait(trouble.failed(error))
