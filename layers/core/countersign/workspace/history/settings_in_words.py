"""The settings of an object, a field, a view or an automation as a person reads them, with no codes or JSON."""

from collections.abc import Mapping
from typing import Any

from countersign.messages import _
from countersign.workspace import values
from countersign.workspace.access import Workspace
from countersign.workspace.automations.summaries import MODE_WORDS
from countersign.workspace.schema.relations import CARDINALITY_WORDS
from countersign.workspace.structure import Entity, Field, Object, View
from countersign.workspace.views import TYPE_WORDS, saved_filters, sort_in_words, summary

# By key, and then by the stored code.
_CODES: dict[str, Mapping[Any, str]] = {
    "autonomy_mode": MODE_WORDS,
    "cardinality": CARDINALITY_WORDS,
    "event": {
        "created": _("a record is created"),
        "updated": _("a record is updated"),
        "deleted": _("a record is deleted"),
        "matched": _("a record starts to match"),
    },
    "match": {"all": _("all conditions"), "any": _("any condition")},
    "type": TYPE_WORDS,
}


def value(workspace: Workspace, entity: Entity, key: str, stored: Any, named: Any, *, is_old: bool) -> Any:
    """Word one setting. `named` is `stored` with a name in place of every id."""
    if isinstance(entity, Field) and key == "type":
        return workspace.translate(values.TYPES[stored].label)
    if isinstance(entity, View) and key == "filters" and stored:
        obj, filters = (
            workspace.structure.get(Object, entity.object_id),
            entity.changed(filters=stored).filters,
        )
        return workspace.translate(saved_filters.in_words(workspace, obj, filters, entity.match))
    if isinstance(entity, View) and key == "sort":
        sorts = summary(workspace, entity.changed(sort=stored)).sort
        return workspace.translate(sort_in_words(workspace, sorts)) or None
    if any(isinstance(part, dict) for part in (named if isinstance(named, list) else [named])):
        return workspace.translate(_("the earlier settings") if is_old else _("new settings"))
    if isinstance(named, str):
        return workspace.translate(_CODES.get(key, {}).get(named, named))
    return None if named == [] else named
