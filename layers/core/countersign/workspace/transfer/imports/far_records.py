"""Find the records that a column's cells name: among those that exist, and those that the import brings."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

from countersign.messages import _
from countersign.text import caseless, fold_name, plain
from countersign.workspace import storage, values
from countersign.workspace.drafts import Draft
from countersign.workspace.storage import Record
from countersign.workspace.transfer import link_cells
from countersign.workspace.transfer.imports import lookups
from countersign.workspace.transfer.imports.checking import Arrival, Seen
from countersign.workspace.transfer.imports.columns import Link
from countersign.workspace.values import keys


class Found(NamedTuple):
    id: UUID
    value: Any
    record: Record | None = None  # if it exists
    arrival: Arrival | None = None  # if a row creates it

    @property
    def label(self) -> str:
        return (
            self.record.reference
            if self.record
            else _("row {row}", row=self.arrival.row if self.arrival else 0)
        )


class Finder:
    def __init__(self, draft: Draft, link: Link, seen: Seen, *, trusts_numbers: bool) -> None:
        """`trusts_numbers` is for an export of this workspace. In another's, "#42 Acme" means Acme."""
        self._draft, self._by, self._trusts_numbers = draft, link.by, trusts_numbers
        self._far = draft.far_object(link.side)
        self._arrivals = seen.arrivals.setdefault(link.by.id, {})
        self.by_title = link.by.id == draft.title_field(self._far).id

    def find(self, names: Collection[str]) -> dict[str, list[Found]]:
        """Return the records that each name could mean. They are not locked, since linking does that."""
        spelled = ((name, link_cells.MENTION.fullmatch(plain(name))) for name in names if self.by_title)
        mentions = {name: mention for name, mention in spelled if mention}
        found = self._numbered(mentions)
        rest = {name: mentions.get(name) for name in names if name not in found}
        # In an export, a number and a title that disagree are refused, since either may have been edited.
        titles = {
            name: mention["title"] for name, mention in rest.items() if mention and not self._trusts_numbers
        }
        by_value = self._by_value({*rest, *filter(None, titles.values())})
        for name, mention in rest.items():
            is_bare_number = mention and not mention["title"]
            if not is_bare_number and (alike := by_value.get(name) or by_value.get(titles.get(name, name))):
                found[name] = alike
        return found

    def stored(self, name: str) -> Any:
        with suppress(values.BadValue):
            return values.read(self._by, name, self._draft.conventions)

    def _numbered(self, mentions: dict[str, re.Match[str]]) -> dict[str, list[Found]]:
        """Find each "#42", and each "#42 Acme" whose record is called so or, in an export, once was."""
        numbers = {name: int(mention["number"]) for name, mention in mentions.items()}
        loaded = storage.numbered(self._draft, self._far, list(numbers.values())) if numbers else []
        by_number = {record.number: record for record in loaded}
        records = {name: by_number[number] for name, number in numbers.items() if number in by_number}
        doubtful = {
            name
            for name, record in records.items()
            if mentions[name]["title"] and not self._is_called(record, name)
        }
        if doubtful and self._trusts_numbers:
            former = self._former_titles([records[name].id for name in doubtful])
            doubtful -= {
                name
                for name in doubtful
                for title in former.get(records[name].id, [])
                if self._is_called(records[name].with_state({self._by.key: title}), name)
            }
        return {
            name: [Found(record.id, None, record)] for name, record in records.items() if name not in doubtful
        }

    def _is_called(self, record: Record, name: str) -> bool:
        return fold_name(name) == fold_name(link_cells.mention(self._draft, self._far, record))

    def _former_titles(self, ids: list[UUID]) -> dict[UUID, list[Any]]:
        rows = self._draft.tx.rows(
            """SELECT entity_id, jsonb_agg(before -> %(key)s) AS titles FROM workspace.change_item
            WHERE entity_id = ANY (%(ids)s::uuid[]) AND before ? %(key)s GROUP BY entity_id""",
            key=self._by.key,
            ids=ids,
        )
        fits = partial(values.type_of(self._by).could_hold, self._by, conventions=self._draft.conventions)
        return {row["entity_id"]: [title for title in row["titles"] if title and fits(title)] for row in rows}

    def _by_value(self, names: Collection[str]) -> dict[str, list[Found]]:
        field = self._by
        wanted = {name: stored for name in names if (stored := self.stored(name)) is not None}
        existing = lookups.by_value(self._draft, self._far, field, wanted.values(), lock=False)
        found = {}
        for name, stored in wanted.items():
            key = keys.key(field, stored)
            alike = {
                record.id: Found(record.id, record.data[field.key], record)
                for record in existing.get(key, [])
            }
            for arrival in self._arrivals.get(key, []):
                alike.setdefault(
                    its_id := arrival.rows.record_id(arrival.row), Found(its_id, arrival.value, None, arrival)
                )
            if alike:
                found[name] = _closest(stored, list(alike.values()))
        return found


def _closest(stored: Any, alike: list[Found]) -> list[Found]:
    """Prefer the exact spelling, because two of Salesforce's short ids can differ only in case."""
    if len(alike) == 1:
        return alike
    exact = [found for found in alike if found.value == stored]
    return exact or [found for found in alike if caseless(str(found.value)) == caseless(str(stored))] or alike
