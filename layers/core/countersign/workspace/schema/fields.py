"""Add a field to an object, change its name and rules, turn it off and delete it."""

import re
from typing import Annotated, Any
from uuid import UUID

from annotated_types import MaxLen

from countersign.errors import Conflict, Forbidden, Invalid
from countersign.identity.tenants import Currency
from countersign.messages import _, listed, ngettext
from countersign.text import caseless, digest, fold
from countersign.workspace import names, storage
from countersign.workspace.drafts import Draft
from countersign.workspace.formulas import Kind
from countersign.workspace.limits import MAX_COMPUTED, MAX_FIELDS, MAX_FILTERS, MAX_OPTIONS, check_limit
from countersign.workspace.names import Arguments, Name
from countersign.workspace.query.filters import Filter
from countersign.workspace.schema import analysis, conditions, dependents, derived, field_rules
from countersign.workspace.schema.field_rules import FieldRules, detail
from countersign.workspace.structure import Field, Object, Option, RollupOp
from countersign.workspace.values import TYPES, FieldType, KindOfField, type_of


class _Basics(Arguments):
    name: Name
    type: KindOfField
    required: bool = False
    unique: bool = False
    options: Annotated[list[Name], MaxLen(MAX_OPTIONS)] | None = None
    currency: Currency | None = None
    """An ISO code. The workspace's by default."""


class FieldSpec(FieldRules, _Basics):
    formula: str | None = detail()
    """Such as {Amount} * {Probability}, or IF({Stage} = "Won", {Company.City}). 25% is 0.25."""
    relation: str | None = detail()
    """A rollup takes op of field over the linked records that match filters."""
    op: RollupOp | None = detail()
    field: str | None = detail()
    filters: Annotated[list[Filter], MaxLen(MAX_FILTERS)] | None = detail()


def add(draft: Draft, obj: Object, spec: FieldSpec) -> Field:
    """Add a field to the object."""
    siblings = draft.structure.all_fields(obj, inactive=True)
    check_limit(len(siblings) + 1, MAX_FIELDS, _("fields in an object"))
    field_id = draft.new_id("field", obj.id, spec.name)
    field = Field(
        id=field_id,
        object_id=obj.id,
        name=spec.name,
        slug=_slug(spec.name, siblings),
        required=spec.required,
        unique=spec.unique,
        **_contents(draft, obj, field_id, spec),
    )
    field = field.changed(options=[new_option(field, name) for name in spec.options or ()])
    field = field_rules.with_rules(draft, obj, field, spec)
    check(draft, obj, field)
    draft.show(field.name, None, summary(field))
    _show_computation(draft, None, field)
    field_rules.show(draft, obj, None, field)
    if field.required:
        _warn_of_empty_values(draft, field)
    field_rules.warn_of_misfits(draft, obj, None, field)
    return draft.save(field)


def update(draft: Draft, obj: Object, old: Field, new: Field) -> None:
    """Change a field's name, its rules, or how it is computed."""
    check(draft, obj, new)
    if new.unique and not old.unique:
        refuse_duplicates(draft, obj, new)
    if new.required and not old.required:
        _warn_of_empty_values(draft, new)
    draft.show(_("Name"), old.name, new.name)
    draft.show(_("Required"), old.required, new.required)
    draft.show(_("Unique"), old.unique, new.unique)
    _show_computation(draft, old, new)
    field_rules.show(draft, obj, old, new)
    field_rules.warn_of_misfits(draft, obj, old, new)
    draft.save(new)
    if new.unique != old.unique:
        storage.rebuild_keys(draft.tx, obj, new)


