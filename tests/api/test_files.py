import base64
import csv
import io
import json

import boto3
import pytest
from botocore.exceptions import ClientError
from moto import mock_aws

from countersign import aws
from countersign.workspace.transfer import bucket, exports, files
from tests.support.cards import propose
from tests.support.clients import HTTP, refusal
from tests.support.model import call


def post_form(form, content, **changes):
    return HTTP.post(form["url"], data={**form["fields"], **changes}, files={"file": content}).status_code


def exported(person, **request):
    content = person.request("GET", f"/files/{person.post('/exports', **request)['file']}").content
    assert content.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def test_a_presigned_upload_serves_only_its_owner_its_key_and_its_size(crm, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 20)
    form = crm.admin.post("/files/uploads", name="صفقات.csv")
    args, address = {"object": "Deals", "file": form["file"]}, f"/files/{form['file']}"
    assert "has not arrived" in refusal(crm.admin.tool, "import_records", **args).message
    assert post_form(form, b"x" * 21) == 400
    assert post_form(form, b"x", key="files/elsewhere") == 403
    assert post_form(form, b"x", **{"x-amz-signature": "0"}) == 403
    assert post_form(form, b"Name\r\nDepot\r\n") == 204

    assert refusal(crm.sales.tool, "import_records", **args).code == "not_found"
    assert refusal(crm.sales.get, address).code == "not_found"
    assert crm.admin.tool("import_records", **args)["created"] == 1
    location = crm.admin.request("GET", address).headers["location"]
    assert HTTP.get(location).content == b"Name\r\nDepot\r\n"
    assert HTTP.get(location.partition("?")[0]).status_code == HTTP.delete(location).status_code == 403
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 5)
    assert refusal(crm.admin.tool, "import_records", **args).code == "limit_exceeded"


def test_bytes_swapped_after_the_card_was_shown_do_not_run(crm, model):
    form = crm.admin.post("/files/uploads", name="deals.csv")
    post_form(form, b"Name\nShown\n")
    turn = propose(crm.admin, model, call("import_records", object="Deals", file="deals.csv"))
    assert post_form(form, b"Name\nSwapped\n") == 204

    assert crm.admin.approve(turn)["changes"] == []
    assert refusal(crm.admin.tool, "import_records", object="Deals", file="deals.csv").code == "file_changed"
    assert len(crm.admin.values("Deals")) == 5


def test_the_dev_store_answers_boto3(stack):
    s3, where = aws.client("s3"), {"Bucket": "countersign-files", "Key": "a b/ملف"}
    s3.put_object(**where, Body=b"abc")
    assert s3.head_object(**where)["ContentLength"] == 3
    assert HTTP.get(s3.generate_presigned_url("get_object", where, ExpiresIn=-1)).status_code == 403
    s3.delete_object(**where)
    with pytest.raises(ClientError, match="404"):
        s3.head_object(**where)


def test_the_bucket_works_against_moto(monkeypatch, configure):
    monkeypatch.delenv("AWS_ENDPOINT_URL_S3", raising=False)
    configure(FILES_BUCKET="files")
    with mock_aws():
        s3 = boto3.client("s3", region_name="us-east-1")
        monkeypatch.setattr(aws, "client", lambda service: s3)
        s3.create_bucket(Bucket="files")
        bucket.put("k", b"abc")
        assert (bucket.get("k", 3), bucket.get("missing", 3)) == (b"abc", None)
        policy = json.loads(base64.b64decode(bucket.upload_form("k", 9)["fields"]["policy"]))
        assert ["content-length-range", 1, 9] in policy["conditions"]


def test_an_export_keeps_formulas_as_text_and_negative_numbers_as_numbers(team, monkeypatch):
    monkeypatch.setattr(exports, "PAGE", 2)
    team.admin.tool(
        "create_object",
        name="Notes",
        fields=[{"name": "=Text", "type": "text"}, {"name": "Sum", "type": "number"}],
    )
    for text in ["=1+1", "+1", "-1", "@SUM(A1)", 'عقد, "أ"']:
        team.admin.tool("create_record", object="Notes", values={"=Text": text, "Sum": "-1.5"})

    rows = exported(team.admin, object="Notes")

    assert [row["'=Text"] for row in rows] == ["'=1+1", "'+1", "'-1", "'@SUM(A1)", 'عقد, "أ"']
    assert {row["Sum"] for row in rows} == {"-1.5"}
    assert (
        len(exported(team.admin, object="Notes", filters=[{"field": "=Text", "op": "eq", "value": "=1+1"}]))
        == 1
    )


