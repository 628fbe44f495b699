"""One life that makes every command and route answer, and every kind of event happen.

The record of a release holds the shapes that this gave. So add steps freely, and take none away.
"""

import json
import time
from collections import defaultdict

from orchestrator import bundled
from orchestrator.clock import Clock
from orchestrator.home.paths import Home
from orchestrator.host import Records
from orchestrator.model.prices import Usage
from orchestrator.model.script import Failure, Turn, use
from tests.compatibility import inputs, outputs
from tests.compatibility.driver import Driver, bash, cite_result

CREATURE = "/api/creatures/{name}"
_OVERHEARING = '''"""Runs the minimal genome, and copies what the host says into the workspace."""

import sys
import types


def readline():
    line = sys.__stdin__.readline()
    with open("/creature/workspace/heard.jsonl", "a") as file:
        file.write(line)
    return line


sys.stdin = types.SimpleNamespace(readline=readline)
import minimal
'''
_SKILL = "---\nname: count-tides\ndescription: Counts the tides.\n---\n\nRun wc -l tides.\n"


def play(folder, backend):
    """Gives the tables of what came out, by name."""
    with Driver(folder, backend) as torpor:
        _spawn(torpor)
        _wake_and_dream(torpor)
        heard = _overheard(torpor)
        with torpor.web():
            _fill_memory(torpor)
            _read_memory(torpor)
            _curate(torpor)
            _propose(torpor)
            _move(torpor)
            _decide(torpor)
            _change_genome(torpor)
            _steer(torpor)
        with torpor.up():
            _leave_alone(torpor)
            _look_around(torpor)
            pages = _visit_pages(torpor)
        _configure(torpor)
        payloads = _payloads(torpor)
        torpor.json("destroy", "moth", "--yes")
    return {
        "answers": outputs.shapes(torpor.answers),
        "pages": pages,
        "events": outputs.shapes(payloads),
        "host_messages": outputs.shapes(heard),
    }


def _spawn(torpor):
    """The gate is quick for gnat, whose genome has no tests."""
    genome = torpor.folder / "genome"
    genome.mkdir()
    (genome / "main.py").write_text(_OVERHEARING)
    minimal = bundled.CHECKOUT / "docs/examples/minimal/main.py"
    (genome / "minimal.py").write_text(minimal.read_text())
    with (torpor.home / "torpor.toml").open("a") as file:
        file.write("[creator]\nmax_waiting = 20\n[watch]\nmin_seconds = 1\n")
        file.write("[night]\nmin_sightings = 2\nmin_contexts = 1\nmin_days = 1\nmin_score = 0\n")
    common = ("--purpose", "Count the tides.", "--group", "shore")
    torpor.json("spawn", "gnat", *common, "--genome", genome, "--schedule", "0 0 29 2 *")
    torpor.json("spawn", "moth", *common)
    torpor.run("secret set", "gnat", "tides", "--url", torpor.model.url, stdin="a-long-token-1")
    torpor.run("secret set", "gnat", "moon", "--env", "MOON", stdin="a-long-token-2")
    torpor.json("secret list", "gnat")
    torpor.lines("demo")


def _wake_and_dream(torpor):
    message = torpor.json("tell", "gnat", "Good morning.")["id"]

    def judge(request):
        evidence = cite_result(request)
        invented = [evidence[0] | {"quote": "words that nothing printed"}]
        check = "test -s tides"
        return [
            use("verdict", claim="There are two.", verdict="refuted", evidence=evidence),
            use("observe", text="It lists three.", tier="YLW", evidence=evidence, check=check),
            use("observe", text="The list is there.", tier="YLW", evidence=evidence, check="true"),
            use("observe", text="The moon is full.", tier="YLW"),
            use("observe", text="It is done.", tier="YLW", evidence=invented),
            use("set_rule", text="When counting, use wc.", evidence=evidence),
            use("dismiss", event=message, reason="It is a greeting."),
        ]

    torpor.script(
        wake=[
            Failure(529, headers={"retry-after": "0"}),
            Turn(text="Let me think."),
            Turn([bash("seq 3 > tides; ln -s tides link")], usage=Usage(150_000, 10)),
            [use("mail", to="moth", text="Three tides."), use("ask", question="Which coast?")],
        ],
        dream=[
            bash("cksum < tides"),
            judge,
            use("finish_dream", reflection="Miscounted.", notes="- Lesson: It lists three."),
        ],
    )
    torpor.lines("run", "gnat")
    torpor.json("status", "gnat")


