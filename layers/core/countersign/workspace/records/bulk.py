"""Change many records at once. Which ones is settled when the change is proposed."""

import dataclasses
from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Any
from uuid import UUID

from annotated_types import MaxLen

from countersign.db import as_json
from countersign.errors import Conflict, Forbidden, Invalid
from countersign.messages import _, ngettext
from countersign.workspace import lookup, records, storage
from countersign.workspace.concurrency import progress
from countersign.workspace.drafts import Draft, State
from countersign.workspace.limits import MAX_BULK_RECORDS, MAX_FILTERS, check_limit
from countersign.workspace.names import Arguments
from countersign.workspace.query import filters
from countersign.workspace.query.filters import Filter, Match, Params
from countersign.workspace.records.bulk_formulas import BulkFormulas
from countersign.workspace.storage import Record, linked_records, sizes
from countersign.workspace.structure import Field, Object
from countersign.workspace.views import saved_filters

MAX_SAMPLES = 5

Write = tuple[Record, Record]


class Selection(Arguments):
    records: Annotated[list[str], MaxLen(MAX_BULK_RECORDS)] = []
    """Give these or filters."""
    filters: Annotated[list[Filter], MaxLen(MAX_FILTERS)] = []
    match: Match = "all"


@dataclass
class _Tally:
    """What a bulk change did, without its records, which together may not fit in memory."""

    count: int = 0
    samples: list[Write] = dataclasses.field(default_factory=list)
    held: Counter[str] = dataclasses.field(default_factory=Counter)  # how many had a value, by field key


def assign(draft: Draft, obj: Object, selection: Selection, owner_name: str) -> int:
    """Give the selected records to a member, and return how many changed hands."""
    owner = records.new_owner(draft, owner_name)
    done = _store(draft, obj, selection, {"owner": str(owner.id)})
    owner_heading = draft.translate(_("Owner"))
    for old, _new in done.samples:
        heading = f"{linked_records.mention(draft, obj, old)}: {owner_heading}"
        draft.show(heading, draft.members[old.owner_id].name, owner.name)
    _show_filters(draft, obj, selection)
    label = ngettext(
        "Assign {count:,} record of {object} to {owner}",
        "Assign {count:,} records of {object} to {owner}",
        done.count,
        object=obj.name,
        owner=owner.name,
    )
    draft.describe(obj, label)
    return done.count


def update(
    draft: Draft,
    obj: Object,
    selection: Selection,
    given: dict[str, Any],
    formulas: dict[str, str] | None = None,
) -> int:
    """Set values, or the results of formulas, on the selected records, and return how many changed."""
    own, link_edits = records.split(draft, obj, given)
    if link_edits or not (own or formulas):
        raise needs_fields()
    parsed = records.parse_values(draft, obj, own)
    computed = BulkFormulas(draft, obj, formulas or {}, parsed)
    fields = [field for field in draft.fields(obj) if field.key in parsed or field in computed.programs]
    cleared = [field for field in fields if parsed.get(field.key, "") is None]
    refuse_wiping(draft, obj, fields, cleared)
    done = _store(draft, obj, selection, parsed, computed)
    computed.explain()
    for field in cleared:
        _count_as_deletion(draft, field, done.held[field.key])
    for old, new in done.samples:
        before, after = (records.shown_values(draft, fields, record) for record in (old, new))
        for field in fields:
            heading = f"{linked_records.mention(draft, obj, old)}: {field.name}"
            draft.show(heading, before[field.name], after[field.name], field.currency)
    _show_filters(draft, obj, selection)
    label = ngettext(
        "Update {count:,} record of {object}",
        "Update {count:,} records of {object}",
        done.count,
        object=obj.name,
    )
    draft.describe(obj, label)
    return done.count


def _show_filters(draft: Draft, obj: Object, selection: Selection) -> None:
    """Put the filters on the card, because five samples cannot tell a reader which other records are meant."""
    if not draft.change:
        return
    saved = (saved_filters.save(draft, obj, given) for given in selection.filters)
    words = saved_filters.in_words(draft, obj, saved, selection.match)
    draft.show(_("Records where"), None, words or None)


