"""Copies the operator's folder into a new workspace, and says what they might not expect."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from orchestrator.clock import Deadline
from orchestrator.errors import TorporError
from orchestrator.home.git import GitFailed
from orchestrator.home.git_clone import git_clone
from orchestrator.home.paths import Home
from orchestrator.repository.git_process import GitResult, environment, run_git
from orchestrator.sandbox import transfer
from orchestrator.sandbox.command_runner import CommandRunner
from orchestrator.sandbox.transfer import Copied
from orchestrator.text import brief

_SECONDS = 1800
_SECRET = re.compile(
    r"\.env(?:\.(?!example$|sample$|template$|dist$).+)?|\.envrc|\.netrc|\.npmrc|\.pypirc"
    r"|\.git-credentials|\.aws|\.ssh|credentials(?:\.json)?|secrets\.(?:json|toml|ya?ml)"
    r"|id_(?:rsa|ecdsa|ed25519)|.+\.(?:pem|key|p12|pfx|tfstate)"
)
_MADE_FOR_THIS_MACHINE = ("node_modules", ".tox", ".nox", ".mypy_cache", ".gradle", ".terraform")
_URL_WITH_PASSWORD = re.compile(rb"https?://[^/\s]+@|(?i:extraheader)")
_EXCLUDE_HOME = "mkdir -p .git/info && printf '\\n/.home/\\n' >> .git/info/exclude"


class ProjectFolder:
    def __init__(self, folder: Path, *, skip_ignored: bool = False) -> None:
        self._folder = folder
        self._skip_ignored = skip_ignored
        self._ignored = self._find_ignored() if skip_ignored else set()
        git = folder / ".git"
        # A linked worktree, a submodule and a shared clone keep their history somewhere else.
        self._borrows_history = git.is_file() or (git / "objects/info/alternates").is_file()
        self._secrets: list[Path] = []
        self._junk: list[Path] = []
        self._without_git: list[Path] = []

    def copy_in(self, runner: CommandRunner, limit_mb: int, home: Home) -> Copied:
        top = transfer.inside("")
        copied = transfer.copy_in(runner, self._folder, top, limit_mb, home, self._is_left_out)
        if self._borrows_history:
            self._copy_history(runner, limit_mb, home)
        elif (self._folder / ".git").is_dir():
            runner.run(_EXCLUDE_HOME, _SECONDS)
        return copied

    def warnings(self) -> Iterator[str]:
        """Gives what came up during the copy."""
        cure = "" if self._skip_ignored else " --skip-ignored leaves out what git ignores."
        if self._secrets:
            yield f"It can read these, which may hold secrets: {self._named(self._secrets)}.{cure}"
        if self._junk:
            yield (
                f"These were made for this machine, and may not run in its sandbox: "
                f"{self._named(self._junk)}.{cure}"
            )
        if self._without_git:
            yield (
                "These come without git, because their history is outside the folder: "
                f"{self._named(self._without_git)}. --repo brings a repository's history."
            )
        if empty := self._empty_submodules():
            yield f"These submodules are empty, as they are in your folder: {self._named(empty)}."

    def _is_left_out(self, path: Path) -> bool:
        if path in self._ignored:
            return True
        if path.name == ".git":
            return self._is_unusable_git(path)
        if ".git" in path.relative_to(self._folder).parts:
            return False
        if any(junk in path.parents for junk in self._junk):
            return False
        if path.name in _MADE_FOR_THIS_MACHINE or os.path.isfile(path / "pyvenv.cfg"):  # noqa: PTH113
            self._junk.append(path)
        elif _SECRET.fullmatch(path.name):
            self._secrets.append(path)
        return False

    def _is_unusable_git(self, git: Path) -> bool:
        if git.parent == self._folder and self._borrows_history:
            return True
        if git.is_file():
            place = os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
            is_inside = (git.parent / place).resolve().is_relative_to(self._folder)
            if Path(place).is_absolute() or not is_inside:
                self._without_git.append(git.parent)
                return True
        elif (git / "config").is_file() and _URL_WITH_PASSWORD.search(
            (git / "config").read_bytes()
        ):
            self._secrets.append(git / "config")
        return False

    def _copy_history(self, runner: CommandRunner, limit_mb: int, home: Home) -> None:
        with tempfile.TemporaryDirectory() as temporary:
            clone = Path(temporary)
            try:
                git_clone(str(self._folder), "", clone, ["--no-local"], _SECONDS, may_prompt=False)
            except (GitFailed, subprocess.TimeoutExpired):
                self._without_git.append(self._folder)
                return
            transfer.copy_in(runner, clone, transfer.inside(""), limit_mb, home)
        result = runner.run(f"{_EXCLUDE_HOME} && git reset --quiet", _SECONDS)
        if result.status != 0:
            raise TorporError(f"Git does not work in the copy: {brief(result.output, 300)}")

    def _find_ignored(self) -> set[Path]:
        listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
        found = self._git(*listing)
        if found.status:  # A folder can have a .gitignore and no repository.
            with tempfile.TemporaryDirectory() as empty:
                self._git("init", "--bare", "--template=", empty)
                found = self._git(f"--git-dir={empty}", "--work-tree=.", *listing)
        if found.status:
            raise TorporError(f"Git cannot say what it ignores: {brief(found.complaint, 300)}")
        return {self._folder / os.fsdecode(name) for name in found.output.split(b"\0") if name}

    def _empty_submodules(self) -> list[Path]:
        if not (self._folder / ".gitmodules").is_file():
            return []
        entries = self._git("ls-files", "-z", "--stage").output.split(b"\0")
        names = [entry.partition(b"\t")[2] for entry in entries if entry.startswith(b"160000 ")]
        folders = [self._folder / os.fsdecode(name) for name in names]
        return [folder for folder in folders if not any(folder.glob("*"))]

    def _git(self, *arguments: str) -> GitResult:
        return run_git(self._folder, arguments, environment(), Deadline(_SECONDS))

    def _named(self, paths: list[Path]) -> str:
        return brief(", ".join(str(path.relative_to(self._folder)) for path in paths), 300)
