from countersign.cli import credits as cli
from countersign.models.messages import ModelError
from tests.support.cards import at_once, new_deal, propose
from tests.support.clients import refusal
from tests.support.commands import command


def balance(team):
    return team.sql("SELECT balance FROM platform.ai_credit_account")[0]["balance"]


def charges(team):
    rows = team.sql("SELECT reserved, charged, settled_at FROM platform.ai_credit_transaction")
    return [(row["reserved"], row["charged"] if row["settled_at"] else "open") for row in rows]


def test_a_turn_is_reserved_and_then_settled_once_however_often_it_resumes(crm, model, configure):
    configure(BUILD_CREDIT_WEIGHT=7)
    opening = balance(crm)
    first = propose(crm.admin, model, new_deal("One"))
    assert (balance(crm), charges(crm)) == (opening - 7, [(7, "open")])

    model.will(new_deal("Two"))
    second = crm.admin.approve(first)
    crm.admin.approve(second)
    crm.admin.approve(second)

    assert (balance(crm), charges(crm)) == (opening - 7, [(7, 7)])


def test_a_turn_that_the_model_never_answered_is_refunded(team, model):
    opening = balance(team)
    model.will(ModelError("model_unavailable", "The model is down.", retryable=False))

    assert team.admin.chat("hello")["status"] == "failed"
    assert (balance(team), charges(team)) == (opening, [(5, 0)])


def test_with_no_credits_a_message_is_refused_but_the_card_and_direct_edits_still_work(crm, model, configure):
    configure(BUILD_CREDIT_WEIGHT=balance(crm))
    paused = propose(crm.admin, model, new_deal())

    refused = refusal(crm.admin.chat, "never mind", after=paused)

    assert (refused.status, refused.code) == (402, "insufficient_credits")
    assert crm.admin.tool("create_record", object="Deals", values={"Name": "By hand"})["change"]
    assert len(crm.admin.approve(paused)["changes"]) == 1
    assert (balance(crm), crm.count("agents.agent_task")) == (0, 1)


def test_a_top_up_is_credited_once_however_it_is_repeated(team, new_team):
    opening, path = balance(team), f"/operator/workspaces/{team.name}/credits/top-ups/INV/2026/7"

    answers = at_once(*[lambda: team.operator.put(path, credits=50)] * 3)

    assert answers == [{"balance": opening + 50, "reserved": 0}] * 3 == [team.viewer.get("/credits")] * 3
    assert refusal(team.operator.put, path, credits=60).code == "idempotency_key_reused"
    assert refusal(team.admin.put, path, credits=50).status == 403
    assert {refusal(team.operator.put, path, credits=bad).status for bad in (0, -1, 1.5, "5", 10**10)} == {
        422
    }
    assert refusal(team.operator.put, path.replace(team.name, "absent"), credits=1).status == 404
    other = new_team()
    assert other.operator.put(path.replace(team.name, other.name), credits=1)["balance"] == opening + 1


def test_usage_is_by_agent_and_by_the_workspace_s_own_day(crm, model):
    early, late = crm.admin.chat("hello"), crm.admin.chat("hello")
    builder = crm.admin.chat("hello", agent="workspace_builder")
    waiting = propose(crm.admin, model, new_deal())
    assert sum(row["tasks"] for row in crm.admin.get("/credits/usage")["items"]) == 4
    for turn, time in [(early, "20:59"), (late, "21:00"), (builder, "21:00"), (waiting, "22:00")]:
        sql = "UPDATE platform.ai_credit_transaction SET created_at = %(at)s WHERE agent_task_id = %(task)s"
        crm.tamper(sql, at=f"2020-03-01 {time}Z", task=turn["task_id"])

    def usage(since, until):
        return [
            tuple(row.values()) for row in crm.admin.get("/credits/usage", since=since, until=until)["items"]
        ]

    assert usage("2020-03-01", "2020-03-01") == [("2020-03-01", "units", 1, 5, 0, 45_000)]
    assert usage("2020-03-02", "2020-03-31") == [
        ("2020-03-02", "units", 2, 5, 5, 90_000),
        ("2020-03-02", "workspace_builder", 1, 5, 0, 45_000),
    ]
    assert crm.sales.get("/credits")["reserved"] == 5
    assert usage("0001-01-01", "0001-01-01") == usage("9999-12-31", "9999-12-31") == []
    assert {refusal(usage, since, "2020-03-01").code for since in ("2020-03-02", "2019-03-01")} == {
        "invalid_period"
    }
    assert refusal(crm.sales.get, "/credits/usage").status == 403


def test_the_command_tops_up_and_shows_balance_and_usage(team, model):
    team.admin.chat("hello")
    expected = f"{balance(team) + 9} credits free, 0 reserved\n"

    assert command(team.operator, cli, "top-up", team.name, "9", "--reference", "a b?/#") == expected
    assert command(team.operator, cli, "balance", "--workspace", team.name) == expected
    assert command(team.sales, cli, "balance") == expected
    assert command(team.admin, cli, "usage").endswith("  units  tasks 1  credits 5\n")
