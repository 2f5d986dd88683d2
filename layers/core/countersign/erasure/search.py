"""Search the database for a person. It writes nothing, so a preview and an erasure find the same."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID, uuid4

from countersign.db import Row, Tx, as_json
from countersign.erasure import tables
from countersign.erasure.documents import Redactor
from countersign.erasure.people import Person
from countersign.erasure.spelling import MARK, Terms, bare
from countersign.erasure.tables import Table
from countersign.messages import _
from countersign.workspace.concurrency import progress
from countersign.workspace.limits import check_limit
from countersign.workspace.structure import ID

MAX_TRACES = 100_000

# Live records and members are listed, and never rewritten. Files are searched by their content.
NOT_REWRITTEN = (
    "workspace.record",
    "workspace.record_key",
    "identity.actor",
    "files.file",
    "workspace.erasure",
)

_NOT_VALUES = ("owner", "deleted")  # in a record's history


@dataclass(frozen=True)
class Trace:
    """A row that holds something of the person."""

    table: Table
    place: str
    row: Row  # without its JSON columns
    edits: dict[str, str]  # each column's redacted text


class Search:
    def __init__(self, tx: Tx, person: Person) -> None:
        self._tx, self._person = tx, person
        searched = tables.with_text(tx)
        self._tables = [table for table in searched if table.name not in NOT_REWRITTEN]
        self._record_table = next(table for table in searched if table.name == "workspace.record")
        self._anywhere = Redactor(person, person.terms)
        self._close = Redactor(
            person, Terms([*person.spellings, *person.name_words])
        )  # for what concerns the record
        self._worth_reading = Terms([*person.spellings, *person.name_words, *person.record_ids])
        self._own_ids = set(person.record_ids)
        self._own_turns: set[tuple[str, int]] = set()
        self._spared_changes: set[str] = set()
        self.mentions: set[str] = set()  # the live records that hold an identifier, or are namesakes

    def traces(self, since: str | None = None) -> list[Trace]:
        """Return the rows to redact. With `since`, only those written from that `tables.moment` on are read."""
        self._note_own_work(since)
        live, found = self._holders(since)
        self._note_mentions(live, since)
        for done, table in enumerate(self._tables):
            if not since:
                progress.report(done, len(self._tables))
            for place, row in self._candidates(table.partition, self._worth_reading, since):
                if edits := self._edits(table, row):
                    scalars = {name: value for name, value in row.items() if name not in table.json_columns}
                    found.append(Trace(table, place, scalars, edits))
                    check_limit(len(found), MAX_TRACES, _("places to clear in one erasure"))
        return found

    def _candidates(self, partition: str, terms: Terms, since: str | None) -> Iterator[tuple[str, Row]]:
        for stored in tables.read(self._tx, partition, since):
            if terms.may_be_among(bare(stored["document"])):
                yield stored["place"], json.loads(stored["document"])

    def _note_own_work(self, since: str | None) -> None:
        """Note the record's changes, and the tasks that wrote it, proposed to, read it or were asked about it."""
        turns = [
            {"conversation_id": row["conversation_id"], "turn": row["turn"]}
            for _place, row in self._candidates("ai.message", self._worth_reading, since)
            if self._is_about_person(row["content"])
        ]
        own = self._tx.one(
            """WITH change AS (
                SELECT id, agent_task_id FROM workspace.change WHERE id IN (
                    SELECT change_id FROM workspace.change_item WHERE entity_id = ANY (%(records)s::uuid[])
                        OR link_source_id = ANY (%(records)s::uuid[]) OR link_target_id = ANY (%(records)s::uuid[]))
            ), task AS (
                SELECT id, conversation_id, turn FROM agents.agent_task
                WHERE id IN (
                        SELECT agent_task_id FROM change UNION
                        SELECT agent_task_id FROM approvals.approval_request card WHERE card::text ~ %(any)s UNION
                        SELECT agent_task_id FROM approvals.proposal WHERE proposal::text ~ %(any)s UNION
                        SELECT agent_task_id FROM agents.agent_shadow_decision draft WHERE draft::text ~ %(any)s)
                    OR (conversation_id, turn) IN (
                        SELECT * FROM json_to_recordset(%(turns)s) AS (conversation_id uuid, turn integer)))
            SELECT ARRAY(
                    SELECT id FROM change UNION SELECT id FROM task UNION
                    SELECT agent_decision_id FROM agents.agent_action WHERE source_ref IN (SELECT id FROM change)
                )::text[] AS ids,
                (SELECT json_agg(json_build_array(conversation_id, turn)) FROM task) AS turns""",
            records=list(self._person.record_ids),
            any="|".join(self._person.record_ids),
            turns=as_json(turns),
        )
        self._own_ids.update(own["ids"])
        self._own_turns.update(map(tuple, own["turns"] or []))

    def _is_about_person(self, message: Row) -> bool:
        match message:
            case {"role": "user", "text": text}:
                return self._person.terms.are_in(text)
            case {"tool": "get_record", "content": {"record": reference, "values": dict(values)}}:
                title = next(iter(values.values()), None)
                return reference == self._person.record.reference and title in self._person.titles
        return False

    def _holders(self, since: str | None) -> tuple[set[str], list[Trace]]:
        """Return the live records that hold an identifier, and traces for the deleted ones, which nobody can edit."""
        person, live, deleted = self._person, set(), []
        for place, row in self._candidates("workspace.record", person.terms, since):
            data = row.pop("data")
            if row["id"] in person.record_ids:
                continue
            if not row["deleted"]:
                if any(isinstance(value, str) and person.terms.are_in(value) for value in data.values()):
                    live.add(row["id"])
            elif (redacted := self._past_state(row["id"], data) or {}) != data:
                kept = {key: value for key, value in redacted.items() if value is not None}
                deleted.append(Trace(self._record_table, place, row, {"data": as_json(kept)}))
        return live, deleted

    def _note_mentions(self, holders: set[str], since: str | None) -> None:
        person = self._person
        self.mentions |= (holders | (set() if since else self._former_namesakes())) - person.record_ids
        rows = self._tx.rows(
            """SELECT change_id::text FROM workspace.change_item WHERE entity_id = ANY (%(others)s::uuid[])
                OR link_source_id = ANY (%(others)s::uuid[]) OR link_target_id = ANY (%(others)s::uuid[])
            EXCEPT SELECT unnest(%(own)s::text[])""",
            others=list(self.mentions),
            own=list(self._own_ids),
        )
        self._spared_changes = {row["change_id"] for row in rows}

    def _former_namesakes(self) -> set[str]:
        """Return the live records that once had the person's name as their title."""
        rows = self._tx.rows(
            """SELECT entity_id::text AS id, before ->> %(title)s AS title FROM workspace.change_item
            WHERE kind = 'record' AND before ->> %(title)s IS NOT NULL
                AND EXISTS (SELECT FROM workspace.record WHERE record.id = entity_id AND NOT deleted)""",
            title=self._person.title_key,
        )
        names = {bare(title) for title in self._person.titles if self._person.terms.are_in(title)}
        return {row["id"] for row in rows if bare(row["title"]) in names}

    def _edits(self, table: Table, row: Row) -> dict[str, str]:
        stored = {name: row[name] for name in (*table.text_columns, *table.json_columns)}
        edits = {}
        for name, value in self._redacted(table.name, row, stored).items():
            if value == stored[name]:
                continue
            edits[name] = as_json(value) if name in table.json_columns else value
            if name in table.unique_columns:  # "Call [erased]" may be taken, after an earlier erasure
                edits[name] += f" {uuid4().hex[:6]}"
        return edits

    def _redacted(self, table: str, row: Row, stored: Row) -> Row:
        """Return the columns as they should be. One that is left out stays as it is."""
        match table, row:
            case "workspace.change_item", {"kind": "record", "entity_id": record_id}:
                return {side: self._past_state(record_id, row[side]) for side in ("before", "after")}
            case "workspace.change", {"id": change_id} if change_id in self._spared_changes:
                return {}
            case "platform.outbox", {"payload": {"after": {"id": record_id}}} if record_id in self.mentions:
                return {}
            case "identity.admin_change", {"kind": "member"}:
                return {}
        redactor = self._close if self._concerns_record(table, row) else self._anywhere
        redacted: Row = redactor.redacted(stored)
        if table == "ai.message" and redacted != stored and row["content"].get("reasoning"):
            redacted["content"]["reasoning"] = []  # it is signed, so a provider would refuse it once edited
        return redacted

    def _past_state(self, record_id: str, state: dict[str, Any] | None) -> dict[str, Any] | None:
        if state is None or record_id in self.mentions:
            return state
        if record_id in self._person.record_ids:
            return {key: value if key in _NOT_VALUES else None for key, value in state.items()}
        # An undo may bring this back, and a mark is no phone number.
        blotted = {key: self._anywhere.redacted(value) for key, value in state.items()}
        return {key: None if value == MARK != state[key] else value for key, value in blotted.items()}

    def _concerns_record(self, table: str, row: Row) -> bool:
        match table:
            case "workspace.change":
                return row["id"] in self._own_ids
            case "workspace.change_item":
                return False
            case "platform.outbox":
                return not self._person.record_ids.isdisjoint(ID.findall(as_json(row)))
            case "ai.conversation":
                return any(row["id"] == conversation for conversation, _turn in self._own_turns)
            case "ai.message":
                return (row["conversation_id"], row["turn"]) in self._own_turns
        return not self._own_ids.isdisjoint(ID.findall(as_json(row)))


def ids(traces: list[Trace], table: str, column: str = "id") -> list[UUID]:
    """Return the values of a column of ids, in the traces of one table."""
    return [UUID(trace.row[column]) for trace in traces if trace.table.name == table and trace.row[column]]
