"""An archive is untrusted input. Each fault is refused with its cause, and leaves nothing behind."""

import zipfile
from uuid import uuid4

import pytest

from countersign.archives import limits
from countersign.db import transaction
from countersign.local import demo
from tests.support import archives
from tests.support.archives import Unzipped
from tests.support.clients import HTTP, refusal
from tests.support.snapshots import snapshot
from tests.support.workspaces import Team

NOWHERE = str(uuid4())


@pytest.fixture(scope="module")
def source(stack):
    team = Team(stack).with_demo_data()
    with transaction(team.id) as tx:
        demo.connect(tx)
    team.admin.tool("update_field", object="Contacts", field="Email", unique=True)
    team.admin.tool(
        "create_view", object="Deals", name="Mine", filters=[{"field": "Owner", "op": "eq", "value": "me"}]
    )
    deleted = team.admin.tool("delete_record", object="Salaries", record="#1")
    team.admin.tool("undo_change", change=deleted["change"])
    team.admin.upload(b"Name\nOne\n")
    return team


@pytest.fixture(scope="module")
def exported(source):
    return archives.export(source.admin)


@pytest.fixture(scope="module")
def empty(stack):
    return Team(stack)


def refused(team, content):
    task = archives.ended(team.admin, archives.start_restore(team.admin, content))
    assert task["status"] == "failed"
    assert (team.count("workspace.object"), team.count("workspace.change"), team.count("identity.actor")) == (
        0,
        0,
        3,
    )
    return task["error"]


def set_value(title, field, value):
    def edit(archive):
        record = archive.record(title)
        fields = (piece["entity"] for piece in archive["structure.jsonl"])
        [key] = [
            one["id"] for one in fields if (one["name"], one.get("object_id")) == (field, record["object_id"])
        ]
        record["data"][key] = value

    return edit


def set_line(part, index=0, **changes):
    return lambda archive: archive[f"{part}.jsonl"][index].update(changes)


def set_entity(kind, called, **changes):
    return lambda archive: archive.entity(kind, called).update(changes)


def repeat(part):
    return lambda archive: archive[f"{part}.jsonl"].append(archive[f"{part}.jsonl"][0])


def bad_past_value(archive):
    key = archive.entity("field", "Website")["id"]
    next(item for item in archive["record_history.jsonl"] if key in item["after"])["after"][key] = (
        "javascript:x"
    )


def undo_each_other(archive):
    deletion, undo = archive["changes.jsonl"][-2:]
    deletion["undoes"] = undo["id"]


def report_to_each_other(archive):
    first, second, _third = archive["members.jsonl"]
    first["manager_id"], second["manager_id"] = second["id"], first["id"]


def second_company(archive):
    relation, deal = archive.entity("relation", "Company"), archive.record("Layla Hassan")
    ends = {"source_id": deal["id"], "target_id": archive.record("Coral Market")["id"]}
    archive["links.jsonl"].append({"relation_id": relation["id"], **ends})


def reverse_a_link(archive):
    link = archive["links.jsonl"][0]
    link["source_id"], link["target_id"] = link["target_id"], link["source_id"]


EDITS = {
    "a word for a number": (
        set_value("Fleet tracking", "Amount", "lots"),
        '"lots" does not fit the field Amount',
    ),
    "an unknown option": (
        set_value("Fleet tracking", "Stage", "0123456789ab"),
        "does not fit the field Stage",
    ),
    "an object for an option": (set_value("Fleet tracking", "Stage", {}), "does not fit the field Stage"),
    "a script for an address": (
        set_value("Dune Freight", "Website", "javascript:x"),
        "does not fit the field Website",
    ),
    "no such country": (set_value("Layla Hassan", "Phone", "+9991234567"), "does not fit the field Phone"),
    "a null": (set_value("Dune Freight", "City", None), "does not fit the field City"),
    "a NUL": (set_value("Dune Freight", "City", "a\x00b"), "cannot be stored"),
    "a unique value twice": (
        set_value("Omar Nasser", "Email", "LAYLA@dune.example"),
        "a value of Email is there twice",
    ),
    "a bad value in the history": (bad_past_value, "does not fit the field Website"),
    "an unknown field": (
        set_line("records", data={NOWHERE: "x"}),
        f"records.jsonl, line 1: it refers to {NOWHERE}",
    ),
    "an unknown owner": (set_line("records", 2, owner_id=NOWHERE), f"line 3: it refers to {NOWHERE}"),
    "a number past the counter": (set_line("records", number=99), "beyond its object's counter"),
    "a bad time": (set_line("records", created_at="soon"), "created_at"),
    "a record twice": (repeat("records"), "records.jsonl: an id, a name or a number is there twice"),
    "an entity twice": (repeat("structure"), "is there twice"),
    "a member twice": (repeat("members"), "is there twice"),
    "a link to nowhere": (set_line("links", target_id=NOWHERE), "links.jsonl: it refers to a record"),
    "a link between other objects": (reverse_a_link, "or one of another object"),
    "two links where one fits": (second_company, "Company allows one link"),
    "an item of no change": (
        set_line("record_history", change_id=NOWHERE),
        "record_history.jsonl: it refers to",
    ),
    "an item of no record": (set_line("record_history", entity_id=NOWHERE), "it refers to a record"),
    "an unknown kind of item": (set_line("record_history", kind="spell"), "does not know spell"),
    "a circle of undos": (undo_each_other, "an undo comes before"),
    "a circle of managers": (report_to_each_other, "would report to themselves"),
    "a level on no field": (set_line("roles", field_levels={NOWHERE: "none"}), f"it refers to {NOWHERE}"),
    "a column of no field": (set_entity("view", "Pipeline", group_by=NOWHERE), f"it refers to {NOWHERE}"),
    "an unknown operator": (set_entity("view", "Mine", filters=[{"path": ["owner"], "op": "x"}]), "filter"),
    "a later type": (set_entity("field", "City", type="hologram"), "does not know hologram"),
    "a later key": (set_entity("field", "City", sparkle=True), "does not know sparkle"),
    "a later part": (lambda archive: archive.update({"charts.jsonl": []}), "does not know charts.jsonl"),
    "a name twice": (set_entity("object", "Deals", name="companies"), "is there twice"),
    "a line that is no JSON": (
        lambda archive: archive.update({"links.jsonl": b"{\n"}),
        "line 1: it is not valid JSON",
    ),
    "a missing part": (lambda archive: archive.pop("links.jsonl"), "links.jsonl: this part is missing"),
    "a missing file": (set_line("files", id=NOWHERE), 'the file "table.csv" is missing'),
    "an unknown time zone": (
        lambda archive: archive.manifest["conventions"].update(time_zone="Mars"),
        "time_zone",
    ),
}


