"""Change a field's type, and say first what that does to its values."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Annotated, Literal

from annotated_types import MaxLen

from countersign.errors import Invalid
from countersign.identity.tenants import Currency
from countersign.messages import Message, _, joined, listed, ngettext
from countersign.text import caseless
from countersign.workspace import names, storage
from countersign.workspace.access import Workspace
from countersign.workspace.concurrency import progress
from countersign.workspace.drafts import Draft
from countersign.workspace.limits import MAX_OPTIONS
from countersign.workspace.names import Arguments, Name
from countersign.workspace.schema import analysis, converted_views, converters, field_rules, fields
from countersign.workspace.schema.converters import Converter, Failure, Tally
from countersign.workspace.schema.refusals import PreviewedRefusal
from countersign.workspace.storage import Record
from countersign.workspace.structure import Field, Object
from countersign.workspace.values import TYPES, TypeName, as_text, type_of
from countersign.workspace.values.conventions import DateOrder


class Conversion(Arguments):
    type: TypeName
    on_failure: Literal["refuse", "clear"] = "refuse"
    """clear empties the values that do not convert. Use it only if the user agrees."""
    options: Annotated[list[Name], MaxLen(MAX_OPTIONS)] | None = None
    """For select and multi_select. Taken from the values by default."""
    currency: Currency | None = None
    date_order: DateOrder | None = None
    """How to read dates such as 04-03-2026, if the column does not show it."""
    decimal_mark: Literal[".", ","] | None = None


def try_out(workspace: Workspace, obj: Object, field: Field, request: Conversion) -> Tally:
    """Count what would become of the values that the caller may see. Nothing is written."""
    converter, tally = _converter(workspace, obj, field, request), Tally()
    for record in _records(workspace, obj):
        tally.convert(converter, record)
    return tally


def convert(draft: Draft, obj: Object, old: Field, request: Conversion) -> Tally:
    """Change the field's type, and convert its values and the views that use it."""
    draft.require_all(obj, "read", "update")
    if old.computed:
        raise Invalid(
            "invalid_field", _("{field} is computed, so its type follows from what it uses.", field=old.name)
        )
    filled, empty = analysis.counts(draft, old)
    progress.report(0, filled + empty)
    converter = _converter(draft, obj, old, request)
    new = converter.new
    if new == old:
        return Tally(converted=filled, empty=empty)
    new = new.changed(default=None, min=None, max=None)
    field_rules.show(draft, obj, old, new)
    fields.check(draft, obj, new)
    draft.save(new)
    tally = _rewrite(draft, obj, converter, filled + empty, clear=request.on_failure == "clear")
    _explain(draft, converter, tally)
    converted_views.follow(draft, converter)
    if tally.failed and request.on_failure == "refuse":
        raise _refusal(draft, new, tally)
    if tally.failed:
        _warn_of_clearing(draft, new, tally)
    if new.unique:
        # Different spellings may have become one value, which unique keys could not hold.
        storage.rebuild_keys(draft.tx, obj, new.changed(unique=False))
        fields.refuse_duplicates(draft, obj, new)
    storage.rebuild_keys(draft.tx, obj, new)
    return tally


def _converter(workspace: Workspace, obj: Object, old: Field, request: Conversion) -> Converter:
    source, target = type_of(old), TYPES[request.type]
    fields.check_currency(old.name, target, request.currency)
    conventions = workspace.conventions
    texts = (
        as_text(old, record.data[old.key], conventions)
        for record in _records(workspace, obj)
        if old.key in record.data
    )
    wanted = request.options or []
    if target.has_options and not wanted:
        wanted = [option.name for option in old.options] or converters.option_names(
            texts, several=target.many
        )
    kept = {caseless(option.name): option for option in old.options}
    currency = request.currency or old.currency or workspace.caller.tenant.currency
    new = old.changed(
        type=request.type,
        options=[kept.get(caseless(name)) or fields.new_option(old, name) for name in wanted],
        currency=currency if target.has_currency else None,
    )
    order = request.date_order
    if target.notation == "date_order" and source.is_free_form and not order:
        order = converters.date_order(texts, new, conventions)
    if target.notation == "decimal_mark" and source.is_free_form and not request.decimal_mark:
        converters.refuse_decimal_commas(texts, new, conventions)
    # A stored number is always shown with a point.
    mark = (source.is_free_form and request.decimal_mark) or "."
    return Converter(old, new, replace(conventions, date_order=order, decimal_mark=mark))


