import json
import re

import pytest

from countersign.agent import outline, registry, small_models, toolbox
from countersign.db import as_json
from tests.support import background
from tests.support.cards import codes
from tests.support.fake_openai import FakeOpenAI
from tests.support.model import call
from tests.support.providers import serving


def shown(request):
    return [tool.name for tool in request.tools]


def offered(request):
    [loader] = [tool for tool in request.tools if tool.name == toolbox.LOADER]
    return {*shown(request), *loader.schema["properties"]["names"]["items"]["enum"]} - {toolbox.LOADER}


def test_each_role_is_offered_just_the_tools_that_it_can_use(crm, model):
    for person in (crm.admin, crm.sales, crm.viewer):
        person.chat("hello")

    admin, sales, viewer = map(offered, model.requests)
    assert admin == registry.tools_of("units").keys()
    reads = {name for name in admin if registry.find(name).tier == "READ"} - {"list_automations"}
    assert viewer == reads | {
        "create_view",
        "update_view",
        "delete_view",
        "email_report",
    }  # for personal views
    assert sales - viewer == {
        "merge_records",
        "create_record",
        "update_record",
        "link_records",
        "delete_record",
        "bulk_assign_records",
        "bulk_update_records",
        "import_records",
        "undo_change",
    }


def test_an_automation_is_not_offered_what_would_leave_its_object(crm, model):
    background.run(crm, target="Deals")

    tools = offered(model.requests[0])
    assert "update_record" in tools and not tools & {"create_object", "create_automation"}


@pytest.mark.parametrize("names", [["delete_field"], "delete_field", '["delete_field"]'])
def test_a_loaded_tool_is_added_after_the_others_and_stays_for_the_conversation(crm, model, names):
    model.will(call("load_tools", names=names))

    crm.admin.chat("and now?", after=crm.admin.chat("delete a field"))

    before, loaded, later = model.requests
    assert (loaded.tools[:-1], shown(loaded)[-1]) == (before.tools, "delete_field")
    assert (later.tools, later.instructions, later.context) == (
        loaded.tools,
        before.instructions,
        before.context,
    )


def test_loading_grants_nothing_and_a_tool_that_is_not_shown_can_be_called(crm, model):
    drop = {"object": "Deals", "field": "Amount"}
    model.will(call("load_tools", names=["delete_field"]), call("delete_field", **drop))
    crm.sales.chat("delete the amount field")
    assert codes(model) == ["invalid_arguments", "forbidden"]
    assert "delete_field" not in offered(model.requests[-1])

    model.will(call("delete_field", **drop))
    assert crm.admin.chat("delete the amount field")["status"] == "awaiting_confirmation"
    assert "delete_field" not in shown(model.requests[-1])


def test_a_setting_shows_a_small_model_fewer(crm, model, configure):
    configure(MODEL_TOOLS="query_data, create_field")

    crm.admin.chat("hello")

    assert shown(model.requests[0]) == ["query_data", "create_field", "load_tools"]
    assert offered(model.requests[0]) == registry.tools_of("units").keys()


def test_filters_are_explained_once_whichever_tools_are_shown(crm, model, configure):
    for tools in ("", "aggregate_data,create_view"):
        configure(MODEL_TOOLS=tools)
        crm.admin.chat("hello")
        assert as_json(model.requests[-1].tools).count("starts_with") == 1


def test_the_small_set_has_fewer_arguments_and_examples_that_its_tools_accept(crm, model, configure):
    configure(MODEL_TOOLS="small")

    crm.admin.chat("hello")

    [request] = model.requests
    arguments = {tool.name: tool.schema["properties"].keys() for tool in request.tools}
    assert list(arguments) == [*small_models.TOOLS, "answer", "load_tools"]
    assert arguments["aggregate_data"] == {"object", "op", "field", "filters"}
    examples = [json.loads(text) for text in re.findall('^{"name".*', request.context, re.MULTILINE)]
    assert examples and all(one["arguments"].keys() <= arguments[one["name"]] for one in examples)


def test_a_small_model_is_held_to_a_call_at_first_and_the_user_sees_only_its_words(crm, configure):
    def written(name, **arguments):
        return json.dumps({"name": name, "arguments": arguments})

    configure(MODEL_TOOLS="small")
    with serving(FakeOpenAI, configure) as fake, crm.admin.socket() as socket:
        fake.will(written("answer", text="Which deal?"), written("query_data", object="Deals"), "Five.")
        streamed = []
        for message in ("change it", "how many deals?"):
            socket.send("chat", message=message)
            streamed.append("".join(frame.get("text", "") for frame in socket.until("done")))

    assert streamed == ["Which deal?", "Five."]
    assert ["response_format" in body for body in fake.requests] == [True, True, False]
    calls = [
        one["properties"] for one in fake.requests[0]["response_format"]["json_schema"]["schema"]["anyOf"]
    ]
    arguments = {one["name"]["const"]: one["arguments"]["properties"] for one in calls}
    assert "Stage" in arguments["query_data"]["filters"]["items"]["properties"]["field"]["enum"]
    assert "link_records" not in arguments  # this workspace has no relation


def test_a_rarer_tool_is_shown_at_once_when_the_turn_is_likely_to_need_it(crm, model, monkeypatch):
    crm.admin.chat("hello")
    crm.admin.chat("add these:\nName,City\nOne,Abha\nTwo,Taif")
    crm.admin.tool("toggle_field_status", object="Companies", field="City", active=False)
    monkeypatch.setattr(outline, "MAX_BYTES", 200)
    crm.admin.chat("hello")

    usual, pasted, large = map(shown, model.requests)
    assert (pasted, large) == (
        [*usual, "import_records"],
        [*usual, "get_object_fields", "toggle_field_status"],
    )
