"""The quotes behind a change, as a decision shows them."""

from collections.abc import Sequence

from orchestrator.decisions.decision import Detail
from orchestrator.host import Records
from orchestrator.memory.entries import Citation
from orchestrator.text import fold
from orchestrator.views.memory_history import quote_of


def evidence_details(records: Records, citations: Sequence[Citation]) -> list[Detail]:
    """Gives one detail with a line for each quote, or none if nothing is cited."""
    lines = []
    for citation in citations:
        quote = quote_of(records, citation)
        basis = "a model's own words" if quote.basis == "claimed" else quote.basis
        lines.append(fold(f'{quote.event} ({basis}, {quote.source}): "{quote.quote}"'))
    return [Detail("Evidence", "\n".join(dict.fromkeys(lines)), "quoted")] if lines else []
