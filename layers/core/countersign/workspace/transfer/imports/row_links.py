"""Link imported records to those that their cells name. Every link is judged before any record is written."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple
from uuid import UUID

from countersign.errors import Invalid, Problem
from countersign.messages import _
from countersign.text import plain
from countersign.workspace import links, names, records, storage
from countersign.workspace.drafts import Draft, State
from countersign.workspace.limits import MAX_ROWS
from countersign.workspace.records import defaults, required_links
from countersign.workspace.storage import Record, linked_records
from countersign.workspace.transfer import link_cells
from countersign.workspace.transfer.imports import odd_cells
from countersign.workspace.transfer.imports.checking import Rows, Seen
from countersign.workspace.transfer.imports.columns import Link
from countersign.workspace.transfer.imports.far_records import Finder, Found
from countersign.workspace.transfer.imports.spool import Spool
from countersign.workspace.transfer.imports.tables import Heading, Row
from countersign.workspace.values import keys


class _Move(NamedTuple):
    """What one row does to one relation of its record."""

    row: int
    add: list[UUID]
    remove: list[UUID]


class LinkColumn:
    """A single link is replaced. Where there may be several, these are added, unless the file is an export."""

    def __init__(self, draft: Draft, rows: Rows, heading: Heading, link: Link, seen: Seen) -> None:
        self._draft, self.rows, self.heading, self._link = draft, rows, heading, link
        self.side, self.far, self._faults = link.side, draft.far_object(link.side), rows.part.faults
        self._finder = Finder(draft, link, seen, trusts_numbers=rows.replaces)
        self._moves = Spool[list[_Move]](rows.part.table.keep_alive)
        self._missing: dict[UUID, State] = {}  # the values of the records to create
        self.dependents: dict[tuple[Rows, int], list[int]] = defaultdict(list)  # by the row that they link to

    def check(self) -> None:
        for batch in self.rows.part.table.batches():
            self._moves.append(list(self._plan(batch)))
        if not self.side.opposite.many:
            self._check_far_room()

    def skip(self, row: int, source: str, needed_row: int) -> None:
        fault = _(
            "{relation}: it links to row {row} of {source}, which is skipped.",
            relation=self.side.name,
            row=needed_row,
            source=source,
        )
        self._faults.add(row, self.heading.name, Invalid("not_found", fault))

    def to_create(self) -> dict[UUID, Record]:
        """Return the records that `add_linked` needs for the rows that go in."""
        needed = (
            (far_id for moves in self._surviving() for move in moves for far_id in move.add)
            if self._missing
            else ()
        )
        return {
            far_id: Record(far_id, self._missing[far_id], self._draft.caller.id)
            for far_id in needed
            if far_id in self._missing
        }

    def unlink(self) -> None:
        for moves in self._surviving():
            pairs = [(self.rows.record_id(move.row), far_id) for move in moves for far_id in move.remove]
            links.remove(self._draft, self.side, pairs)

    def link(self) -> set[UUID]:
        """Make the links, and return the existing records whose links changed."""
        changed = set()
        for moves in self._surviving():
            pairs = [(self.rows.record_id(move.row), far_id) for move in moves for far_id in move.add]
            links.add(self._draft, self.side, pairs)
            changed |= {self.rows.matched[move.row] for move in moves if move.row in self.rows.matched}
        return changed

    def _surviving(self) -> Iterator[list[_Move]]:
        return ([move for move in moves if move.row not in self._faults.reasons] for moves in self._moves)

    def _plan(self, batch: list[Row]) -> Iterator[_Move]:
        rows, side = self.rows, self.side
        cells = {
            row: cell
            for (row, _cells), cell in zip(batch, self.heading.cells(batch), strict=True)
            if (cell or (rows.replaces and row in rows.matched))
            and row not in rows.part.table.bad_rows
            and cell != odd_cells.NO_ID
        }
        texts = set(filter(None, cells.values()))
        found = self._finder.find(texts)
        lists = {text: self._split(text) for text in texts - found.keys()}
        found |= self._finder.find({name for text, parts in lists.items() for name in parts if name != text})
        existing = [rows.matched[row] for row in cells if row in rows.matched]
        linked: dict[UUID, set[UUID]] = defaultdict(set)
        for near_id, far_id in links.of(self._draft.tx, side, existing) if existing else ():
            linked[near_id].add(far_id)
        replaceable = linked and (rows.replaces or not side.many)
        visible = linked_records.linked(self._draft, side, list(linked), MAX_ROWS) if replaceable else {}
        for row, cell in cells.items():
            near_id = rows.matched.get(row, UUID(int=0))
            try:
                named = lists.get(cell, [cell]) if cell else []
                if len(named) > 1 and not side.many:
                    self._refuse_several(cell, [name in found for name in named])
                    named = [cell]
                wanted = [self._one(name, found.get(name, [])) for name in named]
                move = self._move(row, wanted, linked[near_id], visible.get(near_id, []))
            except Problem as problem:
                self._faults.add(row, self.heading.name, problem)
                continue
            if move.add or move.remove:
                yield move

    def _split(self, text: str) -> list[str]:
        may_be_new_title = self.rows.part.request.add_linked and not link_cells.SEPARATOR.search(text)
        parts = [text] if may_be_new_title else link_cells.split(text)
        return parts if self.side.many or len(parts) > 1 else [text]

    def _refuse_several(self, cell: str, known: list[bool]) -> None:
        """A title may hold a separator, so a cell is a list only if its parts name records."""
        if all(known) or (any(known) and link_cells.SEPARATOR.search(cell)):
            message = _(
                "{relation}: {name} names several records, and only one fits. Keep one, or let the relation "
                "hold several.",
                relation=self.side.name,
                name=names.quoted(cell),
            )
            raise Invalid("cardinality", message)

    def _one(self, name: str, matches: list[Found]) -> Found:
        if len(matches) > 1:
            message = _(
                "{relation}: {name} could be any of {records}. Write one of these.",
                relation=self.side.name,
                name=names.quoted(name),
                records=names.listing([found.label for found in matches[:11]], 10),
            )
            raise Invalid("ambiguous", message)
        if matches:
            return matches[0]
        may_add = self._finder.by_title and not link_cells.MENTION.fullmatch(plain(name))
        if may_add and self.rows.part.request.add_linked and (title := self._finder.stored(name)) is not None:
            return self._new_record(title)
        message = _(
            "{relation}: {object} has no record {name}.",
            relation=self.side.name,
            object=self.far.name,
            name=names.quoted(name),
        )
        missing = Invalid("not_found", message)
        raise missing.advising("To create it, pass add_linked.") if may_add else missing

    def _new_record(self, title: Any) -> Found:
        draft, field = self._draft, self._link.by
        far_id = draft.new_id("linked", self.far.id, keys.key(field, title))
        if far_id not in self._missing:
            draft.require("create", self.far)
            data = defaults.for_new_records(draft, self.far) | {field.key: title}
            records.check_required(records.required_of_new(draft, self.far), data)
            self._missing[far_id] = data
        return Found(far_id, title)

    def _move(self, row: int, wanted: list[Found], linked: set[UUID], visible: list[Record]) -> _Move:
        added = {found.id: found for found in wanted if found.id not in linked}
        kept = {found.id for found in wanted}
        removed = [record for record in visible if record.id not in kept]
        # A link to a record that the caller may not read stays, and so refuses the new one.
        if added and not self.side.many and len(linked) > len(removed):
            raise self._no_room(self.side.name)
        ends = [*removed, *(found.record for found in added.values() if found.record)]
        self._draft.require_far_end(self.side, {record.owner_id for record in ends})
        for arrival in (found.arrival for found in added.values() if found.arrival):
            self.dependents[arrival.rows, arrival.row].append(row)
        return _Move(row, list(added), [record.id for record in removed])

    def _check_far_room(self) -> None:
        """Refuse a second link where only one fits. `links.add` would refuse too, but could not name the row."""
        back = self.side.opposite
        released = {far_id for moves in self._surviving() for move in moves for far_id in move.remove}
        taken: set[UUID] = set()
        for moves in self._moves:
            claimed = {far_id for move in moves for far_id in move.add}
            taken |= {far_id for far_id, _near_id in links.of(self._draft.tx, back, claimed - released)}
            for move in moves:
                if not taken.isdisjoint(move.add):
                    self._faults.add(move.row, self.heading.name, self._no_room(back.name))
                taken.update(move.add)

    def _no_room(self, relation: str) -> Problem:
        return Invalid(
            "cardinality", _("this would give a record more than one {relation}.", relation=relation)
        )


def check_required(draft: Draft, rows: Rows, columns: list[LinkColumn]) -> None:
    """Fault each row that lacks a required link, unless a column could link to its record from the other side."""
    for side in required_links.of_object(draft, rows.obj):
        if any(column.side == side.opposite for column in columns) and not any(
            column.side == side for column in columns
        ):
            continue
        heading = next(
            (column.heading for column in columns if column.rows is rows and column.side == side), None
        )
        for batch in rows.part.table.batches():
            cells = heading.cells(batch) if heading else [""] * len(batch)
            for (row, _cells), cell in zip(batch, cells, strict=True):
                if not cell and row not in rows.matched:
                    rows.part.faults.add(
                        row, heading.name if heading else None, required_links.missing(draft, side)
                    )


def skip_dependents(columns: list[LinkColumn]) -> None:
    """Skip each row that links to a skipped one, at any remove."""
    waiting = list(
        dict.fromkeys(
            (rows, row)
            for column in columns
            for rows, row in column.dependents
            if row in rows.part.faults.reasons
        )
    )
    while waiting:
        needed = rows, needed_row = waiting.pop()
        for column in columns:
            for row in column.dependents.pop(needed, []):
                if row not in column.rows.part.faults.reasons:
                    column.skip(row, rows.part.name, needed_row)
                    waiting.append((column.rows, row))


def create_missing(draft: Draft, columns: list[LinkColumn]) -> int:
    """Create the records that cells name and nothing has, and return how many."""
    made: set[UUID] = set()
    for column in columns:
        new = [record for record in column.to_create().values() if record.id not in made]
        for start in range(0, len(new), storage.BATCH):
            storage.store(
                draft, column.far, [(None, record) for record in new[start : start + storage.BATCH]]
            )
        made.update(record.id for record in new)
        draft.show(_("New records of {object}", object=column.far.name), None, len(new) or None)
    return len(made)
