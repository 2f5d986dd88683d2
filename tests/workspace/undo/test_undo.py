from concurrent.futures import ThreadPoolExecutor

from tests.support.clients import Refused, refusal
from tests.support.model import call


def undo(person, result):
    return person.tool("undo_change", change=result["change"])


def clash(person, result):
    refused = refusal(undo, person, result)
    assert (refused.status, refused.code) == (409, "undo_conflict"), refused
    return refused.message


def edit(person, record="Fleet tracking", **values):
    return person.tool("update_record", object="Deals", record=record, values=values)


def deal(person, name="Fleet tracking"):
    found = person.values("Deals", filters=[{"field": "Name", "op": "eq", "value": name}])
    return found[0] if found else None


def test_an_edit_is_previewed_undone_and_redone(crm):
    edited = edit(crm.admin, Amount=5, Stage="Won")
    assert crm.admin.preview("undo_change", change=edited["change"]) == {
        "label": 'Undo: Update "Fleet tracking" in Deals',
        "changes": [
            {"field": "Amount", "before": "5.00", "after": "120000.00", "currency": "SAR"},
            {"field": "Stage", "before": "Won", "after": "Negotiation"},
        ],
        "affected_records": 1,
        "warnings": [],
    }
    assert deal(crm.admin)["Amount"] == "5.00"
    undone = undo(crm.admin, edited)
    assert deal(crm.admin)["Amount"] == "120000.00"
    assert crm.admin.preview("undo_change", change=undone["change"])["label"].startswith("Redo: Update")
    undo(crm.admin, undone)
    assert deal(crm.admin)["Stage"] == "Won"
    assert refusal(undo, crm.admin, edited).code == "already_undone"


def test_of_racing_undos_one_wins(crm):
    edited = edit(crm.admin, Amount=5)

    def attempt(_):
        try:
            return undo(crm.admin, edited) and "undone"
        except Refused as refused:
            return refused.code

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(attempt, range(4))) == ["already_undone"] * 3 + ["undone"]


def test_only_a_later_edit_of_the_same_value_that_still_stands_is_a_clash(crm):
    first = edit(crm.admin, Amount=5)
    second = edit(crm.admin, Amount=6)
    edit(crm.admin, Stage="Lost")
    assert clash(crm.admin, first) == (
        'This cannot be undone, because "Fleet tracking" has had its Amount changed.'
        ' The later change: Update "Fleet tracking" in Deals.'
    )
    undo(crm.admin, second)
    undo(crm.admin, first)
    assert (deal(crm.admin)["Amount"], deal(crm.admin)["Stage"]) == ("120000.00", "Lost")


def test_a_creation_that_was_edited_stays_even_after_an_undo_and_a_redo(crm):
    created = crm.admin.tool("create_record", object="Deals", values={"Name": "New"})
    edited = edit(crm.admin, "New", Amount=1)
    assert "Amount" in clash(crm.admin, created)
    undo(crm.admin, edited)
    undone = undo(crm.admin, created)
    assert deal(crm.admin, "New") is None
    redone = undo(crm.admin, undone)
    edit(crm.admin, "New", Amount=2)
    assert "Amount" in clash(crm.admin, redone)


def test_an_edit_of_a_record_that_was_then_deleted_waits_for_the_record(crm):
    edited = edit(crm.admin, Amount=5)
    deleted = crm.admin.tool("delete_record", object="Deals", record="Fleet tracking")
    assert 'Delete "Fleet tracking"' in clash(crm.admin, edited)
    undo(crm.admin, deleted)
    undo(crm.admin, edited)
    assert deal(crm.admin)["Amount"] == "120000.00"


