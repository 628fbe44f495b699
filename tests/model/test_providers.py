"""Servers, keys and proxies, and what the doctor says about them."""

import os
import socket
import ssl
import subprocess

import pytest

from orchestrator.doctor.models import check_models
from orchestrator.errors import TorporError
from orchestrator.journal.events import Kind, Phase
from orchestrator.model.fake.script import Failure, turn
from orchestrator.model.fake.server import ScriptedModel
from orchestrator.model.proxy import proxy_for
from orchestrator.settings.files import validate
from orchestrator.settings.schema import Settings
from tests.world import LAST_WORD, bash
from torpor import Torpor

FREE = {"input": 0, "output": 0}


@pytest.fixture
def local():
    """Runs a second server, which takes any key."""
    with ScriptedModel(lambda request: turn(LAST_WORD[request.phase])) as model:
        model.key = ""
        yield model
    assert model.complaints == []


@pytest.fixture
def environment(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)

    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return set_variables


def run_as_a_user(world):
    Torpor(world.home.root).creature("moth").run()


def troubles(settings=None):
    findings = check_models([settings or Settings()])
    return " ".join(f"{found.grade}: {found.text}" for found in findings if found.grade != "ok")


@pytest.mark.parametrize("key", [{}, {"key_variable": "LOCAL_KEY"}])
def test_a_local_model_dreams_and_gets_nothing_of_the_account(world, local, environment, key):
    environment(
        ANTHROPIC_API_KEY=world.model.key,
        ANTHROPIC_BASE_URL=world.model.url,
        ANTHROPIC_WORKSPACE_ID="private-workspace",
        ANTHROPIC_CUSTOM_HEADERS="x-gateway-key: private-gateway",
        LOCAL_KEY="its-own",
    )
    world.configure(
        model={"dream": "smol", "effort": "high"},
        dream={"effort": "low"},
        models={"smol": {**FREE, **key, "base_url": local.url}},
    )
    world.script(wake=[bash("true")])
    run_as_a_user(world)
    assert {request.phase for request in world.model.requests} == {Phase.WAKE}
    assert [request.phase for request in local.requests] == [Phase.DREAM]
    assert world.requests()[0].body["output_config"] == {"effort": "high"}
    assert local.requests[0].body["output_config"] == {"effort": "low"}
    assert world.model.headers[0]["x-gateway-key"] == "private-gateway"
    assert local.headers[0]["Authorization"] == f"Bearer {'its-own' if key else 'none'}"
    assert "private" not in str(local.headers[0])


def test_the_anthropic_key_cannot_be_named_for_another_address():
    facts = {"base_url": "http://127.0.0.1:9", "key_variable": "ANTHROPIC_API_KEY"}
    with pytest.raises(TorporError, match="never goes to a model's own base_url"):
        validate({"models": {"smol": facts}}, "torpor.toml")


def test_a_home_of_local_models_needs_no_key(world, local, environment):
    environment(http_proxy="http://127.0.0.1:9", ALL_PROXY="socks://127.0.0.1:9")
    world.configure(model={"default": "smol"}, models={"smol": {**FREE, "base_url": local.url}})
    Torpor(world.home.root).daemon.require_ready()
    with world.records() as records:
        assert troubles(records.settings) == ""
    run_as_a_user(world)
    assert world.ending().data["outcome"] == "slept"


def test_a_missing_key_is_named_before_any_call(world):
    facts = {**FREE, "base_url": "http://127.0.0.1:9", "key_variable": "ROUTER_KEY"}
    world.configure(model={"dream": "routed"}, models={"routed": facts})
    with pytest.raises(TorporError, match="ROUTER_KEY is not set"):
        world.run()
    assert world.model.requests == []


def test_the_fallback_takes_over_a_wake_and_at_once_the_dream(world, local):
    facts = {"input": 1, "output": 1, "base_url": local.url}
    world.configure(model={"fallback": "spare"}, models={"spare": facts})
    world.run(wake=[bash("expr 100 + 1"), *[Failure(529)] * 13], dream=[Failure(529)])
    assert [request.phase for request in local.requests] == [Phase.WAKE, Phase.DREAM]
    assert "101" in local.requests[0].opening
    assert world.ending().data["outcome"] == "slept"
    assert world.alerts() == ["fallback model"]
    replies = world.events(Kind.REPLY)
    assert [event.data["model"] for event in replies] == ["claude-sonnet-5-6", "spare", "spare"]
    with world.records() as records:
        total = sum(event.data["cost_usd"] for event in replies)
        assert records.budget.spent_today() == pytest.approx(total)
    world.run()
    assert len(local.requests) == 2


def test_the_fallback_is_held_to_the_same_caps(world, local):
    facts = {"input": 1000, "output": 1000, "base_url": local.url}
    world.configure(model={"fallback": "dear", "retries": 0}, models={"dear": facts})
    with pytest.raises(TorporError, match="daily cap"):
        world.run(wake=[Failure(529)])
    assert local.requests == []


