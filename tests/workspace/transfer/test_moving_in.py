"""Every problem at once, rejects, suggestions, links by id, and several tables as one change."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor

import pytest

from countersign.workspace.transfer.imports import tables
from tests.support import crm_exports
from tests.support.clients import refusal
from tests.support.model import call
from tests.support.tables import downloaded, linked, load, types, workbook

BAD = """Name,Amount,Stage,Close date,Owner
Good one,1,Won,2026-03-25,
Two,lots,Nope,2026-03-25,
Three,3,Won,2026-02-31,Nobody
Four,4,Maybe,,
=Good two,5,Lost,,sales
Six,6,Won,soon,
Seven,7,Won,,,surplus
"""


def suggested(person, files):
    uploads = [{"file": person.upload(content, name)} for name, content in files.items()]
    found = person.tool("inspect_files", files=uploads)
    for source, table in zip(
        [found["arguments"], *found["arguments"].get("also", [])], found["tables"], strict=True
    ):
        source["owners"] = dict.fromkeys(table["unknown_owners"], "me")
    return found["arguments"]


@pytest.mark.parametrize("batch_cells", [5, 20_000])
def test_i7_every_problem_is_reported_at_once_with_its_row_and_column(crm, monkeypatch, batch_cells):
    monkeypatch.setattr(tables, "BATCH_CELLS", batch_cells)
    refused = refusal(load, crm.admin, BAD, "Deals", call="preview")
    assert [(error["row"], error["column"]) for error in refused.details["errors"]] == [
        (3, "Amount"),
        (3, "Stage"),
        (4, "Close date"),
        (4, "Owner"),
        (5, "Stage"),
        (7, "Close date"),
        (8, None),
    ]
    assert refused.message == 'Row 3: Amount: "lots" is not a number. There are 6 more problems.'
    assert (refused.details["error_count"], len(crm.admin.values("Deals"))) == (7, 5)


def test_i7_skipped_rows_come_back_as_a_file_that_can_be_mended_and_sent_again(crm):
    done = load(crm.admin, BAD, "Deals", on_error="skip")
    assert (done["created"], done["skipped"], done["error_count"]) == (2, 5, 7)
    [rejects] = done["rejects"]
    assert refusal(crm.sales.get, f"/files/{rejects['file']}").status == 404
    text = downloaded(crm.admin, rejects["file"]).decode("utf-8-sig")
    header, first, *_, last = csv.reader(io.StringIO(text))
    assert (header[-1], first[:3], last[-1]) == ("Import error", ["Two", "lots", "Nope"], "surplus")

    for wrong, right in [
        ("lots,Nope", "2,Won"),
        ("02-31,Nobody", "02-28,"),
        (",Maybe,", ",Won,"),
        (",soon", ","),
    ]:
        text = text.replace(wrong, right)
    assert load(crm.admin, text.replace(",surplus", ""), "Deals")["created"] == 5
    assert len(crm.admin.values("Deals")) == 12


def test_only_the_first_hundred_problems_are_listed_in_the_callers_language(crm):
    crm.member("admin", language="ar")
    details = refusal(load, crm.admin, "Name,Amount\n" + "x,y\n" * 150, "Deals", on_error="skip").details
    assert (len(details["errors"]), details["error_count"]) == (100, 150)
    assert "ليست رقمًا" in details["errors"][0]["message"]


def test_a_columns_problem_is_listed_with_those_of_rows_and_cannot_be_skipped(crm):
    content = "Name,Value,Junk,Close date,Stage\na,1,x,04-03-2026,Won\nb,2,y,,Nope\n"
    refused = refusal(load, crm.admin, content, "Deals", call="preview", on_error="skip")
    assert [error["column"] for error in refused.details["errors"]] == [
        "Value",
        "Junk",
        "Close date",
        "Stage",
    ]
    assert refused.details["suggestions"] == {
        "mapping": {"Value": "Amount"},
        "types": {"Junk": "text"},
        "add_options": True,
    }


def test_a_card_that_skips_rows_says_so_and_its_rejects_are_offered_in_the_conversation(crm, model):
    crm.admin.upload(BAD.encode(), "deals.csv")
    model.will(call("import_records", object="Deals", file="deals.csv", on_error="skip"), "Imported.")
    paused = crm.admin.chat("Import deals.csv")
    assert (
        "skipped, and given back as a file: 5."
        in paused["confirmation"]["writes"][0]["preview"]["warnings"][0]
    )
    assert crm.count("files.file") == 1

    crm.admin.approve(paused)
    [offered] = crm.admin.get(f"/ai-v2/conversations/{paused['conversation_id']}")["messages"][-1]["files"]
    assert offered["name"] == "deals rejects.csv"
    assert b"Nope" in downloaded(crm.admin, offered["file"])


def test_a_repeated_unique_value_is_a_problem_of_its_row(team):
    fields = [{"name": "Name", "type": "text"}, {"name": "Code", "type": "text", "unique": True}]
    team.admin.tool("create_object", name="T", fields=fields)
    load(team.admin, "Name,Code\na,1\nb,2\n")
    done = load(team.admin, "Name,Code\nc,1\nd,3\ne,3\n", on_error="skip")
    assert ([error["row"] for error in done["errors"]], done["created"]) == ([2, 4], 1)
    assert load(team.admin, "Name,Code\na,2\nb,1\nd,3\n", match_on="Name")["updated"] == 2


def test_options_and_fields_are_added_only_on_request_and_with_the_right(crm):
    content, extra = "Name,Stage,Region\nx,On hold,East\ny,on HOLD,West\n", {"Region": "select"}
    assert refusal(load, crm.sales, content, "Deals", add_options=True, types=extra).status == 403
    change = load(crm.admin, content, "Deals", add_options=True, types=extra)["change"]
    assert [(one["Stage"], one["Region"]) for one in crm.admin.values("Deals")[5:]] == [
        ("On hold", "East"),
        ("On hold", "West"),
    ]
    assert "already a select" in refusal(load, crm.admin, content, "Deals", types={"Stage": "text"}).message
    crm.admin.tool("undo_change", change=change)
    assert "On hold" not in str(crm.admin.tool("get_object_fields", object="Deals"))
    assert "Region" not in crm.admin.field_names("Deals")


def test_a_title_is_chosen_names_are_joined_and_the_creation_time_is_kept(team):
    content = "Id,First,Last,Since\n7,Sara,Ali,2020-01-05 09:30\n8,,Omar,\n"
    args = {"join": {"Name": ["First", "Last"]}, "title": "Name", "mapping": {"Since": "Created at"}}
    load(team.admin, content, **args)
    assert team.admin.values("T") == [{"Name": "Sara Ali", "Id": "7"}, {"Name": "Omar", "Id": "8"}]
    assert team.admin.tool("get_record", object="T", record="#1")["created_at"] == "2020-01-05T09:30:00+03:00"
    assert "future" in refusal(load, team.admin, content.replace("2020", "2999"), **args).message


def test_rows_link_by_any_field_to_later_rows_and_a_skipped_row_takes_those_that_need_it(team):
    content = "Name,Id,Boss,Age\nc,3,2,1\nb,2,1,1\na,1,,old\nd,4,9,1\ne,5,6,1\nf,6,,1\n"
    done = load(team.admin, content, mapping={"Boss": "T.Id"}, types={"Age": "number"}, on_error="skip")
    assert [(error["row"], error["column"]) for error in done["errors"]] == [
        (2, "Boss"),
        (3, "Boss"),
        (4, "Age"),
        (5, "Boss"),
    ]
    assert linked(team.admin, "T", "e") == {"Boss": ["f"]}
    load(team.admin, "Name,Boss\ng,5\n", mapping={"Boss": "Boss.Id"})
    assert linked(team.admin, "T", "g") == {"Boss": ["e"]}


def test_a_link_by_a_field_reaches_only_what_the_caller_may_read(linked_crm):
    args = {"mapping": {"Site": "Company.Website"}, "call": "preview"}
    sites = [one["Website"] for one in linked_crm.admin.values("Companies") if one["Website"]]
    hidden = next(site for site in sites if site not in str(linked_crm.sales.values("Companies")))
    assert load(linked_crm.admin, f"Name,Site\nx,{hidden}\n", "Deals", **args)["affected_records"] == 1
    assert refusal(load, linked_crm.sales, f"Name,Site\nx,{hidden}\n", "Deals", **args).code == "not_found"


def test_the_sheets_of_a_workbook_go_in_as_one_change_and_come_out_with_one_undo(team):
    book = workbook(
        People=[["Name", "Firm ID"], ["Sara", 2], ["Omar", 1]],
        Firms=[["ID", "Name"], [1, "Atlas"], [2, "Cedar"]],
        Notes=[["Made for the move"]],
    )
    found = team.admin.tool("inspect_files", files=[{"file": team.admin.upload(book, "all.xlsx")}])
    assert found["left_out"] == ["all.xlsx (Notes): The file has no rows under its header."]
    done = team.admin.tool("import_records", **found["arguments"])
    assert (done["created"], done["label"]) == (4, "Import all.xlsx into People, Firms")
    assert linked(team.admin, "People", "Sara") == {"Firm": ["Cedar"]}

    team.admin.tool("undo_change", change=done["change"])
    assert team.admin.get("/objects")["items"] == []


def test_a_problem_in_a_later_file_names_it_and_leaves_nothing_of_the_first(team):
    second = {"object": "U", "file": team.admin.upload(b"A,B\nx,y\n", "u.csv"), "types": {"B": "number"}}
    refused = refusal(load, team.admin, "A\nx\n", also=[second])
    assert refused.message.startswith("u.csv: Row 2: B:")
    assert (refused.details["errors"][0]["source"], team.count("workspace.object")) == ("u.csv", 0)


def test_hubspots_files_go_into_an_empty_workspace_as_suggested(team):
    team.admin.tool("import_records", **suggested(team.admin, crm_exports.files(crm_exports.HUBSPOT, team)))
    assert types(team.admin, "Contacts") == ["text", "text", "email", "phone", "select"]
    assert linked(team.admin, "Deals", "Cold storage") == {
        "Contact": ["Zoë Marín", "هدى القحطاني"],
        "Company": ["Harbor Foods"],
    }
    assert linked(team.admin, "Companies", "#1") == {
        "Parent Company": ["Harbor Foods"],
        "Contacts": ["هدى القحطاني"],
    }
    assert [one["Name"] for one in team.sales.values("Contacts")] == ["Zoë Marín"]


def test_salesforces_files_go_into_existing_objects_as_suggested(linked_crm):
    linked_crm.admin.tool(
        "import_records", **suggested(linked_crm.admin, crm_exports.files(crm_exports.SALESFORCE, linked_crm))
    )
    assert linked(linked_crm.admin, "Contacts", "Idris Kanu") == {
        "Company": ["Lumen Labs Gulf"],
        "ReportsTo": ["Mona Reyes"],
    }
    assert linked(linked_crm.admin, "Deals", "Lab refit") == {"Company": ["Lumen Labs Gulf"]}
    deal = linked_crm.sales.tool("get_record", object="Deals", record="Lab refit")["values"]
    assert (deal["Amount"], deal["Stage"], deal["Close date"]) == ("80000.00", "Prospecting", "2026-03-25")


def test_a_role_that_may_not_change_structure_is_suggested_only_what_it_may_do(crm):
    crm.sales.tool("import_records", **suggested(crm.sales, crm_exports.files(crm_exports.GOOGLE, crm)))
    rania = crm.sales.tool("get_record", object="Contacts", record="Rania M. Sabbagh")["values"]
    assert (rania["Email"], rania["Phone"], rania["Job title"]) == (
        "rania@oasis.example",
        "+966502223344",
        "Nurse",
    )
    assert refusal(crm.viewer.tool, "inspect_files", files=[{"file": "contacts.csv"}]).status == 404


def test_a_model_is_given_suggested_arguments_whole(crm, model):
    crm.admin.upload(b"Name,Unused\nx,\n", "deals.csv")
    model.will(call("inspect_files", files=[{"file": "deals.csv"}]), "Seen.")
    crm.admin.chat("Import deals.csv")
    assert model.requests[-1].messages[-1].content["arguments"]["mapping"] == {"Unused": None}
    assert {"inspect_files", "import_records"} <= {tool.name for tool in model.requests[0].tools}


def test_two_people_who_import_the_same_unique_values_at_once_get_one_set(crm):
    crm.admin.tool("update_field", object="Contacts", field="Email", unique=True)
    content = "Name,Email\n" + "".join(f"p{number},p{number}@example.com\n" for number in range(200))

    def attempt(person):
        file = person.upload(content.encode())
        return person.request(
            "POST", "/tools/import_records", json={"object": "Contacts", "file": file}
        ).status_code

    with ThreadPoolExecutor() as threads:
        first, second = sorted(threads.map(attempt, [crm.admin, crm.sales]))
    assert (first, second in (409, 422)) == (200, True)
    assert crm.admin.tool("query_data", object="Contacts")["total"] == 203
