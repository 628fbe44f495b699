"""Runs git against upstream, with a token that only git's environment holds."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from orchestrator.clock import Deadline
from orchestrator.errors import TorporError
from orchestrator.home.git import GitFailed
from orchestrator.home.git_clone import without_credentials
from orchestrator.home.paths import is_a_home, refuse_workspace
from orchestrator.home.secrets import Secret
from orchestrator.redaction.registered_secrets import Redactor
from orchestrator.repository.git_process import GitResult, environment, run_git
from orchestrator.repository.mirror import HEADS, ORIGIN, TAGS, Mirror, Refs, parse_refs
from orchestrator.settings.sections.repository import RepositorySettings
from orchestrator.text import brief

_LISTING_SECONDS = 60
_ANY_USER = "x-access-token"
_REFUSED = re.compile(
    r"Authentication failed|could not read (?:Username|Password)|returned error: 40[13]"
)


class Unreachable(GitFailed):
    """Upstream does not list its branches, so the fault is not the mirror's."""


class AccessRefused(Unreachable):
    """Upstream wants a token, or another one."""


@dataclass(frozen=True)
class Upstream:
    mirror: Mirror
    settings: RepositorySettings
    token: str | None = field(default=None, repr=False)
    may_ask: bool = False
    """Whether git and ssh may ask the operator on the terminal."""

    @classmethod
    def of(
        cls, mirror: Mirror, settings: RepositorySettings, secrets: Mapping[str, Secret]
    ) -> Self:
        """Finds the token that the settings name."""
        if settings.secret and settings.secret not in secrets:
            raise AccessRefused(f"The secret {settings.secret}, which held the token, is missing.")
        return cls(mirror, settings, secrets[settings.secret].value if settings.secret else None)

    @property
    def url(self) -> str:
        assert self.settings.url
        return self.settings.url

    def run(self, *arguments: str, seconds: float | None = None) -> GitResult:
        """Runs git in the mirror with the operator's own git settings, and with the token.

        Name `self.url` among the arguments. The token is in nothing that this gives back.
        """
        if self.url.startswith("/"):
            require_operators_own(Path(self.url))
        may_ask = self.may_ask and not self.token
        variables = environment(self._credentials(), may_ask=may_ask)
        variables["GIT_DIR"] = str(self.mirror.path)
        variables["GIT_ALLOW_PROTOCOL"] = "file:git:http:https:ssh"
        deadline = Deadline(seconds or self.settings.fetch_seconds, self.mirror.stop)
        folder = self.mirror.creature.root
        done = run_git(folder, arguments, variables, deadline, on_terminal=may_ask)
        redact = Redactor({"token": self.token} if self.token else {})
        output = redact(done.output.decode(errors="surrogateescape"))
        complaint = without_credentials(redact(done.complaint))
        return GitResult(done.status, output.encode(errors="surrogateescape"), complaint)

    def git(self, *arguments: str, seconds: float | None = None) -> bytes:
        """Does the same, and gives the output. It raises AccessRefused or GitFailed."""
        done = self.run(*arguments, seconds=seconds)
        if done.status:
            failure = AccessRefused if is_refusal(done.complaint) else GitFailed
            raise failure(_reason(done.complaint))
        return done.output

    def refs(self) -> Refs:
        """Asks for upstream's branches and tags, and names them as the mirror does."""
        listing = self._list("--heads", "--tags", "--refs", "--", self.url)
        return parse_refs(
            listing.replace(f"\t{HEADS}".encode(), f" {ORIGIN}".encode()).expandtabs(1)
        )

    def fetch(self) -> str | None:
        """Brings the mirror up to date, and names upstream's default branch if it has one."""
        head = self._list("--symref", "--", self.url, "HEAD").decode(errors="replace")
        self.mirror.create(re.findall(r"(?m)^([0-9a-f]+)\t", head))
        options = ["--quiet", "--prune", "--no-tags", "--update-shallow", "--no-write-fetch-head"]
        self.git("fetch", *options, "--", self.url, f"+{HEADS}*:{ORIGIN}*", f"+{TAGS}*:{TAGS}*")
        default = re.search(rf"(?m)^ref: {HEADS}(\S+)\tHEAD$", head)
        return default[1] if default else None

    def _list(self, *arguments: str) -> bytes:
        patience = self.settings.fetch_seconds
        seconds = patience if self.may_ask else min(patience, _LISTING_SECONDS)
        try:
            return self.git("ls-remote", *arguments, seconds=seconds)
        except AccessRefused:
            raise
        except GitFailed as error:
            raise Unreachable(str(error)) from None

    def _credentials(self) -> list[tuple[str, str]]:
        user = self.settings.username
        if not self.url.startswith(("http://", "https://")):
            return []
        if not self.token:
            return [("credential.username", user)] if user else []
        pair = base64.b64encode(f"{user or _ANY_USER}:{self.token}".encode()).decode()
        return [
            # A refused token must not be made up for by the operator's own, wider credentials.
            ("credential.helper", ""),
            # Git would send the header on to wherever a redirect leads.
            (f"http.{self.url}.followRedirects", "false"),
            (f"http.{self.url}.extraHeader", ""),
            (f"http.{self.url}.extraHeader", f"Authorization: Basic {pair}"),
        ]


def is_refusal(complaint: str) -> bool:
    """Says whether git failed because upstream wants a token, or another one."""
    return bool(_REFUSED.search(complaint))


def require_operators_own(folder: Path) -> None:
    """Refuses a folder that a creature can write in, or that holds a creature's records."""
    refuse_workspace(folder)
    resolved = folder.resolve()
    if any(map(is_a_home, (resolved, *resolved.parents))):
        raise TorporError(f"{folder} is in a home of Torpor's. Name a repository of your own.")


def _reason(complaint: str) -> str:
    """Leaves out the advice that git adds after the cause."""
    cause = complaint.partition("fatal: Could not read from remote repository")[0] or complaint
    if re.search(r"could not read (?:Username|Password)", cause):
        return "The server asks for a token that it accepts."
    return brief(cause.replace("fatal: ", ""), 300).rstrip(".") + "."
