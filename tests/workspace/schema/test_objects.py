from tests.support.cards import propose
from tests.support.clients import refusal
from tests.support.model import call


def listed(team, name):
    return next(obj for obj in team.admin.tool("list_objects")["objects"] if obj["name"] == name)


def test_an_object_is_renamed_and_described_and_keeps_its_records(crm):
    crm.admin.tool("update_object", object="deals", name="Sales", description="What we sell")
    assert len(crm.admin.values("Sales")) == 5
    assert crm.admin.tool("update_object", object="Sales", name="Sales")["change"] is None
    assert listed(crm, "Sales")["description"] == "What we sell"
    crm.admin.tool("update_object", object="Sales", description="")
    assert listed(crm, "Sales")["description"] is None
    assert refusal(crm.admin.tool, "update_object", object="Sales", name="CONTACTS").code == "name_taken"


def test_an_object_that_is_turned_off_comes_back_with_its_records(crm, model):
    off = {"object": "Deals", "active": False}
    turn = propose(crm.admin, model, call("toggle_object_status", **off))
    assert turn["confirmation"]["writes"][0]["preview"]["affected_records"] == 5
    crm.admin.approve(turn)
    assert refusal(crm.admin.values, "Deals").code == "inactive"
    assert crm.admin.tool("toggle_object_status", **off)["change"] is None
    crm.admin.tool("toggle_object_status", object="Deals", active=True)
    assert len(crm.admin.values("Deals")) == 5


def test_the_right_to_update_an_object_is_not_the_right_to_turn_it_off(crm):
    crm.tamper(
        "UPDATE identity.role SET permissions = '{object.update}' WHERE tenant_id = %(tenant)s AND name = 'viewer'"
    )
    assert crm.viewer.tool("update_object", object="Deals", description="Ours")["change"]
    assert refusal(crm.viewer.tool, "toggle_object_status", object="Deals", active=False).status == 403
