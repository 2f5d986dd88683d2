"""Guards 3 and 4, through runs and as the application role's own SQL."""

from uuid import uuid4

import pytest

from countersign.errors import Problem
from countersign.models import failures
from tests.support.background import grant, queue, run
from tests.support.cards import at_once, codes, propose, set_amount
from tests.support.model import call


def execute(team, task, tool=None, key=None, cents=0, step=1):
    return team.sql(
        """INSERT INTO ai.agent_execution
            (agent_identity_id, agent_task_id, sequence_index, tool_version_id, idempotency_key, cost_cents)
        VALUES ((SELECT id FROM identity.agent_identity WHERE code = 'units'), %(task)s, %(step)s,
            (SELECT version.id FROM agents.tool_version version JOIN agents.tool_definition tool
                ON tool.id = tool_definition_id WHERE tool_code = %(tool)s), %(key)s, %(cents)s)
        RETURNING id""",
        task=task,
        step=task and step,
        tool=tool,
        key=key,
        cents=cents,
    )[0]["id"]


def act(team, execution, module="workspace", card=None, orchestration=None, tool="update_record"):
    """Beside an action that a run has made, whose context and change it borrows."""
    team.sql(
        """WITH decision AS (
            INSERT INTO agents.agent_decision (agent_execution_id, agent_execution_created_at,
                decision_context_snapshot_id, decision_context_snapshot_created_at)
            SELECT execution.id, execution.created_at, snapshot.id, snapshot.created_at
            FROM ai.agent_execution execution, agents.decision_context_snapshot snapshot
            WHERE execution.id = %(execution)s LIMIT 1 RETURNING *)
        INSERT INTO agents.agent_action
            (agent_execution_id, agent_execution_created_at, agent_decision_id, agent_decision_created_at,
             source_module_id, source_type, source_ref, action_type, approval_request_id, orchestration_id)
        SELECT agent_execution_id, agent_execution_created_at, decision.id, decision.created_at, module.id,
            'change', change.id, %(tool)s, %(card)s, %(orchestration)s
        FROM decision, workspace.change, platform.module_catalog module
        WHERE module.code = %(module)s AND change.source_type = 'ai' RETURNING id""",
        execution=execution,
        module=module,
        card=card,
        orchestration=orchestration,
        tool=tool,
    )[0]


def code_of(action, *args, **kwargs):
    try:
        action(*args, **kwargs)
    except Problem as problem:
        return problem.code
    return None


@pytest.fixture
def payroll(team):
    team.tamper("INSERT INTO platform.module_catalog (code) VALUES ('payroll') ON CONFLICT DO NOTHING")
    return "payroll"


def test_every_model_call_and_tool_call_is_an_execution(crm, model):
    model.will([call("list_objects"), set_amount(7)])

    crm.admin.approve(crm.admin.chat("set it", agent=None))

    rows = crm.sql(
        """SELECT sequence_index, tool_code, permission.code, model.name, skill_version_id
        FROM ai.agent_execution JOIN ai.model_version model ON model.id = model_version_id
        LEFT JOIN identity.permission ON permission.id = permission_id
        LEFT JOIN agents.tool_version version ON version.id = tool_version_id
        LEFT JOIN agents.tool_definition tool ON tool.id = tool_definition_id ORDER BY 1, 2 NULLS FIRST"""
    )
    assert all(row.pop("skill_version_id") and row.pop("name") == "scripted" for row in rows)
    assert [tuple(row.values()) for row in rows] == [
        (1, None, None),
        (1, "list_objects", "record.read"),
        (1, "update_record", "record.update"),
        (2, None, None),
    ]


def test_guard_3_ends_a_looping_task_at_its_step_ceiling(team, model):
    model.will(*(call("list_objects") for _ in range(9)))

    task = run(team, max_steps=4)

    assert (task["status"], task["error"]["code"]) == ("failed", "step_ceiling")
    assert (task["step_count"], len(model.requests)) == (4, 2)


def test_guard_3_raises_no_card_for_a_write_past_the_ceiling(crm, model):
    model.will(set_amount(7))

    assert run(crm, max_steps=1)["error"]["code"] == "step_ceiling"
    assert crm.count("approvals.approval_request") == 0


