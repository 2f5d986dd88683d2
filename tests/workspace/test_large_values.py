"""Work and answers are bounded in bytes, not only in records."""

import tracemalloc

import pytest

from countersign.routing import requests
from countersign.workspace import storage
from countersign.workspace.storage import sizes
from tests.support.cards import propose
from tests.support.clients import refusal
from tests.support.model import call

PARTS = ["One", "Two", "Three"]
EVERY = [{"field": "Name", "op": "not_empty"}]


@pytest.fixture
def notes(team, configure):
    configure(MAX_REQUEST_RECORDS=10**6)  # so that nothing becomes a job

    def fill(count, text):
        fields = [{"name": "Name", "type": "text"}, *({"name": part, "type": "long_text"} for part in PARTS)]
        team.admin.tool("create_object", name="Notes", fields=[*fields, {"name": "Rank", "type": "text"}])
        rows = "\n".join(["Name,Rank", *(f"Note {number},{number}" for number in range(count))])
        team.admin.tool("import_records", object="Notes", text=rows)
        return team.admin.tool(
            "bulk_update_records", object="Notes", filters=EVERY, values=dict.fromkeys(PARTS, text)
        )

    return fill


def peak_megabytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_l4_no_write_holds_all_of_its_large_records_at_once(team, notes, monkeypatch):
    monkeypatch.setattr(sizes, "BATCH_BYTES", 150_000)
    notes(150, "x" * 20_000)  # 9 MB in all
    admin, made = team.admin, {}
    ranks = "\n".join(["Name,Rank", *(f"Note {number},{number + 1}" for number in range(150))])
    works = {
        "bulk": lambda: made.update(
            admin.tool("bulk_update_records", object="Notes", filters=EVERY, values={"One": "y" * 20_000})
        ),
        "undo": lambda: admin.tool("undo_change", change=made["change"]),
        "import": lambda: admin.tool("import_records", object="Notes", text=ranks, match_on="Name"),
        "convert": lambda: admin.tool("change_field_type", object="Notes", field="Rank", type="number"),
    }

    peaks = {name: peak_megabytes(work) for name, work in works.items()}

    assert max(peaks.values()) < 6, peaks
    last = admin.tool("get_record", object="Notes", record="#150")["values"]
    assert (last["One"], last["Rank"]) == ("x" * 20_000, "150")


@pytest.mark.parametrize("sort", [[], [{"field": "Name", "direction": "desc"}]])
def test_l5_a_page_of_large_records_ends_early_and_its_cursor_leads_to_the_rest(team, notes, sort):
    text = "ع" * 99_990 + " needle"
    notes(8, text)

    pages = [team.admin.tool("query_data", object="Notes", sort=sort)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(team.admin.tool("query_data", object="Notes", sort=sort, cursor=cursor))

    records = [record for page in pages for record in page["records"]]
    assert [len(page["records"]) for page in pages] == [3, 3, 2] and pages[0]["total"] == 8
    assert len({one["record"] for one in records}) == 8 and {one["values"]["Three"] for one in records} == {
        text
    }
    assert list(team.admin.tool("search_records", query="needle", limit=1)["records"][0]["matched"]) == PARTS


def test_l5_a_card_shows_where_long_values_differ_and_writes_them_whole(team, notes, model):
    old = "a" * 50_000 + "old" + "z" * 40_000
    new = old.replace("old", "new")
    notes(1, old)

    paused = propose(
        team.admin, model, call("update_record", object="Notes", record="#1", values={"One": new})
    )
    team.admin.approve(paused)

    preview = paused["confirmation"]["writes"][0]["preview"]
    [change] = preview["changes"]
    assert "aoldz" in change["before"] and "anewz" in change["after"] and len(change["after"]) < 2100
    assert "shortened" in preview["warnings"][0]
    assert team.admin.values("Notes")[0]["One"] == new


def test_a_record_cannot_grow_past_its_limit_but_one_that_is_past_it_can_shrink(team, notes, monkeypatch):
    notes(1, "x" * 1000)
    monkeypatch.setattr(storage, "MAX_RECORD_BYTES", 2000)
    edit = {"object": "Notes", "record": "#1"}

    assert (
        refusal(team.admin.tool, "update_record", **edit, values={"One": "x" * 1001}).code == "limit_exceeded"
    )
    assert team.admin.tool("update_record", **edit, values={"One": "x" * 999})["change"]


def test_an_answer_too_large_for_lambda_is_a_clear_refusal(team, notes, monkeypatch):
    notes(1, "x" * 1000)
    monkeypatch.setattr(requests, "MAX_REPLY_BYTES", 2000)

    assert refusal(team.admin.values, "Notes").code == "reply_too_large"
