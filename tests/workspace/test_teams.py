"""Managers, and the level `team`."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import rules

TEAM = dict.fromkeys(("read", "create", "update", "delete"), "team")
EVERY_DEAL = [{"field": "Name", "op": "not_empty"}]


def refusal(person, method, path, **body):
    answer = person.request(method, path, json=body)
    return answer.status_code, answer.json().get("error", {}).get("code")


def deals(person, **args):
    return sorted(row["Name"] for row in person.values("Deals", **args))


@pytest.fixture
def org(crm):
    """`sales` reports to `lead`, who reports to `head`."""
    crm.admin.put("/roles/leader", levels=TEAM, object_levels={"Salaries": {}})
    crm.lead, crm.head = crm.member("lead", role="leader"), crm.member("head", role="leader")
    crm.admin.put("/members/sales", manager="lead")
    crm.admin.put("/members/lead", manager="head")
    crm.head.tool("create_record", object="Deals", values={"Name": "Summit"})
    return crm


def test_a_manager_is_kept_until_it_is_named_and_null_removes_it(org):
    assert org.admin.put("/members/sales", name="Sam")["manager"] == "lead"
    assert org.admin.tool("list_members", search="Sam")["members"][0]["manager"]
    assert org.admin.put("/members/sales", manager=None)["manager"] is None
    assert refusal(org.admin, "PUT", "/members/sales", manager="nobody") == (422, "unknown_member")


@pytest.mark.parametrize("manager", ["head", "lead", "sales"])
def test_nobody_reports_to_themselves(org, manager):
    assert refusal(org.admin, "PUT", "/members/head", manager=manager) == (409, "manager_cycle")


def test_two_changes_at_once_cannot_make_a_cycle(crm):
    def report(user, manager):
        path = f"/operator/workspaces/{crm.name}/members/{user}"
        return refusal(crm.operator, "PUT", path, manager=manager)[0]

    with ThreadPoolExecutor(2) as pool:
        for _ in range(5):
            assert sorted(pool.map(report, ["sales", "viewer"], ["viewer", "sales"])) == [200, 409]
            assert [report("sales", None), report("viewer", None)] == [200, 200]


def test_team_reads_the_records_of_reports_at_any_depth_and_no_others(org):
    assert deals(org.lead) == ["Loyalty pilot", "Store rollout"]
    assert (
        deals(org.head) == deals(org.head, filters=EVERY_DEAL) == ["Loyalty pilot", "Store rollout", "Summit"]
    )
    first = org.head.tool("query_data", object="Deals", limit=2)
    rest = org.head.tool("query_data", object="Deals", limit=2, cursor=first["next_cursor"])
    assert [row["record"] for row in first["records"] + rest["records"]] == ["#4", "#5", "#6"]
    assert first["total"] == org.head.tool("aggregate_data", object="Deals", op="count")["value"] == 3
    assert org.head.tool("analyze_field", object="Deals", field="Name")["filled"] == 3
    assert len(org.lead.tool("get_change_history", object="Deals", limit=50)["changes"]) == 3
    org.admin.put("/members/sales", manager=None)
    assert deals(org.head) == ["Summit"]


def test_team_writes_reach_as_far_as_its_level(org):
    org.admin.request("PATCH", "/roles/leader", json={"levels": {"read": "all"}})
    lead = org.lead
    lead.tool("bulk_update_records", object="Deals", filters=EVERY_DEAL, values={"Amount": 7})
    sevens = [{"field": "Amount", "op": "eq", "value": 7}]
    assert deals(org.admin, filters=sevens) == ["Loyalty pilot", "Store rollout"]
    lead.tool("undo_change", change=lead.tool("delete_record", object="Deals", record="#4")["change"])
    assert refusal(lead, "POST", "/tools/delete_record", object="Deals", record="Summit") == (
        403,
        "forbidden",
    )


def test_a_new_manager_is_asked_to_sign_what_waits(crm):
    rules.rule(rules.with_discounts(crm))
    rules.ask(crm.sales)
    crm.admin.put("/roles/leader", levels=TEAM)
    lead = crm.member("lead", role="leader")
    assert not rules.inbox(lead)
    crm.admin.put("/members/sales", manager="lead")
    assert len(rules.inbox(lead)) == 1
