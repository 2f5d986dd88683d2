"""Published suites: a workspace's own, and the one that ships. A published version never changes."""

from datetime import datetime
from importlib.resources import files
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from countersign.db import Tx, as_json
from countersign.db.migrate import Owner
from countersign.errors import Conflict, NotFound
from countersign.evaluations.scripts import run_script
from countersign.evaluations.suites.format import Suite
from countersign.messages import _
from countersign.workspace.names import quoted

SHIPPED = "crm"

# A contract of evaluations/contracts.py is a suite too, but has no cases for a model.
SELECT = """SELECT version.id, suite.name, version.version, version.content_hash, version.published_at,
        suite.tenant_id IS NULL AS built_in, scenario_definition -> 'pass_mark' AS pass_mark,
        jsonb_path_query_array(scenario_definition, '$.cases[*].id') AS case_ids
    FROM agents.agent_eval_suite suite JOIN agents.agent_eval_suite_version version ON agent_eval_suite_id = suite.id
    WHERE scenario_definition ? 'cases' AND version.status IN ('published', 'deprecated')"""

PUBLISH = """
    INSERT INTO agents.agent_eval_suite (tenant_id, name, description, created_by_actor_id)
    VALUES (%(tenant)s, %(name)s, %(description)s, %(actor)s) ON CONFLICT DO NOTHING;

    INSERT INTO agents.agent_eval_suite_version
        (agent_eval_suite_id, version, content_hash, scenario_definition, status, published_at)
    SELECT id, %(version)s, %(hash)s, %(suite)s, 'published', now() FROM agents.agent_eval_suite
    WHERE tenant_id IS NOT DISTINCT FROM %(tenant)s::uuid AND name = %(name)s ON CONFLICT DO NOTHING
"""


class SuiteVersion(BaseModel):
    id: UUID
    name: str
    version: str
    content_hash: str
    built_in: bool
    pass_mark: float
    case_ids: list[str]
    published_at: datetime


def shipped() -> Suite:
    return Suite.model_validate_json(files(__name__).joinpath(f"{SHIPPED}.json").read_bytes())


def sync(owner: Owner, suite: Suite) -> None:
    run_script(owner, PUBLISH, _params(suite, None, None))
    sql = "SELECT FROM agents.agent_eval_suite_version WHERE content_hash = %s"
    if not owner.execute(sql, [suite.content_hash]).rowcount:
        raise _taken(suite)


def publish(tx: Tx, suite: Suite, actor: UUID) -> SuiteVersion:
    """Publish a workspace's suite.  The same content again changes nothing."""
    if suite.name == SHIPPED:
        raise Conflict(
            "suite_exists", _("{suite} is the built-in suite. Give yours another name.", suite=SHIPPED)
        )
    tx.defer(PUBLISH, **_params(suite, tx.tenant_id, actor))
    published = find(tx, suite.name, suite.version)
    if published.content_hash != suite.content_hash:
        raise _taken(suite)
    return published


def find(tx: Tx, name: str, version: str | None) -> SuiteVersion:
    """Find a suite's version, or with no version the one that was published last."""
    row = tx.row(
        f"""{SELECT} AND suite.name = %(name)s AND version = coalesce(%(version)s, version)
        ORDER BY published_at DESC LIMIT 1""",
        name=name,
        version=version,
    )
    if row is None:
        if version:
            message = _(
                "There is no version {version} of a suite {suite}.",
                version=quoted(version),
                suite=quoted(name),
            )
        else:
            message = _("There is no suite {suite}.", suite=quoted(name))
        raise NotFound("suite_not_found", message)
    return SuiteVersion(**row)


def newest(tx: Tx, limit: int, before: tuple[datetime, UUID] | None) -> list[SuiteVersion]:
    rows = tx.rows(
        f"""{SELECT} AND ((published_at, version.id) < (%(time)s, %(id)s)) IS NOT FALSE
        ORDER BY published_at DESC, version.id DESC LIMIT %(limit)s""",
        limit=limit,
        time=before and before[0],
        id=before and before[1],
    )
    return [SuiteVersion(**row) for row in rows]


def load(tx: Tx, version_id: UUID) -> Suite:
    sql = "SELECT scenario_definition FROM agents.agent_eval_suite_version WHERE id = %(id)s"
    return Suite(**tx.value(sql, id=version_id))


def _params(suite: Suite, tenant: UUID | None, actor: UUID | None) -> dict[str, Any]:
    return {
        **suite.model_dump(include={"name", "version", "description"}),
        "hash": suite.content_hash,
        "suite": as_json(suite),
        "tenant": tenant,
        "actor": actor,
    }


def _taken(suite: Suite) -> Conflict:
    message = _(
        "Version {version} of {suite} is published with other content. Give this a new version.",
        version=suite.version,
        suite=suite.name,
    )
    return Conflict("suite_exists", message)