def test_guard_3_refuses_a_model_call_before_it_is_made(team, model):
    by_task = run(team, max_cost_cents=1)
    team.sql(
        """INSERT INTO agents.skill_execution_policy (skill_version_id, max_cost_cents)
        SELECT skill_version_id, 1 FROM identity.agent_type_catalog WHERE code = 'units' RETURNING id"""
    )
    by_skill = run(team)

    assert [(task["error"]["code"], task["cost_microcents"]) for task in (by_task, by_skill)] == [
        ("cost_ceiling", 0)
    ] * 2
    assert model.requests == []


def test_guard_3_is_exact_when_executions_race(team):
    task = queue(team, max_cost_cents=5)

    outcomes = at_once(*[lambda: code_of(execute, team, task, cents=2)] * 4)

    assert (outcomes.count(None), outcomes.count("cost_ceiling")) == (2, 2)
    assert team.admin.get(f"/tasks/{task}")["cost_cents_accrued"] == 4


def test_erratum_12_a_write_needs_a_key_and_a_repeat_is_not_charged(team):
    task = queue(team)

    assert code_of(execute, team, task, "create_record") == "idempotency_key_required"
    execute(team, task, "create_record", key="k", cents=3)
    assert code_of(execute, team, task, "create_record", key="k", cents=3) == "already_executed"
    report = team.admin.get(f"/tasks/{task}")
    assert (report["step_count"], report["cost_cents_accrued"]) == (1, 3)


def test_erratum_13_calls_under_a_cent_add_up_and_a_failed_one_is_free(team, model):
    model.will(call("list_objects"), failures.misconfigured("No such model."))

    task = run(team)

    assert (task["cost_microcents"], task["cost_cents_accrued"]) == (100 * 300 + 10 * 1500, 1)


def test_erratum_13_an_overrun_is_recorded_and_ends_the_task(team, model, configure):
    configure(MODEL_MAX_TOKENS=1, INPUT_TOKEN_PRICE=0, OUTPUT_TOKEN_PRICE=300_000)  # the reply has 10 tokens
    model.will(call("list_objects"))

    task = run(team, max_cost_cents=1)

    assert (task["cost_microcents"], task["overrun_microcents"]) == (3_000_000, 2_000_000)
    assert (task["cost_cents_accrued"], task["step_count"], task["error"]["code"]) == (1, 1, "cost_ceiling")


def test_a_reply_that_arrives_after_a_cancel_is_still_settled(team, model):
    def cancel(request, on_text):
        team.admin.post(f"/tasks/{team.admin.get('/tasks')['items'][0]['id']}/cancel")
        return call("list_objects")

    model.will(cancel)

    task = run(team)

    assert (task["status"], task["cost_microcents"], codes(model)) == ("canceled", 45_000, [])


def test_guard_4_keeps_a_task_that_acts_alone_to_one_module(crm, model, payroll):
    grant(crm, "record.update")
    model.will(set_amount(7))
    execution = execute(crm, run(crm, "may_act_alone")["id"])
    [saga] = crm.tamper("INSERT INTO platform.orchestration (code) VALUES (%(tenant)s::text) RETURNING id")

    assert code_of(act, crm, execution) is None
    assert code_of(act, crm, execution, payroll) == "second_module"
    assert code_of(act, crm, execution, payroll, orchestration=saga["id"]) is None


def test_erratum_14_only_a_matching_approval_or_a_registered_orchestration_is_exempt(crm, model, payroll):
    approved, declined = (propose(crm.admin, model, set_amount(amount)) for amount in (7, 8))
    crm.admin.approve(approved)
    crm.admin.decline(declined)
    yes, no = (turn["confirmation"]["confirmation_id"] for turn in (approved, declined))
    own, other = (execute(crm, turn["task_id"]) for turn in (approved, declined))

    assert code_of(act, crm, own) is code_of(act, crm, own, payroll, card=yes) is None
    assert code_of(act, crm, own, payroll, card=yes, tool="delete_record") == "not_approved"
    assert code_of(act, crm, execute(crm, approved["task_id"], step=2), card=yes) == "not_approved"
    assert code_of(act, crm, other, card=yes) == code_of(act, crm, other, card=no) == "not_approved"
    assert code_of(act, crm, own, payroll, orchestration=uuid4()) == "unknown_orchestration"
    assert code_of(act, crm, execute(crm, None)) == "taskless_action"
