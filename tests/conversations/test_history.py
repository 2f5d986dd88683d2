from itertools import pairwise

from countersign.agent import history, transcript
from countersign.agent.transcript import Step, TurnLog
from countersign.db import as_json
from countersign.errors import NotFound
from countersign.models.messages import Reply, ToolCall, UserMessage
from tests.support.cards import set_amount
from tests.support.crashes import settled
from tests.support.model import call, check_history


def test_a11_history_is_valid_at_every_window_size():
    calls = [call("list_objects") for _ in range(3)]
    batch = Step(1, Reply(calls=calls), {at: transcript.result(one, {}) for at, one in enumerate(calls, 1)})
    earlier = [
        TurnLog(UserMessage(text="one"), [Step(1, Reply(text=" "))]),
        TurnLog(UserMessage(text="two"), [batch, Step(2, Reply(text="Three."))]),
        TurnLog(UserMessage(text="three"), [Step(1, Reply())]),
    ]
    turns = dict(enumerate(earlier, 1))
    windows = [history.messages(turns, history.plan(turns, size)) for size in range(10)]
    for window in windows:
        check_history([*window, UserMessage(text="latest")])
    assert [len(window) for window in windows] == [0, 1, 1, 3, 4, 4, 4, 4, 8, 8]


def test_a11_the_smallest_window_keeps_the_prompt_and_latest_message(team, model, invocations, configure):
    configure(HISTORY_MESSAGES=1)
    settled(team, invocations, team.admin.chat("two", after=team.admin.chat("one")))
    first, second = model.requests
    assert second.instructions == first.instructions != ""
    assert [message.text for message in second.messages] == ["two"]


def test_blank_replies_nul_and_repeated_call_ids_leave_a_valid_history(team, model, invocations):
    same = ToolCall(id="same", name="list_objects")
    model.will([same, same, call("get_object_fields", object="a\0")], same, " ", "a\0b")
    blank = settled(team, invocations, team.admin.chat("one"))
    assert (blank["status"], blank["reply"], len(model.results)) == ("completed", "", 4)
    after = settled(team, invocations, team.admin.chat("two", after=blank))
    assert after["status"] == "completed" and "\0" not in after["reply"]


def test_arguments_that_are_not_valid_text_are_refused_to_the_model(team, model, invocations):
    model.will(call("create_object", name="a\ud800"))
    turn = settled(team, invocations, team.admin.chat("one"))
    assert (turn["status"], model.results[0]["error"]["code"]) == ("completed", "invalid_arguments")


def reading_turn(number, characters):
    read, write, bad = call("query_data"), set_amount(number), call("get_record")
    results = {
        1: transcript.result(read, {"records": ["x" * characters]}),
        2: transcript.result(
            write, {"change": f"change-{number}.", "label": "Update", "stored": {"Amount": 1}}
        ),
        3: transcript.result(bad, NotFound("not_found", f"No record {number}.")),
    }
    steps = [Step(1, Reply(calls=[read, write, bad]), results), Step(2, Reply(text="Done."))]
    return TurnLog(UserMessage(text=f"request {number}"), steps)


def shown_at(turn, logs, most=40):
    earlier = {
        number: logs[number] for number in range(max(turn - history.turns_to_load(turn, most), 1), turn)
    }
    shown = history.messages(earlier, history.plan(earlier, most))
    check_history([*shown, UserMessage(text="latest")])
    assert len(shown) <= most and len(as_json(shown)) <= history.MAX_CHARACTERS
    return shown


def test_old_turns_lose_their_read_results_first_and_keep_their_changes_and_errors():
    logs = {number: reading_turn(number, 5000) for number in range(1, 13)}

    thinned, summarised = shown_at(7, logs), shown_at(13, logs)

    assert "omitted" in as_json(thinned) and "x" * 5000 in as_json(thinned[-6:])
    for number in range(1, 13):
        assert f"change-{number}." in as_json(summarised) and f"No record {number}." in as_json(summarised)


def test_history_is_compacted_in_steps_so_that_most_requests_begin_as_the_last_did():
    logs = {number: reading_turn(number, 500) for number in range(1, 100)}

    requests = [shown_at(turn, logs) for turn in range(1, 100)]

    rewritten = [later[: len(earlier)] != earlier for earlier, later in pairwise(requests)]
    assert 0 < sum(rewritten) <= len(rewritten) / 4 + 1


def test_q7_undo_that_finds_the_change_after_one_long_turn(crm, model, configure):
    configure(HISTORY_MESSAGES=8)
    model.will(*(call("query_data", object="Deals") for _ in range(5)), set_amount(1))
    done = crm.admin.approve(crm.admin.chat("look around, then change the clinic's amount"))

    crm.admin.chat("undo that", after=done)

    assert done["changes"][0]["change"] in as_json(model.requests[-1].messages)
