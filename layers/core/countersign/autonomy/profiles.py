"""How an agent has done in each duty of late, and how much authority that has earned it."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from math import sqrt
from uuid import UUID

from pydantic import BaseModel, SkipValidation

from countersign.db import Tx, as_json
from countersign.governance import grants
from countersign.messages import Language, _, ngettext, translate
from countersign.settings import settings
from countersign.tasks import Autonomy

Z = 1.645  # one-sided, 95%

# A task counts once in each duty, by the worst that became of it. A write made alone counts only if it went
# wrong, since nobody is known to have checked it. A proposal or a fixed call says nothing of the agent.
OUTCOMES = """
    WITH action AS NOT MATERIALIZED (
        SELECT action.id, agent_task_id AS task, permission.code AS duty
        FROM agents.agent_action action
        JOIN ai.agent_execution execution
            ON (execution.id, execution.created_at) = (agent_execution_id, agent_execution_created_at)
        JOIN identity.permission ON permission.id = execution.permission_id
        WHERE agent_identity_id = %(agent)s AND NOT EXISTS (
            SELECT FROM agents.agent_task
            WHERE id = agent_task_id AND coalesce(input ->> 'proposer', input ->> 'saved_calls') IS NOT NULL)
    ), judged (task, duty, outcome) AS (
        SELECT task.id, %(duties)s::jsonb ->> (call -> 'intent' ->> 'tool'), coalesce((
            SELECT CASE WHEN kept ->> 'effect' = call ->> 'effect' THEN 'approved' ELSE 'edited' END
            FROM json_array_elements(card.approved) kept WHERE kept ->> 'position' = call ->> 'position'), 'declined')
        FROM approvals.approval_request card
        JOIN agents.agent_task task ON task.id = card.agent_task_id, json_array_elements(card.proposed) call
        WHERE agent_identity_id = %(agent)s AND card.status IN ('approved', 'declined')
            AND decided_at > now() - %(window)s
            AND coalesce(task.input ->> 'proposer', task.input ->> 'saved_calls') IS NULL
        UNION ALL
        SELECT agent_task_id, write ->> 'duty', CASE WHEN agreement_flag THEN 'agreed' ELSE 'disagreed' END
        FROM agents.agent_shadow_decision decision
        JOIN agents.agent_shadow_run run ON run.id = shadow_run_id, jsonb_array_elements(agent_recommendation) write
        WHERE agent_identity_id = %(agent)s AND agreement_flag IS NOT NULL
            AND decision.created_at > now() - %(window)s
        UNION ALL
        SELECT task, duty, 'undone' FROM agents.rollback_execution JOIN action ON action.id = agent_action_id
        WHERE created_at > now() - %(window)s
        UNION ALL
        SELECT task, duty, 'incident' FROM agents.agent_incident JOIN action ON action.id = agent_action_id
        WHERE status <> 'closed' AND created_at > now() - %(window)s
    )
    SELECT duty, outcome, count(*) FROM (
        SELECT DISTINCT ON (task, duty) duty, outcome FROM judged
        ORDER BY task, duty, array_position('{incident,undone,declined,edited,disagreed}', outcome) NULLS LAST
    ) worst GROUP BY duty, outcome"""


class Outcomes(BaseModel):
    """The number of tasks that came to each end. The first two are to the agent's credit."""

    approved: int = 0
    agreed: int = 0
    edited: int = 0
    declined: int = 0
    disagreed: int = 0
    undone: int = 0
    incident: int = 0


class Evaluations(BaseModel):
    """The agent's evaluations, whatever the duty. `latest_score` is the lowest among each suite's latest run."""

    runs: int
    latest_score: float | None
    tool_selection_accuracy: float | None
    goal_completion_rate: float | None
    trajectory_accuracy: float | None
    human_input_rate: float | None


class Profile(BaseModel):
    duty: str
    authority_level: Autonomy
    recommended_mode: Autonomy
    obstacles: SkipValidation[list[str]]  # to acting alone; validation would turn messages into plain text
    reliability: float
    sample_size: int
    outcomes: Outcomes
    evaluations: Evaluations
    open_incidents: int
    last_promoted_at: datetime | None

    def in_language(self, language: Language) -> "Profile":
        return self.model_copy(update={"obstacles": [translate(text, language) for text in self.obstacles]})


def compute(tx: Tx, agent_id: UUID, model: str) -> list[Profile]:
    """Compute a profile for each duty that writes. They are stored too, for whoever reads the database."""
    window = timedelta(days=settings().autonomy_window_days)
    duties = {grant.tool: grant.duty for grant in grants.of_tools(tx, agent_id)}
    outcomes: dict[str, dict[str, int]] = defaultdict(dict)
    for row in tx.rows(OUTCOMES, agent=agent_id, duties=as_json(duties), window=window):
        outcomes[row["duty"]][row["outcome"]] = row["count"]
    evaluations, incidents = _evaluations(tx, agent_id, model, window), _open_incidents(tx, agent_id)
    sql = "SELECT domain, last_promoted_at FROM agents.agent_autonomy_profile WHERE agent_identity_id = %(agent)s"
    promoted = {row["domain"]: row["last_promoted_at"] for row in tx.rows(sql, agent=agent_id)}
    profiles = [
        _judge(
            grant,
            Outcomes(**outcomes[grant.duty]),
            evaluations,
            incidents[grant.duty],
            promoted.get(grant.duty),
        )
        for grant in grants.of_duties(tx, agent_id)
        if grant.duty != grants.READING
    ]
    for profile in profiles:
        _store(tx, agent_id, profile)
    return profiles


