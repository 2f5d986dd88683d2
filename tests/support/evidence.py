"""A decision's evidence, and its envelope as it lies in the dev stack's bucket."""

import gzip
import json
from datetime import timedelta

import psycopg

from countersign import aws
from countersign.db import as_json
from countersign.evidence import archive
from tests.support.cards import propose, set_amount


def approved_change(person, model, amount=7, record="Clinic renewal"):
    return person.approve(propose(person, model, set_amount(amount, record)))["changes"][0]["change"]


def why(person, change):
    return person.get(f"/changes/{change}/why")


def archived(team, model, amount=7):
    """The id of the evidence for a new change, stored and verified."""
    evidence = why(team.admin, approved_change(team.admin, model, amount))["evidence"]["id"]
    assert (archive.store_new(), archive.verify_due()) == (1, 1)
    return evidence


def place(team, evidence):
    [row] = team.sql(
        """SELECT DISTINCT storage_bucket AS "Bucket", storage_reference AS "Key"
        FROM agents.decision_context_manifest WHERE decision_context_snapshot_id = %(id)s""",
        id=evidence,
    )
    return row


def stored(team, evidence):
    return aws.client("s3").get_object(**place(team, evidence))["Body"].read()


def opened(team, evidence):
    return json.loads(gzip.decompress(stored(team, evidence)))


def as_sent(request):
    """What the scripted model was given."""
    return json.loads(
        as_json({part: getattr(request, part) for part in ("instructions", "context", "tools", "messages")})
    )


def age(team, days):
    """Move the workspace's evidence into the past."""
    with psycopg.connect(team.stack.postgres.url()) as admin:
        admin.execute("SET LOCAL session_replication_role = replica")
        for table, column in [
            ("decision_context_snapshot", "created_at"),
            ("evidence_envelope", "created_at"),
            ("evidence_envelope", "check_after"),
        ]:
            admin.execute(
                f"UPDATE agents.{table} SET {column} = {column} - %s WHERE tenant_id = %s",
                [timedelta(days), team.id],
            )