def _overheard(torpor):
    copy = torpor.folder / "workspace"
    torpor.run("shell", "gnat", "mkfifo pipe")  # So that the copy leaves something out.
    torpor.json("cp", "gnat:.", copy)
    heard = defaultdict(list)
    for line in (copy / "heard.jsonl").read_text().splitlines():
        message = json.loads(line)
        heard[f"{message['type']}, version {message['v']}"].append(message)
    return heard


def _fill_memory(torpor):
    memory = torpor.home / "gnat/.self"
    (memory / "skills/count-tides").mkdir(parents=True)
    (memory / "skills/count-tides/SKILL.md").write_text(_SKILL)
    with (memory / "observations.md").open("a") as file:
        file.write("YLW 2020-01-01 The harbour was dredged.\n")
        for pier in ("north", "south", "east", "west", "old", "new"):
            file.write(f"YLW The tide gauge stands on the {pier} pier of the harbour.\n")
    torpor.json("memory add", "gnat", "Spring tides follow a full moon.")
    for claim in ("Gulls come at noon.", "Fog lifts late.", "Nets tear.", "Ropes fray."):
        torpor.json("memory sight", "gnat", claim)
    torpor.json("memory sight", "gnat", "Gulls come at noon.")
    torpor.json("memory report", "gnat")
    torpor.api(f"GET {CREATURE}/memory/report")
    torpor.run("shell", "gnat", "rm tides")  # So that a check fails.
    torpor.json("memory night", "gnat")

    ids = [entry["id"] for entry in torpor.json("memory list", "gnat") if "gauge" in entry["text"]]
    insight = {"pattern": "Gauges stand on piers.", "advice": "Look there.", "confidence": 0.9}
    answer = use(
        "finish_reflection",
        summary="The gauge cannot be everywhere.",
        contradictions=[{"keep": ids[0], "retire": id, "reason": "Moved."} for id in ids[2:]],
        insights=[insight | {"sources": ids[:2]}, insight | {"sources": ids[:1]}],
        upgrades=[{"id": "o2", "when": "the list is wanted", "do": "look in the workspace"}],
    )
    torpor.script(reflection=[answer])
    torpor.json("reflect", "gnat")


def _read_memory(torpor):
    entries = torpor.json("memory list", "gnat")
    told = {
        "gnat": ("o1", "o2", "o4", entries[-2]["id"], entries[-1]["id"], "c2", "purpose"),
        "demo": ("o1", "o3"),
    }
    for name, ids in told.items():
        for id in ids:
            torpor.json("memory why", name, id)
            torpor.api(f"GET {CREATURE}/memory/{{id}}", name=name, id=id)
    torpor.json("memory list", "demo")
    torpor.api(f"GET {CREATURE}/memory", name="demo")
    for command in ("memory held", "memory report", "status"):
        torpor.json(command, "gnat")
    for part in ("", "/held", "/report", "/rules", "/skills"):
        torpor.api(f"GET {CREATURE}/memory{part}")
    torpor.api(f"GET {CREATURE}")
    torpor.api(f"GET {CREATURE}/memory/tiers", days=2)
    torpor.json("recall", "gnat", "tides", "--limit", 100)
    torpor.api(f"GET {CREATURE}/recall", q="tides", limit=100)
    torpor.json("pool list", "shore")
    torpor.json("pool remove", "shore", 1)


