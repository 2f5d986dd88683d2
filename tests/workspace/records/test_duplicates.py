from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cards import propose
from tests.support.clients import refusal
from tests.support.model import call
from tests.support.tables import linked, load

PEOPLE = """Name,Email,Phone,Site,Tags,City
Zoë Marín,zoe@example.com,,https://linkedin.com/in/zoe,a,Lima
zoe marin,,0501234567,,b,Cusco
Z. M.,,+966 50 123 4567,,,
عبد الله,,,https://www.acme.example/about,,
عبدالله,,,https://www.linkedin.com/in/abdullah,,
Acme,,,http://acme.example,,
Alone,ZOE@example.org,,https://acme.example.org,,
"""


@pytest.fixture
def people(team):
    load(team.admin, PEOPLE, "People", types={"Phone": "phone", "Site": "url", "Tags": "multi_select"})
    return team


def groups(person, **args):
    found = person.tool("find_duplicates", **{"object": "People", **args})["groups"]
    return [([record["record"] for record in group["records"]], group["fields"]) for group in found]


def test_duplicates_are_found_by_folded_name_phone_and_domain_and_their_groups_join(people):
    assert groups(people.admin) == [
        (["#1", "#2", "#3"], ["Name", "Phone"]),
        (["#4", "#5", "#6"], ["Name", "Site"]),
    ]
    assert groups(people.admin, fields=["Site"]) == [(["#4", "#6"], ["Site"])]
    assert groups(people.admin, fields=["Name", "Phone"], match="all") == []
    assert groups(people.admin, limit=1, offset=1) == groups(people.admin)[1:]
    assert refusal(groups, people.admin, fields=["Tags"]).code == "invalid_arguments"


def test_nobody_is_told_of_a_duplicate_that_they_may_not_read(people):
    made = people.sales.tool("create_record", object="People", values={"Name": "Alone"})
    assert (made["warnings"], groups(people.sales)) == ([], [])
    assert load(people.sales, "Name\nAcme\n", "People")["warnings"] == []


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"Name": "ALONE"}, "#7 Alone, which has the same Name."),
        (
            {"Name": "New", "Email": "Zoe@Example.org", "Site": "www.acme.example.org/x"},
            "#7 Alone, which has the same Email, Site.",
        ),
        ({"Name": "New", "Site": "www.linkedin.com/in/zoe/"}, "#1 Zoë Marín, which has the same Site."),
    ],
)
def test_a_new_record_that_looks_like_another_is_warned_of(people, values, said):
    preview = people.admin.preview("create_record", object="People", values=values)
    assert (preview["warnings"], len(preview["duplicates"])) == ([f"This may be a duplicate of {said}"], 1)


def test_an_import_counts_the_rows_that_look_like_existing_records(people):
    preview = load(people.admin, "Name,Phone\nacme,\nx,0501234567\ny,\n", "People", call="preview")
    assert preview["warnings"] == ["New records that may be duplicates of existing ones: 2."]


def test_a_namesake_who_arrives_after_the_card_does_not_spoil_it(people, model):
    turn = propose(people.admin, model, call("create_record", object="People", values={"Name": "Late"}))
    people.sales.tool("create_record", object="People", values={"Name": "Late"})
    assert len(people.admin.approve(turn)["changes"]) == 1


def test_a_merge_shows_what_wins_and_is_undone_whole(people):
    people.admin.tool("update_field", object="People", field="Email", unique=True)
    before = people.admin.values("People")
    args = {"object": "People", "keep": "#2", "merge": ["#1", "#3"], "values": {"Name": "Zoë Marín"}}
    rows = {
        row["field"]: (row["before"], row["after"])
        for row in people.admin.preview("merge_records", **args)["changes"]
    }
    assert rows["Email"] == (None, "zoe@example.com")
    assert rows["Tags"] == (["b"], ["a", "b"])
    assert rows["City of #1 (dropped)"] == ("Lima", None)
    assert rows["Merged and deleted"] == ("#1 Zoë Marín, #3 Z. M.", None)

    done = people.admin.tool("merge_records", **args)
    assert people.admin.values("People")[0] == before[0] | {
        "Phone": "+966501234567",
        "Tags": ["a", "b"],
        "City": "Cusco",
    }
    people.admin.tool("undo_change", change=done["change"])
    assert people.admin.values("People") == before


