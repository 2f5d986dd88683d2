"""A personal view is its owner's alone."""

import json

from tests.support.clients import refusal

MINE = {"object": "Deals", "view": "Mine"}
WON = [{"field": "Stage", "op": "eq", "value": "Won"}]


def create(person, **spec):
    return person.tool("create_view", **{"object": "Deals", "name": "Mine", "personal": True, **spec})[
        "change"
    ]


def test_any_reader_keeps_views_of_their_own(crm):
    viewer = crm.viewer
    assert refusal(create, viewer, personal=False).code == "forbidden"
    create(viewer)
    viewer.tool("update_view", **MINE, filters=WON)
    viewer.tool("undo_change", change=viewer.tool("delete_view", **MINE)["change"])
    assert viewer.tool("query_data", **MINE)["total"] == 1
    assert [view["personal"] for view in viewer.tool("list_views")["views"]] == [True]


def test_not_even_an_admin_sees_or_changes_one(crm):
    changes = [create(crm.sales), crm.sales.tool("update_view", **MINE, filters=WON)["change"]]
    for tool in ("query_data", "update_view", "delete_view"):
        assert refusal(crm.admin.tool, tool, **MINE).code == "not_found"
    for change in changes:
        assert refusal(crm.admin.tool, "undo_change", change=change).code == "not_found"
    deletion = crm.admin.tool("delete_field", object="Deals", field="Stage")["change"]
    seen = [crm.admin.preview("undo_change", change=deletion), crm.admin.tool("undo_change", change=deletion)]
    seen += [crm.admin.tool(tool, object="Deals") for tool in ("list_views", "get_change_history")]
    assert "Mine" not in json.dumps(seen)
    assert crm.sales.tool("list_views")["views"][0]["filters"] == WON


def test_a_name_is_free_for_others_and_its_owners_view_comes_first(crm):
    create(crm.viewer, filters=WON)
    create(crm.sales)
    create(crm.admin, personal=False)
    assert [person.tool("query_data", **MINE)["total"] for person in (crm.viewer, crm.admin)] == [1, 5]
    crm.viewer.tool("delete_view", **MINE)
    assert refusal(crm.viewer.tool, "delete_view", **MINE).code == "forbidden"
    assert refusal(create, crm.viewer).code == "name_taken"
