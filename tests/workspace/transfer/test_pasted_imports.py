"""`import_records` with rows in `text`."""

import pytest

from tests.support.clients import refusal
from tests.support.model import call

CSV = "Name,Job title\nSara,Buyer | Retail\nخالد,\n"


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        f"```csv\n{CSV}```",
        "Name\tJob title\r\nSara\tBuyer | Retail\r\nخالد\t\r\n",
        "\n| **Name** | Job title |\n|:--|--:|\n| Sara | Buyer \\| Retail |\n| خالد | |\n",
        "Name | Job title\n--- | ---\nSara | Buyer \\| Retail\nخالد | |",
    ],
)
def test_q1_rows_are_read_however_they_were_pasted(team, text):
    assert team.admin.tool("import_records", object="People", text=text)["created"] == 2
    assert team.admin.values("People") == [
        {"Name": "Sara", "Job title": "Buyer | Retail"},
        {"Name": "خالد", "Job title": None},
    ]


def test_q1_thirty_pasted_rows_are_one_call_one_card_and_one_undo(crm, model):
    text = "Name,Email\n" + "".join(f"Person {number},p{number}@example.com\n" for number in range(30))
    model.will(call("import_records", object="Contacts", text=text))

    paused = crm.sales.chat("أضف جهات الاتصال هذه")

    [write] = paused["confirmation"]["writes"]
    assert write["label"] == "استيراد الصفوف الملصقة إلى \u2068Contacts\u2069"
    assert write["preview"]["affected_records"] == 30
    [receipt] = crm.sales.approve(paused)["changes"]
    assert len(crm.sales.values("Contacts", limit=50)) == 31
    crm.sales.tool("undo_change", change=receipt["change"])
    assert len(crm.sales.values("Contacts")) == 1


def test_q1_what_cannot_be_imported_is_refused_with_what_to_do(crm):
    for args, code, said in [
        ({"text": "Sara,sara@example.com\nAli,ali@example.com"}, "invalid_file", "line of column names"),
        ({"text": "Sara,Buyer\nAli,Driver"}, "invalid_file", "line of column names"),
        ({"text": "Sara,Buyer"}, "invalid_file", "line of column names"),
        ({"text": "| Name | Email |\n|-|-|\n| Sara | nope |"}, "invalid_value", "Row 2: Email"),
        ({"text": "Name\n" + "x\n" * 50_000}, "limit_exceeded", "100,000 characters"),
        ({"text": CSV, "file": "table.csv"}, "invalid_arguments", "exactly one"),
        ({}, "invalid_arguments", "exactly one"),
    ]:
        refused = refusal(crm.admin.tool, "import_records", object="Contacts", **args)
        assert (refused.code, said in refused.message) == (code, True), refused.message
    assert refusal(crm.viewer.tool, "import_records", object="Contacts", text=CSV).status == 403
    assert len(crm.admin.values("Contacts")) == 3
