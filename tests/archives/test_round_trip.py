"""Archive, then restore, gives the same workspace."""

import json
from pathlib import Path

import pytest

from countersign.db import transaction
from countersign.workspace.structure import ID
from countersign.workspace.values import TYPES
from tests.support import archives
from tests.support.archives import Unzipped, as_read, history
from tests.support.clients import refusal
from tests.support.model import call
from tests.support.player import FILES, Player, write_tools
from tests.support.snapshots import assert_whole

VALUES = {
    "text": "شركة النخيل",
    "long_text": 'سطر أول\nsecond \u2028 "line" \\ 🙂',
    "number": "12345678901234567890.123456789",
    "currency": "9800.5",
    "percent": "12.5%",
    "boolean": False,
    "date": "2027-02-28",
    "datetime": "2027-02-28T23:30:00",
    "select": "أحمر",
    "multi_select": ["Blue", "أحمر"],
    "email": "layla@dune.example",
    "phone": "0500000001",
    "url": "dune.example/ar",
    "file": None,  # its reference is new in each workspace, so test_attachments.py follows one
}


def add_every_type(team):
    """An object with a value of each type, whose past has what its present would not allow."""
    assert VALUES.keys() == TYPES.keys()
    admin, on = team.admin, {"object": "الأنواع"}
    options = {"options": ["أحمر", "Blue", "Gone"]}
    fields = [{"name": name, "type": name, **(options if TYPES[name].has_options else {})} for name in TYPES]
    admin.tool("create_object", name=on["object"], fields=[*fields, {"name": "Digits", "type": "text"}])
    team.sales.tool("create_record", **on, values=VALUES | {"Digits": "1,200"})
    admin.tool("create_record", **on, values={"text": "Deleted", "select": "Gone", "Digits": "none"})
    admin.tool("delete_record", **on, record="Deleted")
    admin.tool("update_field_options", **on, field="select", remove=["Gone"], rename={"أحمر": "قرمزي"})
    admin.tool("change_field_type", **on, field="Digits", type="currency")
    admin.tool("update_field", **on, field="email", unique=True)
    admin.tool(
        "create_view", **on, name="Theirs", filters=[{"field": "Owner", "op": "in", "value": ["sales", "me"]}]
    )
    admin.tool("delete_field", **on, field="url")


def play(team, seed):
    """Call every write tool, in a random order."""
    files = [team.admin.upload(content, f"{index}.csv") for index, content in enumerate(FILES)]
    with transaction(team.id) as tx:
        player = Player(tx, team, files, seed)
        player.set_scene()
        tools = write_tools() + ["update_record", "link_records", "create_record", "undo_change"] * 2
        return len(list(player.play(player.random.sample(tools, len(tools)))))


def undo_latest(team, count):
    """Try to undo the newest changes, and return what came of each."""
    with transaction(team.id) as tx:
        player = Player(tx, team, [], 0)
        changes = tx.rows("SELECT id FROM workspace.change ORDER BY position DESC LIMIT %(most)s", most=count)
        undone = [bool(player.attempt("undo_change", change=str(change["id"]))) for change in changes]
        assert_whole(tx)
    return undone


def without_chance(seen):
    """Without times, and without the order of a change's lines: an undo takes links in the order of their ids."""

    def settled(fields):
        if lines := fields.get("differences"):
            fields["differences"] = len(lines) if fields["more_differences"] else sorted(map(str, lines))
        return {key: value for key, value in fields.items() if key not in ("at", "updated_at", "Updated at")}

    return json.loads(json.dumps(list(seen.values())), object_hook=settled)


@pytest.mark.parametrize("seed", range(3))
def test_a_restored_workspace_reads_the_same_and_goes_on_the_same(new_team, seed):
    source, target = new_team(), new_team()
    assert play(source, seed) > 25
    add_every_type(source)
    before = as_read(source.admin)

    archive = archives.export(source.admin)
    archives.restore(target.admin, archive)

    assert as_read(target.admin) == before
    assert as_read(target.sales) == as_read(source.sales) != before
    again = Unzipped(archives.export(target.admin))
    assert not set(ID.findall(str(again))) & set(ID.findall(str(Unzipped(archive))))

    undone = undo_latest(source, 30)
    assert undo_latest(target, 30) == undone and sum(undone) > 15
    assert without_chance(as_read(target.admin)) == without_chance(as_read(source.admin))


