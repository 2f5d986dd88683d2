from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.clients import refusal


def test_a_record_is_created_changed_and_deleted_by_title_or_reference(crm):
    made = crm.admin.tool(
        "create_record", object="deals", values={"name": "Pilot", "STAGE": "won", "Amount": 5}
    )
    assert made["record"] == "#6"
    assert (
        crm.admin.tool("update_record", object="Deals", record="pilot", values={"Amount": "5.00"})["change"]
        is None
    )
    assert crm.admin.tool("update_record", object="Deals", record="#٦", values={"Stage": None})["change"]
    only = [{"field": "Name", "op": "eq", "value": "Pilot"}]
    assert crm.admin.values("Deals", filters=only) == [
        {"Name": "Pilot", "Amount": "5.00", "Stage": None, "Close date": None}
    ]
    crm.admin.tool("delete_record", object="Deals", record="#6")
    assert crm.admin.values("Deals", filters=only) == []
    assert refusal(crm.admin.tool, "delete_record", object="Deals", record="#6").status == 404


def test_an_ambiguous_title_says_what_tells_the_records_apart(crm):
    for name, city in [("أحمد علي", "الرياض"), ("احمد سالم", "جدة"), ("أحمد ناصر", "أبها")]:
        crm.admin.tool("create_record", object="العميل", values={"الاسم": name, "المدينة": city})
    refused = refusal(crm.admin.tool, "delete_record", object="الْعميـل", record="احمد")
    assert refused.code == "ambiguous"
    assert refused.details["choices"][1] == "#4 احمد سالم, المدينة: جدة"


def test_a_unique_value_ignores_case_and_deleted_records_but_not_arabic_spelling(team):
    team.admin.tool("create_object", name="Tags", fields=[{"name": "Name", "type": "text", "unique": True}])
    for name in ("Red", "علي", "على"):
        team.admin.tool("create_record", object="Tags", values={"Name": name})
    assert (
        refusal(team.admin.tool, "create_record", object="Tags", values={"Name": "RED"}).code
        == "duplicate_value"
    )
    team.admin.tool("update_record", object="Tags", record="Red", values={"Name": "RED"})
    team.admin.tool("delete_record", object="Tags", record="Red")
    team.admin.tool("create_record", object="Tags", values={"Name": "red"})


def test_of_writers_who_race_for_a_unique_value_one_wins(team):
    team.admin.tool("create_object", name="Tags", fields=[{"name": "Name", "type": "text", "unique": True}])
    body = {"object": "Tags", "values": {"Name": "Red"}}
    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(lambda _: team.admin.request("POST", "/tools/create_record", json=body), range(6))
    assert sorted(answer.status_code for answer in answers) == [200] + [409] * 5


@pytest.mark.parametrize("direction", ["asc", "desc"])
def test_pages_cover_every_record_once_with_empty_values_last(team, direction):
    team.admin.tool(
        "import_records", object="N", file=team.admin.upload(b"Name,Size\na,10\nb,\nc,-2.5\nd,10\ne,9\nf,\n")
    )
    query = {"object": "N", "sort": [{"field": "Size", "direction": direction}], "limit": 2}
    pages = [team.admin.tool("query_data", **query)]
    while pages[-1]["next_cursor"]:
        pages.append(team.admin.tool("query_data", **query, cursor=pages[-1]["next_cursor"]))
    names = "".join(record["values"]["Name"] for page in pages for record in page["records"])
    assert names == {"asc": "ceadbf", "desc": "adecbf"}[direction]
    assert pages[0]["total"] == 6
