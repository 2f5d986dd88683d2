"""Judge every row of a table before any is written: its values, its match, its owner and its uniqueness."""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID

from countersign.errors import Invalid, NotFound, Problem
from countersign.messages import _
from countersign.text import fold_name, plain
from countersign.workspace import names, records, storage, values
from countersign.workspace.constraints import Constraints
from countersign.workspace.drafts import Draft, State
from countersign.workspace.records import defaults, duplicates
from countersign.workspace.storage import DuplicateValue, Record, numbering
from countersign.workspace.structure import Field, Object
from countersign.workspace.transfer.imports import lookups
from countersign.workspace.transfer.imports.columns import Columns
from countersign.workspace.transfer.imports.field_columns import FieldColumn
from countersign.workspace.transfer.imports.parts import Part
from countersign.workspace.transfer.imports.request import NUMBER
from countersign.workspace.transfer.imports.spool import Spool
from countersign.workspace.transfer.imports.tables import Row
from countersign.workspace.values import keys, type_of

CREATED_AT = "created_at"  # a key of a row's state, though not of a record's


class Arrival(NamedTuple):
    rows: "Rows"
    row: int
    value: Any


class Seen:
    """What the tables of one import know of each other's rows."""

    def __init__(self) -> None:
        # For each field by which some column links: the rows that bring a value, under its key.
        self.arrivals: dict[UUID, dict[bytes, list[Arrival]]] = {}
        self.unique: dict[UUID, set[bytes]] = defaultdict(set)  # by field
        self.released: dict[UUID, set[int]] = defaultdict(set)  # the records that give up a unique value


