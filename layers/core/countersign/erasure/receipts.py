"""What an erasure will clear, and the receipt for what it did. A receipt holds none of the person's data."""

from collections import Counter
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel

from countersign.db import Tx, as_json
from countersign.erasure.people import Person
from countersign.erasure.search import Trace
from countersign.errors import NotFound
from countersign.messages import _

MAX_LISTED = 100

Place = Literal["history", "conversations", "cards", "tasks", "settings", "ledger"]

# By a table's name or else its schema's. Whatever is in neither is the agents' ledger.
_PLACES: dict[str, Place] = {
    "workspace.record": "history",  # a deleted one
    "workspace.change": "history",
    "workspace.change_item": "history",
    "workspace.direct_call": "history",
    "identity.admin_change": "history",
    "ai.conversation": "conversations",
    "ai.message": "conversations",
    "ai.frame": "conversations",
    "approvals": "cards",
    "agents.agent_task": "tasks",
    "agents.agent_schedule": "settings",
    "agents.agent_trigger": "settings",
    "workspace": "settings",
    "identity": "settings",
}


class Mention(BaseModel):
    """Another record that holds one of the person's identifiers, or once had their name. It is left as it is."""

    object: str
    object_slug: str
    record: str
    deleted: bool


class Outcome(BaseModel):
    merged_records: list[str]  # erased with it
    cleared: dict[Place, int]  # rows
    evidence: int
    files: int
    canceled_tasks: int
    paused_automations: int
    stopped_deliveries: int
    mention_count: int
    mentions: list[Mention]  # the first of them


class TitledMention(Mention):
    title: str


class DoomedFile(BaseModel):
    name: str
    owner: str


class ErasurePreview(Outcome):
    label: str
    object: str
    record: str
    identifiers: list[str]
    mentions: list[TitledMention]  # type: ignore[assignment]
    file_names: list[DoomedFile]  # the first of them
    warnings: list[str]


class ErasureReceipt(Outcome):
    id: UUID
    object: str
    record: str
    erased_by: str
    created_at: datetime
    objects_left: int  # files and envelopes that are still to be cleared from the buckets


def count_by_place(traces: list[Trace]) -> dict[Place, int]:
    names = (trace.table.name for trace in traces)
    return Counter(_PLACES.get(name) or _PLACES.get(name.partition(".")[0], "ledger") for name in names)


def issue(
    tx: Tx, erasure_id: UUID, actor_id: UUID, person: Person, outcome: Outcome, file_keys: list[str]
) -> None:
    tx.defer(
        """INSERT INTO workspace.erasure (id, object_id, number, record_ids, actor_id, outcome, files_left)
        VALUES (%(id)s, %(object)s, %(number)s, %(records)s::uuid[], %(actor)s, %(outcome)s, %(files)s::text[])""",
        id=erasure_id,
        object=person.object.id,
        number=person.record.number,
        records=list(person.record_ids),
        actor=actor_id,
        outcome=as_json(outcome),
        files=file_keys,
    )


def select(tx: Tx, condition: str, **params: Any) -> list[ErasureReceipt]:
    rows = tx.rows(
        f"""SELECT id, outcome, created_at, '#' || number AS record,
            (SELECT name FROM workspace.object WHERE id = object_id) AS object,
            (SELECT name FROM identity.actor WHERE id = actor_id) AS erased_by,
            cardinality(files_left) + (
                SELECT count(*) FROM agents.evidence_envelope WHERE erasure_id = erasure.id AND archived_at IS NULL
                    AND id IN (SELECT decision_context_snapshot_id FROM agents.decision_context_manifest)
            ) AS objects_left
        FROM workspace.erasure WHERE {condition}""",
        **params,
    )
    return [ErasureReceipt(**row.pop("outcome"), **row) for row in rows]


def load(tx: Tx, erasure_id: UUID) -> ErasureReceipt:
    for receipt in select(tx, "id = %(id)s", id=erasure_id):
        return receipt
    raise NotFound("not_found", _("There is no such erasure."))
