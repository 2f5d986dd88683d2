"""The workspace of one case. It is opened whole or not at all, in a transaction of its host."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID, uuid4

from countersign.agent import registry
from countersign.db import Tx
from countersign.errors import Problem, Unaffordable
from countersign.evaluations.results import EvalRun
from countersign.evaluations.suites.format import ADMIN, Case, Suite, invalid_suite
from countersign.governance import provisioning
from countersign.identity import members
from countersign.identity.callers import load_caller
from countersign.identity.members import MemberChanges
from countersign.marketplace import assignments
from countersign.messages import _, ngettext
from countersign.settings import settings
from countersign.worker import direct


def open_for(tx: Tx, run: EvalRun, suite: Suite, case: Case) -> UUID:
    workspace, host, ceiling = uuid4(), tx.tenant_id, _cents_for_a_turn(tx, run, case)
    with inside(tx, workspace):
        provisioning.save_workspace(tx, f"evaluation-{workspace}", suite.workspace)
        tx.defer(
            "UPDATE platform.tenant SET eval_run_id = %(run)s, host_id = %(host)s, host_agent_id = %(agent)s",
            run=run.id,
            host=host,
            agent=run.agent_identity_id,
        )
    tx.defer(
        """UPDATE agents.agent_eval_run
        SET workspace_id = %(workspace)s, status = 'running', started_at = coalesce(started_at, now())
        WHERE id = %(run)s""",
        workspace=workspace,
        run=run.id,
    )
    with inside(tx, workspace):
        _switch_on(tx, run, ceiling)
        tx.defer(
            "UPDATE platform.ai_credit_account SET balance = %(reserved_by_host)s",
            reserved_by_host=settings().build_credit_weight * len(case.messages),
        )
        _run_setup(tx, suite, case)
    return workspace


def close(tx: Tx, run_id: UUID) -> None:
    """Close the case's workspace.  A trigger does the rest, as it does when the run's job ends in any other way."""
    tx.defer("UPDATE agents.agent_eval_run SET workspace_id = NULL WHERE id = %(run)s", run=run_id)


@contextmanager
def inside(tx: Tx, workspace: UUID) -> Iterator[None]:
    """Let the block see that workspace's rows in place of the host's. If it raises, the transaction must end."""
    host = tx.tenant_id
    _enter(tx, workspace)
    yield
    _enter(tx, host)


def call(tx: Tx, tool: str, args: dict[str, Any], user: str = ADMIN) -> dict[str, Any]:
    assert tx.tenant_id
    return direct.call(tx, load_caller(tx, members.actor_id(tx.tenant_id, user)), registry.find(tool), args)


def _enter(tx: Tx, tenant_id: UUID | None) -> None:
    tx.tenant_id = tenant_id
    tx.defer("SET LOCAL app.current_tenant_id = %(tenant)s", tenant=str(tenant_id))


def _cents_for_a_turn(tx: Tx, run: EvalRun, case: Case) -> int:
    """Share what the run has left among the case's messages, within the host's own ceiling for the skill."""
    cents: int = tx.value(
        """SELECT least(%(left)s, (
            SELECT max_cost_cents FROM agents.skill_execution_policy WHERE skill_version_id = %(skill)s))""",
        left=(run.max_cost_cents - run.cost_cents) // len(case.messages),
        skill=run.skill_version_id,
    )
    if cents <= 0:
        raise Unaffordable(
            "cost_ceiling",
            ngettext(
                "The run has spent what it may: {count} cent.",
                "The run has spent what it may: {count} cents.",
                run.cost_cents,
            ),
        )
    return cents


def _switch_on(tx: Tx, run: EvalRun, cents_for_a_turn: int) -> None:
    """Switch the skill on with the duties that it requires.

    Any level is safe, because a chat turn confirms every write.
    """
    tx.defer(
        """UPDATE identity.agent_duty_grant duty SET authority_level = minimum_authority_level
        FROM agents.skill_version_required_duty required
        WHERE agent_identity_id = %(agent)s AND skill_version_id = %(skill)s
            AND required.permission_id = duty.permission_id AND minimum_authority_level = 'may_act_alone';

        INSERT INTO agents.skill_execution_policy (skill_version_id, max_cost_cents) VALUES (%(skill)s, %(cents)s);

        INSERT INTO agents.agent_skill_assignment (agent_identity_id, skill_version_id, assigned_by, is_enabled)
        VALUES (%(agent)s, %(skill)s, 'provisioning', true)
        ON CONFLICT (agent_identity_id, skill_version_id) WHERE deleted_at IS NULL DO UPDATE SET is_enabled = true""",
        agent=assignments.mirror(tx, run.agent, run.skill_version_id),
        skill=run.skill_version_id,
        cents=cents_for_a_turn,
    )


def _run_setup(tx: Tx, suite: Suite, case: Case) -> None:
    for name, role in {ADMIN: "admin", **suite.members}.items():
        members.save(tx, name, MemberChanges(role=role))
    for number, step in enumerate(suite.setup_of(case), 1):
        try:
            call(tx, step.tool, step.args, step.user)
        except Problem as problem:
            message = _(
                "Case {case}: setup call {number}, {tool}, failed. {problem}",
                case=case.id,
                number=number,
                tool=step.tool,
                problem=problem.message,
            )
            raise invalid_suite(message, case, problem) from None
