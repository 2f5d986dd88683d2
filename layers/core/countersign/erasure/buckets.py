"""The part of an erasure that is in the buckets. It follows the commit, and the tick does whatever is left."""

from collections.abc import Callable
from uuid import UUID

from countersign.db import transaction
from countersign.evidence import archive
from countersign.logs import isolated
from countersign.workspace.transfer import bucket

MAX_ERASURES = 20  # in one tick


def finish(tenant_id: UUID, erasure_id: UUID, has_time: Callable[[], bool]) -> None:
    """The erasure has committed, so a failure here is only logged. The receipt counts what is left."""
    with isolated("erased_files", erasure_id=erasure_id):
        _delete_files(tenant_id, erasure_id)
    with isolated("erased_evidence", erasure_id=erasure_id):
        with transaction(tenant_id) as tx:
            due = tx.rows(
                "SELECT id FROM agents.evidence_envelope WHERE erasure_id = %(id)s AND archived_at IS NULL",
                id=erasure_id,
            )
        for row in due:
            if has_time():
                archive.store_and_verify(tenant_id, row["id"])


def delete_files_left() -> int:
    """The tick's stage. Envelopes need none, since they are stored again like new ones."""
    with transaction(None) as tx:
        due = tx.rows("SELECT * FROM workspace.erasures_with_files_left(%(most)s)", most=MAX_ERASURES)
    deleted = 0
    for row in due:
        with isolated("erased_files", erasure_id=row["id"]):
            deleted += _delete_files(row["tenant_id"], row["id"])
    return deleted


def _delete_files(tenant_id: UUID, erasure_id: UUID) -> int:
    with transaction(tenant_id) as tx:
        keys = tx.value("SELECT files_left FROM workspace.erasure WHERE id = %(id)s", id=erasure_id)
    for key in keys:
        bucket.delete(key)
    with transaction(tenant_id) as tx:
        tx.defer("UPDATE workspace.erasure SET files_left = '{}' WHERE id = %(id)s", id=erasure_id)
    return len(keys)
