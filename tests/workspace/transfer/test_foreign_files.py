"""What other products write: values that are not what they seem, files that are no tables, and their headers."""

import pytest

from tests.support.clients import refusal
from tests.support.tables import downloaded, linked, load, types, workbook


def inspected(person, content, name="file.csv", **given):
    file = person.upload(content.encode() if isinstance(content, str) else content, name)
    return person.tool("inspect_files", files=[{"file": file, **given}])


def as_suggested(person, content, name="file.csv", **given):
    return person.tool("import_records", **inspected(person, content, name, **given)["arguments"])


def last(person, object_name, field):
    return person.values(object_name)[-1][field]


@pytest.mark.parametrize(
    ("phone", "region", "stored"),
    [("(512) 757-6000", "us", "+15127576000"), ("020 7946 0958", "GB", "+442079460958")],
)
def test_another_countrys_phone_is_refused_until_the_country_is_named(crm, phone, region, stored):
    content = f"Name,Phone\nHome,+966501234567\nAway,{phone}\n"
    refused = refusal(load, crm.admin, content, "Contacts")
    assert (refused.details["row"], refused.details["argument"]) == (3, "phone_region")
    assert refusal(crm.admin.tool, "create_record", object="Contacts", values={"Phone": phone}).status == 422
    assert inspected(crm.admin, content)["arguments"]["types"]["Phone"] == "text"
    assert inspected(crm.admin, content, phone_region=region)["arguments"]["types"]["Phone"] == "phone"
    load(crm.admin, content, "Contacts", phone_region=region)
    assert [one["Phone"] for one in crm.admin.values("Contacts")[-2:]] == ["+966501234567", stored]


@pytest.mark.parametrize(
    ("content", "args", "amount"),
    [
        ('Name,Amount,Close date,Stage\na,"1.250,50",25/03/2026,\nb,"1,250",04/03/2026,nope\n', {}, "1.25"),
        ("Name;Amount;Close date;Stage\na;0,5;3/25/2026;\nb;1,234;3/4/2026;nope\n", {}, "1.234"),
        ("Name;Amount;Close date;Stage\na;0,5;;\nb;1.234;2026-03-04;nope\n", {}, "1234.00"),
        (
            workbook(
                S=[["Name", "Amount", "Close date", "Stage"], ["a"], ["b", 1.234, "2026-03-04", "nope"]]
            ),
            {"decimal_mark": ","},
            "1.234",
        ),
        (
            "تقرير\nName,Amount,Close date,Stage\na,1,,\nب,7,2026-03-04,nope\n".encode("cp1256"),
            {"encoding": "windows-1256", "header_row": 2, "last_row": 4},
            "7.00",
        ),
    ],
    ids=["comma", "three decimals", "grouped", "workbook", "reading"],
)
def test_rejects_mean_the_same_when_they_are_sent_again_with_the_same_arguments(crm, content, args, amount):
    [rejects] = load(crm.admin, content, "Deals", on_error="skip", **args)["rejects"]
    mended = downloaded(crm.admin, rejects["file"]).replace(b",nope,", b",Won,")
    assert load(crm.admin, mended, "Deals", **args)["warnings"] == []
    assert [last(crm.admin, "Deals", name) for name in ("Amount", "Close date")] == [amount, "2026-03-04"]


def test_only_sheets_with_the_same_columns_are_suggested_for_one_object(team):
    people = [["Name", "City"], ["Ann", "R"]]
    book = workbook(About=[["About"], ["Exported by Jane"]], March=people, April=people)
    found = inspected(team.admin, book, "two.xlsx", object="Two")
    assert [table["name"] for table in found["tables"]] == ["two.xlsx (March)", "two.xlsx (April)"]
    assert found["left_out"][0].startswith("two.xlsx (About): It is left out")