def _select(draft: Draft, obj: Object, selection: Selection) -> dict[UUID, int]:
    """Lock the selected records, and return their sizes by id.

    The card depends on the values that change and on the filters, not on the records' versions.
    """
    if bool(selection.records) == bool(selection.filters):
        raise Invalid("invalid_selection", _("Choose the records either by name or by filters.")).advising(
            "Say which records with either records or filters."
        )
    if selection.records:
        named = lookup.hold(draft, obj, selection.records, brief=True)
        for record in named:
            draft.require("update", obj, record.owner_id)
        return sizes.of_records(draft.tx, [record.id for record in named])
    params = Params()
    matching = filters.where(draft, obj, selection.filters, selection.match, params)
    allowed = draft.scope_sql(obj, verb="update")
    ids = draft.pin("selection", lambda: _matching_ids(draft, obj, matching, allowed, params))
    if others := draft.pins.get("left_out"):
        draft.warn(_("Matching records left out, as your role may not update them: {count:,}.", count=others))
    locked = sizes.of_records(draft.tx, ids, lock=True)
    pinned = f"record.id = ANY ({params.add(ids)}::uuid[])"
    still = draft.tx.value(
        f"SELECT count(*) FROM workspace.record WHERE {pinned} AND {matching} AND {allowed}", **params
    )
    if still < len(ids):
        raise Conflict(
            "stale",
            _(
                "Chosen records that no longer match: {count:,} of {total:,}.",
                count=len(ids) - still,
                total=len(ids),
            ),
        )
    return locked


def _matching_ids(draft: Draft, obj: Object, matching: str, allowed: str, params: Params) -> list[str]:
    counts = draft.tx.one(
        f"SELECT count(*) AS seen, count(*) FILTER (WHERE {allowed}) AS allowed FROM workspace.record WHERE {matching}",
        **params,
    )
    check_limit(counts["allowed"], MAX_BULK_RECORDS, _("records in a bulk change"))
    rows = draft.tx.rows(
        f"""SELECT record.id FROM workspace.record WHERE {matching} AND {allowed}
        ORDER BY record.number LIMIT {MAX_BULK_RECORDS}""",
        **params,
    )
    if not rows:
        raise Invalid(
            "invalid_selection",
            _("No record of {object} that you may update matches the filters.", object=obj.name),
        )
    # Pinned with the choice, because it tells of the records as they were chosen.
    draft.pin("left_out", lambda: counts["seen"] - counts["allowed"])
    return [str(row["id"]) for row in rows]


def _store(
    draft: Draft, obj: Object, selection: Selection, changes: State, computed: BulkFormulas | None = None
) -> _Tally:
    """Apply the changes to the selected records. Only those that differ are written and counted."""
    chosen, added = _select(draft, obj, selection), len(as_json(changes).encode())
    tally, done = _Tally(), 0
    progress.report(done, len(chosen))
    for ids in sizes.in_batches(chosen, lambda record_id: chosen[record_id] + added):
        loaded = storage.load(draft.tx, obj, ids)
        results = computed.results(loaded) if computed else {}
        writes = ((old, old.with_state(changes | results.get(old.id, {}))) for old in loaded)
        differing = [(old, new) for old, new in writes if old != new]
        storage.edit(draft, obj, differing)
        tally.count += len(differing)
        tally.samples += differing[: MAX_SAMPLES - len(tally.samples)]
        tally.held.update(key for old, _new in differing for key in old.data)
        done += len(ids)
        progress.report(done, len(chosen))
    if tally.count > MAX_SAMPLES:
        draft.warn(
            _(
                "Shown here: {shown} of the {count:,} records that change.",
                shown=MAX_SAMPLES,
                count=tally.count,
            )
        )
    return tally


def needs_fields() -> Invalid:
    return Invalid(
        "invalid_arguments", _("A bulk update sets one field or more, and cannot change links.")
    ).advising("values must name one field or more. For links, use link_records.")


def refuse_wiping(draft: Draft, obj: Object, fields: list[Field], cleared: list[Field]) -> None:
    """Refuse to change the title or to clear several fields, which would be as good as deleting the records."""
    title = draft.title_field(obj)
    if title in fields:
        raise Forbidden(
            "mass_delete", _("{field} is the title, which cannot be changed in bulk.", field=title.name)
        )
    if len(cleared) > 1:
        raise Forbidden("mass_delete", _("A bulk update may clear one field at most."))
    records.check_required(cleared, {})


def _count_as_deletion(draft: Draft, field: Field, lost: int) -> None:
    """Count clearing a field as one deletion, so that a turn cannot empty records a field at a time."""
    if lost:
        draft.deleted_records += 1
        draft.warn(_("Values of {field} that are erased: {count:,}.", field=field.name, count=lost))
