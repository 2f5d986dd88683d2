from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from countersign import models
from countersign.automations import schedules, triggers
from countersign.autonomy import profiles
from countersign.db import transaction
from tests.support import archives, background, rules
from tests.support.automations import WON, add_trigger, failures, listed, set_deal, started
from tests.support.cards import propose
from tests.support.clients import refusal
from tests.support.model import call

IT = {"trigger": "record"}


def fixed(tool, object="Deals", **args):
    return {"tool": tool, "args": {"object": object, **args}}


def setting(**values):
    return fixed("update_record", record=IT, values=values)


CLOSE = setting(**{"Close date": "today"})


def add(person, *calls, **settings):
    when = {} if "schedule" in settings else {"object": "Deals", "filters": WON}
    return person.tool("create_automation", name="Close", calls=list(calls), **when | settings)["change"]


def run_latest(team):
    return background.work(team, started(team)[-1]["id"])


def win(team, record="Fleet tracking"):
    set_deal(team.admin, record, Stage="Won")
    assert triggers.fire() == 1
    return run_latest(team)


def deal(team, name="Fleet tracking", object="Deals"):
    return team.admin.tool("get_record", object=object, record=name)["values"]


def today():
    return datetime.now(ZoneInfo("Asia/Riyadh")).date().isoformat()


def outcomes(team):
    return [run["outcome"] for run in listed(team.admin, "Close")["recent_runs"]]


@pytest.fixture
def no_model(monkeypatch, invocations):
    monkeypatch.setattr(models, "configured_model", lambda: pytest.fail("a model was asked for"))


@pytest.fixture
def trusted(linked_crm, no_model):
    background.grant(linked_crm, "record.create", "record.update", "record.delete")
    return linked_crm


def test_it_raises_a_card_with_no_model_and_no_credits_and_can_be_undone(crm, no_model, invocations):
    crm.tamper("UPDATE platform.ai_credit_account SET balance = 0 WHERE tenant_id = %(tenant)s")
    before = deal(crm)["Close date"]
    add(crm.admin, CLOSE, max_steps=2)
    task = win(crm)
    assert (task["status"], deal(crm)["Close date"]) == ("awaiting_human", before)
    crm.admin.approve(task["turn"])
    invocations.run()
    assert (deal(crm)["Close date"], outcomes(crm)) == (today(), ["changed"])
    assert crm.count("platform.ai_credit_transaction") == 0
    with transaction(crm.id) as tx:  # nor does it earn the agent any trust
        agent = started(crm)[0]["agent_identity_id"]
        assert {profile.sample_size for profile in profiles.compute(tx, agent, "none")} == {0}
    [receipt] = crm.admin.get(f"/tasks/{task['id']}")["turn"]["changes"]
    crm.admin.tool("undo_change", change=receipt["change"])
    assert deal(crm)["Close date"] == before


def test_the_card_says_each_call_in_words_and_saves_what_it_showed(linked_crm, model):
    calls = [
        setting(**{"Close date": "today", "Amount": None, "Company": None}),
        fixed("bulk_assign_records", filters=WON, owner="sales"),
        fixed("delete_record", record="Warehouse audit"),
    ]
    spec = {"name": "Close", "object": "Deals", "filters": WON, "calls": calls}
    turn = propose(linked_crm.admin, model, call("create_automation", **spec))
    rows = {row["field"]: row["after"] for row in turn["confirmation"]["writes"][0]["preview"]["changes"]}
    words = [rows[f"Action {number}"] for number in (1, 2, 3)]
    assert words == [
        "Update the record that set it off: clear Amount; Close date = today; clear Company",
        "Update every record of Deals with Stage = Won: Owner = sales",
        "Delete #3 Warehouse audit",
    ]
    assert len(linked_crm.admin.approve(turn)["changes"]) == 1
    saved = listed(linked_crm.admin, "Close")
    assert saved["actions"] == words
    assert (
        linked_crm.admin.tool("update_automation", automation="Close", calls=saved["calls"])["change"] is None
    )
    arabic = linked_crm.member("amal", role="admin", language="ar")
    assert "السجل الذي" in listed(arabic, "Close")["actions"][0]


def test_a_new_record_is_linked_to_the_triggers_and_text_cannot_pass_for_it(trusted):
    trusted.admin.tool(
        "create_relation",
        source_object="Tasks",
        target_object="Deals",
        cardinality="many_to_one",
        name="Deal",
    )
    forged = '{"trigger": "record"}'
    trusted.admin.tool("update_record", object="Deals", record="Fleet tracking", values={"Name": "#3"})
    add(
        trusted.admin,
        fixed("create_record", "Tasks", values={"Name": forged, "Deal": IT}),
        autonomy_mode="may_act_alone",
    )
    win(trusted, "#1")
    task = trusted.admin.tool("get_record", object="Tasks", record="#1")
    assert (task["values"]["Name"], task["links"]["Deal"]["records"][0]["record"]) == (forged, "#1")


