"""Keep computed fields right, in the transaction of the write that moves them.

Two writers can each move half of a value: one edits a deal while another links it to a company. So whoever changes a
link that a field reads across locks both of its records, as an editor of either does, and reads only after that.
"""

from countersign.messages import _
from countersign.text import digest
from countersign.workspace import formulas
from countersign.workspace.computed import formula_values, rollups, saving
from countersign.workspace.drafts import Draft
from countersign.workspace.structure import Entity, Field, Relation, Structure
from countersign.workspace.values import matching

SAMPLES = 3


def settle(draft: Draft) -> None:
    """Compute again whatever the draft has moved. Call it once, after its last write."""
    fields = draft.structure.computed_fields()
    edits = draft.footprint.entities
    for old, new in edits:
        if isinstance(new, Field) and new.computed and new.deleted and old and not old.deleted:
            _rebuild(draft, new)
    local = {
        field
        for object_id in {field.object_id for field in fields}
        for field in formulas.local_programs(
            draft.structure, [own for own in fields if own.object_id == object_id]
        )
    }
    for field in formulas.in_order(fields):
        if any(redefines(field, old, new) for old, new in edits):
            _rebuild(draft, field)
            _show_samples(draft, field)
        elif edits and _is_unsettled(draft, field):
            _rebuild(draft, _follow_currency(draft, field))
        elif field.rollup:
            rollups.refresh(draft, field)
        elif field not in local:
            formula_values.refresh(draft, field)
    _warn_of_dependents(draft)


def rebuild_all(draft: Draft) -> None:
    draft.quiet = True
    for field in formulas.in_order(draft.structure.computed_fields()):
        _rebuild(draft, field)


def is_broken(structure: Structure, field: Field) -> bool:
    """Return whether the field is empty in every record, because something that it uses is gone or has changed."""
    return not rollups.is_sound(structure, field)


def redefines(field: Field, old: Entity | None, new: Entity) -> bool:
    if new.id != field.id:
        return False
    return (
        not (isinstance(old, Field) and isinstance(new, Field)) or old.deleted or old.computed != new.computed
    )


def changes_input(field: Field, old: Entity | None, new: Entity) -> bool:
    """Return whether an edit of another field, or of a relation, can change what the field computes."""
    if old is None or new.id not in field.inputs:
        return False
    if isinstance(old, Field) and isinstance(new, Field):
        reshaped = (old.type, old.currency) != (new.type, new.currency) or new.options[
            : len(old.options)
        ] != old.options
        return reshaped or old.deleted != new.deleted
    return (
        isinstance(old, Relation)
        and isinstance(new, Relation)
        and (old.deleted, old.cardinality) != (new.deleted, new.cardinality)
    )


def _is_unsettled(draft: Draft, field: Field) -> bool:
    """Return whether the draft has changed the structure beneath the field, at any depth."""
    beneath = [one for one in draft.structure.sources(field) if isinstance(one, Field) and one.computed]
    return any(
        changes_input(one, old, new) or (one is not field and redefines(one, old, new))
        for one in [field, *beneath]
        for old, new in draft.footprint.entities
    )


def _rebuild(draft: Draft, field: Field) -> None:
    """Writers who do not yet know of the change are kept out of every object that the field reads."""
    far_ids = (side.far_id for side in draft.structure.sides_read_by(field))
    draft.hold(field.object_id, *far_ids, exclusive=True)
    (rollups if field.rollup else formula_values).rebuild(draft, field)


def _show_samples(draft: Draft, field: Field) -> None:
    """They are as of the proposal. It is the definition that is approved, whoever edits a record meanwhile."""
    if draft.undoes or not draft.may_see(field):
        return
    for record, shown in draft.pin(
        f"samples:{digest(field.state)}", lambda: [*saving.first_results(draft, field, SAMPLES).items()]
    ):
        currency = None if shown is None else field.currency
        draft.show(f"{field.name}: {record}", None, "–" if shown is None else shown, currency)


def _follow_currency(draft: Draft, field: Field) -> Field:
    """Return the field in the currency of what it is computed from, if that has changed."""
    now = rollups.kind(draft.structure, field) if field.rollup else formulas.kind(draft.structure, field)
    if not now or now.type != field.type or now.currency == field.currency:
        return field
    draft.show(_("{field}: {setting}", field=field.name, setting=_("currency")), field.currency, now.currency)
    return draft.save(field.changed(currency=now.currency))


def _warn_of_dependents(draft: Draft) -> None:
    if not (edits := draft.footprint.entities):
        return
    structure, fields = draft.structure, draft.structure.computed_fields()
    unsettled = [field for field in fields if _is_unsettled(draft, field)]
    broken = [field for field in unsettled if is_broken(structure, field)]
    moved = [field for field in unsettled if field not in broken]
    if broken:
        draft.warn(
            _(
                "These fields are computed from it, and will be empty until they are mended: {fields}.",
                fields=draft.listing(broken),
            )
        )
    if moved:
        draft.warn(
            _("These fields depend on it, and are computed again: {fields}.", fields=draft.listing(moved))
        )
    edited = {new.id for _old, new in edits}
    lapsed = [
        field
        for field in structure.live(Field)
        if field.required_when
        and edited.intersection(field.condition_ids)
        and not matching.compiled(structure, field.required_when)
    ]
    if lapsed:
        draft.warn(
            _(
                "These fields were required under a condition on it, and no longer are: {fields}.",
                fields=draft.listing(lapsed),
            )
        )
