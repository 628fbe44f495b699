"""Tells which files of a commit would change what the forge's CI runs."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase

from orchestrator.repository.mirror import Mirror

CI_PATHS = (
    ".github/workflows",
    ".github/actions",
    ".gitea/workflows",
    ".gitea/actions",
    ".forgejo/workflows",
    ".forgejo/actions",
    ".buildkite",
    ".ci",
    ".circleci",
    ".cirrus.*",
    ".drone.*",
    ".gitlab-ci.yml",
    ".travis.yml",
    ".woodpecker*",
    "*action.yml",
    "*action.yaml",
    "*appveyor.yml",
    "azure-pipelines.y*ml",
    "jenkinsfile",
)


def is_ci_file(path: str, more: Sequence[str] = ()) -> bool:
    """A link in place of a folder above one counts too, since it can lead anywhere."""
    path = path.lower()
    for written in (*CI_PATHS, *more):
        pattern = written.strip().lower().removeprefix("./").strip("/")
        is_inside = fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*")
        if is_inside or pattern.startswith(f"{path}/"):
            return True
    return False


def changed_ci_files(mirror: Mirror, known: str, commit: str, more: Sequence[str]) -> list[str]:
    """Compares the two trees, since a branch from an old commit brings back its workflows."""
    options = ["-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none"]
    paths = os.fsdecode(mirror.git("diff-tree", *options, known, commit)).split("\0")[:-1]
    return [path for path in paths if is_ci_file(path, more)]
