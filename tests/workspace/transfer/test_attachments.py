import pytest

from countersign.worker import housekeeping
from countersign.workspace.transfer import bucket, files
from tests.support import archives, erasures, rules
from tests.support.cards import propose
from tests.support.clients import HTTP, refusal
from tests.support.model import call
from tests.support.template import Deployment

DEAL = "Store rollout"  # it is sales's


@pytest.fixture
def crm(crm):
    for name in ("Deals", "Contacts"):
        crm.admin.tool("create_field", object=name, name="Contract", type="file")
    return crm


def on_deal(file, record=DEAL):
    return {"object": "Deals", "record": record, "values": {"Contract": file}}


def attach(person, file, record=DEAL):
    return person.tool("update_record", **on_deal(file, record))["change"]


def held(person, record=DEAL):
    return person.tool("get_record", object="Deals", record=record)["values"]["Contract"]


def read(person, file):
    """The bytes, or the status of the refusal."""
    answer = person.request("GET", f"/files/{file}")
    answer = HTTP.get(answer.headers["location"]) if answer.status_code == 307 else answer
    if answer.is_error:
        return answer.status_code
    assert answer.headers["content-disposition"].startswith("attachment;")
    assert answer.headers["content-type"] == "application/octet-stream"
    return answer.content


def post(form, content):
    HTTP.post(form["url"], data=form["fields"], files={"file": content}).raise_for_status()
    return form["file"]


def presigned(person, name="large.pdf"):
    return person.post("/files/uploads", name=name)


def folders(team):
    return sorted(key.partition("/")[0] for key in bucket.keys(team.id))


def let_a_year_pass(team):
    team.tamper(
        """UPDATE files.file
        SET expires_at = expires_at - interval '1 year', measure_at = measure_at - interval '1 year'
        WHERE tenant_id = %(tenant)s"""
    )
    housekeeping.measure_uploads()
    team.tamper("SELECT files.drop_expired(1000)")


def test_whoever_may_read_the_record_and_the_field_may_download_it(crm):
    file = crm.sales.upload(b"<script>", "عقد.html")
    assert read(crm.viewer, file) == 404
    attach(crm.sales, "عقد.html")
    assert held(crm.viewer) == {"file": file, "name": "عقد.html"}
    assert read(crm.viewer, file) == read(crm.sales, file) == b"<script>"
    crm.admin.send("PATCH", "/roles/viewer", json={"field_levels": {"Deals": {"Contract": "none"}}})
    crm.admin.tool("bulk_assign_records", object="Deals", records=[DEAL], owner="me")
    assert [read(person, file) for person in (crm.viewer, crm.sales, crm.admin)] == [404, 404, b"<script>"]
    assert refusal(attach, crm.sales, file, "Loyalty pilot").status == 404
    crm.admin.tool("toggle_field_status", object="Deals", field="Contract", active=False)
    assert read(crm.admin, file) == 404


def test_nobody_attaches_anothers_upload_or_an_export(crm):
    private = crm.sales.upload(b"private", "mine.pdf")
    for given in (private, "mine.pdf", {"file": private, "name": "mine.pdf"}, f"{private}/mine.pdf"):
        assert refusal(attach, crm.admin, given).status == 404
    assert refusal(attach, crm.admin, [private]).code == "invalid_value"
    assert (
        "is an export"
        in refusal(attach, crm.admin, crm.admin.post("/exports", object="Salaries")["file"]).message
    )
    assert (
        refusal(attach, crm.admin, archives.result(crm.admin, crm.admin.post("/archives"))["file"]).status
        == 404
    )

    crm.admin.tool("create_field", object="Deals", name="Note", type="text")
    crm.admin.tool("update_record", object="Deals", record=DEAL, values={"Note": f"{private}/mine.pdf"})
    converting = refusal(crm.admin.tool, "change_field_type", object="Deals", field="Note", type="file")
    assert converting.code == "conversion_failed"
    crm.admin.tool("import_records", object="Deals", text=f"Name,Contract\nForged,{private}/mine.pdf")
    assert (held(crm.admin, "Forged"), read(crm.admin, private)) == (None, 404)


def test_undo_brings_back_a_replaced_or_deleted_file_after_uploads_have_expired(crm):
    first, second = post(presigned(crm.sales), b"first"), crm.sales.upload(b"second")
    unused = crm.sales.upload(b"unused")
    attach(crm.sales, first)
    replacing = attach(crm.sales, second)
    let_a_year_pass(crm)
    assert [read(crm.sales, file) for file in (first, second, unused)] == [404, b"second", 404]
    crm.admin.tool("undo_change", change=replacing)
    deleting = crm.admin.tool("delete_record", object="Deals", record=DEAL)["change"]
    assert read(crm.viewer, first) == 404
    crm.admin.tool("undo_change", change=deleting)
    assert (read(crm.viewer, first), folders(crm)) == (b"first", [bucket.LASTING])


def test_the_buckets_rule_expires_only_uploads():
    [rule] = Deployment().resources["FilesBucket"]["Properties"]["LifecycleConfiguration"]["Rules"]
    assert rule["Prefix"] == f"{bucket.EXPIRING}/"


def test_bytes_cannot_be_swapped_once_shown_or_attached(crm, model):
    form = presigned(crm.admin)
    assert "has not arrived" in refusal(attach, crm.admin, form["file"]).message
    turn = propose(crm.admin, model, call("update_record", **on_deal(post(form, b"shown"))))
    post(form, b"swapped")
    assert crm.admin.approve(turn)["changes"] == [] and held(crm.admin) is None

    form = presigned(crm.admin)
    attach(crm.admin, post(form, b"signed"))
    assert read(crm.viewer, post(form, b"swapped")) == b"signed"