def test_a_field_or_object_that_has_been_filled_stays(team):
    admin = team.admin
    made = admin.tool("create_object", name="Cars", fields=[{"name": "Name", "type": "text"}])
    added = admin.tool("create_field", object="Cars", name="Seats", type="number")
    filled = admin.tool("create_record", object="Cars", values={"Name": "Van", "Seats": 9})
    assert 'Create "Van" in Cars' in clash(admin, added)
    assert 'Create "Van" in Cars' in clash(admin, made)
    undo(admin, filled)
    assert "Add the field Seats" in clash(admin, made)
    undo(admin, added)
    removed = undo(admin, made)
    assert admin.tool("list_objects")["objects"] == []
    admin.tool("create_object", name="CARS", fields=[{"name": "Name", "type": "text"}])
    assert 'name "Cars" has been taken. The later change: Create the object CARS' in clash(admin, removed)


def test_a_unique_value_that_was_taken_since_is_a_clash(crm):
    crm.admin.tool("update_field", object="Deals", field="Name", unique=True)
    deleted = crm.admin.tool("delete_record", object="Deals", record="Fleet tracking")
    crm.admin.tool("create_record", object="Deals", values={"Name": "FLEET tracking"})
    assert 'Create "FLEET tracking"' in clash(crm.admin, deleted)
    relaxed = crm.admin.tool("update_field", object="Deals", field="Name", unique=False)
    restored = undo(crm.admin, deleted)
    assert "values repeat" in clash(crm.admin, relaxed)
    undo(crm.admin, restored)
    undo(crm.admin, relaxed)
    again = refusal(crm.admin.tool, "create_record", object="Deals", values={"Name": "Store rollout"})
    assert again.code == "duplicate_value"


def test_a_value_that_has_become_required_is_not_cleared(crm):
    filled = crm.admin.tool("update_record", object="Contacts", record="Omar", values={"Phone": "0500000002"})
    crm.admin.tool("update_field", object="Contacts", field="Phone", required=True)
    assert "has become required" in clash(crm.admin, filled)


def test_undo_needs_the_rights_of_the_inverse_and_hides_what_may_not_be_read(crm, new_team):
    salary = crm.admin.tool("create_record", object="Salaries", values={"Name": "CEO"})
    theirs, field = (
        edit(crm.admin, Amount=5),
        crm.admin.tool("create_field", object="Deals", name="X", type="text"),
    )
    for person, result in [(crm.sales, salary), (crm.sales, theirs), (new_team().admin, theirs)]:
        refused = refusal(undo, person, result)
        assert (refused.status, refused.message) == (404, f'There is no change "{result["change"]}".')
    assert refusal(undo, crm.admin, {"change": "the last one"}).status == 404
    assert refusal(undo, crm.viewer, theirs).code == refusal(undo, crm.sales, field).code == "forbidden"
    undo(crm.sales, edit(crm.admin, "Store rollout", Amount=1))
    assert deal(crm.sales, "Store rollout")["Amount"] == "76000.00"


def import_cars(person, count):
    rows = "".join(f"Car {number},{number}\n" for number in range(count))
    return person.tool("import_records", object="Cars", file=person.upload(f"Name,Seats\n{rows}".encode()))


def test_undoing_an_import_keeps_what_was_edited_and_the_object_that_holds_it(team):
    imported = import_cars(team.admin, 8)
    team.admin.tool("update_record", object="Cars", record="Car 3", values={"Seats": 30})
    team.admin.tool("delete_record", object="Cars", record="Car 4")
    preview = team.admin.preview("undo_change", change=imported["change"])
    assert preview["affected_records"] == 6
    assert preview["warnings"][0] == "Records that stay, because they were edited or linked since: 1."
    assert undo(team.admin, imported)["kept"] == 1
    assert team.admin.values("Cars") == [{"Name": "Car 3", "Seats": "30"}]


def test_undoing_an_import_of_several_batches_counts_as_one_delete_and_can_be_redone(
    team, model, monkeypatch
):
    monkeypatch.setattr("countersign.workspace.history.log.BATCH", 7)
    model.will(call("undo_change", change=import_cars(team.admin, 30)["change"]))
    [undone] = team.admin.approve(team.admin.chat("undo the import"))["changes"]
    assert team.admin.tool("list_objects")["objects"] == []
    undo(team.admin, undone)
    assert len(team.admin.values("Cars", filters=[{"field": "Seats", "op": "gte", "value": 10}])) == 20


