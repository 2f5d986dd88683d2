"""How many bytes an answer may have.

Lambda refuses a reply over 6 MB, and its own escaping can triple a body, so these stay well below that.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate, takewhile
from typing import Any

from pydantic_core import to_json

from countersign.approvals.intents import ShownWrite
from countersign.text import shorten
from countersign.workspace.drafts import Preview

PAGE_BYTES = 1_000_000
CARD_BYTES = 500_000
LOADED_BYTES = 8_000_000  # of stored rows that are read to make one page
TEXT_CHARACTERS = 100_000  # of one message
VALUE_CHARACTERS = 200  # of each text in an abridged write
WARNINGS = 10  # in an abridged write


def size(value: Any) -> int:
    return len(to_json(value))


def fitting(sizes: Iterable[int], most: int) -> int:
    """How many of the first items fit. One always does, so that paging goes on."""
    return max(1, sum(1 for _ in takewhile(lambda total: total <= most, accumulate(sizes))))


def abridged(writes: Sequence[ShownWrite], most: int, note: str) -> list[ShownWrite]:
    """If the writes pass the budget, each that has more than its share is cut down, and says so in the note."""
    if size(writes) <= most:
        return list(writes)
    share = most // len(writes)
    return [write if size(write) <= share else _cut(write, share, note) for write in writes]


def _cut(write: ShownWrite, share: int, note: str) -> ShownWrite:
    """The arguments go whole, because a client could send shortened ones back as an edit."""
    changes = [
        change.model_copy(update={key: _short(getattr(change, key)) for key in ("field", "before", "after")})
        for change in write.preview.changes
    ]
    preview = Preview(
        affected_records=write.preview.affected_records,
        warnings=[*map(_short, write.preview.warnings[:WARNINGS]), note],
        effect=write.preview.effect,
    )
    cut = write.model_copy(
        update={"label": _short(write.label), "args": {}, "preview": preview, "abridged": True}
    )
    preview.changes = changes[: fitting((size(change) + 1 for change in changes), share - size(cut))]
    return cut


def _short(value: Any) -> Any:
    text = value if isinstance(value, str) else to_json(value).decode()
    return value if len(text) <= VALUE_CHARACTERS else shorten(text, VALUE_CHARACTERS)
