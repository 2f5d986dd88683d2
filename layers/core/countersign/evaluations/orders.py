"""Accept a suite, or an order to run one. What could not run is refused here, before any model is paid."""

from typing import Annotated
from uuid import UUID

from pydantic import Field

from countersign import models, tasks
from countersign.agent import registry, roster
from countersign.agent.tooling import Tier
from countersign.conversations import chat
from countersign.conversations.chat import Command, ShortText
from countersign.db import Tx, as_json
from countersign.errors import Conflict, Invalid, Problem
from countersign.evaluations import results, suites
from countersign.evaluations.results import EvalRun, EvalType
from countersign.evaluations.suites import SuiteVersion
from countersign.evaluations.suites.format import MAX_CASES, Case, Slug, Suite, choices, invalid_suite
from countersign.governance import credits, grants, kill_switch
from countersign.identity.callers import Caller
from countersign.marketplace import assignments
from countersign.marketplace.versions import Reference, Skill
from countersign.messages import _
from countersign.settings import settings
from countersign.tasks import Job, Progress, invocations, transitions


class RunRequest(Command):
    suite: Slug = suites.SHIPPED
    version: Slug | None = None
    agent: ShortText = roster.UNITS.code
    skill_version: Reference | None = None
    cases: Annotated[list[Slug], Field(min_length=1, max_length=MAX_CASES)] | None = None
    eval_type: EvalType = "pre_deploy"
    max_cost_cents: Annotated[int, Field(strict=True, ge=1, le=10**6)] | None = None


def publish(tx: Tx, caller: Caller, suite: Suite) -> SuiteVersion:
    check(suite)
    return suites.publish(tx, suite, caller.id)


def check(suite: Suite) -> None:
    for case in suite.cases:
        try:
            _check_case(suite, case)
        except Problem as problem:
            message = _("Case {case}: {problem}", case=case.id, problem=problem.message)
            raise invalid_suite(message, case, problem) from None


def start(tx: Tx, caller: Caller, request: RunRequest) -> EvalRun:
    chat.require_enabled()
    agent = roster.resolve(tx, request.agent)
    kill_switch.admit_message(tx, agent)
    agent_id = grants.find_agent(tx, agent)
    skill = _skill_version(tx, agent_id, request.skill_version)
    version = suites.find(tx, request.suite, request.version)
    suite = suites.load(tx, version.id)
    cases = _picked(suite, request.cases)
    turns = sum(len(case.messages) for case in cases)
    run_id = tx.value(
        """SELECT agents.require_deployed(agents.hold_deployment(platform.current_tenant(), %(agent)s));

        WITH job AS (
            INSERT INTO agents.agent_task
                (kind, principal_actor_id, created_by_actor_id, goal_description, input, progress, autonomy_mode,
                 max_cost_cents, agent_identity_id, tenant_agent_deployment_id, module_id, workload_class_id)
            VALUES ('job', %(actor)s, %(actor)s, %(goal)s, %(input)s, %(progress)s, 'needs_approval', %(cents)s,
                %(agent)s, (agents.hold_deployment(platform.current_tenant(), %(agent)s)).id,
                (SELECT id FROM platform.module_catalog WHERE code = 'workspace'),
                (SELECT id FROM agents.workload_class WHERE code = 'evaluation'))
            RETURNING id, agent_identity_id)
        INSERT INTO agents.agent_eval_run
            (id, agent_identity_id, eval_suite_version_id, eval_type, environment, skill_version_id,
             model_version_id, case_references, whole_suite)
        SELECT job.*, %(version)s, %(type)s, 'staging', %(skill)s,
            ai.model_version_id(%(model)s), %(cases)s, %(whole)s
        FROM job RETURNING id""",
        actor=caller.id,
        goal=f"Evaluate {agent} on {suite.name} {suite.version}",
        input=as_json(results.JOB_INPUT),
        progress=as_json(Progress(done=0, total=len(cases))),
        cents=request.max_cost_cents or settings().task_max_cost_cents * turns,
        agent=agent_id,
        version=version.id,
        type=request.eval_type,
        skill=skill,
        model=models.configured_model().name,
        cases=[case.id for case in cases],
        whole=len(cases) == len(suite.cases),
    )
    credits.reserve(tx, run_id, turns)
    tasks.log_event(tx, run_id, "task_created")
    invocations.start(tx, run_id)
    return results.load(tx, run_id)


def cancel(tx: Tx, run_id: UUID) -> EvalRun:
    """Cancel the run. A run that has ended stays as it is."""
    job = tasks.lock(tx, results.load(tx, run_id).id)
    assert isinstance(job, Job)
    transitions.end(
        tx,
        job.id,
        "canceled",
        error=Conflict("evaluation_canceled", _("The run was canceled.")).body_in(job.language),
    )
    return results.load(tx, run_id)


def _check_case(suite: Suite, case: Case) -> None:
    for message in case.messages:
        chat.check_message(message)
    for call in suite.setup_of(case):
        registry.find(call.tool).parse(call.args)
    for name in [*case.expect.may_try, *(name for call in case.expect.calls for name in choices(call.tool))]:
        registry.find(name)
    for data in case.expect.data:
        if (tool := registry.find(data.tool)).tier is not Tier.READ:
            raise Invalid(
                "invalid_suite", _("A check of the data may only read, and {tool} writes.", tool=tool.name)
            )
        tool.parse(data.args)


def _skill_version(tx: Tx, agent_id: UUID, version: str | None) -> UUID:
    """Return the skill version to evaluate.  A deployed agent can be tried on a version before it is moved to that."""
    assigned = assignments.of_agent(tx, agent_id)
    if version in (None, assigned.version):
        return assigned.skill_version_id
    if assigned.built_in:
        raise Conflict(
            "built_in",
            _("{agent} is built in, so only the release's version can be evaluated.", agent=assigned.agent),
        )
    return Skill.find(tx, f"{assigned.skill}@{version}").for_new_use().id


def _picked(suite: Suite, names: list[str] | None) -> list[Case]:
    """Return the cases that have one of these names as their id or as a tag."""
    known = {name for case in suite.cases for name in (case.id, *case.tags)}
    if unknown := sorted(set(names or []) - known):
        raise Invalid("case_not_found", _("The suite has no case or tag {name}.", name=unknown[0]))
    return [case for case in suite.cases if names is None or {case.id, *case.tags} & set(names)]
