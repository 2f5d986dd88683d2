"""Files to import, and ways to look at what came of them."""

import io

import openpyxl

CLEAN = "Name,Amount,Day\nمؤسسة الأمل,1200.5,2026-03-25\nDune,-75,2026-03-04\n"
RECORDS = [
    {"Name": "مؤسسة الأمل", "Amount": "1200.5", "Day": "2026-03-25"},
    {"Name": "Dune", "Amount": "-75", "Day": "2026-03-04"},
]


def load(person, content, into="T", *, call="tool", **args):
    file = person.upload(content.encode() if isinstance(content, str) else content)
    return getattr(person, call)("import_records", object=into, file=file, **args)


def workbook(formats=(), **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell, pattern in formats:
            sheet[cell].number_format = pattern
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def types(person, name="T"):
    return [field["type"] for field in person.tool("get_object_fields", object=name)["fields"]]


def downloaded(person, file):
    return person.request("GET", f"/files/{file}", follow_redirects=True).content


def linked(person, object_name, record):
    found = person.tool("get_record", object=object_name, record=record)["links"]
    return {
        name: [far["title"] for far in links["records"]] for name, links in found.items() if links["total"]
    }
