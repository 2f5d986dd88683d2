"""A card from its raising to its reading much later: messages, edits, lowered rights and sheer size."""

import json

from countersign.approvals import calls
from countersign.db import transaction
from countersign.local import demo
from tests.support import background
from tests.support.cards import amounts, codes, delete_deal, new_deal, propose, set_amount
from tests.support.clients import refusal
from tests.support.model import call

EVERYTHING = {"read": "all", "create": "all", "update": "all", "delete": "all"}


def save(person, turn, revision=1, **edits):
    path = f"/approvals/{turn['confirmation']['confirmation_id']}"
    return person.send("PATCH", path, json={"revision": revision, "edits": edits})


def history(person, turn, **query):
    return person.get(f"/ai-v2/conversations/{turn['conversation_id']}", **query)


def replayed(person, turn):
    last = history(person, turn)["last_seq"]
    with person.socket() as socket:
        socket.send("subscribe", conversation_id=turn["conversation_id"])
        return [socket.receive() for _ in range(last)]


def every_page(person, path):
    pages = [person.get(path)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(person.get(path, cursor=cursor))
    return pages


def slug(person, name):
    return next(one["slug"] for one in person.get("/objects")["items"] if one["name"] == name)


def count_runs(monkeypatch):
    """The tool of each write that is run to its end, whether it is rehearsed or applied."""
    ran, write = [], calls.write

    def counting(workspace, tool, *rest, **named):
        written = write(workspace, tool, *rest, **named)
        ran.append(tool.name)
        return written

    monkeypatch.setattr(calls, "write", counting)
    return ran


def as_release_1(team):
    team.tamper(
        """UPDATE approvals.approval_request
        SET proposed = (SELECT json_agg(call::jsonb - 'exposure' - 'blocked') FROM json_array_elements(proposed) call)
        WHERE tenant_id = %(tenant)s"""
    )


def test_p12_a_question_leaves_a_background_card_waiting_and_is_answered(crm, model):
    model.will(set_amount(7), "It sets the amount.", "Yes.")
    paused = background.run(crm)["turn"]

    answer = crm.admin.chat("what does this do?", after=paused, request_id="q")

    assert crm.admin.get("/approvals")["items"] == [paused["confirmation"]]
    assert (answer["status"], answer["reply"]) == ("completed", "It sets the amount.")
    assert "Clinic renewal" in str(model.requests[-1].messages)
    assert crm.admin.chat("what does this do?", after=paused, request_id="q") == answer
    assert crm.admin.chat("sure?", after=paused)["conversation_id"] == answer["conversation_id"]
    messages = history(crm.admin, answer)["messages"]
    assert [one["text"] for one in messages[::2]] == ["tidy up", "what does this do?", "sure?"]
    assert messages[1]["confirmation"] == paused["confirmation"]
    recent = history(crm.admin, answer, limit=2)
    rest = history(crm.admin, answer, cursor=recent["next_cursor"])
    assert (rest["messages"] + recent["messages"], rest["next_cursor"]) == (messages, None)
    assert refusal(crm.sales.chat, "and me?", after=paused).status == 404
    assert crm.admin.approve(paused)["status"] == "completed"
    assert amounts(crm)["Clinic renewal"] == 7


def test_p12_a_message_ahead_of_a_background_card_does_not_end_it(crm, model):
    task = crm.admin.get(f"/tasks/{background.queue(crm)}")
    model.will("Not yet.", set_amount(7))

    assert crm.admin.chat("done?", after=task)["reply"] == "Not yet."
    assert background.work(crm, task["id"])["turn"]["confirmation"]["status"] == "pending"


def test_p12_a_replaced_card_stays_in_its_thread(crm, model):
    paused = propose(crm.admin, model, new_deal())

    crm.admin.chat("never mind", after=paused)

    cards = [one["confirmation"] for one in history(crm.admin, paused)["messages"]]
    assert cards == [None, {**paused["confirmation"], "status": "superseded"}, None, None]


def test_p13_a_saved_edit_is_the_card_everywhere_and_only_its_revision_can_be_decided(crm, model):
    update = set_amount(500, "#2")
    paused = propose(crm.admin, model, update)
    bad = refusal(save, crm.admin, paused, **{update.id: set_amount("plenty").arguments})
    assert (bad.status, bad.code) == (422, "invalid_value")

    card = save(crm.admin, paused, **{update.id: set_amount(50, "#2").arguments})

    [write] = card["writes"]
    assert (card["revision"], write["edited"], float(write["preview"]["changes"][0]["after"])) == (
        2,
        True,
        50,
    )
    assert crm.admin.get("/approvals")["items"] == [card]
    assert (
        history(crm.admin, paused)["confirmation"] == replayed(crm.admin, paused)[-1]["confirmation"] == card
    )
    assert refusal(save, crm.sales, paused, 2, **{update.id: update.arguments}).status == 404
    for outdated in (crm.admin.approve, crm.admin.decline, lambda turn: save(crm.admin, turn, any={})):
        assert refusal(outdated, paused).code == "card_edited"
    assert amounts(crm)["Clinic renewal"] == 45_000

    model.will(set_amount(500, "#2"))
    done = crm.admin.approve(paused, revision=2)

    assert amounts(crm)["Clinic renewal"] == 50
    assert "edited_by_user" in model.results[0]
    assert codes(model) == [None, "already_declined"]
    assert crm.admin.approve(paused, revision=2) == done
    assert refusal(crm.admin.approve, paused).code == "already_decided"
    assert refusal(save, crm.admin, paused, 2, **{update.id: update.arguments}).code == "already_decided"


def test_p13_an_edit_blocks_what_needed_the_old_call_and_can_still_go_stale(crm, model):
    field = call("create_field", object="Deals", name="Budget", type="number")
    update = call("update_record", object="Deals", record="#2", values={"Budget": 5})
    paused = propose(crm.admin, model, field, update)

    card = save(crm.admin, paused, **{field.id: {**field.arguments, "name": "Cost"}})

    assert [write.get("blocked") for write in card["writes"]] == [None, True]
    assert refusal(crm.admin.approve, paused, revision=2).code == "dependent_call"
    card = save(crm.admin, paused, 2, **{update.id: {**update.arguments, "values": {"Cost": 5}}})
    assert [write.get("blocked") for write in card["writes"]] == [None, None]
    crm.admin.tool("update_record", **set_amount(1).arguments)
    done = crm.admin.approve(paused, revision=3)
    assert (done["confirmation"]["status"], done["changes"]) == ("stale", [])
    assert done["confirmation"]["writes"][0]["args"]["name"] == "Cost"
    assert crm.admin.approve(paused, revision=3) == done


def test_an_edit_of_one_write_does_not_rebind_another_to_a_colleagues_change(crm, model):
    first, second = set_amount(6, "#1"), set_amount(6)
    paused = propose(crm.admin, model, first, second)
    crm.admin.tool("update_record", **set_amount(3).arguments)

    save(crm.admin, paused, **{first.id: set_amount(7, "#1").arguments})

    assert crm.admin.approve(paused, revision=2)["confirmation"]["status"] == "stale"
    assert amounts(crm)["Clinic renewal"] == 3


def test_p14_a_request_id_stands_for_one_request(team, model, invocations):
    team.admin.post("/tasks", goal="go", request_id="task")
    first, other = team.admin.chat("hi", request_id="chat"), team.admin.chat("elsewhere")

    for refused in [
        refusal(team.admin.chat, "go", request_id="task"),
        refusal(team.admin.chat, "something else", request_id="chat"),
        refusal(team.admin.chat, "hi", after=other, request_id="chat"),
        refusal(team.admin.post, "/tasks", goal="stop", request_id="task"),
        refusal(team.admin.post, "/tasks", goal="go", autonomy_mode="may_act_alone", request_id="task"),
    ]:
        assert (refused.status, refused.code) == (409, "idempotency_key_reused")
    assert team.admin.chat("hi", after=first, request_id="chat") == first


def test_l6_part_of_a_card_is_rehearsed_again_only_where_its_outcome_is_unknown(crm, model, monkeypatch):
    ran = count_runs(monkeypatch)
    for kept_first, runs in [(True, 2), (False, 3)]:
        ran.clear()
        kept = new_deal(f"Deal {runs}")
        paused = propose(crm.admin, model, *([kept, delete_deal()] if kept_first else [delete_deal(), kept]))

        assert len(crm.admin.approve(paused, call_ids=[kept.id])["changes"]) == 1
        assert (ran.count("create_record"), ran.count("delete_record")) == (runs, 1)


def test_l6_long_work_stays_out_of_the_request(crm, model, invocations, configure, monkeypatch):
    def rows(*names):
        return {"object": "Deals", "text": "\n".join(["Name,Amount", *(f"{name},1" for name in names)])}

    def decided(load, decide):
        model.script[:] = [[delete_deal(), load]]
        task = crm.admin.chat("load them")["task_id"]
        invocations.run()
        ran.clear()
        decide(crm.admin.get(f"/tasks/{task}")["turn"], load.id)
        assert "import_records" not in ran
        invocations.run()
        return crm.admin.get(f"/tasks/{task}")["turn"]

    def saved(turn, load):
        assert save(crm.admin, turn, **{load: rows("G1", "G2")})["writes"][1]["unchecked"]
        crm.admin.approve(turn, call_ids=[load], revision=2)

    def edited(to):
        return lambda turn, load: crm.admin.approve(turn, call_ids=[load], edits={load: to})

    configure(MAX_REQUEST_RECORDS=1)
    ran, before = count_runs(monkeypatch), set(amounts(crm))

    decided(
        call("import_records", **rows("A1", "A2")),
        lambda turn, load: crm.admin.approve(turn, call_ids=[load]),
    )
    assert ran == ["import_records"]
    decided(call("import_records", **rows("B1", "B2")), edited(rows("E1", "E2")))
    decided(call("import_records", **rows("C1", "C2")), saved)
    broken = decided(
        call("import_records", **rows("D1", "D2")), edited({**rows(), "text": "Name,Amount\nF1,x\nF2,y"})
    )

    assert broken["confirmation"]["status"] == "stale"
    assert set(amounts(crm)) == before | {"A1", "A2", "E1", "E2", "G1", "G2"}


def test_r6_a_lowered_role_sees_nothing_of_its_cards_and_cannot_approve_them(crm, model):
    crm.admin.tool("create_object", name="Pay", fields=[{"name": n, "type": "text"} for n in ("Name", "Sum")])
    crm.admin.tool("create_record", object="Pay", values={"Name": "Marked name", "Sum": "Marked sum"})
    crm.admin.put("/roles/hr", levels=EVERYTHING)
    hr = crm.member("hr", role="hr")

    def rise():
        return call("update_record", object="Pay", record="#1", values={"Sum": "Marked rise"})

    old = propose(hr, model, rise())
    as_release_1(crm)
    replaced = propose(hr, model, rise())
    hr.chat("never mind", after=replaced)
    written = hr.approve(
        propose(hr, model, call("create_record", object="Pay", values={"Name": "Marked new"}))
    )
    waiting = propose(hr, model, hidden := rise(), set_amount(9))
    model.will(rise())
    drafting = background.work(crm, background.queue(crm, "draft_only"))["id"]
    crm.tamper(
        """UPDATE agents.agent_task SET principal_actor_id = (SELECT principal_actor_id FROM agents.agent_task
            WHERE id = %(other)s) WHERE id = %(id)s""",
        other=waiting["task_id"],
        id=drafting,
    )

    def seen():
        places = [hr.get("/approvals"), hr.get(f"/tasks/{drafting}")]
        for turn in (old, replaced, written, waiting):
            places += [history(hr, turn), hr.get(f"/tasks/{turn['task_id']}"), replayed(hr, turn)]
        return ["Marked" in json.dumps(one) for one in places]

    assert all(seen())
    crm.admin.put(
        "/roles/hr", levels=EVERYTHING, object_levels={slug(hr, "Pay"): dict.fromkeys(EVERYTHING, "none")}
    )

    assert not any(seen())
    assert [one.get("withheld") for one in history(hr, waiting)["confirmation"]["writes"]] == [True, None]
    assert refusal(save, hr, waiting, **{hidden.id: hidden.arguments}).status == 403
    for turn in (old, waiting):
        done = hr.approve(turn)
        assert (done["changes"], "Marked" in json.dumps(done)) == ([], False)


def test_r6_a_card_is_judged_by_the_records_and_links_that_it_shows(crm, model):
    mine = propose(crm.sales, model, set_amount(5, "Store rollout"))
    as_release_1(crm)
    assert crm.sales.get("/approvals")["items"] == [mine["confirmation"]]
    crm.admin.tool("bulk_assign_records", object="Deals", records=["Store rollout"], owner="me")
    assert history(crm.sales, mine)["confirmation"]["writes"][0]["withheld"]

    with transaction(crm.id) as tx:
        demo.connect(tx)
    crm.admin.put("/roles/lead", levels=EVERYTHING)
    lead = crm.member("lead", role="lead")
    unlink = call("update_record", object="Deals", record="Clinic renewal", values={"Company": None})
    linked = propose(lead, model, unlink, set_amount(5, "Warehouse audit"))
    crm.admin.put(
        "/roles/lead",
        levels=EVERYTHING,
        object_levels={slug(lead, "Companies"): {**EVERYTHING, "read": "own"}},
    )

    assert [one.get("withheld") for one in history(lead, linked)["confirmation"]["writes"]] == [True, None]
    assert lead.approve(linked)["changes"] == []


def test_l5_a_conversation_with_a_card_of_megabytes_opens_and_its_lists_page_on(team, model):
    fields = [{"name": "Name", "type": "text"}, {"name": "Notes", "type": "long_text"}]
    team.admin.tool("create_object", name="Files", fields=fields)

    def huge(count):
        values = [{"Name": f"File {number}", "Notes": "ع" * 100_000} for number in range(count)]
        return [call("create_record", object="Files", values=one) for one in values]

    big = propose(team.admin, model, *huge(6))
    as_release_1(team)
    other = propose(team.admin, model, *huge(1))

    waiting = every_page(team.admin, "/approvals")
    assert [[one["task_id"] for one in page["items"]] for page in waiting] == [
        [big["task_id"]],
        [other["task_id"]],
    ]
    first = big["confirmation"]["writes"][0]
    assert (first["abridged"], first["args"], first["label"]) == (True, {}, 'Create "File 0" in Files')
    [whole] = team.admin.get(
        f"/approvals/{big['confirmation']['confirmation_id']}", call_id=first["call_id"]
    )["writes"]
    assert len(whole["args"]["values"]["Notes"]) == 100_000
    for _ in range(6):
        model.will("ع" * 90_000)
        team.admin.chat("more", after=big)
    pages = every_page(team.admin, f"/ai-v2/conversations/{big['conversation_id']}")
    assert sum(len(page["messages"]) for page in pages) == 14
    for answer in [*waiting, *pages, *replayed(team.admin, big)]:
        assert len(json.dumps(answer, ensure_ascii=False).encode()) < 1_100_000
    assert len(team.admin.approve(other)["changes"]) == 1


def test_l5_a_page_of_tasks_has_a_byte_budget(team, monkeypatch):
    monkeypatch.setattr("countersign.approvals.budgets.PAGE_BYTES", 6000)
    made = [str(background.queue(team, goal="go " * 600)) for _ in range(3)]

    pages = every_page(team.admin, "/tasks")

    assert [[task["id"] for task in page["items"]] for page in pages] == [made[:0:-1], made[:1]]
