"""Granting, starting and stopping a creature's app."""

from orchestrator.actions.creature import Creature
from orchestrator.home.app_files import AppStatus
from orchestrator.web.actions.result import ActionResult
from orchestrator.web.routing import CREATURE, Handlers, Site

ACTIONS: Handlers[ActionResult[object]] = Handlers()


@ACTIONS.at(f"{CREATURE}/app/grant")
def grant_app(site: Site, creature: Creature, port: int | None = None) -> ActionResult[AppStatus]:
    """Lets it keep an app, as `torpor app grant` does."""
    with site.long_request():
        return ActionResult(creature.app.grant(port=port), f"{creature.name} may keep an app.")


@ACTIONS.at(f"{CREATURE}/app/revoke")
def revoke_app(site: Site, creature: Creature) -> ActionResult[AppStatus]:
    """Stops its app and takes the grant back, as `torpor app revoke` does."""
    with site.long_request():
        return ActionResult(creature.app.revoke(), f"{creature.name} may keep no app.")


@ACTIONS.at(f"{CREATURE}/app/start")
def start_app(
    site: Site, creature: Creature, command: str | None = None
) -> ActionResult[AppStatus]:
    """Runs a command as its app, or restarts the last one, as `torpor app start` does."""
    with site.long_request():
        app = creature.app.start(command)
    return ActionResult(app, f"The app is {app.state}.")


@ACTIONS.at(f"{CREATURE}/app/stop")
def stop_app(site: Site, creature: Creature) -> ActionResult[AppStatus]:
    """Stops its app, as `torpor app stop` does."""
    with site.long_request():
        app = creature.app.stop()
    return ActionResult(app, f"The app is {app.state}.")
