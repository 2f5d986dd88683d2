"""An envelope's life in the bucket: stored, read back, verified and at last deleted."""

import gzip
import hashlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from countersign import evidence
from countersign.db import Tx, as_json, transaction
from countersign.errors import Conflict, Gone
from countersign.evidence import Status, retention, vault
from countersign.governance import facts
from countersign.governance.facts import Fact
from countersign.logs import count, logger
from countersign.messages import _
from countersign.text import digest

# A fault is checked sooner, so that it clears once the object has been restored.
DAYS_TO_NEXT_CHECK = {"verified": 30, "redacted": 30, "hash_mismatch": 1, "unreachable": 1}

_WAIT_FOR_S3 = "SET LOCAL idle_in_transaction_session_timeout = '5min'"  # longer than its retries


class CitedItem(BaseModel):
    observed_value: Fact
    value_hash: str


class Redaction(BaseModel):
    """A person has been erased from the request, so it no longer has the snapshot's hash."""

    erasure: UUID
    content_hash: str  # of what is left


class Envelope(BaseModel):
    """All that the model saw for one decision.  It can be read and checked with no database."""

    contract: Literal["evidence_envelope_v1"] = "evidence_envelope_v1"
    snapshot: dict[str, Any]
    request: dict[str, Any]
    citations: list[CitedItem]
    redaction: Redaction | None = Field(default=None, exclude_if=lambda redaction: redaction is None)


@dataclass(frozen=True)
class _Manifest:
    id: UUID
    created_at: datetime
    bucket: str
    key: str
    manifest_hash: str  # of the stored bytes
    content_hash: str  # of the request, taken when the model was asked


def assemble(tx: Tx, snapshot_id: UUID, request: dict[str, Any]) -> Envelope:
    snapshot = evidence.load(tx, snapshot_id)
    content_hash, erasure_id = digest(request), snapshot.erasure_id
    return Envelope(
        snapshot=snapshot.model_dump(
            mode="json", exclude={"status", "archived_at", "checked_at", "erasure_id"}
        ),
        request=request,
        citations=[
            CitedItem(observed_value=fact, value_hash=digest(fact.model_dump(mode="json")))
            for fact in facts.find(tx, snapshot.cites)
        ],
        redaction=Redaction(erasure=erasure_id, content_hash=content_hash)
        if erasure_id and content_hash != snapshot.content_hash
        else None,
    )


def hold_unstored(tx: Tx, snapshot_id: UUID) -> bool:
    """Lock an envelope that is waiting to be stored. Returns False if it is not."""
    tx.defer(_WAIT_FOR_S3)
    sql = (
        "SELECT id FROM agents.evidence_envelope WHERE id = %(id)s AND archived_at IS NULL FOR NO KEY UPDATE"
    )
    return bool(tx.rows(sql, id=snapshot_id))


def store(tx: Tx, bucket: str, envelope: Envelope) -> None:
    """Write a held envelope to the bucket and record its manifest. It replaces an earlier copy, wherever that is."""
    snapshot_id, taken = envelope.snapshot["id"], datetime.fromisoformat(envelope.snapshot["created_at"])
    key = f"{tx.tenant_id}/{taken.astimezone(UTC):%Y/%m}/{snapshot_id}.json.gz"
    content = gzip.compress(as_json(envelope).encode(), compresslevel=6, mtime=0)
    earlier = "SELECT storage_bucket FROM agents.decision_context_manifest WHERE decision_context_snapshot_id = %(id)s"
    bucket = tx.value(earlier, id=snapshot_id) or bucket
    vault.put(bucket, key, content)
    tx.defer(
        """WITH envelope AS (
            UPDATE agents.evidence_envelope
            SET archived_at = now(), check_after = now(), claimed_until = DEFAULT
            WHERE id = %(id)s RETURNING id, created_at)
        INSERT INTO agents.decision_context_manifest
            (decision_context_snapshot_id, decision_context_snapshot_created_at, item_count, manifest_hash,
             storage_bucket, storage_reference, compression, schema_version, retention_policy_id)
        SELECT id, created_at, %(items)s, %(hash)s, %(bucket)s, %(key)s, 'gzip', '1', %(policy)s FROM envelope""",
        id=snapshot_id,
        items=len(envelope.request["messages"]) + len(envelope.citations),
        hash=hashlib.sha256(content).hexdigest(),
        bucket=bucket,
        key=key,
        policy=retention.policy_id(tx),
    )


