"""The record that a skill version may run.

The platform's is for a built-in skill that passed its contract scenarios. It names no model, because none took
part. A workspace's is for one of its own agents, and names the run that it passed and the model of that run.
"""

from datetime import datetime, timedelta
from uuid import UUID

from pydantic import BaseModel

from countersign.db import Tx, as_json
from countersign.db.migrate import Owner
from countersign.errors import Conflict, Forbidden, NotFound
from countersign.evaluations import results
from countersign.evaluations.scripts import run_script
from countersign.governance.catalog import SkillVersion
from countersign.messages import _
from countersign.text import digest

SELECT = """SELECT certification.*, agent.code AS agent, skill_code AS skill, model.name AS model,
        eval_run_id AS run, agents.is_valid(certification) AS valid
    FROM agents.skill_certification certification
    JOIN agents.skill_version ON skill_version.id = skill_version_id
    JOIN agents.skill_definition ON skill_definition.id = skill_definition_id
    LEFT JOIN identity.agent_identity agent ON agent.id = agent_identity_id
    LEFT JOIN ai.model_version model ON model.id = model_version_id"""


class Certification(BaseModel):
    """A skill version's certification.  With no `agent`, it is the platform's, and holds in every workspace."""

    id: UUID
    agent: str | None
    skill: str
    skill_version_id: UUID
    model: str | None
    run: UUID | None
    environment: str
    score: float | None
    valid: bool
    certified_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None
    revocation_reason: str | None


def issue_from_run(tx: Tx, run_id: UUID, days: int | None) -> Certification:
    """Certify the skill version of a passed run.

    A run earns one. Asked again, it gives the same, unless that has lapsed or has another term.
    """
    run = results.load(tx, run_id)
    if not run.passed:
        raise Conflict("run_not_passed", _("Only a run that has passed can certify a skill."))
    if not run.whole_suite:
        raise Conflict(
            "run_not_passed", _("The run left out some of its suite's cases, so it cannot certify.")
        )
    tx.defer(
        """INSERT INTO agents.skill_certification
            (eval_run_id, agent_identity_id, skill_version_id, model_version_id, evaluation_suite_version_id,
             toolset_version_id, environment, result, score, expires_at)
        SELECT run.id, agent_identity_id, skill_version_id, model_version_id, eval_suite_version_id,
            toolset_version_id, environment, 'pass', score, now() + make_interval(days => %(days)s)
        FROM agents.agent_eval_run run JOIN agents.skill_version_toolset USING (skill_version_id)
        WHERE run.id = %(run)s ORDER BY toolset_version_id LIMIT 1 ON CONFLICT DO NOTHING;
        CALL agents.assign_skills()""",
        run=run_id,
        days=days,
    )
    issued = Certification(**tx.one(f"{SELECT} WHERE eval_run_id = %(run)s", run=run_id))
    if not issued.valid:
        message = _(
            "This run's certification is revoked or expired, or names a retired version. Start another run."
        )
        raise Conflict("certification_lapsed", message)
    if days and issued.expires_at != issued.certified_at + timedelta(days):
        message = _(
            "This run already earned {certification}, with another term. Revoke that, and start another run.",
            certification=str(issued.id),
        )
        raise Conflict("already_certified", message)
    return issued


def revoke(tx: Tx, certification_id: UUID, reason: str) -> Certification:
    """Revoke a certification.  With no tenant, the transaction is an operator's. The first revocation stands."""
    tx.defer(
        "UPDATE agents.skill_certification SET revoked_at = now(), revocation_reason = %s WHERE id = %s",
        reason,
        certification_id,
    )
    row = tx.row(f"{SELECT} WHERE certification.id = %(id)s", id=certification_id)
    if row is None:
        raise NotFound("certification_not_found", _("There is no such certification."))
    if tx.tenant_id and row["agent"] is None:
        raise Forbidden("forbidden", _("Only an operator may revoke a certification of the platform."))
    return Certification(**row)


def newest(
    tx: Tx, agent: str | None, limit: int, before: tuple[datetime, UUID] | None
) -> list[Certification]:
    """List certifications, newest first.  An agent's include the platform's for the built-in skill of its name."""
    rows = tx.rows(
        f"""{SELECT} WHERE (coalesce(agent.code, skill_code) = %(agent)s) IS NOT FALSE
            AND ((certified_at, certification.id) < (%(time)s, %(id)s)) IS NOT FALSE
        ORDER BY certified_at DESC, certification.id DESC LIMIT %(limit)s""",
        agent=agent,
        limit=limit,
        time=before and before[0],
        id=before and before[1],
    )
    return [Certification(**row) for row in rows]


def was_issued(owner: Owner, skill: SkillVersion) -> bool:
    """Tell whether the platform has ever certified this skill.

    A revoked or expired one counts: to take it back is a person's decision, not a deployment's.
    """
    issued = owner.execute(
        """SELECT FROM agents.skill_certification
        WHERE skill_version_id = agents.skill_version_id(%s) AND environment = 'sandbox' AND result = 'pass'
            AND agent_identity_id IS NULL""",
        [skill.content_hash],
    )
    return issued.rowcount > 0


def issue(owner: Owner, skill: SkillVersion, scenarios: list[str]) -> None:
    params = {
        "suite": f"{skill.code} contract",
        "skill_hash": skill.content_hash,
        "scenarios": as_json(scenarios),
        "hash": digest(scenarios),
    }
    with owner.transaction():
        run_script(owner, ISSUE, params)


ISSUE = """
    INSERT INTO agents.agent_eval_suite (name) VALUES (%(suite)s) ON CONFLICT DO NOTHING;

    INSERT INTO agents.agent_eval_suite_version
        (agent_eval_suite_id, version, content_hash, scenario_definition, status, published_at)
    SELECT id, left(%(hash)s, 12), %(hash)s, %(scenarios)s, 'published', now()
    FROM agents.agent_eval_suite WHERE tenant_id IS NULL AND name = %(suite)s ON CONFLICT DO NOTHING;

    INSERT INTO agents.skill_certification
        (skill_version_id, toolset_version_id, evaluation_suite_version_id, environment, result, score)
    SELECT skill_version_id, toolset_version_id, version.id, 'sandbox', 'pass', 1
    FROM agents.skill_version_toolset, agents.agent_eval_suite suite
    JOIN agents.agent_eval_suite_version version ON version.agent_eval_suite_id = suite.id
    WHERE skill_version_id = agents.skill_version_id(%(skill_hash)s)
        AND suite.tenant_id IS NULL AND suite.name = %(suite)s AND version.content_hash = %(hash)s
"""
