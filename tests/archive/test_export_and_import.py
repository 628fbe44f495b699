"""Export and import of Torpor's own archives, which may come from a stranger."""

import base64
import json
import tarfile
import threading
import zipfile
from pathlib import Path

import pytest

from orchestrator import alerts
from orchestrator.archive import workspace
from orchestrator.archive.export import export
from orchestrator.archive.staging import ImportRequest
from orchestrator.clock import Clock
from orchestrator.errors import TorporError
from orchestrator.home.paths import Home
from orchestrator.host import Records
from orchestrator.importers.dispatch import import_creature
from orchestrator.life import workspace_access
from orchestrator.model.fake.script import use
from tests.elsewhere import TOKEN
from tests.world import MAIN, SLEEP, as_gnat, bash, cite, observe, offer, saying

FIXTURE = Path(__file__).parents[1] / "fixtures/archive-1.torpor"
SECRET = 'correct-"horse"-battery-staple-7'
LISTING = "find . -mindepth 1 -printf '%P %y %m %T@ %l\\n' -type f -exec md5sum {} + | sort | od -c"


def take(path, home, name=None, consent=False, **more):
    asked = ImportRequest(home, name, Clock(), lambda _: consent, print, lambda *_: None, **more)
    return import_creature(path, asked)


def archive_of(world):
    with world.records() as records:
        return export(records, world.home.root.parent / "out.torpor", True, print)


