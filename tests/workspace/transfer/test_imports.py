import io
import zipfile
from datetime import date

import pytest

from countersign.workspace.transfer.imports import keep_alive, tables, workbooks
from tests.support.clients import refusal
from tests.support.tables import CLEAN, RECORDS, load, types, workbook


def test_a_table_gives_the_same_records_however_it_was_saved(team):
    rows = [["Title"], [], [None, *RECORDS[0]], [None, "مؤسسة الأمل", 1200.5, date(2026, 3, 25)]]
    saved = [
        (CLEAN, {}),
        (CLEAN.replace("1200.5", "1.20050E+03"), {}),
        ("\ufeff" + CLEAN.replace("\n", ",\r\n"), {}),
        ("sep=|\n" + CLEAN.replace(",", "|"), {}),
        (
            "Deals, March\n\nName;;Amount;Day\nمؤسسة الأمل;;1.200,50;25.03.2026\n;;;\nDune;;(75);04.03.2026",
            {},
        ),
        ('Name, Amount, Day\nمؤسسة الأمل, ١٬٢٠٠٫٥, ٢٥ مارس ٢٠٢٦\nDune, -75, "Mar 4, 2026"', {}),
        (CLEAN.replace(",", "\t").encode("utf-16"), {"encoding": "utf-16"}),
        (CLEAN.encode("cp1256"), {"encoding": "windows-1256"}),
        (workbook(Deals=[*rows, [None, "Dune", "-75,0", "4 March 2026"]]), {}),
    ]
    for number, (content, args) in enumerate(saved):
        assert load(team.admin, content, f"T{number}", **args)["created"] == 2
        assert team.admin.values(f"T{number}") == RECORDS, content


def test_a_file_that_cannot_be_read_safely_names_the_cause_and_leaves_nothing(team):
    for content, words in [
        (CLEAN.encode("cp1256"), "windows-1256"),
        ("A,B\nx,y\0z\n", "Row 2: The text contains a NUL"),
        ('A,B\nx,y\nz,"open\n', "Row 3: a quote"),
        ("A,B\nx,y\nx,y,z\n", "Row 3: it has 3 cells"),
        ("A,B\n", "no rows"),
        ("x,12.5\ny,3\n", "header_row"),
        (
            "A;B\nx;1.234\n",
            'Row 2: B: "1.234" can be read in more than one way: 1.234 or 1234. Pass decimal_mark',
        ),
        ("A;B\nx;1.5\ny;2,5\n", 'Row 3: B: "2,5" does not have the decimal mark of "1.5" in row 2'),
        ("A,B\nx,1447-09-01\n", "Hijri"),
        (workbook(S=[["A", "B"], ["x", "=1+1"]]), "formula in B2"),
        (workbook(One=[["A"], ["x"]], Two=[["A"], ["y"]]), "Choose one of: One, Two. Pass sheet"),
        (b"PK\x03\x04 and no more", "damaged"),
    ]:
        refused = refusal(load, team.admin, content)
        assert (refused.status, words in refused.told) == (422, True), refused.told
    assert team.count("workspace.object") == 0


def test_w8_a_column_has_one_date_order_and_an_impossible_day_is_reported_with_its_row(team):
    load(team.admin, "A,Day\nx,04-03-2026\ny,25-03-2026\n")
    asked = refusal(load, team.admin, "A,Day\nz,04-03-2026\n")
    assert asked.code == "ambiguous"
    assert 'date_order: "dmy" for 2026-03-04 or "mdy" for 2026-04-03' in asked.advice
    load(team.admin, "A,Day\nz,04-03-2026\n", date_order="mdy")
    for into in ("T", "New"):
        for last in ("31-02-2026", "03-25-2026", "2026-02-31"):
            details = refusal(load, team.admin, f"A,Day\nx,25-03-2026\n\ny,{last}\n", into).details
            assert (details["row"], details["field"], details["error_count"]) == (4, "Day", 1)
    assert [one["Day"] for one in team.admin.values("T")] == ["2026-03-04", "2026-03-25", "2026-04-03"]


def test_inferred_types_lose_nothing(team):
    texts = [
        ("007", "12"),
        ("12345678901234567890", "1"),
        ("+966500000001", "+15"),
        ("1.10", "1.2"),
        ("1.2.10", "1.3.11"),
        ("1902", "2013 (1888)"),
        ("$5", "€5"),
        ("1E5", "2E3"),
        ("TOP 10", "TOP 20"),
    ]
    typed = [("$5", "$1,200.50"), ("5%", "7.5%"), ("yes", "لا"), ("2026-03-25 14:30", "2026-03-26")]
    columns = [(f"C{at}", *cells) for at, cells in enumerate(texts + typed)]
    load(team.admin, "\n".join(map(";".join, zip(*columns, strict=True))))
    assert types(team.admin) == ["text"] * len(texts) + ["currency", "percent", "boolean", "datetime"]
    assert list(zip(*(one.values() for one in team.admin.values("T")), strict=True))[: len(texts)] == texts


def test_a_sheets_numbers_keep_what_their_format_shows(team):
    rows = [["Code", "Share", "Fee", "Sum", "Rate"], [42, 0.075, 9.5, 0.1 + 0.2, 1.234]]
    formats = [("A2", "00000"), ("B2", "0%"), ("C2", "#,##0.00 [$€-407]")]
    load(team.admin, workbook(formats, Notes=[["x"]], Data=rows), sheet="data", decimal_mark=",")
    assert list(team.admin.values("T")[0].values()) == ["00042", "7.5", "9.50", "0.3", "1.234"]
    assert types(team.admin) == ["text", "percent", "currency", "number", "number"]