def recomputed(
    draft: Draft, obj: Object, old: Field, formula: str | None, filters: list[Filter] | None
) -> Field:
    """Return the field with another formula, or with other filters. Its type must stay, for its users' sake."""
    if (formula is not None and not old.formula) or (filters is not None and not old.rollup):
        message = _("Only a formula field has a formula, and only a rollup has filters.")
        raise Invalid("invalid_field", message, field=old.name)
    if old.rollup and filters is not None:
        far = draft.far_object(draft.structure.side(old.rollup.side))
        return old.changed(
            rollup=old.rollup.model_copy(update={"conditions": conditions.save(draft, far, filters)})
        )
    new = old.changed(**derived.formula(draft, obj, old.id, formula)) if formula is not None else old
    if (new.type, new.currency) != (old.type, old.currency):
        message = _(
            "{field} is {old}, and this formula gives {new}. Add a new field for it.",
            field=old.name,
            old=Kind(old.type, old.currency).label,
            new=Kind(new.type, new.currency).label,
        )
        raise Invalid("invalid_formula", message, field=old.name, position=1)
    return new


def set_active(draft: Draft, obj: Object, field: Field, active: bool) -> None:
    """Turn a field on or off. Values and views stay, so turning it on again brings everything back."""
    if active == field.active:
        return
    _refuse_title(
        draft,
        obj,
        field,
        _("{field} is the title of {object}, so it cannot be turned off.", field=field.name, object=obj.name),
    )
    draft.show(_("Active"), field.active, active)
    draft.save(field.changed(active=active))
    if active and field.required:
        _warn_of_empty_values(draft, field)
    draft.preview.affected_records, _empty = analysis.counts(draft, field)
    if not active and (views := dependents.views_using(draft.structure, [field.key])):
        named = draft.listing(views)
        draft.warn(
            _(
                "These views use it, and any that filters on it is unavailable while it is off: {views}.",
                views=named,
            )
        )


def delete(draft: Draft, obj: Object, field: Field) -> None:
    """Delete a field. Its values stay in their records, unseen, so that undo can bring them back."""
    _refuse_title(
        draft,
        obj,
        field,
        _("{field} is the title of {object}, so it cannot be deleted.", field=field.name, object=obj.name),
    )
    filled, _empty = (0, 0) if field.computed else analysis.counts(draft, field)  # no computed value is lost
    draft.depend_on(None if field.computed else analysis.checksum(draft, field))
    draft.show(field.name, summary(field), None)
    draft.preview.affected_records = filled
    if filled:
        draft.warn(_("Values that go with it: {count:,}. Undo brings them back.", count=filled))
    draft.save(field.changed(deleted=True))
    dependents.forget(draft, [field.key])


def check(draft: Draft, obj: Object, field: Field) -> None:
    """Refuse a new or changed definition that the object cannot have."""
    everything = draft.structure.all_fields(obj, inactive=True)
    others = [other for other in everything if other.id != field.id]
    if any(caseless(other.name) == caseless(field.name) for other in others if not other.active):
        raise Conflict(
            "name_taken",
            _(
                "{object} has a field {field} that is off. Turn it on instead.",
                object=obj.name,
                field=field.name,
            ),
        )
    names.check_free("field", field.name, others)
    names.check_free("relation", field.name, draft.structure.sides(obj))
    _check_shape(field, is_title=not everything or everything[0].id == field.id)


def check_currency(name: str, field_type: FieldType, currency: str | None) -> None:
    """Refuse a currency for a type that has none."""
    if currency and not field_type.has_currency:
        raise Invalid(
            "invalid_field", _("{field}: only a currency field has a currency.", field=name), field=name
        )


def refuse_duplicates(draft: Draft, obj: Object, field: Field) -> None:
    if repeated := analysis.duplicates(draft, field):
        if not draft.may_all("read", obj):
            message = _("{field} cannot be unique while values repeat.", field=field.name)
        else:
            which = [
                ngettext(
                    "{value} ({count} record)",
                    "{value} ({count} records)",
                    repeat.records,
                    value=names.quoted(repeat.value),
                )
                for repeat in repeated
            ]
            message = _(
                "{field} cannot be unique while values repeat: {values}.",
                field=field.name,
                values=names.listing(which, 20),
            )
        raise Conflict("duplicate_value", message, field=field.name)


def new_option(field: Field, name: str) -> Option:
    """Make an option whose id is the same in a preview as in the write, and new to the field."""
    return Option(id=digest([field.id, field.version, name])[:12], name=name)