def test_text_that_looks_like_an_id_stays_as_it_was_typed(crm, new_team):
    [field] = crm.sql("SELECT id::text FROM workspace.field WHERE name = 'City'")
    text, on = field["id"], {"object": "Companies"}
    crm.admin.tool("create_record", **on, values={"Name": text})
    crm.admin.tool("update_object", **on, description=text)
    crm.admin.tool("create_field", **on, name=text, type="select", options=[text])
    filters = [{"field": "Name", "op": "eq", "value": text}]
    crm.admin.tool("create_view", **on, name=text, filters=filters)
    crm.admin.tool(
        "create_automation", **on, name=text, goal=text, action_target_object="Deals", filters=filters
    )
    target = new_team()
    archives.restore(target.admin, archives.export(crm.admin))

    # The history is left out, because it shows any text that is a live id as that thing's name.
    assert as_read(target.admin) | {"history": None} == as_read(crm.admin) | {"history": None}
    assert target.count(f'workspace.change_item WHERE after::text LIKE \'%%"description": "{text}"%%\'') == 1
    assert [values["Name"] for values in target.admin.values("Companies", filters=filters)] == [text]


def test_numbers_go_on_from_where_they_were_past_any_gap(crm, new_team):
    crm.tamper(
        """UPDATE workspace.record_counter SET last_number = last_number + 7, set_aside = 7
        WHERE tenant_id = %(tenant)s"""
    )
    crm.admin.tool("delete_record", object="Deals", record="#5")
    target = new_team()
    archives.restore(target.admin, archives.export(crm.admin))

    assert target.admin.tool("create_record", object="Deals", values={"Name": "Next"})["record"] == "#13"
    assert target.admin.tool("query_data", object="Deals")["total"] == 5


def test_an_agents_change_keeps_its_agent_and_can_be_undone_but_is_no_news(crm, new_team, model):
    model.will(call("create_record", object="Deals", values={"Name": "By the agent"}), "Done.")
    crm.admin.approve(crm.admin.chat("add it"))
    target = new_team()
    target.admin.post("/webhooks", url="http://127.0.0.1:9/hook", events=["change.made"])
    archives.restore(target.admin, archives.export(crm.admin))

    latest = next(history(target.admin))
    assert (latest["source_type"], latest["agent"]) == ("ai", "units")
    assert target.admin.get(f"/changes/{latest['change']}/why")["label"] == latest["label"]
    assert target.count("platform.delivery") == 0
    assert refusal(crm.admin.tool, "undo_change", change=latest["change"]).code == "not_found"
    target.admin.tool("undo_change", change=latest["change"])
    assert (len(target.admin.values("Deals")), len(crm.admin.values("Deals"))) == (5, 6)


def test_what_an_erasure_leaves_and_a_phone_that_release_1_took_are_restored(crm, new_team):
    crm.admin.tool("delete_record", object="Contacts", record="Omar Nasser")
    archive = Unzipped(archives.export(crm.admin))
    archive.record("Omar Nasser")["data"] = {}
    archive.record("Layla Hassan")["data"][archive.entity("field", "Phone")["id"]] = "+966050000001"
    website = archive.entity("field", "Website")["id"]
    past = next(item["after"] for item in archive["record_history.jsonl"] if website in item["after"])
    past[website] = "https://[erased].example"
    target = new_team()
    archives.restore(target.admin, archive.zipped())

    assert [values["Phone"] for values in target.admin.values("Contacts", sort=[{"field": "Name"}])] == [
        "+966050000001",
        "+966500000003",
    ]


def test_an_archive_of_format_1_is_still_read(team):
    """Never make this file anew. For a later format, add another."""
    archive = (Path(__file__).parent / "format_1.zip").read_bytes()
    restored = archives.restore(team.admin, archive)

    counts = {
        "objects": 7,
        "records": 16,
        "links": 11,
        "views": 2,
        "automations": 2,
        "rules": 1,
        "members": 4,
    }
    assert restored["contents"] == counts | {"files": 1, "changes": 51}
    assert len(list(history(team.admin))) == 51
    [values] = team.sales.values("الأنواع")
    assert (values["select"], values["Digits"], values["long_text"]) == (
        "قرمزي",
        "1200.00",
        VALUES["long_text"],
    )
    assert refusal(team.sales.values, "Salaries").code == "not_found"
    assert team.admin.tool("import_records", object="Leads", file="leads.csv")["created"] == 1
    deletion = next(entry for entry in history(team.admin) if "url" in entry["label"])
    team.admin.tool("undo_change", change=deletion["change"])
    assert team.admin.values("الأنواع")[0]["url"] == "https://dune.example/ar"
