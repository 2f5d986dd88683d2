from countersign.worker import housekeeping
from tests.support.backlog import add
from tests.support.crashes import settled
from tests.support.model import call


def pause(crm, model, invocations):
    model.will(call("create_field", object="Deals", name="Source", type="text"))
    return settled(crm, invocations, crm.admin.chat("add a field"))


def test_an_overdue_card_expires_and_a_fresh_one_keeps_its_checkpoint(crm, model, invocations):
    overdue, fresh = pause(crm, model, invocations), pause(crm, model, invocations)
    crm.tamper(
        "UPDATE approvals.approval_request SET expires_at = now() WHERE agent_task_id = %(id)s",
        id=overdue["task_id"],
    )
    invocations.tick()
    assert settled(crm, invocations, overdue)["error"]["code"] == "confirmation_expired"
    assert settled(crm, invocations, fresh)["status"] == "awaiting_confirmation"
    assert crm.sql("SELECT DISTINCT thread_id FROM langgraph.checkpoints") == [
        {"thread_id": fresh["task_id"]}
    ]


def test_what_an_ended_task_left_behind_is_settled_and_dropped(crm, model, invocations):
    pause(crm, model, invocations)
    add(crm)
    crm.sql("UPDATE agents.agent_task SET status = 'canceled', completed_at = now() RETURNING id")
    while invocations.tick()["closed"]:
        pass
    charges = crm.sql("SELECT charged FROM platform.ai_credit_transaction ORDER BY created_at")
    assert charges == [{"charged": 5}, {"charged": 0}]
    assert crm.count("langgraph.checkpoints") + crm.count("langgraph.checkpoint_writes") == 0


def test_a_task_whose_cancellation_nobody_finished_is_ended_and_refunded(team, invocations):
    add(team)
    team.sql("UPDATE agents.agent_task SET cancellation_requested_at = now() RETURNING id")
    invocations.tick()
    assert team.count("agents.agent_task WHERE status = 'canceled'") == 1
    assert team.count("platform.ai_credit_transaction WHERE charged = 0") == 1


def test_dead_subscriptions_and_old_answers_go_a_batch_at_a_time(team, invocations, monkeypatch):
    invocations.tick()
    add(team)
    team.sql(
        """INSERT INTO ai.subscription (conversation_id, connection_id, expires_at)
        SELECT id, hours, now() + hours * interval '1 hour' FROM ai.conversation, unnest('{-2,-1,1}'::int[]) hours;
        INSERT INTO workspace.direct_call (actor_id, idempotency_key, request_hash, created_at)
        SELECT owner_id, days, '', now() - days * interval '1 day' FROM ai.conversation, unnest('{6,8}'::int[]) days
        RETURNING 1"""
    )
    monkeypatch.setattr(housekeeping, "MAX_ROWS", 1)
    assert [invocations.tick()["dropped"] for _ in range(3)] == [2, 1, 0]
    assert team.sql("SELECT connection_id FROM ai.subscription") == [{"connection_id": "1"}]
    assert team.sql("SELECT idempotency_key FROM workspace.direct_call") == [{"idempotency_key": "6"}]
