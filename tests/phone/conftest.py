"""The services that a phone's tests talk to."""

import os

import pytest

from orchestrator.messengers import pairing, trouble
from orchestrator.messengers.telegram import Telegram
from orchestrator.phone import bridge
from tests.phone.phones import MatrixPhone, TelegramPhone
from tests.phone.synapse import running_synapse
from tests.phone.telegram_stand_in import TelegramStandIn


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(bridge, "LOOK_SECONDS", 0.1)
    monkeypatch.setattr(trouble, "FIRST_WAIT_SECONDS", 0.002)
    monkeypatch.setattr(Telegram, "seconds_per_message", 0)


@pytest.fixture(autouse=True)
def no_stranger_is_logged_yet():
    pairing._log_once.cache_clear()


@pytest.fixture
def telegram():
    with TelegramStandIn() as stand_in:
        yield stand_in
    assert stand_in.complaints == []


@pytest.fixture(scope="session")
def synapse(tmp_path_factory):
    program = os.environ.get("TORPOR_TEST_SYNAPSE")
    if not program:
        pytest.skip("Set TORPOR_TEST_SYNAPSE to what scripts/install-synapse prints.")
    with running_synapse(program, tmp_path_factory.mktemp("synapse")) as url:
        yield url


@pytest.fixture
def on_telegram(world, telegram):
    return TelegramPhone(world, telegram)


@pytest.fixture
def on_matrix(synapse, world):
    return MatrixPhone(world, synapse)


@pytest.fixture(params=["on_telegram", pytest.param("on_matrix", marks=pytest.mark.slow)])
def unpaired(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def app(unpaired):
    """Gives a paired phone on each service in turn, which is being served."""
    with unpaired.pair().served():
        yield unpaired