def test_renames_while_a_run_waits_in_a_suspension_do_not_misdirect_it(trusted):
    admin = trusted.admin
    admin.tool("create_field", object="Deals", name="Next", type="select", options=["Call", "Bill"])
    add(admin, setting(Next="Bill"), autonomy_mode="may_act_alone")
    admin.post("/kill-switch", scope_type="tenant", directive="suspend")
    assert win(trusted)["status"] == "pending"
    admin.tool(
        "update_field_options", object="Deals", field="Next", rename={"Bill": "Invoice"}, add=["Other"]
    )
    admin.tool("update_field", object="Deals", field="Next", name="Step")
    admin.tool("create_field", object="Deals", name="Next", type="text")
    admin.tool("update_object", object="Deals", name="Sales")
    admin.post("/kill-switch", scope_type="tenant", directive="resume")
    assert run_latest(trusted)["status"] == "completed"
    assert [deal(trusted, object="Sales")[name] for name in ("Step", "Next")] == ["Invoice", None]


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        ("delete_field", {}),
        ("change_field_type", {"type": "text"}),
        ("update_field_options", {"remove": ["Bill"]}),
    ],
)
def test_taking_away_what_it_sets_names_it_and_pauses_it(crm, tool, args):
    crm.admin.tool("create_field", object="Deals", name="Next", type="select", options=["Call", "Bill"])
    add(crm.admin, setting(Next="Bill"))
    args = {"object": "Deals", "field": "Next", **args}
    assert "will pause: Close" in " ".join(crm.admin.preview(tool, **args)["warnings"])
    crm.admin.tool(tool, **args)
    set_deal(crm.admin, Stage="Won")
    assert triggers.fire() == 0
    paused = listed(crm.admin, "Close")
    assert (paused["active"], paused["calls"], failures(crm.admin, "Close")) == (
        False,
        None,
        ["automation_unready"],
    )


def test_calls_that_could_never_run_are_not_saved(crm):
    crm.admin.tool("update_field", object="Contacts", field="Name", required=True)
    crm.admin.tool("create_field", object="Deals", name="Contract", type="file")
    contact = fixed("create_record", "Contacts", values={"Name": "Ada"})
    crm.admin.send("PATCH", "/roles/sales", json={"field_levels": {"Deals": {"Close date": "read"}}})
    for code, calls, settings in [
        ("invalid_arguments", [fixed("delete_field", field="Amount")], {}),
        ("invalid_arguments", [fixed("update_record", values={"Amount": 1})], {}),
        ("invalid_arguments", [fixed("delete_record", record=IT, values={"Amount": 1})], {}),
        ("invalid_arguments", [fixed("delete_record", "Contacts", record=IT)], {}),
        ("invalid_arguments", [CLOSE], {"schedule": "0 9 * * *"}),
        ("invalid_arguments", [CLOSE], {"goal": "Close it"}),
        ("invalid_arguments", [CLOSE] * 11, {}),
        ("invalid_value", [setting(Amount="plenty")], {}),
        ("invalid_value", [setting(Contract=crm.admin.upload(b"private"))], {}),
        ("not_found", [setting(Colour="red")], {}),
        ("required_value", [fixed("create_record", "Contacts", values={"Job title": "CEO"})], {}),
        ("mass_delete", [fixed("bulk_update_records", filters=WON, values={"Name": "x"})], {}),
        ("automation_unready", [CLOSE, contact], {}),
        ("automation_unready", [CLOSE], {"event": "deleted"}),
        ("automation_unready", [CLOSE], {"approver": "sales"}),
    ]:
        assert refusal(add, crm.admin, *calls, **settings).code == code, (calls, settings)
    add(crm.admin, CLOSE)
    moved = refusal(crm.admin.tool, "update_automation", automation="Close", object="Contacts", filters=[])
    assert "of another object" in moved.message


def test_drafts_dangerous_tools_and_approval_rules_hold_as_for_a_goal(trusted):
    def change(**settings):
        trusted.admin.tool("update_automation", automation="Close", **settings)

    add(trusted.admin, setting(Amount=7), autonomy_mode="draft_only")
    win(trusted)
    assert outcomes(trusted) == ["drafted"]
    change(autonomy_mode="may_act_alone", calls=[fixed("delete_record", record=IT)])
    assert win(trusted, "Store rollout")["status"] == "awaiting_human"
    change(calls=[setting(Amount=7)])
    second = trusted.member("second", role="admin")
    rules.rule(
        trusted, object="Deals", filters=[{"field": "Amount", "op": "eq", "value": 7}], approvers=["second"]
    )
    assert win(trusted, "Clinic renewal")["status"] == "awaiting_human"
    assert len(rules.inbox(second)) == 1
    assert "7.00" not in [values["Amount"] for values in trusted.admin.values("Deals")]


