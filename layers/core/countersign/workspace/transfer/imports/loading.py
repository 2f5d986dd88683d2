"""Store the rows that passed their checks, a batch at a time, and show the first on the card."""

from datetime import datetime
from typing import Any
from uuid import UUID

from countersign.messages import _
from countersign.text import shorten
from countersign.workspace import records, storage
from countersign.workspace.drafts import Draft, State
from countersign.workspace.storage import DuplicateValue, Record, sizes
from countersign.workspace.transfer.imports.checking import CREATED_AT, Rows
from countersign.workspace.transfer.imports.faults import in_row

SAMPLE_ROWS = 3
SAMPLE_FIELDS = 12


class Loader:
    def __init__(self, draft: Draft, rows: Rows) -> None:
        self._draft, self.rows, self._obj = draft, rows, rows.obj
        self._samples = 0
        self.created = 0
        self.updated: set[UUID] = set()
        self.overwritten = 0  # records that were edited after their export

    def store(self, batch: dict[int, State]) -> None:
        matched = self.rows.matched
        states = {row: state for row, state in batch.items() if row not in self.rows.part.faults.reasons}
        existing = [matched[row] for row in states if row in matched]
        measured = sizes.of_records(self._draft.tx, existing) if existing else {}
        for rows in sizes.in_batches(states, lambda row: measured[matched[row]] if row in matched else 0):
            self._store({row: states[row] for row in rows})

    def _store(self, states: dict[int, State]) -> None:
        rows = {self.rows.matched[row]: row for row in states if row in self.rows.matched}
        loaded = storage.load(self._draft.tx, self._obj, list(rows)) if rows else []
        matches = {rows[record.id]: record for record in loaded}
        writes = [
            (old, old.with_state(state)) if (old := matches.get(row)) else (None, self._new(row, state))
            for row, state in states.items()
        ]
        try:
            changed = {record.id for record in storage.store(self._draft, self._obj, writes)}
        except DuplicateValue as duplicate:  # another writer took it since the check
            raise in_row(list(states)[duplicate.index], duplicate) from None
        self.created += len(writes) - len(matches)
        updated = {row for row, record in matches.items() if record.id in changed}
        self.updated |= {matches[row].id for row in updated}
        self.overwritten += len(updated & self.rows.edited_since_export)
        for row, (old, new) in zip(states, writes, strict=True):
            if self._samples < SAMPLE_ROWS and new.id in changed:
                self._show(row, old, new)

    def _new(self, row: int, state: State) -> Record:
        owner, created_at = state.pop("owner", None), state.pop(CREATED_AT, None)
        return Record(
            self.rows.record_id(row),
            {key: value for key, value in state.items() if value is not None},
            UUID(owner) if owner else self._draft.caller.id,
            created_at=datetime.fromisoformat(created_at) if created_at else None,
        )

    def _show(self, row: int, old: Record | None, new: Record) -> None:
        self._samples += 1
        source = self.rows.part.faults.source
        label = _("Row {row} of {source}", row=row, source=source) if source else _("Row {row}", row=row)
        self._draft.show(label, self._summary(old, new) if old else None, self._summary(new, old))

    def _summary(self, record: Record, other: Record | None) -> str:
        """Describe the values in which the record differs from the other."""
        fields = [column.field for column in self.rows.columns.fields]
        differing = [
            field for field in fields if record.data.get(field.key) != (other and other.data.get(field.key))
        ]
        shown = records.shown_values(self._draft, differing[:SAMPLE_FIELDS], record)
        if record.owner_id != (other.owner_id if other else self._draft.caller.id):
            shown[self._draft.translate(_("Owner"))] = self._draft.members[record.owner_id].name
        if record.created_at and not other:
            shown[self._draft.translate(_("Created at"))] = record.created_at.astimezone(
                self._draft.caller.zone
            ).isoformat()
        currencies = {
            field.name: f" {field.currency}"
            for field in fields
            if field.currency and field.key in record.data
        }
        facts = [f"{name}: {_brief(value)}{currencies.get(name, '')}" for name, value in shown.items()]
        return "; ".join([record.reference] * bool(other) + facts)


def _brief(value: Any) -> str:
    return shorten(", ".join(value) if isinstance(value, list) else "–" if value is None else str(value), 60)
