import json

import pytest

from tests.compatibility.python_names import RECORD, accepts_every_call, departures


def test_every_released_name_can_be_imported_and_called_as_before():
    assert list(departures(json.loads(RECORD.read_text()))) == []


def test_a_lost_module_name_or_member_is_noticed():
    record = {
        "orchestrator.never": {},
        "orchestrator.clock": {"never": "value", "Clock": {"never": "(self)", "now": "(self, a)"}},
    }
    assert list(departures(record)) == [
        "orchestrator.never cannot be imported",
        "orchestrator.clock.never is gone",
        "orchestrator.clock.Clock.never is gone",
        "orchestrator.clock.Clock.now(self, a) is now (self)",
    ]


@pytest.mark.parametrize(
    ("today", "is_compatible"),
    [
        (lambda a, b=1, *, c=1: None, True),
        (lambda a=0, b=1, c=1, d=1: None, True),
        (lambda a, b, *, c=1: None, False),
        (lambda b, a=1, *, c=1: None, False),
        (lambda a, *, b=1, c=1: None, False),
        (lambda a, /, b=1, *, c=1: None, False),
        (lambda a, b=1: None, False),
        (lambda a, b=1, *, c=1, d: None, False),
    ],
)
def test_a_signature_may_only_widen(today, is_compatible):
    assert accepts_every_call(today, "(a, b=..., *, c=...)") == is_compatible