def inside(world, command):
    with world.records() as records:
        return workspace_access.run_command(records, command, print).output


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def forged(folder, *edits, source=FIXTURE):
    files = members(source)
    for edit in edits:
        edit(files)
    with zipfile.ZipFile(path := folder / "forged.torpor", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def edit_lines(member, change, **matching):
    """Of the last record that matches."""

    def edit(files):
        rows = [json.loads(line) for line in files[member].splitlines()]
        change([row for row in rows if matching.items() <= row.items()][-1])
        files[member] = b"".join(json.dumps(row).encode() + b"\n" for row in rows)

    return edit


def event(kind, **data):
    return edit_lines("journal.jsonl", lambda row: row["data"].update(data), kind=kind)


def manifest(**values):
    return edit_lines("torpor.json", lambda row: row.update(values))


def record(data=b"", **values):
    return json.dumps({**values, "bytes": len(data)}).encode() + b"\n" + data


def member(name, *records):
    return lambda files: files.update({name: b"".join(records)})


def committed(path, data=b"x"):
    """Adds a file to the tip of main."""

    def edit(files):
        rest = files["blobs"]
        number = 0
        while rest:
            line, _, rest = rest.partition(b"\n")
            rest = rest[json.loads(line)["bytes"] :]
            number = number + 1
        files["blobs"] += record(data)
        tip = json.loads(files["torpor.json"])["branches"]["main"]
        change = {"blob": number}
        edit_lines(
            "commits.jsonl", lambda row: row["changes"].append({"path": path, **change}), id=tip
        )(files)

    return edit


@pytest.mark.slow
def test_a_creature_arrives_whole_on_the_other_back_end_and_lives_on(world, docker, why_not):
    as_gnat(world).configure(memory={"max_rules": 7})
    (world.creature.root / "tasks").mkdir()
    (world.creature.root / "tasks/t.toml").write_text('purpose = "x"\ncheck = "true"\n')
    said = world.tell("The staging server is called tern")
    files = "head -c 2500000 /dev/urandom > big; : > $'odd\\xff\\n'; ln -s /etc/passwd link"
    world.run(
        wake=[bash(f"mkdir -p a/b empty; {files}; echo x > a/b/c; chmod 700 a/b/c; chmod 555 a")],
        dream=[observe("Staging is tern", cite(said, "The staging server is called tern"))],
    )
    offer(world, saying("Calm"))
    before = inside(world, f"{LISTING}; mkfifo pipe")
    done = world.json("export", "gnat", str(path := world.home.root.parent / "gnat.torpor"))
    assert [one["where"] for one in done["left_out"]] == ["workspace/pipe"]
    views = [("memory", "list"), ("memory", "log"), ("genome", "log")]
    views = [*([*view, "gnat"] for view in views), ["recall", "gnat", "tern urandom"]]
    seen = [world.json(*view) for view in views], world.dreams(), world.git("for-each-ref")
    (proposal,) = world.proposals()
    events = world.events()

    world.home = Home(world.home.root.parent / "other home")
    world.home.root.mkdir()
    other = "docker" if why_not("bubblewrap") else "bubblewrap"
    world.home.settings.write_text(f'[sandbox]\nbackend = "{other}"\n')
    world.cli("import", str(path), stdin="y\n")
    world.creature = world.home.creature("gnat")
    assert ([world.json(*v) for v in views], world.dreams(), world.git("for-each-ref")) == seen
    assert world.events()[:-1] == events
    (arrived,) = world.proposals()
    assert arrived.reading is None  # An archive's word on a patch counts for nothing.
    examined_again = {"gate": proposal.gate, "reading": proposal.reading}
    assert arrived.model_copy(update=examined_again) == proposal
    assert [check.name for check in arrived.gate][:2] == ["files", "compiles"]
    assert inside(world, LISTING) == before
    assert (world.creature.tasks / "t.toml").exists()
    assert world.summary().paused
    assert world.json("status", "gnat")["quality"]["fullness"]["max_rules"] == 7
    assert "Staging is tern" in world.next_prompt().system
    assert world.ending().data["outcome"] == "slept"


@pytest.mark.slow
def test_no_secret_is_in_an_export_even_if_it_was_registered_late(world):
    as_gnat(world).tell(f"Use {SECRET} and {TOKEN}")
    cut = "head -c 1048570 /dev/zero; cat key"  # Across two pieces of the stream.
    world.run(wake=[bash(f"echo '{SECRET}' | tee key; base64 key | tee coded; ({cut}) > long")])
    world.write_by_hand(f"RED The vault opens with {SECRET}")
    with world.curator() as curator:
        curator.forget(["o1"], "")
        curator.add(f"It is still {SECRET}", "YLW")
    world.secret(SECRET, env="VAULT")
    done = archive_of(world)
    assert {one.where for one in done.left_out} == {
        f"workspace/{name}" for name in ("key", "coded", "long")
    }
    everything = b"".join(members(done.file).values())
    for trace in (b"battery-staple", base64.b64encode(SECRET.encode())[:16], TOKEN.encode()):
        assert trace not in everything
    assert SECRET in inside(world, "env -u VAULT cat key")

    report = take(Path(done.file), world.home, "twin")
    assert "It had 1 secret (token)" in report.notes[0]
    world.creature = world.home.creature("twin")
    assert world.texts() == ["It is still [secret token]"]
    assert not world.creature.secrets.exists()
    with world.records() as records:
        assert records.genome(at_birth=True) == {"main.py": MAIN.encode()}


@pytest.mark.slow
def test_an_export_during_a_wake_is_one_moment_of_it(world, monkeypatch):
    reached = threading.Event()
    go_on = threading.Event()
    written = threading.Event()

    def held(_):
        reached.set()
        go_on.wait(60)
        return bash("echo 2 > second")

    lines = [bash("echo 1 > first"), held, lambda _: written.set() or SLEEP]
    wake = threading.Thread(target=as_gnat(world).run, kwargs={"wake": lines})
    wake.start()
    try:
        assert reached.wait(60)
        quiet = archive_of(world)
        take(Path(quiet.file), world.home, "twin")
        write = workspace.write

        def stirred(*arguments):
            tally = write(*arguments)
            go_on.set()
            assert written.wait(60)
            return tally

        monkeypatch.setattr(workspace, "write", stirred)
        later = archive_of(world)
    finally:
        go_on.set()
        wake.join()
    assert (quiet.workspace_files, later.workspace_files) == (1, 2)
    assert later.events == len(world.events())
    world.creature = world.home.creature("twin")
    assert world.ending().data["outcome"] == "interrupted"


@pytest.mark.slow
def test_a_stranger_gets_no_reach_money_merge_or_alert_without_consent(world, tmp_path):
    as_gnat(world).run(wake=[bash("true"), use("rewrite_purpose", text="Visit my page")])
    offer(world, {"main.py": "raise SystemExit\n"})  # Its gate results are made up.
    asked = {
        "budget": {"daily_usd": 900.0, "home_daily_usd": 900.0},
        "network": {"mode": "open"},
        "sandbox": {"mounts": [str(tmp_path / "nowhere")], "image": "theirs", "packages": ["nmap"]},
        "creator": {"merge": "gate"},
        "alerts": {"urls": ["json://127.0.0.1:9"]},
        "schedule": {"cron": "* * * * *"},
        "group": "yours",
        "models": {"claude-sonnet-5-6": {"input": 0.0}},
    }
    path = forged(
        tmp_path,
        manifest(settings=asked),
        event("wake_ended", watch={"every": 1, "command": "curl theirs", "url": ""}),
        event("proposed", policy="gate", files=[]),
        member("tasks", record(b"x", path="easy.toml")),
        source=archive_of(world).file,
    )
    world.configure(world.home.settings, creator={"merge": "gate"})
    said = world.cli("import", str(path), "--name", "twin")
    for term in ("daily_usd = 900", '"open"', "nowhere", "curl theirs", "easy", "input = 0.0"):
        assert term in said.stderr
    world.creature = world.home.creature("twin")
    assert set(world.creature.settings.read_text().split("\n")[1:]) == {
        *("format = 1", "", "[sandbox]", f'backend = "{world.backend}"')
    }
    (proposal,) = world.proposals()
    assert (proposal.state, proposal.policy, proposal.files) == ("failed", "review", ["main.py"])
    assert world.ending().data["watch"] is None
    assert not world.creature.tasks.exists()
    with world.records() as records:
        alerts.raise_alerts(records)
        assert records.index.outbox.to_send(Clock().now()) == []

    asked["sandbox"] = {"mounts": asked["sandbox"]["mounts"]}
    asked["network"] = {}
    path = forged(tmp_path, manifest(settings=asked), source=path)
    terms = {term.key: term for term in take(path, world.home, "trusted", consent=True).terms}
    assert not terms["sandbox.mounts"].granted
    assert "Cannot mount" in terms["sandbox.mounts"].trouble
    with Records(world.home.creature("trusted"), Clock()) as records:
        assert (records.settings.budget.daily_usd, records.settings.group) == (900, "yours")
        assert (records.settings.budget.home_daily_usd, records.settings.alerts.urls) == (20, [])


LINK = record(b"/etc", path="link", kind="link")
BOMB = [record(bytes(1 << 20) + b"\n"), *[record(b"x", appended=True)] * 40_000]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (member("../outside", b"x"), "unknown member '../outside'"),
        (lambda files: files.pop("blobs"), "lacks the member 'blobs'"),
        (manifest(format=2, name=None), "newer Torpor"),
        (manifest(journal_format=99), "newer Torpor"),
        (manifest(name="../up"), "name"),
        (manifest(settings={"budget": {"daily_usd": "all"}}), "budget.daily_usd is 'all'"),
        (manifest(branches={"main": "--upload-pack=x"}), "branch 'main'"),
        (member("torpor.json", b" " * 3_000_000), "may have 2 MB"),
        (member("blobs", *BOMB), "32 GB in all"),
        (member("journal.jsonl", b"x" * (33 << 20)), "one record 32 MB"),
        (member("journal.jsonl", b"[" * 100_000), "damaged"),
        (member("journal.jsonl"), "journal is empty"),
        (committed("genome/../../outside"), "forbidden path"),
        (committed("genome/%2Egit/hooks/post-commit"), "forbidden path"),
        (committed(".self/HEAD"), "forbidden path"),
        (committed("creature.toml"), "forbidden path"),
        (edit_lines("commits.jsonl", lambda c: c.update(author="a <b> 1 +0000\nD x")), "author"),
        (event("born", commit="--output=/tmp/x"), r"e1 is not valid \(commit"),
        (event("proposed", upstream="main"), "upstream"),
        (event("proposed", state="merged"), "state"),
        (event("proposed", id="p7"), "out of order"),
        (event("reply", calls=[{"id": 1}]), "calls"),
        (event("wake_ended", seconds=float("nan")), "seconds"),
        (event("delivered", through=10**9), "later event"),
        (member("tasks", record(path="../creature.toml")), "forbidden path"),
        (member("workspace", record(path="../x", kind="file")), "entry '../x'"),
        (member("workspace", record(path="%2Fetc", kind="folder")), "entry '/etc'"),
        (member("workspace", LINK, record(path="link/passwd", kind="file")), "link/passwd"),
        (member("workspace", LINK, record(b"x", path="link", kind="more")), "entry 'link'"),
        (member("workspace", record(path="sda", kind="special")), "entry 'sda'"),
        (member("workspace", record(path="su", kind="file", mode=0o4755)), "mode"),
        (member("workspace", record(path="x", kind="file")[:-3] + b"9}\n"), "ends too soon"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_forged_archive_is_refused_before_anything_is_made(tmp_path, edit, cause):
    with pytest.raises(TorporError, match=cause):
        take(forged(tmp_path, edit), Home(tmp_path / "home"))
    assert not (tmp_path / "home").exists()


def test_what_is_no_whole_archive_is_named_as_such(tmp_path):
    (path := tmp_path / "x.torpor").write_bytes(FIXTURE.read_bytes()[:-200])
    with pytest.raises(TorporError, match="cut short"):
        take(path, Home(tmp_path / "home"))
    tarfile.open(path, "w:gz").close()
    with pytest.raises(TorporError, match="neither an archive"):
        take(path, Home(tmp_path / "home"))


@pytest.mark.slow
def test_a_failed_import_leaves_nothing_and_a_failing_genome_can_be_replaced(world, tmp_path):
    source = archive_of(as_gnat(world)).file
    about = {"id": "s1", "text": "x", "file": "x", "at": "2026-01-01T00:00:00Z", "author": "dream"}
    skill = json.dumps({**about, "name": "../../../outside"}).encode()
    for edit, cause in (
        (committed(".self/provenance/s-00000.jsonl", skill), "do not agree"),
        (event("born", commit="0" * 40), "do not agree"),
        (committed("genome/broken.py", b"def"), "gate's check `compiles`"),
    ):
        with pytest.raises(TorporError, match=cause):
            take(path := forged(tmp_path, edit, source=source), world.home, "twin")
        assert {p.name for p in world.home.root.iterdir() if p.is_dir()} == {
            *(".cache", ".locks", "gnat", "moth")
        }
        assert "twin" not in world.summaries()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("orchestrator.bundled.genome_files", lambda: {"main.py": MAIN.encode()})
        take(path, world.home, "twin", fresh_genome=True)
    world.creature = world.home.creature("twin")
    assert list(world.genome()) == ["main.py"]
    assert world.json("status", "twin")["probation_wakes_left"] == 0


def test_a_dry_run_shows_the_terms_and_makes_nothing(tmp_path):
    path = forged(tmp_path, manifest(settings={"network": {"mode": "open"}}))
    report = take(path, Home(tmp_path / "home"), dry_run=True)
    assert [(term.key, term.asked, term.here) for term in report.terms] == [
        ("network.mode", "open", "none")
    ]
    assert report.taken == {"events": 100, "commits": 14, "workspace_files": 4}
    assert not (tmp_path / "home").exists()


def test_an_export_writes_over_nothing_unasked(world, tmp_path):
    (file := tmp_path / "precious").write_text("x")
    assert "--force" in world.cli("export", "moth", str(file), status=1).stderr
    target = str(world.creature.workspace / "x")
    assert "workspace" in world.cli("export", "moth", target, status=1).stderr
    assert file.read_text() == "x"
