"""The job that takes a run from case to case, speaking and deciding cards as the case's user.

It keeps nothing in memory that matters. The run's row says which case is in hand and in which workspace, and
a message or a decision that is sent twice counts once, so any worker can go on where another stopped.
"""

from datetime import UTC, datetime, timedelta
from uuid import UUID

from countersign import tasks
from countersign.conversations import chat, decisions
from countersign.conversations.chat import ChatRequest, Client
from countersign.conversations.decisions import ResumeRequest
from countersign.db import Tx, transaction
from countersign.errors import Conflict, Problem
from countersign.evaluations import judging, results, suites, workspaces
from countersign.evaluations.results import EvalRun
from countersign.evaluations.suites.format import Case, Suite
from countersign.identity.callers import Session, load_caller
from countersign.identity.members import actor_id
from countersign.messages import _
from countersign.tasks import Job, Task, TaskRef, invocations, leases, transitions
from countersign.worker import runner
from countersign.worker.runner import Attempt

SECONDS_FOR_A_CASE = 180  # to begin one; a turn that takes longer stops between two model calls
WAIT = timedelta(seconds=5)

# A turn that ends in one of these fails its case. Any other error says nothing of the agent, and ends the run.
AGENTS_FAULTS = {
    "tool_limit",
    "model_filtered",
    "model_reply_truncated",
    "model_context_too_long",
    "model_reply_broken",
    "model_too_slow",
}
OUTAGES = {"model_unavailable", "model_throttled", "model_timeout"}


class _NotNow(Exception):
    """The invocation is near its deadline, the agent is suspended, or another worker has the turn."""


def conduct(job: Job, attempt: Attempt) -> None:
    with transaction(job.tenant_id) as tx:
        suite = suites.load(tx, results.load(tx, job.id).suite_version_id)
    try:
        while _run_next_case(job, suite):
            pass
    except _NotNow:
        _requeue(job)
    except Problem as problem:
        with leases.holding(job) as tx:
            if not (problem.code in OUTAGES and transitions.retry(tx, job)):
                raise
            workspaces.close(tx, job.id)  # the case starts afresh


def _run_next_case(job: Job, suite: Suite) -> bool:
    """Run and judge the next case. Returns False once the run is complete."""
    if _out_of_time():
        raise _NotNow
    with transaction(job.tenant_id) as tx:
        tasks.lock(tx, job.id)  # the fence comes last, because a fenced transaction may grant nothing
        run = results.load(tx, job.id)
        requester = load_caller(tx, job.principal_actor_id)
        requester.require("agent.manage")
        _require_not_stopped(tx, run)
        case_id, workspace = tx.one(
            "SELECT case_references[%(next)s], workspace_id FROM agents.agent_eval_run WHERE id = %(id)s",
            next=run.judged + 1,
            id=run.id,
        ).values()
        case = suite.case(case_id)
        workspace = workspace or workspaces.open_for(tx, run, suite, case)
        leases.fence(tx, job)

    with invocations.without_dispatch():
        turns = _converse(workspace, run.agent, case)

    with leases.holding(job) as tx:
        with workspaces.inside(tx, workspace):
            _require_same_subject(tx, run)
            report = judging.judge(tx, case, turns, requester.language)
        results.record(tx, run.id, report)
        workspaces.close(tx, run.id)
        leases.note_progress(tx, job)
        if run.judged + 1 < run.total:
            return True
        results.complete(tx, run.id, suite.pass_mark)
        transitions.end(tx, job.id, "completed")
    return False


def _require_not_stopped(tx: Tx, run: EvalRun) -> None:
    """Ask the kill switch before each case.

    The job itself is in none of its scopes, though the case's turns are in the host workspace's.
    """
    directive = tx.value(
        """SELECT stop.directive, agents.require_active(tenant_id, agent_identity_id)
        FROM agents.agent_eval_run,
            agents.scopes_of(tenant_id, agent_identity_id, skill_version_id, model => model_version_id) scopes,
            agents.stop_on(scopes, created_at) stop
        WHERE id = %(id)s""",
        id=run.id,
    )
    if directive == "kill":
        raise _killed()
    if directive == "suspend":
        raise _NotNow


def _converse(workspace: UUID, agent: str, case: Case) -> list[Task]:
    user = Client(Session(workspace, actor_id(workspace, case.user), datetime.max.replace(tzinfo=UTC)))
    turns: list[Task] = []
    try:
        for number, message in enumerate(case.messages, 1):
            conversation = turns[0].conversation_id if turns else None
            request = ChatRequest(
                message=message, agent=agent, conversation_id=conversation, request_id=str(number)
            )
            turns.append(_run_turn(user, chat.send(user, request).task, case))
    except Problem as problem:
        if problem.code == "agent_stopped":  # the next attempt learns whether for good
            raise _NotNow from None
        raise
    return turns


def _run_turn(user: Client, sent: TaskRef, case: Case) -> Task:
    """Run the task to its end, deciding each card as the case says."""
    while True:
        runner.run_task(sent.tenant_id, sent.id)
        with transaction(sent.tenant_id) as tx:
            task = tasks.load(tx, sent.id)
            card = tx.value(
                "SELECT id FROM approvals.approval_request WHERE agent_task_id = %(id)s AND status = 'pending'",
                id=task.id,
            )
        if task.status == "canceled":  # nobody else can reach it
            raise _killed()
        if task.error and task.error.code not in AGENTS_FAULTS:
            raise Problem(
                task.error.code, _("Case {case}: {problem}", case=case.id, problem=task.error.message)
            )
        if task.completed_at:
            return task
        if not card:
            raise _NotNow
        decisions.decide(user, ResumeRequest(confirmation_id=card, approved=case.cards == "approve"))


def _require_same_subject(tx: Tx, run: EvalRun) -> None:
    """Refuse a case that ran on another skill or model, so that one version's results never count for another."""
    if tx.value(
        """SELECT count(*) FROM ai.agent_execution
        WHERE (skill_version_id, model_version_id) <> (%(skill)s, ai.model_version_id(%(model)s))""",
        skill=run.skill_version_id,
        model=run.model,
    ):
        raise Conflict(
            "evaluation_outdated", _("The skill or the model changed during the run. Start another.")
        )


def _killed() -> Problem:
    return Conflict("agent_killed", _("The kill switch ended this run."))


def _out_of_time() -> bool:
    return invocations.seconds_left() < SECONDS_FOR_A_CASE


def _requeue(job: Job) -> None:
    with leases.holding(job) as tx:
        if _out_of_time():
            transitions.requeue(tx, job)
            invocations.start(tx, job.id)
        else:
            transitions.requeue(tx, job, WAIT)
