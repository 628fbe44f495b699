"""The forges that the world's creature works on."""

import os

import pytest

from orchestrator.actions.home import Torpor
from orchestrator.actions.operation import Target
from orchestrator.errors import Refused
from orchestrator.home.secrets import Secret, set_secret
from orchestrator.host import Host
from orchestrator.tools.guard import call_or_ask
from orchestrator.waking.features import outward_tools
from orchestrator.waking.triggers.standing import Triggers
from tests.forge.gitea import running_gitea
from tests.forge.github_stand_in import GitHubStandIn


@pytest.fixture
def home(world):
    return Torpor(world.home.root, clock=world.clock)


@pytest.fixture(scope="session")
def gitea():
    """Gives the administrator of a real Gitea."""
    program = os.environ.get("TORPOR_TEST_GITEA")
    if not program:
        pytest.skip("Set TORPOR_TEST_GITEA to what scripts/install-gitea prints.")
    with running_gitea(program) as owner:
        yield owner


@pytest.fixture
def github(world, tmp_path, monkeypatch):
    """Gives moth a GitHub and a trusted reviewer, without the cost of a checkout."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with GitHubStandIn(tmp_path / "github", world.clock, {"a.txt": "one\n"}) as stand_in:
        set_secret(world.creature, "repository", Secret(value=""), stand_in.token)
        world.configure(repository={"url": stand_in.clone_url, "secret": "repository"})
        world.handle.forge.set("github", reviewers=["@reviewer"])
        yield stand_in
    assert stand_in.complaints == []


@pytest.fixture
def moth(world, github):
    """Gives moth with a checkout, and a commit on its branch `fix`."""
    world.handle.repository.fetch()
    commit(world, "git switch -qc fix && echo two >a.txt")
    return world.handle


def commit(world, command):
    done = world.handle.workspace.run(f"{command} && git add -A && git commit -qm Work")
    assert done.status == 0, done.output


def call(world, name, **given):
    """Calls a tool as a wake does, and gives its result or its refusal."""
    with Target(world.creature, world.clock).changing() as operation:
        (tool,) = [tool for tool in outward_tools(operation.records) if tool.name == name]
        try:
            return call_or_ask(operation.work_on_copies(), tool, tool.parse(given)).text
        except Refused as refusal:
            return f"Refused: {refusal}"


def look(world, **later):
    """Moves the clock, looks at the forge if that is due, and gives the news."""
    world.clock.advance(**(later or {"minutes": 20}))
    before = len(world.events("change"))
    with world.records() as records:
        Triggers(records).look_at_due(Host(records, None, None))
    return "\n".join(event.text for event in world.events("change")[before:])
