from tests.support.model import call

ADD_BUDGET = {"object": "Deals", "name": "Budget", "type": "currency"}


def test_a_write_waits_for_approval_and_then_runs_once(crm, model):
    model.will(
        call("get_object_fields", object="deals"),
        ["Adding it.", call("create_field", **ADD_BUDGET)],
        "Added.",
    )

    paused = crm.admin.chat("add a budget field to deals")

    assert (paused["status"], paused["reply"], paused["changes"]) == (
        "awaiting_confirmation",
        "Adding it.",
        [],
    )
    [write] = paused["confirmation"]["writes"]
    assert write["label"] == "Add the field Budget to Deals"
    assert write["preview"]["changes"] == [{"field": "Budget", "before": None, "after": "currency (SAR)"}]
    assert "Budget" not in crm.admin.field_names("Deals")
    assert crm.count("langgraph.checkpoints") == 1

    done = crm.admin.approve(paused)

    assert (done["status"], done["reply"], done["confirmation"]) == ("completed", "Added.", None)
    assert [change["label"] for change in done["changes"]] == [write["label"]]
    assert crm.admin.field_names("Deals").count("Budget") == 1
    [action] = crm.sql("SELECT * FROM agents.agent_action")
    assert (action["action_type"], str(action["source_ref"])) == (
        "create_field",
        done["changes"][0]["change"],
    )
    assert crm.admin.approve(paused) == done
    assert crm.count("langgraph.checkpoints") == 0


def test_the_same_over_a_websocket(crm, model):
    model.will(["Adding it.", call("create_field", **ADD_BUDGET)], "Added.")
    with crm.admin.socket() as socket:
        socket.send("chat", message="add a budget field to deals", agent="units")
        asked = socket.until("done")
        socket.send("resume", confirmation_id=asked[-2]["confirmation"]["confirmation_id"], approved=True)
        applied = socket.until("done")

    assert [frame["type"] for frame in asked] == ["accepted", "token", "confirmation", "done"]
    assert [frame["type"] for frame in applied] == ["accepted", "tool", "token", "done"]
    assert [frame["seq"] for frame in asked + applied if "seq" in frame] == [1, 2, 3, 4, 5, 6]
    assert len(applied[-1]["turn"]["changes"]) == 1
