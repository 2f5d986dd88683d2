"""Erase a contact, and the files in which one can hide."""

import io
import zipfile

from openpyxl import Workbook

HER = r"nadira|qahwaji|zephyr|731.?9246"


def add_contact(person, name, **values):
    return person.tool("create_record", object="Contacts", values={"Name": name, **values})["change"]


def edit(person, record="#4", object="Contacts", **values):
    return person.tool("update_record", object=object, record=record, values=values)["change"]


def erase(person, record="#4", object="Contacts", **fields):
    return person.post("/erasures", object=object, record=record, **fields)


def preview(person, record="#4", object="Contacts", **fields):
    return person.post("/erasures?dry_run=true", object=object, record=record, **fields)


def said(person, turn):
    """The texts of a conversation, as its owner reads them."""
    return [
        message["text"]
        for message in person.get(f"/ai-v2/conversations/{turn['conversation_id']}")["messages"]
    ]


def workbook(*rows):
    book, content = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    return content.getvalue()


def zipped(content, name="records.jsonl"):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return packed.getvalue()
