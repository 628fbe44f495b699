"""Tool calls that wait for approval, as decisions."""

import sys

import yaml

from orchestrator.decisions.decision import Choice, Decision, Detail
from orchestrator.host import Records
from orchestrator.tools.calls import AskedCall, events_were_lost_since, waiting_calls

APPROVE = Choice("approve", "Approve", text="optional")
REJECT = Choice("reject", "Reject", text="optional")


class _InputDumper(yaml.SafeDumper):
    """Writes a text of several lines as those lines, where JSON would make it one."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_InputDumper.add_representer(str, _InputDumper.represent_text)


def call_decisions(records: Records) -> list[Decision]:
    return [as_decision(records, call) for call in waiting_calls(records.journal)]


def as_decision(records: Records, call: AskedCall) -> Decision:
    asked = call.asked.data
    exact_input = yaml.dump(
        asked["input"], Dumper=_InputDumper, allow_unicode=True, sort_keys=False, width=sys.maxsize
    )
    details = [Detail("Input", exact_input.removesuffix("\n"), "creature")]
    if call.asked.text:
        details.append(Detail("Warning: why this call asks", call.asked.text))
    if events_were_lost_since(records.journal, call.asked):
        lost = "The journal has lost some of what followed the asking. Check at the other end."
        details.append(Detail("Warning: it may have been made already", lost))
    details += [Detail(heading, text, "quoted") for heading, text in asked["facts"].items()]
    return Decision(
        creature=records.name,
        kind="call",
        subjects=[call.label],
        at=call.asked.at,
        title=f"Let {records.name} call {asked['permission']}?",
        details=details,
        choices=[APPROVE, REJECT],
        diff=asked["diff"],
    )
