"""Run an erasure or its preview as a job, where the workspace is too large to search in one request."""

from typing import Literal
from uuid import UUID

from pydantic import BaseModel

from countersign.db import Tx, transaction
from countersign.erasure import buckets, erasing, receipts
from countersign.erasure.clearing import ACTION
from countersign.erasure.erasing import Target
from countersign.identity.callers import Caller, load_caller
from countersign.messages import Language
from countersign.settings import settings
from countersign.tasks import Job, invocations, leases, transitions
from countersign.worker import direct, jobs, waits
from countersign.worker.runner import Attempt
from countersign.workspace.concurrency import progress
from countersign.workspace.concurrency.progress import Size

SECONDS_TO_END = 60


class Order(BaseModel):
    runner: Literal["erasure"] = "erasure"
    erasure: Target
    dry_run: bool
    language: Language


def is_needed(tx: Tx) -> bool:
    size = tx.one(
        """SELECT (SELECT count(*) FROM (
                SELECT FROM workspace.change_item UNION ALL SELECT FROM ai.message UNION ALL SELECT FROM ai.frame
                LIMIT %(most)s + 1) searched) AS records,
            (SELECT coalesce(sum(coalesce(bytes, octet_length(content))), 0)::bigint FROM files.file) AS bytes""",
        most=settings().max_request_records,
    )
    return Size(**size).needs_a_job


def start(tx: Tx, job_id: UUID, caller: Caller, order: Order) -> Job:
    return jobs.start(tx, job_id, caller, ACTION, order)


def run(job: Job, _attempt: Attempt) -> None:
    """Do the work with the rights that the admin has now. The receipt has the job's id, so it is made once."""
    order = Order(**job.input)
    with transaction(job.tenant_id) as tx, progress.watching(jobs.recorder(job)):
        direct.allow_silence(tx)
        if not receipts.select(tx, "id = %(id)s", id=job.id):
            caller = load_caller(tx, job.principal_actor_id).speaking(order.language)
            if order.dry_run:
                shown = erasing.preview(tx, caller, order.erasure, job.id)
                leases.fence(tx, job)
                transitions.end(tx, job.id, "completed", result=shown.model_dump(mode="json"))
                return
            erasing.erase(tx, caller, order.erasure, job.id)
            leases.fence(tx, job)
    with leases.holding(job) as tx:  # held meanwhile, because it is too late to cancel
        direct.allow_silence(tx)
        tx.flush()
        waits.wake(job.tenant_id)
        buckets.finish(job.tenant_id, job.id, lambda: invocations.seconds_left() > SECONDS_TO_END)
        transitions.end(tx, job.id, "completed", result=receipts.load(tx, job.id).model_dump(mode="json"))
