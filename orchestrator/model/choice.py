"""What the settings choose for each phase: a model, its server, and the options of its requests."""

from collections.abc import Iterator
from typing import Any

from orchestrator.journal.events import PAID_PHASES, Phase
from orchestrator.model.endpoint import Endpoint
from orchestrator.settings.schema import Settings

CACHED = {"type": "ephemeral"}


def models_in_use(settings: Settings) -> Iterator[tuple[str, Phase]]:
    """Gives each model with each phase in which it may be called."""
    for phase in PAID_PHASES:
        yield settings.model.of(phase), phase
        if settings.model.fallback:
            yield settings.model.fallback, phase


def endpoint_of(model: str, settings: Settings, default: Endpoint) -> Endpoint:
    """Gives the model's own endpoint or else the default. Raises NotSetUp if it is unusable."""
    endpoint = default.for_model(model, settings.facts(model))
    endpoint.require_set_up()
    return endpoint


def require_endpoints(settings: Settings, default: Endpoint) -> None:
    for model in dict(models_in_use(settings)):
        endpoint_of(model, settings, default)


def request_options(model: str, phase: Phase, settings: Settings) -> dict[str, Any]:
    """Gives the parts of a request that do not depend on the conversation."""
    facts = settings.facts(model)
    # A gateway hands these parameters on to other vendors, whose APIs do not know them.
    is_claude = "claude" in model.lower()
    options: dict[str, Any] = {"model": model}
    if is_claude or facts.cache_read is not None:
        options["cache_control"] = CACHED
    if is_claude if facts.thinking is None else facts.thinking:
        options["thinking"] = {"type": "adaptive", "display": "summarized"}
    if effort := settings.effort(phase):
        options["output_config"] = {"effort": effort}
    return options
