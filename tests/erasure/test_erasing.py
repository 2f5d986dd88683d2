"""An erasure from end to end: what it clears, who may make it, and what it leaves."""

import json

import pytest
from psycopg.errors import InsufficientPrivilege

from countersign.cli import erasures
from countersign.db import transaction
from countersign.erasure import buckets, uploads
from countersign.errors import Unavailable
from countersign.evidence import archive, retention, vault
from countersign.workspace.transfer import bucket
from tests.support import archives, background, traces
from tests.support.automations import add_schedule, add_trigger
from tests.support.cards import at_once
from tests.support.clients import Person, refusal
from tests.support.commands import command
from tests.support.erasures import HER, add_contact, edit, erase, preview, said, workbook, zipped
from tests.support.model import call

OUTCOME = ("cleared", "evidence", "files", "canceled_tasks", "paused_automations", "mention_count")
ALL_OF_HER = HER + r"|sabbagh|old-post|K4471|allergic|نادر[ةه]|قهوجي|1987-03-14|٧٣١"


def outcome(answer):
    return {name: answer[name] for name in OUTCOME}


def live_a_life(crm, model):
    """Leave her everywhere that the product can."""
    admin, sales = crm.admin, crm.sales
    for name, kind in [
        ("Passport", "text"),
        ("Notes", "long_text"),
        ("Born", "date"),
        ("الاسم بالعربية", "text"),
    ]:
        admin.tool("create_field", object="Contacts", name=name, type=kind)
    notes = "Is allergic to shellfish, and prefers calls after noon. " * 8
    edit(admin, Name="Nadira Sabbagh", Email="n@old-post.example", Passport="K4471902", Notes=notes)
    edit(admin, **{"Name": "Nadira Qahwaji", "Born": "1987-03-14", "الاسم بالعربية": "نادرة قهوجي"})
    add_trigger(admin, "Greet NADIRA QAHWAJI", goal="Tell nq@zephyr.example", object="Contacts", filters=None)
    add_schedule(admin, "Weekly", goal="Remind Nadira Sabbagh")
    hers = [{"field": "Phone", "op": "eq", "value": "0557319246"}]
    admin.tool("create_view", object="Contacts", name="Nadira Qahwaji", type="table", filters=hers)
    admin.put(
        "/approval-rules/VIP",
        object="Deals",
        approver_role="admin",
        filters=[{"field": "Name", "op": "contains", "value": "Nadira Qahwaji"}],
    )

    model.will(
        call("get_record", object="Contacts", record="Nadira Qahwaji"),
        call("update_record", object="Contacts", record="#4", values={"Email": "nadira@zephyr.example"}),
        "I have updated Nadira's address.",
    )
    sales.approve(sales.chat("x" * 65 + " for nadira qahwaji (055-731-9246), use nadira@zephyr.example"))
    model.will(call("update_record", object="Contacts", record="#4", values={"Job title": "Buyer"}), "تم")
    admin.approve(admin.chat("غيّر وظيفة نادِره قهوجي وجوالها ٠٥٥٧٣١٩٢٤٦ إلى مشتري من فضلك"))
    model.will(call("query_data", object="Contacts"), "Nadira Qahwaji is on +966 55 731 9246.")
    crm.viewer.chat("who do we know?")
    model.will(call("get_record", object="Contacts", record="Qahwaji"), "Nadira was born long ago.")
    crm.viewer.chat("tell me about Qahwaji")
    admin.post("/facts", kind="feature", name="risk", subject="Nadira Qahwaji", value=1)
    admin.post("/shadow-runs", agent="units", workflow_type="care")
    model.will(
        call("update_record", object="Contacts", record="#4", values={"Born": None}), "Nadira is ageless."
    )
    background.run(crm, goal="Review Nadira Sabbagh")
    model.will(call("delete_record", object="Contacts", record="Nadira Qahwaji"))
    sales.chat("delete her")
    admin.send(
        "POST",
        "/tools/update_record",
        headers={"Idempotency-Key": "sync-nq@zephyr.example"},
        json={"object": "Contacts", "record": "#4", "values": {"Job title": "Chief buyer"}},
    )
    admin.tool("delete_field", object="Contacts", field="Passport")

    sales.upload(workbook(["Name"], ["Nadira Qahwaji"]), "leads.xlsx")
    admin.upload(zipped(json.dumps({"name": "نادرة قهوجي"})), "archive.zip")
    admin.upload(b"Name\n" + b"Somebody Else\n" * 10, "nadira-qahwaji.csv")
    admin.post("/exports", object="Contacts")
    large = admin.post("/files/uploads", name="large.csv")
    bucket.put(large["fields"]["key"], b"Phone\n00966557319246\n")
    crm.sql("UPDATE files.file SET bytes = 1024")  # as once it has been measured
    bucket.put(f"files/{crm.id}/its-row-has-expired", b"n@old-post.example")
    assert archive.store_new() == archive.verify_due() > 0


