import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from countersign.approvals.rules import judging
from tests.support.cards import amounts
from tests.support.clients import eventually, refusal
from tests.support.rules import OVER_20, ask, discount, held, inbox, latest, rule, set_manager, with_discounts


@pytest.fixture
def shop(crm):
    return with_discounts(crm)


def edit(person, record="Pilot", **values):
    return person.tool("update_record", object="Deals", record=record, values=values)


def test_a_rule_reads_back_as_it_was_given_and_follows_a_rename(shop):
    saved = rule(shop, approvers=["second", "boss"], count=2)
    assert (saved["filters"], saved["approvers"], saved["condition"]) == (
        OVER_20,
        ["second", "boss"],
        "Discount > 20",
    )

    shop.admin.tool("update_field", object="Deals", field="Discount", name="Rebate")

    [listed] = shop.sales.get("/approval-rules")["items"]
    assert listed["filters"][0]["field"] == "Rebate"
    terms = {key: value for key, value in listed.items() if key not in ("name", "condition")}
    assert shop.admin.put("/approval-rules/big DISCOUNT", **terms) == listed | {"name": "big DISCOUNT"}
    assert len(shop.admin.get("/approval-rules")["items"]) == 1


def test_only_a_manager_of_the_workspace_changes_rules_and_others_see_those_on_what_they_read(shop, new_team):
    rule(shop, "Pay", object="Salaries", approvers=["second"])
    for method in ("PUT", "DELETE"):
        body = {"json": {"tools": ["delete_field"], "manager": True}} if method == "PUT" else {}
        assert refusal(shop.sales.send, method, "/approval-rules/Pay", **body).status == 403
    assert (
        shop.sales.get("/approval-rules")["items"] == new_team().admin.get("/approval-rules")["items"] == []
    )
    assert refusal(shop.admin.send, "DELETE", "/approval-rules/Other").code == "rule_not_found"


@pytest.mark.parametrize(
    ("terms", "code"),
    [
        ({"approver_role": "admin", "count": 3}, "rule_unsatisfiable"),
        ({"approvers": ["second", "second"], "count": 2}, "rule_unsatisfiable"),
        ({"manager": True, "count": 2}, "rule_unsatisfiable"),
        ({"object": "Salaries", "approver_role": "sales"}, "rule_unsatisfiable"),
        ({"approver_role": "nobody"}, "unknown_role"),
        ({"approvers": ["nobody"]}, "not_found"),
        ({"approvers": []}, "invalid_request"),
        ({"approvers": ["second"], "manager": True}, "invalid_request"),
        ({"tools": ["delete_fields"]}, "unknown_tool"),
        ({"tools": ["query_data"]}, "invalid_request"),
        ({"tools": [], "filters": OVER_20}, "invalid_request"),
        (
            {"object": "Deals", "filters": [{"field": "Discount", "op": "gt", "value": "much"}]},
            "invalid_value",
        ),
    ],
)
def test_a_rule_that_could_not_work_is_refused(shop, terms, code):
    assert refusal(rule, shop, **terms).code == code
    assert shop.admin.get("/approval-rules")["items"] == []


def test_a_rule_for_managers_needs_someone_who_has_one(shop):
    set_manager(shop, "sales", None)
    assert "no member has an active manager" in refusal(rule, shop).message


def test_only_a_change_to_what_the_filters_read_is_held(shop):
    edit(shop.sales, Discount=45)
    rule(shop)
    assert edit(shop.sales, Amount=7)["change"]
    ask(shop.sales, 40)
    assert edit(shop.sales, Discount=20)["change"]


def test_bulk_calls_imports_and_undo_are_held(shop, configure):
    lowered = [edit(shop.admin, Discount=percent)["change"] for percent in (45, 5)][-1]
    rule(shop, approvers=["second"])
    pilot = [{"field": "Name", "op": "eq", "value": "Pilot"}]
    held(shop.admin, "bulk_update_records", object="Deals", filters=pilot, values={"Discount": 30})
    held(shop.admin, "undo_change", change=lowered)
    configure(MAX_REQUEST_RECORDS=10)
    rows = "\n".join(f"New {number},{21 if number == 40 else 1}" for number in range(50))
    job = held(
        shop.admin,
        "import_records",
        object="Deals",
        file=shop.admin.upload(f"Name,Discount\n{rows}".encode()),
    )
    assert (len(inbox(shop.second)), discount(shop), "New 0" in amounts(shop)) == (3, 5, False)

    shown = [(row["field"], row["after"]) for row in job["confirmation"]["writes"][0]["preview"]["changes"]]
    assert shown[-2:] == [("Records held by Big discount", 1), ("New 40", "Discount = 21")]

    shop.second.approve(job)

    assert (shop.admin.get(f"/tasks/{job['task_id']}")["result"]["created"], discount(shop, "New 40")) == (
        50,
        21,
    )


def test_deleting_a_field_needs_two_admins_by_whichever_tool(shop):
    third = shop.member("third", role="admin")
    added = shop.admin.tool("create_field", object="Deals", name="Notes", type="text")["change"]
    rule(shop, "Fields", tools=["delete_field"], approver_role="admin", count=2)
    held(shop.admin, "undo_change", change=added)
    waiting = held(shop.admin, "delete_field", object="Deals", field="Notes")

    shop.second.approve(waiting)
    assert "Notes" in shop.admin.field_names("Deals")
    third.approve(waiting)
    assert "Notes" not in shop.admin.field_names("Deals")


