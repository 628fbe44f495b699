"""Commands that show the Creator's proposals and decide on them."""

import threading
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.arguments import AnyName, Json, Name, Yes, home_of, open_records
from orchestrator.cli.terminal import ask, confirm, emit, progress, say
from orchestrator.errors import TorporError

if TYPE_CHECKING:
    from orchestrator.creator.patch import Patch
    from orchestrator.creator.proposals import Check, Proposal
    from orchestrator.host import Records

commands = typer.Typer()
ProposalId = Annotated[str, typer.Argument(metavar="ID", help="The proposal, such as p1.")]


def _all(context: typer.Context, name: str | None) -> list["Proposal"]:
    from orchestrator.creator.proposals import proposals

    found = []
    for each in [name] if name is not None else home_of(context).names():
        with open_records(context, each) as records:
            found += proposals(records)
    return found


@commands.command()
def proposals(context: typer.Context, name: AnyName = None, as_json: Json = False) -> None:
    """List the Creator's proposals."""
    from orchestrator.cli.show_proposals import show_proposals

    (emit if as_json else show_proposals)(_all(context, name))


@commands.command()
def review(
    context: typer.Context,
    name: AnyName = None,
    proposal_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="One proposal. All that wait, if left out.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Read a proposal's diagnosis, gate results and diff, and decide.

    With --json it only shows: an array, or one object when you name a proposal.
    """
    from orchestrator.cli.show_proposals import show_proposal
    from orchestrator.creator import proposals

    if name and proposal_id:
        wanted = [(name, proposal_id)]
    else:
        wanted = [(p.creature, p.id) for p in _all(context, name) if p.state == "pending"]
    shown = []
    for creature, each in wanted:
        with open_records(context, creature) as records:
            proposal = proposals.find(records, each)
            diff = proposals.diff(records, proposal)
            shown.append({**vars(proposal), "diff": diff})
            if not as_json:
                show_proposal(proposal, diff)
                if proposal.state == "pending":
                    _decide(records, proposal)
    if as_json:
        emit(shown[0] if proposal_id else shown)
    elif not shown:
        say("No proposal is waiting. `torpor proposals` lists the earlier ones.")


def _decide(records: "Records", proposal: "Proposal") -> None:
    from orchestrator.creator import proposals

    while (answer := ask("Approve, reject, or leave it for later? [a/r/L]")) is not None:
        if answer.lower() in ("a", "approve", "y", "yes"):
            return _report(_merge(records, proposal))
        if answer.lower() in ("r", "reject") and (why := ask("Why? The Creator will read this:")):
            return _report(proposals.reject(records, proposal.id, why))
        if answer.lower() in ("", "l", "later", "n", "no", "q"):
            break
    both = f"{records.name} {proposal.id}"
    return say(f"Left waiting. Later: torpor approve {both}, or torpor reject {both} --why TEXT")


def _merge(records: "Records", proposal: "Proposal") -> "Proposal":
    from orchestrator.creator import proposals
    from orchestrator.creator.gate import run_gate
    from orchestrator.life.custody import own_sandbox

    def gate(patch: "Patch") -> list["Check"]:
        progress("The genome has changed since this was proposed, so the gate runs again.")
        with own_sandbox(records.creature, progress) as sandbox:
            return run_gate(records, sandbox, patch, threading.Event())

    return proposals.approve(records, proposal, gate)


def _report(proposal: "Proposal") -> None:
    if proposal.state == "merged":
        say(
            (f"Merged {proposal.id}. ", "green"), f"{proposal.creature} runs it from its next wake."
        )
    else:
        say(f"Rejected {proposal.id}. The Creator will see your reason.")


@commands.command()
def approve(
    context: typer.Context,
    name: Name,
    proposal_id: ProposalId,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Merge a proposal into the genome. Shows it and asks first."""
    from orchestrator.cli.show_proposals import show_proposal
    from orchestrator.creator import proposals

    with open_records(context, name) as records:
        proposal = proposals.find(records, proposal_id)
        proposals.require_pending(proposal)
        if as_json and not yes:
            raise TorporError("With --json there is no diff to read. Add --yes to approve unseen.")
        if not yes:
            show_proposal(proposal, proposals.diff(records, proposal))
            confirm(f"Merge {proposal.id} into the genome of {name}?")
        (emit if as_json else _report)(_merge(records, proposal))


@commands.command()
def reject(
    context: typer.Context,
    name: Name,
    proposal_id: ProposalId,
    why: Annotated[str, typer.Option(metavar="TEXT", help="Your reason. The Creator reads it.")],
    as_json: Json = False,
) -> None:
    """Turn a proposal down."""
    from orchestrator.creator import proposals

    with open_records(context, name) as records:
        (emit if as_json else _report)(proposals.reject(records, proposal_id, why))
