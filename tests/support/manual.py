"""The manual's pages, as a Markdown parser sees them."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

CHECKOUT = Path(__file__).parents[2]


class Page:
    def __init__(self, path):
        self.path = path
        self.text = path.read_text("utf-8")
        self._tokens = MarkdownIt().enable("table").parse(self.text)

    def __str__(self):
        return self.path.relative_to(CHECKOUT).as_posix()

    def blocks(self, *languages):
        """The fenced blocks in those languages, or else all. Each has `info` and `content`."""
        fences = [token for token in self._tokens if token.type == "fence"]
        return [fence for fence in fences if fence.info in languages or not languages]

    def code_spans(self):
        return [token.content for token in self._inline() if token.type == "code_inline"]

    def links(self):
        targets = (token.attrGet("href") or token.attrGet("src") for token in self._inline())
        return list(filter(None, targets))

    def anchors(self):
        """As GitHub makes them."""
        pairs = zip(self._tokens, self._tokens[1:])
        titles = [title.content for token, title in pairs if token.type == "heading_open"]
        return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]

    def _inline(self):
        return [child for token in self._tokens for child in token.children or ()]


PAGES = [
    Page(path)
    for pattern in ("*.md", "docs/*.md", "boards/*.md")
    for path in sorted(CHECKOUT.glob(pattern))
]


def pages_with(*languages):
    return [page for page in PAGES if page.blocks(*languages)]
