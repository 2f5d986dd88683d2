"""Turn a table's rows into records, a batch at a time."""

from functools import cached_property
from typing import Any
from uuid import UUID

from countersign.errors import Invalid
from countersign.messages import _
from countersign.text import shorten
from countersign.workspace import names, records, storage
from countersign.workspace.drafts import Draft
from countersign.workspace.storage import DuplicateValue, Record, sizes
from countersign.workspace.structure import Field, Object
from countersign.workspace.transfer.imports import lookups, row_links
from countersign.workspace.transfer.imports.columns import Columns
from countersign.workspace.transfer.imports.request import bad_row, in_row
from countersign.workspace.transfer.imports.tables import Row
from countersign.workspace.values import keys, type_of

SAMPLE_ROWS = 3
SAMPLE_FIELDS = 12

Write = tuple[Record | None, Record]


class Loader:
    def __init__(self, draft: Draft, obj: Object, columns: Columns, match_on: str | None) -> None:
        self._draft, self._obj, self._columns = draft, obj, columns
        self._key = self._key_field(match_on) if match_on else None
        self._key_rows: dict[bytes, int] = {}
        self._members: dict[str, UUID] = {}
        self._matched: dict[int, UUID] = {}
        self._samples = 0
        self.created = 0
        self.updated: set[UUID] = set()

    @cached_property
    def _required(self) -> list[Field]:
        return records.required_of_new(self._draft, self._obj)

    def store(self, batch: list[Row]) -> None:
        parsed = {row: self._state(row, cells) for row, cells in batch}
        matches = self._matches(self._key, parsed) if self._key else {}
        self._matched |= {row: record.id for row, record in matches.items()}
        self._draft.depend_on([(record.id, record.version) for record in matches.values()])
        measured = (
            sizes.of_records(self._draft.tx, [record.id for record in matches.values()]) if matches else {}
        )
        for rows in sizes.in_batches(parsed, lambda row: measured[matches[row].id] if row in matches else 0):
            self._store({row: parsed[row] for row in rows})

    def _store(self, parsed: dict[int, dict[str, Any]]) -> None:
        rows = {self._matched[row]: row for row in parsed if row in self._matched}
        loaded = storage.load(self._draft.tx, self._obj, list(rows)) if rows else []
        matches = {rows[record.id]: record for record in loaded}
        writes = [self._write(row, state, matches.get(row)) for row, state in parsed.items()]
        try:
            changed = {record.id for record in storage.store(self._draft, self._obj, writes)}
        except DuplicateValue as duplicate:
            raise bad_row(
                list(parsed)[duplicate.index], duplicate.message, duplicate.code, **duplicate.details
            ) from None
        self.created += len(writes) - len(matches)
        self.updated |= changed & {record.id for record in matches.values()}
        for row, (old, new) in zip(parsed, writes, strict=True):
            if self._samples < SAMPLE_ROWS and new.id in changed:
                self._show(row, old, new)

    def link(self, batch: list[Row]) -> None:
        """Link a batch's records. Call it after every row is stored, since one may name a record of a later row."""
        matched = {self._matched[row] for row, _cells in batch if row in self._matched}
        for index, side in self._columns.sides.items():
            cells = [(row, self._record_id(row), cells[index]) for row, cells in batch if cells[index]]
            self.updated |= row_links.link(self._draft, side, cells) & matched

    def _record_id(self, row: int) -> UUID:
        return self._matched.get(row) or self._draft.new_id("row", row)

    def _key_field(self, name: str) -> Field:
        field = self._draft.field(self._obj, name)
        if type_of(field).many or field not in [column.field for column in self._columns.fields]:
            message = _(
                "Rows cannot be matched to records by {field}. It must hold one value, and a column must go "
                "to it.",
                field=field.name,
            )
            raise Invalid("invalid_arguments", message, field=field.name).advising(
                "match_on needs a field with one value that a column goes to."
            )
        return field

    def _state(self, row: int, cells: list[str]) -> dict[str, Any]:
        """Parse a row into a record's state. A blank cell is left out, and so changes nothing."""
        with in_row(row):
            state = {column.field.key: column.parse(cells) for column in self._columns.fields}
            if self._columns.owner is not None and (name := cells[self._columns.owner]):
                if name not in self._members:
                    self._members[name] = self._draft.member(name).id
                state["owner"] = str(self._members[name])
        return {key: value for key, value in state.items() if value is not None}

    def _matches(self, field: Field, parsed: dict[int, dict[str, Any]]) -> dict[int, Record]:
        wanted = {row: state[field.key] for row, state in parsed.items() if field.key in state}
        alike = lookups.by_value(self._draft, self._obj, field, wanted.values())
        matches = {}
        for row, stored in wanted.items():
            if (first := self._key_rows.setdefault(keys.unique_hash(stored), row)) != row:
                message = _(
                    "it has the same {field} as row {first}, and rows are matched to records by it, so each may "
                    "come only once.",
                    field=field.name,
                    first=first,
                )
                raise bad_row(row, message, "duplicate_value")
            found = lookups.spelled_so(field, stored, alike.get(keys.key(field, stored), []))
            if len(found) > 1:
                which = names.listing([record.reference for record in found], 10)
                raise bad_row(
                    row,
                    _("more than one record has its {field}: {records}.", field=field.name, records=which),
                    "ambiguous",
                )
            if found:
                matches[row] = found[0]
                del parsed[row][field.key]  # the stored spelling stays
        return matches

    def _write(self, row: int, state: dict[str, Any], old: Record | None) -> Write:
        draft = self._draft
        new = (old or Record(self._record_id(row), {}, draft.caller.id)).with_state(state)
        with in_row(row):
            if old:
                draft.require("update", self._obj, old.owner_id)
                draft.require("update", self._obj, new.owner_id)
            else:
                draft.require("create", self._obj, new.owner_id)
                records.check_required(self._required, new.data)
                if not new.data:
                    raise Invalid("required_value", _("A record needs a value in at least one field."))
        return old, new

    def _show(self, row: int, old: Record | None, new: Record) -> None:
        self._samples += 1
        label = _("Row {row}", row=row)
        self._draft.show(label, self._summary(old, new) if old else None, self._summary(new, old))

    def _summary(self, record: Record, other: Record | None) -> str:
        """Describe the values in which the record differs from the other."""
        fields = [column.field for column in self._columns.fields]
        differing = [
            field for field in fields if record.data.get(field.key) != (other and other.data.get(field.key))
        ]
        shown = records.shown_values(self._draft, differing[:SAMPLE_FIELDS], record)
        if record.owner_id != (other.owner_id if other else self._draft.caller.id):
            shown[self._draft.translate(_("Owner"))] = self._draft.members[record.owner_id].name
        currencies = {
            field.name: f" {field.currency}"
            for field in fields
            if field.currency and field.key in record.data
        }
        facts = [f"{name}: {_brief(value)}{currencies.get(name, '')}" for name, value in shown.items()]
        return "; ".join([record.reference] * bool(other) + facts)


def _brief(value: Any) -> str:
    return shorten(", ".join(value) if isinstance(value, list) else "–" if value is None else str(value), 60)