def _curate(torpor):
    held = [hold["id"].removeprefix("h") for hold in torpor.json("memory held", "gnat")]
    entries = {entry["text"]: entry["id"] for entry in torpor.json("memory list", "gnat")}
    facts = (entries["The harbour was dredged."], entries["Spring tides follow a full moon."])
    report = torpor.json("memory report", "gnat")
    claims = {claim["text"]: claim["id"] for claim in report["ready"] + report["waiting"]}
    steps = [
        ("accept", held[0], held[1]),
        ("decline", held[2], held[3]),
        ("pin", *facts),
        ("unpin", *facts),
        ("keep", claims["Fog lifts late."], claims["The moon is full."]),
        ("reject", claims["Nets tear."], claims["Ropes fray."]),
        ("forget", *facts),
    ]
    for action, one, other in steps:
        by_command = torpor.json(f"memory {action}", "gnat", one)
        by_route = torpor.api(f"POST {CREATURE}/memory/{{id}}/{action}", id=other)
    torpor.json("memory undo", "gnat", by_command["id"])
    torpor.api(f"POST {CREATURE}/changes/{{id}}/undo", id=by_route["id"])
    torpor.json("memory log", "gnat")
    torpor.api(f"GET {CREATURE}/memory/log", last=100)


def _proposal(torpor, word):
    greeting = torpor.answers["torpor tell"][0]
    evidence = [{"event": greeting["id"], "quote": greeting["text"]}]
    edit = bash(f"sed -i 's/You are a/{word}. You are a/' /creature/genome/minimal.py")
    finish = use("finish_evaluation", title=word, diagnosis="It hurries.", evidence=evidence)
    notes = [
        use("observe", text=f"{word} is good advice.", tier="YLW", evidence=evidence),
        use("retire", id="o999", reason="There is none, so this is refused."),
    ]
    torpor.script(creator=[[edit, *notes], finish])
    return torpor.json("evaluate", "gnat", "Why the hurry?")["proposal"]


def _propose(torpor):
    torpor.json("tasks examples")
    torpor.json("tasks list", "gnat")
    for task in sorted((torpor.home / "tasks.d").glob("*.toml"))[1:]:
        task.unlink()
    id = _proposal(torpor, "Listen")
    torpor.json("trial", "gnat", id, "--runs", 1)
    torpor.json("review")
    torpor.json("review", "gnat", id, form="one proposal")
    torpor.api(f"GET {CREATURE}/proposals/{{id}}", id=id)


def _decide(torpor):
    route = f"POST {CREATURE}/proposals/{{id}}"
    revised = torpor.json("edit", "gnat", "p1")
    torpor.json("reject", "gnat", revised["id"], "--why", "No.")
    torpor.api(f"{route}/reject", name="demo", id="p1", why="No.")
    torpor.json("send-back", "gnat", _proposal(torpor, "Wait"), "--why", "Again.")
    torpor.api(f"{route}/send-back", name="twin", id="p1", why="Again.")
    id = _proposal(torpor, "Breathe")
    torpor.api(f"{route}/approve", id=id)
    torpor.api(f"{route}/rollback", id=id, why="Worse.")
    torpor.json("approve", "gnat", _proposal(torpor, "Rest"), "--yes")
    torpor.lines("run", "gnat")
    torpor.json("genome diff", "gnat")
    torpor.json("rollback", "gnat", "--why", "Worse.")


def _change_genome(torpor):
    main = torpor.home / "gnat/genome/main.py"
    main.write_text("this is no Python")
    torpor.json("genome check", "gnat", status=1)
    main.write_text(_OVERHEARING + "# Edited by hand.\n")
    torpor.json("genome check", "gnat")
    newer = torpor.folder / "newer"
    torpor.json("genome extract", "gnat", newer)
    (newer / "notes.py").write_text('"""Nothing yet."""\n')
    torpor.json("genome upgrade", "gnat", "--from", newer)
    torpor.json("genome upgrade", "moth", form="up to date")
    torpor.json("genome log", "gnat")


def _move(torpor):
    archive = torpor.folder / "gnat.torpor"
    uncommitted = torpor.home / "gnat/genome/draft.py"
    uncommitted.write_text("# An export leaves this out.\n")
    torpor.json("export", "gnat", archive)
    uncommitted.unlink()
    torpor.json("import", archive, "--name", "twin", "--accept")
    notes = torpor.folder / "MEMORY.md"
    notes.write_text("# Memory\n\n- The ferry leaves at nine on weekdays.\n")
    torpor.json("import", notes, "--name", "heir", "--purpose", "Sail.", form="another system")
    torpor.json("fork", "gnat", "sprout", "--paused")