def test_no_trace_is_left_in_any_table_or_stored_object(crm, model, nadira):
    live_a_life(crm, model)
    innocent = crm.admin.upload(b"Name\nOmar Nasser\n")
    assert traces.places(crm, ALL_OF_HER) >= {
        *(
            "workspace." + name
            for name in ["record", "record_key", "change", "change_item", "direct_call", "view", "rule"]
        ),
        *("ai." + name for name in ("conversation", "message", "frame")),
        *("agents.agent_" + name for name in ["task", "trigger", "schedule", "decision", "shadow_decision"]),
        *("approvals.approval_request", "identity.admin_change", "signals.feature_value", "platform.outbox"),
        *("files.file", "countersign-files", "countersign-evidence"),
    }
    before = dict(traces.tables(crm))
    shown = preview(crm.admin, "nadira qahwaji")
    assert dict(traces.tables(crm)) == before

    receipt = erase(crm.admin)

    assert traces.places(crm, ALL_OF_HER) == set()
    assert outcome(receipt) == outcome(shown)
    assert (receipt["files"], receipt["canceled_tasks"], receipt["paused_automations"]) == (6, 1, 2)
    assert (receipt["record"], receipt["erased_by"], receipt["objects_left"]) == ("#4", "admin", 0)
    assert not traces.holds(receipt, ALL_OF_HER)
    assert crm.admin.get("/erasures")["items"] == [receipt] == [crm.admin.get(f"/erasures/{receipt['id']}")]
    assert {file["name"] for file in shown["file_names"]} >= {"leads.xlsx", "archive.zip", "large.csv"}
    assert crm.admin.request("GET", f"/files/{innocent}").content == b"Name\nOmar Nasser\n"

    # All that was rewritten can still be read and used.
    for person in (crm.admin, crm.sales, crm.viewer):
        for conversation in person.get("/ai-v2/conversations")["items"]:
            assert said(person, conversation)
            with person.socket() as socket:
                socket.send("subscribe", conversation_id=conversation["conversation_id"], after=0)
                assert socket.until("done")
            assert person.chat("thanks", after=conversation)["status"] == "completed"
    history = crm.admin.tool("get_change_history", limit=50)["changes"]
    assert history[0]["label"] == "Erase #4 from Contacts"
    assert all(crm.admin.get(f"/changes/{change['change']}/why") for change in history)
    [view] = crm.admin.tool("list_views", object="Contacts")["views"]
    assert crm.admin.values("Contacts", view=view["name"]) == []
    assert crm.admin.get("/approval-rules")["items"] and crm.admin.tool("list_automations")["automations"]


def test_a_table_that_is_added_later_is_cleared_too(crm, nadira):
    crm.tamper("CREATE TABLE workspace.later (tenant_id uuid, note text, extra json)")
    try:
        crm.tamper("ALTER TABLE workspace.later OWNER TO countersign_owner")
        crm.tamper("GRANT SELECT ON workspace.later TO authenticated")
        crm.tamper("CALL platform.make_append_only('workspace.later')")
        escaped = json.dumps({"Nadira Qahwaji": ["نادرة"]})
        crm.tamper(
            "INSERT INTO workspace.later VALUES (%(tenant)s, 'Hi nq@zephyr.example', %(json)s)", json=escaped
        )
        erase(crm.admin, also=["نادرة"])
        assert crm.tamper("SELECT note, extra FROM workspace.later") == [
            {"note": "Hi [erased]", "extra": {"[erased]": ["[erased]"]}}
        ]
    finally:
        crm.tamper("DROP TABLE workspace.later")


