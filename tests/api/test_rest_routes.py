from concurrent.futures import ThreadPoolExecutor

from countersign import conversations, tasks
from countersign.conversations import endings
from countersign.db import transaction
from tests.support.clients import eventually, refusal
from tests.support.model import call

ADD_NOTES = {"name": "Notes", "fields": [{"name": "Name", "type": "text"}]}


def pages(person, path, key):
    found, cursor = [], {}
    while True:
        page = person.get(path, limit=2, **cursor)
        found.append(page[key])
        if not page["next_cursor"]:
            return found
        cursor = {"cursor": page["next_cursor"]}


def test_the_index_pages_from_the_latest_conversation_and_history_from_the_latest_turn(team, model):
    first = team.admin.chat("one")
    for message in ("other", "another"):
        team.admin.chat(message)
    for message in ("two", "three"):
        team.admin.chat(message, after=first)

    index = pages(team.admin, "/ai-v2/conversations", "items")
    history = pages(team.admin, f"/ai-v2/conversations/{first['conversation_id']}", "messages")

    assert [[one["title"] for one in page] for page in index] == [["one", "another"], ["other"]]
    assert [[one["text"] for one in page] for page in history] == [
        ["two", "Done.", "three", "Done."],
        ["one", "Done."],
    ]
    assert refusal(team.admin.get, "/ai-v2/conversations", cursor="nonsense").status == 422


def test_a_slow_turn_answers_202_and_its_task_can_be_polled(team, model, invocations):
    model.will(call("create_object", **ADD_NOTES))
    response = team.admin.request("POST", "/ai-v2/chat", json={"message": "add notes", "agent": "units"})
    assert (response.status_code, response.json()["status"]) == (202, "running")
    task = f"/tasks/{response.json()['task_id']}"

    invocations.run()
    paused = team.admin.get(task)
    assert (paused["status"], paused["turn"]["status"]) == ("awaiting_human", "awaiting_confirmation")

    team.admin.approve(paused["turn"])
    invocations.run()
    done = team.admin.get(task)
    assert (done["status"], done["turn"]["confirmation"], len(done["turn"]["changes"])) == (
        "completed",
        None,
        1,
    )


def test_a_poll_waits_for_a_change_in_progress_so_that_status_and_card_agree(team, model):
    model.will(call("create_object", **ADD_NOTES))
    paused = team.admin.chat("add notes")
    with ThreadPoolExecutor() as pool:
        with transaction(team.id) as tx:
            conversations.lock(tx, paused["conversation_id"])
            task = tasks.load(tx, paused["task_id"])
            poll = pool.submit(team.admin.get, f"/tasks/{task.id}")
            eventually(lambda: poll.done() or team.tamper("SELECT pid FROM pg_locks WHERE NOT granted"))
            endings.finish(tx, task, "canceled")
        report = poll.result()
    assert (report["status"], report["turn"]["confirmation"]["status"]) == ("canceled", "canceled")


def test_turning_chat_off_leaves_direct_tools_working(team, configure):
    configure(AI_V2_ENABLED="false")
    conversation = {"conversation_id": str(team.id)}
    refusals = [
        refusal(team.admin.chat, "hello"),
        refusal(team.admin.post, "/ai-v2/chat/resume", confirmation_id=str(team.id), approved=True),
        refusal(team.admin.post, "/ai-v2/chat/cancel", **conversation),
        refusal(team.admin.get, "/ai-v2/conversations"),
    ]
    assert {(refused.status, refused.code) for refused in refusals} == {(503, "chat_disabled")}
    with team.admin.socket() as socket:
        socket.send("chat", message="hello")
        socket.send("subscribe", **conversation)
        assert [socket.receive()["error"]["code"] for _ in range(2)] == ["chat_disabled"] * 2
    assert team.admin.tool("create_object", **ADD_NOTES)["change"]


def test_openapi_describes_errors_in_their_real_shape(team):
    document = team.admin.get("/openapi.json")
    assert "HTTPValidationError" not in document["components"]["schemas"]
    for methods in document["paths"].values():
        for operation in methods.values():
            schema = operation["responses"]["4XX"]["content"]["application/json"]["schema"]
            assert schema == {"$ref": "#/components/schemas/ErrorResponse"}
