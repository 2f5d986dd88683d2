"""Each model family, with no tuning, against a fake that refuses what the real one refuses."""

import json

import pytest

from countersign import models
from countersign.db import as_json
from countersign.governance import costs
from countersign.models.messages import Reply, ToolSpec, Usage, UserMessage
from tests.support.fake_bedrock import FakeBedrock
from tests.support.fake_openai import SIGNED, FakeOpenAI
from tests.support.providers import HI, TOOLS, ask, error_of, serving, step

LOOK = {"reasoning": "Let me think it over.", "calls": [["look", {"n": 1}], ["look", {"n": 2}]]}
NEVER_MIND = UserMessage(text="never mind")
FAMILIES = [(kind, family) for kind in (FakeBedrock, FakeOpenAI) for family in kind.models]
CLAUDES = [(FakeBedrock, "claude"), (FakeOpenAI, "openrouter-claude")]
PROFILE = "arn:aws:bedrock:us-east-1:111122223333:application-inference-profile/k3x9q2"


def thoughts(body):
    """For each reply in a request, whether its reasoning went with it."""
    return ["think it over" in json.dumps(one) for one in body["messages"] if one["role"] == "assistant"]


def converse(fake):
    """Two steps between which the context changes, a new message straight after results, and a closing reply."""
    fake.will(LOOK, LOOK, "Fine.", "Hello.")
    messages = step([*step(step([HI]), context="Changed."), NEVER_MIND])
    assert [call.arguments for call in messages[1].calls] == [{"n": 1}, {"n": 2}]
    assert messages[-1].text == "Fine."
    assert ask([*messages[:4], Reply(text="Done."), HI]).text == "Hello."


@pytest.mark.parametrize(("kind", "family"), FAMILIES)
def test_a_conversation_meets_no_refusal(configure, kind, family):
    with serving(kind, configure, family=family) as fake:
        converse(fake)


@pytest.mark.parametrize(
    ("kind", "family", "name"),
    [
        *((FakeBedrock, family, PROFILE) for family in ("nova", "llama", "claude-3")),
        *((FakeOpenAI, family, "our-model") for family in ("gpt-5.6", "gemini", "openrouter-claude")),
    ],
)
def test_a_family_that_its_name_hides_is_learned_from_its_refusals_once(configure, kind, family, name):
    with serving(kind, configure, family=family, model=name) as fake:
        converse(fake)
        fake.refused.clear()
        converse(fake)


@pytest.mark.parametrize(("kind", "family"), CLAUDES)
def test_m1_reasoning_goes_back_only_behind_the_prefix_that_produced_it(configure, kind, family):
    with serving(kind, configure, family=family) as fake:
        fake.will(LOOK, LOOK)
        messages = step(step([HI]))
        ask(messages)
        assert thoughts(fake.requests[-1]) == [True, True]

        ask(messages, context="A new field.")
        ask(messages, instructions="Another agent's.")
        ask(messages, tools=[*TOOLS, ToolSpec("more", "More.", {"type": "object"})])
        ask([UserMessage(text="hi, with no page note"), *messages[1:]])
        assert [thoughts(body) for body in fake.requests[-4:]] == [[False, False]] * 4

        ask([*messages[:2], messages[2].model_copy(update={"content": {"compacted": True}}), *messages[3:]])
        assert thoughts(fake.requests[-1]) == [True, False]

        fake.will(LOOK)
        ask(step(messages, context="A new field."), context="A new field.")
        assert thoughts(fake.requests[-1]) == [False, False, True]


def test_m1_a_reply_of_release_1_dumps_as_it_did_and_its_reasoning_stays_behind(configure):
    stored = (
        '{"role":"assistant","text":"Hello.","calls":[{"id":"c","name":"look","arguments":{},"fault":null}],'
        '"reasoning":[{"reasoningText":{"text":"think it over","signature":"old"}}],"usage":{"input_tokens":1,'
        '"output_tokens":2,"cache_read_tokens":0,"cache_write_tokens":0},"model":"bedrock:us.fake-v1:0"}'
    )
    reply = Reply.model_validate_json(stored)
    assert as_json(reply) == stored

    with serving(FakeBedrock, configure) as fake:
        ask([HI, reply.model_copy(update={"calls": []}), HI])
    assert thoughts(fake.requests[0]) == [False]


def test_m1_a_thinking_budget_is_left_out_where_the_reasoning_that_it_needs_is(configure):
    configure(MODEL_OPTIONS='{"thinking": {"type": "enabled", "budget_tokens": 1024}}')
    with serving(FakeBedrock, configure, family="claude") as fake:
        fake.will(LOOK)
        ask(messages := step([HI]))
        ask(messages, context="Changed.")
    assert ["budget_tokens" in json.dumps(body) for body in fake.requests] == [True, True, False]


def test_m3_recent_gpt_models_get_no_reasoning_effort_beside_tools(configure):
    with serving(FakeOpenAI, configure, family="gpt-5.6") as fake:
        ask()
    assert fake.requests[0]["reasoning_effort"] == "none"