def test_one_refused_call_stops_all_and_a_retry_keeps_the_record(trusted, invocations):
    admin = trusted.admin
    admin.tool("update_field", object="Deals", field="Name", unique=True)
    add(admin, CLOSE, setting(Name="Warehouse audit"), autonomy_mode="may_act_alone")
    before = deal(trusted)
    win(trusted)
    [run] = listed(admin, "Close")["failed_runs"]
    assert (run["outcome"], run["error"]["code"]) == ("refused", "duplicate_value")
    assert deal(trusted)["Close date"] == before["Close date"]
    admin.tool("update_automation", automation="Close", calls=[CLOSE])
    background.work(trusted, admin.post(f"/automations/runs/{run['run']}/retry")["task_id"])
    assert deal(trusted)["Close date"] == today()


def test_a_record_that_its_approver_may_not_read_is_neither_named_nor_written(trusted):
    add(trusted.admin, CLOSE, approver="sales")
    set_deal(trusted.admin, Stage="Won")
    triggers.fire()
    [task] = started(trusted)
    trusted.stack.functions.call("chat", {"run_task": str(task["id"]), "tenant_id": str(trusted.id)})
    seen = trusted.sales.get(f"/tasks/{task['id']}")
    assert (seen["status"], failures(trusted.admin, "Close")) == ("failed", ["not_found"])
    assert "Fleet" not in str(seen) and "#1" not in str(seen)


def test_it_cannot_set_itself_off(trusted):
    add(trusted.admin, CLOSE, event="updated", filters=[], autonomy_mode="may_act_alone")
    win(trusted)
    assert (triggers.fire(), failures(trusted.admin, "Close")) == (0, ["chain_stopped"])


def test_a_schedule_that_matches_no_record_has_not_failed(trusted):
    huge = [{"field": "Amount", "op": "gt", "value": 10**9}]
    add(
        trusted.admin,
        fixed("bulk_update_records", filters=huge, values={"Stage": "Lost"}),
        schedule="0 9 * * *",
    )
    assert schedules.fire(datetime.now(UTC) + timedelta(days=1)) == 1
    assert (run_latest(trusted)["status"], outcomes(trusted)) == ("completed", ["nothing_changed"])


def test_calls_replace_a_goal_and_undo_brings_it_back(crm):
    add_trigger(crm.admin, "Close")
    change = crm.admin.tool("update_automation", automation="Close", calls=[CLOSE])["change"]
    assert [listed(crm.admin, "Close")[key] for key in ("goal", "action_target_object")] == ["", "Deals"]
    crm.admin.tool("undo_change", change=change)
    assert [listed(crm.admin, "Close")[key] for key in ("goal", "calls")] == ["Add a contact", None]


def test_an_archive_carries_the_calls(linked_crm, new_team):
    company = linked_crm.admin.values("Companies")[0]["Name"]
    calls = [
        setting(Name="0b9f6c1e-7a52-4c3d-9e10-5f2a8d4b6c71", Stage="Lost"),
        fixed("link_records", record=IT, relation="Company", add=[company]),
        fixed("bulk_assign_records", filters=WON, owner="sales"),
    ]
    add(linked_crm.admin, *calls)
    target = new_team()
    archives.restore(target.admin, archives.export(linked_crm.admin))
    restored = listed(target.admin, "Close")
    assert restored["active"] and restored["calls"] == listed(linked_crm.admin, "Close")["calls"]


@pytest.mark.parametrize(
    "command",
    [
        "when a Deals record has Stage Won set Close date to today and Amount to 1,200",
        "when a deal is won, set Close date to today, Amount = 1,200",
        "عندما يصبح في سجل من Deals: Stage = Won غيّر Close date إلى اليوم و Amount إلى 1200",
    ],
)
def test_the_offline_command_makes_fixed_calls(crm, command):
    crm.admin.approve(crm.admin.chat(command))
    crm.admin.approve(win(crm)["turn"])
    assert (deal(crm)["Close date"], deal(crm)["Amount"]) == (today(), "1200.00")


@pytest.mark.parametrize(
    ("meanwhile", "runs"), [({"Amount": 1}, True), ({"Close date": "2040-01-01"}, False)]
)
def test_a_waiting_card_goes_stale_only_by_what_it_shows_and_counts_days_from_its_run(
    crm, invocations, meanwhile, runs
):
    add(crm.admin, setting(**{"Close date": "in 30 days"}))
    win(crm)
    set_deal(crm.admin, **meanwhile)
    [card] = crm.admin.get("/approvals")["items"]
    crm.admin.approve({"confirmation": card})
    invocations.run()
    later = str(datetime.fromisoformat(today()).date() + timedelta(30))
    assert deal(crm)["Close date"] == (later if runs else "2040-01-01")
