"""Fields are reached through the caller's Workspace, and only a FieldType knows one type from another."""

import json
import re
from pathlib import Path

import countersign
from countersign.workspace.rights import Rights
from countersign.workspace.values import TYPES
from tests.support.clients import refusal
from tests.support.things import VALUE, things

PACKAGE = Path(countersign.__file__).parent

SEE_EVERY_FIELD = {
    "approvals/confinement.py": "finds the object that a change wrote to",
    "approvals/rules/conditions.py": "a rule holds by what the requester cannot see too",
    "approvals/shown_fields.py": "finds what a card shows, to judge who may read it",
    "archives/field_values.py": "checks every restored value",
    "archives/restore/entities.py": "checks the restored structure as a whole",
    "archives/restore/history.py": "finds each form that a field has had",
    "archives/restore/records.py": "makes every key",
    "conversations/audience.py": "finds what a change altered, to judge who may hear of it",
    "erasure/people.py": "finds each field in which a person may be named",
    "workspace/access.py": "is the seam",
    "workspace/concurrency/locks.py": "locks what an entity uses",
    "workspace/computed/__init__.py": "keeps every computed field right, and names only what may be seen",
    "workspace/records/defaults.py": "a new record gets every default",
    "workspace/transfer/imports/checking.py": "a row must meet the rules of hidden fields too",
    "workspace/drafts.py": "refuses a change to a field that the caller may not write",
    "workspace/history/__init__.py": "rewinds fields; differences.py asks what may be shown",
    "workspace/records/__init__.py": "a new record needs every required value",
    "workspace/records/merging.py": "says that some fields are left alone, and names none",
    "workspace/rights.py": "judges what may be seen",
    "workspace/role_levels.py": "whoever manages roles gives rights over every field",
    "workspace/schema/fields.py": "names and slugs are unique",
    "workspace/schema/options.py": "whatever names a replaced option follows it",
    "workspace/schema/relations.py": "a relation cannot take a field's name",
    "workspace/storage/__init__.py": "keeps keys and uniqueness",
    "workspace/structure.py": "holds them",
    "workspace/values/matching.py": "a saved condition holds whoever writes",
    "workspace/transfer/attachments.py": "finds whether any record still holds a file",
    "workspace/undo/reversal.py": "an undo keeps the whole workspace consistent",
    "workspace/views/charts.py": "judges whether a chart outlives a conversion, and names no field",
}


def sources():
    return {path.relative_to(PACKAGE).as_posix(): path.read_text() for path in PACKAGE.rglob("*.py")}


def reads_fields_directly(source):
    if re.search(r"all_fields\(|live\(Field\)|(structure|Structure\(\w+\))\.(fields|title_field)\(", source):
        return True
    return bool(
        re.search(r"structure\.by_id", source)
        and re.search(r"isinstance\(\w+, Field\b|Field\((\)|object_id)", source)
    )


def test_only_the_listed_modules_read_fields_past_the_caller():
    """If this fails, use `workspace.fields(obj)`. Add to the list only code whose result no caller is shown."""
    assert {name for name, source in sources().items() if reads_fields_directly(source)} == set(
        SEE_EVERY_FIELD
    )


def test_no_module_branches_on_the_name_of_a_type():
    """If this fails, ask `values.type_of(field)`, and give `FieldType` an attribute if none fits."""
    branch = re.compile(rf"""\.type (==|!=|in|not in) [({{\[]?"({"|".join(TYPES)})\"""")
    outside_providers = {name: source for name, source in sources().items() if not name.startswith("models/")}
    assert not [name for name, source in outside_providers.items() if branch.search(source)]


def test_one_method_hides_a_field_from_what_a_caller_reads(team, monkeypatch):
    things(team, ["secret"], unique=True)
    record = {"object": "Things", "record": "t1"}
    team.admin.tool("update_record", **record, values={"Name": "t1", "Value": "top secret"})

    def read():
        answers = [
            team.admin.tool("get_object_fields", object="Things"),
            team.admin.tool("query_data", object="Things"),
            team.admin.tool("get_record", **record),
            team.admin.tool("search_records", query="secret"),
            team.admin.tool("list_views", object="Things"),
            team.admin.tool("get_change_history", **record),
            team.admin.preview("delete_record", **record),
        ]
        return [bool(re.search('"Value"|secret', json.dumps(answer))) for answer in answers]

    assert all(read())
    monkeypatch.setattr(Rights, "may_see_field", lambda rights, field: field.name != "Value")
    assert not any(read())
    for tool, args in [
        ("query_data", {"filters": [{"field": "Value", "op": "not_empty"}]}),
        ("query_data", {"sort": [{"field": "Value"}]}),
        ("aggregate_data", {"op": "count", "group_by": "Value"}),
        ("analyze_field", VALUE),
        ("update_record", {**record, "values": {"Value": "known"}}),
    ]:
        assert refusal(team.admin.tool, tool, **{"object": "Things", **args}).code == "not_found"

    team.admin.tool("delete_record", **record)
    assert team.count("workspace.record_key") == 0  # storage still saw the field, and removed its key
