"""Delete a whole workspace. An operator asks, which locks everyone out at once, and the tick does the work."""

import time
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from uuid import UUID

from pydantic import BaseModel

from countersign.db import Tx, transaction
from countersign.errors import Conflict, Invalid
from countersign.evidence import retention, vault
from countersign.identity import tenants
from countersign.logs import isolated, logger
from countersign.messages import _
from countersign.settings import settings
from countersign.workspace.transfer import bucket

MAX_SECONDS = 60  # for one workspace's objects. The next tick goes on with the rest


class WorkspaceDeletion(BaseModel):
    """What a workspace holds, all of which goes."""

    workspace: str
    name: str
    members: int
    records: int
    conversations: int
    files: int
    evidence: int
    requested_at: datetime | None


def preview(tx: Tx) -> WorkspaceDeletion:
    tenants.load(tx)
    retention.require_no_hold(tx)
    row = tx.one(
        """SELECT external_id AS workspace, name, deletion_requested_at AS requested_at,
            (SELECT count(*) FROM identity.actor) AS members,
            (SELECT count(*) FROM workspace.record) AS records,
            (SELECT count(*) FROM ai.conversation) AS conversations,
            (SELECT count(*) FROM files.file) AS files,
            (SELECT count(*) FROM agents.evidence_envelope) AS evidence
        FROM platform.tenant"""
    )
    return WorkspaceDeletion(**row)


def request(tx: Tx, operator_id: UUID, confirmation: str | None) -> WorkspaceDeletion:
    """Suspend the workspace for good, and end its tasks. Asking again changes nothing."""
    if confirmation != tenants.load(tx).external_id:
        raise Invalid("not_confirmed", _("To delete a workspace, confirm it with its id.")).advising(
            "Repeat the workspace's id in the query parameter confirm."
        )
    retention.provide(tx)  # so that there are rows for a legal hold to wait on
    tx.defer(
        """UPDATE platform.tenant
        SET status = 'suspended', deletion_requested_at = coalesce(deletion_requested_at, now());
        SELECT agents.end_task(id, 'canceled', NULL, NULL, NULL) FROM agents.agent_task WHERE completed_at IS NULL"""
    )
    tx.after_commit(
        lambda: logger.info(
            "A workspace is to be deleted", tenant_id=str(tx.tenant_id), operator_id=str(operator_id)
        )
    )
    return preview(tx)


def require_not_requested(tx: Tx) -> None:
    if tx.value("SELECT deletion_requested_at FROM platform.tenant FOR NO KEY UPDATE"):
        raise Conflict("workspace_deleted", _("This workspace is being deleted."))


def delete_requested() -> int:
    """The tick's stage. Objects go first, because once the rows are gone, nothing would come back for them."""
    with transaction(None) as tx:
        due = tx.rows("SELECT * FROM platform.tenants_to_delete()")
    deleted = 0
    for row in due:
        with isolated("delete_workspace", tenant_id=row["tenant_id"]):
            deleted += _delete(row["tenant_id"], row["with_guests"])
    return deleted


def _delete(tenant_id: UUID, with_guests: list[UUID]) -> bool:
    with transaction(tenant_id) as tx:
        tx.defer("SET LOCAL idle_in_transaction_session_timeout = '15min'")
        is_ours = tx.value(  # of ticks that overlap, one does it
            """SELECT pg_try_advisory_xact_lock(hashtextextended('delete:' || id, 0)) FROM platform.tenant
            WHERE deletion_requested_at IS NOT NULL"""
        )
        if not is_ours:
            return False
        retention.require_no_hold(tx)
        stored_in = tx.rows(
            """SELECT count(*) FROM (SELECT FROM agents.evidence_envelope FOR NO KEY UPDATE) not_to_be_stored_now;
            SELECT DISTINCT storage_bucket FROM agents.decision_context_manifest"""
        )
        vaults = {settings().evidence_bucket, *(row["storage_bucket"] for row in stored_in)}
        give_up_at = time.monotonic() + MAX_SECONDS
        for delete in _object_deletions(with_guests, list(filter(None, vaults))):
            if time.monotonic() > give_up_at:
                return False
            delete()
        tx.defer("SELECT platform.delete_tenant()")
    logger.info("A workspace was deleted", tenant_id=str(tenant_id))
    return True


def _object_deletions(tenant_ids: list[UUID], vaults: list[str]) -> Iterator[Callable[[], None]]:
    """The buckets are listed, because an object can outlive its row."""
    for tenant_id in tenant_ids:
        yield from (partial(bucket.delete, key) for key in bucket.keys(tenant_id))
        for name in vaults:
            yield from (partial(vault.delete, name, key) for key in vault.keys(name, tenant_id))
