"""Find the fields that a stored write shows or names. In doubt, a field is counted in."""

import re
from collections.abc import Iterator
from typing import Any

from countersign.approvals.intents import WriteIntent
from countersign.text import fold_name
from countersign.workspace.structure import Field, Object, Structure

# These show no record of their own object but those that they pin or create, and each value under its field's name.
RECORD_TOOLS = {
    "create_record",
    "update_record",
    "delete_record",
    "link_records",
    "bulk_update_records",
    "bulk_assign_records",
}


def find(
    structure: Structure, intent: WriteIntent, subject: Object | None, named: list[Object]
) -> list[Field]:
    """Return the fields that the write shows, of its subject and of the other objects that it names."""
    fields = [
        field
        for field in structure.by_id.values()
        if isinstance(field, Field) and (intent.tool == "undo_change" or not field.deleted)
    ]
    objects = [subject] if subject else []
    if intent.preview.effect:  # it can hold any of their values, under any name
        return [field for field in fields if field.object_id in {obj.id for obj in [*objects, *named]}]
    if intent.tool not in RECORD_TOOLS:
        shown = [[row.field, row.before, row.after] for row in intent.preview.changes]
        texts = [intent.label, intent.preview.warnings, list(intent.args.values()), shown]
        return _mentioned(structure, fields, [*objects, *named], list(_strings(texts)))
    # A value such as "the cost is high" does not show the field Cost, so only the places of names are searched.
    headings = [row.field for row in intent.preview.changes]
    for argument in ("values", "expected"):
        headings += intent.args.get(argument) or {}
    folded = set(map(fold_name, headings))
    own = (field for field in fields if subject and field.object_id == subject.id)
    written = [field for field in own if fold_name(field.name) in folded or field.slug in headings]
    return written + _mentioned(structure, fields, objects, list(_filtered(intent.args.get("filters"))))


def _mentioned(
    structure: Structure, fields: list[Field], objects: list[Object], texts: list[str]
) -> list[Field]:
    """Return the fields that the texts name, of these objects and of those that the texts reach by relations."""
    if not texts:
        return []
    words = "\n".join(map(_words, texts))
    reached, queue = {obj.id for obj in objects}, list(objects)
    while queue:
        for side in structure.sides(queue.pop()):
            far = structure.get(Object, side.far_id)
            if far.id not in reached and (_words(side.name) in words or _words(far.name) in words):
                reached.add(far.id)
                queue.append(far)
    within = (field for field in fields if field.object_id in reached)
    return [field for field in within if _words(field.name) in words or _words(field.slug) in words]


def _words(text: str) -> str:
    """Return the text's words, each between spaces, so that a search finds only whole ones."""
    folded = fold_name(text)
    words = " ".join(re.findall(r"[^\W_]+", folded))
    return f" {words} " if words else folded


def _strings(value: Any) -> Iterator[str]:
    """Yield every string inside the value. A key counts too, unless it is part of a filter's or a sort's form."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings([*value.values(), *(() if "field" in value else value)])
    elif isinstance(value, list | tuple):
        for element in value:
            yield from _strings(element)


def _filtered(filters: Any) -> Iterator[str]:
    """Yield the name that each filter tests, and those of the filters inside it."""
    for given in filters if isinstance(filters, list) else ():
        if isinstance(given, dict):
            yield str(given.get("field", ""))
            yield from _filtered(given.get("value"))
