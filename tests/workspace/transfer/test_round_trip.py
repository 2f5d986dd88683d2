"""An export with all columns imports back onto the same records."""

import csv
import io

import openpyxl
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.support.clients import refusal
from tests.support.model import call
from tests.support.tables import downloaded, linked, load

OPTIONS = ["Hot", "A, B", "x; y", "=1", "جديد"]
TEXT = st.lists(
    st.sampled_from([*"a ب,;|\"'=-#\n\r\t\x01é1", "_x000D_", "Total", "N/A", "#2 ", "; #1"]),
    min_size=1,
    max_size=6,
).map("".join)
DECIMALS = st.sampled_from(
    ["1.234", "-0.5", "46096", "0", "12345678901234567890.123456789", "0.00000001", "1000"]
)
VALUES = {
    "long_text": TEXT,
    "number": DECIMALS,
    "currency": DECIMALS,
    "percent": DECIMALS,
    "boolean": st.booleans(),
    "date": st.sampled_from(["2026-03-04", "1899-12-31", "1900-02-28", "9000-01-01"]),
    "datetime": st.sampled_from(["2026-03-04T00:00:00+03:00", "2026-11-01T23:59:59.000123Z"]),
    "select": st.sampled_from(OPTIONS),
    "multi_select": st.lists(st.sampled_from(OPTIONS), max_size=4),
    "email": st.just("a+b@example.com"),
    "phone": st.sampled_from(["0501234567", "+1 415 555 0101 ext. 12"]),
    "url": st.just("example.com/a,b?c=d"),
}
RECORDS = st.lists(
    st.fixed_dictionaries({"Name": TEXT.filter(str.strip) | st.just("Twin")}, optional=VALUES),
    min_size=2,
    max_size=5,
)


def export(person, name, **args):
    return person.tool("export_records", object=name, all_columns=True, **args)["file"]


