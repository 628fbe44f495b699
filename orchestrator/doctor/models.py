"""Checks the key, and each model and its price, at no cost."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

from orchestrator.doctor.findings import CheckWarning, Finding, run_check
from orchestrator.journal.events import PAID_PHASES
from orchestrator.model.endpoint import Endpoint
from orchestrator.model.prices import Usage, find_model
from orchestrator.settings.schema import Settings
from orchestrator.text import dollars


def check_models(used: list[Settings]) -> Iterator[Finding]:
    key = run_check("key", _key)
    yield key
    models = {each.model.of(phase): each for each in used for phase in PAID_PHASES}
    for model, each in sorted(models.items()):
        yield run_check("price", partial(_price, model, each))
        if key.grade == "ok":
            yield run_check("model", partial(_model, model))


def _key() -> str:
    Endpoint.from_environment()
    return "ANTHROPIC_API_KEY is set"


def _price(model: str, settings: Settings) -> str:
    cost = find_model(model, settings).cost
    rate_in = dollars(cost(Usage(input=1000)) * 1000)
    rate_out = dollars(cost(Usage(output=1000)) * 1000)
    return f"{model}: {rate_in} in, {rate_out} out, per million tokens"


def _model(model: str) -> str:
    with closing(Endpoint.from_environment()) as endpoint:
        if endpoint.knows(model):
            return f"the API accepts the key, and knows {model}"
    raise CheckWarning(f"This server cannot be asked about {model} for free. Try `torpor run`.")
