from datetime import UTC, date, datetime

import pytest

from countersign.workspace.query import periods, queries
from tests.support.clients import refusal
from tests.support.queries import call, link, read_at, where, with_companies
from tests.support.workspaces import Team


def names(person, object_name="Deals", **query):
    return [values["Name"] for values in person.values(object_name, **query)]


def test_a_relation_is_matched_by_title_by_reference_or_by_a_field(crm):
    with_companies(crm)
    for filters in [
        where("Company", "eq", "coral market"),
        where("Company", "in", ["#٣", "Oasis Clinics"]),
        where("Companies.City", "eq", "Jeddah"),
        where("Company.Owner", "eq", "sales"),
    ]:
        assert names(crm.admin, filters=filters) == ["Store rollout"]
    assert names(crm.admin, "Companies", filters=where("Deals.Stage", "ne", "Won")) == [
        "Oasis Clinics",
        "Coral Market",
    ]


def test_a_linked_record_that_the_caller_may_not_read_counts_as_no_link(crm):
    with_companies(crm)
    assert names(crm.sales, filters=where("Company.City", "eq", "Dammam")) == []
    assert names(crm.sales, filters=where("Company", "eq", "#1")) == []
    assert names(crm.sales, filters=where("Company", "empty")) == ["Loyalty pilot"]
    assert names(crm.sales, sort=[{"field": "Company.City"}]) == ["Store rollout", "Loyalty pilot"]
    page = crm.sales.tool("query_data", object="Deals", fields=["Company", "Company.City", "Owner"])
    assert [(one["values"], one["links"]) for one in page["records"]] == [
        (
            {"Company.City": "Jeddah", "Owner": "sales"},
            {"Company": [{"record": "#3", "title": "Coral Market"}]},
        ),
        ({"Company.City": None, "Owner": "sales"}, {}),
    ]


def test_a_relation_to_a_hidden_object_answers_as_if_it_did_not_exist(crm):
    before = str(refusal(names, crm.sales, filters=where("Salaries.Salary", "gt", 1)))
    call(crm, "create_relation", source_object="Deals", target_object="Salaries", cardinality="many_to_one")
    assert str(refusal(names, crm.sales, filters=where("Salaries.Salary", "gt", 1))) == before


def test_a_field_whose_name_has_a_dot_wins_over_a_path(crm):
    call(with_companies(crm), "create_field", object="Deals", name="Company.City", type="text")
    call(crm, "update_record", object="Deals", record="#2", values={"Company.City": "Dammam"})
    assert names(crm.admin, filters=where("Company.City", "eq", "Dammam")) == ["Clinic renewal"]


def test_a_record_shows_a_few_of_its_links_and_says_that_there_are_more(crm):
    with_companies(crm)
    for number in (6, 7, 8):
        call(crm, "create_record", object="Deals", values={"Name": f"Deal {number}"})
        link(crm, "Deals", "Company", [(number, 1)])
    dune, _, coral = crm.admin.tool("query_data", object="Companies")["records"]
    assert (len(dune["links"]["Deals"]), dune["more_links"], coral["more_links"]) == (5, ["Deals"], [])


def test_filters_and_a_search_narrow_a_view(crm):
    either = where("Stage", "eq", "Won") + where("Stage", "eq", "Proposal")
    call(
        crm, "create_view", object="Deals", name="V", filters=either, match="any", sort=[{"field": "Amount"}]
    )
    assert names(crm.admin, view="V") == ["Loyalty pilot", "Warehouse audit", "Clinic renewal"]
    assert names(crm.admin, view="V", filters=where("Owner", "eq", "me")) == [
        "Warehouse audit",
        "Clinic renewal",
    ]
    assert names(crm.admin, view="V", search="pilot") == ["Loyalty pilot"]


