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
