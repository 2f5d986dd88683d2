"""Keep views valid when a field that they use changes its type."""

from countersign.messages import _
from countersign.workspace import values
from countersign.workspace.drafts import Draft
from countersign.workspace.schema import dependents
from countersign.workspace.schema.converters import Converter
from countersign.workspace.structure import (
    NESTING,
    Field,
    Object,
    Ref,
    SavedFilter,
    View,
)
from countersign.workspace.values import BadValue, type_of
from countersign.workspace.views import charts

_EQUALITIES = ("eq", "ne", "in", "not_in")


def follow(draft: Draft, converter: Converter) -> None:
    """Convert each view's filters on the field where they keep their meaning, and drop them where they cannot."""
    field = converter.new
    whole: list[View] = []
    reduced: list[View] = []
    nested: list[View] = []
    undrawn: list[View] = []
    titled = _sides_titled_by(draft, field)

    def carried(saved: SavedFilter) -> SavedFilter | None:
        if saved.op in NESTING:
            inner = [carried(inner_filter) for inner_filter in saved.inner]
            return None if None in inner else saved.with_value(inner)
        if saved.op in ("empty", "not_empty"):
            return saved
        if saved.path[-1] in titled:
            return saved if _holds_without_title(saved, converter) else None
        return _converted(saved, converter) if saved.path[-1] == field.key else saved

    for view in dependents.views_using(draft.structure, [field.key, *titled]):
        filters = [carried(saved) for saved in view.filters]
        if any(old.inner and not new for old, new in zip(view.filters, filters, strict=True)):
            nested.append(view)
        ungrouped = view.group_by == field.key and not type_of(field).makes_lanes
        if not charts.can_keep(draft.structure, view, field):
            undrawn.append(view)
            ungrouped = True
        kept = (view.as_table() if ungrouped else view).changed(filters=[saved for saved in filters if saved])
        (reduced if ungrouped or None in filters else whole).append(draft.save(kept))
    if whole:
        views = draft.listing(whole)
        draft.warn(_("These views use it, and follow the new type: {views}.", views=views))
    if reduced:
        views = draft.listing(reduced)
        draft.warn(
            _(
                "These views lose a filter or grouping on it, and may show other records: {views}.",
                views=views,
            )
        )
    dependents.warn_of_nested(draft, nested)
    dependents.warn_of_charts(draft, undrawn)


def _sides_titled_by(draft: Draft, field: Field) -> list[Ref]:
    """Return the relations that lead to records with this title field. A filter on one compares titles."""
    obj = draft.structure.get(Object, field.object_id)
    if draft.title_field(obj).id != field.id:
        return []
    return [side.key for near in draft.structure.sides(obj) for side in near.relation.sides if side != near]


def _holds_without_title(saved: SavedFilter, converter: Converter) -> bool:
    operands = saved.value if isinstance(saved.value, list) else [saved.value]
    by_reference = saved.op in _EQUALITIES and all(str(operand).startswith("#") for operand in operands)
    return by_reference or (converter.source.accepts_any_text and converter.target.accepts_any_text)


def _converted(saved: SavedFilter, converter: Converter) -> SavedFilter | None:
    old, new = converter.source, converter.target
    if old.temporal:
        # "This month" and whole days suit both types; a time of day suits only datetime.
        return saved if new.temporal and (new.has_time or ":" not in str(saved.value)) else None
    op = "eq" if saved.op == "contains" and old.many else saved.op
    if op in ("contains", "starts_with"):
        return saved if old.searched_as_written and new.searched_as_written else None
    if op not in _EQUALITIES and not ((old.numeric and new.numeric) or (old.searchable and new.searchable)):
        return None
    several = isinstance(saved.value, list)
    try:
        operands = [_operand(operand, converter) for operand in (saved.value if several else [saved.value])]
    except BadValue:
        return None
    return SavedFilter(path=saved.path, op=op, value=operands if several else operands[0])


def _operand(saved: object, converter: Converter) -> object:
    """Convert one value of a filter, which is an option's id or else a value as it was typed."""
    old = converter.old
    stored = saved if converter.source.has_options else values.read(old, saved, converter.conventions)
    converted = converter([stored] if converter.source.many else stored)
    if not isinstance(converted, list):
        return converted
    if len(converted) > 1:
        raise BadValue(_("has more than one option"))
    return converted[0]
