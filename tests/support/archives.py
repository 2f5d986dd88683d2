"""Export, edit and restore archives over REST, and read a workspace whole through its tools."""

import hashlib
import io
import json
import zipfile

from tests.support.clients import HTTP, eventually

ENDED = ("completed", "failed", "canceled")


def ended(person, job):
    return eventually(lambda: (task := person.get(f"/tasks/{job['id']}"))["status"] in ENDED and task)


def result(person, job):
    task = ended(person, job)
    assert task["status"] == "completed", task["error"]
    return task["result"]


def download(person, file):
    response = person.request("GET", f"/archives/{file}")
    if response.has_redirect_location:
        response = HTTP.get(response.headers["location"])
    return response.raise_for_status().content


def export(person):
    return download(person, result(person, person.post("/archives"))["file"])


def upload(person, content):
    form = person.post("/archives/uploads", name="archive.zip", bytes=len(content))
    HTTP.post(form["url"], data=form["fields"], files={"file": content}).raise_for_status()
    return form["file"]


def start_restore(person, content, query=""):
    return person.post(f"/archives/{upload(person, content)}/restore{query}")


def restore(person, content, query=""):
    return result(person, start_restore(person, content, query))


class Unzipped(dict):
    """An archive's parts by name: the manifest parsed, each part of lines as a list, and any other as bytes."""

    def __init__(self, content):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            super().__init__({name: archive.read(name) for name in archive.namelist()})
        self.manifest = json.loads(self.pop("manifest.json"))
        for name in [name for name in self if name.endswith(".jsonl")]:
            self[name] = [json.loads(line) for line in self[name].splitlines()]

    def entity(self, kind, name):
        pieces = self["structure.jsonl"]
        return next(
            piece["entity"] for piece in pieces if (piece["kind"], piece["entity"]["name"]) == (kind, name)
        )

    def record(self, title):
        return next(record for record in self["records.jsonl"] if title in record["data"].values())

    def zipped(self, *, checksums=True, method=zipfile.ZIP_DEFLATED):
        """With `checksums`, the manifest is made to agree with the edits."""
        parts = {name: _as_bytes(part) for name, part in self.items()}
        if checksums:
            self.manifest["parts"] = {
                name: {
                    "sha256": hashlib.sha256(part).hexdigest(),
                    "lines": part.count(b"\n") * ("/" not in name),
                }
                for name, part in parts.items()
            }
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w", method) as archive:
            for name, part in {**parts, "manifest.json": json.dumps(self.manifest)}.items():
                archive.writestr(name, part)
        return output.getvalue()


def _as_bytes(part):
    return part if isinstance(part, bytes) else "".join(f"{json.dumps(line)}\n" for line in part).encode()


def history(person, **query):
    page = {"next_cursor": None}
    while True:
        page = person.tool("get_change_history", limit=50, cursor=page["next_cursor"], **query)
        yield from page["changes"]
        if not page["next_cursor"]:
            return


def as_read(person):
    """All that the read tools show this person, but for the references of changes, which are new in a restore."""
    listed = person.tool("list_objects")
    seen = {
        "objects": listed,
        "history": list(history(person)),
        "search": person.tool("search_records", query="re"),
    }
    if "automation.manage" in person.get("/me")["permissions"]:
        seen["automations"] = person.tool("list_automations")
    for name in (obj["name"] for obj in person.get("/objects")["items"]):
        for tool in ("get_object_fields", "list_relations", "list_views"):
            seen[name, tool] = person.tool(tool, object=name)
        seen[name] = records = person.tool("query_data", object=name, limit=200)
        for record in (record["record"] for record in records["records"]):
            seen[name, record] = person.tool("get_record", object=name, record=record)
        for record in (record["record"] for record in records["records"][:2]):
            seen[name, record, "history"] = list(history(person, object=name, record=record))
    for entries in (entries for entries in seen.values() if isinstance(entries, list)):
        for entry in entries:
            entry["change"], entry["redone_by"] = bool(entry["change"]), bool(entry.get("redone_by"))
    return seen