def test_a_deleted_record_is_found_by_its_title_but_never_by_a_part_of_one(crm, nadira):
    assert refusal(erase, crm.admin, "Nadira").code == "not_found"
    crm.sales.tool("delete_record", object="Contacts", record="#4")
    assert erase(crm.admin, "NADIRA qahwaji")["record"] == "#4"
    assert traces.places(crm, HER) == set()
    assert refusal(erase, crm.admin).code == "already_erased"


def test_a_record_of_an_undone_import_can_be_erased(crm):
    imported = crm.admin.tool("import_records", object="Leads", text="Name\nNadira Qahwaji\nSami Daher")
    crm.admin.tool("undo_change", change=imported["change"])
    erase(crm.admin, "Nadira Qahwaji", "Leads")
    assert traces.places(crm, HER) == set()


def test_duplicates_that_were_merged_into_the_record_go_with_it(crm, nadira):
    add_contact(crm.admin, "N. Kahwagi")
    crm.admin.tool("merge_records", object="Contacts", keep="#4", merge=["#5"])
    assert erase(crm.admin)["merged_records"] == ["#5"]
    assert traces.places(crm, HER + "|kahwagi") == set()


def test_a_number_with_an_extension_goes_in_every_spelling(crm):
    add_contact(crm.admin, "Nadira Qahwaji", Phone="+966 50 731 9246 ext. 12")
    crm.admin.upload(b"Phone\n050 731 9246\n")
    erase(crm.admin)
    assert traces.places(crm, HER) == set()


def test_an_erased_record_stays_erased_in_a_restored_workspace(crm, nadira, new_team):
    erase(crm.admin)
    twin = new_team()
    archives.restore(twin.admin, archives.export(crm.admin))
    [erasure] = twin.admin.tool("get_change_history", limit=1)["changes"]
    assert refusal(twin.admin.tool, "undo_change", change=erasure["change"]).code == "record_erased"
    assert traces.places(twin, HER) == set()


def test_a_namesake_and_records_that_mention_the_person_are_listed_and_left_whole(crm, nadira):
    add_contact(crm.admin, "Nadira Qahwaji", Email="other@coral.example")
    edit(crm.admin, "#5", Phone="0500000009")
    add_contact(crm.admin, "Nadira Qahwaji")
    edit(crm.admin, "#6", Name="Nadira Married")
    edit(crm.admin, "#1", "Deals", Name="Quote for nq@zephyr.example")

    def others():
        named = [("Contacts", "#5"), ("Contacts", "#6"), ("Deals", "#1")]
        tools = ("get_record", "get_change_history")
        return [crm.admin.tool(tool, object=name, record=record) for name, record in named for tool in tools]

    before, shown = others(), preview(crm.admin)
    assert refusal(erase, crm.admin, "Nadira Qahwaji").details == {"choices": ["#4", "#5"]}
    assert {(one["object"], one["record"], one["title"]) for one in shown["mentions"]} == {
        ("Contacts", "#5", "Nadira Qahwaji"),
        ("Contacts", "#6", "Nadira Married"),
        ("Deals", "#1", "Quote for nq@zephyr.example"),
    }
    receipt = erase(crm.admin)
    assert others() == before
    assert receipt["mention_count"] == 3 and not traces.holds(receipt, HER)
    assert traces.places(crm, "731.?9246") == set()


@pytest.mark.parametrize("into", ["Deals", "Tasks"])
def test_a_record_whose_import_was_undone_is_redacted(crm, nadira, into):
    imported = crm.admin.tool("import_records", object=into, text="Name\nCall Nadira Qahwaji")
    crm.admin.tool("undo_change", change=imported["change"])
    shown = preview(crm.admin)
    assert (shown["mentions"], "Edit them first" in str(shown["warnings"])) == ([], False)
    assert outcome(erase(crm.admin)) == outcome(shown)
    assert traces.places(crm, HER) == set()


def test_a_deleted_mention_comes_back_redacted(crm, nadira):
    edit(crm.admin, "#1", Phone="0557319246", **{"Job title": "Assistant to Nadira Qahwaji"})
    deleted = crm.admin.tool("delete_record", object="Contacts", record="#1")["change"]
    erase(crm.admin)
    crm.admin.tool("undo_change", change=deleted)
    values = crm.admin.tool("get_record", object="Contacts", record="#1")["values"]
    assert (values["Phone"], values["Job title"]) == (None, "Assistant to [erased]")
    assert traces.places(crm, HER) == set()