def test_record_numbers_are_trusted_only_in_the_objects_own_export(linked_crm):
    admin = linked_crm.admin
    export = downloaded(admin, admin.tool("export_records", object="Companies", all_columns=True)["file"])
    assert inspected(admin, export, object="Companies")["arguments"]["match_on"] == "#"
    for content in (export, "#,Name,Email\n1,Stranger,\n"):
        suggested = inspected(admin, content, object="Contacts")["arguments"]
        assert ("match_on" in suggested, suggested["mapping"]["#"]) == (False, None)
    [warning] = load(admin, "#,Name\n#1,Dune\n#2,Oasis\n", "Contacts", match_on="#", call="preview")[
        "warnings"
    ]
    assert warning.startswith("Records that this file renames: 2 of 2.")


def test_an_amount_in_another_currency_is_warned_of(crm):
    def warnings(content, **mapping):
        return load(crm.admin, content, "Deals", mapping=mapping, call="preview")["warnings"]

    assert warnings("Name,Amount,Currency\nw,1,SAR\nx,12000,USD\n", Currency=None) == [
        'Amount: "12000" in row 3 is in USD, but the field is in SAR. Amounts are not converted.'
    ]
    assert "is in EUR" in warnings("Name,Amount (EUR)\nx,1\n", **{"Amount (EUR)": "Amount"})[0]
    assert warnings("Name,Amount,CURRENCYISOCODE\nw,1,SAR\nx,,USD\n", CURRENCYISOCODE=None) == []


@pytest.mark.parametrize(
    ("cells", "warned"),
    [(["0.4", "1.0"], True), (["0.4", "40"], False), (["0.4%", "1%"], False), (["0"], False)],
)
def test_percentages_that_look_like_fractions_are_warned_of(team, cells, warned):
    done = load(
        team.admin, "Name,Odds\n" + "".join(f"x,{cell}\n" for cell in cells), types={"Odds": "percent"}
    )
    assert ["is read as 0.4%" in warning for warning in done["warnings"]] == [True] * warned


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n<html><body><table>\n<tr><td>Name</td></tr>\n<tr><td>Ann</td></tr>\n</table>", "web page"),
        ('<?xml version="1.0"?>\n<Workbook>\n</Workbook>', "XML"),
        ("BEGIN:VCARD\nFN:Ann\nEND:VCARD\n", "vCard"),
        ("```csv\nName,City\nAnn,R\n```\n", "Markdown"),
        ("| Name | City |\n|---|---|\n| Ann | R |\n", "Markdown"),
        ('[\n{"Name": "Ann"}\n]', "JSON"),
    ],
)
def test_a_file_that_is_no_table_is_refused_by_what_it_is(team, content, cause):
    assert cause in refusal(load, team.admin, content).message


def test_data_loaders_headers_give_links_owners_times_and_types(team):
    accounts = (
        "ID,NAME,PARENTID,BILLINGPOSTALCODE,ANNUALREVENUE,OWNERID,CREATEDDATE,PAID\n"
        "001A,Edge,,78767,1.39E8,005X,2021-03-04T09:15:00.000Z,1.5\n"
        "001B,Burl,001A,27215,3.5E10,005X,2021-03-04T09:15:00.000Z,2\n"
    )
    contacts = (
        "ID,ACCOUNTID,LASTNAME,FIRSTNAME,REPORTSTOID\n"
        "003A,000000000000000AAA,Ng,Rose,\n003B,001B,Fox,Sean,003A\n"
    )
    named = {"Account.csv": accounts, "Contact.csv": contacts}
    found = team.admin.tool(
        "inspect_files",
        files=[{"file": team.admin.upload(text.encode(), name)} for name, text in named.items()],
    )
    assert found["tables"][0]["unknown_owners"] == ["005X"]
    team.admin.tool("import_records", **found["arguments"], owners={"005X": "sales"})

    edge = team.admin.tool("get_record", object="Account", record="Edge")
    assert (edge["owner"], edge["created_at"]) == ("sales", "2021-03-04T12:15:00+03:00")
    assert (types(team.admin, "Account")[2:], edge["values"]["ANNUALREVENUE"]) == (
        ["text", "number", "number"],
        "139000000",
    )
    assert linked(team.admin, "Account", "Burl")["PARENT"] == ["Edge"]
    assert linked(team.admin, "Contact", "Sean Fox") == {"ACCOUNT": ["Burl"], "REPORTSTO": ["Rose Ng"]}


