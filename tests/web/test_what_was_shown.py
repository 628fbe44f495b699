"""A form acts on what its page showed, and on nothing that has taken its place."""

import html
import re

import pytest

from orchestrator.model.fake.script import use
from tests.dashboard import MOTH
from tests.decisions.test_decisions import hold
from tests.world import hold_retirement


def form_for(site, page, action):
    """Gives the hidden fields of a page's form, as a browser would send them."""
    form = re.search(rf'(?s)<form[^>]* action="{action}".*?</form>', site.get(page).text)
    fields = re.findall(r'<input type="hidden" name="(.*?)" value="(.*?)">', form[0])
    return {name: html.unescape(value) for name, value in fields}


@pytest.mark.slow
@pytest.mark.parametrize("verb", ["accept", "decline"])
def test_a_held_change_that_was_replaced_is_not_decided_unseen(world, site, verb):
    action = f"{MOTH}/memory/purpose/{verb}"
    world.configure(memory={"review": "lasting"})
    world.run(wake=[use("rewrite_purpose", text="Rest")])
    first = form_for(site, f"{MOTH}/memory", action)
    world.run(wake=[use("rewrite_purpose", text="Roam")])

    refused = site.post(action, data=first)

    assert (refused.status_code, "has changed" in refused.text) == (404, True)
    assert [held.proposed.text for held in world.handle.memory.held()] == ["Roam"]
    site.post(action, data=form_for(site, f"{MOTH}/memory", action))
    assert world.handle.memory.held() == []
    assert (world.memory().purpose.text == "Roam") == (verb == "accept")


def test_entries_that_are_held_together_can_be_decided_one_by_one(world, site):
    hold(world, "The tide turns at noon", "The harbour is shut")
    for action in (f"{MOTH}/memory/o1/accept", f"{MOTH}/memory/o2/decline"):
        fields = form_for(site, f"{MOTH}/memory", action)
        assert fields == {"decision": site.api("/decisions")[0]["id"]}
        assert site.post(action, data=fields).status_code == 303
    assert world.texts() == ["The harbour is shut"]


def test_a_decision_covers_no_held_change_but_its_own(world, site):
    hold(world, "The tide turns at noon")
    (shown,) = site.api("/decisions")
    world.clock.advance(days=1)
    world.handle.memory.add("The harbour is shut")
    hold_retirement(world, "o2")

    site.act(f"{MOTH}/memory/o2/accept", 404, decision=shown["id"])
    world.handle.memory.accept(decision=shown["id"])

    assert world.texts() == ["The harbour is shut"]


def test_the_held_shelf_says_that_an_entry_to_retire_is_pinned(world, site):
    hold(world, "The tide turns at noon")
    world.handle.memory.pin("o1")
    assert "is-pinned" in site.get(f"{MOTH}/memory?shelf=held").text


def test_saving_a_page_does_not_write_over_a_change_that_came_meanwhile(world, site):
    action = f"{MOTH}/pages"
    world.handle.pages.write("tides", "At noon.")
    opened = form_for(site, f"{action}/tides", action)
    world.handle.pages.write("tides", "At noon, and at midnight.")

    refused = site.post(action, data={**opened, "text": "At twelve."})

    assert (refused.status_code, "At twelve." in refused.text) == (400, True)
    assert world.handle.pages.read("tides").text == "At noon, and at midnight."
    site.post(action, data={**form_for(site, f"{action}/tides", action), "text": "Twice a day."})
    assert world.handle.pages.read("tides").text == "Twice a day."
