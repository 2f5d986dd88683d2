"""A tool's result as a model is given it: without nulls, small enough, and saying so when it is cut."""

from typing import Any

from countersign.approvals.calls import Written
from countersign.db import as_json
from countersign.text import shorten

MAX_RESULT_CHARACTERS = 16_000
MAX_NOTE_CHARACTERS = 500
MAX_STORED_CHARACTERS = 200

_VERBATIM = "arguments"  # to be passed on to another tool, where null has a meaning


def of_read(result: dict[str, Any]) -> dict[str, Any]:
    return bounded(_without_nulls(result))


def of_write(written: Written) -> dict[str, Any]:
    """With what the card showed: its warnings, and the values as they were stored and not as they were given."""
    preview = written.draft.preview.model_dump(mode="json")
    changes = preview["changes"] if written.tool.action != "delete" else []
    shown = {
        "label": written.draft.change and (written.draft.label or written.tool.name),
        "note": not written.draft.change and "It was already so. Nothing changed.",
        "stored": {change["field"]: change["after"] for change in changes if change["after"] is not None},
        "cleared": [change["field"] for change in changes if change["after"] is None],
        "warnings": preview["warnings"],
        "delivery": "effect" in preview
        and "Queued, and not yet known to have arrived. The receipt will show it.",
    }
    shown["stored"] = _shorten_text(shown["stored"], MAX_STORED_CHARACTERS)
    return of_read({key: value for key, value in shown.items() if value} | written.result)


def _without_nulls(value: Any, *, nested: bool = False) -> Any:
    """An empty list at the top is an answer: nothing was found. Further down it is only noise."""
    if isinstance(value, list):
        return [_without_nulls(item, nested=True) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {
        key: item if key == _VERBATIM else _without_nulls(item, nested=True) for key, item in value.items()
    }
    return {key: item for key, item in kept.items() if item not in (None, {}) and not (nested and item == [])}


def bounded(result: dict[str, Any]) -> dict[str, Any]:
    if len(as_json(result)) <= MAX_RESULT_CHARACTERS:
        return result
    cut = _fit(result, text_length=2000)
    if any(result[key] and not value for key, value in cut.items()):  # not even one item fitted
        cut = _fit(result, text_length=40)
    notes = [
        f"Only the first {len(cut[key])} of {len(result[key])} {key} are shown. Ask for fewer at a time."
        for key in _collections(result)
        if len(cut[key]) < len(result[key])
    ]
    if notes:
        cut.pop("next_cursor", None)  # it would skip what was cut
    whole = result | {key: _head(result[key], len(cut[key])) for key in _collections(result)}
    if any(value != whole[key] for key, value in cut.items()):
        notes.append("Long text was shortened.")
    return {**cut, "cut": " ".join(notes)}


def _fit(result: dict[str, Any], text_length: int) -> dict[str, Any]:
    cut = {
        key: value if key == "next_cursor" else _shorten_text(value, text_length)
        for key, value in result.items()
    }
    while len(as_json(cut)) > MAX_RESULT_CHARACTERS - MAX_NOTE_CHARACTERS and (sized := _collections(cut)):
        key = max(sized, key=lambda key: len(as_json(cut[key])))
        cut[key] = _head(cut[key], len(cut[key]) * 3 // 4)
    return cut


def _collections(result: dict[str, Any]) -> list[str]:
    return [key for key, value in result.items() if isinstance(value, list | dict) and value]


def _head(items: list[Any] | dict[str, Any], count: int) -> list[Any] | dict[str, Any]:
    return items[:count] if isinstance(items, list) else dict(list(items.items())[:count])


def _shorten_text(value: Any, length: int) -> Any:
    if isinstance(value, dict):
        return {key: _shorten_text(item, length) for key, item in value.items()}
    if isinstance(value, list):
        return [_shorten_text(item, length) for item in value]
    return shorten(value, length) if isinstance(value, str) else value