def test_neither_undo_nor_redo_is_a_way_round_the_limit_on_deletes(crm, model, configure):
    configure(MAX_AI_DELETES_PER_TURN=2)
    admin = crm.admin
    created = [admin.tool("create_record", object="Deals", values={"Name": f"D{n}"}) for n in range(3)]
    restored = [
        undo(admin, admin.tool("delete_record", object="Contacts", record=f"#{n}")) for n in (1, 2, 3)
    ]
    fields = [admin.tool("create_field", object="Deals", name=f"F{n}", type="text") for n in range(3)]
    for results in (created, restored, fields):
        model.will([call("undo_change", change=result["change"]) for result in results])
        assert admin.chat("undo them")["confirmation"] is None
        assert all("mass_delete" in str(result) for result in model.results)


def test_one_card_undoes_two_edits_of_one_value(crm, model):
    edits = [edit(crm.admin, Amount=amount) for amount in (5, 6)]
    model.will([call("undo_change", change=one["change"]) for one in reversed(edits)])
    assert len(crm.admin.approve(crm.admin.chat("undo both"))["changes"]) == 2
    assert deal(crm.admin)["Amount"] == "120000.00"


def test_an_undo_approved_after_a_colleagues_edit_does_not_run(crm, model):
    model.will(call("undo_change", change=edit(crm.admin, Amount=5)["change"]))
    turn = crm.admin.chat("undo that")
    edit(crm.admin, Amount=7)
    assert crm.admin.approve(turn)["changes"] == []
    assert deal(crm.admin)["Amount"] == "7.00"


def agents_edit(crm, model, amount):
    model.will(
        call("update_record", object="Deals", record="Fleet tracking", values={"Amount": amount}), "Done."
    )
    turn = crm.admin.approve(crm.admin.chat("change it"))
    return turn, turn["changes"][0]


def test_an_agents_change_is_rolled_back_through_its_recipe_in_chat_and_directly(crm, model):
    first_turn, first = agents_edit(crm, model, 5)
    second_turn, second = agents_edit(crm, model, 6)
    crm.admin.preview("undo_change", change=second["change"])
    direct = undo(crm.admin, second)
    model.will(call("undo_change", change=first["change"]))
    [in_chat] = crm.admin.approve(crm.admin.chat("undo it"))["changes"]
    undo(crm.admin, edit(crm.admin, Amount=8))
    rollbacks = crm.sql(
        """SELECT source_ref::text, compensating_source_ref::text, status, recipe.action_type
        FROM agents.rollback_execution rollback
        JOIN agents.agent_action action ON action.id = agent_action_id
        JOIN agents.rollback_recipe recipe ON recipe.id = rollback_recipe_id ORDER BY rollback.created_at"""
    )
    assert [tuple(row.values()) for row in rollbacks] == [
        (second["change"], direct["change"], "completed", "update_record"),
        (first["change"], in_chat["change"], "completed", "update_record"),
    ]
    events = crm.sql(
        "SELECT agent_task_id::text FROM agents.agent_event_log WHERE event_type = 'rolled_back'"
    )
    assert sorted(row["agent_task_id"] for row in events) == sorted(
        [first_turn["task_id"], second_turn["task_id"]]
    )


def test_a_workspace_can_turn_a_recipe_off(crm, model):
    _, change = agents_edit(crm, model, 5)
    crm.tamper(
        """INSERT INTO agents.rollback_recipe
            (tenant_id, action_type, compensating_action_type, compensating_service_method, is_active)
        VALUES (%(tenant)s, 'update_record', 'undo_change', 'none', false)"""
    )
    assert refusal(undo, crm.admin, change).code == "rollback_disabled"
    assert deal(crm.admin)["Amount"] == "5.00"
