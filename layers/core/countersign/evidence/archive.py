"""The tick's stages for evidence. Each does a bounded amount, and leaves the rest for the next tick."""

import time
from collections.abc import Callable
from typing import Literal
from uuid import UUID

from countersign.agent import snapshots
from countersign.db import transaction
from countersign.evidence import envelopes
from countersign.logs import isolated
from countersign.settings import settings

BATCH = 20
MAX_BATCHES = 50
MAX_SECONDS = 15


def store_new() -> int:
    """Store the envelopes of new snapshots, and count them.  With no bucket, snapshots wait until there is one."""
    if not (bucket := settings().evidence_bucket):
        return 0

    def store(tenant_id: UUID, snapshot_id: UUID) -> bool:
        with transaction(tenant_id) as tx:
            envelope = envelopes.assemble(tx, snapshot_id, snapshots.rebuild(tx, snapshot_id))
        return envelopes.store(tenant_id, bucket, envelope)

    return _work_through("store", store)


def delete_expired() -> int:
    return _work_through("delete", envelopes.delete_if_expired)


def verify_due() -> int:
    """Verify the envelopes that are due, and count those that are sound."""
    return _work_through("verify", envelopes.verify)


def _work_through(chore: Literal["store", "delete", "verify"], act: Callable[[UUID, UUID], object]) -> int:
    done, deadline = 0, time.monotonic() + MAX_SECONDS
    for _ in range(MAX_BATCHES):
        with transaction(None) as tx:
            due = tx.rows(
                "SELECT * FROM agents.claim_envelopes(%(chore)s, %(most)s)", chore=chore, most=BATCH
            )
        for row in due:
            with isolated(f"{chore}_envelope", evidence_id=row["envelope"]):
                done += bool(act(row["tenant"], row["envelope"]))
            if time.monotonic() > deadline:
                return done
        if len(due) < BATCH:
            break
    return done
