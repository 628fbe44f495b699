"""Commands that show the Creator's proposals and decide on them."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.arguments import AnyName, Json, Name, ProposalId, Yes, home_of, open_records
from orchestrator.cli.terminal import ask, confirm, emit, paged, progress, say, warn
from orchestrator.clock import Clock
from orchestrator.errors import TorporError

if TYPE_CHECKING:
    from orchestrator.creator.proposals import Proposal
    from orchestrator.host import Records

commands = typer.Typer()
Why = Annotated[
    str, typer.Option("--why", "--comment", metavar="TEXT", help="The Creator reads it.")
]
_CHOICES = {
    "pending": "[a]pprove, [r]eject, [s]end back, [e]dit, or leave it for [L]ater?",
    "failed": "[e]dit it and run the gate again, or [L]eave it?",
}


@commands.command()
def proposals(context: typer.Context, name: AnyName = None, as_json: Json = False) -> None:
    """List the Creator's proposals."""
    from orchestrator.actions.review import all_proposals
    from orchestrator.cli.show.proposals import show_proposals

    (emit if as_json else show_proposals)(all_proposals(home_of(context), Clock(), name))


@commands.command()
def review(
    context: typer.Context,
    name: AnyName = None,
    proposal_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="One proposal. All that wait, if left out.")
    ] = None,
    patch: Annotated[
        bool, typer.Option("--patch", help="Print only the diff, for git apply.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Read a proposal's diagnosis, evidence, results and diff, and decide.

    With --json it only shows: an array, or one object when you name a proposal.
    """
    from orchestrator.actions.review import all_proposals, review_of
    from orchestrator.cli.show.proposals import print_patch
    from orchestrator.creator.proposals import find

    if name and proposal_id:
        wanted = [(name, proposal_id)]
    else:
        known = all_proposals(home_of(context), Clock(), name)
        wanted = [(p.creature, p.id) for p in known if p.state == "pending"]
    if patch and (as_json or len(wanted) != 1):
        raise TorporError("--patch prints one proposal, and no JSON: torpor review NAME ID --patch")
    shown = []
    for creature, each in wanted:
        with open_records(context, creature) as records:
            laid_out = review_of(records, proposal := find(records, each))
            shown.append(laid_out.as_json())
            if patch and not laid_out.diff:
                raise TorporError(f"{proposal.id} has no diff, because its files were refused.")
            if patch:
                print_patch(laid_out.diff)
            elif not as_json:
                _decide(records, proposal)
    if as_json:
        emit(shown[0] if proposal_id else shown)
    elif not shown:
        say("No proposal is waiting. `torpor proposals` lists the earlier ones.")


def _show(records: "Records", proposal: "Proposal") -> None:
    from orchestrator.actions.review import review_of
    from orchestrator.cli.show.proposals import show_proposal

    with paged():
        show_proposal(review_of(records, proposal))


def _decide(records: "Records", proposal: "Proposal") -> None:
    from orchestrator.actions import review as deciding

    _show(records, proposal)
    pending = proposal.state == "pending"
    asks = pending or (proposal.state == "failed" and proposal.commit and sys.stdin.isatty())
    while asks and (answer := ask(_CHOICES[proposal.state])) is not None:
        choice = answer.lower()
        if choice in ("e", "edit"):
            return _decide(records, _edit(records, proposal))
        if pending and choice in ("a", "approve", "y", "yes"):
            return _report(records, deciding.approve(records, proposal, progress))
        back = choice in ("s", "send", "send back")
        if pending and (back or choice in ("r", "reject")):
            if why := ask("What should change?" if back else "Why? The Creator will read this:"):
                return _report(records, deciding.reject(records, proposal, why, send_back=back))
        elif choice in ("", "l", "later", "leave", "n", "no", "q"):
            break
    both = f"{records.name} {proposal.id}"
    if pending:
        say(f"Left waiting. Later: torpor approve {both}, or torpor reject {both} --why TEXT")
    return None


def _edit(records: "Records", proposal: "Proposal") -> "Proposal":
    from orchestrator.actions.genome_by_hand import gate_for
    from orchestrator.cli.editor import editing
    from orchestrator.creator.review import editable, revise

    with editing(files := editable(records, proposal)) as edited:
        if edited == files and proposal.state == "pending":
            warn("You changed nothing.")
            return proposal
        return revise(records, proposal, edited, gate_for(records, progress))


def _report(records: "Records", proposal: "Proposal") -> None:
    from orchestrator.actions.review import consequence

    say((consequence(records, proposal), "green" * (proposal.state == "merged")))
    if proposal.state == "merged":
        say((f"To take it back: torpor rollback {records.name}", "dim"))
    elif proposal.sent_back:
        say((f"To run it now: torpor evaluate {records.name}", "dim"))


@commands.command()
def approve(
    context: typer.Context,
    name: Name,
    proposal_id: ProposalId,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Merge a proposal into the genome. Shows it and asks first."""
    from orchestrator.actions import review as deciding
    from orchestrator.creator import proposals

    with open_records(context, name) as records:
        proposal = proposals.find(records, proposal_id)
        proposals.require_pending(proposal)
        if as_json and not yes:
            raise TorporError("With --json there is no diff to read. Add --yes to approve unseen.")
        if not yes:
            _show(records, proposal)
            confirm(f"Merge {proposal.id} into the genome of {name}?")
        merged = deciding.approve(records, proposal, progress)
        return emit(merged) if as_json else _report(records, merged)


def _turn_down(
    context: typer.Context, name: str, proposal_id: str, why: str, as_json: bool, *, back: bool
) -> None:
    from orchestrator.actions import review as deciding
    from orchestrator.creator.proposals import find

    with open_records(context, name) as records:
        rejected = deciding.reject(records, find(records, proposal_id), why, send_back=back)
        return emit(rejected) if as_json else _report(records, rejected)


@commands.command()
def reject(
    context: typer.Context, name: Name, proposal_id: ProposalId, why: Why, as_json: Json = False
) -> None:
    """Turn a proposal down."""
    _turn_down(context, name, proposal_id, why, as_json, back=False)


@commands.command()
def send_back(
    context: typer.Context, name: Name, proposal_id: ProposalId, why: Why, as_json: Json = False
) -> None:
    """Have the Creator try again, with your comment."""
    _turn_down(context, name, proposal_id, why, as_json, back=True)


@commands.command()
def edit(
    context: typer.Context, name: Name, proposal_id: ProposalId, as_json: Json = False
) -> None:
    """Edit a proposal's files in $EDITOR. The result goes through the gate as a new proposal."""
    from orchestrator.creator.proposals import find

    with open_records(context, name) as records:
        revised = _edit(records, find(records, proposal_id))
        return emit(revised) if as_json else _decide(records, revised)