def test_an_exported_view_has_its_rows_columns_and_order_and_relations_by_title(team):
    admin = team.admin
    admin.tool("import_records", object="Cities", file=admin.upload("Name\n=Jeddah\n"))
    admin.tool("create_object", name="Sites", fields=[{"name": "Name", "type": "text"}])
    ends = {"source_object": "Sites", "target_object": "Cities"}
    admin.tool("create_relation", **ends, cardinality="many_to_one", name="City")
    admin.tool("import_records", object="Sites", file=admin.upload("Name,City\nA,=Jeddah\nB,\nC,\n"))
    not_b, not_c = ({"field": "Name", "op": "ne", "value": name} for name in "BC")
    order = [{"field": "Name", "direction": "desc"}]
    admin.tool(
        "create_view", object="Sites", name="Open", filters=[not_b], sort=order, columns=["Name", "City"]
    )

    rows = exported(admin, object="Sites", view="Open")

    assert rows == [{"Name": "C", "City": ""}, {"Name": "A", "City": "'=Jeddah"}]
    assert exported(admin, object="Sites", view="Open", filters=[not_c]) == rows[1:]


def test_an_export_holds_only_the_records_that_the_caller_may_read(crm):
    own = [row["Name"] for row in crm.sales.values("Deals")]

    assert 0 < len(own) < 5
    assert [row["Name"] for row in exported(crm.sales, object="Deals")] == own


def test_a_long_and_large_export_is_a_job_that_ends_in_the_bucket(crm, invocations, configure, monkeypatch):
    configure(MAX_REQUEST_RECORDS=2)
    monkeypatch.setattr(files, "MAX_DIRECT_BYTES", 10)
    task = crm.admin.post("/exports", object="Deals")
    invocations.run()

    report = crm.admin.get(f"/tasks/{task['id']}")
    assert report["progress"] == {"done": 5, "total": 5}
    download = HTTP.get(crm.admin.request("GET", f"/files/{report['result']['file']}").headers["location"])
    assert len(download.text.splitlines()) == 6
    assert download.headers["content-disposition"].startswith("attachment")


def test_only_a_manager_changes_the_workspaces_conventions(team):
    changed = team.admin.send("PATCH", "/workspace", json={"currency": "aed", "week_start": "monday"})

    assert (changed["currency"], changed["week_start"], changed["region"]) == ("AED", "monday", "SA")
    assert team.admin.get("/workspace") == changed
    assert refusal(team.sales.send, "PATCH", "/workspace", json={"name": "Mine"}).code == "forbidden"
    for bad in ({"time_zone": "Mars"}, {"status": "suspended"}):
        assert refusal(team.admin.send, "PATCH", "/workspace", json=bad).status == 422


def test_a_large_file_goes_by_a_presigned_upload_and_is_imported_by_a_job(crm, invocations):
    rows = (f"Deal {number},{number if number % 1000 else 'lots'},{'x' * 700}\n" for number in range(1, 6001))
    content = f"Name,Amount,Notes\n{''.join(rows)}".encode()
    assert len(content) > files.MAX_DIRECT_BYTES
    form = crm.admin.post("/files/uploads", name="deals.csv")
    assert post_form(form, content) == 204

    task = crm.admin.tool(
        "import_records", object="Deals", file=form["file"], types={"Notes": "text"}, on_error="skip"
    )
    assert (task["status"], len(crm.admin.values("Deals"))) == ("pending", 5)
    invocations.run()

    report = crm.admin.get(f"/tasks/{task['id']}")
    assert report["progress"] == {"done": 6000, "total": 6000}
    assert (report["result"]["created"], report["result"]["skipped"]) == (5994, 6)
    [rejects] = report["result"]["rejects"]
    assert crm.admin.request("GET", f"/files/{rejects['file']}").text.count("is not a number") == 6
