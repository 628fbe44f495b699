"""A project on the host, which is upstream for the world's creature."""

import subprocess

import pytest

from tests.servers import make_repository


class Project:
    def __init__(self, path):
        self.path = path

    def git(self, *arguments):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@b", *arguments]
        done = subprocess.run(command, cwd=self.path, capture_output=True, text=True, check=True)
        return done.stdout.strip()

    def commit(self, name, text):
        (self.path / name).write_text(text)
        self.git("add", name)
        self.git("commit", "-qm", f"Write {name}")
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def project(tmp_path):
    make_repository(tmp_path / "project", {"a.txt": "one\n", "AGENTS.md": "Indent with tabs.\n"})
    return Project(tmp_path / "project")


@pytest.fixture
def moth(world, project):
    world.handle.repository.set(project.path)
    return world.handle


def shell(creature, command):
    result = creature.workspace.run(f"set -e; {command}")
    assert result.status == 0, result.output
    return result.output
