"""The record of an evaluation: its run, its judged cases and its metrics, in the workspace that asked."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel

from countersign.db import Tx, as_json
from countersign.errors import ErrorBody, NotFound
from countersign.evaluations.suites.format import ExpectedCall
from countersign.messages import _
from countersign.workspace.names import quoted

EvalType = Literal["pre_deploy", "periodic", "regression"]

JOB_INPUT = {"evaluation": True}

SELECT = """SELECT run.*, agent.code AS agent, suite.name AS suite, version.version AS suite_version,
        skill.version AS skill_version,
        version.id AS suite_version_id, model.name AS model, job.error, job.max_cost_cents,
        ceil(job.cost_microcents / 1e6) AS cost_cents, cardinality(case_references) AS total,
        (SELECT count(*) FROM agents.agent_eval_case WHERE eval_run_id = run.id) AS judged,
        CASE WHEN run.status = 'completed' THEN to_json(run) END AS metrics
    FROM agents.agent_eval_run run
    JOIN agents.agent_task job ON job.id = run.id
    JOIN identity.agent_identity agent ON agent.id = run.agent_identity_id
    JOIN agents.skill_version skill ON skill.id = run.skill_version_id
    JOIN ai.model_version model ON model.id = run.model_version_id
    JOIN agents.agent_eval_suite_version version ON version.id = run.eval_suite_version_id
    JOIN agents.agent_eval_suite suite ON suite.id = version.agent_eval_suite_id"""

SELECT_CASES = """SELECT *, case_reference AS case_id, string_to_array(notes, E'\\n') AS faults,
        actual_trajectory AS trajectory
    FROM agents.agent_eval_case WHERE eval_run_id = %(run)s"""


class Metrics(BaseModel):
    """A run's metrics, each as a share of its cases."""

    tool_selection_accuracy: float
    goal_completion_rate: float
    trajectory_accuracy: float
    human_input_rate: float


class EvalRun(BaseModel):
    """A run of a suite.

    `failed` is a run that could not finish. One in which the agent did badly is `completed`, and not `passed`.
    """

    id: UUID
    agent: str
    agent_identity_id: UUID
    skill_version: str
    skill_version_id: UUID
    model: str
    suite: str
    suite_version: str
    suite_version_id: UUID
    whole_suite: bool
    eval_type: EvalType
    status: Literal["pending", "running", "completed", "failed"]
    total: int
    judged: int
    passed: bool | None
    score: float | None
    metrics: Metrics | None
    cost_cents: int
    max_cost_cents: int
    error: ErrorBody | None
    created_at: datetime
    completed_at: datetime | None


class TrajectoryStep(BaseModel):
    step: int
    action: str
    params: dict[str, Any]
    error_code: str | None


class Verdict(BaseModel):
    case_id: str
    passed: bool
    right_tools: bool
    right_trajectory: bool
    goal_completed: bool
    needed_a_person: bool
    faults: list[str]


class CaseReport(Verdict):
    reply: str
    trajectory: list[TrajectoryStep]
    expected_trajectory: list[ExpectedCall]


def load(tx: Tx, run_id: UUID) -> EvalRun:
    row = tx.row(f"{SELECT} WHERE run.id = %(id)s", id=run_id)
    if row is None:
        raise NotFound("eval_run_not_found", _("There is no such evaluation run."))
    return EvalRun(**row)


def newest(tx: Tx, agent: str | None, limit: int, before: tuple[datetime, UUID] | None) -> list[EvalRun]:
    rows = tx.rows(
        f"""{SELECT} WHERE (agent.code = %(agent)s) IS NOT FALSE
            AND ((run.created_at, run.id) < (%(time)s, %(id)s)) IS NOT FALSE
        ORDER BY run.created_at DESC, run.id DESC LIMIT %(limit)s""",
        agent=agent,
        limit=limit,
        time=before and before[0],
        id=before and before[1],
    )
    return [EvalRun(**row) for row in rows]


def verdicts(tx: Tx, run_id: UUID) -> list[Verdict]:
    return [Verdict(**row) for row in tx.rows(f"{SELECT_CASES} ORDER BY created_at", run=run_id)]


def case_report(tx: Tx, run_id: UUID, case_id: str) -> CaseReport:
    row = tx.row(f"{SELECT_CASES} AND case_reference = %(case)s", run=run_id, case=case_id)
    if row is None:
        raise NotFound("case_not_found", _("The run has not judged a case {case}.", case=quoted(case_id)))
    return CaseReport(**row)


def record(tx: Tx, run_id: UUID, report: CaseReport) -> None:
    tx.defer(
        """INSERT INTO agents.agent_eval_case
            (eval_run_id, case_reference, passed, right_tools, right_trajectory, goal_completed, needed_a_person,
             notes, reply, actual_trajectory, expected_trajectory)
        VALUES (%(run)s, %(case_id)s, %(passed)s, %(right_tools)s, %(right_trajectory)s, %(goal_completed)s,
            %(needed_a_person)s, %(notes)s, %(reply)s, %(actual)s, %(expected)s);

        UPDATE agents.agent_task SET progress = (
            SELECT json_build_object('done', count(*), 'total', progress -> 'total')
            FROM agents.agent_eval_case WHERE eval_run_id = %(run)s)
        WHERE id = %(run)s""",
        **dict(report),
        run=run_id,
        notes="\n".join(" ".join(fault.split()) for fault in report.faults),
        # A model can say what jsonb cannot hold.
        actual=as_json(report.trajectory).replace("\\u0000", "\\ufffd"),
        expected=as_json(report.expected_trajectory),
    )


def complete(tx: Tx, run_id: UUID, pass_mark: float) -> None:
    tx.defer(
        """UPDATE agents.agent_eval_run
        SET status = 'completed',
            (passed, score, tool_selection_accuracy, goal_completion_rate, trajectory_accuracy, human_input_rate) = (
                SELECT avg(passed::int) >= %(pass_mark)s::numeric, avg(passed::int), avg(right_tools::int),
                    avg(goal_completed::int), avg(right_trajectory::int), avg(needed_a_person::int)
                FROM agents.agent_eval_case WHERE eval_run_id = %(run)s)
        WHERE id = %(run)s""",
        run=run_id,
        pass_mark=pass_mark,
    )
