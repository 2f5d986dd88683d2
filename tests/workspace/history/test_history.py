import re
from datetime import datetime, timedelta

from tests.support.clients import refusal
from tests.support.model import call


def history(person, **query):
    return person.tool("get_change_history", **query)["changes"]


def labels(person, **query):
    return [entry["label"] for entry in history(person, limit=50, **query)]


def edit(person, record="Fleet tracking", **values):
    return person.tool("update_record", object="Deals", record=record, values=values)["change"]


def test_it_says_who_changed_what_and_whether_that_was_undone(crm, model):
    model.will(call("update_record", object="Deals", record="Fleet tracking", values={"Stage": "Won"}))
    [agents] = crm.admin.approve(crm.admin.chat("we won"))["changes"]
    crm.admin.tool("undo_change", change=agents["change"])
    undo, undone, created = history(crm.viewer, object="Deals", record="Fleet tracking")
    assert datetime.fromisoformat(undone.pop("at")).utcoffset() == timedelta(hours=3)
    assert undone == {
        "client": None,
        **agents,
        "by": "admin",
        "source_type": "ai",
        "agent": "units",
        "undone": True,
        "differences": [{"field": "Stage", "before": "Negotiation", "after": "Won"}],
        "more_differences": False,
    }
    assert (undo["source_type"], undo["agent"], undo["undone"]) == ("user", None, False)
    assert created["differences"][0] == {"field": "Name", "before": None, "after": "Fleet tracking"}
    assert labels(crm.viewer, source_type="ai") == [agents["label"]]


def test_pages_cover_the_history_once(crm):
    paged, cursor = [], None
    while cursor or not paged:
        page = crm.admin.tool("get_change_history", limit=7, cursor=cursor)
        paged, cursor = paged + page["changes"], page["next_cursor"]
    assert paged == history(crm.admin, limit=50)
    assert len(paged) == crm.count("workspace.change")
    assert refusal(history, crm.admin, cursor="next").code == "invalid_cursor"
    assert refusal(history, crm.admin, record="#1").code == "invalid_arguments"


def test_old_values_read_as_they_did_before_their_field_changed(crm):
    edit(crm.admin, Stage="Won")
    crm.admin.tool("change_field_type", object="Deals", field="Stage", type="text")
    converted, edited, _ = history(crm.admin, object="Deals", record="Fleet tracking")
    assert edited["differences"] == [{"field": "Stage", "before": "Negotiation", "after": "Won"}]
    assert converted["label"] == "Change the type of Stage in Deals to text"


def test_it_is_bounded_and_shows_no_ids(crm):
    admin = crm.admin
    admin.tool("create_relation", source_object="Deals", target_object="Companies", cardinality="many_to_one")
    admin.tool("create_view", object="Deals", name="Mine")
    filters = [
        {"field": "Stage", "op": "eq", "value": "Won"},
        {"field": "Owner", "op": "eq", "value": "sales"},
    ]
    admin.tool("update_view", object="Deals", view="Mine", filters=filters, columns=["Companies", "Amount"])
    edit(admin, Name="x" * 2000)
    rows = "".join(f"Deal {number}\n" for number in range(40))
    admin.tool("import_records", object="Deals", file=admin.upload(f"Name\n{rows}".encode()))
    imported, renamed, view, *_ = history(admin, object="Deals")
    assert (len(imported["differences"]), imported["more_differences"]) == (10, True)
    assert len(renamed["differences"][0]["after"]) == 200
    shown = {one["field"]: one["after"] for one in view["differences"]}
    assert shown["Mine: columns"] == ["Companies", "Amount"]
    assert [one["value"] for one in shown["Mine: filters"]] == ["Won", "sales"]
    assert not re.search(
        r"\b(?<!\+)[0-9a-f]{12}", str([entry["differences"] for entry in history(admin, limit=50)])
    )


def test_a_caller_sees_only_changes_to_what_they_may_read(crm, new_team):
    admin = crm.admin
    admin.tool("create_relation", source_object="Deals", target_object="Salaries", cardinality="many_to_one")
    admin.tool("create_relation", source_object="Deals", target_object="Companies", cardinality="many_to_one")
    admin.tool(
        "link_records", object="Deals", record="Store rollout", relation="Companies", add=["Dune Freight"]
    )
    admin.tool(
        "bulk_update_records", object="Deals", records=["#1", "Store rollout"], values={"Stage": "Lost"}
    )
    edit(admin, "Store rollout", Amount=1)
    bulk = history(crm.sales, object="Deals", record="Store rollout")[1]
    assert (bulk["change"], bulk["label"]) == (None, "A change to this record and others")
    assert bulk["differences"] == [{"field": "Stage", "before": "Lead", "after": "Lost"}]
    assert labels(crm.sales, object="Deals") == [
        'Update "Store rollout" in Deals',
        "Relate Deals to Companies",
        'Create "Loyalty pilot" in Deals',
        'Create "Store rollout" in Deals',
        "Create the object Deals",
    ]
    everything = history(crm.sales, limit=50) + history(crm.sales, object="Deals", record="Store rollout")
    assert not re.search("Salar|Dune|Fleet", str(everything))
    assert refusal(history, crm.sales, object="Salaries").code == "not_found"
    assert refusal(history, crm.sales, object="Deals", record="#1").code == "not_found"
    assert history(new_team().admin) == []
