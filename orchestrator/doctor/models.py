"""Checks each model's key, price and request, at no cost."""

import json
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any

from orchestrator.doctor.findings import Finding, run_check
from orchestrator.errors import CheckWarning, TorporError
from orchestrator.model.choice import CACHED, models_in_use, request_options
from orchestrator.model.endpoint import Endpoint
from orchestrator.model.faults import PromptTooLong
from orchestrator.model.prices import Usage, find_model
from orchestrator.settings.schema import Settings
from orchestrator.text import dollars

_CONVERSATION = {
    "system": [{"type": "text", "text": "This is a check.", "cache_control": CACHED}],
    "tools": [
        {
            "name": "bash",
            "description": "Run a command.",
            "input_schema": {"type": "object", "properties": {"command": {"type": "string"}}},
        }
    ],
    "messages": [{"role": "user", "content": [{"type": "text", "text": "Hello"}]}],
}


def check_models(used: list[Settings]) -> Iterator[Finding]:
    """Tries each request that differs in its server, its model or its options."""
    found: list[Finding] = []
    with closing(Endpoint.from_environment(checked=False)) as default:
        for finding in _findings(used, default):
            if finding not in found:
                found.append(finding)
                yield finding


def _findings(used: list[Settings], default: Endpoint) -> Iterator[Finding]:
    tried = set()
    for settings in used:
        for model, phase in sorted(models_in_use(settings)):
            facts = settings.facts(model)
            options = request_options(model, phase, settings)
            case = (facts, json.dumps(options))
            if case in tried:
                continue
            tried.add(case)
            endpoint = default.for_model(model, facts)
            key = run_check("key", partial(_key, model, endpoint))
            yield key
            yield run_check("price", partial(_price, model, settings))
            if key.grade == "ok":
                yield run_check("model", partial(_request, options, endpoint))


def _key(model: str, endpoint: Endpoint) -> str:
    endpoint.require_set_up()
    variable = endpoint.server.key_variable
    return f"{variable} is set" if variable else f"{model} is called without a key"


def _price(model: str, settings: Settings) -> str:
    cost = find_model(model, settings).cost
    rate_in = dollars(cost(Usage(input=1000)) * 1000)
    rate_out = dollars(cost(Usage(output=1000)) * 1000)
    return f"{model}: {rate_in} in, {rate_out} out, per million tokens"


def _request(options: dict[str, Any], endpoint: Endpoint) -> str:
    model = options["model"]
    try:
        is_accepted = endpoint.accepts(options | _CONVERSATION)
    except PromptTooLong as complaint:
        raise TorporError(f"{model} has no room for even a short prompt ({complaint}).") from None
    if not is_accepted:
        raise CheckWarning(f"This server cannot be asked about {model} for free. Try `torpor run`.")
    return f"the API accepts the key, and knows {model}"