def test_a_mention_that_was_edited_out_is_cleared_from_that_records_history(crm, nadira):
    edit(crm.admin, "#1", Phone="0557319246", **{"Job title": "Assistant to Nadira Qahwaji"})
    tidied = edit(crm.admin, "#1", Phone="0500000001", **{"Job title": "Assistant"})
    assert erase(crm.admin)["mentions"] == []
    crm.admin.tool("undo_change", change=tidied)
    values = crm.admin.tool("get_record", object="Contacts", record="#1")["values"]
    assert (values["Phone"], values["Job title"]) == (None, "Assistant to [erased]")
    assert traces.places(crm, HER) == set()


def test_short_and_common_values_go_only_from_what_concerns_the_record(crm, model):
    crm.admin.tool("create_field", object="Contacts", name="Tier", type="select", options=["pending", "Gold"])
    model.will(
        call(
            "create_record",
            object="Contacts",
            values={"Name": "Ali", "Job title": "Buyer", "Tier": "pending"},
        ),
        "Ali has been added.",
    )
    own = crm.admin.approve(crm.admin.chat("add Ali"))
    add_contact(crm.admin, "Ali Reda")
    model.will(call("query_data", object="Contacts"), "Ali Reda is no Buyer in Riyadh.")
    other = crm.admin.chat("is Ali from Alibaba a Buyer? It is pending")
    before, shown = said(crm.admin, other), preview(crm.admin)
    assert (shown["identifiers"], shown["mentions"]) == ([], [])
    assert "one word" in shown["warnings"][-1]

    erase(crm.admin)

    assert said(crm.admin, own) == ["add [erased]", "[erased] has been added."]
    assert said(crm.admin, other) == before
    crm.admin.chat("go on", after=other)
    seen = {record["record"]: record["values"] for record in model.results[0]["records"]}
    assert seen["#4"] == {"Name": "[erased]", "Job title": "[erased]", "Tier": "[erased]"}
    assert (seen["#3"]["Job title"], seen["#5"]["Name"]) == ("Buyer", "Ali Reda")
    labels = [change["label"] for change in crm.admin.tool("get_change_history")["changes"]]
    assert labels[1:3] == ['Create "Ali Reda" in Contacts', 'Create "[erased]" in Contacts']


def test_what_counts_as_identifying(team):
    values = {
        "First name": ("text", "Ali"),
        "Last name": ("text", "Daher"),
        "Company name": ("text", "Dune Freight"),
        "Title": ("text", "Senior Vice President of Sales"),
        "Street": ("text", "12 Olaya Street"),
        "Office": ("text", "1 Shared Tower Road"),
        "National id": ("text", "1098765432"),
        "Site": ("url", "https://dune.example/"),
        "Profile": ("url", "https://www.social.example/in/adaher"),
        "Salary": ("number", "1250000"),
        "Born": ("date", "1987-03-14"),
    }
    fields = [{"name": name, "type": kind} for name, (kind, _value) in values.items()]
    team.admin.tool("create_object", name="Contacts", fields=fields)
    for given in (
        {name: value for name, (_kind, value) in values.items()},
        {"Office": "1 Shared Tower Road"},
    ):
        team.admin.tool("create_record", object="Contacts", values=given)
    assert preview(team.admin, "#1")["identifiers"] == [
        "Ali Daher",
        "12 Olaya Street",
        "1098765432",
        "https://www.social.example/in/adaher",
    ]


def test_a_name_that_is_one_of_the_programs_own_words_breaks_nothing(crm, model):
    add_contact(crm.admin, "Update Record")
    model.will(call("update_record", object="Contacts", record="#1", values={"Job title": "Chief"}))
    waiting = crm.admin.chat("promote Layla")
    erase(crm.admin, also=["pending", "assistant"])
    assert len(crm.admin.approve(waiting)["changes"]) == 1


