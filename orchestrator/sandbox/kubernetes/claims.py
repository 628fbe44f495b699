"""Keeps each workspace in a volume claim, which is named after the workspace's id."""

import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.sandbox.kubernetes import labels, pods
from orchestrator.sandbox.kubernetes.api import CLAIMS, Api, Resource
from orchestrator.sandbox.layout import HOME_LABEL
from orchestrator.sandbox.protocol import CannotProvide, SandboxUnavailable, Workspace

USERS = range(10_000, 65_000)
_OWNER = "torpor.folder"
_USED = "torpor.used"
_WITHOUT_IDS = ("workspace", ".git", "repository.git", ".self", "genome", "damaged.d")


@dataclass(frozen=True)
class Claim:
    name: str
    is_new: bool
    """No pod has made the workspace's folder in it yet."""
    family: str
    """Its own name or, if it may be mounted beside a creature's claim, the name of that."""

    @property
    def user(self) -> int:
        """The kernel limits processes by user, so each creature has its own."""
        return USERS[zlib.crc32(self.family.encode()) % len(USERS)]


def claim_name(workspace: Workspace) -> str | None:
    workspace_id = workspace.read_id() or ""
    return f"workspace-{workspace_id}" if re.fullmatch("[0-9a-f]{32}", workspace_id) else None


def make(api: Api, workspace: Workspace, size_mb: int, storage_class: str | None) -> None:
    creature = workspace.creature
    home = {HOME_LABEL: str(creature.home.root)}
    owner = _final_folder(creature)
    claim = {
        "metadata": {
            "name": claim_name(workspace),
            "labels": labels.OURS | labels.hashed(home),
            "annotations": {**home, _OWNER: str(owner), labels.FAMILY: _family(workspace)},
        },
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": storage_class,
            "resources": {"requests": {"storage": f"{size_mb}Mi"}},
        },
    }
    api.create(CLAIMS, claim, "make a volume claim")


def _family(workspace: Workspace) -> str | None:
    """A workspace that is kept in a creature's folder, like a server's home, goes with its own."""
    creature = workspace.creature
    steps = _steps_from_home(creature)
    if len(steps) < 2 or ".cache" in steps:
        return claim_name(workspace)
    keeper = replace(creature, root=creature.home.root / steps[0])
    return claim_name(Workspace(keeper)) or claim_name(workspace)


def _final_folder(creature: CreaturePaths) -> Path:
    """Gives the folder that holds the id, or for a draft the one that it is yet to become."""
    steps = _steps_from_home(creature)
    if steps and steps[0].startswith("."):
        return creature.home.root.joinpath(creature.own_name, *steps[1:])
    return creature.root


def _steps_from_home(creature: CreaturePaths) -> tuple[str, ...]:
    home = creature.home.root
    return creature.root.relative_to(home).parts if creature.root.is_relative_to(home) else ()


def find(api: Api, workspace: Workspace) -> Resource | None:
    """Gives the claim, unless it is missing or is being deleted."""
    name = claim_name(workspace)
    found = api.get(CLAIMS, name) if name else None
    return found if found and not found["metadata"].get("deletionTimestamp") else None


def require(api: Api, workspace: Workspace) -> Claim:
    """Never makes a claim: a creature must not wake in an empty workspace."""
    creature = workspace.creature
    name = claim_name(workspace)
    if name is None:
        raise CannotProvide(
            f"{workspace.id_file} is missing or damaged, so the workspace cannot be found. "
            "`torpor doctor` lists the claims that no creature names."
        )
    found = find(api, workspace)
    if found is None:
        raise SandboxUnavailable(
            f"The workspace's claim {name} is missing from the namespace {api.namespace}. "
            f"Restore it, or get an empty one with: torpor repair {creature.root.name}"
        )
    if original := _original_of_copy(found, workspace):
        raise CannotProvide(
            f"{creature.root} is a copy of {original}, and names the same workspace. "
            "Use `torpor fork`, or export and import."
        )
    notes = found["metadata"].get("annotations", {})
    return Claim(name, _USED not in notes, notes.get(labels.FAMILY, name))


def mark_used(api: Api, claim: Claim) -> None:
    api.annotate(CLAIMS, claim.name, {_USED: "true"})


def remove(api: Api, workspace: Workspace) -> None:
    found = find(api, workspace)
    if found and not _original_of_copy(found, workspace):
        name = found["metadata"]["name"]
        pods.delete_users(api, name)  # Even one that has ended would hold the claim.
        api.delete(CLAIMS, name)


def strays(api: Api, home: Home) -> list[str]:
    """Names the claims that were made for this home, and that nothing in it leads to."""
    known = {f"workspace-{file.read_text(errors='replace').strip()}" for file in _id_files(home)}
    selector = labels.selector(labels.hashed({HOME_LABEL: str(home.root)}))
    made = [claim["metadata"] for claim in api.find(CLAIMS, labelSelector=selector)]
    return [
        f"{about['name']} (made for {os.path.relpath(about['annotations'][_OWNER], home.root)})"
        for about in made
        if about["name"] not in known and not about.get("deletionTimestamp")
    ]


def _id_files(home: Home) -> Iterator[Path]:
    for folder, below, files in os.walk(home.root):
        below[:] = [name for name in below if name not in _WITHOUT_IDS]
        if ".workspace-id" in files:
            yield Path(folder, ".workspace-id")


def _original_of_copy(claim: Resource, workspace: Workspace) -> Path | None:
    """Finds the creature that owns the claim, if this one's folder is only a copy of that one's."""
    creature = workspace.creature
    owner = Path(claim["metadata"].get("annotations", {}).get(_OWNER, creature.root))
    if owner.resolve() == creature.root.resolve():
        return None
    is_same = Workspace(replace(creature, root=owner)).read_id() == workspace.read_id()
    return owner if is_same else None