def test_a_tool_rule_with_an_object_holds_only_there(shop):
    rule(shop, object="Salaries", tools=["delete_record"], approvers=["second"])
    assert shop.admin.tool("delete_record", object="Deals", record="Pilot")["change"]
    held(shop.admin, "delete_record", object="Salaries", record="#1")


def test_an_automations_own_route_is_held(shop):
    rule(shop, tools=["create_automation"], approvers=["second"])
    spec = {"name": "Daily", "goal": "Tidy", "action_target_object": "Deals", "schedule": "0 9 * * *"}
    waiting = shop.admin.post("/schedules", **spec)["turn"]
    assert shop.admin.get("/schedules")["items"] == []
    shop.second.approve(waiting)
    assert len(shop.admin.get("/schedules")["items"]) == 1


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        ("delete_field", {"field": "Discount"}),
        ("toggle_field_status", {"field": "Discount", "active": False}),
        ("change_field_type", {"field": "Discount", "type": "text"}),
    ],
)
def test_what_a_rule_reads_cannot_be_taken_from_under_it(shop, tool, args):
    rule(shop)
    refused = refusal(shop.admin.tool, tool, object="Deals", **args)
    assert (refused.code, "Big discount" in refused.message) == ("used_by_rule", True)


def test_two_writes_that_each_do_half_of_it_do_not_both_pass(shop, monkeypatch):
    """Each is judged while the other has not committed."""
    shop.admin.tool(
        "create_object",
        name="Tiers",
        fields=[{"name": "Name", "type": "text"}, {"name": "Risky", "type": "boolean"}],
    )
    shop.admin.tool(
        "create_relation",
        source_object="Deals",
        target_object="Tiers",
        name="Tier",
        cardinality="many_to_one",
    )
    shop.admin.tool("create_record", object="Tiers", values={"Name": "Gold", "Risky": False})
    edit(shop.admin, Tier="Gold")
    rule(
        shop,
        object="Deals",
        filters=[*OVER_20, {"field": "Tier.Risky", "op": "eq", "value": True}],
        approvers=["second"],
    )
    holding, judged = judging.holding, threading.Event()

    def lingering(*args):
        rules = holding(*args)
        if not judged.is_set():
            judged.set()
            eventually(lambda: second.done() or shop.tamper("SELECT pid FROM pg_locks WHERE NOT granted"))
        return rules

    def update(name, record, **values):
        body = {"object": name, "record": record, "values": values}
        return shop.admin.request("POST", "/tools/update_record", json=body).status_code

    monkeypatch.setattr(judging, "holding", lingering)
    with ThreadPoolExecutor() as threads:
        second = threads.submit(lambda: judged.wait(30) and update("Tiers", "Gold", Risky=True))
        assert (update("Deals", "Pilot", Discount=45), second.result()) == (200, 202)


def test_a_held_call_in_arabic_says_why_in_arabic(shop):
    rule(shop, "خصم كبير")
    shop.member("sales", language="ar")
    waiting = ask(shop.sales)
    assert (
        waiting["confirmation"]["waiting_for"][0]["message"]
        == "\u2068خصم كبير\u2069: يلزم توقيع واحد، من \u2068boss\u2069."
    )
    shop.boss.decline(waiting)
    assert latest(shop.sales, waiting)["error"]["message"].startswith("رُفض هذا التغيير")


def test_an_object_that_a_rule_reaches_stays_on_and_one_that_it_guards_keeps_its_values(shop):
    shop.admin.tool("create_object", name="Tiers", fields=[{"name": "Name", "type": "text"}])
    shop.admin.tool(
        "create_relation",
        source_object="Deals",
        target_object="Tiers",
        name="Tier",
        cardinality="many_to_one",
    )
    rule(shop, object="Deals", filters=[{"field": "Tier.Name", "op": "eq", "value": "Gold"}])
    assert (
        refusal(shop.admin.tool, "toggle_object_status", object="Tiers", active=False).code == "used_by_rule"
    )

    rule(shop, object="Deals", approvers=["second"])
    held(shop.admin, "delete_field", object="Deals", field="Discount")
    held(shop.admin, "delete_relation", object="Tiers", relation="Deals")
    assert shop.admin.tool("create_field", object="Deals", name="Notes", type="text")["change"]


@pytest.mark.parametrize(("language", "said"), [("en", "the approval rule"), ("ar", "قاعدة الاعتماد")])
def test_an_undo_that_would_remove_what_a_rule_reads_names_the_rule(shop, language, said):
    added = shop.admin.tool("create_field", object="Deals", name="Risk", type="number")["change"]
    rule(shop, "Risky", object="Deals", filters=[{"field": "Risk", "op": "gt", "value": 5}])
    refused = refusal(shop.admin.post, f"/tools/undo_change?language={language}", change=added)
    assert (refused.code, said in refused.message, "Risky" in refused.message) == (
        "undo_conflict",
        True,
        True,
    )
