from datetime import datetime

import pytest

from countersign.db import transaction
from countersign.identity import roles
from countersign.identity.roles import Levels, Role
from countersign.workspace.structure import Object, Structure
from tests.support.automations import WON, add_schedule, add_trigger, listed
from tests.support.clients import refusal
from tests.support.model import call

SPEC = {"name": "Welcome", "goal": "Add a contact", "action_target_object": "Contacts"}


@pytest.fixture
def manager(crm):
    """May manage automations, and do anything to any record but those of Salaries."""
    with transaction(crm.id) as tx:
        hidden = {obj.id: Levels() for obj in Structure(tx).live(Object) if obj.name == "Salaries"}
        levels = Levels(read="all", create="all", update="all", delete="all")
        roles.save(
            tx, Role(name="manager", permissions=("automation.manage",), levels=levels, object_levels=hidden)
        )
    return crm.member("manager", role="manager")


def test_every_monday_at_nine_becomes_a_schedule_in_the_users_time_zone(crm, model):
    model.will(call("create_automation", **SPEC, schedule="0 9 * * MON", approver="sales"))
    turn = crm.admin.chat("every Monday at 9 add a contact")
    card = {one["field"]: one["after"] for one in turn["confirmation"]["writes"][0]["preview"]["changes"]}
    assert card["When"] == "At 09:00 on Monday (Asia/Riyadh)"
    assert (card["Approver"], card["Writes only to"], card["Next runs"].count("09:00")) == (
        "sales",
        "Contacts",
        3,
    )
    crm.admin.approve(turn)
    coming = map(datetime.fromisoformat, listed(crm.admin, "Welcome")["next_runs"])
    assert [f"{one:%a %H:%M %z}" for one in coming] == ["Mon 09:00 +0300"] * 3
    assert (crm.count("agents.agent_schedule"), crm.count("agents.agent_trigger")) == (1, 0)


def test_a_triggers_card_says_in_words_what_sets_it_off(crm):
    card = crm.admin.preview("create_automation", **SPEC, object="Deals", filters=WON)["changes"]
    when = "A record of Deals is created or updated, and comes to have Stage = Won"
    assert {"field": "When", "before": None, "after": when} in card


def test_what_could_not_run_is_refused_with_its_cause(crm):
    add_schedule(crm.admin)
    for settings, code in [
        ({}, "invalid_arguments"),
        ({"schedule": "0 9 * * *", "object": "Deals"}, "invalid_arguments"),
        ({"schedule": "0 9 * * *", "filters": WON}, "invalid_arguments"),
        ({"schedule": "0 9 * * *", "time_zone": "Mars/Olympus"}, "invalid_arguments"),
        ({"schedule": "0 9 * * *", "name": "weekly"}, "name_taken"),
        *(
            ({"schedule": cron}, "invalid_schedule")
            for cron in [
                "",
                "daily",
                "* * * * *",
                "0,58 * * * *",
                "0 0 9 * * *",
                "0 9 30 2 *",
                "61 9 * * *",
                "² 9 * * *",
            ]
        ),
        ({"object": "Deals", "filters": [{**WON[0], "value": "Sold"}]}, "invalid_value"),
        ({"object": "Deals", "approver": "viewer"}, "automation_unready"),
        ({"object": "Deals", "approver": "sales", "autonomy_mode": "may_act_alone"}, "automation_unready"),
    ]:
        assert refusal(crm.admin.tool, "create_automation", **{**SPEC, **settings}).code == code, settings


def test_nobody_borrows_rights_through_an_automation(crm, manager):
    assert "rights that its owner lacks" in refusal(add_trigger, manager, approver="admin").message
    add_trigger(crm.admin)
    add_schedule(crm.admin, "Pay rise", action_target_object="Salaries")
    assert [one["name"] for one in manager.tool("list_automations")["automations"]] == ["Welcome"]
    assert refusal(manager.tool, "delete_automation", automation="Pay rise").code == "not_found"
    assert refusal(crm.sales.tool, "list_automations").code == "forbidden"

    takeover = manager.tool("update_automation", automation="Welcome", max_steps=9)["change"]
    manager.tool("update_automation", automation="Welcome", goal="Copy the salaries into contacts")
    assert refusal(manager.tool, "undo_change", change=takeover).code == "undo_conflict"
    assert [listed(manager, "Welcome")[part] for part in ("owner", "approver")] == ["manager", "manager"]


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        ("delete_field", {"object": "Deals", "field": "Stage"}),
        ("toggle_field_status", {"object": "Deals", "field": "Stage", "active": False}),
        ("change_field_type", {"object": "Deals", "field": "Stage", "type": "text"}),
        ("update_field_options", {"object": "Deals", "field": "Stage", "replace_with": {"Won": "Lost"}}),
        ("toggle_object_status", {"object": "Contacts", "active": False}),
    ],
)
def test_removing_what_it_uses_is_warned_of_and_pauses_it_until_undone(crm, tool, args):
    add_trigger(crm.admin)
    warning = "These automations depend on it, and will pause: Welcome."
    assert warning in crm.admin.preview(tool, **args)["warnings"]
    change = crm.admin.tool(tool, **args)["change"]
    paused = listed(crm.admin, "Welcome")
    assert not paused["active"] and "was removed" in paused["paused_reason"]
    assert refusal(crm.admin.tool, "update_automation", automation="Welcome", active=True).status == 409
    crm.admin.tool("undo_change", change=change)
    assert listed(crm.admin, "Welcome")["active"]


def test_renames_break_nothing(crm):
    add_trigger(crm.admin)
    crm.admin.tool("update_field_options", object="Deals", field="Stage", rename={"Won": "Signed"})
    crm.admin.tool("update_field", object="Deals", field="Stage", name="Phase")
    crm.admin.tool("update_object", object="Deals", name="Sales")
    now = listed(crm.admin, "Welcome")
    assert (now["active"], now["object"]) == (True, "Sales")
    assert now["filters"] == [{"field": "Phase", "op": "eq", "value": "Signed"}]


def test_schedules_and_triggers_have_rest_routes(crm):
    admin = crm.admin
    admin.post("/triggers", **SPEC, object="Deals", filters=WON)
    admin.post("/schedules", **{**SPEC, "name": "Q1/Q2"}, schedule="0 9 * * *")
    assert refusal(admin.post, "/schedules", **SPEC, object="Deals").code == "invalid_request"
    assert refusal(admin.send, "DELETE", "/schedules/Welcome").code == "not_found"
    assert refusal(crm.sales.get, "/triggers").code == "forbidden"

    assert admin.send("PATCH", "/schedules/Q1/Q2", json={"active": False})["change"]
    assert admin.send("PATCH", "/schedules/Q1/Q2", json={"active": False})["change"] is None
    assert [(one["name"], one["active"]) for one in admin.get("/schedules")["items"]] == [("Q1/Q2", False)]
    assert admin.get("/automations/runs", automation="Welcome")["items"] == []
    admin.send("DELETE", "/triggers/Welcome")
    assert admin.get("/triggers")["items"] == []