def summary(field: Field) -> str:
    """Return a message that describes the field on a card, such as `select (Open, Won), required`."""
    label = type_of(field).label
    if detail := field.currency or listed(option.name for option in field.options):
        label = _("{type} ({detail})", type=label, detail=detail)
    return listed([label, *[_("required")] * field.required, *[_("unique")] * field.unique])


def _contents(draft: Draft, obj: Object, field_id: UUID, spec: FieldSpec) -> dict[str, Any]:
    """Return the keys that say what a new field holds."""
    given = {name for name in ("formula", "relation", "op", "field", "filters") if getattr(spec, name)}
    if spec.type in TYPES and not given:
        check_currency(spec.name, TYPES[spec.type], spec.currency)
        currency = spec.currency or draft.caller.tenant.currency
        return {"type": spec.type, "currency": currency if TYPES[spec.type].has_currency else None}
    check_limit(len(draft.structure.computed_fields()) + 1, MAX_COMPUTED, _("computed fields in a workspace"))
    if spec.type == "formula" and spec.formula and given == {"formula"}:
        return derived.formula(draft, obj, field_id, spec.formula)
    if spec.type == "rollup" and spec.relation and spec.op and not spec.formula:
        return derived.rollup(draft, obj, spec.relation, spec.op, spec.field, spec.filters or [])
    message = _(
        "{field}: a formula field needs a formula, a rollup needs a relation and an operation, "
        "and no other type takes these.",
        field=spec.name,
    )
    raise Invalid("invalid_field", message, field=spec.name)


def _show_computation(draft: Draft, old: Field | None, new: Field) -> None:
    if new.computed and not draft.may_see_field(new):
        raise Forbidden(
            "forbidden", _("{field} would show values that your role may not read.", field=new.name)
        )
    heading = _("{field}: {setting}", field=new.name, setting=_("computed as"))
    draft.show(heading, old and derived.in_words(draft, old), derived.in_words(draft, new))


def _check_shape(field: Field, *, is_title: bool) -> None:
    if field.computed and (field.required or field.unique or is_title):
        message = _("{field} is computed, so it cannot be required, unique or the title.", field=field.name)
        raise Invalid("invalid_field", message, field=field.name)
    if field.default and field.unique:
        raise Invalid(
            "invalid_field",
            _("{field} is unique, so it cannot have a default.", field=field.name),
            field=field.name,
        )
    field_type = type_of(field)
    if field_type.has_options != bool(field.options):
        message = (
            _("{field}: a {type} field has no options.", field=field.name, type=field_type.label)
            if field.options
            else _("{field}: a {type} field needs options.", field=field.name, type=field_type.label)
        )
        with_options = " and ".join(name for name, other in TYPES.items() if other.has_options)
        raise Invalid("invalid_field", message, field=field.name).advising(
            f"{with_options} need options; no other type has any."
        )
    if len({caseless(option.name) for option in field.options}) < len(field.options):
        raise Invalid(
            "invalid_field", _("{field}: two options have the same name.", field=field.name), field=field.name
        )
    if not field_type.can_identify and (field.unique or is_title):
        raise Invalid(
            "invalid_field",
            _(
                "{field}: a {type} field cannot be unique, nor the title.",
                field=field.name,
                type=field_type.label,
            ),
            field=field.name,
        )


def _refuse_title(draft: Draft, obj: Object, field: Field, message: str) -> None:
    if draft.title_field(obj).id == field.id:
        raise Invalid("invalid_field", message, field=field.name)


def _slug(name: str, siblings: list[Field]) -> str:
    stem = re.sub(r"\W+", "_", fold(name)).strip("_") or "field"
    choices = [stem, *(f"{stem}_{number}" for number in range(2, len(siblings) + 2))]
    taken = {field.slug for field in siblings}
    return next(slug for slug in choices if slug not in taken)


def _warn_of_empty_values(draft: Draft, field: Field) -> None:
    _filled, empty = analysis.counts(draft, field)
    if empty:
        draft.preview.affected_records += empty
        draft.warn(
            _(
                "Records with no {field}: {count:,}. They stay as they are; new records will need one.",
                field=field.name,
                count=empty,
            )
        )
