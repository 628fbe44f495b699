"""The OpenAPI description, held against what the server really does."""

import shutil

import pytest

from orchestrator import bundled
from orchestrator.web.app import make_app
from orchestrator.web.rendering import Templates
from orchestrator.web.routing import Site
from tests.dashboard import MOTH, script_a_refuted_claim
from tests.web.openapi_check import problems, resolve
from tests.world import (
    FINISH,
    SLEEP,
    as_gnat,
    bash,
    hold_retirement,
    observe,
    offer,
)

ONE = "/creatures/{name}"
ENTRY = f"{ONE}/memory/{{id}}"
PROPOSAL = f"{ONE}/proposals/{{id}}"


def operations(document):
    return {(method, path) for path, methods in document["paths"].items() for method in methods}


class CheckingClient:
    """Makes requests, and checks each answer against the description that the server gives."""

    def __init__(self, site, name):
        self.site = site
        self.name = name
        self.document = site.api("/openapi.json")
        self.succeeded = set()

    def __call__(self, method, route, id=None, status=200, **values):
        path = f"/api{route}"
        operation = self.document["paths"][path][method]
        url = path.format(name=self.name, id=id)
        if method == "get":
            assert values.keys() <= {parameter["name"] for parameter in operation["parameters"]}
            response = self.site.get(url, params=values)
        else:
            if values:
                body = operation["requestBody"]["content"]["application/json"]["schema"]
                assert values.keys() <= body["properties"].keys()
            response = self.site.post(url, json=values)
        assert response.status_code == status, response.text
        content = resolve(self.document, operation["responses"][str(status)])["content"]
        schema = content[response.headers["content-type"]]["schema"]
        assert problems(self.document, schema, response.json()) == [], path
        if status == 200 and response.json():  # An empty list would fit any schema of a list.
            self.succeeded.add((method, path))
        return response.json()


def test_the_description_has_every_route_of_the_api_and_no_other(world, site):
    app = make_app(Site(world.home, world.clock), Templates(world.clock)).app
    served = {
        (method.lower(), route.path)
        for route in app.routes
        if route.path.startswith("/api/")
        for method in route.methods - {"HEAD"}
    }
    document = site.api("/openapi.json")
    assert operations(document) == served
    names = {document["paths"][path][method]["operationId"] for method, path in served}
    assert len(names) == len(served) > 40


def test_the_description_gives_inputs_with_their_limits_and_the_token(site):
    document = site.api("/openapi.json")
    recall = document["paths"][f"/api{ONE}/recall"]["get"]["parameters"]
    assert [(each["name"], each["in"], each["required"]) for each in recall] == [
        ("name", "path", True),
        ("q", "query", True),
        ("limit", "query", False),
    ]
    assert (recall[2]["schema"]["default"], recall[2]["schema"]["maximum"]) == (10, 1000)
    body = document["paths"][f"/api{ONE}/memory"]["post"]["requestBody"]
    assert body["content"]["application/json"]["schema"]["required"] == ["text"]
    ((scheme,),) = document["security"]
    assert document["components"]["securitySchemes"][scheme]["scheme"] == "bearer"


