"""What Bedrock and OpenAI-compatible models must both do, through their real SDKs."""

import json

import pytest
from tenacity import wait_none

from countersign import models
from countersign.agent import attempts, history, transcript
from countersign.agent.transcript import Step, TurnLog
from countersign.models.messages import ModelError, Reply, ToolResult, Usage, UserMessage
from tests.support.fake_bedrock import FakeBedrock
from tests.support.fake_openai import KEY, FakeOpenAI
from tests.support.model import call
from tests.support.providers import ask, serving

ADD_BUDGET = ["create_field", {"object": "Deals", "name": "Budget", "type": "currency"}]


@pytest.fixture(params=[FakeBedrock, FakeOpenAI])
def fake(request, configure, monkeypatch):
    monkeypatch.setattr(attempts, "wait_random_exponential", lambda **_: wait_none())
    with serving(request.param, configure) as running:
        yield running


def failure(**options):
    with pytest.raises(ModelError) as raised:
        ask(**options)
    assert KEY not in raised.value.message
    return raised.value.code, raised.value.retryable


def test_text_calls_and_usage_are_put_together_from_fragments(fake):
    fake.will(
        {"text": "سأبحث عن العميل الآن", "calls": [["look", {"for": "العميل", "n": 1.5}], ["look", ""]]}
    )
    heard = []

    reply = ask(on_text=heard.append)

    assert len(heard) == 3 and "".join(heard) == reply.text == "سأبحث عن العميل الآن"
    assert [(c.arguments, c.fault) for c in reply.calls] == [({"for": "العميل", "n": 1.5}, None), ({}, None)]
    assert reply.usage == Usage(input_tokens=20, output_tokens=10, cache_read_tokens=80)


def test_unreadable_arguments_are_a_fault(fake):
    bad = ['{"a": "b', "{'a': 1}", "[1]", "null", '{"a": NaN}', '{"a": "\\u0000"}', '{"a": 1}{"a": 2}']
    fake.will({"calls": [["look", arguments] for arguments in bad]})

    assert [(bool(c.fault), c.arguments) for c in ask().calls] == [(True, {})] * len(bad)


def test_nothing_cut_off_at_the_output_limit_passes_as_whole(fake):
    for arguments in ["", '{"a": ', "{}"]:
        fake.will({"calls": [["look", {"a": 1}], ["look", arguments]], "stop": fake.cut_off})
        whole, cut = ask().calls
        assert (whole.arguments, whole.fault) == ({"a": 1}, None)
        assert "output limit" in cut.fault

    fake.will({"text": "The total is 12", "stop": fake.cut_off})
    assert failure() == ("model_reply_truncated", False)


def test_a_refusal_names_its_cause_after_one_attempt_and_quotes_nothing(fake):
    cases = [
        (429, KEY, "model_throttled", True),
        (500, KEY, "model_unavailable", True),
        (503, KEY, "model_unavailable", True),
        (408, KEY, "model_timeout", True),
        (401, KEY, "model_misconfigured", False),
        (403, KEY, "model_misconfigured", False),
        (404, KEY, "model_misconfigured", False),
        (400, KEY, "model_rejected_request", False),
        (400, "Input is too long for requested model.", "model_context_too_long", False),
        (400, "This model's maximum context length is 8192 tokens.", "model_context_too_long", False),
    ]
    for status, message, code, retryable in cases:
        fake.will({"status": status, "message": message})
        assert failure() == (code, retryable)
    assert len(fake.requests) == len(cases)


def test_a_stream_that_breaks_can_be_retried(fake):
    for then in ["drop", "end", "garbage", "error"]:
        fake.will({"text": "Half", "calls": [["look", {}]], "then": then})
        assert failure() == ("model_unavailable", True), then


def test_the_wait_for_the_first_token_is_bounded_but_a_long_stream_is_not(fake, configure):
    configure(MODEL_TIMEOUT_SECONDS=0.1)
    for stall in ["silently", "keep-alives"]:
        fake.will({"stall": stall})
        assert failure(first_token_seconds=0.1) == ("model_timeout", True)

    fake.will({"text": "1234567" * 60, "pause": 0.02})
    assert ask(first_token_seconds=1).text == "1234567" * 60


def test_the_stream_is_closed_when_the_listener_raises(fake):
    def stop(text):
        raise ValueError("canceled")

    fake.will({"endless": True})
    with pytest.raises(ValueError, match="canceled") as raised:
        ask(on_text=stop)

    assert fake.hung_up.wait(10), raised  # the traceback is still held, so garbage collection did not do it


