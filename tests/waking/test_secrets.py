"""Secrets: usable, unreadable, and absent from everything that is kept or sent."""

from functools import partial

import pytest

from orchestrator.journal.events import Kind, Phase
from orchestrator.model.fake.script import use
from tests.world import bash, last_result, observe

TOKEN = "zq7Kx9/vW3pL+m5Rt8Yh2Nc4"


def kept_or_sent(world):
    history = world.git("log", "--all", "-p")
    return str([request.body for request in world.model.requests]) + str(world.events()) + history


def test_a_printed_secret_is_in_no_request_journal_or_memory_and_files_are_untouched(
    world, backend
):
    world.cli("secret", "set", "moth", "token", "--env", "TOKEN", stdin=f"\ufeff{TOKEN}\r\n")
    assert world.creature.secrets.stat().st_mode & 0o777 == 0o600
    assert TOKEN not in world.cli("secret", "list", "moth", "--json").stdout
    inspected = []

    def look(_):
        inspected.extend(world.containers())
        return bash('printf "%5990s%s%9000s%s%5990s" "" "$TOKEN" "" "$TOKEN" ""')

    world.tell(f"Use {TOKEN} for that")
    world.run(
        wake=[
            bash("echo $TOKEN | tee kept; cat /creature/secrets.json ../../secrets.json"),
            look,
            use("sleep", seconds=9, summary=f"It is {TOKEN}"),
        ],
        dream=[bash("cat kept; echo [$TOKEN]")],
    )
    assert world.results()[0].startswith("[secret token]\ncat:")
    assert world.results(Phase.DREAM)[0].endswith("[secret token]\n[]")
    assert (world.creature.workspace / "kept").read_text() == f"{TOKEN}\n"
    assert inspected
    everything = kept_or_sent(world) + str(inspected)
    assert TOKEN[:6] not in everything
    assert TOKEN[-6:] not in everything


def test_memory_refuses_a_registered_secret_that_a_model_pieced_together(world):
    world.secret(TOKEN, env="TOKEN")
    world.run(wake=[use("set_rule", text=f"Use {TOKEN}")], dream=[observe(f"It is {TOKEN}")])
    assert "operator's secrets" in world.results()[0]
    assert TOKEN not in str(world.events()) + world.git("log", "-p")
    assert "secrets" in world.cli("memory", "add", "moth", f"It is {TOKEN}", status=1).stderr


def test_the_host_adds_a_credential_only_for_its_service_and_follows_no_redirect(world, serve):
    elsewhere = serve(lambda _: "Thanks")
    routes = {"/v1/moved": (302, "", {"Location": elsewhere.url})}
    forge = serve(
        lambda seen: routes.get(seen.path) or f"pull 7 is open {seen.headers['Authorization']}"
    )
    world.secret(TOKEN, url=f"{forge.url}/v1/")
    outside = ["/v1/../admin", "/v1/%2e%2e/admin", "/v1x", "/v2", f"@{elsewhere.address}/v1"]
    refused = [elsewhere.url, *(forge.url + path for path in outside)]
    world.run(
        wake=[
            [use("http", method="post", url=f"{forge.url}/v1/pulls", body='{"a": 1}')],
            [use("http", url=f"{forge.url}/v1/moved"), bash("env | grep -c zq7")],
            [use("http", url=url) for url in refused],
        ],
        dream=[
            use("http", method="POST", url=f"{forge.url}/v1/pulls/7", body="x"),
            lambda r: observe("The pull request is open", last_result(r, "pull 7 is open Bearer")),
        ],
    )
    posted, moved, variables, *refusals = world.results()
    assert posted.endswith("pull 7 is open Bearer [secret token]")
    assert (moved.split("\n")[1], variables[0], elsewhere.seen) == ("HTTP 302", "0", [])
    assert len(refusals) == len(refused)
    assert [(seen.method, seen.body) for seen in forge.seen] == [
        ("POST", b'{"a": 1}'),
        ("GET", b""),
        ("GET", b""),
    ]
    assert forge.seen[0].headers["Authorization"] == f"Bearer {TOKEN}"
    assert world.memory().observations["o1"].basis == "checked"
    assert world.events(Kind.ACTION)[0].data["input"]["url"].endswith("/v1/pulls")
    assert TOKEN not in kept_or_sent(world)


@pytest.mark.slow
def test_a_401_alerts_once_for_each_token(world, serve):
    forge = serve(lambda _: (401, "Expired", {}))
    world.secret(TOKEN, url=forge.url)
    world.run(wake=[use("http", url=forge.url)] * 2)
    assert world.alerts() == ["token"]
    world.cli("secret", "set", "moth", "token", stdin="a-newer-token")
    world.run(wake=[use("http", url=forge.url)])
    assert world.alerts() == ["token"] * 2
    assert forge.seen[-1].headers["Authorization"] == "Bearer a-newer-token"


@pytest.mark.parametrize(
    ("options", "value", "cause"),
    [
        ([], TOKEN, "Say how it is used"),
        (["--url", "https://me:pw@example.org"], TOKEN, "--url must be a base"),
        (["--url", "https://example.org"], "line one\nline two", "one line of ASCII"),
        (["--env", "A"], "short", "8 to 16,000 characters"),
        (["--env", "PATH"], TOKEN, "The sandbox needs"),
    ],
)
def test_a_secret_that_could_not_work_is_not_stored(world, options, value, cause):
    assert (
        cause in world.cli("secret", "set", "moth", "key", *options, stdin=value, status=1).stderr
    )
    assert not world.creature.secrets.exists()


def test_http_takes_a_body_as_json_and_drops_no_input_in_silence(world, serve):
    forge = serve(lambda _: "Done")
    world.secret(TOKEN, url=forge.url)
    post = partial(use, "http", method="POST", url=forge.url)
    world.run(wake=[[post(body={"a": 1}), post(json={"a": 2}), post(body="\ud800")]])
    assert "`json`" in world.results()[1]
    assert [seen.body for seen in forge.seen] == [b'{"a": 1}', "\ufffd".encode()]