def test_m3_options_are_merged_into_the_request_and_null_removes_a_field(configure):
    configure(MODEL_OPTIONS='{"chat_template_kwargs": {"enable_thinking": false}, "stream_options": null}')
    with serving(FakeOpenAI, configure) as fake:
        ask()
    assert fake.requests[0]["chat_template_kwargs"] == {"enable_thinking": False}
    assert "stream_options" not in fake.requests[0]

    configure(MODEL_OPTIONS='{"inferenceConfig": {"temperature": 0}, "top_k": 5}')
    with serving(FakeBedrock, configure) as fake:
        ask()
    assert fake.requests[0]["inferenceConfig"] == {"maxTokens": 4096, "temperature": 0}
    assert fake.requests[0]["additionalModelRequestFields"] == {"top_k": 5}


@pytest.mark.parametrize(
    ("kind", "options"),
    [(FakeOpenAI, "{top_k: 5}"), (FakeOpenAI, "[1]"), (FakeBedrock, '{"inferenceConfig": {"heat": 1}}')],
)
def test_m3_bad_options_are_named(configure, kind, options):
    configure(MODEL_OPTIONS=options)
    with serving(kind, configure):
        error = error_of()
    assert error.code == "model_misconfigured" and "MODEL_OPTIONS" in error.message


def test_m4_a_signature_goes_back_whatever_changed_and_even_from_a_faulty_call(configure):
    with serving(FakeOpenAI, configure, family="gemini") as fake:
        fake.will({"calls": [["look", "{broken"]]})
        messages = step([HI])
        ask(messages, context="Changed.")
        assert fake.requests[-1]["messages"][2]["tool_calls"][0]["extra_content"] == SIGNED

        messages[1].model = "another"
        ask(messages)
        assert fake.requests[-1]["messages"][2]["tool_calls"][0]["extra_content"] != SIGNED


def test_m4_reasoning_details_are_joined_and_go_back(configure):
    with serving(FakeOpenAI, configure, family="openrouter-gemini") as fake:
        fake.will(LOOK)
        ask(step([HI]), context="Changed.")
    details = fake.requests[-1]["messages"][2]["reasoning_details"]
    assert [one.get("text") for one in details] == [LOOK["reasoning"], None]


@pytest.mark.parametrize(("family", "points"), [("claude", [2, 2]), ("nova", [2, 1]), ("claude-3", [0, 0])])
def test_m5_cache_points_go_only_where_the_model_takes_them(configure, family, points):
    with serving(FakeBedrock, configure, family=family) as fake:
        fake.will(LOOK)
        ask(step([HI]))
    assert [json.dumps(body).count("cachePoint") for body in fake.requests] == points


@pytest.mark.parametrize("family", ["llama", "mistral"])
def test_m6_tools_go_unstreamed_and_no_text_follows_a_result(configure, family):
    with serving(FakeBedrock, configure, family=family) as fake:
        fake.will(LOOK, "Fine.")
        heard = []
        reply = ask([*step([HI]), NEVER_MIND], on_text=heard.append)
    assert (heard, reply.text, reply.usage.output_tokens) == (["Fine."], "Fine.", 10)


def test_m7_ollama_keeps_to_the_output_limit(configure):
    configure(MODEL_MAX_TOKENS=2)
    with serving(FakeOpenAI, configure, family="ollama") as fake:
        fake.will("Far more than two tokens.")
        assert error_of().code == "model_reply_truncated"


def test_m8_thinking_is_counted_and_calls_with_no_index_or_id_stay_apart(configure):
    with serving(FakeOpenAI, configure, family="gemini") as fake:
        fake.will({**LOOK, "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 610}})
        reply = ask()
    assert reply.usage == Usage(input_tokens=100, output_tokens=510)
    assert [call.arguments for call in reply.calls] == [{"n": 1}, {"n": 2}]


@pytest.mark.parametrize("kind", [FakeBedrock, FakeOpenAI])
def test_m8_usage_that_is_not_reported_is_estimated(configure, kind):
    with serving(kind, configure) as fake:
        fake.will({"text": "x" * 300, "usage": None})
        usage = ask(context="y" * 3000).usage
    assert 1000 < usage.input_tokens < 1200 and usage.output_tokens == 100


@pytest.mark.parametrize(("setting", "limit"), [("", 16_000), (500, 500)])
def test_a_model_that_thinks_has_room_for_it_and_that_much_is_reserved(team, configure, setting, limit):
    configure(MODEL_MAX_TOKENS=setting, INPUT_TOKEN_PRICE=0)
    with serving(FakeBedrock, configure, family="claude") as fake:
        fake.will({"text": "Half", "stop": fake.cut_off})
        team.admin.chat("hi", agent="units")
        reserved = costs.price(models.configured_model().name, 0, limit)
    assert fake.requests[0]["inferenceConfig"]["maxTokens"] == limit
    assert team.sql("SELECT cost_microcents FROM agents.agent_task") == [{"cost_microcents": reserved}]