def test_a_key_without_a_workspace_parks_until_one_is_named(world, environment):
    world.model.workspace = "wrkspc_1"
    environment(ANTHROPIC_AUTH_TOKEN=world.model.key, ANTHROPIC_BASE_URL=world.model.url)
    assert "Set ANTHROPIC_WORKSPACE_ID" in troubles()
    with pytest.raises(TorporError):
        run_as_a_user(world)
    assert "Set ANTHROPIC_WORKSPACE_ID" in world.summary().parked
    environment(ANTHROPIC_WORKSPACE_ID="wrkspc_1")
    assert troubles() == ""
    run_as_a_user(world)
    assert world.ending().data["outcome"] == "slept"


def test_doctor_and_run_both_name_an_address_that_ends_in_v1(world, environment):
    environment(ANTHROPIC_API_KEY=world.model.key, ANTHROPIC_BASE_URL=f"{world.model.url}/v1")
    assert "failed: ANTHROPIC_BASE_URL ends in /v1" in troubles()
    with pytest.raises(TorporError, match="ends in /v1"):
        run_as_a_user(world)


def test_doctor_tries_the_options_of_the_real_request(local, environment):
    environment(ANTHROPIC_API_KEY="any", ANTHROPIC_BASE_URL=local.url)
    local.unknown_fields = {"thinking", "output_config"}
    assert troubles() == ""
    assert "output_config" in troubles(Settings(dream={"effort": "max"}))
    local.counts_tokens = False
    assert troubles().startswith("warning: This server cannot be asked")
    assert local.requests == []


def test_doctor_does_not_take_a_web_page_for_the_api(serve, environment):
    environment(ANTHROPIC_API_KEY="any", ANTHROPIC_BASE_URL=serve(lambda _: "<p>Hello").url)
    assert "does not speak the Messages API" in troubles()


def test_doctor_names_an_untrusted_certificate(serve, environment, tmp_path):
    pem = tmp_path / "server.pem"
    subprocess.run(
        f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
        f"-addext subjectAltName=IP:127.0.0.1 -keyout {pem} -out {pem}".split(),
        check=True,
        capture_output=True,
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    server = serve(lambda _: (200, '{"input_tokens": 9}', {"Content-Type": "application/json"}))
    server.socket = context.wrap_socket(server.socket, server_side=True)
    environment(ANTHROPIC_API_KEY="any", ANTHROPIC_BASE_URL=f"https://{server.address}")
    assert "certificate of 127.0.0.1 is not trusted" in troubles()
    environment(SSL_CERT_FILE=str(tmp_path / "missing"))
    assert "SSL_CERT_FILE or SSL_CERT_DIR cannot be read" in troubles()
    environment(SSL_CERT_FILE=str(pem))
    assert troubles() == ""


@pytest.mark.parametrize(
    ("variables", "address", "expected"),
    [
        ({"ALL_PROXY": "socks5://p:1080"}, "https://api.test", "socks5://p:1080"),
        ({"all_proxy": "socks://p:1080/"}, "https://api.test", "socks5://p:1080/"),
        ({"HTTPS_PROXY": "p:3128", "ALL_PROXY": "socks4://p"}, "https://api.test", "http://p:3128"),
        ({"HTTPS_PROXY": "p:1", "NO_PROXY": "fd00::/8,::1"}, "https://api.test", "http://p:1"),
        ({"HTTPS_PROXY": "p:1", "NO_PROXY": "fd00::/8"}, "https://[fd00::5]:8", None),
        ({"http_proxy": "p:1", "no_proxy": "x, 10.0.0.0/8"}, "http://10.1.2.3:8080", None),
        ({"HTTPS_PROXY": "p:1", "NO_PROXY": ".test"}, "https://api.test", None),
        ({"http_proxy": "p:1"}, "http://localhost:11434", None),
        ({"http_proxy": "p:1"}, "http://[::1]:11434", None),
    ],
)
def test_the_proxy_for_an_address(environment, variables, address, expected):
    environment(**variables)
    proxy = proxy_for(address)
    assert (proxy and proxy.url) == expected


def test_a_proxy_carries_the_request_or_is_named(local, environment):
    environment(ANTHROPIC_API_KEY="any", ANTHROPIC_BASE_URL="http://model.invalid")
    environment(ALL_PROXY=local.url, NO_PROXY="fd00::/8")
    assert troubles() == ""
    assert local.headers[0]["Host"] == "model.invalid"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        environment(ALL_PROXY=f"socks://127.0.0.1:{closed.getsockname()[1]}")
        assert "check the proxy in ALL_PROXY" in troubles()
    environment(ALL_PROXY="socks4://user:hunter2@127.0.0.1:9")
    assert "ALL_PROXY is no proxy" in troubles()
    assert "hunter2" not in troubles()
