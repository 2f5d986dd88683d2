"""Edit a select field's options. Records and views hold an option's id, so only a removal touches them."""

import json
from typing import Annotated, Any

from annotated_types import MaxLen

from countersign.errors import Conflict, Invalid
from countersign.messages import _
from countersign.workspace import names, storage
from countersign.workspace.concurrency import progress
from countersign.workspace.constraints import Constraints
from countersign.workspace.drafts import Draft
from countersign.workspace.limits import MAX_OPTIONS, check_limit
from countersign.workspace.names import Arguments, Name
from countersign.workspace.schema import analysis, dependents, field_rules, fields
from countersign.workspace.storage import linked_records
from countersign.workspace.structure import Field, Object, Option
from countersign.workspace.values import type_of

MAX_NAMED_RECORDS = 10

Names = Annotated[list[Name], MaxLen(MAX_OPTIONS)]
NamePairs = Annotated[dict[str, Name], MaxLen(MAX_OPTIONS)]


class OptionEdits(Arguments):
    add: Names = []
    rename: NamePairs = {}
    """Old name to new."""
    remove: Names = []
    replace_with: NamePairs = {}
    """Removed option to the one that its records and views move to. Needed if it is in use."""
    order: Names = []
    """These come first; the rest follow."""


def edit(draft: Draft, obj: Object, old: Field, edits: OptionEdits) -> None:
    """Add, rename, remove and reorder options. Records and views move from a removed option to its replacement."""
    if not type_of(old).has_options:
        raise Invalid(
            "invalid_field",
            _("{field} is a {type} field, so it has no options.", field=old.name, type=type_of(old).label),
        )
    renamed = {_find(name, old.options).id: new_name for name, new_name in edits.rename.items()}
    removed = list(dict.fromkeys(_find(name, old.options) for name in [*edits.remove, *edits.replace_with]))
    if removed:
        draft.require_all(obj, "read")
    if edits.replace_with:
        draft.require_all(obj, "update")
    if both := [option.name for option in removed if option.id in renamed]:
        raise Invalid(
            "invalid_field",
            _(
                "{field}: {options} cannot be renamed and removed.",
                field=old.name,
                options=names.listing(both),
            ),
        )
    staying = [option for option in old.options if option not in removed]
    options = [Option(id=option.id, name=renamed.get(option.id, option.name)) for option in staying]
    options += [fields.new_option(old, name) for name in edits.add]
    check_limit(len(options), MAX_OPTIONS, _("options in a field"))
    fields.check(draft, obj, old.changed(options=options))

    def kept(name: str) -> Option:
        """Find an option that stays by its new name, or else by the one that it had."""
        former = [] if names.matching(name, options) else names.matching(name, staying)
        return options[staying.index(former[0])] if len(former) == 1 else _find(name, options)

    replacements = {
        _find(name, old.options): kept(replacement) for name, replacement in edits.replace_with.items()
    }
    for option in (option for option in removed if option not in replacements):
        _refuse_if_used(draft, obj, old, option, options)
    new = old.changed(options=list(dict.fromkeys([*map(kept, edits.order), *options])))
    draft.show(old.name, [option.name for option in old.options], [option.name for option in new.options])
    for option in (option for option in old.options if option.id in renamed):
        draft.show(_("{field} (renamed)", field=old.name), option.name, renamed[option.id])
    new = _following(new, replacements)
    field_rules.show(draft, obj, old, new)
    draft.save(new)
    if replacements:
        _replace(draft, obj, new, replacements)


def _find(name: str, options: list[Option] | tuple[Option, ...]) -> Option:
    return names.find("option", name, options)


def _refuse_if_used(draft: Draft, obj: Object, field: Field, option: Option, others: list[Option]) -> None:
    views = dependents.views_using_option(draft.structure, field, option.id)
    holders = draft.tx.one(
        """SELECT count(*), (array_agg(id ORDER BY number))[:%(most)s] AS first
        FROM workspace.record WHERE object_id = %(object)s AND NOT deleted AND data -> %(key)s ? %(option)s""",
        object=obj.id,
        key=field.key,
        option=option.id,
        most=MAX_NAMED_RECORDS,
    )
    if not (holders["count"] or views):
        return
    first = storage.load(draft.tx, obj, holders["first"] or [])
    titles = [f"{record.reference} {linked_records.title(draft, obj, record)}" for record in first]
    titles += ["…"] * (holders["count"] > len(titles))
    raise Conflict(
        "option_in_use",
        _(
            "The option {option} is in use. Records ({count:,}): {records}. Views: {views}. Choose the "
            "option that they move to.",
            option=option.name,
            count=holders["count"],
            records=names.listing(titles),
            views=draft.listing(views),
        ),
        records=holders["count"],
        views=len(views),
        option=option.name,
        choices=[other.name for other in others[: names.MAX_SUGGESTED]],
    ).advising("Name the option that they move to in replace_with.")


def _following(field: Field, replacements: dict[Option, Option]) -> Field:
    """Return the field with each replacement in place of its option, in its default, conditions and formula."""
    text = field.model_dump_json(include={"default", "required_when", "rollup", "formula"})
    for option, replacement in replacements.items():
        text = text.replace(f'"{option.id}"', f'"{replacement.id}"').replace(
            f"[{option.id}]", f"[{replacement.id}]"
        )
    return field.changed(**json.loads(text))


def _replace(draft: Draft, obj: Object, field: Field, replacements: dict[Option, Option]) -> None:
    for option, replacement in replacements.items():
        draft.show(option.name, option.name, replacement.name)
        if views := dependents.views_using_option(draft.structure, field, option.id):
            using = draft.listing(views)
            draft.warn(
                _(
                    "These views will filter on {replacement} instead of {option}: {views}.",
                    replacement=replacement.name,
                    option=option.name,
                    views=using,
                )
            )
        dependents.replace_option(draft, field, option.id, replacement.id)
    for other in draft.structure.live(Field):
        if field.id in (*other.inputs, *other.condition_ids):
            draft.save(_following(other, replacements))
    constraints = Constraints(draft, draft.structure.all_fields(obj))
    moves = {option.id: replacement.id for option, replacement in replacements.items()}

    def moved(stored: Any) -> Any:
        if isinstance(stored, list):
            return sorted({moves.get(option_id, option_id) for option_id in stored})
        return moves.get(stored, stored)

    done, total = 0, sum(analysis.counts(draft, field))
    progress.report(done, total)
    for batch in storage.scan(draft.tx, obj):
        writes = [
            (record, record.with_state({field.key: moved(record.data.get(field.key))})) for record in batch
        ]
        constraints.check(writes)
        storage.store(draft, obj, writes)
        done += len(batch)
        progress.report(done, total)