def test_a_merge_moves_links_and_says_which_do_not_fit(linked_crm):
    admin = linked_crm.admin
    args = {"object": "Deals", "keep": "Warehouse audit", "merge": ["Clinic renewal", "Store rollout"]}
    before = [linked(admin, "Deals", record) for record in ("#2", "#3", "#4")]
    rows = {
        row["field"]: row["before"] or row["after"]
        for row in admin.preview("merge_records", **args)["changes"]
    }
    assert rows["Company (dropped)"] == "#2 Oasis Clinics, #3 Coral Market"
    assert (rows["Contact (moved)"], rows["Contact (dropped)"]) == ("#2 Omar Nasser", "#3 Maha Saleh")

    change = admin.tool("merge_records", **args)["change"]
    assert linked(admin, "Deals", "#3") == {"Company": ["Dune Freight"], "Contact": ["Omar Nasser"]}
    admin.tool("undo_change", change=change)
    assert [linked(admin, "Deals", record) for record in ("#2", "#3", "#4")] == before

    admin.tool("merge_records", object="Companies", keep="#1", merge=["#3"])
    assert len(linked(admin, "Companies", "#1")["Deals"]) == 4


def test_a_merge_needs_rights_on_both_records_and_loses_no_link_unseen(linked_crm):
    for name in ("Twin", "Twin 2"):
        linked_crm.sales.tool("create_record", object="Companies", values={"Name": name})
    args = {"object": "Companies", "keep": "Twin", "merge": ["Twin 2"]}
    assert refusal(linked_crm.viewer.tool, "merge_records", **args).status == 403
    assert (
        refusal(linked_crm.sales.tool, "merge_records", **args | {"merge": ["Oasis Clinics"]}).status == 404
    )
    assert "itself" in refusal(linked_crm.sales.tool, "merge_records", **args | {"merge": ["Twin"]}).message
    linked_crm.admin.tool("create_record", object="Deals", values={"Name": "Secret", "Company": "Twin 2"})
    refused = refusal(linked_crm.sales.tool, "merge_records", **args)
    assert (refused.status, "Secret" in refused.told) == (403, False)


def test_each_merged_record_counts_towards_the_delete_limit(people, model):
    model.will(call("merge_records", object="People", keep="#1", merge=[f"#{n}" for n in range(2, 8)]), "No.")
    assert people.admin.chat("Merge them all")["confirmation"] is None
    assert len(people.admin.values("People")) == 7


def test_a_link_that_arrives_after_a_merges_card_makes_it_stale(linked_crm, model):
    turn = propose(
        linked_crm.admin, model, call("merge_records", object="Companies", keep="#1", merge=["#2"])
    )
    linked_crm.admin.tool("create_record", object="Deals", values={"Name": "Late", "Company": "#2"})
    assert linked_crm.admin.approve(turn)["changes"] == []


def test_two_opposite_merges_at_once_leave_one_record(people):
    def merge(pair):
        args = {"object": "People", "keep": pair[0], "merge": [pair[1]]}
        return people.admin.request("POST", "/tools/merge_records", json=args).status_code

    with ThreadPoolExecutor() as threads:
        assert sorted(threads.map(merge, [("#4", "#5"), ("#5", "#4")])) == [200, 404]
    assert len(people.admin.values("People")) == 6


def test_a_record_is_created_for_a_named_owner_only_with_the_right(crm):
    args = {"object": "Deals", "values": {"Name": "Handed over"}}
    crm.admin.tool("create_record", **args, owner="sales")
    assert crm.sales.values("Deals")[-1]["Name"] == "Handed over"
    assert refusal(crm.sales.tool, "create_record", **args, owner="admin").status == 403


def test_a_chosen_link_is_not_shown_as_dropped(linked_crm):
    args = {"object": "Contacts", "keep": "#1", "merge": ["#2", "#3"], "values": {"Company": "#3"}}
    shown = linked_crm.admin.preview("merge_records", **args)["changes"]
    assert [(row["before"], row["after"]) for row in shown if row["field"].startswith("Company")] == [
        ("#2 Oasis Clinics", None),
        ("#1 Dune Freight", "#3 Coral Market"),
    ]


def test_a_merge_is_undone_and_redone_while_a_field_and_a_linked_object_are_turned_off(linked_crm):
    admin = linked_crm.admin
    admin.tool("create_record", object="Companies", values={"Name": "Dune"})
    before = admin.tool("query_data", object="Companies")["records"]

    def turn(active):
        admin.tool("toggle_field_status", object="Companies", field="City", active=active)
        admin.tool("toggle_object_status", object="Contacts", active=active)

    turn(False)
    change = admin.tool("merge_records", object="Companies", keep="Dune", merge=["Dune Freight"])["change"]
    for _ in range(3):
        change = admin.tool("undo_change", change=change)["change"]
    turn(True)

    after = admin.tool("query_data", object="Companies")["records"]
    assert [(one["values"], one["links"]) for one in after] == [
        (one["values"], one["links"]) for one in before
    ]
