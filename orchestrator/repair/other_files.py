"""Checks and mends what cannot be salvaged in part: secrets, the workspace and torpor.db."""

from contextlib import closing, suppress

from orchestrator.creator.proposals import proposals
from orchestrator.errors import TorporError
from orchestrator.home.damage import Damaged
from orchestrator.home.paths import CreaturePaths, Home
from orchestrator.home.secrets import read_secrets
from orchestrator.home.torpor_db import TorporDb
from orchestrator.home.versions import TooNew
from orchestrator.host import Records
from orchestrator.life.run_lock import require_workspace
from orchestrator.repair.workshop import Workshop, sqlite_companions
from orchestrator.sandbox.backends import capabilities, open_sandbox
from orchestrator.sandbox.protocol import SandboxUnavailable, Workspace
from orchestrator.sandbox.workspaces import has_workspace_in_home, make_workspace
from orchestrator.schedule.plan import replan
from orchestrator.settings.files import creature_settings

_LOST_WITH_THE_SCHEDULE = (
    "Past alerts, and whatever no journal records of spending and pauses. Look at `torpor ls`."
)


def check_secrets(creature: CreaturePaths) -> None:
    try:
        read_secrets(creature)
    except TooNew:
        raise
    except TorporError as error:
        raise Damaged(creature.secrets, "is damaged") from error


def mend_secrets(creature: CreaturePaths, workshop: Workshop) -> str:
    workshop.put_aside(creature.secrets)
    return f"Its secrets. Set them again with `torpor secret set {creature.name}`."


def check_mcp_servers(creature: CreaturePaths) -> None:
    if creature.mcp_servers.exists():
        from orchestrator.mcp_client.servers import read_servers

        read_servers(creature)


def mend_mcp_servers(creature: CreaturePaths, workshop: Workshop) -> str:
    workshop.put_aside(creature.mcp_servers)
    return f"Its MCP servers. Add them again with `torpor mcp add {creature.name}`."


def check_workspace(creature: CreaturePaths) -> None:
    settings = creature_settings(creature)
    backend = settings.sandbox.backend
    if backend and not capabilities(backend).workspaces_in_home:
        with (
            suppress(SandboxUnavailable),  # A cluster that does not answer is no damage.
            closing(open_sandbox(backend, creature.home, settings)) as sandbox,
        ):
            require_workspace(creature, sandbox)
    elif not has_workspace_in_home(creature):
        raise Damaged(creature.workspace, "is missing")


def mend_workspace(creature: CreaturePaths, workshop: Workshop) -> str:
    settings = creature_settings(creature)
    backend = settings.sandbox.backend
    assert backend, "The settings are mended first."
    with closing(open_sandbox(backend, creature.home, settings)) as sandbox:
        is_in_home = sandbox.capabilities.workspaces_in_home
        workshop.put_aside(creature.workspace if is_in_home else Workspace(creature).id_file)
        make_workspace(sandbox, creature)
    return "The files of its workspace. `torpor cp` brings files in."


def check_database(home: Home) -> None:
    if home.index.exists():
        with TorporDb(home) as index:
            index.require_intact()


def mend_database(home: Home, workshop: Workshop) -> str:
    workshop.keep_copy(home.index)
    workshop.put_aside(*sqlite_companions(home.index))
    home.index.unlink()
    TorporDb(home).close()
    return _LOST_WITH_THE_SCHEDULE


def check_schedule(creature: CreaturePaths) -> None:
    if not creature.home.index.exists():
        raise Damaged(creature.home.index, "is missing")
    with TorporDb(creature.home) as index:
        if not index.summary(creature.name).settings_seen:
            raise Damaged(creature.home.index, f"has no schedule for {creature.name}")


def mend_schedule(creature: CreaturePaths, workshop: Workshop) -> str:
    reschedule(creature, workshop)
    return _LOST_WITH_THE_SCHEDULE


def reschedule(creature: CreaturePaths, workshop: Workshop) -> None:
    """Plans a mended creature, which then no longer waits out its last failure."""
    with Records(creature, workshop.clock) as records:
        proposals(records)  # It counts those that wait, for `ls`.
        replan(records, held_until=None, held_why="", setbacks=0)
