import pytest

from countersign.agent import roster, supervisor
from tests.support.cards import codes
from tests.support.crashes import Death, die_and_be_swept, expire_leases, fail_once, settled
from tests.support.fake_bedrock import FakeBedrock
from tests.support.fake_openai import FakeOpenAI
from tests.support.model import call
from tests.support.providers import serving

CLINIC = {"objects": [{"name": "Patients", "fields": [{"name": "Name", "type": "text"}]}]}


def say(person, message, after=None, **fields):
    return person.chat(message, after, agent=None, **fields)


def agents(team):
    rows = team.sql(
        """SELECT code FROM agents.agent_task task JOIN identity.agent_identity agent ON agent.id = agent_identity_id
        ORDER BY task.created_at"""
    )
    return [row["code"] for row in rows]


def to_builder():
    return call("route", agent="workspace_builder")


def can_route(request):
    return "route" in [tool.name for tool in request.tools]


def test_a_request_for_units_costs_no_routing_call(team, model):
    say(team.admin, "hello")

    [request] = model.requests
    assert request.instructions == roster.UNITS.instructions
    assert f"workspace_builder: {roster.WORKSPACE_BUILDER.handles}" in request.tools[-1].description
    assert agents(team) == ["units"]


def test_the_chosen_agent_runs_and_the_routing_is_neither_left_on_screen_nor_kept(team, model):
    model.will(["Let me think.", to_builder()], "What kind of clinic?")

    with team.admin.socket() as socket:
        socket.send("chat", message="build me a clinic system")
        frames = socket.until("done")

    _, request = model.requests
    assert (request.instructions, can_route(request)) == (roster.WORKSPACE_BUILDER.instructions, False)
    assert agents(team) == ["workspace_builder"]
    assert [frame["type"] for frame in frames] == ["accepted", "token", "reset", "token", "done"]
    assert frames[-2]["text"] == frames[-1]["turn"]["reply"] == "What kind of clinic?"
    assert team.count("ai.message") == 2


def test_a_call_of_the_builders_tool_asks_for_the_builder(team, model):
    model.will(call("build_workspace", objects=[]), call("build_workspace", **CLINIC))

    paused = say(team.admin, "build me a clinic system")

    assert [write["label"] for write in paused["confirmation"]["writes"]] == ["Build Patients"]
    assert agents(team) == ["workspace_builder"]


def test_an_unusable_route_leaves_the_message_with_units_which_cannot_route_again(team, model):
    answers = [
        call("route", agent="accountant"),
        call("route", agent=["workspace_builder"]),
        [to_builder(), call("route", agent="units")],
    ]
    for answer in answers:
        model.will(answer, "Hello.")
        assert say(team.admin, "hello")["reply"] == "Hello."

    assert agents(team) == ["units"] * len(answers)
    assert list(map(can_route, model.requests)) == [True, False] * len(answers)


def test_a_pinned_agent_or_a_caller_who_cannot_build_is_not_routed(team, model):
    team.admin.chat("hello", agent="workspace_builder")
    team.admin.chat("hello", agent="schema_manager")
    model.will(to_builder())
    say(team.sales, "build me a clinic system")

    assert not any(map(can_route, model.requests))
    assert (agents(team), codes(model)) == (["workspace_builder", "units", "units"], ["unknown_tool"])


@pytest.mark.parametrize("fault", [Death, RuntimeError])
def test_a_run_that_starts_again_keeps_its_agent(team, model, invocations, monkeypatch, fault):
    model.will(to_builder(), call("build_workspace", **CLINIC))
    fail_once(monkeypatch, supervisor, "hand_over", fault, after=True)
    turn = say(team.admin, "build me a clinic system")
    if fault is Death:
        die_and_be_swept(team, invocations)

    team.admin.approve(settled(team, invocations, turn))

    assert len(settled(team, invocations, turn)["changes"]) == 1
    assert (sum(map(can_route, model.requests)), agents(team)) == (1, ["workspace_builder"])


def test_a_worker_that_lost_its_lease_while_routing_does_not_change_the_agent(team, model, invocations):
    def overtaken(request, on_text):
        expire_leases(team)
        invocations.tick()
        invocations.run()
        return to_builder()

    model.will(overtaken)

    assert settled(team, invocations, say(team.admin, "hello"))["status"] == "completed"

    assert (len(model.requests), agents(team)) == (2, ["units"])


@pytest.mark.parametrize("service", [FakeOpenAI, FakeBedrock])
def test_both_agents_share_one_history_that_providers_accept(team, configure, service):
    age = {"object": "Patients", "name": "Age", "type": "number"}
    route = {"calls": [["route", {"agent": "workspace_builder"}]]}
    with serving(service, configure) as fake:
        fake.will(route, {"calls": [["build_workspace", CLINIC]]}, "Built.")
        fake.will({"calls": [["create_field", age]]}, "Added.", route)
        turn = team.admin.approve(say(team.admin, "build me a clinic system"))
        team.admin.approve(say(team.admin, "add an age", turn))
        assert say(team.admin, "now build a pharmacy system", turn)["status"] == "completed"

    history = str(fake.requests[-1]["messages"])
    assert "build_workspace" in history and "create_field" in history
    assert agents(team) == ["workspace_builder", "units", "workspace_builder"]
    assert team.admin.field_names("Patients") == ["Name", "Age"]


def test_a_routed_message_keeps_its_page_and_a_named_object_wins_over_it(crm, model):
    deals = next(obj["slug"] for obj in crm.admin.get("/objects")["items"] if obj["name"] == "Deals")
    model.will(call("create_field", object="Contacts", name="Budget", type="currency"))

    paused = say(crm.admin, "add a budget field to contacts", object_slug=deals)

    assert model.requests[0].messages[-1].text.startswith('[The user is on the page of "Deals".')
    assert paused["confirmation"]["writes"][0]["label"] == "Add the field Budget to Contacts"
    assert deals not in repr(model.requests)


def test_an_object_named_units_wins_over_the_word_unit(team, model):
    status = {"name": "الحالة", "type": "select", "options": ["متاحة", "مباعة"]}
    team.admin.tool("create_object", name="الوحدات", fields=[{"name": "الرقم", "type": "text"}, status])
    for number, state in enumerate(["متاحة", "مباعة", "متاحة"]):
        team.admin.tool("create_record", object="الوحدات", values={"الرقم": number, "الحالة": state})
    available = [{"field": "الحاله", "op": "eq", "value": "متاحه"}]
    model.will(call("query_data", object="وحدة"), call("query_data", object="الوحدات", filters=available))

    say(team.admin, "كم وحدة متاحة عندنا؟")

    assert "if an object has that name (Units, الوحدات)" in model.requests[0].instructions
    assert 'Objects: ["الوحدات"]' in model.requests[0].context
    assert "الوحدات" in model.results[0]["error"]["message"]
    assert model.results[1]["total"] == 2


def test_show_me_salaries_without_the_right_answers_like_an_unknown_name(crm, model):
    for tool in ("query_data", "list_views"):
        model.will([call(tool, object="Salaries"), call(tool, object="Wages")])

        say(crm.sales, "show me Salaries")

        hidden, unknown = model.results
        assert codes(model) == ["not_found", "not_found"]
        assert str(hidden).replace("Salaries", "Wages") == str(unknown)
        assert "Salaries" not in model.requests[-1].context
