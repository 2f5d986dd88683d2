"""Finish a draft's preview, so that it shows all that the write does and still fits on a card."""

import json
import re
from collections.abc import Collection
from typing import Any

from countersign.db import as_json
from countersign.messages import _
from countersign.text import digest
from countersign.workspace.drafts import Difference, Draft
from countersign.workspace.history.differences import Comparison

MAX_BYTES = 64_000
MAX_ADDED_LINES = 6  # for each kind of thing
EXCERPT_LENGTHS = (2000, 500, 120, 40)

_ISOLATES = re.compile("[\N{FIRST STRONG ISOLATE}\N{POP DIRECTIONAL ISOLATE}]")


def finish(draft: Draft, shown_kinds: Collection[str]) -> None:
    """Add what the tool did not describe to its preview, and shorten that to fit a card.

    `shown_kinds` are the kinds that the tool describes in its own words. The rest are read from the history.
    """
    for kind in (kind for kind in draft.samples if kind not in shown_kinds):
        _add_lines(draft, kind)
    _fit(draft)


def fingerprint(draft: Draft) -> str:
    """Return the digest of what a card shows: its label, values, count and warnings.

    It leaves out the headings of rows and the "(#42)" that tells two titles apart. Those only name things that are
    bound by id, so a renamed column or a new namesake does not spoil a card. It also leaves out the invisible marks
    that isolate names in right-to-left text.
    """
    label = re.sub(r" \(#\d+\)", "", _ISOLATES.sub("", draft.label))
    preview = draft.preview.model_dump_json(exclude={"changes": {"__all__": {"field"}}})
    return digest([label, json.loads(_ISOLATES.sub("", preview))])


def _add_lines(draft: Draft, kind: str) -> None:
    items, now = draft.samples[kind], draft.structure.by_id
    listed = [(line.before, line.after) for line in draft.preview.changes]
    lines = Comparison(draft, items, now, now).differences()
    missing = [line for line in lines if (line.before, line.after) not in listed]
    draft.preview.changes += missing[:MAX_ADDED_LINES]
    if len(missing) > MAX_ADDED_LINES or (missing and draft.counts[kind] > len(items)):
        total = draft.counts[kind]
        draft.warn(
            _("Only the first are shown. In all, it makes {total:,} changes of this kind.", total=total)
        )


def _fit(draft: Draft) -> None:
    whole = draft.preview.changes
    for length in EXCERPT_LENGTHS:
        draft.preview.changes = [_excerpted(change, length) for change in whole]
        if len(as_json(draft.preview.changes).encode()) <= MAX_BYTES:
            break
    if draft.preview.changes != whole:
        draft.warn(
            _("Long values are shortened here, around where they first differ. They are written in full.")
        )


def _excerpted(change: Difference, length: int) -> Difference:
    before, after = change.before, change.after
    start = 0
    if isinstance(before, str) and isinstance(after, str) and max(len(before), len(after)) > length:
        differing = (at for at, (old, new) in enumerate(zip(before, after, strict=False)) if old != new)
        start = max(next(differing, min(len(before), len(after))) - length // 4, 0)
    return change.model_copy(
        update={"before": _excerpt(before, start, length), "after": _excerpt(after, start, length)}
    )


def _excerpt(value: Any, start: int, length: int) -> Any:
    if not isinstance(value, str):
        return value
    return "…" * bool(start) + value[start : start + length] + "…" * (len(value) > start + length)