def test_a_skipped_title_and_a_last_record_named_total_are_pointed_out(team):
    title, total = load(team.admin, "Report\nA,B\nx,Riyadh\nTotal,Paris\n")["warnings"]
    assert title.startswith("Row 2 is taken as the header")
    assert total.startswith('Row 4 starts with "Total"')


def test_text_comes_back_from_an_export_as_it_was(team):
    texts = ["=1", "'=1", "''+1", "'tis", "'", "' -x"]
    team.admin.tool("create_object", name="Notes", fields=[{"name": "A", "type": "text"}])
    for text in texts:
        team.admin.tool("create_record", object="Notes", values={"A": text})
    file = team.admin.post("/exports", object="Notes")["file"]
    team.admin.tool("import_records", object="T", file=file)
    assert [one["A"] for one in team.admin.values("T")] == texts


def test_an_exports_guard_against_formulas_is_taken_off(team):
    load(team.admin, "A\n'=1+1\n'@x\n'-y\n'tis\n")
    assert [one["A"] for one in team.admin.values("T")] == ["=1+1", "@x", "-y", "'tis"]


def test_an_unmatched_column_lists_the_fields_and_can_be_mapped_or_left_out(crm):
    content = "NAME,Value,Junk,Owner\nDepot,5 ر.س,x,sales\n"
    assert "Name, Amount, Stage, Close date, Owner" in refusal(load, crm.admin, content, "Deals").message
    load(crm.admin, content, "Deals", mapping={"value": "Amount", "Junk": None})
    assert crm.sales.values("Deals")[-1]["Amount"] == "5.00"
    assert refusal(load, crm.sales, "Name,Owner\nx,admin\n", "Deals").status == 403


def test_match_on_updates_without_wiping_and_the_card_says_so(crm):
    content = "Name,Amount,Stage\nfleet tracking,,won\nClinic renewal,45000,\nDepot,1,\n"
    card = load(crm.admin, content, "Deals", call="preview", match_on="Name")
    changes = card.get("preview", card)["changes"]
    assert {"field": "Row 2", "before": "#1; Stage: Negotiation", "after": "#1; Stage: Won"} in changes
    assert {"field": "New records", "before": None, "after": 1} in changes
    done = load(crm.admin, content, "Deals", match_on="Name")
    assert (done["created"], done["updated"]) == (1, 1)
    assert list(crm.admin.values("Deals")[0].values())[:3] == ["Fleet tracking", "120000.00", "Won"]
    assert load(crm.admin, content, "Deals", match_on="Name")["change"] is None
    assert "as row 2" in refusal(load, crm.admin, "Name\nx\nX\n", "Deals", match_on="Name").message


def test_match_on_needs_the_right_to_update_each_record(crm):
    assert load(crm.sales, "Name,Amount\nFleet tracking,1\n", "Deals", match_on="Name")["updated"] == 0
    crm.sql(
        """UPDATE identity.role SET levels = levels || '{"read": "all"}' WHERE name = 'sales' RETURNING 1"""
    )
    refused = refusal(load, crm.sales, "Name,Amount\nClinic renewal,1\n", "Deals", match_on="Name")
    assert (refused.status, refused.details["row"]) == (403, 2)


def test_a_column_links_to_readable_records_by_title_or_reference(crm):
    ends = {"source_object": "Deals", "target_object": "Companies", "cardinality": "many_to_one"}
    crm.admin.tool("create_relation", name="Company", inverse_name="Back", **ends)
    load(crm.admin, "Name,Company\nA,dune freight\nB,#2\nC,\n", "Deals")
    assert load(crm.admin, "Name,Company\nA,#3\nB,#2\n", "Deals", match_on="Name")["updated"] == 1
    linked = crm.sql("SELECT number FROM workspace.link JOIN workspace.record ON id = target_id ORDER BY 1")
    assert [row["number"] for row in linked] == [2, 3]
    hidden = refusal(load, crm.sales, "Name,Company\nD,Dune Freight\n", "Deals")
    assert hidden.message == 'Row 2: Company: Companies has no record "Dune Freight".'
    taken = refusal(load, crm.admin, "Name,Back\nNew,C; A\n", "Companies")
    assert (taken.code, taken.details["row"]) == ("cardinality", 2)


def test_a_fault_in_a_later_batch_leaves_nothing_of_the_earlier_ones(crm, monkeypatch):
    monkeypatch.setattr(tables, "BATCH_CELLS", 2)
    monkeypatch.setattr(keep_alive, "INTERVAL_SECONDS", 0)
    details = refusal(load, crm.admin, "Name,Stage\na,Won\nb,Won\nc,Nope\n", "Deals").details
    assert (details["row"], details["field"], "Won" in details["choices"]) == (4, "Stage", True)
    assert len(crm.admin.values("Deals")) == 5


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (tables, "MAX_FILE_BYTES"),
        (tables, "MAX_ROWS"),
        (tables, "MAX_CHARACTERS"),
        (workbooks, "MAX_UNZIPPED_BYTES"),
    ],
)
def test_a_file_past_a_limit_is_refused(team, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1)
    assert refusal(load, team.admin, workbook(S=[["A"], ["x"], ["y"]])).code == "limit_exceeded"


def test_too_many_columns_and_a_part_that_unzips_too_far_are_refused(team):
    wide = ",".join(f"c{at}" for at in range(301)) + "\n" + "x," * 301
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/styles.xml", b" " * (workbooks.MAX_OTHER_PART_BYTES + 1))
    assert [refusal(load, team.admin, one).status for one in (wide, packed.getvalue())] == [413, 413]