def reliability(good: int, total: int) -> float:
    """Return the lower end of the Wilson interval: the share of good outcomes that so few samples can vouch for."""
    if not good:
        return 0
    spread = Z * sqrt(good * (total - good) / total + Z**2 / 4)
    return round((good + Z**2 / 2 - spread) / (total + Z**2), 4)


def _judge(
    grant: grants.DutyGrant,
    outcomes: Outcomes,
    evaluations: Evaluations,
    incidents: Counter[str],
    last_promoted_at: datetime | None,
) -> Profile:
    rule = settings()
    good, total = outcomes.approved + outcomes.agreed, sum(dict(outcomes).values())
    score, proven = evaluations.latest_score, reliability(good, total)
    obstacles: list[str] = []
    if score is None:
        obstacles.append(
            ngettext(
                "This model and skill have not been evaluated in {count} day.",
                "This model and skill have not been evaluated in {count} days.",
                rule.autonomy_window_days,
            )
        )
    elif score < rule.autonomy_min_eval_score:
        obstacles.append(
            _(
                "The latest evaluation scored {score:g}, below {least:g}.",
                score=score,
                least=rule.autonomy_min_eval_score,
            )
        )
    if total < rule.autonomy_min_samples:
        obstacles.append(
            _("Tasks judged: {judged}, of the {least} needed.", judged=total, least=rule.autonomy_min_samples)
        )
    if proven < rule.autonomy_min_reliability:
        obstacles.append(
            _(
                "Reliability is {reliability:g}, below {least:g}.",
                reliability=proven,
                least=rule.autonomy_min_reliability,
            )
        )
    if incidents:
        obstacles.append(_("Open incidents: {incidents}.", incidents=incidents.total()))
    mostly_wrong = total >= rule.autonomy_min_samples and good < total / 2
    if mostly_wrong:
        obstacles.append(_("Most of the tasks that were judged went wrong."))
    unsafe = mostly_wrong or incidents["high"] or incidents["critical"]
    return Profile(
        duty=grant.duty,
        authority_level=grant.authority_level,
        recommended_mode="draft_only" if unsafe else "needs_approval" if obstacles else "may_act_alone",
        obstacles=obstacles,
        reliability=proven,
        sample_size=total,
        outcomes=outcomes,
        evaluations=evaluations,
        open_incidents=incidents.total(),
        last_promoted_at=last_promoted_at,
    )


def _evaluations(tx: Tx, agent_id: UUID, model: str, window: timedelta) -> Evaluations:
    """Sum up the evaluations of the model and the skill version that the agent runs now."""
    row = tx.one(
        """SELECT count(*) AS runs, min(score) FILTER (WHERE recency = 1) AS latest_score,
            round(avg(tool_selection_accuracy), 4) AS tool_selection_accuracy,
            round(avg(goal_completion_rate), 4) AS goal_completion_rate,
            round(avg(trajectory_accuracy), 4) AS trajectory_accuracy,
            round(avg(human_input_rate), 4) AS human_input_rate
        FROM (
            SELECT run.*, row_number() OVER (PARTITION BY agent_eval_suite_id ORDER BY completed_at DESC) AS recency
            FROM agents.agent_eval_run run
            JOIN agents.agent_eval_suite_version version ON version.id = eval_suite_version_id
            JOIN agents.agent_skill USING (agent_identity_id, skill_version_id)
            JOIN ai.model_version model ON model.id = model_version_id AND model.name = %(model)s
            WHERE agent_identity_id = %(agent)s AND run.status = 'completed' AND whole_suite
                AND completed_at > now() - %(window)s
        ) run""",
        agent=agent_id,
        model=model,
        window=window,
    )
    return Evaluations(**row)


def _open_incidents(tx: Tx, agent_id: UUID) -> dict[str, Counter[str]]:
    """Count the open incidents, however old, by duty and severity."""
    rows = tx.rows(
        """SELECT permission.code AS duty, severity, count(*) FROM agents.agent_incident
        JOIN ai.agent_execution execution
            ON (execution.id, execution.created_at) = (agent_execution_id, agent_execution_created_at)
        JOIN identity.permission ON permission.id = execution.permission_id
        WHERE agent_identity_id = %(agent)s AND status IN ('open', 'investigating') GROUP BY duty, severity""",
        agent=agent_id,
    )
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        found[row["duty"]][row["severity"]] = row["count"]
    return found


def _store(tx: Tx, agent_id: UUID, profile: Profile) -> None:
    tx.defer(
        """INSERT INTO agents.agent_performance_profile (agent_identity_id, domain)
        VALUES (%(agent)s, %(duty)s) ON CONFLICT DO NOTHING;

        UPDATE agents.agent_performance_profile
        SET reliability_score = %(reliability)s, sample_size = %(sample_size)s,
            recommended_autonomy_mode = %(recommended_mode)s, last_computed_at = now(),
            avg_tool_selection_accuracy = %(tool_selection_accuracy)s,
            avg_goal_completion_rate = %(goal_completion_rate)s,
            avg_trajectory_accuracy = %(trajectory_accuracy)s, avg_human_input_rate = %(human_input_rate)s
        WHERE agent_identity_id = %(agent)s AND domain = %(duty)s""",
        **dict(profile),
        **dict(profile.evaluations),
        agent=agent_id,
    )
