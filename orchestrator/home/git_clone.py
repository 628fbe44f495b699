"""Clones a repository that the operator named, with their own git settings and no hook."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from orchestrator.home.git import PINNED_FORMATS, GitFailed
from orchestrator.text import brief

# A reflog would record the URL with its credentials.
_OVERRIDES = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.logAllRefUpdates=false")


def without_credentials(text: str) -> str:
    return re.sub(r"(?i)(https?://)[^/\s]*@", r"\1", text)


def git_clone(
    url: str, branch: str, folder: Path, options: Sequence[str], seconds: float, *, may_prompt: bool
) -> None:
    """Makes `folder/.git`, checks nothing out, and leaves none of the URL's credentials in it.

    It raises GitFailed with git's complaint, or subprocess.TimeoutExpired.
    """
    environment = {**os.environ, **PINNED_FORMATS}
    if not may_prompt:
        environment["GIT_TERMINAL_PROMPT"] = "0"

    def git(*arguments: str) -> None:
        done = subprocess.run(
            ["git", *_OVERRIDES, *arguments],
            cwd=folder,
            env=environment,
            stdin=None if may_prompt else subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
        )
        if done.returncode:
            raise GitFailed(brief(without_credentials(done.stderr.decode(errors="replace")), 300))

    flags = ["--quiet", "--no-checkout", "--template=", "--origin=origin", *options]
    if branch:
        flags.append(f"--branch={branch}")
    git("clone", *flags, "--", url, ".")
    git("remote", "set-url", "--", "origin", without_credentials(url))
    (folder / ".git/FETCH_HEAD").unlink(missing_ok=True)
