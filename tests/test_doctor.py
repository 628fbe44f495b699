"""The `doctor` command."""

import json


def findings(world, status, **environment):
    found = json.loads(world.cli("doctor", "--json", status=status, **environment).stdout)
    return {finding["check"]: finding for finding in found}


def test_doctor_passes_a_sound_machine_without_a_model_call(world, backend):
    found = findings(world, 0)
    assert {found[check]["grade"] for check in ("image", "mounts", "key", "model", "price")} == {
        "ok"
    }
    assert world.model.requests == []
    assert not list(world.home.root.glob(".doctor*"))


def test_doctor_names_each_fault_and_its_cure(world, phone):
    world.configure(model={"default": "claude-nonesuch"}, sandbox={"backend": "docker"})
    world.configure(world.home.settings, alerts={"urls": ["carrier-pigeon"]})
    world.model.unknown.add("claude-nonesuch")
    no_engine = {"DOCKER_HOST": "unix:///nonexistent/docker.sock"}
    found = findings(world, 1, **no_engine)
    cures = {
        "engine": "Start Docker",
        "model": "Check its name",
        "price": "add a section",
        "alerts": "no Apprise URL",
    }
    for check, cure in cures.items():
        assert found[check]["grade"] == "failed"
        assert cure in found[check]["text"]
    assert (
        "did not accept the key"
        in findings(world, 1, ANTHROPIC_API_KEY="wrong", **no_engine)["model"]["text"]
    )