def test_a_costly_total_stops_at_the_cap_and_says_so(crm, monkeypatch):
    monkeypatch.setattr(queries, "MAX_COUNTED", 3)

    def total(filters):
        page = crm.admin.tool("query_data", object="Deals", filters=filters, limit=1)
        return page["total"], page["total_capped"]

    assert total(where("Amount", "gt", 0)) == (3, True)
    assert total(where("Owner", "eq", "me")) == (3, False)
    assert total([]) == (5, False)


def test_w6_tomorrow_depends_on_the_time_zone_and_a_stored_date_does_not(crm):
    crm.member("viewer", time_zone="America/Los_Angeles")
    for record, day in [("#1", "2026-04-15"), ("#2", "2026-04-14")]:
        call(crm, "update_record", object="Deals", record=record, values={"Close date": day})
    now = datetime(2026, 4, 13, 22, 30, tzinfo=UTC)
    for user, day in [("admin", "2026-04-15"), ("viewer", "2026-04-14")]:
        page = read_at(
            crm, user, now, "query_data", object="Deals", filters=where("Close date", "eq", "tomorrow")
        )
        assert {one["values"]["Close date"] for one in page["records"]} == {day}


@pytest.mark.parametrize(
    ("phrases", "first", "last"),
    [
        (["Today", "اليوم"], "2024-01-07", "2024-01-07"),
        (["this week", "هذا الأسبوع"], "2024-01-07", "2024-01-13"),
        (["last week", "الاسبوع الماضي"], "2023-12-31", "2024-01-06"),
        (["next_month", "الشهر القادم"], "2024-02-01", "2024-02-29"),
        (["last quarter", "الربع السابق"], "2023-10-01", "2023-12-31"),
        (["next year", "السنة القادمة", "العام المقبل"], "2025-01-01", "2025-12-31"),
        (["last 7 days", "آخر ٧ أيام"], "2023-12-31", "2024-01-07"),
        (["next 30 days", "الـ ٣٠ يومًا القادمة"], "2024-01-07", "2024-02-06"),
    ],
)
def test_periods_are_read_in_both_languages(phrases, first, last):
    for phrase in phrases:
        assert [str(day) for day in periods.days(phrase, date(2024, 1, 7), "sunday")] == [first, last]


def test_the_week_starts_where_the_workspace_says():
    assert periods.days("this week", date(2024, 1, 7), "monday") == (date(2024, 1, 1), date(2024, 1, 7))


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ({"sort": [{"field": "Size"}]}, "Name, Amount, Stage, Close date, Owner"),
        ({"fields": ["Size"]}, "are: Company"),
        ({"filters": where("Company.Size", "eq", 1)}, "Name, Industry, City"),
        ({"order": "x"}, "takes: filters, match, sort"),
        ({"filters": where("Name", "contains", "")}, "not blank"),
        ({"filters": where("Stage", "gt", "Won")}, "eq, ne, in, not_in, empty, not_empty"),
        ({"filters": where("Stage", "eq", "Open")}, "Lead, Proposal"),
        ({"filters": where("Stage", "empty", False)}, "take no value"),
        ({"filters": where("Close date", "eq", "soon")}, "last/next N days"),
        ({"filters": where("Created at", "eq", "0001-01-01")}, "outside the calendar"),
        ({"cursor": "abc"}, "does not belong"),
    ],
)
def test_w10_a_bad_query_is_told_what_is_valid(shared_crm, query, said):
    assert said in str(refusal(shared_crm.admin.tool, "query_data", object="Deals", **query))


@pytest.fixture(scope="module")
def shared_crm(stack):
    return with_companies(Team(stack).with_demo_data())


def test_members_are_those_of_this_workspace(team):
    found = team.sales.tool("list_members")["members"]
    assert [(one["role"], one["is_me"]) for one in found] == [
        ("admin", False),
        ("sales", True),
        ("viewer", False),
    ]
    assert [one["name"] for one in team.sales.tool("list_members", search="VIEW")["members"]] == ["viewer"]