def test_reasoning_goes_back_only_to_the_model_that_made_it(fake):
    fake.will({"reasoning": "Let me think it over.", "calls": [["look", {}]]})
    reply = Reply.model_validate_json(ask().model_dump_json())
    result = ToolResult(call_id=reply.calls[0].id, tool="look", content={})

    for maker in [models.configured_model().name, "another"]:
        ask([UserMessage(text="hi"), reply.model_copy(update={"model": maker}), result])

    assert ["Let me think it over." in json.dumps(body) for body in fake.requests] == [False, True, False]


def test_a_batch_and_a_blank_reply_are_accepted_in_a_window_of_every_size(fake):
    calls = [call("look", n=n) for n in range(3)]
    results = {at: transcript.result(one, {"n": at}) for at, one in enumerate(calls, 1)}
    earlier = [
        TurnLog(UserMessage(text="first"), [Step(1, Reply(text="Hello."))]),
        TurnLog(
            UserMessage(text="second"), [Step(1, Reply(text=" ", calls=calls), results), Step(2, Reply())]
        ),
        TurnLog(UserMessage(text="third"), [Step(1, Reply(text="\n"))]),
    ]

    for size in range(1, 11):
        turns = dict(enumerate(earlier, 1))
        ask([*history.messages(turns, history.plan(turns, size)), UserMessage(text="latest")])
        sent = json.dumps(fake.requests[-1])
        assert "Instructions." in sent and "latest" in sent
        assert sent.count(f'"{calls[2].id}"') == (2 if size >= 8 else 0)


def test_a_write_is_proposed_approved_and_run_once(crm, fake):
    fake.will({"reasoning": "A new field.", "text": "Adding it.", "calls": [ADD_BUDGET]}, "Added.")

    paused = crm.admin.chat("add a budget field to deals")
    assert (paused["status"], paused["reply"]) == ("awaiting_confirmation", "Adding it.")
    assert "Budget" not in crm.admin.field_names("Deals")

    done = crm.admin.approve(paused)
    assert (done["status"], done["reply"]) == ("completed", "Added.")
    assert crm.admin.field_names("Deals").count("Budget") == 1
    assert "A new field." in json.dumps(fake.requests[-1])


def test_throttling_and_a_break_are_retried_and_the_client_drops_the_broken_text(team, fake):
    fake.will({"status": 429, "error": fake.throttled}, {"text": "Half", "then": "drop"}, "Whole.")

    with team.admin.socket() as socket:
        socket.send("chat", message="hello", agent="units")
        frames = socket.until("done")

    assert [frame["type"] for frame in frames] == ["accepted", "token", "reset", "token", "done"]
    assert (frames[-1]["turn"]["reply"], len(fake.requests)) == ("Whole.", 3)


def test_a_call_with_broken_arguments_goes_back_to_the_model_unrun(team, fake):
    fake.will({"calls": [["create_object", '{"name": "Lea']]}, "Sorry.")

    turn = team.admin.chat("add leads")

    assert (turn["status"], turn["confirmation"], turn["changes"]) == ("completed", None, [])
    assert "invalid_arguments" in json.dumps(fake.requests[-1]["messages"][-1])


def test_an_outage_is_a_typed_error_that_costs_nothing_and_the_conversation_goes_on(team, fake):
    fake.will(*[{"status": 503}] * attempts.MODEL_ATTEMPTS, "Back.")
    charges = "SELECT charged FROM platform.ai_credit_transaction WHERE agent_task_id IS NOT NULL ORDER BY 1"

    with team.admin.socket() as socket:
        socket.send("chat", message="hello", agent="units")
        failed = socket.until("done")[-1]["turn"]
    assert (failed["status"], failed["error"]["code"]) == ("failed", "model_unavailable")
    assert team.sql(charges) == [{"charged": 0}]

    assert team.admin.chat("again", after=failed)["reply"] == "Back."
    assert [row["charged"] > 0 for row in team.sql(charges)] == [False, True]


@pytest.mark.parametrize("choice", ["openai:name", "openai:", "bedrock", "other:name"])
def test_an_incomplete_choice_of_model_is_refused_rather_than_given_a_default_host(configure, choice):
    configure(MODEL=choice)

    with pytest.raises(ModelError) as raised:
        models.configured_model()

    assert raised.value.code == "model_misconfigured"


def test_the_default_model_is_offline(team):
    assert models.configured_model().name == "offline"
    assert team.admin.chat("help")["status"] == "completed"