def test_a_card_attaches_the_upload_that_its_name_meant(crm, model):
    first = crm.admin.upload(b"first", "deed.pdf")
    turn = propose(crm.admin, model, call("update_record", **on_deal("deed.pdf")))
    crm.admin.upload(b"second", "deed.pdf")
    crm.admin.approve(turn)
    assert held(crm.admin)["file"] == first


def test_a_preview_a_declined_card_and_a_refused_or_held_write_keep_nothing(crm, model):
    file = post(presigned(crm.sales), b"draft")
    [row] = crm.sales.preview("update_record", **on_deal(file))["changes"]
    assert row["after"]["name"] == "large.pdf"
    crm.sales.decline(propose(crm.sales, model, call("update_record", **on_deal(file))))
    assert (folders(crm), read(crm.viewer, file)) == ([bucket.EXPIRING], 404)
    assert refusal(attach, crm.sales, file, "Fleet tracking").status == 404
    rules.rule(crm, object="Deals", filters=[{"field": "Contract", "op": "not_empty"}], approvers=["admin"])
    crm.admin.decline(rules.held(crm.sales, "update_record", **on_deal(file)))
    let_a_year_pass(crm)
    assert bucket.LASTING not in folders(crm) and crm.count("files.file WHERE is_attached") == 0


def test_attachments_count_towards_the_quota_for_good(crm, configure):
    configure(MAX_MEMBER_FILE_BYTES=5000)
    attach(crm.sales, crm.sales.upload(b"x" * 3000))
    attach(crm.sales, None)
    let_a_year_pass(crm)
    assert refusal(crm.sales.upload, b"x" * 3000).code == "limit_exceeded"
    crm.sales.upload(b"x" * 1500)
    assert refusal(crm.sales.upload, b"x" * 1500).code == "file_quota"


def test_queries_exports_merges_and_conversions_go_by_its_name(crm):
    admin, file = crm.admin, crm.admin.upload(b"signed", "Lease 2026.pdf")
    attach(admin, file)
    for query in (
        {"filters": [{"field": "Contract", "op": "not_empty"}], "sort": [{"field": "Contract"}]},
        {"filters": [{"field": "Contract", "op": "starts_with", "value": "lease"}]},
        {"search": "lease"},
    ):
        assert [values["Name"] for values in admin.values("Deals", **query)] == [DEAL]
    assert "Lease 2026.pdf" in str(
        admin.tool("aggregate_data", object="Deals", op="count", group_by="Contract")
    )
    assert "'matched': {'Contract': 'Lease 2026.pdf'}" in str(admin.tool("search_records", query="lease"))
    assert admin.tool("analyze_field", object="Deals", field="Contract")["filled"] == 1
    export = admin.post("/exports", object="Deals", all_columns=True)["file"]
    assert b",Lease 2026.pdf," in read(admin, export)
    assert admin.tool("import_records", object="Deals", file=export, match_on="#")["change"] is None

    admin.tool("merge_records", object="Deals", keep="Fleet tracking", merge=[DEAL])
    assert (held(admin, "Fleet tracking")["file"], read(crm.sales, file)) == (file, 404)
    converting = admin.tool("change_field_type", object="Deals", field="Contract", type="text")["change"]
    assert (held(admin, "Fleet tracking"), read(admin, file)) == ("Lease 2026.pdf", 404)
    admin.tool("undo_change", change=converting)
    assert read(admin, file) == b"signed"


def test_an_archive_carries_present_and_past_attachments_which_do_not_expire(crm, new_team, monkeypatch):
    attach(crm.sales, post(presigned(crm.sales), b"the first draft"))
    attach(crm.sales, crm.sales.upload(b"signed"))
    crm.sales.upload(b"private")
    archive, target = archives.export(crm.admin), new_team()
    monkeypatch.setattr(files, "MAX_DIRECT_BYTES", 10)
    archives.restore(target.admin, archive)
    let_a_year_pass(target)
    assert target.count("files.file") == 2
    assert read(target.viewer, held(target.viewer)["file"]) == b"signed"
    latest = next(entry for entry in archives.history(target.admin) if DEAL in entry["label"])
    target.admin.tool("undo_change", change=latest["change"])
    assert read(target.viewer, held(target.viewer)["file"]) == b"the first draft"


def test_erasure_deletes_the_records_own_files_and_lists_another_record_that_keeps_one(crm, model):
    admin = crm.admin
    erasures.add_contact(admin, "Noura Haddad", Contract=post(presigned(admin, "passport.jpg"), b"\xff\xd8"))
    visa = {
        "object": "Contacts",
        "record": "#4",
        "values": {"Contract": admin.upload(b"\x89PNG", "visa.png")},
    }
    admin.approve(propose(admin, model, call("update_record", **visa)))
    lease = admin.upload(b"Signed by Noura Haddad")
    attach(admin, lease)
    shown = archives.result(admin, erasures.preview(admin))  # a job, while an upload counts as the largest
    assert sorted(file["name"] for file in shown["file_names"]) == ["passport.jpg", "visa.png"]
    assert [mention["title"] for mention in shown["mentions"]] == [DEAL]
    archives.result(admin, erasures.erase(admin))
    assert (folders(crm), crm.count("files.file"), read(admin, lease)) == ([], 1, b"Signed by Noura Haddad")
    kept = str(
        [
            crm.sql(f"SELECT * FROM {table}")
            for table in ("workspace.change_item", "approvals.approval_request")
        ]
    )
    assert "passport.jpg" not in kept and "visa.png" not in kept
    assert "passport.jpg" not in str(archives.history(admin))