def store_again(tx: Tx, snapshot_ids: list[UUID], erasure_id: UUID) -> None:
    """Have these envelopes rebuilt and stored like new ones, because an erasure has redacted their sources."""
    tx.defer(
        """UPDATE agents.evidence_envelope
        SET erasure_id = %(erasure)s, status = 'pending', archived_at = NULL, check_after = NULL,
            claimed_until = DEFAULT
        WHERE status <> 'deleted' AND id = ANY (%(ids)s::uuid[])""",
        ids=snapshot_ids,
        erasure=erasure_id,
    )


def verify(tenant_id: UUID, snapshot_id: UUID) -> dict[str, Any] | None:
    """Read the envelope back, record the verdict, and return it if it is sound. An outage raises, and is no verdict."""
    with transaction(tenant_id) as tx:
        manifest = _manifest(tx, snapshot_id)
    content = vault.get(manifest.bucket, manifest.key)
    envelope = None if content is None else _opened(manifest, content)
    status: Status = "unreachable" if content is None else "hash_mismatch"
    if envelope:
        status = "redacted" if "redaction" in envelope else "verified"
    with transaction(tenant_id) as tx:
        if not _mark(tx, snapshot_id, manifest, status):
            raise _deleted() if evidence.load(tx, snapshot_id).status == "deleted" else _not_archived()
    if not envelope:
        logger.error("An envelope failed its check", evidence_id=str(snapshot_id), status=status)
        count("EvidenceFaults")
    return envelope


def delete_if_expired(tenant_id: UUID, snapshot_id: UUID) -> bool:
    """Delete the envelope if its retention has ended.

    The policy stays locked until the object is gone, so once a legal hold has answered, nothing is deleted.
    """
    with transaction(tenant_id) as tx:
        tx.defer(_WAIT_FOR_S3)
        policy = retention.load(tx, lock=True)
        expired = tx.value(
            """UPDATE agents.evidence_envelope SET claimed_until = DEFAULT WHERE id = %(id)s
            RETURNING status <> 'deleted' AND created_at < now() - make_interval(days => %(days)s)""",
            id=snapshot_id,
            days=policy.min_retention_days,
        )
        if policy.legal_hold or not expired:
            return False
        manifest = _manifest(tx, snapshot_id)
        vault.delete(manifest.bucket, manifest.key)
        return _mark(tx, snapshot_id, manifest, "deleted")


def _manifest(tx: Tx, snapshot_id: UUID) -> _Manifest:
    row = tx.row(
        """SELECT manifest.id, manifest.created_at, storage_bucket AS bucket, storage_reference AS key,
            manifest_hash, content_hash
        FROM agents.evidence_envelope envelope
        JOIN agents.decision_context_snapshot USING (id, created_at)
        JOIN agents.decision_context_manifest manifest
            ON (decision_context_snapshot_id, manifest.created_at) = (envelope.id, archived_at)
        WHERE envelope.id = %(id)s""",
        id=snapshot_id,
    )
    if row is None:
        raise _not_archived()
    return _Manifest(**row)


def _opened(manifest: _Manifest, content: bytes) -> dict[str, Any] | None:
    """Return the envelope if its hashes match.  Only bytes that match the manifest are decompressed."""
    if hashlib.sha256(content).hexdigest() != manifest.manifest_hash:
        return None
    envelope: dict[str, Any] = json.loads(gzip.decompress(content))
    expected = envelope["redaction"]["content_hash"] if "redaction" in envelope else manifest.content_hash
    return envelope if digest(envelope["request"]) == expected else None


def _mark(tx: Tx, snapshot_id: UUID, manifest: _Manifest, status: Status) -> bool:
    """Record the envelope's status. Returns False if it has been deleted, which is final, or is being replaced."""
    return bool(
        tx.rows(
            """WITH envelope AS (
                UPDATE agents.evidence_envelope
                SET status = %(status)s, checked_at = now(), check_after = now() + make_interval(days => %(days)s),
                    claimed_until = DEFAULT
                WHERE id = %(id)s AND status <> 'deleted' AND archived_at = %(created_at)s RETURNING status)
            INSERT INTO agents.manifest_verification (manifest_id, manifest_created_at, status)
            SELECT %(manifest)s, %(created_at)s, status FROM envelope RETURNING id""",
            id=snapshot_id,
            status=status,
            days=DAYS_TO_NEXT_CHECK.get(status),
            manifest=manifest.id,
            created_at=manifest.created_at,
        )
    )


def _not_archived() -> Conflict:
    return Conflict("not_archived", _("The scheduler has not archived this envelope yet."))


def _deleted() -> Gone:
    return Gone("evidence_deleted", _("This envelope was deleted when its retention ended."))