class Rows:
    """A table's rows as the states of records. Give it each batch with `check`."""

    def __init__(self, draft: Draft, part: Part, obj: Object, columns: Columns, seen: Seen) -> None:
        self.part, self.obj, self.columns = part, obj, columns
        self._draft, self._seen, self._faults = draft, seen, part.faults
        self.replaces = NUMBER in columns.system  # whether a blank cell clears a value
        self._key = self._key_column(name) if (name := part.request.match_on) and not self.replaces else None
        self._key_rows: dict[bytes | int, int] = {}
        self._defaults = defaults.for_new_records(draft, obj)
        self._constraints = Constraints(draft, draft.structure.all_fields(obj, inactive=True))
        self._members: dict[str, str | Problem] = {}
        self.states = Spool[dict[int, State]](part.table.keep_alive)
        self.matched: dict[int, UUID] = {}
        self.edited_since_export: set[int] = set()
        self._title = draft.title_field(obj)
        self._nameless: list[int] = []
        self._renamed: list[int] = []
        self.lookalikes = 0  # new records that share a name, an email or the like with an old one
        self._compared = (
            duplicates.telling_fields(draft, obj) if numbering.live_records(draft.tx, obj) else []
        )

    def record_id(self, row: int) -> UUID:
        place = [self.part.position, row] if self.part.position else [row]
        return self.matched.get(row) or self._draft.new_id("row", *place)

    def check(self, batch: list[Row]) -> None:
        batch = [(row, cells) for row, cells in batch if row not in self.part.table.bad_rows]
        states: dict[int, State] = {row: {} for row, _cells in batch}
        for column in self.columns.fields:
            key = column.field.key
            for state, value in zip(states.values(), column.parse(batch), strict=True):
                if value is not None or self.replaces:
                    state[key] = value
        self._add_owners(batch, states)
        matches = self._matches(batch, states)
        self._note_arrivals(states)
        self._add_creation_times(batch, states)
        self._draft.depend_on([(record.id, record.version) for record in matches.values()])
        for row, state in states.items():
            if self._defaults and row not in matches:
                state |= {key: value for key, value in self._defaults.items() if state.get(key) is None}
            self._check_row(row, state, matches.get(row))
            self._check_constraints(row, state, matches.get(row))
            self._note_title(row, state, matches.get(row))
        for column in (column for column in self.columns.fields if column.field.unique):
            self._check_unique(column, states, matches)
        self._count_lookalikes({row: state for row, state in states.items() if row not in matches})
        self.states.append({row: state for row, state in states.items() if row not in self._faults.reasons})

    def notes(self) -> list[str]:
        """Return warnings about the rows that go in."""
        nameless, renamed, matched = (
            [str(row) for row in rows if row not in self._faults.reasons]
            for rows in (self._nameless, self._renamed, self.matched)
        )
        notes: list[str] = []
        if nameless:
            notes.append(
                _(
                    "These rows have no {field}, and become records without one: {rows}.",
                    field=self._title.name,
                    rows=names.listing(nameless, 10),
                )
            )
        if 2 * len(renamed) > len(matched):
            notes.append(
                _(
                    "Records that this file renames: {count:,} of {total:,}. Every object has its own record "
                    "numbers, so check that the file is an export of {object} from this workspace.",
                    count=len(renamed),
                    total=len(matched),
                    object=self.obj.name,
                )
            )
        return notes

    def _note_title(self, row: int, state: State, old: Record | None) -> None:
        if not old and state.get(self._title.key) is None:
            self._nameless.append(row)
        elif old and self.replaces and self._title.key in state and _moves(self._title, old, state):
            self._renamed.append(row)

    def _key_column(self, name: str) -> FieldColumn | None:
        if name == NUMBER and not names.matching(name, self._draft.fields(self.obj)):
            message = _("The file has no column of record numbers, named #. Export again with all columns.")
            raise Invalid("invalid_file", message, column=NUMBER)
        field = self._draft.field(self.obj, name)
        found = next((column for column in self.columns.fields if column.field.id == field.id), None)
        if type_of(field).many or not (found or self._faults.fatal):
            message = _(
                "Rows cannot be matched to records by {field}. It must hold one value, and a column must go "
                "to it.",
                field=field.name,
            )
            raise Invalid("invalid_arguments", message, field=field.name).advising(
                "match_on needs a field with one value that a column goes to."
            )
        return found

    def _add_owners(self, batch: list[Row], states: dict[int, State]) -> None:
        if not (heading := self.columns.system.get("owner_id")):
            return
        for (row, state), name in zip(states.items(), heading.cells(batch), strict=True):
            if name and isinstance(owner := self._member(name), Problem):
                self._faults.add(row, heading.name, owner)
            elif name:
                state["owner"] = owner

    def _member(self, name: str) -> str | Problem:
        if name not in self._members:
            try:
                self._members[name] = str(self._draft.member(self._stand_ins.get(fold_name(name), name)).id)
            except Problem as problem:
                self._members[name] = problem.advising(
                    "In owners, say which member takes this owner's records."
                )
        return self._members[name]

    @cached_property
    def _stand_ins(self) -> dict[str, str]:
        return {fold_name(written): member for written, member in self.part.request.owners.items()}

    def _add_creation_times(self, batch: list[Row], states: dict[int, State]) -> None:
        if not (column := self.columns.created_at):
            return
        new = [(row, cells) for row, cells in batch if row not in self.matched]
        for (row, _cells), stored in zip(new, column.parse(new), strict=True):
            if isinstance(stored, str) and datetime.fromisoformat(stored) > self._draft.now:
                fault = _(
                    "{column}: a record cannot have been created in the future.", column=column.heading.name
                )
                self._faults.add(row, column.heading.name, Invalid("invalid_value", fault))
            elif stored:
                states[row][CREATED_AT] = stored

    def _matches(self, batch: list[Row], states: dict[int, State]) -> dict[int, Record]:
        matches = self._keyed(self._key, states) if self._key else {}
        if self.replaces:
            matches = self._numbered(batch)
        self.matched |= {row: record.id for row, record in matches.items()}
        return matches

    def _numbered(self, batch: list[Row]) -> dict[int, Record]:
        heading = self.columns.system[NUMBER]
        cells = {row: cell for (row, _cells), cell in zip(batch, heading.cells(batch), strict=True) if cell}
        wanted = {
            row: int(found[1])
            for row, cell in cells.items()
            if (found := re.fullmatch(r"#?(\d{1,18})", plain(cell)))
        }
        held = {
            record.number: record
            for record in storage.numbered(self._draft, self.obj, list(wanted.values()), lock=True)
        }
        matches = {}
        for row, cell in cells.items():
            if not (record := held.get(wanted.get(row, 0))):
                fault = _("{object} has no record {name}.", object=self.obj.name, name=names.quoted(cell))
                self._faults.add(row, heading.name, NotFound("not_found", fault))
            elif self._comes_once(row, record.number, heading.name, NUMBER):
                matches[row] = record
        if stamps := self.columns.system.get("updated_at"):
            for (row, _cells), stamp in zip(batch, stamps.cells(batch), strict=True):
                with suppress(
                    KeyError, TypeError, ValueError
                ):  # it only warns, and a spreadsheet may respell it
                    if (edited := matches[row].updated_at) and edited.replace(
                        microsecond=0
                    ) > datetime.fromisoformat(stamp):
                        self.edited_since_export.add(row)
        return matches

    def _keyed(self, column: FieldColumn, states: dict[int, State]) -> dict[int, Record]:
        field, wanted = column.field, _given(column.field, states)
        alike = lookups.by_value(self._draft, self.obj, field, wanted.values())
        matches = {}
        for row, stored in wanted.items():
            if not self._comes_once(row, keys.unique_hash(stored), column.heading.name, field.name):
                continue
            found = lookups.spelled_so(field, stored, alike.get(keys.key(field, stored), []))
            if len(found) > 1:
                which = names.listing([record.reference for record in found], 10)
                fault = _("more than one record has its {field}: {records}.", field=field.name, records=which)
                self._faults.add(row, column.heading.name, Invalid("ambiguous", fault))
            elif found:
                matches[row] = found[0]
                del states[row][field.key]  # the stored spelling stays
        return matches

    def _comes_once(self, row: int, key: bytes | int, column: str, field_name: str) -> bool:
        if (first := self._key_rows.setdefault(key, row)) != row:
            message = _(
                "it has the same {field} as row {first}, and rows are matched to records by it, so each may "
                "come only once.",
                field=field_name,
                first=first,
            )
            self._faults.add(row, column, Invalid("duplicate_value", message))
        return first == row

    def _note_arrivals(self, states: dict[int, State]) -> None:
        for field in (
            column.field for column in self.columns.fields if column.field.id in self._seen.arrivals
        ):
            for row, stored in _given(field, states).items():
                self._seen.arrivals[field.id].setdefault(keys.key(field, stored), []).append(
                    Arrival(self, row, stored)
                )

    def _count_lookalikes(self, states: dict[int, State]) -> None:
        alike: set[int] = set()
        for field in self._compared:
            given = {row: keys.key(field, stored) for row, stored in _given(field, states).items()}
            held = duplicates.held_keys(self._draft, self.obj, field, given.values()) if given else set()
            alike.update(row for row, key in given.items() if key in held)
        self.lookalikes += sum(row not in self._faults.reasons for row in alike)

    def _check_row(self, row: int, state: State, old: Record | None) -> None:
        draft, fields = self._draft, self.columns.fields
        try:
            owners = {old.owner_id if old else None, UUID(state["owner"]) if "owner" in state else None}
            for owner_id in owners - {None} or [draft.caller.id]:
                draft.require("update" if old else "create", self.obj, owner_id)
            if old:
                held = [
                    column.field
                    for column in fields
                    if column.field.key in old.data and column.field.key in state
                ]
                records.check_required(held, state)
            elif not self._faults.fatal:  # the value may be in a column that found no field
                records.check_required(self._required, state)
                if all(value is None for key, value in state.items() if key not in ("owner", CREATED_AT)):
                    raise Invalid("required_value", _("A record needs a value in at least one field."))
        except Problem as problem:
            lacking = problem.details.get("fields", [])
            headings = (column.heading.name for column in fields if column.field.name in lacking)
            self._faults.add(row, next(headings, None), problem)

    def _check_constraints(self, row: int, state: State, old: Record | None) -> None:
        if not self._constraints:
            return
        unread = {key for key, value in state.items() if isinstance(value, Problem)}
        data = {
            key: value
            for key, value in ((old.data if old else {}) | state).items()
            if value is not None and key not in unread
        }
        for field, fault in self._constraints.faults(old.data if old else None, data):
            headings = (column.heading.name for column in self.columns.fields if column.field.id == field.id)
            if field.key not in unread:
                self._faults.add(row, next(headings, None), fault)

    @cached_property
    def _required(self) -> list[Field]:
        return records.required_of_new(self._draft, self.obj)

    def _check_unique(
        self, column: FieldColumn, states: dict[int, State], matches: dict[int, Record]
    ) -> None:
        field, released = column.field, self._seen.released[column.field.id]
        released.update(
            old.number
            for row, old in matches.items()
            if field.key in states[row] and _moves(field, old, states[row])
        )
        given = _given(field, states)
        hashes = {row: keys.unique_hash(stored) for row, stored in given.items()}
        holders = keys.holders(self._draft.tx, field, hashes.values())
        for row, hashed in hashes.items():
            holder = holders.get(hashed)
            stays = holder is not None and holder not in released
            if stays and row in matches and matches[row].number == holder:
                continue
            if (stays or hashed in self._seen.unique[field.id]) and not (
                column is self._key and row in self._faults.reasons
            ):
                shown = values.show(field, given[row], self._draft.conventions)
                self._faults.add(row, column.heading.name, DuplicateValue(field, shown, row))
            self._seen.unique[field.id].add(hashed)


def _given(field: Field, states: dict[int, State]) -> dict[int, Any]:
    """Return each row's good value for the field."""
    found = ((row, state.get(field.key)) for row, state in states.items())
    return {row: stored for row, stored in found if stored is not None and not isinstance(stored, Problem)}


def _moves(field: Field, old: Record, state: State) -> bool:
    return bool(old.data.get(field.key) != state[field.key])
