"""What depends on the rows that an erasure redacts: tasks, automations, deliveries and evidence."""

from uuid import UUID

from countersign.db import Tx, as_json
from countersign.erasure.search import Trace, ids

_FACTS = (
    "signals.feature_value",
    "signals.forecast",
    "semantics.metric_version",
    "platform.ai_capacity_policy",
    "files.document_chunk",
)


def unfinished_tasks(tx: Tx, traces: list[Trace], erasure_id: UUID) -> list[UUID]:
    """Return the tasks that would go on with redacted words, apart from the erasure's own job."""
    rows = tx.rows(
        """SELECT id FROM agents.agent_task WHERE completed_at IS NULL AND id <> %(own)s AND (
            id = ANY (%(named)s::uuid[]) OR (conversation_id, turn) IN (
                SELECT * FROM json_to_recordset(%(turns)s) AS (conversation_id uuid, turn integer)))
        ORDER BY turn DESC""",  # so that ending one does not start the next
        own=erasure_id,
        named=ids(traces, "agents.agent_task") + ids(traces, "approvals.approval_request", "agent_task_id"),
        turns=_turns(traces),
    )
    return [row["id"] for row in rows]


def active_automations(traces: list[Trace]) -> list[UUID]:
    """Return those that would act on redacted words. A redacted name alone does no harm."""
    return [
        UUID(trace.row["id"])
        for trace in traces
        if trace.table.name in ("agents.agent_schedule", "agents.agent_trigger")
        and trace.row["is_active"]
        and not trace.row["deleted_at"]
        and trace.edits.keys() & {"task_template", "condition"}
    ]


def unsent_effects(traces: list[Trace]) -> list[UUID]:
    return [
        UUID(trace.row["id"])
        for trace in traces
        if trace.table.name == "platform.delivery"
        and trace.row["event"] == "effect"
        and trace.row["progress"] != "delivered"
        and "content" in trace.edits
    ]


def envelopes(tx: Tx, traces: list[Trace]) -> list[UUID]:
    """Return the envelopes that are built from any of these rows: a request holds its conversation up to then."""
    rows = tx.rows(
        """SELECT envelope.id FROM agents.evidence_envelope envelope
        JOIN agents.decision_context_snapshot snapshot USING (id, created_at)
        JOIN agents.agent_task task ON task.id = snapshot.agent_task_id
        LEFT JOIN (
            SELECT conversation_id, min(turn) AS turn
            FROM json_to_recordset(%(turns)s) AS (conversation_id uuid, turn integer) GROUP BY 1
        ) redacted USING (conversation_id)
        WHERE envelope.status <> 'deleted' AND (
            task.turn >= redacted.turn
            OR snapshot.id = ANY (%(snapshots)s::uuid[])
            OR preamble_hash = ANY (%(preambles)s::text[])
            OR snapshot.id IN (SELECT snapshot_id FROM agents.citation WHERE fact_id = ANY (%(facts)s::uuid[])))""",
        turns=_turns(traces),
        snapshots=ids(traces, "agents.decision_context_snapshot"),
        preambles=[trace.row["hash"] for trace in traces if trace.table.name == "ai.request_preamble"],
        facts=[fact_id for table in _FACTS for fact_id in ids(traces, table)],
    )
    return [row["id"] for row in rows]


def _turns(traces: list[Trace]) -> str:
    messages = (trace.row for trace in traces if trace.table.name == "ai.message")
    return as_json([{"conversation_id": row["conversation_id"], "turn": row["turn"]} for row in messages])