@pytest.mark.slow
def test_every_answer_fits_its_description(world, server_key, task, site):
    as_gnat(world)
    script_a_refuted_claim(world, finish=[observe("Tides turn."), FINISH])
    world.run()
    skill = world.creature.memory / "skills" / "tidy"
    skill.mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: tidy\ndescription: Tidies up.\n---\nSweep.\n")
    call = CheckingClient(site, "gnat")

    call("post", f"{ONE}/memory", text="Run the whole suite.", rule=True)
    for text in ("Never deploy on Fridays.", "The harbour closes at nine."):
        added = call("post", f"{ONE}/memory", text=text, tier="RED")
        hold_retirement(world, added["changes"][0]["id"])
    for number in range(3):
        offer(world, {f"notes{number}.md": "Notes\n"})
    call("post", f"{ONE}/evaluate", question="Is all well?", status=400)
    call("post", f"{PROPOSAL}/reject", "p3", why="No.")
    call("post", f"{PROPOSAL}/send-back", "p2", why="Say more.")
    call("post", f"{ONE}/evaluate", question="Is all well?")
    world.script(wake=[bash("touch done"), SLEEP])
    call("post", f"{PROPOSAL}/trial", "p1", runs=1)

    call("post", f"{ONE}/messages", text="See this.", files={"a.txt": "aGk="}, key="k1")
    call("post", f"{ONE}/stop")
    call("post", f"{ONE}/purpose", text="Watch the tides.")
    world.handle.workspace.run("git init -q && git commit -q --allow-empty -m First")
    call("post", f"{ONE}/triggers", cron="0 8 * * *", text="Report.")
    call("post", f"{ONE}/triggers", webhook=True)
    call("post", f"{ONE}/triggers/{{id}}/remove", "t2")
    call("post", f"{ONE}/app/grant")
    call("post", f"{ONE}/app/start", command="sleep 60")
    call("post", f"{ONE}/app/stop")
    call("post", f"{ONE}/app/revoke")
    (world.creature.root / "app/output.log").write_text("A line of its log\n")

    world.secret("a-token-for-it", url="http://127.0.0.1:9")
    call("post", f"{ONE}/permissions", permission="http:token:POST", value="ask")

    special = {f"/api{ONE}/stream", f"/api{ONE}/recall"}
    ids = {f"{ONE}/events/{{id}}": "e2", ENTRY: "o1", PROPOSAL: "p1"}
    call("post", f"{ONE}/pages", page="tides", text="High water is at six.")
    ids[f"{ONE}/pages/{{id}}"] = "tides"
    shutil.copytree(bundled.CHECKOUT / "tests/fixtures/exam-1", world.home.exams / "x1")
    ids["/exams/{id}"] = "x1"
    ids["/decisions/{id}"] = call("get", "/decisions")[0]["id"]
    for method, path in sorted(operations(call.document)):
        if method == "get" and path not in special:
            route = path.removeprefix("/api")
            call("get", route, ids.get(route))
    call("get", f"{ONE}/recall", q="fail")
    call("post", f"{ONE}/pages/{{id}}/remove", "tides")
    call("get", ENTRY, "o99", status=404)

    first, second = call("get", f"{ONE}/memory/held")
    call("post", f"{ENTRY}/accept", first["id"])
    call("post", f"{ENTRY}/decline", second["id"])
    hold_retirement(world, "o1")
    call("post", "/decisions/{id}", call("get", "/decisions")[-1]["id"], choice="decline")
    kept, rejected, *_ = [claim.id for claim in world.handle.memory.candidates()]
    call("post", f"{ENTRY}/keep", kept)
    call("post", f"{ENTRY}/reject", rejected, why="Wrong.")
    call("post", f"{ENTRY}/pin", "o1")
    call("post", f"{ENTRY}/unpin", "o1")
    forgotten = call("post", f"{ENTRY}/forget", "o1")
    call("post", f"{ONE}/changes/{{id}}/undo", forgotten["id"])
    call("post", f"{PROPOSAL}/approve", "p1")
    call("post", f"{PROPOSAL}/rollback", "p1")
    call("post", f"{ONE}/tell", text="Hello")
    for verb in ("pause", "resume", "wake", "fork"):
        call("post", f"{ONE}/{verb}")
    call("post", "/creatures", name="wasp", purpose="Sting")
    assert operations(call.document) - call.succeeded == {("get", f"/api{ONE}/stream")}


def test_the_stream_sends_what_is_described(site):
    document = site.api("/openapi.json")
    answer = document["paths"][f"/api{ONE}/stream"]["get"]["responses"]["200"]
    message = answer["content"]["text/event-stream"]["x-itemSchema"]
    (event,) = site.listen(1, "?after=e0")
    assert problems(document, message["properties"]["data"]["contentSchema"], event) == []


def test_the_check_notices_an_answer_that_does_not_fit(site):
    document = site.api("/openapi.json")
    schema = {"$ref": "#/components/schemas/Status"}
    status = site.api(MOTH)
    del status["name"]
    status |= {"wakes": "3", "mood": "calm"}
    assert problems(document, schema, status) == [
        "answer.name is missing",
        "answer.wakes is no integer",
        "answer.mood is not described",
    ]