def _records(workspace: Workspace, obj: Object) -> Iterator[Record]:
    for batch in storage.scan(workspace.tx, obj):
        yield from workspace.readable(obj, batch)


def _rewrite(draft: Draft, obj: Object, converter: Converter, total: int, *, clear: bool) -> Tally:
    """Store each record's converted value. Once a failure means that the change will be refused, only count."""
    tally, field = Tally(), converter.new
    for batch in storage.scan(draft.tx, obj):
        converted = [tally.convert(converter, record) for record in batch]
        if clear or not tally.failed:
            pairs = zip(batch, converted, strict=True)
            writes = [(record, record.with_state({field.key: value})) for record, value in pairs]
            storage.store(draft, obj, writes, unkeyed=[field.id])
        progress.report(tally.converted + tally.empty + tally.failed, total)
    draft.preview.affected_records = tally.converted + tally.failed
    return tally


def _explain(draft: Draft, converter: Converter, tally: Tally) -> None:
    old, new = converter.old, converter.new
    draft.show(old.name, fields.summary(old), fields.summary(new))
    draft.warn(_("Values: {counts}.", counts=_counts(tally)))
    if tally.respelled:
        pairs = "; ".join(f'"{before}" → "{after}"' for before, after in tally.respellings.items()) or "…"
        draft.warn(
            _(
                "Values that will read differently: {count:,} ({examples}).",
                count=tally.respelled,
                examples=pairs,
            )
        )
    if old.currency and old.currency != new.currency:
        draft.warn(
            _("The amounts are no longer in {currency}. No exchange rate is applied.", currency=old.currency)
        )


def _warn_of_clearing(draft: Draft, field: Field, tally: Tally) -> None:
    draft.warn(
        _("Values that fail will be cleared, and undo restores them: {samples}.", samples=_samples(tally))
    )
    if field.required:
        draft.warn(_("{field} is required, yet those records will have none.", field=field.name))


def _refusal(draft: Draft, field: Field, tally: Tally) -> PreviewedRefusal:
    draft.warn(
        _(
            "This will be refused unless the values that fail are corrected or cleared: {samples}.",
            samples=_samples(tally),
        )
    )
    summary = _(
        "{field} was not changed to {type}: {counts}.",
        field=field.name,
        type=type_of(field).label,
        counts=_counts(tally),
    )
    refusal = PreviewedRefusal(
        "conversion_failed",
        joined([summary, *map(_reason, tally.samples)]),
        draft,
        converted=tally.converted,
        empty=tally.empty,
        failed=tally.failed,
        samples=[asdict(failure) for failure in tally.samples],
    )
    return refusal.advising(
        'Correct those that fail or, if the user agrees to empty them, repeat with on_failure "clear".'
    )


def _reason(failure: Failure) -> str:
    """Say why one value fails. A reason that was cut short is plain English, so only `details` gives that."""
    reason = failure.reason if isinstance(failure.reason, Message) else _("does not fit the new type")
    return _(
        "{record}: {value} {reason}.", record=failure.record, value=names.quoted(failure.value), reason=reason
    )


def _counts(tally: Tally) -> str:
    return listed(
        [
            ngettext("{count:,} converts", "{count:,} convert", tally.converted),
            _("{count:,} empty", count=tally.empty),
            ngettext("{count:,} fails", "{count:,} fail", tally.failed),
        ]
    )


def _samples(tally: Tally) -> str:
    shown = [f"{failure.record} {names.quoted(failure.value)}" for failure in tally.samples]
    return ", ".join(shown + ["…"] * (tally.failed > len(shown)))
