"""Models that are slow, think aloud, refuse or break off, through both real SDKs."""

import pytest
from tenacity import wait_none

from countersign.agent import attempts
from countersign.agent.run import Run
from countersign.conversations import stream
from countersign.logs import logger
from countersign.models import streaming
from countersign.tasks import invocations as lambdas
from countersign.worker import turns
from tests.support.fake_bedrock import FakeBedrock
from tests.support.fake_openai import KEY, FakeOpenAI
from tests.support.fake_provider import REQUEST_ID
from tests.support.providers import ask, error_of, serving

ONE_TOKEN = {"first": "Well", "stall": "keep-alives"}


@pytest.fixture(params=[FakeBedrock, FakeOpenAI])
def fake(request, configure, monkeypatch):
    monkeypatch.setattr(attempts, "wait_random_exponential", lambda **_: wait_none())
    with serving(request.param, configure) as running:
        yield running


def turn_of(team):
    with team.admin.socket() as socket:
        socket.send("chat", message="hello", agent="units")
        return socket.until("done")[-1]["turn"]


def cost(team):
    return team.sql("SELECT cost_microcents FROM agents.agent_task")[0]["cost_microcents"]


@pytest.mark.parametrize(("setting", "of_the_class"), [("", 0.01), (0.01, 30)])
def test_m2_a_model_may_be_silent_for_the_longer_of_two_timeouts(fake, configure, setting, of_the_class):
    configure(MODEL_TIMEOUT_SECONDS=setting)
    fake.will({"text": "Late.", "pause": 0.05})
    assert ask(first_token_seconds=of_the_class).text == "Late."


def test_m2_a_timeout_is_not_free(team, fake):
    fake.will(*[{"status": 408}] * attempts.MODEL_ATTEMPTS)
    assert turn_of(team)["error"]["code"] == "model_timeout"
    assert cost(team) > 3 * 4096 * 1500


def test_m2_a_reply_that_broke_off_in_its_reasoning_is_not_free(team, fake):
    fake.will({"reasoning": "Hmm.", "then": "drop"}, "Whole.")
    assert turn_of(team)["reply"] == "Whole."
    assert cost(team) > 4096 * 1500


@pytest.mark.parametrize("overruns", [1, 2])
def test_m2_a_call_that_would_outlive_its_lambda_gets_one_more(
    team, fake, invocations, monkeypatch, overruns
):
    fake.will(*[ONE_TOKEN] * overruns, "In time.")
    task = team.admin.chat("hello")["task_id"]
    for asked in range(2):
        monkeypatch.setattr(
            lambdas, "seconds_left", lambda asked=asked: 1 if asked < len(fake.requests) <= overruns else 800
        )
        invocations.functions.call(*invocations.held.pop())

    turn = team.admin.get(f"/tasks/{task}")["turn"]
    assert fake.hung_up.wait(10) and not invocations.held
    assert turn["reply"] == "In time." if overruns == 1 else turn["error"]["code"] == "model_too_slow"


def test_m2_attempts_that_fill_each_lambda_do_not_go_on_for_ever(team, fake, monkeypatch):
    monkeypatch.setattr(turns, "Run", _with_time_for_one_attempt)
    fake.will(*[{"status": 408}] * 5)
    assert (turn_of(team)["error"]["code"], len(fake.requests)) == ("model_too_slow", 2)


def _with_time_for_one_attempt(task, state, audience, _has_time, conclude):
    return Run(task, state, audience, iter([True, False]).__next__, conclude)


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("<think>\nThe user wants 2 < 3.\n</think>\n\nIt is <b>21</b>.", "It is <b>21</b>."),
        ("One. <thinking>Now the next.</thinking>Two. <think>and never closed", "One. Two. "),
        ("We <thin out a < b <thi", "We <thin out a < b <thi"),
    ],
)
def test_m9_thinking_in_tags_is_hidden_wherever_the_fragments_break(fake, said, shown):
    for border in range(7):
        fake.will({"first": said[:border], "text": said[border:]})
        heard = []
        assert ask(on_text=heard.append).text == "".join(heard) == shown