def test_only_an_admin_in_person_may_erase(crm, new_team, nadira):
    key = Person(crm.admin.http_url, None, crm.admin.post("/api-keys", name="sync", access="write")["key"])
    everything = dict.fromkeys(("read", "create", "update", "delete"), "all")
    for role, limits in {
        "blinkered": {"levels": everything, "object_levels": {"Salaries": {"read": "none"}}},
        "keeper": {"levels": everything | {"delete": "own"}},
    }.items():
        crm.admin.put(f"/roles/{role}", permissions=["workspace.manage"], **limits)
    limited = [crm.member(role, role=role) for role in ("blinkered", "keeper")]
    for person in (crm.sales, crm.viewer, key, crm.operator, *limited):
        assert [refusal(action, person).status for action in (preview, erase)] == [403, 403]
    assert [refusal(person.get, "/erasures").status for person in (crm.sales, key)] == [403, 403]
    assert not [tool for tool in crm.admin.get("/tools")["items"] if "eras" in tool["name"]]
    assert refusal(erase, crm.admin, also=["a."]).status == 422

    stranger = new_team().with_demo_data()
    add_contact(stranger.admin, "Nadira Qahwaji")
    before, receipt = traces.places(stranger, HER), erase(crm.admin)
    assert traces.places(stranger, HER) == before != set()
    assert refusal(stranger.admin.get, f"/erasures/{receipt['id']}").status == 404


def test_a_legal_hold_refuses_it_even_if_placed_during_the_search(crm, nadira, monkeypatch):
    def place_hold(*_arguments):
        with transaction(crm.id) as tx:
            retention.change(tx, retention.Retention(legal_hold=True))
        return [], set()

    with monkeypatch.context() as patch:
        patch.setattr(uploads, "holding", place_hold)
        assert refusal(erase, crm.admin).code == "legal_hold"
    refused = refusal(crm.admin.post, "/erasures?dry_run=true&language=ar", object="Contacts", record="#4")
    assert (refused.status, refused.code) == (409, "legal_hold") and "قانوني" in refused.message
    assert crm.admin.tool("get_record", object="Contacts", record="#4")["values"]["Name"] == "Nadira Qahwaji"
    crm.admin.put("/evidence/retention", legal_hold=False)
    assert erase(crm.admin)["record"] == "#4"


def test_history_stays_append_only_for_everything_but_an_erasure(crm, new_team, nadira):
    erase(crm.admin)
    stranger = new_team().with_demo_data()
    theirs = {
        row["place"]: {"label": "x"}
        for row in stranger.sql("SELECT ctid::text AS place FROM workspace.change")
    }
    redact = "SELECT workspace.redact('workspace.change', %(edits)s)"
    receipt = """INSERT INTO workspace.erasure (id, object_id, number, record_ids, actor_id, outcome, files_left)
        SELECT gen_random_uuid(), object_id, 99, '{}', actor_id, '{}', '{}' FROM workspace.erasure;"""
    for statement in (
        redact,
        "SELECT files.erase('{}')",
        "SELECT platform.delete_tenant()",
        "UPDATE workspace.erasure SET outcome = '{}'",
        "SET LOCAL app.erasing = 'on'; UPDATE workspace.change SET label = ''",
        f"{receipt} SET LOCAL app.held_task_id = 'a task'; {redact}",
        f"""{receipt} SELECT workspace.redact('workspace.change', '{{"(0,1)": {{"actor_id": ""}}}}')""",
        f"""{receipt} SELECT workspace.redact('ai.prompt_version', '{{"(0,1)": {{"content": ""}}}}')""",
    ):
        with pytest.raises(InsufficientPrivilege):
            crm.sql(statement, edits=json.dumps(theirs))
    with pytest.raises(InsufficientPrivilege):
        crm.tamper("UPDATE workspace.change SET label = '' WHERE tenant_id = %(tenant)s")
    crm.sql(receipt + redact, edits=json.dumps(theirs))
    assert stranger.count("workspace.change WHERE label = 'x'") == 0


