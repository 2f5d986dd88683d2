import pytest

from countersign.db import transaction
from countersign.workspace.values import keys
from tests.support.clients import refusal
from tests.support.queries import call, where


def titles(person, query, **args):
    return [found["title"] for found in person.tool("search_records", query=query, **args)["records"]]


@pytest.fixture(params=[keys.RARE, 0], ids=["by the index", "by a scan"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(keys, "RARE", request.param)


def test_w9_another_spelling_is_found_and_the_stored_one_is_shown(crm, either_way):
    assert titles(crm.admin, "مؤسسه الامل") == ["مؤسسة الأمل"]
    assert titles(crm.admin, "FLEET layla") == ["Layla Hassan"]
    assert titles(crm.admin, "fleet omar") == []
    for typed in ["0500000003", "+966 50 000 0003", "00966500000003", "٠٥٠-٠٠٠-٠٠٠٣", "maha 0003"]:
        assert titles(crm.admin, typed) == ["Maha Saleh"]
    for op in ("contains", "starts_with"):
        assert len(crm.admin.values("Contacts", filters=where("Phone", op, "050 000 0003"))) == 1


def test_pattern_characters_are_text(crm, either_way):
    for name in ["100% sure", "100 sure", "big_deal", "big deal", "dir\\name", "dirname"]:
        call(crm, "create_record", object="Deals", values={"Name": name})
    assert titles(crm.admin, "100%") == titles(crm.admin, "%") == ["100% sure"]
    assert titles(crm.admin, "big_") == ["big_deal"]
    assert titles(crm.admin, "dir\\n") == ["dir\\name"]


def test_titles_come_first_and_a_cut_list_says_so(crm):
    call(crm, "create_record", object="Deals", values={"Name": "Fleet"})
    assert titles(crm.admin, "fleet") == ["Fleet", "Fleet tracking", "Layla Hassan"]
    assert titles(crm.admin, "fleet", object="Contacts") == ["Layla Hassan"]
    more = [crm.admin.tool("search_records", query="fleet", limit=limit)["more"] for limit in (2, 3)]
    assert more == [True, False]


def test_only_what_the_caller_may_read_is_searched(crm, either_way):
    assert titles(crm.admin, "manager") == ["Account manager", "Layla Hassan"]
    assert titles(crm.sales, "manager") == []
    call(crm, "delete_record", object="Salaries", record="#1")
    crm.tamper(
        "UPDATE workspace.field SET active = false WHERE tenant_id = %(tenant)s AND name = 'Job title'"
    )
    assert titles(crm.admin, "manager") == []


def found_in(person, obj, search, **args):
    return [row["Name"] for row in person.values(obj, search=search, **args)]


def test_c2_options_numbers_and_references_are_found(crm, either_way):
    call(crm, "create_record", object="Deals", values={"Name": "Order #2", "Amount": "-7.5", "Stage": "Lost"})
    assert found_in(crm.admin, "Deals", "lost") == titles(crm.admin, "LOST order") == ["Order #2"]
    for typed in ["120000", "120,000.00", "١٢٠٠٠٠"]:
        assert found_in(crm.admin, "Deals", typed) == ["Fleet tracking"]
    assert found_in(crm.admin, "Deals", "12000") == []
    assert found_in(crm.admin, "Deals", "7.50") == []
    assert found_in(crm.admin, "Deals", "-7.50") == ["Order #2"]
    assert titles(crm.admin, "#2", object="Deals") == ["Clinic renewal", "Order #2"]
    [hit] = crm.admin.tool("search_records", query="lost")["records"]
    assert hit["matched"] == {"Stage": "Lost"}


def test_c2_linked_titles_are_found_from_either_side_and_rank_last(linked_crm, either_way):
    admin = linked_crm.admin
    assert found_in(admin, "Deals", "dune") == ["Fleet tracking", "Warehouse audit"]
    assert found_in(admin, "Deals", "freight audit") == ["Warehouse audit"]
    assert found_in(admin, "Deals", "dune", filters=where("Amount", "gte", 120000)) == ["Fleet tracking"]
    assert found_in(admin, "Companies", "loyalty") == ["Coral Market"]
    first, *others = admin.tool("search_records", query="coral market")["records"]
    assert first["title"] == "Coral Market"
    assert [hit["matched"]["Company"] for hit in others] == ["Coral Market"] * 3


def test_c2_a_linked_title_that_the_caller_may_not_read_finds_nothing(linked_crm, either_way):
    link = {"object": "Deals", "record": "Store rollout", "relation": "Company"}
    linked_crm.admin.tool("link_records", **link, add=["Dune Freight"])
    assert "Store rollout" in titles(linked_crm.admin, "dune")
    assert titles(linked_crm.sales, "dune") == found_in(linked_crm.sales, "Deals", "du") == []
    assert found_in(linked_crm.sales, "Deals", "coral") == ["Loyalty pilot"]


def test_a_title_is_found_behind_many_older_records_that_match_otherwise(crm, monkeypatch):
    monkeypatch.setattr("countersign.workspace.query.search.MAX_PAGE", 1)
    call(crm, "create_record", object="Deals", values={"Name": "Lead time"})
    assert titles(crm.admin, "lead", object="Deals")[0] == "Lead time"


def test_a_table_asks_for_its_own_columns_a_lane_and_a_short_count(crm):
    crm.admin.tool("create_view", object="Deals", name="Mine", columns=["Amount", "Owner"])
    page = crm.admin.tool("query_data", object="Deals", view="Mine", usual_fields="shown")
    assert list(page["records"][0]["values"]) == ["Amount", "Owner"]
    either = {
        "filters": where("Name", "contains", "fleet") + where("Name", "contains", "store"),
        "match": "any",
    }
    assert found_in(crm.admin, "Deals", None, **either, also=where("Stage", "eq", "Lead")) == [
        "Store rollout"
    ]
    page = crm.admin.tool(
        "query_data", object="Deals", filters=where("Name", "not_empty", None), limit=1, count_up_to=3
    )
    assert (page["total"], page["total_capped"]) == (3, True)


def test_the_index_function_gives_nothing_of_another_workspace(crm, new_team):
    fields = [row["id"] for row in crm.sql("SELECT id FROM workspace.field")]

    def found(tenant):
        with transaction(tenant) as tx:
            return tx.value(
                "SELECT count(*) FROM workspace.keys_containing(%(ids)s, 'fleet', 99)", ids=fields
            )

    assert [found(tenant) for tenant in (crm.id, new_team().id, None)] == [2, 0, 0]


def test_a_blank_or_endless_search_is_refused(team):
    assert refusal(titles, team.admin, " ـ ").code == "invalid_filter"
    assert refusal(titles, team.admin, " ".join(map(str, range(13)))).code == "limit_exceeded"