def test_m9_thinking_that_the_prompt_opened_is_left_out_of_the_reply(fake):
    fake.will("The user wants a count.\n</think>\n\nIt is 21.")
    assert ask().text == "It is 21."


def test_m11_keep_alives_after_a_token_time_out(fake, configure):
    configure(MODEL_TIMEOUT_SECONDS=0.2)
    fake.will(ONE_TOKEN)
    assert error_of(first_token_seconds=0.2).code == "model_timeout"
    assert fake.hung_up.wait(10)


def test_m11_the_user_sees_it_think_and_a_cancel_closes_the_stream(team, fake, monkeypatch):
    monkeypatch.setattr(stream, "THINKING_SECONDS", 0.2)
    fake.will(ONE_TOKEN)
    with team.admin.socket() as socket:
        socket.send("chat", message="hello", agent="units")
        token = socket.until("token")[-1]
        [thinking] = socket.until("thinking")
        assert thinking == {"type": "thinking", **{key: token[key] for key in ("conversation_id", "task_id")}}
        socket.send("cancel", conversation_id=thinking["conversation_id"])
        [done] = socket.until("done")
    assert done["turn"]["status"] == "canceled"
    assert fake.hung_up.wait(10)


def test_m12_a_refusal_is_logged_by_its_status_code_and_id_alone(fake, monkeypatch):
    logged = []
    monkeypatch.setattr(logger, "warning", lambda message, **keys: logged.append(keys))
    fake.will({"status": 400, "error": fake.invalid, "message": f"No: {KEY}"})

    error = error_of()

    assert logged == [{"status": 400, "code": fake.invalid, "provider_request_id": REQUEST_ID}]
    assert fake.invalid in error.message and KEY not in error.message


def test_m12_the_user_can_tell_the_causes_apart(fake):
    for wording, advice in [
        ("Invalid `signature` in `thinking` block", "reasoning"),
        ("Unsupported value: 'reasoning_effort' does not support 'minimal'", "reasoning_effort"),
        ("registry.example/tiny does not support tools", "tools"),
        ("tools param requires --jinja flag", "--jinja"),
        ("Invocation with on-demand throughput isn't supported.", "inference profile"),
        ("max_tokens is too large: 16000", "MODEL_MAX_TOKENS"),
        ("Unrecognized request argument supplied: heat", "MODEL_OPTIONS"),
        ("Something else.", "countersign doctor"),
    ]:
        fake.will({"status": 400, "message": wording})
        error = error_of()
        assert error.code == "model_rejected_request" and advice in error.message, wording


@pytest.mark.parametrize(
    "lines",
    [
        [{"calls": [["look", '{"a": ']], "then": "error"}] * 2,
        [{"then": "end"}] * 2,
        [{"text": text, "then": "error", "message": "Failed to parse input at pos 9"} for text in "ab"],
        [{"status": 500, "message": "Failed to parse tool call arguments as JSON"}] * 2,
    ],
    ids=["at one point", "empty", "unparsed in the stream", "unparsed before it"],
)
def test_m13_a_reply_that_breaks_the_same_way_twice_is_not_asked_for_again(team, fake, lines):
    fake.will(*lines)
    assert (turn_of(team)["error"]["code"], len(fake.requests)) == ("model_reply_broken", 2)


@pytest.mark.parametrize(
    "lines",
    [[{"text": text, "then": "drop"} for text in "ab"], [{"then": "drop"}] * 2, [{"then": "error"}] * 2],
)
def test_m13_breaks_that_differ_or_come_before_the_reply_are_an_outage(team, fake, lines):
    fake.will(*lines, "Whole.")
    assert turn_of(team)["reply"] == "Whole."


def test_m13_a_slow_reply_that_only_repeats_itself_is_stopped(fake, monkeypatch):
    monkeypatch.setattr(streaming, "LOOP_SECONDS", 0)
    monkeypatch.setattr(streaming, "LOOP_CHARACTERS", 100)
    fake.will(counting := " ".join(map(str, range(200))), {"endless": True})
    assert ask().text == counting
    assert error_of().code == "model_reply_broken"