def rewritten(person, file, change):
    rows = list(csv.DictReader(io.StringIO(downloaded(person, file).decode("utf-8-sig"), newline="")))
    change(rows)
    writer = csv.DictWriter(text := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def whole(person, count):
    records = (person.tool("get_record", object="Things", record=f"#{number + 1}") for number in range(count))
    return [{key: record[key] for key in ("values", "owner", "links")} for record in records]


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@settings(max_examples=12, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(first=RECORDS, later=RECORDS, picks=st.lists(st.integers(0, 20), min_size=5, max_size=5))
def test_export_then_import_gives_the_same_workspace(new_team, kind, first, later, picks):
    admin, count = new_team().admin, len(first)
    fields = [
        {"name": name, "type": name, "options": OPTIONS if "select" in name else None} for name in VALUES
    ]
    admin.tool("create_object", name="Things", fields=[{"name": "Name", "type": "text"}, *fields])
    ends = {"source_object": "Things", "target_object": "Things"}
    admin.tool("create_relation", **ends, cardinality="many_to_one", name="Parent", inverse_name="Children")
    admin.tool("create_relation", **ends, cardinality="many_to_many", name="Likes", inverse_name="Liked by")

    def write(records, shift):
        for at, values in enumerate(records[:count]):
            others = [f"#{(pick + shift) % count + 1}" for pick in picks[at:]]
            links = {"Parent": others[0] if picks[at] % 3 else None, "Likes": others[1:]}
            named = {"object": "Things", "record": f"#{at + 1}"}
            admin.tool("update_record", **named, values=dict.fromkeys(VALUES) | values | links)
            owner = ["admin", "sales"][(picks[at] + shift) % 2]
            admin.tool("bulk_assign_records", object="Things", records=[named["record"]], owner=owner)

    admin.tool("import_records", object="Things", text="Name\n" + "x\n" * count)
    write(first, 0)
    before, back = (
        whole(admin, count),
        {"object": "Things", "file": export(admin, "Things", format=kind), "match_on": "#"},
    )
    assert admin.tool("import_records", **back)["change"] is None

    write(later, 1)
    assert admin.tool("import_records", **back)["created"] == 0
    assert whole(admin, count) == before


def test_i11_a_renamed_deal_a_cleared_cell_and_a_new_row_land_on_the_same_records(linked_crm):
    linked_crm.admin.tool("update_record", object="Deals", record="#3", values={"Name": "Clinic renewal"})

    def edit(rows):
        rows[0] |= {"Name": "Fleet, phase 2", "Amount": "", "Company": "Oasis Clinics"}
        rows[1] |= {"Company": ""}
        rows.append(dict.fromkeys(rows[0], "") | {"Name": "New one"})

    done = load(
        linked_crm.admin,
        rewritten(linked_crm.admin, export(linked_crm.admin, "Deals"), edit),
        "Deals",
        match_on="#",
    )

    assert (done["created"], done["updated"], done["warnings"]) == (1, 2, [])
    first, *_ = deals = linked_crm.admin.values("Deals")
    assert (first["Name"], first["Amount"], len(deals)) == ("Fleet, phase 2", None, 6)
    assert linked(linked_crm.admin, "Deals", "#1")["Company"] == ["Oasis Clinics"]
    assert "Company" not in linked(linked_crm.admin, "Deals", "#2")


def test_a_number_that_is_unknown_repeated_or_at_odds_with_its_title_is_a_problem(linked_crm):
    content = "#,Name,Company\n#99,a,\n1,b,\n#1,c,\n#2,d,#1 Oasis Clinics\n"
    errors = refusal(load, linked_crm.admin, content, "Deals", match_on="#").details["errors"]
    assert [(error["row"], error["column"]) for error in errors] == [(2, "#"), (4, "#"), (5, "Company")]
    assert "match_on" in refusal(load, linked_crm.admin, content, "Deals").advice
    assert (
        "no column of record numbers"
        in refusal(load, linked_crm.admin, "Name\nx\n", "Deals", match_on="#").message
    )


def test_the_card_warns_of_edits_that_an_old_export_would_take_back(crm):
    crm.tamper(
        "UPDATE workspace.record SET updated_at = now() - interval '1 day' WHERE tenant_id = %(tenant)s"
    )
    file = export(crm.admin, "Deals")
    crm.admin.tool("update_record", object="Deals", record="#1", values={"Amount": 1})
    [warning] = crm.admin.preview("import_records", object="Deals", file=file, match_on="#")["warnings"]
    assert warning == "Records that were edited after this export, and go back to its values: 1."


def test_a_lower_roles_export_leaves_alone_the_links_and_records_that_it_cannot_see(linked_crm):
    before = linked_crm.sql("SELECT * FROM workspace.link ORDER BY source_id, target_id")
    for name in ("Deals", "Contacts", "Companies"):
        assert (
            linked_crm.sales.tool(
                "import_records", object=name, file=export(linked_crm.sales, name), match_on="#"
            )["change"]
            is None
        )
    assert linked_crm.sql("SELECT * FROM workspace.link ORDER BY source_id, target_id") == before
    theirs = downloaded(linked_crm.admin, export(linked_crm.admin, "Deals"))
    assert refusal(load, linked_crm.sales, theirs, "Deals", match_on="#").code in ("not_found", "forbidden")


def test_an_xlsx_export_has_numbers_and_dates_as_such_and_never_a_formula(crm):
    crm.admin.tool("update_record", object="Deals", record="#1", values={"Name": "=1+1"})
    shown = {"columns": ["Name", "Amount", "Close date"], "search": "1+1", "format": "xlsx"}
    file = crm.admin.tool("export_records", object="Deals", **shown)["file"]
    _header, row = openpyxl.load_workbook(io.BytesIO(downloaded(crm.admin, file))).active.iter_rows()
    assert [cell.data_type for cell in row] == ["s", "n", "d"]

    crm.admin.tool("create_field", object="Deals", name="Notes", type="long_text")
    crm.admin.tool("update_record", object="Deals", record="#1", values={"Notes": "x" * 40_000})
    assert "Export as CSV" in refusal(export, crm.admin, "Deals", format="xlsx").message


def test_an_export_from_chat_is_offered_beside_the_reply_and_holds_only_the_callers_records(crm, model):
    model.will(call("export_records", object="Deals", sort=[{"field": "Name"}]), "Here it is.")
    turn = crm.sales.chat("Export my deals")
    [offered] = crm.sales.get(f"/ai-v2/conversations/{turn['conversation_id']}")["messages"][-1]["files"]
    names = [line.split(",")[0] for line in downloaded(crm.sales, offered["file"]).decode().splitlines()[1:]]
    assert names == sorted(one["Name"] for one in crm.sales.values("Deals"))
