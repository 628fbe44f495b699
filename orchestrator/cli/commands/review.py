"""Commands that show the Creator's proposals and decide on them."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.arguments import AnyName, Json, Name, ProposalId, Yes, creature_of, torpor_of
from orchestrator.cli.terminal import ask, confirm, emit, output, paged, progress, say, warn
from orchestrator.errors import TorporError

if TYPE_CHECKING:
    from orchestrator.actions.creature import Creature
    from orchestrator.creator.proposals import Proposal

commands = typer.Typer()
Why = Annotated[
    str, typer.Option("--why", "--comment", metavar="TEXT", help="The Creator reads it.")
]
_CHOICES = {
    "pending": "[a]pprove, [r]eject, [s]end back, [e]dit, or leave it for [L]ater?",
    "failed": "[e]dit it and run the gate again, or [L]eave it?",
}
_EDIT = ("e", "edit")
_APPROVE = ("a", "approve", "y", "yes")
_REJECT = ("r", "reject")
_SEND_BACK = ("s", "send", "send back")
_LEAVE = ("", "l", "later", "leave", "n", "no", "q")


@commands.command()
def proposals(context: typer.Context, name: AnyName = None, as_json: Json = False) -> None:
    """List the Creator's proposals."""
    from orchestrator.cli.show.proposals import show_proposals

    output(torpor_of(context).proposals(name), as_json, show_proposals)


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
    if name and proposal_id:
        wanted = [(creature_of(context, name), proposal_id)]
    else:
        home = torpor_of(context)
        pending = [proposal for proposal in home.proposals(name) if proposal.state == "pending"]
        wanted = [(home.creature(proposal.creature), proposal.id) for proposal in pending]
    if patch and (as_json or len(wanted) != 1):
        raise TorporError("--patch prints one proposal, and no JSON: torpor review NAME ID --patch")
    if patch:
        _print_patch(*wanted[0])
    elif as_json:
        reviews = [creature.proposals.review(id).as_json() for creature, id in wanted]
        emit(reviews[0] if proposal_id else reviews)
    elif not wanted:
        say("No proposal is waiting. `torpor proposals` lists the earlier ones.")
    else:
        for creature, id in wanted:
            _decide(creature, id)


def _print_patch(creature: "Creature", id: str) -> None:
    from orchestrator.cli.show.proposals import print_patch

    shown = creature.proposals.review(id)
    if not shown.diff:
        raise TorporError(f"{shown.proposal.id} has no diff, because its files were refused.")
    print_patch(shown.diff)


def _show(creature: "Creature", id: str) -> "Proposal":
    """Shows a proposal, and gives it as it was shown."""
    from orchestrator.cli.show.proposals import show_proposal

    shown = creature.proposals.review(id)
    with paged():
        show_proposal(shown)
    return shown.proposal


def _decide(creature: "Creature", id: str) -> None:
    """Shows a proposal, and asks until the operator has decided or left it."""
    proposal = _show(creature, id)
    is_pending = proposal.state == "pending"
    can_be_mended = proposal.state == "failed" and proposal.commit and sys.stdin.isatty()
    while is_pending or can_be_mended:
        choice = (ask(_CHOICES[proposal.state]) or "").lower()
        if choice in _LEAVE:
            break
        if choice in _EDIT:
            _decide(creature, _edit(creature, proposal).id)
            return
        decided = _carry_out(creature, proposal, choice) if is_pending else None
        if decided:
            _report(creature, decided)
            return
    if is_pending:
        both = f"{creature.name} {proposal.id}"
        say(f"Left waiting. Later: torpor approve {both}, or torpor reject {both} --why TEXT")


def _carry_out(creature: "Creature", proposal: "Proposal", choice: str) -> "Proposal | None":
    """Gives the decided proposal, or None if the choice is unknown or no reason was given."""
    if choice in _APPROVE:
        return creature.proposals.approve(proposal.id, commit=proposal.commit, progress=progress)
    if choice in _SEND_BACK:
        why = ask("What should change?")
        return creature.proposals.send_back(proposal.id, why=why) if why else None
    if choice in _REJECT:
        why = ask("Why? The Creator will read this:")
        return creature.proposals.reject(proposal.id, why=why) if why else None
    return None


def _edit(creature: "Creature", proposal: "Proposal") -> "Proposal":
    from orchestrator.cli.editor import editing

    files = creature.proposals.files(proposal.id)
    with editing(files) as edited:
        if edited == files and proposal.state == "pending":
            warn("You changed nothing.")
            return proposal
        return creature.proposals.revise(proposal.id, edited, progress=progress)


def _report(creature: "Creature", decided: "Proposal", as_json: bool = False) -> None:
    if as_json:
        emit(decided)
        return
    is_merged = decided.state == "merged"
    say((creature.proposals.consequence(decided), "green" if is_merged else ""))
    if is_merged:
        say((f"To take it back: torpor rollback {creature.name}", "dim"))
    elif decided.sent_back:
        say((f"To run it now: torpor evaluate {creature.name}", "dim"))


@commands.command()
def approve(
    context: typer.Context,
    name: Name,
    proposal_id: ProposalId,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Merge a proposal into the genome. Shows it and asks first."""
    creature = creature_of(context, name)
    proposal = creature.proposals.pending(proposal_id)
    if as_json and not yes:
        raise TorporError("With --json there is no diff to read. Add --yes to approve unseen.")
    if not yes:
        _show(creature, proposal.id)
        confirm(f"Merge {proposal.id} into the genome of {name}?")
    merged = creature.proposals.approve(proposal.id, commit=proposal.commit, progress=progress)
    _report(creature, merged, as_json)


@commands.command()
def reject(
    context: typer.Context, name: Name, proposal_id: ProposalId, why: Why, as_json: Json = False
) -> None:
    """Turn a proposal down."""
    creature = creature_of(context, name)
    _report(creature, creature.proposals.reject(proposal_id, why=why), as_json)


@commands.command()
def send_back(
    context: typer.Context, name: Name, proposal_id: ProposalId, why: Why, as_json: Json = False
) -> None:
    """Have the Creator try again, with your comment."""
    creature = creature_of(context, name)
    _report(creature, creature.proposals.send_back(proposal_id, why=why), as_json)


@commands.command()
def edit(
    context: typer.Context, name: Name, proposal_id: ProposalId, as_json: Json = False
) -> None:
    """Edit a proposal's files in $EDITOR. The result goes through the gate as a new proposal."""
    creature = creature_of(context, name)
    revised = _edit(creature, creature.proposals.get(proposal_id))
    if as_json:
        emit(revised)
    else:
        _decide(creature, revised.id)
