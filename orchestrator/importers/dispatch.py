"""Decides what a path holds, and hands it to the importer for that."""

from pathlib import Path

from orchestrator.archive.container import is_archive
from orchestrator.archive.restore import restore
from orchestrator.archive.staging import ImportReport, ImportRequest
from orchestrator.errors import TorporError
from orchestrator.home.paths import expand_user, is_a_home, refuse_workspace
from orchestrator.importers.create import create_from_agent
from orchestrator.importers.detect import MARKDOWN


def import_creature(typed: Path, request: ImportRequest) -> ImportReport:
    typed = expand_user(typed)
    refuse_workspace(typed)
    path = typed.resolve()
    if not (path.is_dir() or path.is_file()):
        raise TorporError(f"There is no file or folder {typed}.")
    if path.is_file() and is_archive(path):
        if request.purpose is not None:
            raise TorporError("An archive has its purpose. Edit its .self/PURPOSE.md afterwards.")
        return restore(path, request)
    if path.is_file() and path.suffix.lower() not in MARKDOWN:
        raise TorporError(
            f"{typed} is neither an archive from `torpor export` nor a Markdown file. "
            "For an agent of another system, name its folder."
        )
    if path.is_dir() and (is_a_home(path) or (path / "creature.toml").exists()):
        raise TorporError(
            f"{typed} is Torpor's own. Make an archive first: torpor export NAME FILE"
        )
    if path.is_dir() and request.home.root.is_relative_to(path):
        raise TorporError(f"The home is inside {typed}, which an import must leave as it is.")
    if request.name is None:
        raise TorporError("Give the creature a name: --name NAME")
    return create_from_agent(path, request)