def _steer(torpor):
    given = {"purpose": "Idle.", "budget": 1, "model": "claude-sonnet-5-6", "allow": ""}
    torpor.api("POST /api/creatures", body={"name": "midge", "schedule": "0 0 29 2 *"} | given)
    torpor.json("resume", "--all", form="all")
    torpor.json("pause", "--all", form="all")
    for action in ("resume", "wake", "pause"):
        torpor.json(action, "gnat")
        torpor.api(f"POST {CREATURE}/{action}")
    torpor.api(f"POST {CREATURE}/tell", name="midge", text="Good evening.")
    torpor.api(f"POST {CREATURE}/tell", status=400, text="")
    torpor.api(f"GET {CREATURE}", status=404, name="nobody")


def _leave_alone(torpor):
    """Only the orchestrator looks at a watch, and parks a creature."""

    def wait_for(name, **wanted):
        end = time.monotonic() + 120
        while True:
            status = torpor.request(f"GET {CREATURE}", name=name).json()
            if wanted.items() <= status.items():
                return
            assert time.monotonic() < end, f"Waited in vain for {wanted}: {status}"
            time.sleep(0.5)

    sleep = use("sleep", seconds=9999, summary="Watching.", watch_command="date", watch_every=1)
    torpor.script(wake=[bash("ls"), sleep])
    torpor.api(f"POST {CREATURE}/resume", name="moth")
    wait_for("moth", wakes=2, state="asleep")
    torpor.json("config set", "midge", "budget.lifetime_usd", 0)
    torpor.api(f"POST {CREATURE}/resume", name="midge")
    wait_for("midge", state="parked")


def _look_around(torpor):
    for command in ("ls", "cost", "digest", "proposals", "metrics"):
        torpor.json(command)
    torpor.json("evaluations", "gnat")
    torpor.lines("dreams", "gnat")
    for path in ("creatures", "needs", "proposals"):
        torpor.api(f"GET /api/{path}")
    torpor.api("GET /api/digest", since="2d")
    torpor.api("GET /api/cost", days=2, creature="gnat")
    for path in ("dreams", "evaluations", "figures"):
        torpor.api(f"GET {CREATURE}/{path}", last=100)
    torpor.api(f"GET {CREATURE}/proposals")
    torpor.api(f"GET {CREATURE}/timeline", before="e9999", limit=100)
    torpor.api(f"GET {CREATURE}/events", after="e1", limit=5)
    torpor.api(f"GET {CREATURE}/events/{{id}}", id="e1")
    torpor.stream(f"GET {CREATURE}/stream", "midge")
    torpor.stream("GET /creatures/{name}/stream", "midge")


def _visit_pages(torpor):
    """Gives the status of each page, and of each form when it has a field too many."""
    ids = {"events": "e1", "memory": "o1", "proposals": "p1", "changes": "dream-1"}
    statuses = {}
    for route in inputs.routes():
        if inputs.SEPARATOR in route or " /api/" in route or route.endswith("/stream"):
            continue
        id = next((id for word, id in ids.items() if f"/{word}/" in route), "")
        given = {"no_such_field": 1} if route.startswith("POST") else {}
        statuses[route] = [str(torpor.request(route, id=id, **given).status_code)]
    sent = torpor.request("POST /creatures/{name}/tell", text="Good night.")
    statuses["POST /creatures/{name}/tell, accepted"] = [str(sent.status_code)]
    return statuses


def _configure(torpor):
    torpor.json("doctor")
    torpor.json("config")
    torpor.json("config show", "gnat")
    torpor.json("config get", "budget.daily_usd")
    torpor.json("config unset", "midge", "budget.lifetime_usd")
    # An allowlist needs Docker. This creature never wakes, so the proxy's part is played here.
    torpor.run("config set", "sprout", "sandbox.backend", "docker")
    torpor.json("allow", "sprout", "example.org")
    with Records(Home(torpor.home).creature("sprout"), Clock()) as records:
        records.note_refused(["example.net"])
    torpor.json("status", "sprout")


def _payloads(torpor):
    payloads = defaultdict(list)
    for name in ("demo", "gnat", "moth", "midge", "twin", "heir", "sprout"):
        for event in torpor.lines("logs", name):
            payloads[event["kind"]].append(event["data"])
    return payloads
