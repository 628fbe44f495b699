"""Where Gitea and Forgejo differ from GitHub."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, ClassVar

from orchestrator.forge.items import Comment
from orchestrator.forge.service import Forge, RawComment, RawReview, items_in, parsed, with_query

_PAGE_SIZE = 30


class Gitea(Forge):
    title = "Gitea or Forgejo"
    _latest_first: ClassVar = {"sort": "recentupdate"}
    _only_issues: ClassVar = {"type": "issues"}

    @staticmethod
    def api_of(site: str) -> str:
        return f"{site}/api/v1"

    def _pages(self, url: str, query: Mapping[str, str], key: str) -> Iterator[list[Any]]:
        """Goes by the total, because some lists have no Link header."""
        seen = 0
        for page in count(1):
            answer = self.api.get(with_query(url, {**query, "limit": _PAGE_SIZE, "page": page}))
            items = items_in(answer, key)
            yield items
            seen += len(items)
            if not items or (seen >= (answer.total or 0) and len(items) != _PAGE_SIZE):
                return

    def _issue_comments(self, number: int) -> list[RawComment]:
        return self._whole(f"issues/{number}/comments")

    def _line_comments(self, number: int, reviews: Sequence[RawReview]) -> list[RawComment]:
        comments = []
        for review in reviews:
            if review.stands and review.comments_count:
                comments += self._whole(f"pulls/{number}/reviews/{review.id}/comments")
        return comments

    def _whole(self, path: str) -> list[RawComment]:
        """Reads one of the lists that have no pages."""
        return [parsed(RawComment, item) for item in items_in(self.api.get(f"{self._root}/{path}"))]

    def in_authors_words(self, comments: Sequence[Comment]) -> list[Comment]:
        """The API does not say who edited. It gives a review's text as that was submitted."""
        return [comment for comment in comments if not comment.is_edited]
