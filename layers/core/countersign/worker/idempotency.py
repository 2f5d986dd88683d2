"""A write that is repeated with its Idempotency-Key gets the first one's result, or its job."""

from countersign import tasks
from countersign.db import Tx, as_json
from countersign.errors import Conflict
from countersign.identity.callers import Caller
from countersign.messages import _
from countersign.text import digest
from countersign.worker import jobs
from countersign.worker.jobs import Outcome, ToolCall


def once(tx: Tx, caller: Caller, call: ToolCall, key: str) -> Outcome:
    """A repeat waits while the first request is still running."""
    request_hash = digest([call.tool, call.args])
    first = tx.one(
        """INSERT INTO workspace.direct_call (actor_id, idempotency_key, request_hash)
        VALUES (%(actor)s, %(key)s, %(hash)s) ON CONFLICT DO NOTHING;
        SELECT request_hash, result, job_id FROM workspace.direct_call
        WHERE actor_id = %(actor)s AND idempotency_key = %(key)s""",
        actor=caller.id,
        key=key,
        hash=request_hash,
    )
    if first["request_hash"] != request_hash:
        raise Conflict("idempotency_key_reused", _("This Idempotency-Key was used for a different request."))
    outcome: Outcome | None = first["result"]
    if job_id := first["job_id"]:
        outcome = jobs.find(tx, job_id, caller.id) or tasks.load(tx, job_id)
    if outcome is None:
        outcome = jobs.attempt(tx, caller, call)
        tx.defer(
            """UPDATE workspace.direct_call SET result = %(result)s, job_id = %(job)s
            WHERE actor_id = %(actor)s AND idempotency_key = %(key)s""",
            result=as_json(outcome) if isinstance(outcome, dict) else None,
            job=None if isinstance(outcome, dict) else outcome.id,
            actor=caller.id,
            key=key,
        )
    return outcome
