"""What a wake's prompt says about memory, and what the creature can put into it."""

import pytest

from orchestrator.model.fake.script import use
from tests.world import bash, nap, observe, rulings, shown


def test_the_prompt_explains_the_tiers_names_a_source_and_has_the_briefing_once(world):
    (world.creature.workspace / "NOTES").write_text("Releases go out on Mondays")
    post_mortem = "\n".join(f"{number}. {'It went wrong. ' * 6}" for number in range(200))
    world.run(
        wake=[[bash("cat NOTES"), use("diary", text=post_mortem)], nap(3600, summary="Go on at 7")],
        dream=[lambda r: observe("NOTES says Mondays", shown(r, "Releases go out on Mondays"))],
        referee=[rulings(True)],
    )
    assert post_mortem.strip() in (world.creature.memory / "diary.md").read_text()
    request = world.next_prompt()
    assert "YLW until something supersedes it" in request.system
    assert ', $ cat NOTES): "Releases go out on Mondays"' in request.system
    assert (request.system + request.opening).count("Go on at 7") == 1


@pytest.mark.slow
def test_a_linters_success_does_not_enter_as_a_green_suite(world):
    (world.creature.workspace / "ruff").write_text("echo 'All checks passed!'")
    world.run(
        wake=[bash("sh ruff check .")],
        dream=[lambda r: observe("The suite is green", shown(r, "All checks passed!"), "RED")],
        referee=[rulings(False)],
    )
    assert "> $ sh ruff check ." in world.model.requests[-1].opening
    assert "The suite is green" not in world.prompt()