@pytest.mark.parametrize("case", EDITS)
def test_an_edit_is_refused_even_if_its_checksums_agree(exported, empty, case):
    edit, cause = EDITS[case]
    edit(archive := Unzipped(exported))
    error = refused(empty, archive.zipped())
    assert error["code"] == "invalid_archive" and cause in error["message"]


def test_damage_is_told_from_an_edit_and_from_a_later_format(exported, empty):
    flipped = bytearray(exported)
    flipped[exported.index(b"records.jsonl") + 100] ^= 0xFF  # in that part's content, past its header
    other_method = Unzipped(exported).zipped(method=zipfile.ZIP_BZIP2)
    for content in (b"Name\nOne\n", exported[:-30], exported[30:], bytes(flipped), other_method):
        assert "damaged or cut short" in refused(empty, content)["message"]

    archive = Unzipped(Unzipped(exported).zipped())
    archive["records.jsonl"].pop()
    assert (
        "records.jsonl: it was changed after the export"
        in refused(empty, archive.zipped(checksums=False))["message"]
    )
    archive.manifest = {"format": 2, "parts": "of another shape"}
    assert refused(empty, archive.zipped(checksums=False))["code"] == "archive_too_new"


def test_what_unzips_to_too_much_is_refused(exported, empty, monkeypatch):
    def too_much(**parts):
        archive = Unzipped(exported)
        archive.update(parts)
        error = refused(empty, archive.zipped())
        assert error["code"] == "limit_exceeded"
        return error["message"]

    assert "bytes in a line" in too_much(**{"records.jsonl": b" " * (limits.MAX_LINE_BYTES + 1)})
    assert "bytes in roles.jsonl" in too_much(**{"roles.jsonl": b" " * (limits.MAX_HELD_BYTES + 1)})
    monkeypatch.setattr(limits, "MAX_UNZIPPED_BYTES", 1_000_000)
    assert "bytes in an unzipped archive" in too_much(**{"links.jsonl": b"\n" * 1_000_000})
    monkeypatch.setattr(limits, "MAX_DIRECTORY_BYTES", 10_000)
    assert "list of parts" in too_much(**{f"files/{uuid4()}": b"" for _ in range(200)})


def test_an_export_makes_no_archive_that_a_restore_would_refuse(source, empty, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARCHIVE_BYTES", 2000)
    stored = source.count("files.file")
    assert archives.ended(source.admin, source.admin.post("/archives"))["error"]["code"] == "limit_exceeded"
    assert source.count("files.file") == stored
    assert refusal(empty.admin.post, "/archives/uploads", name="a.zip", bytes=2001).status == 413


def test_the_ids_of_another_workspace_lead_nowhere(source, exported, empty):
    """The source is in the same database, so each id in the archive is a real row's."""
    before, archive = snapshot(source), Unzipped(exported)
    archive["records.jsonl"].remove(archive.record("Dune Freight"))
    assert "refers to a record that the archive does not hold" in refused(empty, archive.zipped())["message"]
    archive = Unzipped(exported)
    archive["structure.jsonl"].remove({"kind": "object", "entity": archive.entity("object", "Tasks")})
    assert "which the archive does not hold" in refused(empty, archive.zipped())["message"]
    assert snapshot(source) == before


def test_a_restore_takes_only_the_bytes_that_its_preview_read(exported, empty):
    form = empty.admin.post("/archives/uploads", name="a.zip", bytes=len(exported))

    def outcome(content, query=""):
        if content:
            HTTP.post(form["url"], data=form["fields"], files={"file": content}).raise_for_status()
        return archives.ended(empty.admin, empty.admin.post(f"/archives/{form['file']}/restore{query}"))

    assert "has not arrived" in outcome(None)["error"]["message"]
    assert HTTP.post(form["url"], data=form["fields"], files={"file": exported + b"x"}).status_code == 400
    assert outcome(exported, "?dry_run=true")["status"] == "completed"
    assert outcome(exported[:-1])["error"]["code"] == "file_changed"


def test_a_refusal_is_in_the_language_that_was_asked_for(exported, empty):
    set_value("Fleet tracking", "Amount", "lots")(archive := Unzipped(exported))
    job = archives.start_restore(empty.admin, archive.zipped(), "?language=ar")
    assert "لا تناسب الحقل" in archives.ended(empty.admin, job)["error"]["message"]
