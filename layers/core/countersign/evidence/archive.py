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
    return _work_through("store", _store) if settings().evidence_bucket else 0


def store_and_verify(tenant_id: UUID, snapshot_id: UUID) -> None:
    """Do for one envelope now what the tick would do for it."""
    if _store(tenant_id, snapshot_id):
        envelopes.verify(tenant_id, snapshot_id)


def delete_expired() -> int:
    return _work_through("delete", envelopes.delete_if_expired)


def verify_due() -> int:
    """Verify the envelopes that are due, and count those that are sound."""
    return _work_through("verify", envelopes.verify)


def _store(tenant_id: UUID, snapshot_id: UUID) -> bool:
    if not (bucket := settings().evidence_bucket):
        return False
    with transaction(tenant_id) as tx:
        # Held until it is stored, so that no erasure comes between, and has the old words written back after it.
        if not envelopes.hold_unstored(tx, snapshot_id):
            return False
        envelopes.store(tx, bucket, envelopes.assemble(tx, snapshot_id, snapshots.rebuild(tx, snapshot_id)))
    return True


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