@pytest.mark.parametrize(
    ("cells", "day", "warning"),
    [
        (["2026-03-04 12:00"], "2026-03-04", "the time of day is left out"),
        (["3/25/2026 9:00 AM", "3/4/2026 11:30 PM"], "2026-03-04", "the time of day is left out"),
        (["1447/09/15"], "2026-03-04", "converted from the Hijri calendar"),
    ],
)
def test_dates_are_fitted_to_their_field_if_the_type_is_named_as_suggested(crm, cells, day, warning):
    content = "Name,Close Date\n" + "".join(f"x,{cell}\n" for cell in cells)
    assert "in types, as date" in refusal(load, crm.admin, content, "Deals").advice
    [said] = as_suggested(crm.admin, content, object="Deals")["warnings"]
    assert (warning in said, last(crm.admin, "Deals", "Close date")) == (True, day)


def test_two_digit_years_of_birth_lie_in_the_past(team):
    [warning] = load(team.admin, "Name,BIRTHDATE\na,5/25/67\nb,5/4/99\n")["warnings"]
    assert "last 100 years" in warning
    assert [one["BIRTHDATE"] for one in team.admin.values("T")] == ["1967-05-25", "1999-05-04"]


def test_a_list_for_a_single_link_is_refused_as_such_but_a_title_may_hold_a_separator(linked_crm):
    for args in ({}, {"add_linked": True}):
        refused = refusal(
            load, linked_crm.admin, "Name,Company\nx,Dune Freight;Coral Market\n", "Deals", **args
        )
        assert (refused.code, "only one fits" in refused.message) == ("cardinality", True)
    load(linked_crm.admin, "Name,Company\nxy,Foo; Bar Ltd\n", "Deals", add_linked=True)
    assert linked(linked_crm.admin, "Deals", "xy") == {"Company": ["Foo; Bar Ltd"]}


def test_the_first_of_googles_several_phones_and_emails_is_kept(crm):
    content = (
        "Name,E-mail 1 - Value,Phone 1 - Value\nSara,a@x.example ::: b@x.example,0501112222 ::: 0551113333\n"
    )
    done = as_suggested(crm.admin, content, "contacts.csv")
    assert ["only the first value" in warning for warning in done["warnings"]] == [True, True]
    assert [last(crm.admin, "Contacts", name) for name in ("Email", "Phone")] == [
        "a@x.example",
        "+966501112222",
    ]


@pytest.mark.parametrize("workspace", ["team", "linked_crm"])
def test_a_report_with_no_telling_name_is_placed_by_its_columns(request, workspace):
    admin = request.getfixturevalue(workspace).admin
    content = "Account Name,Opportunity Name,Amount\nDune Freight,Dune Big,5\n"
    assert inspected(admin, content, "Pipeline.csv")["arguments"]["title"] == "Opportunity Name"
    assert as_suggested(admin, content, "report1767.csv")["created"] == 1
    assert next(iter(admin.values("Deals")[-1].values())) == "Dune Big"


def test_rows_with_no_title_are_warned_of(crm):
    done = load(crm.admin, "Name,Email\nAnn,\n,only@x.example\n,bad\n", "Contacts", on_error="skip")
    assert done["warnings"][-1] == "These rows have no Name, and become records without one: 3."


def test_a_phone_of_the_right_length_needs_no_known_prefix(crm):
    """Carriers open new ranges, and people make up numbers for a trial."""
    load(crm.admin, "Name,Phone\nNew,0520000001\n", "Contacts")
    assert last(crm.admin, "Contacts", "Phone") == "+966520000001"
