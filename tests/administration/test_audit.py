"""Changes to rules, members and roles are recorded, and shown only to those who may make them."""

import psycopg
import pytest

from countersign.local import demo
from tests.support.cards import at_once
from tests.support.clients import refusal
from tests.support.rules import rule, with_discounts


def changes(person, **query):
    return person.get("/admin-changes", **query)["items"]


def test_a_rules_life_is_recorded_whole_and_is_not_in_the_history_that_undo_uses(crm):
    shop = with_discounts(crm)
    undoable = shop.count("workspace.change")
    first = rule(shop)
    rule(shop)  # it changes nothing
    second = rule(shop, approver_role="admin", count=2)
    assert refusal(rule, shop, approver_role="admin", count=9).code == "rule_unsatisfiable"
    shop.second.send("DELETE", "/approval-rules/Big discount")

    found = changes(shop.admin, kind="rule")

    assert [(item["action"], item["by"]["name"], item["before"], item["after"]) for item in found] == [
        ("deleted", "second", second, None),
        ("changed", "admin", first, second),
        ("created", "admin", None, first),
    ]
    assert found[0]["label"] == "Deleted the approval rule Big discount"
    assert shop.count("workspace.change") == undoable


def test_members_and_roles_are_recorded_with_the_admin_or_operator_who_changed_them(team):
    created = team.admin.put("/roles/auditor", levels={"read": "all"})
    patched = team.admin.send("PATCH", "/roles/auditor", json={"levels": {"update": "own"}})
    team.admin.request("DELETE", "/roles/auditor")
    moved = team.admin.put("/members/sales", role="viewer")
    assert refusal(team.admin.put, "/members/admin", role="viewer").code == "last_manager"
    team.member("admin", language="ar")

    by_operator, member, *role = changes(team.admin, limit=5)

    assert (by_operator["by"]["name"], by_operator["by"]["operator"]) == (demo.OPERATOR, True)
    assert (member["by"]["operator"], member["before"]["role"], member["after"]) == (False, "sales", moved)
    assert [(item["before"], item["after"]) for item in role] == [
        (patched, None),
        (created, patched),
        (None, created),
    ]
    assert role[0]["label"].startswith("حذف الدور")


def test_each_change_starts_from_the_one_before_however_they_race(team):
    at_once(*(lambda name=name: team.member("sales", name=name) for name in "abcdef"))
    found = changes(team.admin, limit=6)
    assert [item["before"]["name"] for item in found] == [
        *(item["after"]["name"] for item in found[1:]),
        "sales",
    ]


def test_each_kind_is_shown_only_to_those_who_manage_it(crm, new_team):
    shop = with_discounts(crm)
    rule(shop)
    for name, permission in [("people", "member.manage"), ("rules", "workspace.manage")]:
        shop.admin.put(f"/roles/{name}", permissions=[permission])
    people, rules = shop.member("people", role="people"), shop.member("rules", role="rules")

    assert {item["kind"] for item in changes(people)} == {"member", "role"}
    assert {item["kind"] for item in changes(rules)} == {"rule"}
    assert refusal(changes, people, kind="rule").status == refusal(changes, shop.viewer).status == 403
    assert [item["name"] for item in changes(new_team().admin)] == ["viewer", "sales", "admin"]


def test_the_record_is_paged_and_append_only(team):
    first = team.admin.get("/admin-changes", limit=2)
    rest = team.admin.get("/admin-changes", limit=2, cursor=first["next_cursor"])
    assert (first["items"] + rest["items"], rest["next_cursor"]) == (changes(team.admin), None)
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        team.tamper("DELETE FROM identity.admin_change WHERE tenant_id = %(tenant)s")


def test_c8_an_export_is_recorded_for_those_who_manage_the_workspace_and_read_its_object(crm):
    crm.sales.post("/exports", object="Deals")
    crm.admin.tool("export_records", object="Salaries", format="xlsx")
    crm.admin.put(
        "/roles/clerk",
        permissions=["workspace.manage"],
        levels={"read": "all"},
        object_levels={"Salaries": {}},
    )
    clerk = crm.member("clerk", role="clerk")

    def exports(person, **query):
        found = changes(person, kind="export", **query)
        return [(item["label"], item["by"]["name"], item["after"]["records"]) for item in found]

    deals = ("Exported records of Deals", "sales", 2)
    assert exports(crm.admin) == [("Exported records of Salaries", "admin", 2), deals]
    for query in ({"by": "sales"}, {"object": "Deals"}, {"search": "EXPORTED deals"}):
        assert exports(crm.admin, **query) == [deals]
    assert (exports(clerk), exports(clerk, search="salaries")) == ([deals], [])
