"""Letting a creature open pull requests, and naming the reviewers whom it may learn from."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from orchestrator.actions.callbacks import OnText, log_warning
from orchestrator.actions.operation import CreatureActions
from orchestrator.errors import NotFound, TorporError
from orchestrator.forge import access
from orchestrator.forge.api import Declined, TokenRefused, Unanswered
from orchestrator.forge.service import Forge
from orchestrator.forge.tools import PUSH
from orchestrator.host import Records
from orchestrator.settings.edit import change_section
from orchestrator.settings.files import read_values, validate
from orchestrator.settings.schema import Permission
from orchestrator.settings.sections.forge import ForgeKind
from orchestrator.text import brief


@dataclass(frozen=True)
class ForgeState:
    """Where a creature may open pull requests, and whom it listens to there."""

    kind: ForgeKind | None
    """`github` or `gitea`, or None if it has no forge."""
    url: str | None
    branches: str
    """What the names of its branches begin with there."""
    reviewers: list[str]
    pushes: Permission


@dataclass(frozen=True)
class OpenPullRequest:
    """A pull request of a creature's. The title is the creature's words."""

    number: int
    title: str
    branch: str
    url: str
    updated: datetime


class ForgeActions(CreatureActions):
    """`creature.forge`: its pull requests on GitHub, Gitea or Forgejo, and its reviewers."""

    def state(self) -> ForgeState:
        """Says what is set. It does not ask the forge."""
        with self._target.reading() as records:
            settings = records.settings
        kind = settings.forge_in_use
        return ForgeState(
            kind=kind,
            url=settings.forge.url if kind else None,
            branches=access.branch_prefix(self._target.paths.name),
            reviewers=settings.forge.reviewers if kind else [],
            pushes=settings.permissions.get(PUSH, "ask"),
        )

    def set(
        self,
        kind: str | None = None,
        *,
        reviewers: Sequence[str] = (),
        on_warning: OnText = log_warning,
    ) -> ForgeState:
        """Gives it the tools for its upstream's forge, once the repository's token works there.

        Without a `kind`, github.com is GitHub and any other site is Gitea or Forgejo.
        `reviewers` are added to those that it has.
        """
        with self._target.changing() as operation:
            records = operation.records
            settings = records.settings
            asked = validate({"forge": {"kind": _kind_named(kind)}}, "Not set").forge.kind
            chosen = asked or settings.forge_in_use or access.likely_kind(records)
            with _trying(records, chosen) as forge:
                may_push = forge.may_push()
                own_account = forge.account()
                added = [_reviewer(forge, name, own_account) for name in reviewers]
            # On another site, the same name may be someone else's.
            kept = settings.forge.reviewers if settings.forge_in_use else []
            trusted = list({name.lower(): name for name in [*kept, *added]}.values())
            self._store(kind=chosen, url=settings.repository.url, reviewers=trusted)
            secret = settings.repository.secret or ""
            if records.secrets[secret].url:
                on_warning(
                    f"The secret {secret} is also bound to a service, so through `http` "
                    f"{records.name} can do all that the token can, even merge."
                )
        if not may_push:
            on_warning(f"The account {own_account} may not push there. Give it write access.")
        return self.state()

    def unset(self) -> ForgeState:
        """Takes away its tools for the forge and its reviewers. Its pull requests stay open."""
        with self._target.changing():
            change_section(self._target.paths, "forge", {})
        return self.state()

    def trust(self, *accounts: str) -> ForgeState:
        """Adds reviewers, whose comments wake it and can become its lessons."""
        name = self._target.paths.name
        if self.state().kind is None:
            raise TorporError(f"{name} has no forge. Run: torpor forge set {name}")
        return self.set(reviewers=accounts)

    def distrust(self, account: str) -> ForgeState:
        """Removes a reviewer. What it has learned from them stays in its memory."""
        with self._target.changing() as operation:
            before = operation.records.settings.forge.reviewers
            rest = [name for name in before if name.lower() != _without_at(account).lower()]
            if rest == before:
                known = ", ".join(before) or "none"
                raise NotFound(f"{brief(account, 60)} is no trusted reviewer. It has: {known}.")
            self._store(reviewers=rest)
        return self.state()

    def pull_requests(self) -> list[OpenPullRequest]:
        """Asks the forge for its open pull requests."""
        with self._target.changing() as operation:
            records = operation.records
            try:
                with access.open_forge(records) as forge:
                    found = list(forge.open_pull_requests())
            except TokenRefused as error:
                raise _with_cure(records, error) from None
        own = [pull for pull in found if pull.comes_from(access.branch_prefix(records.name))]
        return [OpenPullRequest(p.number, p.title, p.branch, p.url, p.updated_at) for p in own]

    def _store(self, **changes: Any) -> None:
        creature = self._target.paths
        change_section(creature, "forge", read_values(creature.settings).get("forge", {}) | changes)


def _kind_named(name: str | None) -> str | None:
    return name.strip().lower().replace("forgejo", "gitea") if name else None


def _without_at(account: str) -> str:
    return account.strip().removeprefix("@")


@contextmanager
def _trying(records: Records, kind: ForgeKind) -> Iterator[Forge]:
    """Opens a forge that is not set yet, and says what to do if that fails."""
    try:
        with access.open_as(records, kind) as forge:
            yield forge
    except TokenRefused as error:
        raise _with_cure(records, error) from None
    except (Declined, Unanswered) as error:
        raise TorporError(
            f"{error} It was taken for {access.KINDS[kind].title}. Check that, which --kind "
            "changes, and the token's scopes."
        ) from None


def _with_cure(records: Records, error: TokenRefused) -> TorporError:
    url = records.settings.repository.url
    return TorporError(f"{error} Run: torpor repo set {records.name} {url} --token")


def _reviewer(forge: Forge, typed: str, own_account: str) -> str:
    name = _without_at(typed)
    validate({"forge": {"reviewers": [name]}}, "Not set")
    if name.lower() == own_account.lower():
        raise TorporError(
            f"The token is {own_account}'s, so the creature writes under that name and could "
            "review itself. Give it the token of an account of its own."
        )
    try:
        return forge.account(name)
    except Declined as error:
        raise NotFound(f"Found no account {name}. {error}") from None
