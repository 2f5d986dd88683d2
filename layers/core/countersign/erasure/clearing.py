"""The writes of an erasure. They commit together, or not at all."""

from collections import defaultdict
from dataclasses import replace
from uuid import UUID

from countersign import conversations, tasks
from countersign.conversations import endings
from countersign.db import Tx, as_json
from countersign.erasure import people, reach
from countersign.erasure.people import Person
from countersign.erasure.search import Search, Trace
from countersign.errors import Conflict
from countersign.evidence import envelopes
from countersign.messages import _
from countersign.tasks import Task, invocations, transitions
from countersign.text import digest
from countersign.workspace import computed, storage
from countersign.workspace.concurrency.long_work import Busy
from countersign.workspace.drafts import Draft

ACTION = "erase_record"  # what the history and a job call it
MAX_ROUNDS = 5
BATCH = 200


def empty_records(draft: Draft, person: Person) -> None:
    """Delete the records as any write would, and take their values. Their numbers stay, for the history."""
    tx, obj = draft.tx, person.object
    storage.store(draft, obj, [(record, replace(record, deleted=True)) for record in person.records])
    draft.quiet = True
    computed.settle(draft)
    draft.describe(obj, _("Erase {record} from {object}", record=person.record.reference, object=obj.name))
    draft.close(ACTION, "user", None)
    tx.defer(
        """UPDATE workspace.record SET data = '{}', version = version + 1 WHERE id = ANY (%(ids)s::uuid[]);
        DELETE FROM workspace.record_key WHERE field_id = ANY (%(fields)s) AND number = ANY (%(numbers)s::bigint[]);
        DELETE FROM platform.outbox WHERE payload -> 'after' ->> 'id' = ANY (%(ids)s)""",
        ids=list(person.record_ids),
        fields=[field.id for field in people.fields_of(draft, obj)],
        numbers=[record.number for record in person.records],
    )


def clear(draft: Draft, search: Search, traces: list[Trace], since: str) -> None:
    """Redact the traces, then whatever has been written since they were found, until a search finds nothing.

    Canceling a task writes rows too, which quote its card.
    """
    tx = draft.tx
    running = _hold_tasks(tx, draft.id)
    for _round in range(MAX_ROUNDS):
        _stop_what_depends_on(draft, traces)
        _redact(tx, traces)
        if not (traces := search.traces(since)):
            _restart(tx, running)
            return
    raise Busy.unnamed()


def _hold_tasks(tx: Tx, erasure_id: UUID) -> list[UUID]:
    """Keep every task still until the commit, and return those that are running.

    A new run reserves credits, so it waits for their account.
    """
    rows = tx.rows(
        """SELECT FROM ai.conversation
        WHERE id IN (SELECT conversation_id FROM agents.agent_task WHERE completed_at IS NULL)
        ORDER BY id FOR NO KEY UPDATE;
        SELECT FROM platform.ai_credit_account FOR NO KEY UPDATE;
        SELECT id, status FROM agents.agent_task
        WHERE completed_at IS NULL AND id <> %(own)s AND id NOT IN (SELECT id FROM agents.agent_eval_run)
        ORDER BY id FOR NO KEY UPDATE""",
        own=erasure_id,
    )
    return [row["id"] for row in rows if row["status"] == "in_progress"]


def _restart(tx: Tx, running: list[UUID]) -> None:
    """A worker may have the person in its memory. Its task starts again, from what is stored now."""
    for task_id in running:
        if (task := tasks.lock(tx, task_id)).completed_at is None:
            transitions.requeue(tx, task)
            invocations.start(tx, task_id)


def _stop_what_depends_on(draft: Draft, traces: list[Trace]) -> None:
    tx = draft.tx
    envelopes.store_again(tx, reach.envelopes(tx, traces), draft.id)
    why = Conflict("record_erased", _("This concerned a person who has been erased, so it was canceled."))
    for task_id in reach.unfinished_tasks(tx, traces, draft.id):
        if isinstance(task := tasks.lock(tx, task_id), Task):
            conversations.lock(tx, task.conversation_id)
            endings.finish(tx, task, "canceled", why)
        else:
            transitions.end(tx, task.id, "canceled", error=why.body_in(task.language))
    for table in ("agent_schedule", "agent_trigger"):
        tx.defer(
            f"""UPDATE agents.{table} SET is_active = false, paused_reason = %(reason)s, version = version + 1
            WHERE id = ANY (%(ids)s::uuid[])""",
            ids=reach.active_automations(traces),
            reason=draft.translate(_("It named a person who has been erased. Edit it before you resume it.")),
        )
    tx.defer(
        """UPDATE platform.delivery SET progress = 'stopped', stopped_by = 'erasure'
        WHERE id = ANY (%(ids)s::uuid[]) AND progress <> 'delivered' AND stopped_by IS DISTINCT FROM 'erasure'""",
        ids=reach.unsent_effects(traces),
    )


def _redact(tx: Tx, traces: list[Trace]) -> None:
    by_partition: dict[str, list[Trace]] = defaultdict(list)
    for trace in traces:
        by_partition[trace.table.partition].append(trace)
    preambles = by_partition.pop("ai.request_preamble", [])
    for partition, found in by_partition.items():
        for first in range(0, len(found), BATCH):
            _rewrite(tx, partition, {trace.place: trace.edits for trace in found[first : first + BATCH]})
    for trace in preambles:
        _redact_preamble(tx, trace)


def _redact_preamble(tx: Tx, trace: Trace) -> None:
    """Move it to a new hash, or a later request that has the old one would be rebuilt from the redacted text."""
    moved = digest([trace.row["hash"], trace.place, trace.edits])
    _rewrite(tx, trace.table.partition, {trace.place: {**trace.edits, "hash": moved}})
    tx.defer(
        """SELECT workspace.redact(
            tableoid, jsonb_object_agg(ctid::text, jsonb_build_object('preamble_hash', %(moved)s::text)))
        FROM agents.decision_context_snapshot WHERE preamble_hash = %(hash)s GROUP BY tableoid""",
        hash=trace.row["hash"],
        moved=moved,
    )


def _rewrite(tx: Tx, partition: str, edits: dict[str, dict[str, str]]) -> None:
    tx.defer("SELECT workspace.redact(%(table)s, %(edits)s)", table=partition, edits=as_json(edits))
