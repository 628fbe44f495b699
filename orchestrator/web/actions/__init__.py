"""What a form or the JSON API can change.

A function's name is its operation's id in the OpenAPI description, the type of its `result` is the
schema of its answer, and the first line of its docstring goes into the manual.
"""

from orchestrator.web.actions import apps, conversation, creatures, decisions, genome, memory
from orchestrator.web.actions.result import ActionResult
from orchestrator.web.routing import Handlers

ACTIONS: Handlers[ActionResult[object]] = Handlers()
ACTIONS += [
    *creatures.ACTIONS,
    *conversation.ACTIONS,
    *decisions.ACTIONS,
    *memory.ACTIONS,
    *genome.ACTIONS,
    *apps.ACTIONS,
]
