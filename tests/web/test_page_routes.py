"""A creature's pages in the dashboard and the JSON API."""

from tests.dashboard import MOTH


def test_a_page_of_the_full_size_is_written_shown_as_text_and_removed(world, site):
    evil = "<script>alert(1)</script>"
    text = f"{evil}\n\n{'潮' * 31_000}"
    written = site.act(f"{MOTH}/pages", page="Tide table", description=evil, text=text)
    assert site.api(f"{MOTH}/pages/tide-table")["text"] == text
    assert [page["name"] for page in site.api(f"{MOTH}/pages")] == ["tide-table"]
    for path in ("pages", "pages/tide-table", "changes"):
        shown = site.get(f"{MOTH}/{path}").text
        assert evil not in shown and "&lt;script&gt;" in shown
        assert f"{MOTH}/pages/tide-table" in shown

    site.act(f"{MOTH}/pages/tide-table/remove")
    assert written["id"] in site.get(f"{MOTH}/pages/tide-table").text
    assert site.get(f"{MOTH}/pages/never").status_code == 404
    assert world.handle.pages.list() == []
