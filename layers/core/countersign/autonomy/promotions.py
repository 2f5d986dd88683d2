"""The one way to raise an agent's authority: its profile recommends it, and a second person approves it."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel

from countersign.approvals.cards import Decision
from countersign.autonomy import profiles
from countersign.autonomy.profiles import Profile
from countersign.db import Tx, as_json
from countersign.errors import Conflict, Forbidden, Gone, NotFound
from countersign.governance import grants
from countersign.identity.callers import Caller
from countersign.messages import _, joined, listed
from countersign.settings import settings
from countersign.workspace.names import quoted

Level = Literal["needs_approval", "may_act_alone"]
Status = Literal["pending", "approved", "declined", "superseded", "expired", "canceled"]


class Promotion(BaseModel):
    """A request to raise an agent's authority in one duty.  `profile` is the evidence as it was at the request."""

    id: UUID
    agent: str
    duty: str
    authority_level: Level
    status: Status
    profile: Profile
    requested_by: str
    decided_by: str | None
    reason: str | None
    created_at: datetime
    expires_at: datetime
    decided_at: datetime | None


def request(tx: Tx, agent_id: UUID, duty: str, level: Level, caller: Caller, model: str) -> Promotion:
    """Request a promotion. It supersedes one that waits for the same duty."""
    grants.wait_for_calls(tx, agent_id)
    profile = _earned(tx, agent_id, duty, level, model)
    request_id = tx.value(
        """WITH given AS (
            SELECT id FROM identity.agent_duty_grant WHERE agent_identity_id = %(agent)s
                AND permission_id = (SELECT id FROM identity.permission WHERE code = %(duty)s)
        ), superseded AS (
            UPDATE approvals.approval_request SET status = 'superseded', decided_at = now()
            WHERE status = 'pending' AND expires_at > now()
                AND id IN (SELECT id FROM approvals.promotion WHERE duty_grant_id = (SELECT id FROM given))
        ), request AS (
            INSERT INTO approvals.approval_request (expires_at) VALUES (now() + %(days)s * interval '1 day')
            RETURNING id
        )
        INSERT INTO approvals.promotion (id, duty_grant_id, authority_level, requested_by_actor_id, profile)
        SELECT request.id, given.id, %(level)s, %(actor)s, %(profile)s FROM request, given RETURNING id""",
        agent=agent_id,
        duty=duty,
        level=level,
        actor=caller.id,
        profile=as_json(profile.in_language(caller.language)),
        days=settings().card_expiry_days,
    )
    return find(tx, request_id)


def decide(tx: Tx, request_id: UUID, decision: Decision, actor_id: UUID, model: str) -> Promotion:
    """Approve or decline a promotion. The same decision again changes nothing, even if the agent was demoted since."""
    agent_id = grants.find_agent(tx, find(tx, request_id).agent)
    grants.wait_for_calls(tx, agent_id)
    promotion, status = find(tx, request_id), "approved" if decision.approved else "declined"
    if promotion.status == status:
        return promotion
    if promotion.status == "expired":
        raise Gone("promotion_expired", _("The promotion expired before anyone decided. Request it again."))
    if promotion.status != "pending":
        raise Conflict(
            "already_decided",
            _("This promotion is no longer waiting. Its status is {status}.", status=promotion.status),
            status=promotion.status,
        )
    tx.defer(
        """UPDATE approvals.approval_request
        SET status = %(status)s, decision = %(decision)s, decided_by_actor_id = %(actor)s, decided_at = now()
        WHERE id = %(id)s""",
        id=request_id,
        status=status,
        decision=as_json(decision),
        actor=actor_id,
    )
    if decision.approved:
        _require_second_person(tx, request_id, actor_id)
        _earned(tx, agent_id, promotion.duty, promotion.authority_level, model)
        _raise_authority(tx, agent_id, promotion)
    return find(tx, request_id)


