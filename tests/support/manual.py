"""The manual's pages, and the examples in them."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


class Example(NamedTuple):
    page: str
    mark: str  # what follows the language in its opening fence
    text: str

    def __str__(self):
        return f"{self.page} {self.mark}".strip()


def examples(language, on=None):
    fence = re.compile(rf"^```{language}\b *(.*?)\n(.*?)^```", re.MULTILINE | re.DOTALL)
    found = [
        Example(path.name, *block)
        for path in PAGES
        if on in (None, path.name)
        for block in fence.findall(path.read_text(encoding="utf-8"))
    ]
    assert found
    return found
