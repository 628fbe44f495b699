"""What a model costs, and how much it can read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from orchestrator.errors import TorporError
from orchestrator.journal.payloads import UsageData
from orchestrator.settings.schema import ModelFacts, Settings

# Models that genai-prices lacks. Anthropic prices each as its 5.5 forerunner.
_OWN_TABLE = {
    "claude-sonnet-5-6": ModelFacts(
        input=2, output=10, cache_write=2.5, cache_read=0.10, context_window=1_000_000
    ),
    "claude-opus-5-6": ModelFacts(
        input=4, output=20, cache_write=5, cache_read=0.20, context_window=1_000_000
    ),
}
_RATES = {"input", "output", "cache_write", "cache_read"}
_ASSUMED_WINDOW = 128_000


class UnknownPrice(TorporError):
    pass


@dataclass(frozen=True)
class Usage:
    """Tokens as the API counts them, so that `input` leaves out the cached ones."""

    input: int = 0
    output: int = 0
    cache_write: int = 0
    cache_read: int = 0

    def as_data(self) -> UsageData:
        return UsageData(
            input=self.input,
            output=self.output,
            cache_write=self.cache_write,
            cache_read=self.cache_read,
        )

    @property
    def prompt(self) -> int:
        return self.input + self.cache_write + self.cache_read


@dataclass(frozen=True)
class Model:
    id: str
    context_window: int
    cost: Callable[[Usage], float]

    def worst_case(self, prompt_tokens: int, output_tokens: int) -> float:
        return max(
            self.cost(Usage(input=prompt_tokens, output=output_tokens)),
            self.cost(Usage(cache_write=prompt_tokens, output=output_tokens)),
        )


def find_model(model: str, settings: Settings) -> Model:
    """Takes the operator's prices, else Torpor's own, else those of genai-prices.

    Raises UnknownPrice if there are none, so that no model is free by default.
    """
    stated = settings.facts(model)
    given = stated.model_dump(exclude_none=True)
    if stated.input is None or stated.output is None:
        if model not in _OWN_TABLE and not given.keys() & _RATES:
            return _from_genai_prices(model, stated)
        stated = _OWN_TABLE.get(model, stated).model_copy(update=given)
    if stated.input is None or stated.output is None:
        raise _unknown(model)
    rates = (
        stated.input,
        stated.output,
        stated.input * 1.25 if stated.cache_write is None else stated.cache_write,
        stated.input if stated.cache_read is None else stated.cache_read,
    )

    def cost(usage: Usage) -> float:
        tokens = (usage.input, usage.output, usage.cache_write, usage.cache_read)
        return sum(n * rate for n, rate in zip(tokens, rates, strict=True)) / 1e6

    window = stated.context_window or _OWN_TABLE.get(model, stated).context_window
    return Model(model, window or _ASSUMED_WINDOW, cost)


def _from_genai_prices(model: str, stated: ModelFacts) -> Model:
    """Takes the price at the model's own address, else Anthropic's, else that of its vendor."""
    import genai_prices

    def price(usage: Usage, seller: dict[str, Any]) -> "genai_prices.types.PriceCalculation":
        counted = genai_prices.Usage(
            input_tokens=usage.prompt,  # genai-prices counts the cached tokens in.
            cache_write_tokens=usage.cache_write,
            cache_read_tokens=usage.cache_read,
            output_tokens=usage.output,
        )
        return genai_prices.calc_price(counted, model, **seller)

    def cost(usage: Usage, seller: dict[str, Any]) -> float:
        return float(price(usage, seller).total_price)

    # For `litellm`, the package finds the vendor by the name, as in gpt-5 or openai/gpt-5.
    sellers = [{"provider_id": "anthropic"}, {"provider_id": "litellm"}]
    if stated.base_url:
        sellers.insert(0, {"provider_api_url": stated.base_url})
    for seller in sellers:
        try:
            listed = price(Usage(input=1000, output=1000), seller)
        except LookupError:
            continue
        if listed.input_price and listed.output_price:  # An entry may have no prices.
            window = stated.context_window or listed.model.context_window or _ASSUMED_WINDOW
            return Model(model, window, partial(cost, seller=seller))
    raise _unknown(model)


def _unknown(model: str) -> UnknownPrice:
    return UnknownPrice(
        f"No price is known for the model {model}. In torpor.toml, add a section "
        f'[models."{model}"] with input and output in USD per million tokens (0 if it is free).'
    )
