"""Giving a creature a git repository, and seeing and taking its work there."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from orchestrator.actions.callbacks import OnText, log_progress, log_warning
from orchestrator.actions.operation import CreatureActions
from orchestrator.errors import TorporError
from orchestrator.home.secrets import SHORTEST
from orchestrator.host import Records
from orchestrator.journal.payloads import Fetched
from orchestrator.life.run_lock import creature_sandbox
from orchestrator.repository import changes, connecting, fetching, pulling
from orchestrator.repository.address import parse_address
from orchestrator.repository.changes import Work
from orchestrator.repository.checkout import Repository
from orchestrator.repository.delivery import short_name
from orchestrator.repository.pulling import Pulled


@dataclass(frozen=True)
class UpstreamState:
    """Where a creature's commits come from, and how the fetches stand."""

    url: str | None
    branch: str | None
    """What its work starts from, as its checkout names it."""
    commit: str | None
    secret: str | None
    """The name of the secret that holds the token."""
    folder: str
    changed: datetime | None
    """When a fetch last brought something, or began to fail."""
    news: str
    failure: str
    """Why the latest fetch failed. It is empty if that worked."""


class RepositoryActions(CreatureActions):
    """`creature.repository`: the project that it works on. All of this works beside a wake."""

    def state(self) -> UpstreamState:
        """Says what its upstream is. It asks neither upstream nor the workspace."""
        with self._target.reading() as records:
            settings = records.settings.repository
            last = records.journal.last(Fetched) if settings.url else None
        state = UpstreamState(
            settings.url, settings.branch, None, settings.secret, settings.folder, None, "", ""
        )
        if last is None:
            return state
        branch = short_name(last.data["ref"]) if last.data["ref"] else None
        state = replace(state, branch=branch, commit=last.data["commit"], changed=last.at)
        if last.data["failed"]:
            return replace(state, failure=last.text)
        return replace(state, news=last.text)

    def set(
        self,
        url: str | Path,
        *,
        branch: str | None = None,
        token: str | Callable[[], str] | None = None,
        secret: str | None = None,
        username: str | None = None,
        folder: str | None = None,
        progress: OnText = log_progress,
        on_warning: OnText = log_warning,
    ) -> UpstreamState:
        """Gives it an upstream and fetches that. If the fetch fails, its settings stay as they are.

        A function given as `token` is called once the address is known to be valid.
        """
        self._target.existing()
        address = parse_address(str(url))
        if token is not None:
            text = (token() if callable(token) else token).strip()
            if len(text) < SHORTEST:
                raise TorporError(f"A token has at least {SHORTEST} characters. Copy it again.")
            address = replace(address, token=text)
        address = replace(
            address, branch=branch or address.branch, username=username or address.username
        )
        wanted = connecting.Connection(address, secret, folder)
        with self._target.changing(progress) as operation:
            host = operation.work_on_copies()
            progress(f"Fetching {address.url}.")
            warnings = connecting.connect(
                self._target.paths, host.sandbox, wanted, self._target.clock
            )
        for warning in warnings:
            on_warning(warning)
        return self.state()

    def unset(self) -> None:
        """Stops the fetches and deletes the token that `set` stored. Its checkout stays."""
        with self._target.changing():
            connecting.disconnect(self._target.paths)

    def fetch(self, *, progress: OnText = log_progress) -> str:
        """Fetches now, and says what moved. The text is empty if nothing did."""
        with self._target.changing(progress) as operation:
            url = fetching.require_url(operation.records)
            event = fetching.fetch(operation.work_on_copies())
        if event and event.data["failed"]:
            raise TorporError(f"Could not fetch {url}: {event.text}")
        return event.text if event else ""

    def diff(
        self, branch: str | None = None, *, patches: bool = True, progress: OnText = log_progress
    ) -> Work:
        """Gives the commits that upstream lacks, on all branches or one, and the uncommitted."""
        with self._target.reading() as records, _opened(records, progress) as repository:
            return changes.work(repository, records.journal.birth().at, branch, patches)

    def pull(self, folder: str | Path | None = None, *, progress: OnText = log_progress) -> Pulled:
        """Brings its branches into your repository as torpor/NAME/*, and touches no file there.

        Without a folder, that is the current one, which must share some history with them.
        """
        with self._target.reading() as records, _opened(records, progress) as repository:
            return pulling.pull(repository, None if folder is None else Path(folder))


@contextmanager
def _opened(records: Records, progress: OnText) -> Iterator[Repository]:
    fetching.restore_mirror(records)
    with creature_sandbox(records.creature, progress) as sandbox:
        yield Repository(records.creature, records.settings, sandbox)