def select(tx: Tx, condition: str, **params: Any) -> list[Promotion]:
    rows = tx.rows(
        f"""SELECT * FROM (
            SELECT promotion.id, agent.code AS agent, permission.code AS duty, promotion.authority_level, profile,
                CASE WHEN request.status = 'pending' AND expires_at <= now() THEN 'expired'
                    ELSE request.status END AS status,
                (SELECT name FROM identity.actor WHERE id = requested_by_actor_id) AS requested_by,
                (SELECT name FROM identity.actor WHERE id = decided_by_actor_id) AS decided_by,
                decision ->> 'reason' AS reason, request.created_at, expires_at, decided_at
            FROM approvals.promotion
            JOIN approvals.approval_request request USING (id)
            JOIN identity.agent_duty_grant given ON given.id = duty_grant_id
            JOIN identity.agent_identity agent ON agent.id = given.agent_identity_id
            JOIN identity.permission ON permission.id = given.permission_id
        ) promotion WHERE {condition}""",
        **params,
    )
    return [Promotion(**row) for row in rows]


def find(tx: Tx, request_id: UUID) -> Promotion:
    for promotion in select(tx, "id = %(id)s", id=request_id):
        return promotion
    raise NotFound("promotion_not_found", _("There is no such promotion."))


def _require_second_person(tx: Tx, request_id: UUID, actor_id: UUID) -> None:
    """Refuse the requester's own approval, unless no other member could give one."""
    if tx.rows(
        """SELECT other.id FROM approvals.promotion, identity.actor other JOIN identity.role ON role.id = role_id
        WHERE promotion.id = %(id)s AND requested_by_actor_id = %(actor)s
            AND other.id <> %(actor)s AND other.status = 'active' AND 'agent.manage' = ANY (role.permissions)
        LIMIT 1""",
        id=request_id,
        actor=actor_id,
    ):
        raise Forbidden(
            "forbidden",
            _("You requested this promotion, so another member with agent.manage must approve it."),
        )


def _earned(tx: Tx, agent_id: UUID, duty: str, level: Level, model: str) -> Profile:
    """Return the duty's profile, or refuse if it does not recommend this level."""
    known = {profile.duty: profile for profile in profiles.compute(tx, agent_id, model)}
    if duty not in known:
        raise NotFound(
            "unknown_grant",
            _(
                "The agent writes under no duty {duty}. It has: {duties}.",
                duty=quoted(duty),
                duties=listed(known),
            ),
            choices=list(known),
        )
    profile = known[duty]
    if grants.rank(level) <= grants.rank(profile.authority_level):
        raise Conflict(
            "not_a_promotion",
            _(
                "The agent's authority for {duty} is already {level}.",
                duty=duty,
                level=profile.authority_level,
            ),
        )
    if grants.rank(level) > grants.rank(profile.recommended_mode):
        message = _(
            "The agent has not earned {level} for {duty}. {obstacles}",
            level=level,
            duty=duty,
            obstacles=joined(profile.obstacles),
        )
        raise Conflict("not_earned", message, recommended_mode=profile.recommended_mode)
    return profile


def _raise_authority(tx: Tx, agent_id: UUID, promotion: Promotion) -> None:
    """Raise the grant, and record the approval with the thresholds that were in force."""
    tx.defer(
        """UPDATE identity.agent_duty_grant SET authority_level = %(level)s
        WHERE id = (SELECT duty_grant_id FROM approvals.promotion WHERE id = %(id)s);

        INSERT INTO agents.agent_autonomy_profile (agent_identity_id, domain, current_mode)
        VALUES (%(agent)s, %(duty)s, %(level)s) ON CONFLICT DO NOTHING;

        UPDATE agents.agent_autonomy_profile
        SET last_promoted_at = now(), last_promotion_approval_request_id = %(id)s, min_eval_score = %(score)s,
            rolling_window_days = %(days)s, rolling_window_min_samples = %(samples)s
        WHERE agent_identity_id = %(agent)s AND domain = %(duty)s""",
        id=promotion.id,
        agent=agent_id,
        duty=promotion.duty,
        level=promotion.authority_level,
        score=settings().autonomy_min_eval_score,
        days=settings().autonomy_window_days,
        samples=settings().autonomy_min_samples,
    )