def test_erasures_at_once_take_turns(crm, model, nadira):
    add_contact(crm.admin, "Sami Daher")
    for name in ("Nadira Qahwaji", "Sami Daher"):
        add_schedule(crm.admin, f"Call {name}")
    turn, second = crm.admin.chat("Nadira Qahwaji knows Sami Daher"), crm.member("second", role="admin")
    answers = at_once(lambda: erase(crm.admin), lambda: erase(second), lambda: erase(second, "#5"))
    assert sorted(getattr(answer, "code", "erased") for answer in answers) == [
        "already_erased",
        "erased",
        "erased",
    ]
    assert said(crm.admin, turn)[0] == "[erased] knows [erased]"
    assert traces.places(crm, HER + "|daher") == set()


def test_what_is_written_during_the_search_is_cleared_too(crm, model, nadira, monkeypatch):
    search_files, turns = uploads.holding, []

    def chat_meanwhile(*arguments):
        model.will(call("get_record", object="Contacts", record="#4"))
        turns.append(crm.viewer.chat("who is #4?"))
        return search_files(*arguments)

    monkeypatch.setattr(uploads, "holding", chat_meanwhile)
    erase(crm.admin)
    assert model.results[0]["values"]["Name"] == "Nadira Qahwaji"
    assert traces.places(crm, HER) == set()


def test_in_a_large_workspace_it_is_a_job(crm, nadira, configure, invocations):
    configure(MAX_REQUEST_RECORDS=5)

    def finished(job):
        assert (job["kind"], job["status"]) == ("job", "pending")
        invocations.run()
        return crm.admin.get(f"/tasks/{job['id']}")

    canceled = erase(crm.admin, also=["Um Zephyr"])
    crm.admin.post(f"/tasks/{canceled['id']}/cancel")
    shown = finished(preview(crm.admin, also=["Um Zephyr"]))["result"]
    assert shown["identifiers"][:2] == ["Nadira Qahwaji", "Um Zephyr"]
    receipt = finished(erase(crm.admin, "Nadira Qahwaji", also=["Um Zephyr"]))["result"]
    assert [receipt] == crm.admin.get("/erasures")["items"]
    assert outcome(receipt) == outcome(shown)
    assert traces.places(crm, HER) == set()


def test_a_job_that_dies_after_its_commit_does_not_erase_twice(
    crm, nadira, configure, invocations, monkeypatch
):
    configure(MAX_REQUEST_RECORDS=5)
    faults, finish = [RuntimeError("died")], buckets.finish

    def die_once(*arguments):
        if faults:
            raise faults.pop()
        finish(*arguments)

    monkeypatch.setattr(buckets, "finish", die_once)
    job = erase(crm.admin)
    invocations.run()
    assert (crm.admin.get(f"/tasks/{job['id']}")["result"]["id"], faults) == (job["id"], [])


def test_the_tick_clears_what_an_outage_left_in_the_buckets(crm, model, nadira, invocations, monkeypatch):
    model.will("Nadira Qahwaji it is.")
    background.run(crm)
    bucket.put(f"files/{crm.id}/large", b"Nadira Qahwaji")
    invocations.tick()

    def fail(*_arguments):
        raise Unavailable("storage_unavailable", "down")

    with monkeypatch.context() as patch:
        patch.setattr(bucket, "delete", fail)
        patch.setattr(vault, "put", fail)
        receipt = erase(crm.admin)
    assert receipt["objects_left"] == 2
    assert "countersign-files" in traces.places(crm, HER)
    invocations.tick()
    assert crm.admin.get(f"/erasures/{receipt['id']}")["objects_left"] == 0
    assert traces.places(crm, HER) == set()


def test_more_traces_than_the_limit_refuse_it_whole(crm, nadira, monkeypatch):
    monkeypatch.setattr("countersign.erasure.search.MAX_TRACES", 1)
    assert refusal(erase, crm.admin).code == "limit_exceeded"
    assert crm.admin.get("/erasures")["items"] == []


def test_the_command_shows_the_preview_and_erases_only_when_confirmed(crm, nadira):
    arguments = ("erase", "Nadira Qahwaji", "--object", "Contacts")
    assert "Removed everywhere: +966557319246" in command(crm.admin, erasures, *arguments, "--dry-run")
    assert "Nothing was erased" in command(crm.admin, erasures, *arguments, typed="yes\n")
    assert command(crm.admin, erasures, "list") == ""
    assert "Erased. Receipt" in command(crm.admin, erasures, *arguments, typed="#4\n")
    assert "Contacts #4  by admin" in command(crm.admin, erasures, "list")
